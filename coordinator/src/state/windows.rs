//! The spans of time in which a chat's tools may have changed files. A change belongs to the one that holds its time.

use super::owners::Content;
use super::{Chore, State};
use crate::lines::Hand;
use jkz_proto::Time;
use jkz_proto::event::{Change, File};
use std::os::unix::fs::MetadataExt;

/// A time as the file system gives it, in nanoseconds. Its clock is coarser than the system's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Stamp(pub i64);

const MILLI: i64 = 1_000_000;
/// A tool that never reported back, as after Esc, is not waited for longer than this.
const PATIENCE: i64 = 10 * 60 * 1000 * MILLI;
/// Stands in for the agent while a chat holds a lease.
pub const LEASE: &str = "\0lease";
const KEPT_WINDOWS: usize = 2048;

impl Stamp {
    pub fn of(time: Time) -> Self {
        Self(time.0.saturating_mul(MILLI))
    }

    /// By the system's own clock, to the millisecond.
    pub fn roughly_now() -> Self {
        Self::of(std::time::SystemTime::now().into())
    }

    /// When the file last changed in any way. Unlike its modification time, no program can set this.
    pub fn changed(found: &std::fs::Metadata) -> Self {
        Self(found.ctime() * 1000 * MILLI + found.ctime_nsec())
    }

    pub fn time(self) -> Time {
        Time(self.0 / MILLI)
    }
}

pub struct Window {
    session: String,
    agent: String,
    worktree: String,
    start: Stamp,
    end: Option<Stamp>,
    /// It waits for the user's permission, so it may not have begun.
    suspended: bool,
    /// The file of an edit; None for a command.
    path: Option<String>,
    /// When the file of an edit had last changed before it.
    earlier: Option<Stamp>,
    /// The text that an edit means to write.
    intent: String,
    runs_git: bool,
    /// Files that the command names, as they were before it.
    seen: Vec<(File, Content)>,
    /// The stash before a command that adds to it, and the hands whose work goes into it.
    stash: Option<(Vec<String>, Vec<Hand>)>,
}

pub enum Cause {
    Chat(String),
    /// jkz itself, restoring or recovering for this chat.
    Lease(String),
    Nobody,
    /// Too early to say.
    Unsettled,
}

impl Window {
    fn is_open_for(&self, session: &str, agent: Option<&str>) -> bool {
        self.end.is_none() && self.session == session && agent.is_none_or(|agent| agent == self.agent)
    }

    fn holds(&self, at: Stamp) -> bool {
        self.start <= at && at <= self.end.unwrap_or(Stamp(self.start.0 + PATIENCE))
    }

    fn reaches(&self, worktree: &str) -> bool {
        self.path.is_none()
            && (self.worktree == worktree || self.seen.iter().any(|(file, _)| file.worktree == worktree))
    }
}

impl State {
    fn open_window(&mut self, session: &str, agent: &str, worktree: &str, start: Stamp) -> &mut Window {
        // An agent runs one changing tool at a time, so its last was refused if it is still open.
        self.close_windows(session, Some(agent));
        let (session, agent, worktree) = (session.to_owned(), agent.to_owned(), worktree.to_owned());
        let (end, path, earlier, stash, seen, intent) = Default::default();
        let window = Window {
            session,
            agent,
            worktree,
            start,
            end,
            path,
            earlier,
            stash,
            seen,
            intent,
            suspended: false,
            runs_git: false,
        };
        if self.windows.len() >= KEPT_WINDOWS {
            let oldest_closed = self.windows.iter().position(|window| window.end.is_some());
            self.windows.remove(oldest_closed.unwrap_or(0));
        }
        self.windows.push_back(window);
        self.windows.back_mut().expect("it was just put there")
    }

    fn open_mut(&mut self, session: &str, agent: &str) -> Option<&mut Window> {
        self.windows.iter_mut().rev().find(|window| window.is_open_for(session, Some(agent)))
    }

    pub(super) fn open_edit_window(&mut self, session: &str, agent: &str, file: &File, change: &Change, at: Stamp) {
        if !self.overtaken.is_empty() && self.edits.is_empty() {
            self.take_overtaken(file, session);
        }
        let window = self.open_window(session, agent, &file.worktree, at);
        window.path = Some(file.path.clone());
        if let Change::Write { content: text } | Change::Replace { new: text, .. } = change {
            window.intent = text.chars().take(4096).collect();
        }
    }

    pub fn open_command_window(&mut self, session: &str, agent: &str, worktree: &str, command: &str, at: Stamp) {
        self.open_window(session, agent, worktree, at).runs_git =
            ["git", "jkz", "gh "].iter().any(|name| command.contains(name));
    }

    /// Adds what was on disk as the agent's window opened.
    pub fn note_before(&mut self, session: &str, agent: &str, earlier: Option<Stamp>, seen: Vec<(File, Content)>) {
        // Old texts are of use only until the next scan; this bounds them if scans fall behind.
        if !seen.is_empty() {
            self.windows
                .iter_mut()
                .rev()
                .filter(|window| !window.seen.is_empty())
                .skip(16)
                .for_each(|window| window.seen.clear());
        }
        if let Some(window) = self.open_mut(session, agent) {
            (window.earlier, window.seen) = (earlier, seen);
        }
    }

    pub fn note_stash(&mut self, session: &str, agent: &str, before: Vec<String>, hands: Vec<Hand>) {
        if let Some(window) = self.open_mut(session, agent) {
            window.stash = Some((before, hands));
        }
    }

    /// The stashes that finished commands may have made, to be looked up once.
    pub fn take_stash_notes(&mut self) -> Vec<(String, Vec<String>, Vec<Hand>)> {
        let closed = self.windows.iter_mut().filter(|window| window.end.is_some());
        closed
            .filter_map(|window| window.stash.take().map(|(before, hands)| (window.worktree.clone(), before, hands)))
            .collect()
    }

    pub(super) fn suspend_windows(&mut self, session: &str, agent: &str) {
        self.open_mut(session, agent).into_iter().for_each(|window| window.suspended = true);
    }

    /// The chat has asked jkz something, so a command that waited for permission is running.
    pub fn resume_windows(&mut self, session: &str) {
        self.windows
            .iter_mut()
            .filter(|window| window.is_open_for(session, None))
            .for_each(|window| window.suspended = false);
    }

    pub fn close_command_window(&mut self, session: &str, agent: &str, at: Stamp, millis: Option<i64>) {
        let Some(window) = self.open_mut(session, agent).filter(|window| window.path.is_none()) else { return };
        window.end = Some(at);
        if let (true, Some(millis)) = (std::mem::take(&mut window.suspended), millis) {
            window.start =
                window.start.max(Stamp(at.0.saturating_sub(millis.saturating_add(500).saturating_mul(MILLI))));
        }
        let mut others: Vec<String> = window.seen.iter().map(|(file, _)| file.worktree.clone()).collect();
        others.dedup();
        self.chores.extend(others.into_iter().map(Chore::Scan));
    }

    /// Forgets the agent's open window, or all of the chat's: the tool did not run, or will never report.
    pub fn close_windows(&mut self, session: &str, agent: Option<&str>) {
        let now = Stamp::roughly_now();
        let ends_with_chat = |window: &Window| agent.is_none() && window.path.is_none() && !window.suspended;
        self.windows.retain_mut(|window| {
            let open = window.is_open_for(session, agent);
            if open && ends_with_chat(window) {
                window.end = Some(now);
            }
            !open || window.end.is_some()
        });
    }

    pub(super) fn take_edit_window(&mut self, session: &str, agent: &str, file: &File) -> Option<Stamp> {
        let earlier =
            self.open_mut(session, agent).filter(|w| w.path.as_ref() == Some(&file.path)).and_then(|w| w.earlier);
        self.close_windows(session, Some(agent));
        earlier
    }

    /// Whether `content` may be the work of an edit, by a chat other than `except`, that is not recorded yet.
    pub fn is_being_edited(&self, file: &File, except: &str, content: &[u8]) -> bool {
        let now = Stamp::roughly_now();
        let on_file = |window: &&Window| window.path.as_ref() == Some(&file.path) && window.worktree == file.worktree;
        let shows = |intent: &str| {
            !intent.is_empty() && String::from_utf8_lossy(content).replace("\r\n", "\n").contains(intent)
        };
        let may_be_done =
            |window: &Window| window.holds(now.max(window.start)) && (!window.suspended || shows(&window.intent));
        self.edits.iter().any(|edit| edit.file == *file && edit.session != except)
            || self.windows.iter().filter(on_file).any(|window| window.session != except && may_be_done(window))
    }

    /// Another chat whose edit of `file` shows in `content` though it is not recorded yet. It is noted as overtaken.
    pub fn overtake(&mut self, file: &File, except: &str, content: &[u8]) -> Option<String> {
        let text = String::from_utf8_lossy(content).replace("\r\n", "\n");
        let queued = self
            .edits
            .iter()
            .filter(|edit| edit.file == *file && edit.after.as_ref() == Some(&text))
            .map(|edit| &edit.session);
        let on_file = self
            .windows
            .iter()
            .filter(|window| window.path.as_ref() == Some(&file.path) && window.worktree == file.worktree);
        let open = on_file
            .filter(|window| !window.intent.is_empty() && text.contains(&window.intent))
            .map(|window| &window.session);
        let other = queued.chain(open).find(|session| *session != except)?.clone();
        self.overtaken.insert((file.clone(), other.clone()));
        Some(other)
    }

    pub fn take_overtaken(&mut self, file: &File, session: &str) -> bool {
        self.overtaken.remove(&(file.clone(), session.to_owned()))
    }

    /// Whose command changed `file` at this time.
    pub fn cause(&self, file: &File, at: Stamp) -> Cause {
        let able = self.windows.iter().filter(|window| window.holds(at) && window.reaches(&file.worktree));
        let (waiting, mut able): (Vec<&Window>, Vec<&Window>) = able.partition(|window| window.suspended);
        // A chat's command on a file that it names and is already working in outweighs another's that merely runs.
        let owners = self.ledgers.get(&super::file_key(file)).map(|ledger| self.owners(ledger)).unwrap_or_default();
        let names = |window: &Window| window.seen.iter().any(|(named, _)| named == file);
        if able.iter().any(|window| names(window) && owners.contains_key(window.session.as_str())) {
            able.retain(|window| names(window) || window.agent == LEASE);
        }
        match able.first() {
            Some(first) if first.session == super::ANONYMOUS => Cause::Nobody,
            Some(first) if able.iter().any(|window| window.session != first.session) => Cause::Nobody,
            Some(first) if able.iter().any(|window| window.agent == LEASE) => Cause::Lease(first.session.clone()),
            Some(first) => Cause::Chat(first.session.clone()),
            None if waiting.is_empty() => Cause::Nobody,
            None => Cause::Unsettled,
        }
    }

    /// The states that `file` was seen in before commands that named it, up to `until`, oldest first.
    pub fn take_seen(&mut self, file: &File, until: Stamp) -> Vec<Content> {
        let mut seen = Vec::new();
        for window in &mut self.windows {
            // The entry stays, since it also tells which worktrees the command reaches.
            let states = window
                .seen
                .iter_mut()
                .filter(|(named, content)| named == file && content.stat.is_some_and(|stat| stat.changed <= until));
            seen.extend(states.map(|(_, content)| std::mem::take(content)));
        }
        seen
    }

    pub(super) fn was_running_git(&self, session: &str, at: Stamp) -> bool {
        self.windows.iter().any(|window| window.runs_git && window.session == session && window.holds(at))
    }
}
