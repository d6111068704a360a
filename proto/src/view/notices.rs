//! What hooks are told: banners, notices and objections.

use super::{Chat, ChatRef, SnapshotRef};
use crate::body::{Decision, Task};
use crate::event::Job;
use crate::record::Resource;
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Banner {
    pub name: String,
    pub worktree: String,
    pub others: Vec<Chat>,
    pub more_chats: usize,
    pub waiting: Vec<SnapshotRef>,
    /// The snapshot of the chat that forked this worktree.
    pub handed: Option<SnapshotRef>,
    pub shared: Vec<Notice>,
    /// What the chat itself held, after a compaction.
    pub tasks: Vec<Task>,
    pub claims: Vec<Resource>,
    pub decisions: Vec<Decision>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    /// The chat edited a file in which `by` has uncommitted lines.
    Overlap {
        by: ChatRef,
        path: String,
        lines: Vec<(u32, u32)>,
        worktree: Option<String>,
    },
    /// `by` edited a file in which this chat has uncommitted lines.
    Joined {
        by: ChatRef,
        path: String,
        lines: Vec<(u32, u32)>,
        worktree: Option<String>,
    },
    Vanished {
        paths: Vec<String>,
    },
    BranchSwitched {
        from: Option<String>,
        to: Option<String>,
    },
    BranchMoved {
        branch: Option<String>,
        commit: String,
    },
    Conflict {
        with: Vec<ChatRef>,
        branch: Option<String>,
        paths: Vec<String>,
    },
    Restored {
        by: ChatRef,
        checkpoint: String,
        paths: Vec<String>,
    },
    Shared {
        by: ChatRef,
        text: String,
    },
    IssueHeld {
        by: ChatRef,
        issue: u64,
    },
    ClaimLost {
        by: ChatRef,
        resource: Resource,
    },
    OrphanDue {
        of: ChatRef,
        job: Job,
        token: Option<String>,
    },
    /// The window of a chat that this one took over has closed.
    Recreate {
        of: ChatRef,
        job: Job,
    },
    /// A chat whose save this one had loaded has ended.
    Inherited {
        of: ChatRef,
        paths: Vec<String>,
        claims: Vec<Resource>,
    },
    TwinCron {
        of: ChatRef,
        job: Job,
    },
    NeighbourBroke {
        by: ChatRef,
        paths: Vec<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Objection {
    pub level: Level,
    /// The shell command's own words; None for an edit.
    pub command: Option<String>,
    pub harms: Vec<Harm>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Refuse,
    Ask,
    #[serde(other)]
    Warn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Harm {
    pub to: ChatRef,
    pub kind: HarmKind,
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HarmKind {
    Replace(Vec<(u32, u32)>),
    Claimed(String),
    Discard,
    Hide,
    Commit,
    TakeStash,
    Switch,
    RemoveWorktree,
}
