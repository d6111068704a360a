//! Values for the unit tests.

use jkz_proto::event::{Abilities, Event, EventKind, Host};
use jkz_proto::process::Process;
use jkz_proto::{HostName, RepoFile, RepoPath, SessionId, Time, Token, WorktreePath};

pub fn session(id: &str) -> SessionId {
    SessionId::parse(id).unwrap()
}

pub fn token(text: &str) -> Token {
    Token::parse(text).unwrap()
}

pub fn shop() -> WorktreePath {
    WorktreePath::parse("/shop").unwrap()
}

pub fn path(text: &str) -> RepoPath {
    RepoPath::parse(text).unwrap()
}

pub fn file(text: &str) -> RepoFile {
    shop().file(path(text))
}

pub fn process(pid: i32) -> Process {
    Process { pid, started: 1 }
}

/// An event from a host that can do everything, and holds one chat in a process.
pub fn event(chat: &str, pid: i32, what: EventKind) -> Event {
    let can = Abilities {
        ask: true,
        add_context: true,
        be_signalled: true,
    };
    Event {
        id: fastrand::u64(..),
        at: Time(1),
        host: Host {
            name: HostName::parse("host").unwrap(),
            can,
            shares_process: false,
            omits_reports: false,
        },
        session: session(chat),
        process: Some(process(pid)),
        agent: None,
        state_file: None,
        call: None,
        worktree: shop(),
        title: None,
        what,
    }
}

/// A commit whose id is this one hexadecimal digit, forty times.
pub fn commit(digit: &str) -> jkz_proto::CommitId {
    jkz_proto::CommitId::parse(&digit.repeat(40)).unwrap()
}
