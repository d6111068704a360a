//! What is known of each worktree, and what is news in a change of that.

use super::table::{Row, Single, Stored};
use jkz_git::Head;
use jkz_proto::record::GitState;
use jkz_proto::reply::{ChatRef, Conflict};
use jkz_proto::{CommitId, RepoPath, SessionId, WorktreePath};
use std::collections::{BTreeSet, HashMap, VecDeque};

impl Row for Vec<Conflict> {
    const KEY: &str = "conflicts";
}

/// The files that conflict between two commits.
pub type Merges = HashMap<(CommitId, CommitId), Vec<RepoPath>>;

/// A move of HEAD.
#[derive(Clone, PartialEq)]
pub struct Move {
    pub worktree: WorktreePath,
    pub from: Head,
    pub to: Head,
    pub by: Option<ChatRef>,
    /// Commits may have left the branch, since it was moved other than by committing.
    pub may_undo: bool,
    /// The other chats there, each with the files in which it had changes.
    pub audience: Vec<(SessionId, BTreeSet<RepoPath>)>,
}

#[derive(Default)]
pub struct Worktrees {
    heads: HashMap<WorktreePath, Head>,
    /// Those between live chats, as last predicted.
    conflicts: Single<Vec<Conflict>>,
    /// The merges that the last prediction tried.
    merges: Merges,
    untold: VecDeque<Move>,
    /// Submodules and other repositories inside a worktree. Their files are recorded as if each were a worktree.
    nested: BTreeSet<WorktreePath>,
}

impl Worktrees {
    pub fn table(&mut self) -> &mut dyn Stored {
        &mut self.conflicts
    }

    /// The repositories inside `outer` that chats have worked in.
    pub fn nested_in(&self, outer: &WorktreePath) -> Vec<WorktreePath> {
        let is_inside = |inner: &&WorktreePath| *inner != outer && inner.folder_in(outer).is_some();
        self.nested.iter().filter(is_inside).cloned().collect()
    }

    pub fn head(&self, worktree: &WorktreePath) -> Option<&Head> {
        self.heads.get(worktree)
    }

    pub fn branch(&self, worktree: &WorktreePath) -> Option<&String> {
        self.head(worktree)?.branch.as_ref()
    }

    /// HEAD as a handoff records it.
    pub fn git_state(&self, worktree: &WorktreePath) -> Option<GitState> {
        let Head { branch, commit } = self.head(worktree)?.clone();
        Some(GitState {
            branch,
            commit: commit.map(|id| id.to_string()),
            ..GitState::default()
        })
    }

    /// Returns where HEAD was, if it was known to be elsewhere.
    pub fn move_head(&mut self, worktree: &WorktreePath, head: Head) -> Option<Head> {
        self.heads
            .insert(worktree.clone(), head.clone())
            .filter(|old| *old != head)
    }

    pub fn note_nested(&mut self, worktree: &WorktreePath) {
        self.nested.insert(worktree.clone());
    }

    pub fn is_nested(&self, worktree: &WorktreePath) -> bool {
        self.nested.contains(worktree)
    }

    pub fn queue_move(&mut self, untold: Move) {
        self.untold.push_back(untold);
    }

    /// The oldest move that has yet to be told.
    pub fn untold_move(&self) -> Option<&Move> {
        self.untold.front()
    }

    /// False if another thread has told it meanwhile.
    pub fn note_told(&mut self, told: &Move) -> bool {
        let is_first = self.untold_move() == Some(told);
        is_first && self.untold.pop_front().is_some()
    }

    pub fn conflicts(&self) -> &[Conflict] {
        &self.conflicts
    }

    pub fn is_in_conflict(&self, path: &RepoPath) -> bool {
        self.conflicts
            .iter()
            .any(|conflict| conflict.files.contains(path))
    }

    pub fn set_conflicts(&mut self, conflicts: Vec<Conflict>) {
        if *self.conflicts != conflicts {
            *self.conflicts.get_mut() = conflicts;
        }
    }

    /// Keeps `merges` for the next prediction, and returns those of the last.
    pub fn swap_merges(&mut self, merges: Merges) -> Merges {
        std::mem::replace(&mut self.merges, merges)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::examples::shop;

    #[test]
    fn a_first_sight_of_head_is_no_news_and_a_move_is() {
        let mut worktrees = Worktrees::default();
        let head = |branch: &str, commit: &str| Head {
            branch: Some(branch.into()),
            commit: Some(crate::model::examples::commit(commit)),
        };
        assert_eq!(
            [(); 2].map(|()| worktrees.move_head(&shop(), head("main", "1"))),
            [None, None]
        );
        assert!(worktrees.move_head(&shop(), head("main", "2")) == Some(head("main", "1")));
        assert!(worktrees.move_head(&shop(), head("side", "2")) == Some(head("main", "2")));
    }
}
