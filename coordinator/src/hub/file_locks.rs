//! One lock for each file, so that work on one never waits for work on another.

use crate::sync::lock;
use jkz_proto::RepoFile;
use std::collections::HashSet;
use std::sync::{Condvar, Mutex, PoisonError};

#[derive(Default)]
pub struct FileLocks {
    held: Mutex<HashSet<RepoFile>>,
    released: Condvar,
}

pub struct FileLock<'a> {
    locks: &'a FileLocks,
    file: &'a RepoFile,
}

impl FileLocks {
    /// A thread holds at most one at a time, unless it has the operations' turn.
    pub fn lock<'a>(&'a self, file: &'a RepoFile) -> FileLock<'a> {
        let waited = self
            .released
            .wait_while(lock(&self.held), |held| held.contains(file));
        waited
            .unwrap_or_else(PoisonError::into_inner)
            .insert(file.clone());
        FileLock { locks: self, file }
    }

    pub fn is_held(&self, file: &RepoFile) -> bool {
        lock(&self.held).contains(file)
    }

    pub fn try_lock<'a>(&'a self, file: &'a RepoFile) -> Option<FileLock<'a>> {
        let was_free = lock(&self.held).insert(file.clone());
        was_free.then(|| FileLock { locks: self, file })
    }
}

impl Drop for FileLock<'_> {
    fn drop(&mut self) {
        lock(&self.locks.held).remove(self.file);
        self.locks.released.notify_all();
    }
}
