//! Which operation is meant, and who may undo it.

use crate::model::caller::Caller;
use jkz_proto::reply::{Operation, OperationState};
use jkz_proto::{Refusal, SessionId};
use jkz_weave::lines::AuthorId;
use serde::{Deserialize, Serialize};

/// The start of an id must be this long to name an operation.
const SHORTEST_ID: usize = 4;

#[derive(Clone, Serialize, Deserialize)]
pub struct LogEntry {
    /// Orders the log whatever the clock does.
    pub sequence: u64,
    /// That of the operation's chat, which follows its handoff.
    pub author: AuthorId,
    pub operation: Operation,
}

/// Whether a bare `jkz undo` by `caller` can mean it.
fn is_own(operation: &Operation, caller: &Caller) -> bool {
    if caller.actor != caller.session {
        // Whoever names a chat means what that chat did, or what they did for it.
        return operation.session == caller.session
            && [&caller.session, &caller.actor].contains(&&operation.by);
    }
    // The user may have a terminal in each worktree. A chat is in one place at a time.
    let is_here = operation.worktree.folder_in(&caller.worktree).is_some();
    operation.by == caller.session && (is_here || !caller.session.is_anonymous())
}

/// The caller's last operation in `log`, which has the oldest first.
pub fn last_of<'a>(log: &'a [LogEntry], caller: &Caller) -> Result<&'a LogEntry, Refusal> {
    let last = log.iter().rfind(|entry| is_own(&entry.operation, caller));
    // An undo that was cut short is tried again.
    if let Some(LogEntry {
        operation:
            Operation {
                state: OperationState::Interrupted,
                undoes: Some(id),
                ..
            },
        ..
    }) = last
    {
        return named(log, id);
    }
    last.ok_or(Refusal::NothingToUndo {
        others: !log.is_empty(),
    })
}

/// The one operation whose id begins with `word`.
pub fn named<'a>(log: &'a [LogEntry], word: &str) -> Result<&'a LogEntry, Refusal> {
    let found: Vec<&LogEntry> = log
        .iter()
        .filter(|entry| entry.operation.id.starts_with(word))
        .collect();
    match found[..] {
        [entry] if word.len() >= SHORTEST_ID => Ok(entry),
        _ => Err(Refusal::NoSuchOperation {
            word: word.to_owned(),
        }),
    }
}

/// The user may undo anything. A chat may undo what it ran, and what was run for work that it now holds.
pub fn may_undo(entry: &LogEntry, holder: Option<&SessionId>, caller: &Caller) -> bool {
    let Operation { session, by, .. } = &entry.operation;
    caller.actor.is_anonymous()
        || *by == caller.actor
        || *session == caller.session
        || holder == Some(&caller.session)
}

/// The entries whose state changes when `id` is undone. What that one had itself undone holds again, and so on down.
pub fn states_after_undo(id: &str, read: impl Fn(&str) -> Option<LogEntry>) -> Vec<LogEntry> {
    let mut changed = Vec::new();
    let mut next = read(id);
    while let Some(mut entry) = next {
        let is_undone = changed.len() % 2 == 0;
        entry.operation.state = if is_undone {
            OperationState::Undone
        } else {
            OperationState::Done
        };
        next = entry.operation.undoes.as_deref().and_then(&read);
        changed.push(entry);
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::examples::{session, shop};
    use jkz_proto::{ChatName, Time};

    fn entry(id: &str, chat: &str, by: &str, undoes: Option<&str>) -> LogEntry {
        let operation = Operation {
            id: id.into(),
            at: Time(0),
            kind: "discard".into(),
            session: session(chat),
            chat: ChatName::parse(chat).unwrap(),
            by: session(by),
            worktree: shop(),
            detail: String::new(),
            paths: Vec::new(),
            commit: None,
            state: OperationState::Done,
            undoes: undoes.map(str::to_owned),
            not_mended: Vec::new(),
        };
        LogEntry {
            sequence: 0,
            author: AuthorId::NOBODY,
            operation,
        }
    }

    fn caller(chat: &str, actor: &str) -> Caller {
        Caller {
            session: session(chat),
            actor: session(actor),
            process: None,
            worktree: shop(),
            cwd: "/shop".into(),
        }
    }

    #[test]
    fn a_bare_undo_means_only_what_its_caller_ran() {
        let log = [
            entry("own", "ann", "ann", None),
            entry("for ann", "ann", "anonymous", None),
            entry("bob's", "bob", "bob", None),
        ];
        let last = |chat, actor| {
            last_of(&log, &caller(chat, actor)).map(|entry| entry.operation.id.as_str())
        };
        assert_eq!(last("ann", "ann"), Ok("own"));
        assert_eq!(last("ann", "anonymous"), Ok("for ann"));
        assert_eq!(last("anonymous", "anonymous"), Ok("for ann"));
        assert_eq!(
            last("cat", "cat"),
            Err(Refusal::NothingToUndo { others: true })
        );
    }

    #[test]
    fn undoing_an_undo_brings_the_first_operation_back() {
        let log = [
            entry("a", "ann", "ann", None),
            entry("b", "ann", "ann", Some("a")),
        ];
        let read = |id: &str| log.iter().find(|entry| entry.operation.id == id).cloned();
        let states: Vec<_> = states_after_undo("b", read)
            .into_iter()
            .map(|entry| entry.operation.state)
            .collect();
        assert_eq!(states, [OperationState::Undone, OperationState::Done]);
    }
}
