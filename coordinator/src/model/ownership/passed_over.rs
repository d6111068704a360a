//! Changed files that got no ledger, since there were too many, they are like logs, or git ignores them. Their content is unknown.

use super::ledger::Stat;
use jkz_proto::text::fingerprint;
use jkz_proto::{RepoFile, RepoPath, WorktreePath};
use std::collections::{HashMap, HashSet};

/// For each worktree, the fingerprints of the paths: a folder that nobody has ignored yet may hold very many.
#[derive(Default)]
pub struct PassedOver(HashMap<WorktreePath, HashMap<u64, Stat>>);

pub fn mark(path: &RepoPath) -> u64 {
    fingerprint(path.as_str().as_bytes())
}

impl PassedOver {
    /// The file's stat when it was last passed over.
    pub fn get(&self, file: &RepoFile) -> Option<Stat> {
        self.0.get(&file.worktree)?.get(&mark(&file.path)).copied()
    }

    pub fn add(&mut self, file: &RepoFile, stat: Stat) {
        self.0
            .entry(file.worktree.clone())
            .or_default()
            .insert(mark(&file.path), stat);
    }

    pub fn remove(&mut self, file: &RepoFile) {
        if let Some(paths) = self.0.get_mut(&file.worktree) {
            paths.remove(&mark(&file.path));
        }
    }

    /// Forgets the files that are no longer changed. `changed` has the marks of those that are.
    pub fn keep_only(&mut self, worktree: &WorktreePath, changed: &HashSet<u64>) {
        if let Some(paths) = self.0.get_mut(worktree) {
            paths.retain(|path, _| changed.contains(path));
        }
    }
}
