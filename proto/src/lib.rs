//! What the client and the coordinator of jkz must agree on.
//!
//! This crate is a part of the `jkz` binary and has no stable interface of its own.
#![doc(hidden)]

pub mod body;
pub mod event;
pub mod failure;
pub mod files;
pub mod frame;
pub mod ids;
pub mod json;
pub mod limits;
pub mod message;
mod paths;
pub mod process;
pub mod project;
pub mod record;
pub mod redact;
mod refusal;
pub mod request;
pub mod settings;
pub mod spool;
pub mod text;
pub mod time;
pub mod version;
pub mod view;

pub use failure::{Context, Failure, Result};
pub use ids::{AgentId, CallId, ChatName, HostName, SessionId, Token};
pub use paths::{RepoFile, RepoPath, WorktreePath};
pub use refusal::Refusal;
pub use time::Time;
