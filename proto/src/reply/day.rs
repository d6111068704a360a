//! What the chats and the user have done.

use super::{Operation, OperationState};
use crate::{ChatName, CommitId, RepoPath, SessionId, Time, Token};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Day {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// In the order of their last entries.
    pub lines: Vec<LineOfWork>,
}

/// A chat, and those that have carried on from its handoffs.
#[derive(Debug, Serialize, Deserialize)]
pub struct LineOfWork {
    pub sessions: Vec<SessionId>,
    pub task: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Time,
    /// A command's name, or `task`, `test`, `refusal` or `handoff`.
    pub kind: String,
    /// Anonymous for the user.
    pub session: SessionId,
    pub chat: ChatName,
    pub detail: String,
    pub paths: Vec<RepoPath>,
    pub commit: Option<CommitId>,
    pub token: Option<Token>,
    /// Of a test run.
    pub passed: Option<bool>,
    /// Only an operation has these.
    pub id: Option<String>,
    pub by: Option<SessionId>,
    pub state: Option<OperationState>,
    pub undoes: Option<String>,
}

impl Entry {
    pub fn new(at: Time, kind: &str, session: &SessionId, chat: ChatName, detail: String) -> Self {
        Self {
            at,
            kind: kind.to_owned(),
            session: session.clone(),
            chat,
            detail,
            paths: Vec::new(),
            commit: None,
            token: None,
            passed: None,
            id: None,
            by: None,
            state: None,
            undoes: None,
        }
    }
}

impl From<Operation> for Entry {
    fn from(one: Operation) -> Self {
        Self {
            paths: one.paths,
            commit: one.commit,
            id: Some(one.id),
            by: Some(one.by),
            state: Some(one.state),
            undoes: one.undoes,
            ..Self::new(one.at, &one.kind, &one.session, one.chat, one.detail)
        }
    }
}
