//! Handoffs as they are listed, saved, imported and forgotten.

use crate::ids::blank;
use crate::record::{Ending, Forebear, Snapshot, SnapshotKind, Turn};
use crate::{ChatName, SessionId, Time, Token, WorktreePath};
use serde::{Deserialize, Serialize};

/// An imported handoff has no worktree, and may have no session or chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SnapshotRef {
    pub token: Token,
    #[serde(with = "blank")]
    pub session: Option<SessionId>,
    #[serde(with = "blank")]
    pub chat: Option<ChatName>,
    pub saved_at: Time,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_undated: bool,
    pub kind: SnapshotKind,
    pub ended: Option<Ending>,
    #[serde(with = "blank")]
    pub worktree: Option<WorktreePath>,
    pub branch: Option<String>,
    pub preview: String,
    pub waiting: bool,
    pub picked_up_by: Option<ChatName>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Saved {
    pub token: Token,
    pub snapshot: Snapshot,
    pub reused: bool,
    pub anonymous: bool,
    /// The branches that live chats are on, each with their names.
    pub branches: Vec<(String, Vec<ChatName>)>,
    /// Whether the chat's process is known and may be signalled, so that `--exit` can end it.
    pub exiting: bool,
    pub parked: Vec<super::Parked>,
    pub on_branches: super::OnBranches,
    /// The texts of `retract` that meant no one item.
    pub not_retracted: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Imported {
    /// A handoff's token or a checkpoint's id.
    pub id: String,
    pub kind: ImportedKind,
    pub preview: String,
    pub new: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImportedKind {
    Snapshot,
    Checkpoint,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Forgotten {
    Snapshot { token: Token },
    Checkpoint { name: String, id: String },
    Parked { name: String, files: usize },
    Chat { name: ChatName, snapshots: usize },
}

/// What this machine has of a handoff that is to be sent. The client chooses what goes.
#[derive(Debug, Serialize, Deserialize)]
pub struct Parcel {
    pub token: Token,
    pub snapshot: Snapshot,
    pub lineage: Vec<Forebear>,
    pub turns: Vec<Turn>,
    /// Its chat's changes as they are now. None for an import, or a save from a terminal.
    pub work: Option<super::OwnWork>,
}
