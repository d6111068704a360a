//! The tool calls that may be changing files, and those whose changes are not all recorded yet.

use super::account::Account;
use super::edit::Edit;
use super::stashes::PendingStash;
use super::unrecorded::{Epoch, Window};
use jkz_proto::event::{Change, DoneEdit, Event};
use jkz_proto::time::MINUTE;
use jkz_proto::{AgentId, CallId, RepoFile, SessionId, Time, WorktreePath};
use jkz_weave::lines::AuthorId;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// Past this many, the oldest is forgotten.
const KEPT_CALLS: usize = 2048;
/// An edit that never reports back keeps operations off its file for so long.
const EDIT_PATIENCE: i64 = 10 * MINUTE;
/// A host's figure for how long a command ran leaves out up to this much.
const STARTING_MILLIS: i64 = 500;

/// One call of a tool. Where the host names no calls, an agent is taken to make one at a time.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub session: SessionId,
    pub agent: Option<AgentId>,
    pub id: Option<CallId>,
}

impl ToolCall {
    pub fn of(event: &Event) -> Self {
        Self {
            session: event.session.clone(),
            agent: event.agent.clone(),
            id: event.call.clone(),
        }
    }

    fn has_agent_of(&self, other: &Self) -> bool {
        self.session == other.session && self.agent == other.agent
    }

    /// Hooks are paired by the agent unless both have an id.
    fn is(&self, other: &Self) -> bool {
        self.has_agent_of(other) && (self.id.is_none() || other.id.is_none() || self.id == other.id)
    }
}

/// The epochs in which a hook's look at the disk began and ended.
#[derive(Clone, Copy, Default)]
pub struct Boundary {
    pub began: Epoch,
    pub ended: Epoch,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Running,
    /// It waits for the user's permission, or has just got it: no hook says which.
    Asking,
    /// Its chat has gone on without it.
    Background,
}

pub struct Call {
    key: ToolCall,
    number: u64,
    /// As it was then. The chat may hand its work on before the changes are recorded.
    author: AuthorId,
    worktree: WorktreePath,
    phase: Phase,
    /// None if it was heard of only later, so that it may have made any change that is still unrecorded.
    opened: Option<Boundary>,
    closed: Option<Epoch>,
    /// It did not run before this.
    pub since: Time,
    pub command: Option<Arc<Account>>,
    /// The paths that it names, and at which there was nothing but what its chat had made.
    pub fresh: Vec<PathBuf>,
    /// Those that have not been found in their files yet.
    edits: Vec<Arc<Edit>>,
    /// The files of those that have.
    spent: Vec<RepoFile>,
    /// How often each file has changed while it ran.
    changes: BTreeMap<RepoFile, usize>,
    has_succeeded: bool,
    /// The user was asked whether it may replace others' lines.
    is_agreed: bool,
    stash: Option<PendingStash>,
}

/// A call that can have made a certain change.
#[derive(Clone)]
pub struct Suspect {
    pub number: u64,
    pub author: AuthorId,
    pub command: Option<Arc<Account>>,
    pub edit: Option<Arc<Edit>>,
    /// It is known to have run, and when.
    pub has_run: bool,
    /// No part of the change is from before it.
    pub saw_it_begin: bool,
    pub is_in_background: bool,
    pub is_agreed: bool,
    /// How often the file had changed already while it ran.
    pub earlier_changes: usize,
    pub has_succeeded: bool,
}

impl Call {
    fn edit_of(&self, file: &RepoFile) -> Option<&Arc<Edit>> {
        self.edits.iter().find(|edit| edit.file == *file)
    }

    /// Whether it could change any file of `worktree`.
    fn reaches(&self, worktree: &WorktreePath) -> bool {
        self.command.as_ref().is_some_and(|account| {
            worktree.folder_in(&self.worktree).is_some()
                || account.worktrees().any(|one| one == worktree)
        })
    }

    fn brings(&self, file: &RepoFile) -> bool {
        self.command
            .as_ref()
            .is_some_and(|account| account.source_of(file).is_some())
    }

    fn overlaps(&self, window: Window) -> bool {
        self.opened.is_none_or(|opened| opened.ended <= window.last)
            && self.closed.is_none_or(|closed| window.first < closed)
    }

    fn may_change(&self, file: &RepoFile, window: Window) -> bool {
        self.overlaps(window) && (self.reaches(&file.worktree) || self.edit_of(file).is_some())
    }

    fn is_open(&self) -> bool {
        self.closed.is_none() && self.phase != Phase::Background
    }
}

#[derive(Default)]
pub struct Calls {
    calls: Vec<Call>,
    count: u64,
    /// The stashes that commands which have ended may have made.
    stashes: Vec<PendingStash>,
}

impl Calls {
    pub fn begin(
        &mut self,
        key: ToolCall,
        author: AuthorId,
        worktree: &WorktreePath,
        opened: Option<Boundary>,
        since: Time,
    ) -> &mut Call {
        if self.calls.len() >= KEPT_CALLS {
            self.calls.remove(0);
        }
        self.count += 1;
        self.calls.push(Call {
            key,
            number: self.count,
            author,
            worktree: worktree.clone(),
            phase: Phase::Running,
            opened,
            closed: None,
            since,
            command: None,
            fresh: Vec::new(),
            edits: Vec::new(),
            spent: Vec::new(),
            changes: BTreeMap::new(),
            has_succeeded: false,
            is_agreed: false,
            stash: None,
        });
        self.calls.last_mut().expect("it was just put there")
    }

    fn newest(&mut self, key: &ToolCall) -> Option<&mut Call> {
        self.calls
            .iter_mut()
            .rfind(|call| call.is_open() && call.key.is(key))
    }

    pub fn is_open(&mut self, key: &ToolCall) -> bool {
        self.newest(key).is_some()
    }

    pub fn announce_edit(&mut self, key: &ToolCall, file: &RepoFile, change: Change) {
        if let Some(call) = self.newest(key) {
            call.edits.push(Arc::new(Edit {
                file: file.clone(),
                change,
                report: None,
            }));
        }
    }

    pub fn report_edit(&mut self, key: &ToolCall, done: DoneEdit) {
        let Some(call) = self.newest(key) else { return };
        let announced = call.edits.iter().position(|edit| edit.file == done.file);
        // One that has been found in its file is not to be looked for again.
        if announced.is_none() && call.spent.contains(&done.file) {
            return;
        }
        let change = announced.map(|at| Arc::unwrap_or_clone(call.edits.remove(at)).change);
        call.edits.push(Arc::new(Edit {
            file: done.file.clone(),
            change: change.unwrap_or(Change::Unknown),
            report: Some(done),
        }));
    }

    /// The call has reported back. `ran` is when it ended and for how many milliseconds it ran, if the host says.
    pub fn end(&mut self, key: &ToolCall, closed: Epoch, ran: Option<(Time, i64)>, goes_on: bool) {
        let Some(call) = self.newest(key) else { return };
        if let (Phase::Asking, Some((ended, millis))) = (call.phase, ran) {
            let ran_for = millis.saturating_add(STARTING_MILLIS);
            call.since = call.since.max(ended.plus(ran_for.saturating_neg()));
        }
        call.phase = if goes_on {
            Phase::Background
        } else {
            Phase::Running
        };
        call.closed = (!goes_on).then_some(closed);
        let stash = call.stash.take();
        self.stashes.extend(stash);
    }

    /// These calls will never report. One that had asked for permission was denied. True if there were any.
    fn give_up(&mut self, closed: Epoch, is_meant: impl Fn(&Call) -> bool) -> bool {
        let is_meant = |call: &Call| call.closed.is_none() && is_meant(call);
        let has_any = self.calls.iter().any(is_meant);
        self.calls
            .retain(|call| !is_meant(call) || call.phase != Phase::Asking);
        for call in self.calls.iter_mut().filter(|call| is_meant(call)) {
            call.closed = Some(closed);
            self.stashes.extend(call.stash.take());
        }
        has_any
    }

    /// The agent begins `next`. With no ids, or after a question, its earlier call is over.
    pub fn note_next(&mut self, next: &ToolCall, closed: Epoch) -> bool {
        self.give_up(closed, |call| {
            call.is_open()
                && (call.key.is(next)
                    || (call.key.has_agent_of(next) && call.phase == Phase::Asking))
        })
    }

    /// The agent's turn is over.
    pub fn end_turn(
        &mut self,
        session: &SessionId,
        agent: Option<&AgentId>,
        closed: Epoch,
    ) -> bool {
        self.give_up(closed, |call| {
            call.key.session == *session && call.key.agent.as_ref() == agent
        })
    }

    pub fn end_chat(&mut self, session: &SessionId, closed: Epoch) -> bool {
        self.give_up(closed, |call| call.key.session == *session)
    }

    /// The call did not run.
    pub fn cancel(&mut self, key: &ToolCall) {
        if let Some(number) = self.newest(key).map(|call| call.number) {
            self.calls.retain(|call| call.number != number);
        }
    }

    pub fn take_stashes(&mut self) -> Vec<PendingStash> {
        std::mem::take(&mut self.stashes)
    }

    pub fn expect_stash(&mut self, key: &ToolCall, stash: PendingStash) {
        if let Some(call) = self.newest(key) {
            call.stash = Some(stash);
        }
    }

    pub fn note_agreed(&mut self, key: &ToolCall) {
        if let Some(call) = self.newest(key) {
            call.is_agreed = true;
        }
    }

    pub fn note_question(&mut self, key: &ToolCall) {
        if let Some(call) = self.newest(key) {
            call.phase = Phase::Asking;
        }
    }

    /// The chat is at work again, so a call that waited for permission is running.
    pub fn note_running(&mut self, session: &SessionId) {
        for call in self
            .calls
            .iter_mut()
            .filter(|call| call.key.session == *session && call.phase == Phase::Asking)
        {
            call.phase = Phase::Running;
        }
    }

    /// The calls that can have made a change to the file of these `names`, which was there by the time `seen`.
    pub fn suspects(
        &self,
        names: &[&RepoFile],
        window: Option<Window>,
        seen: Time,
    ) -> Vec<Suspect> {
        let Some(window) = window else {
            return Vec::new();
        };
        let able = self.calls.iter().filter(|call| {
            call.since <= seen && names.iter().any(|file| call.may_change(file, window))
        });
        let suspect = |call: &Call| Suspect {
            number: call.number,
            author: call.author,
            command: call.command.clone(),
            edit: names.iter().find_map(|file| call.edit_of(file)).cloned(),
            has_run: call.opened.is_some() && call.phase != Phase::Asking,
            saw_it_begin: !window.has_earlier_part
                && call
                    .opened
                    .is_some_and(|opened| opened.began <= window.first),
            is_in_background: call.phase == Phase::Background,
            is_agreed: call.is_agreed,
            has_succeeded: call.has_succeeded,
            earlier_changes: call.changes.get(names[0]).copied().unwrap_or(0),
        };
        able.map(suspect).collect()
    }

    /// This call's edit of the file of these names has been found there.
    pub fn note_spent(&mut self, number: u64, names: &[&RepoFile]) {
        if let Some(call) = self.calls.iter_mut().find(|call| call.number == number) {
            call.edits.retain(|edit| !names.contains(&&edit.file));
            call.spent.extend(names.iter().copied().cloned());
        }
    }

    /// The file has changed once more while this call ran.
    pub fn note_change(&mut self, number: u64, file: &RepoFile) {
        if let Some(call) = self.calls.iter_mut().find(|call| call.number == number) {
            *call.changes.entry(file.clone()).or_default() += 1;
        }
    }

    pub fn note_outcome(&mut self, key: &ToolCall, has_succeeded: bool) {
        if let Some(call) = self.newest(key) {
            call.has_succeeded = has_succeeded;
        }
    }

    /// The file's edits that have been reported and not recorded, each with its author.
    pub fn reports_of(&self, file: &RepoFile) -> Vec<(AuthorId, Arc<Edit>)> {
        let mut reports = Vec::new();
        for call in &self.calls {
            let edits = call.edits.iter();
            let reported = edits.filter(|edit| edit.file == *file && edit.report.is_some());
            reports.extend(reported.map(|edit| (call.author, edit.clone())));
        }
        reports
    }

    /// The edit is in its file's ledger. Until then, only its report tells the guard whose the change is.
    pub fn finish_report(&mut self, recorded: &Arc<Edit>) {
        for call in &mut self.calls {
            call.edits.retain(|edit| !Arc::ptr_eq(edit, recorded));
        }
    }

    /// The files of the edits that have been reported and not recorded, each with its chat.
    pub fn reported(&self) -> impl Iterator<Item = (&RepoFile, &SessionId)> {
        self.calls.iter().flat_map(|call| {
            let reported = call.edits.iter().filter(|edit| edit.report.is_some());
            reported.map(|edit| (&edit.file, &call.key.session))
        })
    }

    /// Whether a report is due that will tell more of this change: an edit's, that of a call which had to ask, or that
    /// of a command which writes the file only after something slow.
    pub fn awaits_report(&self, file: &RepoFile, window: Option<Window>) -> bool {
        let writes_late = |account: &Account| account.declares(file) && account.writes_to(file).1;
        let will_tell = |call: &Call| {
            call.phase == Phase::Asking
                || call.edit_of(file).is_some()
                || call.command.as_deref().is_some_and(writes_late)
        };
        let mut open = self.calls.iter().filter(|call| call.is_open());
        window
            .is_some_and(|window| open.any(|call| call.may_change(file, window) && will_tell(call)))
    }

    /// Whether a command copies or moves a file here.
    pub fn bring(&self, file: &RepoFile) -> bool {
        self.calls.iter().any(|call| call.brings(file))
    }

    /// The window of a file's arrival, from the start of the command that brings it: it may have gone by other names.
    pub fn with_its_way_here(&self, file: &RepoFile, window: Window) -> Window {
        let bringers = self
            .calls
            .iter()
            .filter(|call| call.overlaps(window) && call.brings(file));
        let starts = bringers.filter_map(|call| Some(call.opened?.ended));
        Window {
            first: starts.fold(window.first, Epoch::min),
            ..window
        }
    }

    /// The authors of the calls that can have made this change.
    pub fn authors_of<'a>(
        &'a self,
        file: &'a RepoFile,
        window: Option<Window>,
    ) -> impl Iterator<Item = AuthorId> {
        // An edit is spent a moment before its ledger has it.
        let able = move |call: &&Call| {
            call.spent.contains(file) || window.is_some_and(|window| call.may_change(file, window))
        };
        self.calls.iter().filter(able).map(|call| call.author)
    }

    /// The authors of the commands that can have changed the worktree in this window, each with when it began.
    pub fn commands_in(
        &self,
        worktree: &WorktreePath,
        window: Window,
    ) -> impl Iterator<Item = (AuthorId, Time)> {
        let able = self
            .calls
            .iter()
            .filter(move |call| call.reaches(worktree) && call.overlaps(window));
        able.map(|call| (call.author, call.since))
    }

    /// Whether any call says that it writes the file.
    pub fn aim_at(&self, file: &RepoFile) -> bool {
        self.calls.iter().any(|call| {
            call.edit_of(file).is_some()
                || call
                    .command
                    .as_ref()
                    .is_some_and(|account| account.declares(file))
        })
    }

    pub fn take_fresh(&mut self, key: &ToolCall) -> Vec<PathBuf> {
        self.newest(key)
            .map(|call| std::mem::take(&mut call.fresh))
            .unwrap_or_default()
    }

    /// The worktrees that the call may change.
    pub fn reach_of(&mut self, key: &ToolCall) -> Vec<WorktreePath> {
        let account = self.newest(key).and_then(|call| call.command.as_deref());
        account
            .into_iter()
            .flat_map(Account::worktrees)
            .cloned()
            .collect()
    }

    /// Whether an edit tool of a chat other than `except` may have read the file, and be about to write it.
    pub fn is_editing(&self, file: &RepoFile, except: &SessionId, now: Time) -> bool {
        self.calls.iter().any(|call| {
            call.closed.is_none()
                && call.phase == Phase::Running
                && call.key.session != *except
                && call.edit_of(file).is_some()
                && now.since(call.since) < EDIT_PATIENCE
        })
    }

    /// The worktree that a command of the author's ran in, if it says that it writes this file of another.
    pub fn home_of(&self, author: AuthorId, file: &RepoFile) -> Option<&WorktreePath> {
        let writes_it = |call: &&Call| {
            call.command
                .as_ref()
                .is_some_and(|account| account.declares(file))
        };
        let call = self
            .calls
            .iter()
            .filter(writes_it)
            .rfind(|call| call.author == author)?;
        Some(&call.worktree).filter(|home| **home != file.worktree)
    }

    /// Every change from before this epoch has been recorded.
    pub fn forget_before(&mut self, epoch: Epoch) {
        self.calls.retain(|call| {
            call.closed.is_none_or(|closed| closed > epoch)
                || call.edits.iter().any(|edit| edit.report.is_some())
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::examples::{file, session, shop};

    fn key(id: &str) -> ToolCall {
        ToolCall {
            session: session("ann"),
            agent: None,
            id: CallId::parse(id).ok(),
        }
    }

    fn run(calls: &mut Calls, id: &str, epoch: Epoch) {
        calls.note_next(&key(id), epoch);
        let opened = Boundary {
            began: epoch,
            ended: epoch,
        };
        calls
            .begin(key(id), AuthorId(1), &shop(), Some(opened), Time(0))
            .command = Some(Arc::default());
    }

    fn suspects(calls: &Calls, epoch: Epoch, seen: i64) -> Vec<u64> {
        let found = calls.suspects(&[&file("a")], Some(Window::at(epoch)), Time(seen));
        found.iter().map(|suspect| suspect.number).collect()
    }

    #[test]
    fn a_call_is_a_suspect_from_its_first_hook_to_its_second() {
        let mut calls = Calls::default();
        run(&mut calls, "one", 2);
        run(&mut calls, "two", 3);
        calls.end(&key("one"), 4, None, false);
        assert_eq!(
            [1, 2, 3, 4].map(|epoch| suspects(&calls, epoch, 0)),
            [vec![], vec![1], vec![1, 2], vec![2]]
        );
        calls.forget_before(4);
        assert_eq!(suspects(&calls, 3, 0), [2]);
    }

    #[test]
    fn an_edit_has_its_author_between_being_found_and_being_recorded() {
        let mut calls = Calls::default();
        calls.begin(key("one"), AuthorId(1), &shop(), None, Time(0));
        calls.announce_edit(&key("one"), &file("a"), Change::Unknown);
        calls.note_spent(1, &[&file("a")]);
        assert_eq!(
            Vec::from_iter(calls.authors_of(&file("a"), Some(Window::at(1)))),
            [AuthorId(1)]
        );
    }

    #[test]
    fn a_call_that_asked_is_no_suspect_before_it_was_allowed_nor_if_it_was_denied() {
        let mut calls = Calls::default();
        for (id, epoch) in [("denied", 1), ("allowed", 2)] {
            run(&mut calls, id, epoch);
            calls.note_question(&key(id));
        }
        assert!(calls.awaits_report(&file("a"), Some(Window::at(2))));
        calls.end(&key("allowed"), 3, Some((Time(9000), 1000)), false);
        assert_eq!(
            [2000, 8000].map(|seen| suspects(&calls, 2, seen)),
            [vec![], vec![2]]
        );
    }
}
