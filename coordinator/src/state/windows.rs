//! The spans of time in which a chat's tools may have changed files. A change belongs to the one that holds its time.

use super::journal::push_bounded;
use super::owners::Content;
use super::stamp::{MILLI, Stamp};
use super::{Round, State};
use crate::lines::Hand;
use jkz_proto::event::{Change, File};
use std::collections::VecDeque;

/// A tool that never reported back, as after Esc, is not waited for longer than this.
const PATIENCE: i64 = 10 * 60 * 1000 * MILLI;
/// Stands in for the agent while a chat holds a lease.
pub const LEASE: &str = "\0lease";
const KEPT_WINDOWS: usize = 2048;
/// Old texts are of use only until the next scan; this bounds them if scans fall behind.
const WINDOWS_WITH_FILES: usize = 16;

/// The open ones are kept apart, so that a hook's cost does not grow with the commands that have run.
#[derive(Default)]
pub struct Windows {
    open: Vec<Window>,
    /// Finished commands that still have the files that they named.
    with_files: VecDeque<Window>,
    past: VecDeque<Window>,
    /// The stashes that finished commands may have made.
    stashes: Vec<StashNote>,
}

/// A worktree, its stashes before a command that adds to them, and the hands whose work goes into the new one.
type StashNote = (String, Vec<String>, Vec<Hand>);

#[derive(Default)]
struct Window {
    session: String,
    /// As it was then. The chat may hand its work on before the changes are found.
    hand: Hand,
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
    stash: Option<StashNote>,
}

pub enum Cause {
    Chat(Hand),
    /// jkz itself, restoring or recovering for this chat.
    Lease(Hand),
    Nobody,
    /// Too early to say.
    Unsettled,
}

impl Window {
    fn is_for(&self, session: &str, agent: Option<&str>) -> bool {
        self.session == session && agent.is_none_or(|agent| agent == self.agent)
    }

    fn holds(&self, at: Stamp) -> bool {
        self.start <= at && at <= self.end.unwrap_or(Stamp(self.start.0 + PATIENCE))
    }

    fn names(&self, file: &File) -> bool {
        self.seen.iter().any(|(named, _)| named == file)
    }

    fn reaches(&self, worktree: &str) -> bool {
        self.path.is_none()
            && (self.worktree == worktree || self.seen.iter().any(|(file, _)| file.worktree == worktree))
    }
}

impl Windows {
    fn all(&self) -> impl Iterator<Item = &Window> {
        self.past.iter().chain(&self.with_files).chain(&self.open)
    }

    fn edits_of<'a>(&'a self, file: &'a File) -> impl Iterator<Item = &'a Window> {
        self.open.iter().filter(|window| window.path.as_ref() == Some(&file.path) && window.worktree == file.worktree)
    }

    fn of(&mut self, session: &str, agent: &str) -> Option<&mut Window> {
        self.open.iter_mut().find(|window| window.is_for(session, Some(agent)))
    }

    /// Keeps the window of a command that has ended.
    fn retire(&mut self, mut window: Window, end: Stamp) {
        window.end = Some(end);
        self.stashes.extend(window.stash.take());
        if window.seen.is_empty() {
            return push_bounded(&mut self.past, KEPT_WINDOWS, window);
        }
        self.with_files.push_back(window);
        let excess = self.with_files.len().saturating_sub(WINDOWS_WITH_FILES);
        for oldest in self.with_files.drain(..excess) {
            push_bounded(&mut self.past, KEPT_WINDOWS, Window { seen: Vec::new(), ..oldest });
        }
    }
}

impl State {
    fn open_window(&mut self, session: &str, agent: &str, worktree: &str, start: Stamp) -> &mut Window {
        // An agent runs one changing tool at a time, so its last was refused if it is still open.
        self.close_windows(session, Some(agent));
        let hand = self.hand_of(session);
        let (session, agent, worktree) = (session.to_owned(), agent.to_owned(), worktree.to_owned());
        let open = &mut self.windows.open;
        if open.len() >= KEPT_WINDOWS {
            open.remove(0);
        }
        open.push(Window { session, hand, agent, worktree, start, ..Window::default() });
        open.last_mut().expect("it was just put there")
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
        if !seen.is_empty() {
            let with_files = self.windows.open.iter_mut().rev().filter(|window| !window.seen.is_empty());
            with_files.skip(WINDOWS_WITH_FILES).for_each(|window| window.seen.clear());
        }
        if let Some(window) = self.windows.of(session, agent) {
            (window.earlier, window.seen) = (earlier, seen);
        }
    }

    pub fn note_stash(&mut self, session: &str, agent: &str, before: Vec<String>, hands: Vec<Hand>) {
        if let Some(window) = self.windows.of(session, agent) {
            window.stash = Some((window.worktree.clone(), before, hands));
        }
    }

    /// The stashes that finished commands may have made, to be looked up once.
    pub fn take_stash_notes(&mut self) -> Vec<StashNote> {
        std::mem::take(&mut self.windows.stashes)
    }

    pub(super) fn suspend_windows(&mut self, session: &str, agent: &str) {
        self.windows.of(session, agent).into_iter().for_each(|window| window.suspended = true);
    }

    /// The chat has asked jkz something, so a command that waited for permission is running.
    pub fn resume_windows(&mut self, session: &str) {
        let own = self.windows.open.iter_mut().filter(|window| window.is_for(session, None));
        own.for_each(|window| window.suspended = false);
    }

    pub fn close_command_window(&mut self, session: &str, agent: &str, at: Stamp, millis: Option<i64>) {
        let is_it = |window: &mut Window| window.is_for(session, Some(agent)) && window.path.is_none();
        let Some(mut window) = self.windows.open.extract_if(.., is_it).next() else { return };
        if let (true, Some(millis)) = (std::mem::take(&mut window.suspended), millis) {
            window.start =
                window.start.max(Stamp(at.0.saturating_sub(millis.saturating_add(500).saturating_mul(MILLI))));
        }
        let mut others: Vec<String> = window.seen.iter().map(|(file, _)| file.worktree.clone()).collect();
        others.dedup();
        others.into_iter().for_each(|worktree| self.ask(Round::Scan(worktree)));
        self.windows.retire(window, at);
    }

    /// Forgets the agent's open window, or all of the chat's: the tool did not run, or will never report.
    pub fn close_windows(&mut self, session: &str, agent: Option<&str>) {
        let closed: Vec<Window> = self.windows.open.extract_if(.., |window| window.is_for(session, agent)).collect();
        let ends_with_chat = |window: &Window| agent.is_none() && window.path.is_none() && !window.suspended;
        for window in closed.into_iter().filter(ends_with_chat) {
            self.windows.retire(window, Stamp::roughly_now());
        }
    }

    pub(super) fn take_edit_window(&mut self, session: &str, agent: &str, file: &File) -> Option<Stamp> {
        let earlier =
            self.windows.of(session, agent).filter(|w| w.path.as_ref() == Some(&file.path)).and_then(|w| w.earlier);
        self.close_windows(session, Some(agent));
        earlier
    }

    /// Whether `content` may be the work of an edit, by a chat other than `except`, that is not recorded yet.
    pub fn is_being_edited(&self, file: &File, except: &str, content: &[u8]) -> bool {
        let now = Stamp::roughly_now();
        let shows = |intent: &str| {
            !intent.is_empty() && String::from_utf8_lossy(content).replace("\r\n", "\n").contains(intent)
        };
        let may_be_done =
            |window: &Window| window.holds(now.max(window.start)) && (!window.suspended || shows(&window.intent));
        self.edits.iter().any(|edit| edit.file == *file && edit.session != except)
            || self.windows.edits_of(file).any(|window| window.session != except && may_be_done(window))
    }

    /// The hand of another chat whose edit of `file` shows in `content` though it is not recorded yet. It is noted as overtaken.
    pub fn overtake(&mut self, file: &File, except: &str, content: &[u8]) -> Option<Hand> {
        let text = String::from_utf8_lossy(content).replace("\r\n", "\n");
        let queued = self
            .edits
            .iter()
            .filter(|edit| edit.file == *file && edit.after.as_ref() == Some(&text))
            .map(|edit| (&edit.session, edit.hand));
        let open = self
            .windows
            .edits_of(file)
            .filter(|window| !window.intent.is_empty() && text.contains(&window.intent))
            .map(|window| (&window.session, window.hand));
        let (other, hand) = queued.chain(open).find(|(session, _)| *session != except)?;
        self.overtaken.insert((file.clone(), other.clone()));
        Some(self.current_hand(hand))
    }

    pub fn take_overtaken(&mut self, file: &File, session: &str) -> bool {
        self.overtaken.remove(&(file.clone(), session.to_owned()))
    }

    /// Whose command changed `file` at this time.
    pub fn cause(&self, file: &File, at: Stamp) -> Cause {
        let able = self.windows.all().filter(|window| window.holds(at) && window.reaches(&file.worktree));
        let (waiting, mut able): (Vec<&Window>, Vec<&Window>) = able.partition(|window| window.suspended);
        // A chat's command on a file that it names and is already working in outweighs another's that merely runs.
        let owners = self.ledgers.get(&super::file_key(file)).map(|ledger| self.owners(ledger)).unwrap_or_default();
        if able
            .iter()
            .any(|window| window.names(file) && self.holder(window.hand).is_some_and(|it| owners.contains_key(it)))
        {
            able.retain(|window| window.names(file) || window.agent == LEASE);
        }
        match able.first() {
            Some(first) if first.session == super::ANONYMOUS => Cause::Nobody,
            Some(first) if able.iter().any(|window| self.holder(window.hand) != self.holder(first.hand)) => {
                Cause::Nobody
            }
            Some(first) if able.iter().any(|window| window.agent == LEASE) => {
                Cause::Lease(self.current_hand(first.hand))
            }
            Some(first) => Cause::Chat(self.current_hand(first.hand)),
            None if waiting.is_empty() => Cause::Nobody,
            None => Cause::Unsettled,
        }
    }

    /// Whether a recent command has named `file`.
    pub fn was_seen(&self, file: &File) -> bool {
        self.windows.with_files.iter().chain(&self.windows.open).any(|window| window.names(file))
    }

    /// The states that `file` was seen in before commands that named it, up to `until`, oldest first.
    pub fn take_seen(&mut self, file: &File, until: Stamp) -> Vec<Content> {
        let mut seen: Vec<Content> = Vec::new();
        for window in self.windows.with_files.iter_mut().chain(&mut self.windows.open) {
            // The entry stays, since it also tells which worktrees the command reaches.
            let states = window
                .seen
                .iter_mut()
                .filter(|(named, content)| named == file && content.stat.is_some_and(|stat| stat.changed <= until));
            seen.extend(states.map(|(_, content)| std::mem::take(content)));
        }
        seen.sort_by_key(|content| content.stat.map(|stat| stat.changed));
        seen
    }

    pub(super) fn was_running_git(&self, session: &str, at: Stamp) -> bool {
        self.windows.all().any(|window| window.runs_git && window.session == session && window.holds(at))
    }
}
