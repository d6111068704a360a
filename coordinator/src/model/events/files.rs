//! What an event says about files: which the chat reads, may be changing, and has edited.

use super::Seen;
use crate::model::chats::only_tests;
use crate::model::outbox::{Chore, Round};
use crate::model::ownership::{Declared, Edit, Intent, ToolCall};
use crate::model::stamp::Stamp;
use crate::model::state::State;
use crate::model::{continuing, news};
use jkz_proto::event::{Change, DoneEdit, Event, EventKind, PlannedEdit};
use jkz_proto::reply::Happening;
use jkz_proto::{RepoFile, SessionId};
use jkz_weave::lines::AuthorId;

/// This much of an edit's new text is kept, to recognise the edit if it reaches the disk before its report.
const INTENT_CHARS: usize = 4096;

pub fn note_reads(state: &mut State, event: &Event, seen: Option<&Seen>) {
    let files = match &event.what {
        EventKind::Read { files } => files,
        _ => seen.map_or(&[][..], |seen| &seen.read),
    };
    for file in files {
        state.journals.get_mut(&event.session).note_read(file);
        state.interfaces.note_read(&event.session, file);
    }
}

/// Notes when the chat may be changing files, and queues what it reports of them.
pub fn track(state: &mut State, event: &mut Event, seen: Option<Seen>) {
    let seen = seen.unwrap_or_else(|| Seen {
        now: Stamp::of(event.at),
        ..Seen::default()
    });
    let author = state.ownership.authors.of(&event.session);
    if matches!(
        event.what,
        EventKind::WillAsk
            | EventKind::Prompted { .. }
            | EventKind::Answered { .. }
            | EventKind::Halted { .. }
    ) {
        settle_unreported(state, &event.session);
    }
    track_calls(state, event, author, seen);
    state.agents.note_event(event, state.now);
    queue_edits(state, event, author);
}

/// Opens and closes the spans of time in which a tool call may be changing files.
fn track_calls(state: &mut State, event: &Event, author: AuthorId, seen: Seen) {
    let call = ToolCall::of(event);
    let spans = &mut state.ownership.spans;
    match &event.what {
        EventKind::WillEdit { edits } => {
            let mut intents = Vec::new();
            for (at, edit) in edits.iter().enumerate() {
                state.ownership.edits.expect_new(&edit.file, &event.session);
                intents.push(intent(edit, seen.changed.get(at).copied()));
            }
            spans.begin_edit(event, author, seen.now, intents);
        }
        EventKind::WillRun {
            reads_only: true, ..
        } => spans.note_call(&call),
        EventKind::WillRun { command, .. } => {
            state.agents.note_files(event, &seen.writes, state.now);
            let declared = Declared {
                command: command.as_str().into(),
                writes: seen.writes,
                only_tests: only_tests(command),
            };
            spans.begin_command(event, author, seen.now, declared, seen.named);
        }
        EventKind::AgentStopped if event.agent.is_some() => {
            state.agents.forget(&event.session, event.agent.as_ref())
        }
        EventKind::AskedPermission => spans.note_question(&call),
        EventKind::Ran {
            reads_only: false,
            millis,
            ..
        } => end_command(state, event, seen.now, *millis),
        EventKind::ToolFailed => spans.cancel(&call),
        EventKind::Started { .. } | EventKind::Prompted { .. } => {
            spans.cancel_all(&event.session, &event.agent, seen.now);
            state.outbox.ask(Round::Scan(event.worktree.clone()));
        }
        EventKind::Answered { .. } | EventKind::Halted { .. } | EventKind::Idled => {
            let had_open_calls = spans.cancel_all(&event.session, &event.agent, seen.now);
            if had_open_calls {
                state.outbox.ask(Round::Scan(event.worktree.clone()));
            }
        }
        _ => {}
    }
}

/// Closes a command's span, and asks for a scan of each worktree that it may have changed.
fn end_command(state: &mut State, event: &Event, now: Stamp, millis: Option<i64>) {
    let ownership = &mut state.ownership;
    let mut ended = ownership
        .spans
        .end_command(&ToolCall::of(event), now, millis);
    if let Some(stash) = ended.stash {
        ownership.stashes.expect(stash);
    }
    if !ended.written.is_empty() {
        state.outbox.ask(Chore::Record(ended.written));
    }
    ended.reached.insert(event.worktree.clone());
    for worktree in ownership.ledgers.worktrees() {
        if state.worktrees.is_nested(worktree) {
            ended.reached.insert(worktree.clone());
        }
    }
    for worktree in ended.reached {
        state.outbox.ask(Round::Scan(worktree));
    }
}

/// Moves the edits that the event reports, if any, into the queue to be recorded.
fn queue_edits(state: &mut State, event: &mut Event, author: AuthorId) {
    let call = ToolCall::of(event);
    let EventKind::Edited { edits } = &mut event.what else {
        return;
    };
    let session = &event.session;
    let mut intents = state.ownership.spans.end_edit(&call);
    for done in edits {
        let edit = take_edit(done, &mut intents, session, author);
        let file = &done.file;
        news::tell_of_overlaps(state, file, session);
        news::tell_of_straying(state, session, &event.worktree, file);
        note_continued_work(state, session, file);
        state
            .chats
            .change_work(session, |work| work.note_change(event.at));
        state.announce(Happening::Edited, session, file.path.as_str());
        state.ownership.edits.push(file, edit);
        state.ownership.touches.add(file, author, event.at);
    }
    state.outbox.ask(Round::RecordEdits);
}

/// Takes the texts out of a reported edit, and completes them from what was known before it ran.
fn take_edit(
    done: &mut DoneEdit,
    intents: &mut [Intent],
    session: &SessionId,
    author: AuthorId,
) -> Edit {
    let mut earlier = None;
    let mut meant = None;
    if let Some(intent) = intents.iter_mut().find(|intent| intent.file == done.file) {
        earlier = intent.earlier;
        if let Some((before, after)) = intent.whole.take() {
            done.created = before.is_none();
            done.before = before;
            meant = Some(after);
        }
    }
    Edit {
        session: session.clone(),
        author,
        created: done.created,
        before: done.before.take(),
        after: done.after.take(),
        earlier,
        meant,
        is_unreported: false,
    }
}

/// Notes each owner of the file whose work this chat is continuing.
fn note_continued_work(state: &mut State, session: &SessionId, file: &RepoFile) {
    let owners: Vec<SessionId> = state
        .ownership
        .owners_of(file)
        .into_keys()
        .cloned()
        .collect();
    for owner in owners {
        if continuing::follows(state, session, &owner) {
            continuing::note(state, session, &owner, &file.path);
        }
    }
}

/// Queues the chat's edits that were never reported. Each is recorded only if the disk has exactly its intended text.
pub fn settle_unreported(state: &mut State, session: &SessionId) {
    for (author, intent) in state.ownership.spans.take_unreported(session) {
        let Some((before, after)) = intent.whole else {
            continue;
        };
        let edit = Edit {
            session: session.clone(),
            author,
            created: before.is_none(),
            before,
            after: Some(after),
            earlier: intent.earlier,
            meant: None,
            is_unreported: true,
        };
        state.ownership.edits.push(&intent.file, edit);
        state.outbox.ask(Round::RecordEdits);
    }
}

fn intent(edit: &PlannedEdit, earlier: Option<Stamp>) -> Intent {
    let text = match &edit.change {
        Change::Write { content: text }
        | Change::Rewrite { after: text, .. }
        | Change::Replace { new: text, .. }
            if !text.is_empty() =>
        {
            Some(text.chars().take(INTENT_CHARS).collect())
        }
        _ => None,
    };
    let whole = match &edit.change {
        Change::Rewrite { before, after } => Some((before.clone(), after.clone())),
        _ => None,
    };
    Intent {
        file: edit.file.clone(),
        earlier,
        text,
        whole,
    }
}
