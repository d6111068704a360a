//! The registry: which chats there are, which processes hold them, and how they begin and end.

use super::{Chore, Presence, State, tokens};
use crate::lines::Hand;
use jkz_proto::limits::{LIVE_CHATS, NAME_BYTES};
use jkz_proto::process::Process;
use jkz_proto::record::{Ending, Resource};
use jkz_proto::request::Caller;
use jkz_proto::text::{line, some_of};
use jkz_proto::time::MINUTE;
use jkz_proto::view::{self, ChatRef};
use jkz_proto::{Failure, Result, Time};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet, VecDeque};
use std::time::{Duration, Instant};

pub const ANONYMOUS: &str = "anonymous";
pub(super) const ACTIVITY_MINUTES: usize = 12;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Chat {
    pub name: String,
    pub worktree: String,
    pub state: view::State,
    /// Given with `--description`; it outranks what hooks infer.
    pub described: String,
    pub doing: String,
    pub started_at: Time,
    pub seen_at: Time,
    pub ended: Option<Ending>,
    pub tasks: (usize, usize),
    /// The first marks its new lines; the others were handed to it.
    pub hands: Vec<Hand>,
    /// Its newest snapshot, and its newest that it saved itself.
    pub latest: Option<String>,
    pub last_save: Option<String>,
    /// The snapshot that it loaded.
    pub parent: Option<String>,
    /// Whether no save of its own holds that snapshot's reasoning yet.
    pub parent_unsaved: bool,
    /// The chat that took over what it held.
    pub heir: Option<String>,
    /// What it held when it ended, to be taken again if still free.
    pub lapsed: Vec<Resource>,
    pub exit_wanted: bool,
}

/// A process and the chat that it holds now.
#[derive(Clone, Serialize, Deserialize)]
pub struct Seat {
    pub process: Process,
    pub session: String,
    /// The chat has ended in this process, which may yet go on to another.
    pub left: bool,
}

fn seat_key(process: Process) -> String {
    format!("{}:{}", process.pid, process.started)
}

impl Presence {
    fn new() -> Self {
        Self { heard: Instant::now(), checked_files: None, activity: VecDeque::new() }
    }
}

impl State {
    pub(super) fn index_chats(&mut self) {
        for (session, chat) in self.chats.iter() {
            self.holders.extend(chat.hands.iter().map(|&hand| (hand, session.clone())));
            if chat.ended.is_none() {
                self.live.insert(session.clone(), Presence::new());
                self.chores.push(Chore::WatchWorktree(chat.worktree.clone()));
            }
        }
    }

    pub fn is_live(&self, session: &str) -> bool {
        self.live.contains_key(session)
    }

    pub fn live_count(&self) -> usize {
        self.live.len()
    }

    /// Whether no chat is live and no window that held one is open.
    pub fn is_deserted(&self) -> bool {
        self.live.is_empty() && self.crons.values().all(|cron| cron.process.is_none())
    }

    pub(super) fn live_chats(&self) -> impl Iterator<Item = (&String, &Chat)> {
        self.live.keys().filter_map(|session| self.chats.get_key_value(session))
    }

    pub fn live_in(&self, worktree: &str) -> Vec<String> {
        self.live_chats().filter(|(_, chat)| chat.worktree == worktree).map(|(session, _)| session.clone()).collect()
    }

    pub fn live_worktrees(&self) -> BTreeSet<String> {
        self.live_chats().map(|(_, chat)| chat.worktree.clone()).collect()
    }

    pub fn worktree_of(&self, session: &str) -> Option<String> {
        self.chats.get(session).map(|chat| chat.worktree.clone())
    }

    pub fn name_of(&self, session: &str) -> String {
        self.chats.get(session).map_or_else(|| line(session, 8), |chat| chat.name.clone())
    }

    pub fn chat_ref(&self, session: &str) -> ChatRef {
        let description = self.chats.get(session).map(Chat::description).unwrap_or_default();
        ChatRef { session: session.to_owned(), name: self.name_of(session), description, live: self.is_live(session) }
    }

    pub fn processes(&self) -> Vec<Process> {
        self.seats.values().map(|seat| seat.process).collect()
    }

    pub(super) fn seat(&self, process: Option<Process>) -> Option<&Seat> {
        self.seats.get(&seat_key(process?))
    }

    pub fn process_of(&self, session: &str) -> Option<Process> {
        self.seats.values().find(|seat| seat.session == session && !seat.left).map(|seat| seat.process)
    }

    /// The caller's session: the one it gave, or that of the nearest process above it, or anonymous.
    pub fn identify(&self, caller: &Caller) -> String {
        let above = || caller.ancestors.iter().find_map(|&process| self.seat(Some(process)));
        caller
            .session
            .clone()
            .or_else(|| above().map(|seat| seat.session.clone()))
            .or_else(|| caller.fallback.clone())
            .unwrap_or_else(|| ANONYMOUS.into())
    }

    /// The caller's session, registered if it is new. An anonymous caller is remembered but not listed.
    pub fn enrol(&mut self, caller: &Caller) -> Result<String> {
        let session = self.identify(caller);
        if !self.chats.contains_key(&session) && session == ANONYMOUS {
            self.create(&session, &caller.worktree);
        } else if !self.chats.contains_key(&session) || self.chats[&session].ended == Some(Ending::Stale) {
            self.register(&session, &caller.worktree, caller.process)?;
        }
        self.heard_from(&session);
        Ok(session)
    }

    /// Makes the chat live, whatever it was.
    pub fn register(&mut self, session: &str, worktree: &str, process: Option<Process>) -> Result<()> {
        if session.len() > NAME_BYTES || session.chars().any(char::is_control) {
            return Err(Failure::usage(format!(
                "a session id has at most {NAME_BYTES} bytes, and no control characters"
            )));
        }
        if !self.is_live(session) {
            if self.live.len() >= LIVE_CHATS {
                return Err(Failure::new(format!(
                    "this project already has {LIVE_CHATS} live chats, which is the limit"
                ))
                .hint("close some, or end them with `jkz --session ID deregister`"));
            }
            if !self.chats.contains_key(session) {
                self.create(session, worktree);
            }
            self.revive(session);
        }
        self.move_to(session, worktree);
        if let Some(process) =
            process.filter(|_| self.seat(process).is_none_or(|seat| seat.left || seat.session != session))
        {
            if self.seat(Some(process)).is_none() {
                self.ask(Chore::WatchProcess(process));
            }
            self.seats.insert(seat_key(process), Seat { process, session: session.to_owned(), left: false });
        }
        self.heard_from(session);
        Ok(())
    }

    /// Registers a chat for a script. Several may name one process, and all of them end with it.
    pub fn register_under(&mut self, session: &str, worktree: &str, process: Option<Process>) -> Result<()> {
        let shared = process.filter(|_| self.seat(process).is_some_and(|seat| seat.session != session));
        self.register(session, worktree, process.filter(|_| shared.is_none()))?;
        if let Some(process) = shared {
            let seat = Seat { process, session: session.to_owned(), left: false };
            self.seats.insert(format!("{}:{session}", seat_key(process)), seat);
        }
        Ok(())
    }

    fn create(&mut self, session: &str, worktree: &str) {
        let name = if session == ANONYMOUS { ANONYMOUS.to_owned() } else { self.free_name(session) };
        let ended = Some(Ending::Deregistered);
        self.chats.insert(session, Chat { name, worktree: worktree.to_owned(), ended, ..Chat::default() });
        self.fresh_hand(session);
    }

    /// A name that no live chat has, nor one whose snapshot waits.
    fn free_name(&self, session: &str) -> String {
        let live = self.live_chats().map(|(_, chat)| chat.name.as_str());
        let waiting = self.waiting.values().rev().take(32).map(|token| self.snapshots[token].view.chat.as_str());
        let taken: HashSet<&str> = live.chain(waiting).collect();
        tokens::names(session).find(|name| !taken.contains(name.as_str())).expect("the names never run out")
    }

    fn revive(&mut self, session: &str) {
        let clash = self.live_chats().any(|(_, chat)| chat.name == self.chats[session].name);
        let (name, now) = (clash.then(|| self.free_name(session)), self.now);
        let chat = self.chat_mut(session);
        chat.name = name.unwrap_or(std::mem::take(&mut chat.name));
        (chat.ended, chat.heir, chat.exit_wanted, chat.state) = (None, None, false, view::State::Idle);
        if chat.started_at == Time::default() {
            chat.started_at = now;
        }
        let worktree = chat.worktree.clone();
        self.live.insert(session.to_owned(), Presence::new());
        self.ask(Chore::WatchWorktree(worktree));
        self.retake_claims(session, session);
        self.stop_waiting_if_automatic(session);
        self.announce("started", session, "");
    }

    pub(super) fn chat_mut(&mut self, session: &str) -> &mut Chat {
        self.chats.get_mut(session).expect("the chat was registered")
    }

    pub(super) fn move_to(&mut self, session: &str, worktree: &str) {
        if self.chats[session].worktree != worktree {
            self.chat_mut(session).worktree = worktree.to_owned();
            self.ask(Chore::WatchWorktree(worktree.to_owned()));
        }
    }

    pub fn describe(&mut self, session: &str, description: &str) {
        let mut description = line(description, 200);
        jkz_proto::redact::text(&mut description);
        self.chat_mut(session).described = description;
        self.redraw();
    }

    pub(super) fn heard_from(&mut self, session: &str) {
        let Some(presence) = self.live.get_mut(session) else { return };
        presence.heard = Instant::now();
        let minute = self.now.0 / MINUTE;
        match presence.activity.back_mut() {
            Some((last, events)) if *last == minute => *events = events.saturating_add(1),
            _ => presence.activity.push_back((minute, 1)),
        }
        if presence.activity.len() > ACTIVITY_MINUTES {
            presence.activity.pop_front();
        }
        self.chat_mut(session).seen_at = self.now;
    }

    /// The chat that `word` names: by session id, by name (a live one first) or by the start of its id.
    pub fn find_chat(&self, word: &str) -> Option<String> {
        if self.chats.contains_key(word) {
            return Some(word.to_owned());
        }
        let lower = word.to_lowercase();
        let named = |(session, chat): &(&String, &Chat)| {
            chat.name.to_lowercase() == lower || (word.len() >= 8 && session.starts_with(word))
        };
        let found = self.chats.iter().filter(named).max_by_key(|(_, chat)| (chat.ended.is_none(), chat.seen_at));
        found.map(|(session, _)| session.clone())
    }

    /// The live chat with this name, so that `--session` takes a name as well as an id.
    pub fn live_session_named(&self, name: &str) -> Option<String> {
        let named = self.live_chats().find(|(_, chat)| chat.name == name).filter(|_| !self.chats.contains_key(name));
        named.map(|(session, _)| session.clone())
    }

    pub fn require_chat(&self, word: &str) -> Result<String> {
        self.find_chat(word).ok_or_else(|| {
            let names: Vec<&str> = self.live_chats().map(|(_, chat)| chat.name.as_str()).collect();
            let live =
                if names.is_empty() { "none is live".into() } else { format!("live now: {}", some_of(&names, 12)) };
            Failure::no(format!("no chat is called `{}`", line(word, 60)))
                .hint(format!("{live}; `jkz list --all` has the rest"))
        })
    }

    /// The chat has ended in `process`. It stays live if another process holds it too.
    pub(super) fn leave(&mut self, session: &str, process: Option<Process>, how: Ending) {
        if let Some(seat) = process.and_then(|process| self.seats.get_mut(&seat_key(process))) {
            seat.left |= seat.session == session;
        }
        if process.is_none() || self.process_of(session).is_none() {
            self.end(session, how);
        }
    }

    pub fn end(&mut self, session: &str, how: Ending) {
        if self.live.remove(session).is_none() {
            return;
        }
        let chat = self.chat_mut(session);
        (chat.ended, chat.state) = (Some(how), view::State::Ended);
        self.close_windows(session, None);
        // A process that goes on to another chat takes its claims along.
        let goes_on =
            matches!(how, Ending::Cleared | Ending::Switched) && self.seats.values().any(|s| s.session == session);
        if !goes_on {
            self.lapse_claims(session);
            self.pass_to_reader(session);
        }
        self.leave_snapshot(session, how);
        self.orphan_crons(|cron| cron.session == session && cron.process.is_none() && how != Ending::Cleared);
        self.announce("ended", session, serde_json::json!(how).as_str().unwrap_or_default());
    }

    pub fn process_died(&mut self, process: Process, how: Ending) {
        for seat in self.seats.remove_where(|seat| seat.process == process) {
            if self.process_of(&seat.session).is_none() {
                self.end(&seat.session, how);
                self.lapse_claims(&seat.session);
            }
        }
        self.orphan_crons(|cron| cron.process == Some(process));
        self.redraw();
    }

    /// Ends the chats with no known process that have been silent for `limit`.
    pub fn end_stale(&mut self, limit: Duration) {
        let seated: HashSet<&String> =
            self.seats.values().filter(|seat| !seat.left).map(|seat| &seat.session).collect();
        let silent = self
            .live
            .iter()
            .filter(|(session, presence)| presence.heard.elapsed() > limit && !seated.contains(session));
        for session in silent.map(|(session, _)| session.clone()).collect::<Vec<_>>() {
            self.end(&session, Ending::Stale);
        }
    }

    /// `process` goes from one chat to the next, and takes along what belongs to it.
    pub(super) fn pass_window(&mut self, process: Process, from: &str, to: &str, how: Ending) {
        self.crons.update_where(|cron| cron.process == Some(process), |cron| cron.session = to.to_owned());
        let background = self.journal(from).background.clone();
        self.journal(to).background = background;
        if self.process_of(from).is_some() {
            return;
        }
        self.claims.update_where(|held| held.session == from, |held| held.session = to.to_owned());
        self.end(from, how);
        // A chat that quit has promised its work to whoever loads it.
        if self.chats.get(from).is_some_and(|chat| chat.ended != Some(Ending::Quit)) {
            self.pass_hands(from, to);
        }
    }
}

impl Chat {
    pub fn description(&self) -> String {
        if self.described.is_empty() { &self.doing } else { &self.described }.clone()
    }
}
