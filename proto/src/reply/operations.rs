//! What jkz does to the shared folder, its index and its branches.

use super::ChatRef;
use crate::body::Body;
use crate::record::Checkpoint;
use crate::{ChatName, CommitId, FileMode, RepoPath, SessionId, Time, WorktreePath};
use serde::{Deserialize, Serialize};

/// One entry of the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub id: String,
    pub at: Time,
    /// The name of its command.
    pub kind: String,
    /// The chat that it was run for. Anonymous for the user.
    pub session: SessionId,
    pub chat: ChatName,
    /// Who ran it. That is another where the chat was named with `--session`.
    pub by: SessionId,
    pub worktree: WorktreePath,
    /// What it was about, such as a commit's subject.
    pub detail: String,
    pub paths: Vec<RepoPath>,
    /// The commit that it moved a branch to.
    pub commit: Option<CommitId>,
    pub state: OperationState,
    /// The operation that it reversed.
    pub undoes: Option<String>,
    /// Files that had changed again, and so were not put back when it was interrupted.
    pub not_mended: Vec<RepoPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OperationState {
    Running,
    Done,
    Undone,
    /// It was cut short, and has been reversed.
    Interrupted,
}

/// What an operation did, or would do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// None if nothing was changed. The checkpoint before it, if there is one, has the same id.
    pub id: Option<String>,
    pub files: Vec<WrittenFile>,
    pub branches: Vec<MovedBranch>,
    /// The branch, or else the commit, that HEAD is switched to.
    pub switched_to: Option<String>,
    /// Files that get conflict markers.
    pub conflicted: Vec<RepoPath>,
    /// Files of which another version was staged, which had to give way.
    pub unstaged: Vec<RepoPath>,
    pub skipped: Vec<Skipped>,
    /// Files whose unconfirmed changes stay.
    pub unconfirmed: Vec<RepoPath>,
    /// With any of these, nothing is changed.
    pub clashes: Vec<Clash>,
}

impl Report {
    pub fn paths(&self) -> Vec<RepoPath> {
        let mut paths: Vec<RepoPath> = self.files.iter().map(|file| file.path.clone()).collect();
        paths.sort();
        paths
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrittenFile {
    pub path: RepoPath,
    pub change: FileChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileChange {
    Create,
    Rewrite,
    Remove,
}

impl FileChange {
    pub fn between(before: FileMode, after: FileMode) -> Self {
        match (before.exists(), after.exists()) {
            (_, false) => Self::Remove,
            (false, true) => Self::Create,
            (true, true) => Self::Rewrite,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MovedBranch {
    /// `HEAD` where that is detached.
    pub name: String,
    /// None if the branch is removed.
    pub to: Option<CommitId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Undone {
    /// Whether the caller ran it.
    pub is_own: bool,
    pub operation: Operation,
    /// The checkpoint from before that operation.
    pub checkpoint: Option<Checkpoint>,
    /// How far HEAD is now beyond that checkpoint.
    pub commits_ahead: Option<usize>,
    /// With anything skipped, nothing is changed.
    pub report: Report,
}

/// Changes that a chat has taken off the disk, to go on with later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parked {
    pub id: String,
    pub name: String,
    pub at: Time,
    /// The chat that holds them now. None if that has been forgotten.
    pub chat: Option<ChatRef>,
    pub files: Vec<RepoPath>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Parking {
    /// None if there was nothing to park.
    pub parked: Option<Parked>,
    pub report: Report,
}

/// A file as a new commit has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommittedFile {
    pub path: RepoPath,
    pub mode: FileMode,
    pub blob: String,
    /// Others have changes in it too, which may be staged.
    pub is_shared: bool,
}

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
    pub report: Report,
    /// The files in the report that no chat has changed since.
    #[serde(default)]
    pub by_no_chat: Vec<RepoPath>,
    /// Whether another chat, or a person, has made changes that the checkpoint lacks.
    #[serde(default)]
    pub has_others_changes: bool,
    /// For each repository, its folder with the trees of its files then and now.
    pub trees: Vec<(RepoPath, String, String)>,
    /// A free name for the branch that opens it.
    pub new_branch: String,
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
    DeletedSince,
    /// What is staged of it conflicts.
    StagedSince,
    /// The checkpoint does not say whose its changes were.
    OwnersUnknown,
    /// The checkpoint has files of this submodule, which is not checked out.
    NotCheckedOut,
    /// Others' lines need these.
    BuiltOn,
    /// It is owned whole, and others have changed it too.
    SharedWhole,
    /// It has been moved, and holds others' lines.
    MovedWithOthers,
    /// Another running agent of the chat has written there.
    AgentAtWork,
    /// Git's or the system's own words.
    Failed(String),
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

/// A file of a chat's view, before and after a git hook. The blobs are as git stores them, and None for no file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reworked {
    pub path: RepoPath,
    pub before: Option<String>,
    pub after: Option<String>,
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
