//! Whose work each stash holds.

use crate::model::table::{Row, Stored, Table};
use jkz_proto::{CommitId, RepoPath, WorktreePath};
use jkz_weave::lines::AuthorId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stash {
    /// Whoever made it, and all whose changes went into it.
    pub authors: Vec<AuthorId>,
    pub paths: Vec<RepoPath>,
}

impl Row for Stash {
    const KEY: &str = "stash/";
}

/// A stash that a command is about to make.
#[derive(Clone, PartialEq)]
pub struct PendingStash {
    pub worktree: WorktreePath,
    /// The stash's commits before the command.
    pub before: Vec<CommitId>,
    pub stash: Stash,
}

#[derive(Default)]
pub struct Stashes {
    by_commit: Table<CommitId, Stash>,
    /// Those whose commands have ended, and whose commits have yet to be looked up.
    pending: Vec<PendingStash>,
}

impl Stashes {
    pub fn table(&mut self) -> &mut dyn Stored {
        &mut self.by_commit
    }

    pub fn get(&self, commit: &CommitId) -> Option<&Stash> {
        self.by_commit.get(commit)
    }

    /// Whether a stash holds work of one of these.
    pub fn has_any_of(&self, authors: &[AuthorId]) -> bool {
        let mut all = self
            .by_commit
            .values()
            .chain(self.pending.iter().map(|one| &one.stash));
        all.any(|stash| stash.authors.iter().any(|author| authors.contains(author)))
    }

    pub fn expect(&mut self, pending: PendingStash) {
        self.pending.push(pending);
    }

    pub fn pending(&self) -> Vec<PendingStash> {
        self.pending.clone()
    }

    /// The stash's commits are `now`, read after `pending` ended. Any two threads may settle the same one.
    pub fn settle(&mut self, pending: &PendingStash, now: &[CommitId]) {
        let Some(place) = self.pending.iter().position(|known| known == pending) else {
            return;
        };
        self.pending.remove(place);
        for commit in now.iter().filter(|commit| !pending.before.contains(commit)) {
            self.by_commit.insert(commit.clone(), pending.stash.clone());
        }
    }

    pub fn commits(&self) -> Vec<CommitId> {
        self.by_commit.keys().cloned().collect()
    }

    pub fn forget(&mut self, commit: &CommitId) {
        self.by_commit.remove(commit);
    }
}
