//! The system-specific part of the coordinator: its limits, and hearing of a process's death.

use jkz_proto::process::Process;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub fn prepare() {
    // Every live chat takes a descriptor, and the usual soft limit is below the limit on chats.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: Some(files.maximum.unwrap_or(u64::MAX).min(10_240)),
            ..files
        },
    );
    // SAFETY: no handler is involved. A limit on the size of files is then a failed write, like a full disk.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: no other thread runs yet. One arena keeps short-lived threads from each holding on to memory.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Gives memory that a burst of work has freed back to the system.
pub fn trim_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it may be called at any time, from any thread.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Blocks until `process` is gone. The system says when; only where it will not is it asked again and again.
pub fn await_death(process: Process) {
    // The handle is safe from the reuse of an id only if the process is still the right one once it is open.
    if let Ok(mut handle) = waitpid_any::WaitHandle::open(process.pid) {
        while process.is_alive()
            && handle
                .wait()
                .is_err_and(|cause| cause.kind() == std::io::ErrorKind::Interrupted)
        {}
    }
    while process.is_alive() {
        std::thread::sleep(std::time::Duration::from_millis(500));
    }
}
