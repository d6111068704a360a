//! Who a process is. The system-specific part of identity.

use serde::{Deserialize, Serialize};

/// A process that cannot be mistaken for a later one with the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    pub pid: i32,
    pub started: u64,
}

impl Process {
    /// The living process with this id.
    pub fn find(pid: i32) -> Option<Self> {
        system::inspect(pid)
            .ok()?
            .map(|(started, _)| Self { pid, started })
    }

    /// True also while the system will not say, as when this process is out of descriptors.
    pub fn is_alive(self) -> bool {
        match system::inspect(self.pid) {
            Ok(found) => found.is_some_and(|(started, _)| started == self.started),
            Err(cause) => matches!(
                cause.raw_os_error(),
                Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM)
            ),
        }
    }

    /// This process's parent, its parent, and so on.
    pub fn ancestors() -> Vec<Self> {
        let mut found = Vec::new();
        let mut pid = std::os::unix::process::parent_id() as i32;
        while found.len() < 32
            && let Ok(Some((started, parent))) = system::inspect(pid)
        {
            found.push(Self { pid, started });
            pid = parent;
        }
        found
    }

    /// Asks the process to end, if it is still the same one.
    pub fn terminate(self) {
        if Self::find(self.pid) == Some(self)
            && let Some(pid) = rustix::process::Pid::from_raw(self.pid)
        {
            let _ = rustix::process::kill_process(pid, rustix::process::Signal::TERM);
        }
    }
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub use system::{boot_id, environment, peer_user, pid_namespace};

#[cfg(target_os = "linux")]
mod system {
    use std::io::Read;
    use std::os::fd::{AsRawFd, BorrowedFd};

    /// The user at the other end of a Unix socket, even where its process is not visible from this one's namespace.
    pub fn peer_user(socket: BorrowedFd<'_>) -> Option<u32> {
        let mut peer = libc::ucred {
            pid: 0,
            uid: 0,
            gid: 0,
        };
        let mut size = size_of::<libc::ucred>() as libc::socklen_t;
        // SAFETY: the pointer is to a value of the size given.
        let status = unsafe {
            libc::getsockopt(
                socket.as_raw_fd(),
                libc::SOL_SOCKET,
                libc::SO_PEERCRED,
                (&raw mut peer).cast(),
                &mut size,
            )
        };
        (status == 0).then_some(peer.uid)
    }

    /// Process ids mean something only within one namespace.
    pub fn pid_namespace() -> Option<u64> {
        std::fs::metadata("/proc/self/ns/pid")
            .ok()
            .map(|found| std::os::unix::fs::MetadataExt::ino(&found))
    }

    /// Start time and parent of a process that is neither gone nor a zombie.
    pub fn inspect(pid: i32) -> std::io::Result<Option<(u64, i32)>> {
        let mut stat = [0; 1024];
        let length = std::fs::File::open(format!("/proc/{pid}/stat"))?.read(&mut stat)?;
        Ok(parse(&stat[..length]))
    }

    fn parse(stat: &[u8]) -> Option<(u64, i32)> {
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        let mut fields = std::str::from_utf8(after_name)
            .ok()?
            .split_ascii_whitespace();
        let (state, parent) = (fields.next()?, fields.next()?.parse().ok()?);
        let started = fields.nth(17)?.parse().ok()?;
        (!matches!(state, "Z" | "X")).then_some((started, parent))
    }

    /// The variables that a process of this user was started with, each as `NAME=VALUE` and a zero byte.
    pub fn environment(pid: i32) -> Vec<u8> {
        std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default()
    }

    /// Start times count from boot, so they mean something only within one.
    pub fn boot_id() -> String {
        std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
    }
}

#[cfg(target_os = "macos")]
mod system {
    use std::os::fd::{AsRawFd, BorrowedFd};

    /// The user at the other end of a Unix socket.
    pub fn peer_user(socket: BorrowedFd<'_>) -> Option<u32> {
        let (mut user, mut group) = (0, 0);
        // SAFETY: both pointers are to values that outlive the call.
        let status = unsafe { libc::getpeereid(socket.as_raw_fd(), &mut user, &mut group) };
        (status == 0).then_some(user)
    }

    /// All processes share one namespace here.
    pub fn pid_namespace() -> Option<u64> {
        None
    }

    /// Start time and parent of a process that is neither gone nor a zombie.
    pub fn inspect(pid: i32) -> std::io::Result<Option<(u64, i32)>> {
        let mut info = std::mem::MaybeUninit::<libc::proc_bsdinfo>::zeroed();
        let size = size_of::<libc::proc_bsdinfo>() as i32;
        // SAFETY: the buffer is `size` bytes long, and all zeroes is a valid value of this plain struct.
        let (filled, info) = unsafe {
            (
                libc::proc_pidinfo(
                    pid,
                    libc::PROC_PIDTBSDINFO,
                    0,
                    info.as_mut_ptr().cast(),
                    size,
                ),
                info.assume_init(),
            )
        };
        let started = info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec;
        Ok(
            (pid > 0 && filled == size && info.pbi_status != libc::SZOMB)
                .then_some((started, info.pbi_ppid as i32)),
        )
    }

    /// The variables that a process of this user was started with, each as `NAME=VALUE` and a zero byte.
    pub fn environment(pid: i32) -> Vec<u8> {
        let (mut name, mut block) = (
            [libc::CTL_KERN, libc::KERN_PROCARGS2, pid],
            vec![0; 1 << 20],
        );
        let mut size = block.len();
        // SAFETY: `name` has three elements, and the buffer is `size` bytes long.
        let status = unsafe {
            libc::sysctl(
                name.as_mut_ptr(),
                3,
                block.as_mut_ptr().cast(),
                &mut size,
                std::ptr::null_mut(),
                0,
            )
        };
        block.truncate(if status == 0 { size } else { 0 });
        // The number of arguments comes first, then the program's path and those arguments.
        let Some((count, rest)) = block.split_first_chunk() else {
            return Vec::new();
        };
        let strings = rest
            .split(|&byte| byte == 0)
            .filter(|string| !string.is_empty());
        Vec::from_iter(strings.skip(1 + u32::from_ne_bytes(*count) as usize)).join(&0)
    }

    /// Start times are absolute here, so boots need not be told apart.
    pub fn boot_id() -> String {
        String::new()
    }
}
