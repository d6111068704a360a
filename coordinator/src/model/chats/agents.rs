//! What each running subagent or teammate of a chat has written. In ledgers, all of it is the chat's.

use jkz_proto::event::{Action, Event, EventKind};
use jkz_proto::time::MINUTE;
use jkz_proto::{AgentId, RepoFile, RepoPath, SessionId, Time};
use std::collections::{BTreeMap, HashSet};

/// An agent whose end is never reported counts as finished after so long a silence.
const PATIENCE: i64 = 15 * MINUTE;
const KEPT_FILES: usize = 500;
const KEPT_LINES: usize = 200;

struct Agent {
    heard: Time,
    /// It has made a stash, and not taken it back.
    has_stashed: bool,
    /// Each with the lines that its edit tools have added there, without their indentation.
    files: BTreeMap<RepoFile, Vec<String>>,
}

#[derive(Default)]
pub struct Agents {
    running: BTreeMap<(SessionId, AgentId), Agent>,
    /// The subagent that each chat's last call of jkz came from. A request does not say.
    callers: BTreeMap<SessionId, Option<AgentId>>,
}

impl Agents {
    fn of(&mut self, event: &Event, now: Time) -> Option<&mut Agent> {
        let key = (event.session.clone(), event.agent.clone()?);
        let agent = self.running.entry(key).or_insert(Agent {
            heard: now,
            has_stashed: false,
            files: BTreeMap::new(),
        });
        agent.heard = now;
        (agent.files.len() < KEPT_FILES).then_some(agent)
    }

    pub fn note_files(&mut self, event: &Event, files: &[RepoFile], now: Time) {
        if let Some(agent) = self.of(event, now) {
            for file in files {
                agent.files.entry(file.clone()).or_default();
            }
        }
    }

    pub fn note_event(&mut self, event: &Event, now: Time) {
        if matches!(&event.what, EventKind::WillAsk)
            || matches!(&event.what, EventKind::WillRun { command, .. } if command.contains("jkz"))
        {
            self.callers
                .insert(event.session.clone(), event.agent.clone());
        }
        let agent = if matches!(event.what, EventKind::AgentStopped) {
            None
        } else {
            self.of(event, now)
        };
        let Some(agent) = agent else { return };
        if let EventKind::WillRun { effects, .. } = &event.what {
            for effect in effects {
                match effect.action {
                    Action::Stash(_) => agent.has_stashed = true,
                    Action::TakeStash(_) => agent.has_stashed = false,
                    _ => {}
                }
            }
        }
        let EventKind::Edited { edits } = &event.what else {
            return;
        };
        for edit in edits {
            let before: HashSet<&str> = edit
                .before
                .iter()
                .flat_map(|text| text.lines())
                .map(str::trim)
                .collect();
            let after = edit
                .after
                .iter()
                .flat_map(|text| text.lines())
                .map(str::trim);
            let added =
                after.filter(|line| !before.contains(line) && line.contains(char::is_alphanumeric));
            let lines = agent.files.entry(edit.file.clone()).or_default();
            lines.extend(added.take(KEPT_LINES).map(str::to_owned));
            lines.drain(..lines.len().saturating_sub(KEPT_LINES));
        }
    }

    /// The files of another running agent of the chat that has made a stash.
    pub fn stashed_beside(&self, event: &Event, now: Time) -> Vec<RepoPath> {
        let stashers = self
            .beside(&event.session, event.agent.as_ref(), now)
            .filter(|agent| agent.has_stashed);
        stashers
            .flat_map(|agent| agent.files.keys())
            .map(|file| file.path.clone())
            .collect()
    }

    /// Whether a running agent has written in the file, other than the one that has just called jkz.
    pub fn is_anothers(&self, session: &SessionId, file: &RepoFile, now: Time) -> bool {
        self.beside(
            session,
            self.callers.get(session).and_then(Option::as_ref),
            now,
        )
        .any(|agent| agent.files.contains_key(file))
    }

    fn beside<'a>(
        &'a self,
        session: &'a SessionId,
        own: Option<&'a AgentId>,
        now: Time,
    ) -> impl Iterator<Item = &'a Agent> {
        let others = self
            .running
            .iter()
            .filter(move |((chat, id), _)| chat == session && Some(id) != own);
        others
            .map(|(_, agent)| agent)
            .filter(move |agent| now.since(agent.heard) < PATIENCE)
    }

    /// With no `agent`, all of the chat's.
    pub fn forget(&mut self, session: &SessionId, agent: Option<&AgentId>) {
        self.callers.remove(session);
        self.running
            .retain(|(chat, id), _| chat != session || agent.is_some_and(|agent| agent != id));
    }

    /// What the chat's other running agents have written.
    pub fn work_beside<'a>(
        &'a self,
        event: &'a Event,
        now: Time,
    ) -> impl Iterator<Item = (&'a RepoFile, &'a Vec<String>)> {
        self.beside(&event.session, event.agent.as_ref(), now)
            .flat_map(|agent| &agent.files)
    }
}
