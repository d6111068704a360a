//! The spans of time in which a chat's tools may have changed files. A change belongs to the span that holds its time.

mod cause;

pub use cause::{Cause, Declared, PendingCallPolicy, Writer};

use super::ledger::Content;
use super::stashes::PendingStash;
use crate::model::recent::push_bounded;
use crate::model::stamp::Stamp;
use jkz_proto::event::Event;
use jkz_proto::time::MINUTE;
use jkz_proto::{AgentId, CallId, RepoFile, SessionId, WorktreePath};
use jkz_weave::lines::AuthorId;
use std::collections::{BTreeSet, HashMap, VecDeque};

/// A tool that never reports back is not waited for longer than this.
const PATIENCE: i64 = 10 * MINUTE;
const KEPT_SPANS: usize = 2048;
/// Old texts are of use only until the next scan; this bounds them if scans fall behind.
const SPANS_WITH_FILES: usize = 16;
/// Those spans are looked for among so many of the last.
const RECENT_SPANS: usize = 256;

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
}

/// What an edit means to do to one file.
pub struct Intent {
    pub file: RepoFile,
    /// When the file had last changed before the edit.
    pub earlier: Option<Stamp>,
    /// The start of the text that it means to write, if that is known.
    pub text: Option<String>,
    /// The file before, if it is there, and after, where the report will not say.
    pub whole: Option<(Option<String>, String)>,
}

impl Intent {
    fn shows_in(&self, text: &str) -> bool {
        self.text
            .as_ref()
            .is_some_and(|intended| text.contains(intended))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum SpanKind {
    Edit,
    Command,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Running,
    /// It waits for the user's permission, or has just got it: no hook says which.
    Asking,
    /// Its agent has begun another call. This one runs beside that, or was refused by something other than jkz.
    InDoubt,
}

struct Span {
    call: ToolCall,
    kind: SpanKind,
    phase: Phase,
    /// As it was then. The chat may hand its work on before the changes are found.
    author: AuthorId,
    worktree: WorktreePath,
    start: Stamp,
    end: Option<Stamp>,
    /// How many spans had ended before this one did.
    serial: u64,
    intents: Vec<Intent>,
    runs_git: bool,
    /// It is a command whose host may never report its end, so silence does not mean that it was refused.
    may_end_unseen: bool,
    /// Files that the command names. Each has its content from before the command, until that is taken or dropped.
    named: Vec<(RepoFile, Option<Content>)>,
    declared: Declared,
    stash: Option<PendingStash>,
}

impl Span {
    fn is_of_agent(&self, session: &SessionId, agent: &Option<AgentId>) -> bool {
        self.call.session == *session && self.call.agent == *agent
    }

    /// Whether `call` is this span's. Hooks are paired by the agent unless both have an id.
    fn is_of(&self, call: &ToolCall) -> bool {
        let ids_differ = self.call.id.is_some() && call.id.is_some() && self.call.id != call.id;
        self.is_of_agent(&call.session, &call.agent) && !ids_differ
    }

    fn holds(&self, at: Stamp) -> bool {
        self.start <= at && at <= self.end.unwrap_or(self.start.plus_millis(PATIENCE))
    }

    fn is_doubtful(&self) -> bool {
        self.kind == SpanKind::Command && self.phase == Phase::InDoubt
    }

    fn names(&self, file: &RepoFile) -> bool {
        self.named.iter().any(|(named, _)| named == file)
    }

    /// Whether it could change any file of `worktree`.
    fn reaches(&self, worktree: &WorktreePath) -> bool {
        self.kind != SpanKind::Edit
            && (self.worktree == *worktree || self.reached().any(|reached| reached == worktree))
    }

    /// The worktrees of the files that its command names.
    fn reached(&self) -> impl Iterator<Item = &WorktreePath> {
        self.named
            .iter()
            .map(|(file, _)| file)
            .chain(&self.declared.writes)
            .map(|file| &file.worktree)
    }

    fn drop_contents(&mut self) {
        for (_, content) in &mut self.named {
            *content = None;
        }
    }
}

/// The open ones are kept apart, so that a hook's cost does not grow with the commands that have run.
#[derive(Default)]
pub struct Spans {
    open: Vec<Span>,
    /// Commands that have ended, in that order.
    past: VecDeque<Span>,
    ended: u64,
    /// For each worktree, how many spans had ended when its last whole scan began.
    scanned: HashMap<WorktreePath, u64>,
}

/// What is left to do when a command has ended.
#[derive(Default)]
pub struct Ended {
    /// The worktrees of the files that it named.
    pub reached: BTreeSet<WorktreePath>,
    pub stash: Option<PendingStash>,
    /// The first few files that it says it writes.
    pub written: Vec<RepoFile>,
}

impl Spans {
    /// The agent begins `call`, which tells something of its earlier calls.
    pub fn note_call(&mut self, call: &ToolCall) {
        // With no ids, or after a question, the earlier call must have been refused.
        let was_refused = |span: &Span| {
            span.is_of(call)
                || (span.is_of_agent(&call.session, &call.agent) && span.phase == Phase::Asking)
        };
        self.open.retain(|span| !was_refused(span));
        for span in self
            .open
            .iter_mut()
            .filter(|span| span.is_of_agent(&call.session, &call.agent) && !span.may_end_unseen)
        {
            span.phase = Phase::InDoubt;
        }
    }

    fn begin(
        &mut self,
        call: ToolCall,
        kind: SpanKind,
        author: AuthorId,
        worktree: &WorktreePath,
        start: Stamp,
    ) -> &mut Span {
        self.note_call(&call);
        if self.open.len() >= KEPT_SPANS {
            self.open.remove(0);
        }
        self.open.push(Span {
            call,
            kind,
            phase: Phase::Running,
            author,
            worktree: worktree.clone(),
            start,
            end: None,
            serial: 0,
            intents: Vec::new(),
            runs_git: false,
            may_end_unseen: false,
            named: Vec::new(),
            declared: Declared::default(),
            stash: None,
        });
        self.open.last_mut().expect("it was just put there")
    }

    pub fn begin_edit(&mut self, event: &Event, author: AuthorId, at: Stamp, intents: Vec<Intent>) {
        self.begin(
            ToolCall::of(event),
            SpanKind::Edit,
            author,
            &event.worktree,
            at,
        )
        .intents = intents;
    }

    /// `named` has the files that the command names, as they are before it.
    pub fn begin_command(
        &mut self,
        event: &Event,
        author: AuthorId,
        at: Stamp,
        declared: Declared,
        named: Vec<(RepoFile, Content)>,
    ) {
        let with_files = self
            .open
            .iter_mut()
            .rev()
            .filter(|span| !span.named.is_empty());
        for span in with_files.skip(SPANS_WITH_FILES) {
            span.drop_contents();
        }
        let span = self.begin(
            ToolCall::of(event),
            SpanKind::Command,
            author,
            &event.worktree,
            at,
        );
        span.runs_git = ["git", "jkz", "gh "]
            .iter()
            .any(|name| declared.command.contains(name));
        span.declared = declared;
        span.may_end_unseen = event.host.omits_reports;
        span.named = named
            .into_iter()
            .map(|(file, content)| (file, Some(content)))
            .collect();
    }

    fn newest_of(&mut self, call: &ToolCall) -> Option<&mut Span> {
        self.open.iter_mut().rfind(|span| span.is_of(call))
    }

    pub fn expect_stash(&mut self, call: &ToolCall, stash: PendingStash) {
        if let Some(span) = self.newest_of(call) {
            span.stash = Some(stash);
        }
    }

    pub fn note_question(&mut self, call: &ToolCall) {
        if let Some(span) = self.newest_of(call) {
            span.phase = Phase::Asking;
        }
    }

    /// The chat has asked jkz something, so a command that waited for permission is running.
    pub fn note_running(&mut self, session: &SessionId) {
        for span in self
            .open
            .iter_mut()
            .filter(|span| span.call.session == *session && span.phase == Phase::Asking)
        {
            span.phase = Phase::Running;
        }
    }

    fn take(&mut self, is_it: impl Fn(&Span) -> bool) -> Option<Span> {
        let place = self.open.iter().rposition(is_it)?;
        Some(self.open.remove(place))
    }

    /// `millis` is how long the command ran, if the host says.
    pub fn end_command(&mut self, call: &ToolCall, at: Stamp, millis: Option<i64>) -> Ended {
        let Some(mut span) = self.take(|span| span.kind == SpanKind::Command && span.is_of(call))
        else {
            return Ended::default();
        };
        if let (Phase::Asking, Some(millis)) = (span.phase, millis) {
            span.start = span
                .start
                .max(at.plus_millis(millis.saturating_add(500).saturating_neg()));
        }
        let reached = span.reached().cloned().collect();
        let stash = span.stash.take();
        let written = span
            .declared
            .writes
            .iter()
            .take(SPANS_WITH_FILES)
            .cloned()
            .collect();
        self.retire(span, at);
        Ended {
            reached,
            stash,
            written,
        }
    }

    /// Returns what the edit meant to do.
    pub fn end_edit(&mut self, call: &ToolCall) -> Vec<Intent> {
        self.take(|span| span.is_of(call))
            .map(|span| span.intents)
            .unwrap_or_default()
    }

    /// Ends the chat's open edits that say all that they meant to do, and returns that with their author.
    pub fn take_unreported(&mut self, session: &SessionId) -> Vec<(AuthorId, Intent)> {
        let is_one = |span: &mut Span| {
            span.call.session == *session
                && span.call.agent.is_none()
                && span.intents.iter().any(|intent| intent.whole.is_some())
        };
        self.open
            .extract_if(.., is_one)
            .flat_map(|span| {
                span.intents
                    .into_iter()
                    .map(move |intent| (span.author, intent))
            })
            .collect()
    }

    /// The call did not run.
    pub fn cancel(&mut self, call: &ToolCall) {
        self.take(|span| span.is_of(call));
    }

    /// The agent's turn is over, so its calls that are still open will never report. Nor, at the end of the chat's own
    /// turn, will those of its subagents that are in doubt. True if any may have left changes unsettled.
    pub fn cancel_all(&mut self, session: &SessionId, agent: &Option<AgentId>, at: Stamp) -> bool {
        let ended = self.ended;
        while let Some(span) = self.take(|span| {
            span.is_of_agent(session, agent) && span.may_end_unseen && span.phase == Phase::Running
        }) {
            self.retire(span, at);
        }
        let is_over = |span: &mut Span| {
            span.is_of_agent(session, agent)
                || (agent.is_none() && span.call.session == *session && span.is_doubtful())
        };
        self.open
            .extract_if(.., is_over)
            .filter(Span::is_doubtful)
            .count()
            > 0
            || self.ended > ended
    }

    /// The chat has ended, and its running commands with it. Returns the stashes that they may have made.
    pub fn end_all(&mut self, session: &SessionId, at: Stamp) -> Vec<PendingStash> {
        let mut stashes = Vec::new();
        while let Some(mut span) = self.take(|span| span.call.session == *session) {
            if span.kind == SpanKind::Command && span.phase == Phase::Running {
                stashes.extend(span.stash.take());
                self.retire(span, at);
            }
        }
        stashes
    }

    fn retire(&mut self, span: Span, end: Stamp) {
        let span = Span {
            phase: Phase::Running,
            end: Some(end),
            serial: self.ended,
            ..span
        };
        self.ended += 1;
        push_bounded(&mut self.past, KEPT_SPANS, span);
        let mut with_files = self
            .past
            .iter_mut()
            .rev()
            .take(RECENT_SPANS)
            .filter(|span| !span.named.is_empty());
        if let Some(old) = with_files.nth(SPANS_WITH_FILES) {
            old.drop_contents();
        }
        if let Some(old) = self.past.iter_mut().rev().nth(RECENT_SPANS) {
            old.declared = Declared::default();
            old.drop_contents();
        }
    }

    /// A mark to give to [`Self::note_scanned`] once a scan that begins now has ended. None while a call is in doubt:
    /// the scan may then leave changes unsettled, and the guard must go on looking for them.
    pub fn scan_mark(&self, worktree: &WorktreePath) -> Option<u64> {
        let has_doubts = self
            .open
            .iter()
            .any(|span| span.is_doubtful() && span.reaches(worktree));
        (!has_doubts).then_some(self.ended)
    }

    pub fn note_scanned(&mut self, worktree: &WorktreePath, mark: u64) {
        let scanned = self.scanned.entry(worktree.clone()).or_default();
        *scanned = mark.max(*scanned);
    }

    /// The start of the earliest command of an author that `counts` whose changes to `worktree` no scan has seen.
    pub fn unscanned_since(
        &self,
        worktree: &WorktreePath,
        counts: impl Fn(AuthorId) -> bool,
    ) -> Option<Stamp> {
        let scanned = self.scanned.get(worktree).copied().unwrap_or(0);
        let unscanned = self
            .past
            .iter()
            .rev()
            .take_while(|span| span.serial >= scanned)
            .chain(&self.open);
        let relevant = unscanned.filter(|span| {
            span.phase == Phase::Running && span.reaches(worktree) && counts(span.author)
        });
        relevant.map(|span| span.start).min()
    }

    fn edits_of<'a>(&'a self, file: &RepoFile) -> impl Iterator<Item = (&'a Span, &'a Intent)> {
        self.open.iter().filter_map(move |span| {
            Some((
                span,
                span.intents.iter().find(|intent| intent.file == *file)?,
            ))
        })
    }

    /// Whether an edit by a chat other than `except` may have made the file `text` without having reported yet.
    pub fn may_be_editing(
        &self,
        file: &RepoFile,
        except: Option<&SessionId>,
        text: &str,
        now: Stamp,
    ) -> bool {
        self.edits_of(file).any(|(span, intent)| {
            Some(&span.call.session) != except
                && span.holds(now.max(span.start))
                && (span.phase == Phase::Running || intent.shows_in(text))
        })
    }

    pub fn has_edit_of(&self, file: &RepoFile) -> bool {
        self.edits_of(file).next().is_some()
    }

    /// The chats whose open edits of `file` have written what they meant to into `text`.
    pub fn edits_shown_in<'a>(
        &'a self,
        file: &RepoFile,
        text: &str,
    ) -> impl Iterator<Item = (&'a SessionId, AuthorId)> {
        self.edits_of(file)
            .filter(|(_, intent)| intent.shows_in(text))
            .map(|(span, _)| (&span.call.session, span.author))
    }

    /// Whether a recent command has named `file`.
    pub fn was_named(&self, file: &RepoFile) -> bool {
        self.past
            .iter()
            .rev()
            .take(RECENT_SPANS)
            .chain(&self.open)
            .any(|span| span.names(file))
    }

    /// The worktree that a recent command of the chat ran in, if it named this file of another.
    pub fn named_from_elsewhere(
        &self,
        session: &SessionId,
        file: &RepoFile,
    ) -> Option<&WorktreePath> {
        let mut recent = self
            .past
            .iter()
            .rev()
            .take(SPANS_WITH_FILES)
            .chain(&self.open);
        let span = recent.find(|span| span.call.session == *session && span.names(file))?;
        Some(&span.worktree).filter(|own| **own != file.worktree)
    }

    /// The states that `file` was seen in before commands that named it, up to `until`, oldest first.
    pub fn take_seen(&mut self, file: &RepoFile, until: Stamp) -> Vec<Content> {
        let changed = |content: &Content| content.stat.map(|stat| stat.changed);
        let mut seen = Vec::new();
        for span in self
            .past
            .iter_mut()
            .rev()
            .take(RECENT_SPANS)
            .chain(&mut self.open)
        {
            for (_, content) in span.named.iter_mut().filter(|(named, _)| named == file) {
                seen.extend(content.take_if(|content| changed(content) <= Some(until)));
            }
        }
        seen.sort_by_key(changed);
        seen
    }

    /// Whether the author's last step was a stash.
    pub fn has_just_stashed(&self, author: AuthorId) -> bool {
        let last = self
            .open
            .iter()
            .rev()
            .chain(self.past.iter().rev().take(RECENT_SPANS))
            .filter(|span| span.author == author);
        last.take(2)
            .any(|span| span.declared.command.contains("git stash"))
    }

    /// Whether the chat had a command that runs git open at any time from the first of these to the last.
    pub fn was_running_git_between(&self, session: &SessionId, [from, to]: [Stamp; 2]) -> bool {
        let spans = self.past.iter().rev().take(RECENT_SPANS).chain(&self.open);
        spans
            .filter(|span| span.runs_git && span.call.session == *session)
            .any(|span| span.holds(span.start.clamp(from, to)))
    }

    pub fn was_running_git(&self, session: &SessionId, at: Stamp) -> bool {
        self.holding(at)
            .any(|span| span.runs_git && span.call.session == *session)
    }
}

#[cfg(test)]
mod tests;
