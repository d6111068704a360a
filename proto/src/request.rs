//! What a client can ask. Each request names the type of its reply.

use crate::CommitId;
use crate::body::Draft;
use crate::process::Process;
use crate::record::{Checkpoint, ClaimKind, Resource, Snapshot, Turn};
use crate::reply::{self, Chat, ChatRef, SnapshotRef};
use crate::{Context, RepoFile, RepoPath, Result, SessionId, Token, WorktreePath};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::time::Duration;

pub trait Request: Into<Op> {
    type Reply: Serialize + DeserializeOwned;
    /// How long the client waits for the reply.
    const PATIENCE: Duration;
}

/// The coordinator implements this once for each request.
pub trait Answer<R: Request> {
    fn answer(&self, request: R) -> Result<R::Reply>;
}

const INSTANT: Duration = Duration::from_secs(5);
const ONE_WRITE: Duration = Duration::from_secs(15);
const ONE_STATUS: Duration = Duration::from_secs(60);
const WHOLE_TREE: Duration = Duration::from_secs(1800);

/// Makes a struct of each request, and [`Op`], in which any of them travels.
macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $field:ident: $type:ty),* $(,)? } -> $reply:ty, $patience:expr;)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, Serialize, Deserialize)]
            pub struct $name { $($(#[$about])* pub $field: $type),* }

            impl Request for $name {
                type Reply = $reply;
                const PATIENCE: Duration = $patience;
            }

            impl From<$name> for Op {
                fn from(request: $name) -> Self {
                    Self::$name(request)
                }
            }
        )*

        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Op { $($name($name)),* }

        impl Op {
            /// Has `answerer` answer this request, whichever it is, and encodes the reply.
            pub fn dispatch<A>(self, answerer: &A) -> Result<Box<RawValue>> where $(A: Answer<$name>),* {
                match self { $(Self::$name(request) => encode(&answerer.answer(request)?)),* }
            }
        }
    };
}

fn encode(reply: &impl Serialize) -> Result<Box<RawValue>> {
    serde_json::value::to_raw_value(reply).context("cannot answer")
}

requests! {
    Health {} -> reply::Health, INSTANT;
    Stop {} -> reply::Stopping, INSTANT;

    Register { process: Option<Process>, issue: Option<u64>, description: Option<String> } -> reply::Registered, ONE_WRITE;
    /// The reply is the chat that has left, if the caller was live.
    Deregister {} -> Option<ChatRef>, ONE_WRITE;
    List { all: bool } -> Vec<Chat>, INSTANT;
    /// `chat` is a name, a session id or the start of one.
    Show { chat: String } -> reply::Detail, INSTANT;
    /// What the caller's work for this branch, or for a new one, is for.
    Purpose { branch: Option<String> } -> reply::Purpose, INSTANT;
    /// The chats that are open in this folder, or under it.
    ChatsIn { path: String } -> Vec<ChatRef>, INSTANT;
    Segment {
        /// How much of the caller's context is used, in percent.
        #[serde(default)]
        context_used: Option<u8>,
    } -> reply::Segment, INSTANT;
    Overview {} -> reply::Overview, ONE_STATUS;
    /// Answered now, and again after every change.
    Subscribe {} -> reply::Update, INSTANT;
    Worktrees { only_own: bool } -> Vec<reply::Worktree>, WHOLE_TREE;
    History { issue: u64 } -> Vec<reply::Moment>, WHOLE_TREE;
    Crons {} -> Vec<reply::Cron>, ONE_WRITE;

    Save { draft: Box<Draft>, then: AfterSave } -> reply::Saved, ONE_STATUS;
    #[derive(Default)]
    Load {
        /// A token, a chat or words.
        target: Option<String>,
        /// The target is words, whatever it looks like.
        search: bool,
        /// With no target, choose among the handoffs of this worktree.
        saved_in: Option<WorktreePath>,
        verbose: bool,
        /// Change nothing at all.
        look_only: bool,
        clear: bool,
        force: bool,
    } -> reply::Load, ONE_STATUS;
    Snapshots { words: Option<String> } -> Vec<SnapshotRef>, ONE_STATUS;
    /// With no token, the caller's newest.
    GetSnapshot { token: Option<Token> } -> Snapshot, WHOLE_TREE;
    /// With no token, of the handoff that the caller loaded.
    Turns { token: Option<Token>, before: Option<String>, only: Option<String> } -> reply::TurnPage, ONE_STATUS;
    /// What was `found` rather than named stays away once it is forgotten.
    Import { items: Vec<ImportItem>, found: bool } -> Vec<reply::Imported>, WHOLE_TREE;
    /// With no token, the caller's own newest.
    Pack { token: Option<Token>, with_turns: bool } -> reply::Parcel, WHOLE_TREE;
    /// Whether this is the token of a handoff here, or the name of a chat.
    Knows { word: String } -> bool, INSTANT;
    /// Each handoff with when it was saved, and who has picked it up on another machine.
    PickedUpElsewhere { handoffs: Vec<(Token, crate::Time, String)> } -> (), ONE_WRITE;
    /// What must be written to merge these changes in as the caller's.
    Adopt { files: Vec<reply::Arriving> } -> reply::Plan, WHOLE_TREE;
    Forget { what: String } -> reply::Forgotten, WHOLE_TREE;

    TakeCheckpoint { name: Option<String>, summary: Option<String>, notes: Option<String> } -> Checkpoint, WHOLE_TREE;
    Checkpoints {} -> Vec<Checkpoint>, ONE_STATUS;
    Restore { target: Target, mode: RestoreMode, force: bool } -> reply::RestorePlan, WHOLE_TREE;
    /// A checkpoint of the present, for a new worktree whose first chat is handed the caller's work.
    Fork { worktree: WorktreePath } -> Checkpoint, WHOLE_TREE;

    Claim { kind: ClaimKind, value: String } -> reply::Claimed, ONE_WRITE;
    /// With no resource, all that the caller holds.
    Release { resource: Option<Resource> } -> Vec<Resource>, ONE_WRITE;
    /// Another chat that holds this.
    Holder { resource: Resource } -> Option<ChatRef>, INSTANT;
    Share { text: String, to: Option<String> } -> reply::Shared, ONE_WRITE;

    Who { file: RepoFile } -> Vec<reply::Involved>, WHOLE_TREE;
    /// `to` is a chat or `nobody`. Without it, the caller.
    Own { path: RepoPath, lines: Option<(u32, u32)>, to: Option<String> } -> Vec<reply::Involved>, WHOLE_TREE;
    /// Of one line, or of all.
    Why { path: RepoPath, line: Option<u32> } -> reply::Origins, ONE_STATUS;
    Conflicts {} -> Vec<reply::Conflict>, WHOLE_TREE;
    /// The changes of the caller, or of the chat named.
    #[derive(Default)]
    OwnWork {
        chat: Option<String>,
        /// Changes under these paths that no guarded chat owns count as this chat's.
        include: Vec<RepoPath>,
        /// So do the changes of these chats.
        #[serde(default)]
        with: Vec<String>,
        /// Take along the imports that the changes need, and say what else they cannot do without.
        #[serde(default)]
        whole: bool,
    } -> reply::OwnWork, WHOLE_TREE;
    Recover {
        path: Option<RepoPath>,
        /// What the caller's commands have removed of others' work, in place of its own losses.
        #[serde(default)]
        caused: bool,
    } -> reply::Plan, WHOLE_TREE;
    /// With no paths, everywhere.
    Discard { paths: Vec<RepoPath> } -> reply::Plan, WHOLE_TREE;
    /// A git hook has changed these files in the caller's view.
    Rework { files: Vec<reply::Reworked> } -> reply::Plan, WHOLE_TREE;
    /// What must be written for HEAD to go from one commit to another under everyone's uncommitted work.
    MoveHead { from: CommitId, to: CommitId } -> reply::Plan, WHOLE_TREE;
    OwnBranches {} -> reply::OwnBranches, ONE_WRITE;
    /// Answered once the caller alone may change this worktree. The lease lasts as long as the connection.
    Lease {
        /// Only what a plan names will be written, so no other change meanwhile is the caller's.
        #[serde(default)]
        by_plan: bool,
    } -> (), WHOLE_TREE;
    /// The caller has changed these files, or HEAD, under its lease.
    Changed { paths: Vec<RepoPath>, why: Cause } -> (), WHOLE_TREE;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AfterSave {
    Stay,
    Quit,
    Exit,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImportItem {
    Snapshot {
        snapshot: Box<Snapshot>,
        turns: Vec<Turn>,
        dated: bool,
    },
    Checkpoint(Box<Checkpoint>),
}

/// Which checkpoint is meant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// Only the caller's changes go back.
    OwnCode,
    Branch,
}

/// Why the holder of a lease changed files.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Restored {
        checkpoint: String,
    },
    Recovered,
    /// `with` has the other chats whose changes went into the commit.
    CommittedAs {
        commit: CommitId,
        with: Vec<SessionId>,
    },
    Sent(reply::Sent),
    Reworked,
    Discarded {
        everything: bool,
    },
    /// HEAD has moved under everyone's work. Each commit that was made anew on the way follows the one that it was.
    Moved {
        rewritten: Vec<(CommitId, CommitId)>,
    },
    /// The caller's worktree has just been forked. Its changes wait for the first chat that works there.
    Forked,
}
