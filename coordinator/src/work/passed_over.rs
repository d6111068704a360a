//! Changed files that got no ledger because there were too many. Their earlier content is unknown.

use jkz_proto::event::File;
use jkz_proto::text::fingerprint;
use std::collections::{BTreeSet, HashMap, HashSet};

/// For each worktree, the fingerprints of the paths: a folder that nobody has ignored yet may hold very many.
#[derive(Default)]
pub struct PassedOver(HashMap<String, HashSet<u64>>);

impl PassedOver {
    pub fn has(&self, file: &File) -> bool {
        self.0.get(&file.worktree).is_some_and(|paths| paths.contains(&fingerprint(file.path.as_bytes())))
    }

    pub fn add(&mut self, file: &File) {
        self.0.entry(file.worktree.clone()).or_default().insert(fingerprint(file.path.as_bytes()));
    }

    pub fn remove(&mut self, file: &File) {
        self.0.get_mut(&file.worktree).map(|paths| paths.remove(&fingerprint(file.path.as_bytes())));
    }

    pub fn keep_only(&mut self, worktree: &str, paths: &BTreeSet<&str>) {
        if let Some(known) = self.0.get_mut(worktree) {
            *known = paths.iter().map(|path| fingerprint(path.as_bytes())).filter(|it| known.contains(it)).collect();
        }
    }
}
