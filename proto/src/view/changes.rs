//! Changes to files: whose they are, and plans to make them.

use super::ChatRef;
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
    /// The tree of the worktree's files now.
    pub present: Option<String>,
    /// The checkpoint that was taken so that this can be undone.
    pub safety: Option<Checkpoint>,
    /// Why a branch must get a worktree of its own.
    pub elsewhere: Option<Elsewhere>,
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
    pub mode: u32,
    pub blob: String,
    pub creates: bool,
    /// The blob goes through git's filters on its way to the disk.
    pub filtered: bool,
    /// Only its owner is to read it.
    pub private: bool,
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
    pub head: Option<String>,
    /// Each file as it would be with this chat's changes alone.
    pub files: Vec<OwnFile>,
    /// Files with changes that are nobody's.
    pub unowned: Vec<RepoPath>,
    /// Where this chat's lines touch another's.
    pub tangled: Vec<Tangle>,
    /// Every path with changes that are not this chat's.
    pub foreign: Vec<RepoPath>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OwnFile {
    pub path: RepoPath,
    /// Git's mode; 0 for a deletion.
    pub mode: u32,
    /// Its bytes as they would be on disk. None for a file too large to track: take it from the disk.
    pub blob: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tangle {
    pub path: RepoPath,
    pub lines: (u32, u32),
    /// None where the other lines are nobody's.
    pub with: Option<ChatRef>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecoverPlan {
    pub steps: Vec<Step>,
    /// Files that get conflict markers.
    pub conflicted: Vec<RepoPath>,
    pub skipped: Vec<Skipped>,
    pub safety: Option<Checkpoint>,
}
