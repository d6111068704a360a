//! The registry of chats, live and ended.

use super::names::names;
use super::work::Work;
use crate::model::table::{Row, Rows, Stored, Table, row_key};
use jkz_proto::event::Host;
use jkz_proto::record::Ending;
use jkz_proto::reply::{self, ChatRef};
use jkz_proto::text::line;
use jkz_proto::time::MINUTE;
use jkz_proto::{AgentId, ChatName, Refusal, SessionId, Time, WorktreePath};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

const ACTIVITY_MINUTES: usize = 12;
/// A word this long may be the start of a session id.
const ID_PREFIX: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Chat {
    pub name: ChatName,
    pub worktree: WorktreePath,
    /// The folder that it was opened in, if a hook has said so.
    pub opened_in: Option<String>,
    /// None for a chat that a script registered.
    pub host: Option<Host>,
    pub state: reply::State,
    /// Given with `--description`; it outranks what hooks infer.
    described: String,
    doing: String,
    pub started_at: Time,
    pub seen_at: Time,
    pub ended: Option<Ending>,
    /// When its process was seen to die, which may be long after it was last heard from.
    #[serde(default)]
    pub died_at: Option<Time>,
    /// How many of its tasks are done, and how many it has.
    pub tasks: (usize, usize),
    exit_wanted: bool,
    #[serde(default)]
    pub work: Work,
    /// The file in which its host says what it is doing.
    #[serde(default)]
    pub state_file: Option<String>,
    /// The name by which its host's own messaging knows it.
    #[serde(default)]
    pub host_name: Option<String>,
    /// Its start could bring no banner.
    #[serde(default)]
    pub awaits_banner: bool,
    /// The question or the permission that it is waiting on.
    #[serde(default)]
    pub asking: reply::Attention,
    /// The subagent whose dialog that is.
    #[serde(default)]
    pub asked_by: Option<AgentId>,
    /// Since when its context has been nearly full, with work that is not saved.
    #[serde(default)]
    pub full_since: Option<Time>,
}

impl Row for Chat {
    const KEY: &str = "chat/";
}

impl Chat {
    fn new(name: ChatName, worktree: WorktreePath) -> Self {
        Self {
            name,
            worktree,
            opened_in: None,
            host: None,
            state: reply::State::default(),
            described: String::new(),
            doing: String::new(),
            started_at: Time::default(),
            seen_at: Time::default(),
            ended: Some(Ending::Deregistered),
            died_at: None,
            tasks: (0, 0),
            exit_wanted: false,
            awaits_banner: false,
            work: Work::default(),
            state_file: None,
            host_name: None,
            asking: reply::Attention::default(),
            asked_by: None,
            full_since: None,
        }
    }

    pub fn description(&self) -> &str {
        if self.described.is_empty() {
            &self.doing
        } else {
            &self.described
        }
    }

    /// What its changes are for: those made at this time, or else the latest.
    fn purpose(&self, changed_at: Option<Time>) -> &str {
        let request = changed_at.and_then(|at| self.work.request_at(at));
        match request.or(self.work.latest()) {
            Some(request) if self.described.is_empty() => request.label(),
            _ => self.description(),
        }
    }

    /// What it was said to be for, with `--description`.
    pub fn described(&self) -> &str {
        &self.described
    }

    pub fn has_been_live(&self) -> bool {
        self.started_at != Time::default()
    }
}

/// What is known of a live chat only while this coordinator runs.
#[derive(Default)]
struct Presence {
    /// By the coordinator's uptime, so that neither a suspend nor a change of the clock makes a chat stale.
    heard: Duration,

    /// Events by minute, oldest first.
    activity: VecDeque<(i64, u16)>,
}

#[derive(Default)]
pub struct Chats {
    chats: Table<SessionId, Chat>,
    live: BTreeMap<SessionId, Presence>,
}

impl Chats {
    pub fn table(&mut self) -> &mut dyn Stored {
        &mut self.chats
    }

    pub fn reindex(&mut self) {
        let live = self.chats.keys_where(|chat| chat.ended.is_none());
        self.live = live
            .into_iter()
            .map(|session| (session, Presence::default()))
            .collect();
    }

    pub fn get(&self, session: &SessionId) -> Option<&Chat> {
        self.chats.get(session)
    }

    pub fn all(&self) -> impl Iterator<Item = (&SessionId, &Chat)> {
        self.chats.iter()
    }

    pub fn live(&self) -> impl Iterator<Item = (&SessionId, &Chat)> {
        self.live
            .keys()
            .filter_map(|session| self.chats.get_key_value(session))
    }

    pub fn is_live(&self, session: &SessionId) -> bool {
        self.live.contains_key(session)
    }

    pub fn live_count(&self) -> usize {
        self.live.len()
    }

    pub fn live_in(&self, worktree: &WorktreePath) -> Vec<SessionId> {
        self.live()
            .filter(|(_, chat)| chat.worktree == *worktree)
            .map(|(session, _)| session.clone())
            .collect()
    }

    pub fn live_worktrees(&self) -> BTreeSet<WorktreePath> {
        let worktrees: BTreeSet<&WorktreePath> =
            self.live().map(|(_, chat)| &chat.worktree).collect();
        worktrees.into_iter().cloned().collect()
    }

    pub fn worktree_of(&self, session: &SessionId) -> Option<&WorktreePath> {
        self.get(session).map(|chat| &chat.worktree)
    }

    /// None for a chat that is live, or not known.
    pub fn ending_of(&self, session: &SessionId) -> Option<Ending> {
        self.get(session)?.ended
    }

    pub fn name_of(&self, session: &SessionId) -> ChatName {
        self.get(session)
            .map_or_else(|| ChatName::from_session(session), |chat| chat.name.clone())
    }

    pub fn chat_ref(&self, session: &SessionId) -> ChatRef {
        self.chat_ref_at(session, None)
    }

    /// The chat, described by the request that led to the changes that it made at this time.
    pub fn chat_ref_at(&self, session: &SessionId, changed_at: Option<Time>) -> ChatRef {
        let description = self
            .get(session)
            .map(|chat| chat.purpose(changed_at))
            .unwrap_or_default()
            .to_owned();
        ChatRef {
            session: session.clone(),
            name: self.name_of(session),
            description,
            live: self.is_live(session),
            on_branch: None,
        }
    }

    /// The chat that `word` means: by session id, by name or by the start of its id. A live one comes first.
    pub fn find(&self, word: &str) -> Result<Option<SessionId>, Refusal> {
        if let Some(session) = SessionId::parse(word)
            .ok()
            .filter(|session| self.chats.contains_key(session))
        {
            return Ok(Some(session));
        }
        if let Some(session) = self.live_named(word)? {
            return Ok(Some(session));
        }
        let lower = word.to_lowercase();
        let answers = |(session, chat): &(&SessionId, &Chat)| {
            chat.name.as_str().to_lowercase() == lower
                || chat
                    .host_name
                    .as_ref()
                    .is_some_and(|name| name.to_lowercase() == lower)
                || (word.len() >= ID_PREFIX && session.as_str().starts_with(word))
        };
        let live = self.only_one(word, self.live().filter(answers))?;
        let last_seen = || {
            self.all()
                .filter(answers)
                .max_by_key(|(_, chat)| chat.seen_at)
        };
        Ok(live.or_else(|| last_seen().map(|(session, _)| session.clone())))
    }

    pub fn require(&self, word: &str) -> Result<SessionId, Refusal> {
        self.find(word)?.ok_or_else(|| {
            let live = self.live().map(|(_, chat)| chat.name.clone()).collect();
            Refusal::NoSuchChat {
                word: word.to_owned(),
                live,
            }
        })
    }

    /// The live chat with exactly this name.
    pub fn live_named(&self, name: &str) -> Result<Option<SessionId>, Refusal> {
        self.only_one(
            name,
            self.live().filter(|(_, chat)| chat.name.as_str() == name),
        )
    }

    fn only_one<'a>(
        &self,
        word: &str,
        found: impl Iterator<Item = (&'a SessionId, &'a Chat)>,
    ) -> Result<Option<SessionId>, Refusal> {
        let mut sessions: Vec<&SessionId> = found.map(|(session, _)| session).collect();
        if sessions.len() > 1 {
            let chats = sessions
                .into_iter()
                .map(|session| self.chat_ref(session))
                .collect();
            return Err(Refusal::AmbiguousChat {
                word: word.to_owned(),
                chats,
            });
        }
        Ok(sessions.pop().cloned())
    }

    fn is_name_of_another(&self, name: &ChatName, session: &SessionId) -> bool {
        self.live()
            .any(|(other, chat)| chat.name == *name && other != session)
    }

    /// A name that no live chat has, and that is not `reserved`.
    fn free_name(&self, session: &SessionId, reserved: &[ChatName]) -> ChatName {
        let taken: BTreeSet<&ChatName> = self
            .live()
            .map(|(_, chat)| &chat.name)
            .chain(reserved)
            .collect();
        names(session)
            .find(|name| !taken.contains(name))
            .expect("the names never run out")
    }

    /// Adds a chat that is not live yet.
    pub fn create(&mut self, session: &SessionId, worktree: &WorktreePath, reserved: &[ChatName]) {
        let name = if session.is_anonymous() {
            ChatName::from_session(session)
        } else {
            self.free_name(session, reserved)
        };
        self.chats
            .insert(session.clone(), Chat::new(name, worktree.clone()));
    }

    /// Makes a known chat live. It gets a new name if a live chat has taken its own.
    pub fn revive(&mut self, session: &SessionId, reserved: &[ChatName], now: Time) {
        let mut name = self.name_of(session);
        if self.is_name_of_another(&name, session) {
            name = self.free_name(session, reserved);
        }
        let Some(chat) = self.chats.get_mut(session) else {
            return;
        };
        chat.name = name;
        (chat.ended, chat.died_at) = (None, None);
        chat.exit_wanted = false;
        chat.state = reply::State::Idle;
        if !chat.has_been_live() {
            chat.started_at = now;
        }
        self.live.insert(session.clone(), Presence::default());
    }

    /// False if it was not live.
    pub fn end(&mut self, session: &SessionId, how: Ending) -> bool {
        if self.live.remove(session).is_none() {
            return false;
        }
        self.change(session, |chat| {
            chat.ended = Some(how);
            chat.state = reply::State::Ended;
            (chat.asking, chat.full_since) = Default::default();
        });
        true
    }

    pub fn note_death(&mut self, session: &SessionId, at: Time) {
        self.change(session, |chat| chat.died_at = Some(at));
    }

    pub fn forget(&mut self, session: &SessionId) {
        self.chats.remove(session);
    }

    fn change(&mut self, session: &SessionId, change: impl FnOnce(&mut Chat)) {
        if let Some(chat) = self.chats.get_mut(session) {
            change(chat);
        }
    }

    /// Names the chat by the title that its user gave it. Where another live chat has that name, it gets a number.
    pub fn set_title(&mut self, session: &SessionId, title: &ChatName) {
        let own = self.name_of(session);
        let number = own
            .as_str()
            .strip_prefix(title.as_str())
            .and_then(|rest| rest.strip_prefix('-'));
        let is_numbered = number.is_some_and(|number| number.parse::<usize>().is_ok());
        if own == *title || (is_numbered && self.is_name_of_another(title, session)) {
            return;
        }
        let mut choices =
            std::iter::once(title.clone()).chain((2..).map(|number| title.numbered(number)));
        let name = choices
            .find(|name| !self.is_name_of_another(name, session))
            .expect("the numbers never run out");
        self.change(session, |chat| chat.name = name);
    }

    /// True if that is another worktree than before.
    pub fn move_to(&mut self, session: &SessionId, worktree: &WorktreePath) -> bool {
        let moves = self.worktree_of(session) != Some(worktree);
        if moves {
            self.change(session, |chat| chat.worktree = worktree.clone());
        }
        moves
    }

    pub fn set_host(&mut self, session: &SessionId, host: &Host) {
        self.change(session, |chat| chat.host = Some(host.clone()));
    }

    pub fn set_awaits_banner(&mut self, session: &SessionId, awaits: bool) {
        self.change(session, |chat| chat.awaits_banner = awaits);
    }

    pub fn set_state_file(&mut self, session: &SessionId, file: &str) {
        self.change(session, |chat| chat.state_file = Some(file.to_owned()));
    }

    pub fn change_work(&mut self, session: &SessionId, change: impl FnOnce(&mut Work)) {
        self.change(session, |chat| change(&mut chat.work));
    }

    /// Its turn is over. If that was only a side question, it is still shown as doing what its changes are for.
    pub fn return_to_work(&mut self, session: &SessionId) {
        self.change(session, |chat| {
            if let Some(request) = chat.work.latest() {
                chat.doing = request.label().to_owned();
            }
        });
    }

    pub fn set_host_name(&mut self, session: &SessionId, name: String) {
        if self
            .get(session)
            .is_some_and(|chat| chat.host_name.as_ref() != Some(&name))
        {
            self.change(session, |chat| chat.host_name = Some(name));
        }
    }

    pub fn set_asking(
        &mut self,
        session: &SessionId,
        asking: reply::Attention,
        by: Option<AgentId>,
    ) {
        if self.is_live(session) && self.get(session).is_some_and(|chat| chat.asking != asking) {
            self.change(session, |chat| (chat.asking, chat.asked_by) = (asking, by));
        }
    }

    /// True if that is news.
    pub fn set_full(&mut self, session: &SessionId, is_full: bool, now: Time) -> bool {
        let is_news = self
            .get(session)
            .is_some_and(|chat| chat.full_since.is_some() != is_full);
        if is_news {
            self.change(session, |chat| chat.full_since = is_full.then_some(now));
        }
        is_news
    }

    pub fn set_opened_in(&mut self, session: &SessionId, dir: &str) {
        self.change(session, |chat| chat.opened_in = Some(dir.to_owned()));
    }

    /// True if the chat is live and was in another state.
    pub fn set_state(&mut self, session: &SessionId, state: reply::State) -> bool {
        let changes =
            self.is_live(session) && self.get(session).is_some_and(|chat| chat.state != state);
        if changes {
            self.change(session, |chat| chat.state = state);
        }
        changes
    }

    pub fn describe(&mut self, session: &SessionId, description: &str) {
        let mut description = line(description, 200);
        jkz_system::redact::text(&mut description);
        self.change(session, |chat| chat.described = description);
    }

    pub fn set_doing(&mut self, session: &SessionId, doing: &str) {
        self.change(session, |chat| chat.doing = line(doing, 100));
    }

    pub fn set_doing_if_unknown(&mut self, session: &SessionId, doing: &str) {
        if self.get(session).is_some_and(|chat| chat.doing.is_empty()) {
            self.set_doing(session, doing);
        }
    }

    pub fn set_task_counts(&mut self, session: &SessionId, done: usize, all: usize) {
        self.change(session, |chat| chat.tasks = (done, all));
    }

    /// Sets whether the chat's process is to end after its next answer. Returns what was set before.
    pub fn want_exit(&mut self, session: &SessionId, wanted: bool) -> bool {
        self.chats
            .get_mut(session)
            .is_some_and(|chat| std::mem::replace(&mut chat.exit_wanted, wanted))
    }

    pub fn heard_from(&mut self, session: &SessionId, now: Time, uptime: Duration) {
        let Some(presence) = self.live.get_mut(session) else {
            return;
        };
        presence.heard = uptime;
        let minute = now.0 / MINUTE;
        match presence.activity.back_mut() {
            Some((last, events)) if *last == minute => *events = events.saturating_add(1),
            _ => presence.activity.push_back((minute, 1)),
        }
        if presence.activity.len() > ACTIVITY_MINUTES {
            presence.activity.pop_front();
        }
        self.change(session, |chat| chat.seen_at = now);
    }

    /// The live chats that have not been heard from for `limit`.
    pub fn silent_for(&self, limit: Duration, uptime: Duration) -> Vec<SessionId> {
        let silent = self
            .live
            .iter()
            .filter(|(_, presence)| uptime.saturating_sub(presence.heard) > limit);
        silent.map(|(session, _)| session.clone()).collect()
    }

    /// Its events in each of the last minutes, oldest first.
    pub fn activity(&self, session: &SessionId, now: Time) -> Vec<u16> {
        let Some(presence) = self.live.get(session) else {
            return Vec::new();
        };
        let events = |minute| {
            presence
                .activity
                .iter()
                .find(|(at, _)| *at == minute)
                .map_or(0, |(_, events)| *events)
        };
        let last = now.0 / MINUTE;
        (last + 1 - ACTIVITY_MINUTES as i64..=last)
            .map(events)
            .collect()
    }

    /// Adds the chat's row, without what changes at every step.
    pub fn back_up(&self, session: &SessionId, rows: &mut Rows) {
        let Some(chat) = self.get(session) else {
            return;
        };
        let bare = Chat::new(chat.name.clone(), chat.worktree.clone());
        let lasting = Chat {
            started_at: chat.started_at,
            seen_at: chat.started_at,
            ended: chat.ended,
            ..bare
        };
        rows.insert(row_key::<Chat>(session), serde_json::json!(lasting));
    }
}

#[cfg(test)]
mod tests;
