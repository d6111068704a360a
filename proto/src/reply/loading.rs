//! A loaded handoff, checked against the present.

use super::SnapshotRef;
use crate::record::{Job, Resource, Snapshot, Turn};
use crate::{ChatName, RepoPath, Token, WorktreePath};
use serde::{Deserialize, Serialize};

/// The first and the last line of a range.
type Lines = (u32, u32);

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Load {
    pub snapshot: Option<Snapshot>,
    /// Handoffs to choose from. While there are any, nothing was picked up.
    pub candidates: Vec<SnapshotRef>,
    pub drift: Option<Drift>,
    pub cautions: Vec<Caution>,
    pub next: Option<NextAction>,
    pub places: Vec<Place>,
    pub lineage: Vec<Ancestor>,
    pub turns: Vec<Turn>,
    pub next_before: Option<String>,
    /// Whether the caller is now the chat that carries this work on.
    pub picked_up: bool,
    /// Whether the caller asked to look and change nothing.
    pub look_only: bool,
    pub claims: Vec<Resource>,
    /// Files whose uncommitted changes are now the caller's.
    pub inherited: Vec<RepoPath>,
    /// What its chat has parked.
    pub parked: Vec<super::Parked>,
    pub on_branches: super::OnBranches,
    /// Its chat's files with changes, each with the number of its lines there.
    pub changes: Vec<(RepoPath, u32)>,
    /// All branches that its chat has committed to with no switch.
    pub branches: Vec<super::OnBranch>,
    /// What the user said before `turns`, as far as it says anything.
    pub instructions: Vec<String>,
    /// Crons for the caller, and nobody else, to create again.
    pub recreate: Vec<Job>,
    pub crons_to_leave: Vec<(Job, LeaveCron)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caution {
    /// The likeliest handoff is too old to load unless it is named.
    TooOld,
    NearMiss {
        token: Token,
    },
    Old {
        days: i64,
    },
    /// None is a detached HEAD.
    OtherBranch {
        then: Option<String>,
        now: Option<String>,
    },
    CommitNotInHistory {
        commit: String,
        lies: Whereabouts,
    },
    PickedUpBy {
        chat: ChatName,
    },
    /// The handoff that the caller had loaded before waits again.
    GaveBack {
        token: Token,
    },
    Newer {
        token: Token,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NextAction {
    Task(String),
    ClearBlocker(String),
    /// The last prompt got no answer.
    FinishRequest,
    ReviewChanges,
    AskUser,
}

/// Why the loading chat is not to create one of the handoff's crons.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeaveCron {
    Imported,
    Durable,
    /// It has been created again, or deleted.
    Gone,
    FiringHere,
    HandedTo(ChatName),
    /// It passes to the loading chat once the process that fires it has ended.
    FiringUntilClosed,
    FiringIn(ChatName),
    /// Its one run was missed.
    Missed,
    /// The loading chat has not taken the work over.
    Orphaned,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Drift {
    pub age_seconds: i64,
    pub branch: Option<String>,
    pub commit_count: usize,
    pub commits: Vec<Commit>,
    pub files: Vec<ChangedFile>,
    pub checked: Vec<Fact>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Commit {
    pub hash: String,
    pub subject: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    /// The chats that changed it.
    pub by: Vec<ChatName>,
}

/// Something that the handoff recorded, and what has become of it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// The handoff or this folder has no git state.
    NoGit,
    BranchNotSaved,
    /// None is a detached HEAD.
    Branch {
        then: Option<String>,
        now: Option<String>,
    },
    Commit {
        commit: Option<String>,
        state: CommitState,
    },
    Uncommitted {
        path: String,
        state: FileState,
    },
    Kept(Place),
    NoTestRun,
    TestRun {
        command: String,
        outcome: TestOutcome,
        state: TestState,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommitState {
    NoneYet,
    NotSaved,
    IsHead,
    Behind { commits: usize },
    NotInHistory(Whereabouts),
}

/// Where a commit is that HEAD does not reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whereabouts {
    /// The repository does not have it.
    Missing,
    /// No branch reaches it.
    Rewritten,
    OnBranches(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileState {
    NotRecorded,
    Same,
    Committed,
    /// The change is in the worktree that it was saved in, and not here.
    OnlyIn(WorktreePath),
    Gone,
    ChangedAgain,
    /// It is clean, with other content.
    RevertedOrCommitted,
    /// It is clean, and the handoff is from elsewhere.
    LeftBehind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestOutcome {
    Passed,
    Failed,
    /// A pipe or a later command hid the tests' own exit code.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestState {
    OtherCheckout,
    Current,
    ChangedSince(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Truth {
    Differs,
    Unverified,
    Matches,
}

impl Fact {
    pub fn truth(&self) -> Truth {
        match self {
            Self::NoGit | Self::BranchNotSaved | Self::NoTestRun => Truth::Unverified,
            Self::Branch { then, now } if then == now => Truth::Matches,
            Self::Kept(place) => place.status,
            Self::Commit {
                state: CommitState::NotSaved,
                ..
            }
            | Self::Uncommitted {
                state: FileState::NotRecorded,
                ..
            }
            | Self::TestRun {
                state: TestState::OtherCheckout,
                ..
            } => Truth::Unverified,
            Self::Commit {
                state: CommitState::NoneYet | CommitState::IsHead,
                ..
            }
            | Self::Uncommitted {
                state: FileState::Same | FileState::Committed,
                ..
            }
            | Self::TestRun {
                state: TestState::Current,
                ..
            } => Truth::Matches,
            Self::Branch { .. }
            | Self::Commit { .. }
            | Self::Uncommitted { .. }
            | Self::TestRun { .. } => Truth::Differs,
        }
    }
}

/// A kept path as it is now.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    /// Absolute if it was found only in the worktree that it was saved in.
    pub path: String,
    /// Empty for the whole file.
    pub lines: Vec<Lines>,
    pub status: Truth,
    pub notes: Vec<PlaceNote>,
    pub missing: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlaceNote {
    Missing,
    OutsideWorktree,
    OnlyWhereSaved,
    FileChanged,
    /// A range was widened to this definition.
    Within(String),
    /// A symbol that is where it was.
    Symbol(String),
    /// `symbol` is None for a plain range of lines.
    Anchor {
        symbol: Option<String>,
        state: AnchorState,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AnchorState {
    /// It was not found at the save, and is here now.
    FoundAt(Lines),
    NotFound,
    Gone {
        was: Lines,
    },
    Changed,
    Moved {
        was: Lines,
    },
    ChangedAndMoved {
        was: Lines,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ancestor {
    pub label: String,
    #[serde(with = "crate::ids::blank")]
    pub token: Option<Token>,
    pub headline: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TurnPage {
    pub token: Token,
    pub turns: Vec<Turn>,
    pub next_before: Option<String>,
}
