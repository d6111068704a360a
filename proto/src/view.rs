//! What the coordinator answers. Most of these are also the `--json` output, so fields are only ever added.

use crate::Time;
use crate::body::{Body, Decision, Task};
use crate::event::Job;
use crate::record::{Checkpoint, Command, Ending, Resource, Snapshot, SnapshotKind, Turn};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    pub pid: u32,
    pub version: String,
    pub socket: String,
    pub chats: usize,
    pub snapshots: usize,
    pub checkpoints: usize,
    pub checkpoint_bytes: u64,
    /// Why the store cannot be written just now.
    pub store_error: Option<String>,
    /// Something that no chat's user has been told yet.
    pub alert: Option<String>,
}

/// Enough of a chat to name it to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChatRef {
    pub session: String,
    pub name: String,
    pub description: String,
    pub live: bool,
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
    #[serde(other)]
    Ended,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Chat {
    pub session: String,
    pub name: String,
    pub pid: Option<i32>,
    pub state: State,
    pub worktree: String,
    pub branch: Option<String>,
    pub description: String,
    pub issues: Vec<u64>,
    pub started_at: Time,
    pub seen_at: Time,
    pub ended: Option<Ending>,
    /// Whether this is the chat that asked.
    pub you: bool,
    /// Files in which it has uncommitted changes.
    pub files: Vec<String>,
    pub tasks_done: usize,
    pub tasks_total: usize,
    /// Events in each of the last minutes, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub activity: Vec<u16>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    pub chat: Chat,
    pub goal: String,
    pub tasks: Vec<Task>,
    pub claims: Vec<Resource>,
    pub crons: Vec<Cron>,
    pub background: Vec<String>,
    pub commands: Vec<Command>,
    pub turns: Vec<Turn>,
    pub token: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Registered {
    pub chat: Chat,
    /// The chat that holds the issue that was asked for.
    pub owner: Option<ChatRef>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Segment {
    pub name: Option<String>,
    pub others: usize,
    pub waiting: usize,
    pub overlaps: usize,
    pub conflicts: usize,
}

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cron {
    #[serde(flatten)]
    pub job: Job,
    pub session: String,
    pub chat: String,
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
    pub elsewhere: Option<String>,
}

/// Makes one file hold a blob, or removes it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub path: String,
    /// Git's mode; 0 removes the file.
    pub mode: u32,
    pub blob: String,
    pub creates: bool,
    /// The blob goes through git's filters on its way to the disk.
    pub filtered: bool,
    /// Only its owner is to read it.
    pub private: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
    pub chat: Option<ChatRef>,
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

/// A chat's part in one file.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Involved {
    #[serde(flatten)]
    pub chat: ChatRef,
    pub worktree: String,
    pub path: String,
    pub lines: Vec<(u32, u32)>,
    pub inferred: bool,
    pub claim: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conflict {
    pub worktrees: [String; 2],
    pub branches: [Option<String>; 2],
    pub chats: [Vec<ChatRef>; 2],
    pub files: Vec<String>,
}

/// One chat's uncommitted changes, apart from everyone else's.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnWork {
    pub chat: ChatRef,
    pub worktree: String,
    pub head: Option<String>,
    /// Each file as it would be with this chat's changes alone.
    pub files: Vec<OwnFile>,
    /// Files with changes that are nobody's.
    pub unowned: Vec<String>,
    /// Where this chat's lines touch another's.
    pub tangled: Vec<Tangle>,
    /// Every path with changes that are not this chat's.
    pub foreign: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnFile {
    pub path: String,
    /// Git's mode; 0 for a deletion.
    pub mode: u32,
    /// Its bytes as they would be on disk. None for a file too large to track: take it from the disk.
    pub blob: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tangle {
    pub path: String,
    pub lines: (u32, u32),
    /// None where the other lines are nobody's.
    pub with: Option<ChatRef>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecoverPlan {
    pub steps: Vec<Step>,
    /// Files that get conflict markers.
    pub conflicted: Vec<String>,
    pub skipped: Vec<Skipped>,
    pub safety: Option<Checkpoint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overlap {
    pub path: String,
    pub chats: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overview {
    pub chats: Vec<Chat>,
    pub overlaps: Vec<Overlap>,
    pub conflicts: Vec<Conflict>,
    pub claims: Vec<Claim>,
    pub crons: Vec<Cron>,
    pub snapshots: Vec<SnapshotRef>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    pub events: Vec<Moment>,
    pub overview: Overview,
}

/// Something that happened in the project.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Moment {
    pub at: Time,
    pub event: String,
    pub session: String,
    pub chat: String,
    pub detail: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Worktree {
    pub path: String,
    pub branch: Option<String>,
    pub main: bool,
    pub chats: Vec<String>,
    pub safe_to_remove: bool,
    /// Why it is not safe to remove.
    pub reason: Option<String>,
}
