//! The ledgers that files are to have once a client has carried out a plan.
//!
//! jkz knows whose each line of a planned text is, so nothing need be inferred. They are kept in memory only: without
//! them a file's change is inferred like any other.

use super::ledger::Content;
use super::revision::Opened;
use jkz_proto::{RepoFile, WorktreePath};
use jkz_weave::lines::Owner;
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Planned {
    pub before: Arc<Opened>,
    pub after: Opened,
    /// The chat whose changes the plan takes out. They are kept as a loss.
    pub discards: Option<Owner>,
}

impl Planned {
    pub fn leads_to(&self, content: &Content) -> bool {
        content.bytes == self.after.present && content.mode == self.after.ledger.present.mode
    }
}

#[derive(Default)]
pub struct Plans {
    pending: BTreeMap<RepoFile, Arc<Planned>>,
    /// The last plan that can be undone, by the id of its checkpoint, with the ledgers from before it.
    undoable: Option<(String, BTreeMap<RepoFile, Arc<Opened>>)>,
}

impl Plans {
    /// These take the place of any earlier plan for `worktree`.
    pub fn expect(
        &mut self,
        worktree: &WorktreePath,
        files: Vec<(RepoFile, Planned)>,
        checkpoint: Option<String>,
    ) {
        self.forget(worktree);
        if let Some(checkpoint) = checkpoint {
            self.undoable = Some((
                checkpoint,
                files
                    .iter()
                    .map(|(file, planned)| (file.clone(), planned.before.clone()))
                    .collect(),
            ));
        }
        self.pending.extend(
            files
                .into_iter()
                .map(|(file, planned)| (file, Arc::new(planned))),
        );
    }

    pub fn forget(&mut self, worktree: &WorktreePath) {
        self.pending.retain(|file, _| file.worktree != *worktree);
    }

    pub fn of(&self, file: &RepoFile) -> Option<Arc<Planned>> {
        self.pending.get(file).cloned()
    }

    pub fn note_done(&mut self, file: &RepoFile) {
        self.pending.remove(file);
    }

    pub fn files_in(&self, worktree: &WorktreePath) -> Vec<RepoFile> {
        self.pending
            .keys()
            .filter(|file| file.worktree == *worktree)
            .cloned()
            .collect()
    }

    /// The ledgers from before the plan that has this checkpoint, if that was the last.
    pub fn before(&self, checkpoint: &str) -> BTreeMap<RepoFile, Arc<Opened>> {
        self.undoable
            .iter()
            .filter(|(id, _)| id == checkpoint)
            .flat_map(|(_, ledgers)| ledgers.clone())
            .collect()
    }
}
