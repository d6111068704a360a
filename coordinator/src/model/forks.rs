//! Where each worktree's work leaves the default branch, and what its chats have been told of conflicts.

use super::interfaces::Changed;
use super::state::State;
use super::table::{Row, Single, Stored};
use jkz_proto::event::EventKind;
use jkz_proto::{CommitId, RepoFile, RepoPath, SessionId, WorktreePath};
use jkz_weave::evidence::steps;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

/// A worktree's own commits.
pub struct Fork {
    pub head: CommitId,
    /// The last commit that it shares with the default branch. What lies under that has arrived by a merge.
    pub start: CommitId,
    /// The newest of its later commits whose work the default branch has as other commits.
    pub squashed: Option<CommitId>,
    /// The files that its commits have changed since [`Fork::own_since`].
    pub paths: BTreeSet<RepoPath>,
    /// The refs of the default branch that have what it lacks.
    pub behind: Vec<Behind>,
}

impl Fork {
    /// The commit after which its work is not in the default branch.
    pub fn own_since(&self) -> &CommitId {
        self.squashed.as_ref().unwrap_or(&self.start)
    }

    pub fn is_behind_in(&self, path: &RepoPath) -> bool {
        self.behind.iter().any(|behind| behind.paths.contains(path))
    }
}

/// What the default branch has gained since a worktree left it.
pub struct Behind {
    /// As a person writes it, such as `origin/main`.
    pub base: String,
    pub tip: CommitId,
    pub paths: BTreeSet<RepoPath>,
    pub definitions: OnceLock<Vec<Changed>>,
}

/// A chat, the file of another worktree that it knows to conflict with its own, and the definition there. A file of its
/// own worktree stands for the default branch's.
pub type Told = BTreeSet<(SessionId, WorktreePath, RepoPath, String)>;

impl Row for Told {
    const KEY: &str = "told-conflicts";
}

#[derive(Default)]
pub struct Forks {
    pub by_worktree: HashMap<WorktreePath, Arc<Fork>>,
    /// The refs of the default branch, the remote's first, each as it was last seen.
    pub bases: Option<Vec<(String, Option<CommitId>)>>,
    /// One of those may have moved since.
    pub is_base_due: bool,
    /// The pull request that each worktree's chat has last opened with `gh`.
    pub opened: HashMap<WorktreePath, u64>,
    /// The commit that each worktree was at when its chat merged that.
    pub landed: HashMap<WorktreePath, CommitId>,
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

/// The pull request that a command has merged with `gh`, as it names that. Empty for the branch's own.
pub fn merged_by(what: &EventKind) -> Option<String> {
    let EventKind::Ran {
        command,
        failure: None,
        output,
        ..
    } = what
    else {
        return None;
    };
    if output.is_not_merged || !command.contains("gh pr merge") {
        return None;
    }
    steps(command).iter().find_map(|step| {
        let ("gh", [pr, merge, rest @ ..]) = step.program() else {
            return None;
        };
        // The 2 of `2>&1` names no pull request.
        let words = rest
            .split(|word| word.contains('>'))
            .next()
            .unwrap_or_default();
        let words = words
            .strip_suffix(&["2".to_owned()])
            .filter(|_| command.contains(" 2>"))
            .unwrap_or(words);
        let target = words
            .first()
            .filter(|word| !word.starts_with('-'))
            .or(words.iter().find(|word| word.parse::<u64>().is_ok()));
        (pr == "pr" && merge == "merge" && !step.has("--auto") && !step.has("--disable-auto")).then(
            || {
                target
                    .map_or("", |word| {
                        word.rsplit_once("/pull/")
                            .map_or(word, |(_, number)| number)
                    })
                    .to_owned()
            },
        )
    })
}
