//! Changes to files: whose they are, and plans to make them.

use super::ChatRef;
use crate::CommitId;
use crate::FileMode;
use crate::body::Body;
use crate::record::Checkpoint;
use crate::{ChatName, RepoPath, WorktreePath};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RestorePlan {
    pub checkpoint: Checkpoint,
    /// Whether it was taken in another worktree.
    pub foreign: bool,
    /// What its chat had saved by then.
    pub context: Option<Body>,
    /// Other checkpoints of the same name.
    pub namesakes: Vec<Checkpoint>,
    pub branch: Option<String>,
    pub commits_ahead: Option<usize>,
    pub steps: Vec<Step>,
    pub skipped: Vec<Skipped>,
    /// The files among `steps` that no chat has changed since.
    #[serde(default)]
    pub by_no_chat: Vec<RepoPath>,
    /// Whether another chat, or a person, has made changes that the checkpoint lacks.
    #[serde(default)]
    pub has_others_changes: bool,
    /// The tree of the worktree's files now.
    pub present: Option<String>,
    /// The checkpoint that was taken so that this can be undone.
    pub safety: Option<Checkpoint>,
    /// Why a branch must get a worktree of its own.
    pub elsewhere: Option<Elsewhere>,
    /// The commits from which and to which the branch goes back, where a pull is undone.
    pub head: Option<(CommitId, CommitId)>,
}

/// Why a branch cannot be opened in the caller's worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Elsewhere {
    /// The checkpoint holds none.
    NoFiles,
    /// Git is in the middle of this, such as a merge.
    Operation(String),
    SharedWith(Vec<ChatName>),
    EditedBy(ChatName),
}

/// Makes one file hold a blob, or removes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub path: RepoPath,
    /// Git's mode; 0 removes the file.
    pub mode: FileMode,
    pub blob: String,
    pub creates: bool,
    /// The blob goes through git's filters on its way to the disk.
    pub filtered: bool,
    /// Only its owner is to read it.
    pub private: bool,
    /// The mark that the file must still have. With another, it has changed since the plan and is not written.
    #[serde(default)]
    pub expected: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub path: RepoPath,
    pub why: SkipReason,
    pub chat: Option<ChatRef>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    Submodule,
    LeftOutOfCheckpoints,
    IgnoredThen,
    EditedSince(ChatName),
    /// An ignored or spared file is where a restore would make this one.
    PlaceTaken,
    UnreadableOrTooLarge,
    /// A file or a folder is where a recovery would make this one.
    InTheWay,
    /// Its lines have changed again, so the two changes do not merge.
    ChangedSince,
    CommittedSince,
    /// Another chat has added to these lines.
    BuiltOn,
    /// Another running agent of the chat has written there.
    AgentAtWork,
    /// Git's or the system's own words.
    Failed(String),
}

/// A chat's part in one file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Involved {
    #[serde(flatten)]
    pub chat: ChatRef,
    pub worktree: WorktreePath,
    pub path: RepoPath,
    pub lines: Vec<(u32, u32)>,
    pub inferred: bool,
    pub claim: Option<String>,
    /// The branch that the chat has committed changes in this file to.
    pub sent_to: Option<String>,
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
    /// Files with changes that are nobody's.
    pub unowned: Vec<RepoPath>,
    /// The other chats whose changes were asked for too.
    pub with: Vec<ChatRef>,
    /// Imports of others that came along.
    pub along: Vec<Along>,
    /// What the changes cannot do without. Words in another's line are left out of `files`.
    pub needs: Vec<Need>,
    /// Every path with changes that are not this chat's.
    pub foreign: Vec<RepoPath>,
    /// Those of the `unowned` files that changed while a command of this chat ran.
    #[serde(default)]
    pub maybe_own: Vec<RepoPath>,
    /// The submodules and nested repositories in which it has changes.
    #[serde(default)]
    pub nested: Vec<RepoPath>,
    /// The changes of ended chats that are not in `files`.
    #[serde(default)]
    pub left_by_ended: Vec<(ChatRef, RepoPath)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OwnFile {
    pub path: RepoPath,
    /// Its blob has been through git's filters.
    #[serde(default)]
    pub is_filtered: bool,
    /// Git's mode; 0 for a deletion.
    pub mode: FileMode,
    /// Its bytes as they would be on disk. None for a file too large to track: take it from the disk.
    pub blob: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Along {
    pub path: RepoPath,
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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Needed {
    /// The changes use this, or lie within it.
    Definition { name: String },
    /// They add words to this line.
    Line { line: u32 },
    /// The file does not parse with them alone.
    Syntax,
    /// The block that this line stands in.
    Block { line: u32 },
    /// The conflict whose markers begin at this line is still to be resolved.
    Resolution { line: u32 },
}

/// A file of a chat's view, before and after a git hook. The blobs have its bytes as they would be on disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reworked {
    pub path: RepoPath,
    pub before: String,
    pub after: String,
    pub mode: FileMode,
}

/// A change that was made on another machine. The blobs are as git stores them, and None for no file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Arriving {
    pub path: RepoPath,
    pub before: Option<String>,
    pub after: Option<String>,
    pub mode: FileMode,
    /// Earlier states of the same change, which it takes the place of.
    pub earlier: Vec<String>,
}

/// Changes to the user's files, for the client to carry out.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    /// The repositories inside the worktree that may have more of the same to do.
    #[serde(default)]
    pub nested: Vec<WorktreePath>,
    pub steps: Vec<Step>,
    /// Files that get conflict markers.
    pub conflicted: Vec<RepoPath>,
    pub skipped: Vec<Skipped>,
    /// With any of these, the plan has no steps.
    pub clashes: Vec<Clash>,
    pub safety: Option<Checkpoint>,
}

/// Uncommitted lines that a new commit changes too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clash {
    pub path: RepoPath,
    /// None of them where the whole file is meant.
    pub lines: Vec<(u32, u32)>,
    /// None where they are nobody's.
    pub chat: Option<ChatRef>,
    /// Whether that is the caller.
    pub you: bool,
    /// The branch that the chat has sent this file to.
    #[serde(default)]
    pub sent_to: Option<String>,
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
