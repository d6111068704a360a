//! What each running subagent or teammate of a chat has written. In ledgers, all of it is the chat's.

use jkz_proto::event::{Event, What};
use jkz_proto::time::MINUTE;
use jkz_proto::{AgentId, RepoFile, SessionId, Time};
use std::collections::{BTreeMap, HashSet};

/// An agent whose end is never reported counts as finished after so long a silence.
const PATIENCE: i64 = 15 * MINUTE;
const KEPT_FILES: usize = 500;
const KEPT_LINES: usize = 200;

struct Agent {
    heard: Time,
    /// Each with the lines that its edit tools have added there, without their indentation.
    files: BTreeMap<RepoFile, Vec<String>>,
}

#[derive(Default)]
pub struct Agents(BTreeMap<(SessionId, AgentId), Agent>);

impl Agents {
    fn of(&mut self, event: &Event, now: Time) -> Option<&mut Agent> {
        let key = (event.session.clone(), event.agent.clone()?);
        let agent = self.0.entry(key).or_insert(Agent { heard: now, files: BTreeMap::new() });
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
        let agent = if matches!(event.what, What::AgentStopped) { None } else { self.of(event, now) };
        let (Some(agent), What::Edited { edits }) = (agent, &event.what) else { return };
        for edit in edits {
            let before: HashSet<&str> = edit.before.iter().flat_map(|text| text.lines()).map(str::trim).collect();
            let after = edit.after.iter().flat_map(|text| text.lines()).map(str::trim);
            let added = after.filter(|line| !before.contains(line) && line.contains(char::is_alphanumeric));
            let lines = agent.files.entry(edit.file.clone()).or_default();
            lines.extend(added.take(KEPT_LINES).map(str::to_owned));
            lines.drain(..lines.len().saturating_sub(KEPT_LINES));
        }
    }

    /// With no `agent`, all of the chat's.
    pub fn forget(&mut self, session: &SessionId, agent: Option<&AgentId>) {
        self.0.retain(|(chat, id), _| chat != session || agent.is_some_and(|agent| agent != id));
    }

    /// What the chat's other running agents have written.
    pub fn work_beside<'a>(
        &'a self,
        event: &'a Event,
        now: Time,
    ) -> impl Iterator<Item = (&'a RepoFile, &'a Vec<String>)> {
        let others = self.0.iter().filter(|((chat, id), _)| *chat == event.session && Some(id) != event.agent.as_ref());
        others.filter(move |(_, agent)| now.since(agent.heard) < PATIENCE).flat_map(|(_, agent)| &agent.files)
    }
}
