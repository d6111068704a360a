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

pub trait Request {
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

/// Makes a struct of each request, and the enum in which any of them travels.
macro_rules! requests {
    ($any:ident: $($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $field:ident: $type:ty),* $(,)? } -> $reply:ty, $patience:expr;)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, Serialize, Deserialize)]
            pub struct $name { $($(#[$about])* pub $field: $type),* }

            impl Request for $name {
                type Reply = $reply;
                const PATIENCE: Duration = $patience;
            }

            impl From<$name> for $any {
                fn from(request: $name) -> Self {
                    Self::$name(request)
                }
            }
        )*

        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum $any { $($name($name)),* }

        impl $any {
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

// These leave the user's files, index and branches alone.
requests! {
    Op:
    Health {} -> reply::Health, INSTANT;
    Stop {} -> reply::Stopping, INSTANT;

    Register { process: Option<Process>, issue: Option<u64>, description: Option<String> } -> reply::Registered, ONE_WRITE;
    /// The reply is the chat that has left, if the caller was live.
    Deregister {} -> Option<ChatRef>, ONE_WRITE;
    List { all: bool } -> Vec<Chat>, INSTANT;
    /// `chat` is a name, a session id or the start of one.
    Show { chat: String } -> reply::Detail, INSTANT;
    Purpose {} -> reply::Purpose, INSTANT;
    NotePublished { branch: String, published: reply::Published } -> (), ONE_WRITE;
    /// Whether the command is run by the user or a script of theirs, whichever chat it names.
    IsUser {} -> bool, INSTANT;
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
    Pack { token: Option<Token>, with_turns: bool, include: Vec<RepoPath> } -> reply::Parcel, WHOLE_TREE;
    /// Whether this is the token of a handoff here, or the name of a chat.
    Knows { word: String } -> bool, INSTANT;
    /// Each handoff with when it was saved, and who has picked it up on another machine.
    PickedUpElsewhere { handoffs: Vec<(Token, crate::Time, String)> } -> (), ONE_WRITE;
    Forget { what: String } -> reply::Forgotten, WHOLE_TREE;

    TakeCheckpoint { name: Option<String>, summary: Option<String>, notes: Option<String> } -> Checkpoint, WHOLE_TREE;
    Checkpoints {} -> Vec<Checkpoint>, ONE_STATUS;
    /// What a restore would do.
    Preview { target: Target, diff: bool } -> reply::RestorePlan, WHOLE_TREE;
    /// A checkpoint of the present, for a new worktree whose first chat is handed the caller's work.
    Fork { worktree: WorktreePath } -> Checkpoint, WHOLE_TREE;

    /// The caller's worktree has just been forked. Its changes wait for the first chat that works there.
    Forked { from: WorktreePath } -> (), WHOLE_TREE;
        /// The chats that ended in a crash, and whose work nobody has picked up.
    Crashed {} -> Vec<reply::Chat>, ONE_STATUS;
    /// `chat` is a chat, or `user`.
    Log { since: Option<crate::Time>, chat: Option<String> } -> reply::Day, ONE_STATUS;

    Claim { kind: ClaimKind, value: String } -> reply::Claimed, ONE_WRITE;
    /// With no resource, all that the caller holds.
    Release { resource: Option<Resource> } -> Vec<Resource>, ONE_WRITE;
    /// Another chat that holds this.
    Holder { resource: Resource } -> Option<ChatRef>, INSTANT;
    Share { text: String, to: Option<String> } -> reply::Shared, ONE_WRITE;

    Who { file: RepoFile } -> reply::Owners, WHOLE_TREE;
    /// `to` is a chat or `nobody`. Without it, the caller.
    Own { path: RepoPath, lines: Option<(u32, u32)>, to: Option<String> } -> reply::Owners, WHOLE_TREE;
    /// Of one line, or of all.
    Why { path: RepoPath, line: Option<u32> } -> reply::Origins, ONE_STATUS;
    Conflicts {} -> Vec<reply::Conflict>, WHOLE_TREE;
    /// The changes of the caller, or of the chat named.
    #[derive(Default)]
    OwnWork {
        chat: Option<String>,
        /// Under these paths, what may be this chat's counts as its own, or else what no live chat has.
        include: Vec<RepoPath>,
        /// If there are any, changes outside these paths are left out.
        #[serde(default)]
        only: Vec<RepoPath>,
        /// The changes of these chats count as its own too.
        #[serde(default)]
        with: Vec<String>,
        /// The changes are to go on this commit. What that has of others' is no need.
 #[serde(default)]
 on: Option<CommitId>,
 /// Take along the imports that the changes need, and say what else they cannot do without.
        #[serde(default)]
        whole: bool,
        /// A caller that is no chat is the user, and asks for the user's changes.
        #[serde(default)]
        for_user: bool,
        /// Also what may be the chat's.
        #[serde(default)]
        with_unconfirmed: bool,
        /// Also all that is the user's.
        #[serde(default)]
        with_users: bool,
    } -> reply::OwnWork, WHOLE_TREE;
    OwnBranches {} -> reply::OwnBranches, ONE_WRITE;
    /// The live chats, and the ended ones that have left changes.
    ChatsWithWork {} -> Vec<reply::ChatRef>, WHOLE_TREE;
}

// These take turns, may send their client on errands, and are never sent twice.
requests! {
    Change:
    Restore { target: Target, mode: RestoreMode, force: bool } -> reply::RestorePlan, WHOLE_TREE;
    Recover {
        path: Option<RepoPath>,
        /// What the caller's commands have removed of others' work, in place of its own losses.
        caused: bool,
    } -> reply::Report, WHOLE_TREE;
    /// With no paths, everywhere.
    Discard { paths: Vec<RepoPath>, dry_run: bool } -> reply::Report, WHOLE_TREE;
    /// With no paths, everywhere.
    Park { name: Option<String>, paths: Vec<RepoPath> } -> reply::Parking, WHOLE_TREE;
    /// With no name, the caller's newest.
    Unpark { name: Option<String> } -> reply::Parking, WHOLE_TREE;
    /// With no id, the caller's last operation.
    Undo { id: Option<String>, force: bool, dry_run: bool } -> reply::Undone, WHOLE_TREE;
    /// Merges in, as the caller's, the changes that another machine has sent.
    Adopt { files: Vec<reply::Arriving> } -> reply::Report, WHOLE_TREE;
    /// Makes in the shared files what a git hook, or a commit on the caller's branch, has made of its work.
    Rework {
        command: String,
        /// What made the changes.
        source: String,
        files: Vec<reply::Reworked>,
        /// What the caller's branch has of its work, once all of them are made.
        sent: Option<reply::Sent>,
    } -> reply::Report, WHOLE_TREE;
    /// Puts a commit of the caller's work on HEAD. The reply is None if HEAD is no longer `branch` at `parent`.
    Commit {
        command: String,
        branch: Option<String>,
        parent: Option<CommitId>,
        commit: CommitId,
        subject: String,
        files: Vec<reply::CommittedFile>,
        /// The other chats whose changes are in it.
        with: Vec<SessionId>,
    } -> Option<reply::Report>, WHOLE_TREE;
    /// Moves a branch, under the uncommitted work of any checkout that has it. The reply is None if it is not at `from`.
    MoveBranch {
        command: String,
        detail: String,
        branch: String,
        from: Option<CommitId>,
        to: CommitId,
        /// Each commit that was made anew on the way, after the one that it was.
        rewritten: Vec<(CommitId, CommitId)>,
        /// The caller's HEAD goes from this commit to `to` as well, unless its work is in the way.
        follow_from: Option<CommitId>,
        /// What the branch then has of the caller's uncommitted work.
        sent: Option<reply::Sent>,
    } -> Option<reply::Report>, WHOLE_TREE;
    /// The client fetches, on the errand `Proceed`, while no other does.
    Fetch { command: String } -> (), WHOLE_TREE;
    /// Takes over what git has done in the caller's view. The reply is None if one of the branches has moved meanwhile.
    #[derive(Default)]
    Follow {
        detail: String,
        branches: Vec<RefChange>,
        /// The changes to the caller's lines in the shared folder.
        files: Vec<reply::Arriving>,
        /// In place of those, the files change as the checkout's commit does.
        only_carries: bool,
        /// The files whose staging in the checkout has been committed or taken back in the view.
        unstaged: Vec<RepoPath>,
        /// The commits that are new, and those that the branches no longer have.
        made: Vec<CommitId>,
        dropped: Vec<CommitId>,
        sent: Vec<reply::Sent>,
    } -> Option<reply::Report>, WHOLE_TREE;
}

/// A branch that is made, moved or removed. An empty name stands for a HEAD that is on none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RefChange {
    pub branch: String,
    pub from: Option<CommitId>,
    pub to: Option<CommitId>,
}

impl RefChange {
    pub fn ref_name(&self) -> String {
        if self.branch.is_empty() {
            "HEAD".into()
        } else {
            format!("refs/heads/{}", self.branch)
        }
    }
}

impl MoveBranch {
    /// A move that rewrites no commit, takes no other branch along and sends no work.
    pub fn plain(
        command: &str,
        detail: &str,
        branch: &str,
        from: Option<CommitId>,
        to: CommitId,
    ) -> Self {
        Self {
            command: command.to_owned(),
            detail: detail.to_owned(),
            branch: branch.to_owned(),
            from,
            to,
            rewritten: Vec::new(),
            follow_from: None,
            sent: None,
        }
    }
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RestoreMode {
    Code,
    /// Only the caller's changes go back.
    OwnCode,
    Branch,
}
