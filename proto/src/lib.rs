//! What the client and the coordinator of jkz must agree on.
//!
//! This crate is a part of the `jkz` binary and has no stable interface of its own.
#![doc(hidden)]

pub mod body;
pub mod event;
pub mod failure;
pub mod frame;
mod git;
pub mod ids;
pub mod json;
pub mod limits;
pub mod message;
pub mod names;
mod paths;
pub mod process;
pub mod record;
mod refusal;
pub mod reply;
pub mod request;
pub mod text;
pub mod time;
pub mod version;

pub use failure::{Context, Failure, Result};
pub use git::{CommitId, FileMode};
pub use ids::{AgentId, CallId, ChatName, HostName, SessionId, Token};
pub use paths::{RepoFile, RepoPath, WorktreePath};
pub use refusal::Refusal;
pub use time::Time;
