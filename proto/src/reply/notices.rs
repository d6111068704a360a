//! What hooks are told: banners, notices and objections.

use super::{Chat, ChatRef, Need, SnapshotRef};
use crate::body::{Decision, Task};
use crate::record::{Job, Resource};
use crate::{ChatName, CommitId, RepoPath, Token, WorktreePath};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Banner {
    pub name: ChatName,
    pub worktree: WorktreePath,
    pub others: Vec<Chat>,
    pub more_chats: usize,
    pub waiting: Vec<SnapshotRef>,
    pub more_waiting: usize,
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
        path: RepoPath,
        lines: Vec<(u32, u32)>,
    },
    /// `by` edited a file in which this chat has uncommitted lines.
    Joined {
        by: ChatRef,
        path: RepoPath,
        lines: Vec<(u32, u32)>,
    },
    Vanished {
        paths: Vec<RepoPath>,
        #[serde(default)]
        lost: Option<Lost>,
    },
    BranchSwitched {
        from: Option<String>,
        to: Option<String>,
        #[serde(default)]
        by: Option<ChatRef>,
    },
    BranchMoved {
        branch: Option<String>,
        commit: CommitId,
        /// None if no chat is known to have moved it.
        #[serde(default)]
        by: Option<ChatRef>,
        #[serde(default)]
        subject: String,
        /// Those of the chat's files that the move changes.
        #[serde(default)]
        paths: Vec<RepoPath>,
        /// Commits have left the branch.
        #[serde(default)]
        rewritten: bool,
    },
    /// The chat has read or edited files that `by` is changing. `branch` is None in the same checkout.
    Changing {
        by: ChatRef,
        branch: Option<String>,
        files: Vec<(RepoPath, Vec<String>)>,
    },
    Conflict {
        with: Vec<ChatRef>,
        branch: Option<String>,
        paths: Vec<RepoPath>,
        /// The first place in each of the first files.
        #[serde(default)]
        places: Vec<ConflictPlace>,
        /// The other's change came later.
        #[serde(default)]
        is_first: bool,
        /// The other's branch has commits to those files.
        #[serde(default)]
        is_committed: bool,
    },
    ConflictGone {
        with: Vec<ChatRef>,
        paths: Vec<RepoPath>,
    },
    BaseMoved(Box<BaseMove>),
    Restored {
        by: ChatRef,
        checkpoint: String,
        paths: Vec<RepoPath>,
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
        token: Option<Token>,
    },
    /// The process of a chat that this one took over has ended.
    Recreate {
        of: ChatRef,
        job: Job,
    },
    /// A chat whose save this one had loaded has ended.
    Inherited {
        of: ChatRef,
        paths: Vec<RepoPath>,
        claims: Vec<Resource>,
    },
    TwinCron {
        of: ChatRef,
        job: Job,
    },
    /// A test has failed, among changes that are not the chat's.
    #[serde(alias = "neighbour_broke")]
    FailedAmongOthers {},
    /// The chat's changes have come to need this.
    Depends {
        need: Need,
    },
    /// `by` has committed this chat's changes with its own.
    CommittedWith {
        by: ChatRef,
        commit: CommitId,
    },
    /// An operation that this chat did not run has changed its work. `by` is None for the user.
    WorkChanged {
        by: Option<ChatRef>,
        command: String,
        operation: String,
        paths: Vec<RepoPath>,
    },
    /// A command of this chat's has removed changes of another, or of a person.
    Destroyed {
        of: Option<ChatRef>,
        paths: Vec<RepoPath>,
        /// Where, and the first lines that went.
        #[serde(default)]
        lost: Option<Lost>,
        /// If not, they only went while the command ran.
        #[serde(default)]
        is_sure: bool,
    },
    /// A command of this chat's has changed a file that another has claimed.
    Trespassed {
        by: ChatRef,
        path: RepoPath,
        #[serde(default)]
        is_sure: bool,
    },
    /// Another chat has come to work in the same folder.
    SharesFolder,
    /// The user has overruled a refusal.
    Allowed,
    /// Another chat has replaced changes of this one's, with the user's yes.
    Overwritten {
        by: ChatRef,
        path: RepoPath,
    },
    /// The chat goes on with the changes that an ended one left.
    Continued {
        of: ChatRef,
        token: Option<Token>,
        path: RepoPath,
    },
    /// `by` has changed something that this chat's changes use.
    UsesChanged {
        by: ChatRef,
        change: InterfaceChange,
        used_at: (RepoPath, u32),
    },
    /// This chat has changed something that the changes of `user` use.
    ChangedUsed {
        user: ChatRef,
        change: InterfaceChange,
        used_at: (RepoPath, u32),
    },
    /// `by` was asked to work on this issue, and has changed files since.
    IssueWorkedOn {
        by: ChatRef,
        issue: u64,
    },
    /// The chat works in `own`, and has changed a file of `other`.
    Strayed {
        own: WorktreePath,
        other: WorktreePath,
        path: RepoPath,
    },
    /// For the user: so much of the chat's context is used.
    SaveDue {
        percent: u8,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lost {
    pub worktree: WorktreePath,
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConflictPlace {
    pub path: RepoPath,
    /// The definition that it lies in, or else its line.
    pub within: String,
    /// The first of the other's lines there.
    pub theirs: Vec<String>,
}

/// What a move of the default branch means for one chat.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BaseMove {
    /// As one would name it to git, such as `origin/main`.
    pub base: String,
    pub by: Option<ChatRef>,
    /// It has moved on the forge, and has yet to be fetched.
    pub is_unfetched: bool,
    /// The chat's worktree is on the default branch, or has other chats too.
    pub shares_checkout: bool,
    pub conflicts: Vec<RepoPath>,
    /// Each with a file and line of the chat's that uses it.
    pub changed: Vec<(InterfaceChange, RepoPath, u32)>,
    /// The last commit under the chat's own that has been merged as another commit.
    pub squashed: Option<CommitId>,
}

/// What has become of a function, a type or a constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InterfaceChange {
    pub path: RepoPath,
    pub name: String,
    /// Its signature now. None if it is gone.
    pub now: Option<String>,
    pub renamed: bool,
}

/// Something for the user to hear.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Alert {
    /// The store was missing, or was damaged and is now the file `set_aside`. So many things came back from their copies.
    StoreLost {
        set_aside: Option<String>,
        claims: usize,
        saves: usize,
        checkpoints: usize,
    },
    /// The store cannot be written, for this cause.
    NotRecording { cause: String },
    /// One that an earlier release stored in words.
    Worded(String),
}

/// Why the guard has no verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unjudged {
    OutOfTime,
    /// Git's or the system's own words.
    Failed(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Objection {
    pub level: Level,
    /// The shell command's own words; None for an edit.
    pub command: Option<String>,
    pub harms: Vec<Harm>,
    /// What it would destroy that no record or checkpoint can hold.
    #[serde(default)]
    pub irreplaceable: Vec<RepoPath>,
    /// The command could not be read to its end.
    #[serde(default)]
    pub is_unread: bool,
    /// With this the user can overrule it, in a host that cannot ask.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Refuse,
    Ask,
    Warn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Harm {
    pub to: ChatRef,
    pub kind: HarmKind,
    pub paths: Vec<RepoPath>,
    /// A command's changes have yet to be scanned, and may add to those paths.
    #[serde(default)]
    pub may_be_more: bool,
    /// The work is that of another running agent of the same chat.
    #[serde(default)]
    pub to_an_agent: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HarmKind {
    Replace(Vec<(u32, u32)>),
    Claimed(String),
    Discard,
    Hide,
    Commit,
    /// The user's changes would go in with those of the chat, which the harm names.
    CommitUsers,
    TakeStash,
    /// This commit, among others perhaps, would leave the branch.
    Rewrite(CommitId),
    Switch,
    /// A git hook would take it off the disk while it runs.
    Shelve,
    RemoveWorktree(WorktreePath),
}
