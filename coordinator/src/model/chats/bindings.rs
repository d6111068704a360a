//! Which process holds which chat.

use crate::model::table::{Row, RowKey, Rows, Stored, Table, row_key};
use jkz_proto::SessionId;
use jkz_proto::process::Process;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Serialize, Deserialize)]
pub struct ProcessBinding {
    pub process: Process,
    pub session: SessionId,
    /// The chat has ended in this process, which may yet go on to another.
    pub left: bool,
}

impl Row for ProcessBinding {
    const KEY: &str = "seat/";
}

/// A process has one binding, which passes from chat to chat, unless it holds many at once: then it has one for each.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    process: Process,
    one_of_many: Option<SessionId>,
}

impl RowKey for Key {
    fn spell(&self) -> String {
        let Process { pid, started } = self.process;
        match &self.one_of_many {
            Some(session) => format!("{pid}:{started}:{session}"),
            None => format!("{pid}:{started}"),
        }
    }

    fn read(text: &str) -> Option<Self> {
        let mut parts = text.splitn(3, ':');
        let process = Process {
            pid: parts.next()?.parse().ok()?,
            started: parts.next()?.parse().ok()?,
        };
        Some(Self {
            process,
            one_of_many: parts.next().map(SessionId::parse).transpose().ok()?,
        })
    }
}

#[derive(Default)]
pub struct Bindings(Table<Key, ProcessBinding>);

impl Bindings {
    pub fn table(&mut self) -> &mut dyn Stored {
        &mut self.0
    }

    /// The binding of a process that holds one chat at a time.
    pub fn sole(&self, process: Process) -> Option<&ProcessBinding> {
        self.0.get(&Key {
            process,
            one_of_many: None,
        })
    }

    /// The binding that an event of `session` from `process` concerns. Unless the process is `shared`, it may be another chat's.
    pub fn find(
        &self,
        process: Process,
        session: &SessionId,
        shared: bool,
    ) -> Option<&ProcessBinding> {
        self.0.get(&Key {
            process,
            one_of_many: shared.then(|| session.clone()),
        })
    }

    /// True if the process is new here, and so has yet to be watched.
    pub fn bind(&mut self, process: Process, session: &SessionId, shared: bool) -> bool {
        if self
            .find(process, session, shared)
            .is_some_and(|known| known.session == *session && !known.left)
        {
            return false;
        }
        let is_new = !self.has_process(process);
        let key = Key {
            process,
            one_of_many: shared.then(|| session.clone()),
        };
        self.0.insert(
            key,
            ProcessBinding {
                process,
                session: session.clone(),
                left: false,
            },
        );
        is_new
    }

    /// The chat has ended in this process.
    pub fn leave(&mut self, process: Process, session: &SessionId) {
        self.0.update_where(
            |bound| bound.process == process && bound.session == *session,
            |bound| bound.left = true,
        );
    }

    /// Returns the chats that the process had.
    pub fn unbind(&mut self, process: Process) -> Vec<SessionId> {
        self.0
            .remove_where(|bound| bound.process == process)
            .into_iter()
            .map(|bound| bound.session)
            .collect()
    }

    pub fn forget(&mut self, session: &SessionId) {
        self.0.remove_where(|bound| bound.session == *session);
    }

    /// The chats that are open in a process, each with that process.
    pub fn open(&self) -> impl Iterator<Item = (&SessionId, Process)> {
        self.0
            .values()
            .filter(|bound| !bound.left)
            .map(|bound| (&bound.session, bound.process))
    }

    pub fn process_of(&self, session: &SessionId) -> Option<Process> {
        self.open()
            .find(|(open, _)| *open == session)
            .map(|(_, process)| process)
    }

    /// The chats that a running process holds, or held last.
    pub fn sessions(&self) -> BTreeSet<&SessionId> {
        self.0.values().map(|bound| &bound.session).collect()
    }

    pub fn has_process(&self, process: Process) -> bool {
        self.0.values().any(|bound| bound.process == process)
    }

    pub fn processes(&self) -> BTreeSet<Process> {
        self.0.values().map(|bound| bound.process).collect()
    }

    pub fn back_up(&self, sessions: &BTreeSet<&SessionId>, rows: &mut Rows) {
        for (key, bound) in self
            .0
            .iter()
            .filter(|(_, bound)| sessions.contains(&bound.session))
        {
            rows.insert(row_key::<ProcessBinding>(key), serde_json::json!(bound));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::examples::{process, session};

    #[test]
    fn a_process_passes_from_chat_to_chat_unless_it_is_shared() {
        let mut bindings = Bindings::default();
        for (pid, shared, held) in [
            (1, false, vec![session("b")]),
            (2, true, vec![session("a"), session("b")]),
        ] {
            assert!(bindings.bind(process(pid), &session("a"), shared));
            assert!(
                !bindings.bind(process(pid), &session("b"), shared),
                "it is watched already"
            );
            assert_eq!(bindings.unbind(process(pid)), held);
        }
    }

    #[test]
    fn keys_are_read_as_they_are_spelled() {
        for text in ["7:9", "7:9:a:b"] {
            assert_eq!(Key::read(text).unwrap().spell(), text);
        }
    }
}
