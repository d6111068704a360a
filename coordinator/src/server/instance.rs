//! What makes this process the project's one coordinator: the lock, the socket and the address.

use crate::store::copies::Copies;
use crate::store::unwritable;
use jkz_proto::names::path_text;
use jkz_proto::{Context, Failure, Result};
use jkz_system::files::{append, private_dir, replace};
use jkz_system::project::{Project, runtime_dir};
use std::fs;
use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

const LOG_BYTES: u64 = 1 << 20;

pub struct InstanceLock {
    _lock: File,
    pub socket: PathBuf,
    /// The files that must stay what they are, each with its inode.
    pinned: Vec<(PathBuf, u64)>,
}

impl Drop for InstanceLock {
    fn drop(&mut self) {
        self.withdraw();
    }
}

impl InstanceLock {
    pub fn take(project: &Project) -> Result<Self> {
        private_dir(&project.state).map_err(|cause| unwritable(&project.state, cause))?;
        let lock = append(&project.lifetime_lock())
            .map_err(|cause| unwritable(&project.lifetime_lock(), cause))?;
        // A client that looks whether the lock is free holds it for an instant.
        let taken = (0..50).any(|_| {
            let busy = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
            std::thread::sleep(std::time::Duration::from_millis(if busy { 2 } else { 0 }));
            !busy
        });
        if !taken {
            return Err(
                Failure::no("a coordinator is already running for this project")
                    .hint("`jkz coordinator stop` ends it"),
            );
        }
        let _ = project.address().map(fs::remove_file);
        let _ = fs::remove_dir_all(project.state.join("tmp"));
        Copies::all(project).iter().for_each(Copies::remove_drafts);
        if fs::metadata(project.log_file()).is_ok_and(|log| log.len() > LOG_BYTES) {
            let _ = append(&project.log_file()).and_then(|log| log.set_len(0));
        }
        let dir = runtime_dir();
        private_dir(&dir).context(format_args!("cannot use {} for the socket", dir.display()))?;
        // With the pid in its name, a coordinator that leaves late cannot remove its successor's socket.
        let socket = dir.join(format!("{}-{}", project.key(), std::process::id()));
        Ok(Self {
            _lock: lock,
            socket,
            pinned: Vec::new(),
        })
    }

    /// Tells clients where the socket is.
    pub fn announce(&mut self, project: &Project) -> Result<()> {
        let address = project.address_file();
        replace(&address, path_text(&self.socket).as_bytes())
            .map_err(|cause| unwritable(&address, cause))?;
        let files = [project.lifetime_lock(), address, self.socket.clone()];
        self.pinned = files
            .into_iter()
            .filter_map(|file| Some((fs::metadata(&file).ok()?.ino(), file)))
            .map(|(inode, file)| (file, inode))
            .collect();
        Ok(())
    }

    /// False once the socket, the state or the whole repository has been deleted or moved.
    pub fn holds(&self) -> bool {
        self.pinned
            .iter()
            .all(|(file, inode)| fs::metadata(file).is_ok_and(|found| found.ino() == *inode))
    }

    pub fn withdraw(&self) {
        let _ = fs::remove_file(&self.socket);
    }
}
