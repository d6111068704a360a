//! Snapshots as they are listed, saved and loaded.

use crate::Time;
use crate::event::Job;
use crate::record::{Ending, Resource, Snapshot, SnapshotKind, Turn};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SnapshotRef {
    pub token: String,
    pub session: String,
    pub chat: String,
    pub saved_at: Time,
    pub kind: SnapshotKind,
    pub ended: Option<Ending>,
    pub worktree: String,
    pub branch: Option<String>,
    pub preview: String,
    pub waiting: bool,
    /// The name of the chat that picked it up.
    pub picked_up_by: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    pub snapshot: Snapshot,
    pub reused: bool,
    pub anonymous: bool,
    /// The branches that live chats are on, each with their names.
    pub branches: Vec<(String, Vec<String>)>,
    /// Whether the chat's process is known, so that `--exit` can end it.
    pub exiting: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Load {
    pub snapshot: Option<Snapshot>,
    /// Snapshots to choose from. While there are any, nothing was picked up.
    pub candidates: Vec<SnapshotRef>,
    pub drift: Option<Drift>,
    pub warnings: Vec<String>,
    pub next_action: Option<String>,
    pub paths_to_keep: Vec<Place>,
    pub lineage: Vec<Ancestor>,
    pub turns: Vec<Turn>,
    pub next_before: Option<String>,
    /// Whether the caller is now the chat that carries this work on.
    pub picked_up: bool,
    /// Whether the caller asked to look and change nothing.
    pub look_only: bool,
    pub claims: Vec<Resource>,
    /// Files whose uncommitted changes are now the caller's.
    pub inherited: Vec<String>,
    /// Crons for the caller, and nobody else, to create again.
    pub recreate: Vec<Job>,
    /// The snapshot's other crons, each with the reason to leave it alone.
    pub other_crons: Vec<(Job, String)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Drift {
    pub age_seconds: i64,
    pub branch: Option<String>,
    pub commit_count: usize,
    pub commits: Vec<Commit>,
    pub files: Vec<ChangedFile>,
    pub facts: Vec<Fact>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commit {
    pub hash: String,
    pub subject: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangedFile {
    pub path: String,
    /// The names of the chats that changed it.
    pub by: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Fact {
    pub what: String,
    pub status: Truth,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Truth {
    Differs,
    Unverified,
    Matches,
}

/// A kept path as it is now.
#[derive(Debug, Serialize, Deserialize)]
pub struct Place {
    /// Absolute if it was found only in the worktree that it was saved in.
    pub path: String,
    /// Empty for the whole file.
    pub lines: Vec<(u32, u32)>,
    pub status: Truth,
    pub notes: Vec<String>,
    pub missing: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ancestor {
    pub label: String,
    pub token: String,
    pub headline: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnPage {
    pub token: String,
    pub turns: Vec<Turn>,
    pub next_before: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Imported {
    /// A snapshot's token or a checkpoint's id.
    pub id: String,
    pub kind: String,
    pub preview: String,
    pub new: bool,
}
