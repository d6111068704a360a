//! Changes to files: whose they are, and where they came from.

use super::ChatRef;
use crate::{CommitId, FileMode, RepoPath, WorktreePath};
use serde::{Deserialize, Serialize};

/// A chat's part in one file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Involved {
    #[serde(flatten)]
    pub chat: ChatRef,
    pub worktree: WorktreePath,
    pub path: RepoPath,
    pub lines: Vec<(u32, u32)>,
    pub inferred: bool,
    /// These lines appeared while the chat's command ran, and nothing in that accounts for them.
    #[serde(default)]
    pub unconfirmed: bool,
    pub claim: Option<String>,
    /// The branch that the chat has committed changes in this file to.
    pub sent_to: Option<String>,
}

/// Whose the changes under a path are.
#[derive(Debug, Serialize, Deserialize)]
pub struct Owners {
    pub chats: Vec<Involved>,
    /// The user's.
    pub yours: Vec<UsersChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsersChange {
    pub worktree: WorktreePath,
    pub path: RepoPath,
    pub lines: Vec<(u32, u32)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    pub worktrees: [WorktreePath; 2],
    pub branches: [Option<String>; 2],
    pub chats: [Vec<ChatRef>; 2],
    pub files: Vec<RepoPath>,
}

/// One chat's uncommitted changes, apart from everyone else's.
#[derive(Debug, Serialize, Deserialize)]
pub struct OwnWork {
    pub chat: ChatRef,
    pub worktree: WorktreePath,
    pub head: Option<CommitId>,
    /// Each file as it would be with this chat's changes alone.
    pub files: Vec<OwnFile>,
    /// Files with changes that no chat made.
    pub unowned: Vec<RepoPath>,
    /// Files that the chat has changed, and that git has been told to pass over.
    #[serde(default)]
    pub hidden: Vec<RepoPath>,
    /// Those of `files` that the chat has staged in the checkout, as it has staged them.
    #[serde(default)]
    pub staged: Vec<OwnFile>,
    /// The other chats whose changes were asked for too.
    pub with: Vec<ChatRef>,
    /// Where a commit to build on was given: those of `files` to which it adds others' lines, with those alone.
    #[serde(default)]
    pub under: Vec<OwnFile>,
    /// The small changes of others that came along.
    pub along: Vec<Along>,
    /// What the changes cannot do without. Words in another's line are left out of `files`.
    pub needs: Vec<Need>,
    /// Every path with changes that are not this chat's.
    pub foreign: Vec<RepoPath>,
    /// The files with changes that may be this chat's: unconfirmed ones, and an ended chat's beside its own.
    #[serde(default)]
    pub maybe_own: Vec<RepoPath>,
    /// The submodules and nested repositories in which it has changes.
    #[serde(default)]
    pub nested: Vec<RepoPath>,
    /// The changes of ended chats that are not in `files`.
    #[serde(default)]
    pub left_by_ended: Vec<(ChatRef, RepoPath)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnFile {
    pub path: RepoPath,
    /// Its blob has been through git's filters.
    #[serde(default)]
    pub is_filtered: bool,
    /// Its mode is the index's, whatever the disk can tell.
    #[serde(default)]
    pub is_staged: bool,
    /// Git's mode; 0 for a deletion.
    pub mode: FileMode,
    /// Its bytes as they would be on disk. None for a file too large to track: take it from the disk.
    pub blob: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Along {
    pub path: RepoPath,
    /// What an import gives. Empty for layout, a comma or a heading.
    pub name: String,
    pub from: ChatRef,
}

/// Something of another's that a chat's changes in `path` rest on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    pub path: RepoPath,
    #[serde(flatten)]
    pub what: Needed,
    /// The file that has it.
    pub found_in: RepoPath,
    /// None where it is nobody's.
    pub chat: Option<ChatRef>,
    /// The branch to which that chat has sent its work in `found_in`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Needed {
    /// The changes use this, or lie within it.
    Definition { name: String },
    /// They remove this, and it is still used without another's removals.
    Removal { name: String },
    /// Another has changed one of their lines, which is now this one.
    Hole { line: u32 },
    /// This line of theirs is mostly text of the user's, which they have moved or reworded.
    Retyped { line: u32 },
    /// They add words to this line.
    Line { line: u32 },
    /// The file does not parse with them alone.
    Syntax,
    /// The file itself, which another has made.
    File,
    /// The file has no lines, and others have changed it too.
    Whole,
    /// The block that this line stands in.
    Block { line: u32 },
    /// The conflict whose markers begin at this line is still to be resolved.
    Resolution { line: u32 },
}

/// What a chat last committed to a branch that is not checked out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    pub branch: String,
    /// What the user named for the branch to start from.
    pub base: Option<String>,
    /// The commit that the chat's work was put on, and the tree that this gave.
    pub start: CommitId,
    pub tree: String,
    /// That tree without what it has of others, if it has any.
    #[serde(default)]
    pub own_tree: Option<String>,
    /// The checkout's commit then, and the tree of the chat's view.
    pub head: CommitId,
    pub view: String,
    pub paths: Vec<RepoPath>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OwnBranches {
    /// Oldest first.
    pub sent: Vec<Sent>,
    /// The commits that the chat has made.
    pub commits: Vec<CommitId>,
    /// What any chat has sent from this worktree, each with that chat's commits.
    pub of_all: Vec<(Sent, Vec<CommitId>)>,
    pub chat: ChatRef,
    /// Those of its branches that an earlier chat was the last to commit to.
    pub inherited: Vec<String>,
    /// Those that it has pushed with `jkz pr`, also if they have been merged and pulled since.
    pub pushed: Vec<String>,
    /// By branch, whoever has pushed it.
    pub published: std::collections::BTreeMap<String, Published>,
}

/// What `jkz pr` has made of a branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Published {
    /// Its last commit that the remote is known to have had.
    pub pushed: CommitId,
    pub pull_request: Option<u64>,
    /// Its base on the forge, as jkz last left that.
    pub base: Option<String>,
    pub is_merged: bool,
    /// The part of the description that jkz last wrote, and whether the chat gave that.
    pub text: String,
    pub is_given: bool,
    /// The fingerprints of the saved summary and decisions that are this branch's.
    pub saved: std::collections::BTreeSet<u64>,
}

/// Where lines are that the checkout's commit lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OnBranch {
    pub branch: String,
    pub pull_request: Option<u64>,
}

/// Where a line, or the lines of a file, came from.
#[derive(Debug, Serialize, Deserialize)]
pub struct Origins {
    pub chats: Vec<Origin>,
    /// For one line: the commit that brought it, and the chat that made that commit.
    pub commit: Option<CommitId>,
    pub committed_by: Option<crate::ChatName>,
}

/// The lines that one chat wrote for one request.
#[derive(Debug, Serialize, Deserialize)]
pub struct Origin {
    #[serde(flatten)]
    pub chat: ChatRef,
    pub lines: Vec<(u32, u32)>,
    pub request: Option<String>,
    pub asked_at: Option<crate::Time>,
    /// Those that the chat itself saved.
    pub decisions: Vec<crate::body::Decision>,
    pub token: Option<crate::Token>,
}

/// The files in which all of a chat's changes are on a branch.
pub type OnBranches = std::collections::BTreeMap<RepoPath, OnBranch>;
