//! What the coordinator takes from the client's side of the binary: what only a host knows, and words.

use jkz_proto::record::Job;
use jkz_proto::reply::State;
use jkz_proto::{SessionId, Time};

pub struct Client {
    pub cron_files: Vec<CronFile>,
    /// What a host's file says that this chat is doing. None if it does not say, or speaks of another chat.
    pub read_state_file: fn(&[u8], &SessionId) -> Option<State>,
    /// The name that this file gives the chat.
    pub read_name: fn(&[u8], &SessionId) -> Option<String>,
    pub label: fn(&Label) -> String,
}

/// A durable cron, with the chat that made it.
pub type DurableJob = (Job, Option<SessionId>);

/// The file in which a host keeps the crons that outlive its process.
pub struct CronFile {
    /// From the folder that a chat was opened in.
    pub path: &'static str,
    /// None if the file is half written.
    pub parse: fn(&[u8]) -> Option<Vec<DurableJob>>,
}

/// Something that a record holds as text.
pub enum Label<'a> {
    /// A checkpoint was taken before this shell command.
    BeforeCommand(&'a str),
    /// An import named so many paths outside the worktree, or past the first `most`.
    PathsLeftOut {
        count: usize,
        most: usize,
    },
    RunsOnce {
        at: Time,
        wakeup: bool,
    },
}
