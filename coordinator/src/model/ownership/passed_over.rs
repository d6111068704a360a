//! Changed files that got no ledger because there were too many. Their earlier content is unknown.

use jkz_proto::text::fingerprint;
use jkz_proto::{RepoFile, RepoPath, WorktreePath};
use std::collections::{HashMap, HashSet};

/// For each worktree, the fingerprints of the paths: a folder that nobody has ignored yet may hold very many.
#[derive(Default)]
pub struct PassedOver(HashMap<WorktreePath, HashSet<u64>>);

pub fn mark(path: &RepoPath) -> u64 {
    fingerprint(path.as_str().as_bytes())
}

impl PassedOver {
    pub fn has(&self, file: &RepoFile) -> bool {
        self.0
            .get(&file.worktree)
            .is_some_and(|paths| paths.contains(&mark(&file.path)))
    }

    pub fn add(&mut self, file: &RepoFile) {
        self.0
            .entry(file.worktree.clone())
            .or_default()
            .insert(mark(&file.path));
    }

    pub fn remove(&mut self, file: &RepoFile) {
        if let Some(paths) = self.0.get_mut(&file.worktree) {
            paths.remove(&mark(&file.path));
        }
    }

    /// Forgets the files that are no longer changed. `changed` has the marks of those that are.
    pub fn keep_only(&mut self, worktree: &WorktreePath, changed: &HashSet<u64>) {
        if let Some(paths) = self.0.get_mut(worktree) {
            paths.retain(|path| changed.contains(path));
        }
    }
}
