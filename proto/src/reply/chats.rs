//! Chats, and the picture of the whole project.

use super::{Alert, Conflict, SnapshotRef};
use crate::body::{Decision, Task};
use crate::ids::blank;
use crate::record::{Command, Ending, Job, Resource, Turn};
use crate::{ChatName, RepoPath, SessionId, Time, Token, WorktreePath};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    pub pid: u32,
    pub version: String,
    pub socket: String,
    pub chats: usize,
    /// The runs of `jkz watch` that are open.
    pub watchers: usize,
    pub snapshots: usize,
    pub checkpoints: usize,
    pub checkpoint_bytes: u64,
    /// Why the store cannot be written just now.
    pub store_error: Option<String>,
    /// Something that no chat's user has been told yet.
    #[serde(rename = "trouble")]
    pub alert: Option<Alert>,
    /// The size of the recorded versions of files, compressed.
    pub version_bytes: u64,
    /// The keys of the stored rows that this release cannot decode. They stay as they are.
    pub unreadable_rows: Vec<String>,
    /// Why an interrupted operation is neither finished nor reversed.
    pub unsettled: Option<crate::Failure>,
    /// The last day's interrupted operations whose files could not all be put back.
    pub not_mended: Vec<super::Operation>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Stopping {
    pub pid: u32,
}

/// Enough of a chat to name it to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChatRef {
    pub session: SessionId,
    pub name: ChatName,
    pub description: String,
    pub live: bool,
    /// The branch that has all its changes in the file that is spoken of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_branch: Option<super::OnBranch>,
}

/// In the order in which chats need their user.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Waiting,
    RateLimited,
    #[default]
    Idle,
    Working,
    Ended,
}

/// What a chat needs of its user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    Answer,
    Permission,
    /// Its context is nearly full.
    Save,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attention {
    pub needs: Option<Wanted>,
    pub needs_since: Option<Time>,
    /// The question, or the call that awaits permission.
    pub needs_text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chat {
    pub session: SessionId,
    pub name: ChatName,
    /// None for a chat that a script registered.
    #[serde(default)]
    pub host: Option<crate::HostName>,
    pub pid: Option<i32>,
    pub state: State,
    #[serde(flatten)]
    pub attention: Attention,
    pub worktree: WorktreePath,
    pub branch: Option<String>,
    pub description: String,
    /// Those that it has claimed.
    pub issues: Vec<u64>,
    /// Those that it was asked to work on, if it has changed files since.
    #[serde(default)]
    pub working_on: Vec<u64>,
    pub started_at: Time,
    pub seen_at: Time,
    pub ended: Option<Ending>,
    /// Whether this is the chat that asked.
    pub you: bool,
    /// Files in which it has uncommitted changes.
    pub files: Vec<RepoPath>,
    /// The branch that it last committed to without checking it out.
    #[serde(default)]
    pub sent_to: Option<String>,
    /// The name by which its host's own messaging knows it.
    pub host_name: Option<String>,
    /// That branch's.
    pub pull_request: Option<u64>,
    pub on_branches: super::OnBranches,
    pub tasks_done: usize,
    pub tasks_total: usize,
    /// Events in each of the last minutes, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub activity: Vec<u16>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Detail {
    pub chat: Chat,
    pub goal: String,
    pub tasks: Vec<Task>,
    pub claims: Vec<Resource>,
    pub crons: Vec<Cron>,
    pub background: Vec<String>,
    pub commands: Vec<Command>,
    pub turns: Vec<Turn>,
    pub token: Option<Token>,
}

/// What a chat has to say in a pull request. Nothing in it is from a handoff that the chat has not saved or loaded.
#[derive(Debug, Serialize, Deserialize)]
pub struct Purpose {
    pub summary: String,
    pub decisions: Vec<Decision>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Registered {
    pub chat: Chat,
    /// The chat that holds the issue that was asked for.
    pub owner: Option<ChatRef>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Segment {
    pub name: Option<ChatName>,
    pub others: usize,
    /// The other chats that need the user, the one that has waited longest first.
    pub needy: Vec<(ChatName, Attention)>,
    pub crashed: usize,
    pub is_save_due: bool,
    pub overlaps: usize,
    pub conflicts: usize,
    #[serde(default)]
    pub rate_limited: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cron {
    #[serde(flatten)]
    pub job: Job,
    #[serde(with = "blank")]
    pub session: Option<SessionId>,
    #[serde(with = "blank")]
    pub chat: Option<ChatName>,
    pub in_words: String,
    pub state: CronState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CronState {
    Live,
    Orphaned,
    Duplicate,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Claimed {
    #[serde(flatten)]
    pub resource: Resource,
    pub granted: bool,
    pub owner: ChatRef,
    /// What the owner holds, which for a path may be a wider pattern.
    pub held: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    #[serde(flatten)]
    pub resource: Resource,
    pub owner: ChatRef,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Shared {
    pub reached: Vec<ChatRef>,
    pub not_reached: Vec<ChatRef>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overlap {
    pub path: RepoPath,
    pub chats: Vec<ChatName>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overview {
    pub chats: Vec<Chat>,
    pub crashed: Vec<Chat>,
    pub overlaps: Vec<Overlap>,
    pub conflicts: Vec<Conflict>,
    pub claims: Vec<Claim>,
    pub crons: Vec<Cron>,
    pub snapshots: Vec<SnapshotRef>,
    pub parked: Vec<super::Parked>,
    /// The user's changes, in the first so many files.
    #[serde(default)]
    pub yours: Vec<super::UsersChange>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    pub events: Vec<Moment>,
    pub overview: Overview,
}

/// Something that happened in the project.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Moment {
    pub at: Time,
    pub event: Happening,
    #[serde(with = "blank")]
    pub session: Option<SessionId>,
    #[serde(with = "blank")]
    pub chat: Option<ChatName>,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    Started,
    Ended,
    State,
    Prompted,
    Shared,
    Cron,
    Edited,
    Committed,
    Refused,
    Saved,
    Loaded,
    Checkpoint,
    Claimed,
    Released,
    /// In an issue's history: a chat that held it began.
    Chat,
    /// In an issue's history: such a chat left a handoff.
    Snapshot,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    pub path: WorktreePath,
    pub branch: Option<String>,
    pub main: bool,
    pub chats: Vec<ChatName>,
    pub safe_to_remove: bool,
    pub needed: Option<StillNeeded>,
    /// Where it is safe to remove: the ignored files that would go with it and that the main worktree lacks.
    #[serde(default)]
    pub ignored_only_here: Vec<String>,
}

/// Why a worktree is not safe to remove.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StillNeeded {
    Main,
    InUse,
    Locked,
    Uncommitted { files: usize },
    NotMerged { into: String },
    GitCannotTell,
}
