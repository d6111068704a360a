//! Who is asking.

use jkz_proto::process::Process;
use jkz_proto::{SessionId, WorktreePath};

/// A client's identity, resolved once for its connection.
#[derive(Clone)]
pub struct Caller {
    /// The chat may not be registered yet.
    pub session: SessionId,
    /// Who runs the command. That is another where it names its chat with `--session`.
    pub actor: SessionId,
    pub process: Option<Process>,
    pub worktree: WorktreePath,
    pub cwd: String,
}
