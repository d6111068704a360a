//! What a client can ask. Each operation's comment names the type of its answer.

use crate::body::Draft;
use crate::event::{Event, File};
use crate::process::Process;
use crate::record::{Checkpoint, ClaimKind, Resource, Snapshot, Turn};
use crate::{Failure, version};
use serde::{Deserialize, Serialize};

/// The first three fields never change, so that any two releases can find out which is the newer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request<T> {
    pub protocol: u32,
    pub release: String,
    pub ask: T,
}

impl<T> Request<T> {
    pub fn new(ask: T) -> Self {
        Self { protocol: version::PROTOCOL, release: version::release().to_owned(), ask }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply<T> {
    Done(T),
    Failed(Failure),
    /// The coordinator is leaving and has done nothing. Start another and ask again.
    Leaving,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// `Verdict`. The coordinator answers within `patience` milliseconds, done or not.
    Event {
        event: Event,
        patience: u64,
    },
    Op {
        caller: Caller,
        op: Op,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    pub session: Option<String>,
    /// The chat's process, where the environment names it.
    pub process: Option<Process>,
    /// Nearest first. They identify a caller with no session.
    pub ancestors: Vec<Process>,
    /// The session to assume if none of those holds a chat.
    pub fallback: Option<String>,
    pub worktree: String,
    pub cwd: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    /// `Health`
    Health,
    /// `Health`
    Stop,
    /// `Registered`
    Register { process: Option<Process>, issue: Option<u64>, description: Option<String> },
    /// `Option<ChatRef>`
    Deregister,
    /// `Vec<Chat>`
    List { all: bool },
    /// `Detail`
    Show { chat: String },
    /// `Option<ChatRef>`: another chat that holds it.
    Holder { resource: Resource },
    /// `Vec<ChatRef>`
    ChatsIn { path: String },
    /// `Segment`
    Segment,
    /// `Overview`
    Overview,
    /// `Update`, again and again.
    Subscribe,
    /// `Vec<Worktree>`
    Worktrees { only_own: bool },
    /// `Vec<Moment>`
    History { issue: u64 },

    /// `Saved`
    Save { draft: Box<Draft>, then: AfterSave },
    /// `Load`
    Load(LoadOptions),
    /// `Vec<SnapshotRef>`
    Snapshots { words: Option<String> },
    /// `Snapshot`; with no token, the caller's newest.
    Snapshot { token: Option<String> },
    /// `TurnPage`; with no token, of the snapshot that the caller loaded.
    Turns { token: Option<String>, before: Option<String>, only: Option<String> },
    /// `Vec<Imported>`. What was `found` rather than named stays away once forgotten.
    Import { items: Vec<Import>, found: bool },
    /// `Vec<String>`: what went.
    Forget { what: String },
    /// `Vec<Cron>`
    Crons,

    /// `Checkpoint`
    Checkpoint { name: Option<String>, summary: Option<String>, notes: Option<String> },
    /// `Vec<Checkpoint>`
    Checkpoints,
    /// `()`, once the caller alone may change this worktree. It lasts as long as the connection.
    Lease,
    /// `RestorePlan`
    Restore { target: Target, mode: RestoreMode, force: bool },
    /// `Checkpoint` of the present, for a new worktree whose first chat is handed the caller's snapshot.
    Fork { worktree: String },

    /// `Claimed`
    Claim { kind: ClaimKind, value: String },
    /// `Vec<Resource>`
    Release { resource: Option<Resource> },
    /// `Shared`
    Share { text: String, to: Option<String> },
    /// `Vec<Involved>`
    Who { file: File },
    /// `Vec<Conflict>`
    Conflicts,
    /// `OwnWork`, of the caller or of the chat named.
    OwnWork { chat: Option<String>, include: Vec<String> },
    /// `RecoverPlan`
    Recover { path: Option<String> },
    /// `()`. The caller changed these files, or HEAD, under its lease.
    Changed { paths: Vec<String>, why: Changed },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AfterSave {
    Stay,
    Quit,
    Exit,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoadOptions {
    /// A token, a chat or words.
    pub target: Option<String>,
    /// The target is words, whatever it looks like.
    pub search: bool,
    /// With no target, choose among the snapshots of this worktree.
    pub saved_in: Option<String>,
    pub verbose: bool,
    /// Change nothing at all.
    pub look_only: bool,
    pub clear: bool,
    pub force: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Import {
    Snapshot { snapshot: Box<Snapshot>, turns: Vec<Turn>, dated: bool },
    Checkpoint(Box<Checkpoint>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Named(String),
    Nth(usize),
    Undo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RestoreMode {
    Context,
    Diff,
    Code,
    Branch,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Changed {
    Restored { checkpoint: String },
    Recovered,
    Committed,
}
