//! Where each worktree's work leaves the default branch, and what its chats have been told of conflicts.

use super::interfaces::Changed;
use super::state::State;
use super::table::{Row, Single, Stored};
use jkz_proto::{CommitId, RepoFile, RepoPath, SessionId, WorktreePath};
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

/// A worktree's own commits.
pub struct Fork {
    pub head: CommitId,
    /// The last commit that it shares with the default branch. What lies under that has arrived by a merge.
    pub start: CommitId,
    /// The files that differ between those two.
    pub paths: BTreeSet<RepoPath>,
    pub behind: Option<Behind>,
}

/// What the default branch has gained since a worktree left it.
pub struct Behind {
    /// As a person writes it, such as `origin/main`.
    pub base: String,
    pub tip: CommitId,
    pub paths: BTreeSet<RepoPath>,
    pub definitions: OnceLock<Vec<Changed>>,
    /// The newest of the worktree's commits whose work it has as other commits.
    pub squashed: OnceLock<Option<CommitId>>,
}

/// A chat, and the file of another worktree that it knows to conflict with its own.
pub type Told = BTreeSet<(SessionId, WorktreePath, RepoPath)>;

impl Row for Told {
    const KEY: &str = "told-conflicts";
}

#[derive(Default)]
pub struct Forks {
    pub by_worktree: HashMap<WorktreePath, Arc<Fork>>,
    /// The refs of the default branch, the remote's first, each as it was last seen.
    pub bases: Option<Vec<(String, Option<CommitId>)>>,
    /// Those that were seen to move, the latest last.
    pub moved: Vec<String>,
    /// One of those may have moved since.
    pub is_base_due: bool,
    /// Changed files that have yet to be compared with those of other worktrees.
    pub unchecked: BTreeSet<RepoFile>,
    pub told: Single<Told>,
}

impl Forks {
    pub fn table(&mut self) -> &mut dyn Stored {
        &mut self.told
    }
}

/// None if HEAD has moved since it was worked out.
pub fn current<'a>(state: &'a State, worktree: &WorktreePath) -> Option<&'a Fork> {
    let fork = state.forks.by_worktree.get(worktree)?;
    (state.worktrees.head(worktree)?.commit.as_ref() == Some(&fork.head)).then_some(fork)
}

/// The other worktrees of this repository in which chats are live.
pub fn others(state: &State, own: &WorktreePath) -> Vec<WorktreePath> {
    let is_whole = |worktree: &WorktreePath| !state.worktrees.is_nested(worktree);
    state
        .chats
        .live_worktrees()
        .into_iter()
        .filter(|other| other != own && is_whole(other) && is_whole(own))
        .collect()
}

/// False if it is known, with no look at git, that the file is as its worktree's start has it.
pub fn may_be_changed(state: &State, file: &RepoFile) -> bool {
    state
        .ownership
        .ledgers
        .get(file)
        .is_some_and(|ledger| !ledger.shares.is_empty())
        || state.ownership.unrecorded.has(file)
        || current(state, &file.worktree).is_none_or(|fork| fork.paths.contains(&file.path))
}

/// Whether the default branch has changed this file since its worktree left it.
pub fn is_behind(state: &State, file: &RepoFile) -> bool {
    current(state, &file.worktree)
        .and_then(|fork| fork.behind.as_ref())
        .is_some_and(|behind| behind.paths.contains(&file.path))
}
