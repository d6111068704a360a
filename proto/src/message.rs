//! What travels in a frame, each way.

use crate::CommitId;
use crate::RepoPath;
use crate::event::Event;
use crate::process::Process;
use crate::reply::ChatRef;
use crate::request::{Change, Op};
use crate::{Failure, SessionId, WorktreePath, version};
use serde::{Deserialize, Serialize};

/// `protocol`, `release` and `ask` never change, so that any two releases can find out which is the newer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message<T> {
    pub protocol: u32,
    pub release: String,
    /// The sender's process id as it sees it. Where the coordinator sees another, their process ids mean nothing to each other.
    #[serde(default)]
    pub pid: Option<i32>,
    pub ask: T,
}

impl<T> Message<T> {
    pub fn new(ask: T) -> Self {
        let pid = Some(std::process::id() as i32);
        Self {
            protocol: version::PROTOCOL,
            release: version::release().to_owned(),
            pid,
            ask,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// The reply is a `Verdict`. It comes within `patience` milliseconds, whatever is left undone,
    /// unless [`Reply::Judging`] comes first.
    Event {
        event: Event,
        patience: u64,
    },
    Op {
        caller: Identity,
        op: Op,
    },
    Change {
        caller: Identity,
        change: Change,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply<T> {
    Done(T),
    Failed(Failure),
    /// The coordinator is leaving and has done nothing. Start another and ask again.
    Leaving,
    /// The client does this and answers with a `Result<()>`. Another reply follows.
    Errand(Errand),
    /// The guard is still judging an edit, and asks its hook for the longer deadline. Another reply follows.
    Judging,
}

/// A part of a change that only its client can do: it has the user's terminal and environment.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    /// Say that the command waits for this one. `chat` is None for the user.
    Wait {
        chat: Option<ChatRef>,
        command: String,
    },
    /// The change is about to begin. The answer shows that its client still wants it.
    Begin,
    /// Show how many of the files are done.
    Progress {
        done: usize,
        total: usize,
    },
    /// Do what the request was made for.
    Proceed,
    /// Write the blob to the file `into`, through the filter of `path`.
    CheckOut {
        worktree: WorktreePath,
        path: RepoPath,
        blob: String,
        into: String,
    },
    /// Have git lock the ref and ask its hook. None stands for no ref.
    PrepareRef {
        worktree: WorktreePath,
        name: String,
        from: Option<CommitId>,
        to: Option<CommitId>,
        reason: String,
    },
    CommitRef,
    AbandonRef,
}

/// What a client knows of who is asking. The coordinator resolves it to a chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// A session id. One that no chat has may be the name of a live chat.
    #[serde(default, deserialize_with = "crate::ids::if_valid")]
    pub session: Option<SessionId>,
    /// The chat's process, where the environment names it.
    pub process: Option<Process>,
    /// Nearest first. They identify a caller with no session.
    pub ancestors: Vec<Process>,
    /// The session to assume if none of those holds a chat.
    pub fallback: Option<SessionId>,
    /// `session` was named on the command line. Then `fallback` and `ancestors` tell who has named it.
    #[serde(default)]
    pub is_named: bool,
    pub worktree: WorktreePath,
    pub cwd: String,
}

impl Identity {
    /// Someone who is no chat, at the top of `worktree`.
    pub fn anonymous(worktree: WorktreePath) -> Self {
        Self {
            session: None,
            process: None,
            ancestors: Vec::new(),
            fallback: None,
            is_named: false,
            cwd: worktree.to_string(),
            worktree,
        }
    }
}
