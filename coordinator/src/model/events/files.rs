//! What an event says about files: which the chat reads, may be changing, and has edited.

use super::Seen;
use crate::model::outbox::{Chore, Round};
use crate::model::ownership::{Account, Boundary, Call, Epoch, ToolCall};
use crate::model::state::State;
use crate::model::{continuing, news};
use jkz_proto::event::{Action, DoneEdit, Event, EventKind};
use jkz_proto::reply::Happening;
use jkz_proto::{RepoFile, SessionId, Time, WorktreePath};
use std::sync::Arc;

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

/// Opens and closes the calls that may be changing files, and takes what they report out of the event.
pub fn track(state: &mut State, event: &mut Event, seen: Option<Seen>) {
    let Seen {
        boundary,
        account,
        fresh,
        ..
    } = seen.unwrap_or_default();
    let (key, session) = (ToolCall::of(event), event.session.clone());
    // The round that follows sends the cookie that begins this epoch.
    let closed = boundary.map_or(state.epoch + 1, |boundary| boundary.began);
    let author = state.ownership.authors.of(&session);
    state.agents.note_event(event, state.now);
    let calls = &mut state.ownership.calls;
    let has_ended_any = match &event.what {
        EventKind::WillEdit { edits } => {
            let has_ended_any = calls.note_next(&key, closed);
            calls
                .begin(key.clone(), author, &event.worktree, boundary, event.at)
                .fresh = fresh;
            for edit in edits {
                calls.announce_edit(&key, &edit.file, edit.change.clone());
            }
            has_ended_any
        }
        EventKind::WillRun {
            command,
            reads_only,
            ..
        } => {
            let has_ended_any = calls.note_next(&key, closed);
            if !reads_only {
                let account = account.unwrap_or_else(|| Account::of_text(command));
                begin_command(state, event, command, boundary, account).fresh = fresh;
            }
            has_ended_any
        }
        EventKind::Edited { .. } => {
            report_edits(state, event, closed);
            true
        }
        EventKind::Ran {
            reads_only: false,
            command,
            millis,
            background,
            failure,
            ..
        } => {
            if !calls.is_open(&key) {
                let since = event.at.plus(millis.unwrap_or(0).saturating_neg());
                let call = calls.begin(key.clone(), author, &event.worktree, None, since);
                call.command = Some(Arc::new(Account::of_text(command)));
            }
            calls.note_outcome(&key, failure.is_none());
            calls.end(
                &key,
                closed,
                millis.map(|millis| (event.at, millis)),
                *background,
            );
            state.ownership.deeds.end_commands(&session, event.at);
            true
        }
        EventKind::AskedPermission | EventKind::Asked { .. } => {
            calls.note_question(&key);
            false
        }
        EventKind::ToolFailed => {
            calls.cancel(&key);
            true
        }
        EventKind::AgentStopped if event.agent.is_some() => {
            state.agents.forget(&session, event.agent.as_ref());
            calls.end_turn(&session, event.agent.as_ref(), closed)
        }
        EventKind::Started { .. }
        | EventKind::Prompted { .. }
        | EventKind::Answered { .. }
        | EventKind::Halted { .. }
        | EventKind::Idled => {
            state.ownership.deeds.end_commands(&session, event.at);
            calls.end_turn(&session, event.agent.as_ref(), closed)
        }
        _ => false,
    };
    if has_ended_any {
        follow_ended_calls(state);
    }
}

/// Asks for the changes of the calls that have just ended to be recorded.
pub fn follow_ended_calls(state: &mut State) {
    for stash in state.ownership.calls.take_stashes() {
        state.ownership.stashes.expect(stash);
    }
    state.outbox.ask(Round::Record);
}

/// Has the worktree's files watched, unless they are.
pub fn want_watched(state: &mut State, worktree: &WorktreePath) {
    if state.ownership.unrecorded.want(worktree) {
        state.outbox.ask(Chore::WatchFiles(worktree.clone()));
    }
}

/// From `since` on, the chat may have made calls that no coordinator has kept in mind.
pub fn suspect_unseen_calls(
    state: &mut State,
    session: &SessionId,
    worktree: &WorktreePath,
    since: Time,
) {
    let key = ToolCall {
        session: session.clone(),
        agent: None,
        id: None,
    };
    let (author, calls) = (
        state.ownership.authors.of(session),
        &mut state.ownership.calls,
    );
    calls
        .begin(key.clone(), author, worktree, None, since)
        .command = Some(Arc::default());
    calls.end(&key, state.epoch + 1, None, false);
}

fn begin_command<'a>(
    state: &'a mut State,
    event: &Event,
    command: &str,
    boundary: Option<Boundary>,
    account: Account,
) -> &'a mut Call {
    let (ownership, mut written) = (&mut state.ownership, Vec::new());
    let author = ownership.authors.of(&event.session);
    for (file, action) in account.reached() {
        match action {
            Action::Stage(_) => ownership.deeds.note_staged(author, file.clone()),
            Action::Index if !file.path.is_top() => {
                ownership.deeds.note_indexed(author, file.clone())
            }
            Action::Commit(_) | Action::Stash(_) | Action::Clean => {}
            _ if !file.path.is_top() => written.push(file.clone()),
            _ => {}
        }
    }
    state.agents.note_files(event, &written, state.now);
    ownership
        .deeds
        .begin_command(&event.session, command, event.at);
    let call = ownership.calls.begin(
        ToolCall::of(event),
        author,
        &event.worktree,
        boundary,
        event.at,
    );
    call.command = Some(Arc::new(account));
    call
}

fn report_edits(state: &mut State, event: &mut Event, closed: Epoch) {
    let key = ToolCall::of(event);
    let EventKind::Edited { edits } = &mut event.what else {
        return;
    };
    let session = &event.session;
    let author = state.ownership.authors.of(session);
    if !state.ownership.calls.is_open(&key) {
        state
            .ownership
            .calls
            .begin(key.clone(), author, &event.worktree, None, Time::default());
    }
    for done in edits {
        let file = &done.file;
        news::tell_of_overlaps(state, file, session);
        news::tell_of_straying(state, session, &event.worktree, file);
        note_continued_work(state, session, file);
        state
            .chats
            .change_work(session, |work| work.note_change(event.at));
        state.announce(Happening::Edited, session, file.path.as_str());
        state.ownership.touches.add(file, author, event.at);
        let (before, after) = (done.before.take(), done.after.take());
        state.ownership.calls.report_edit(
            &key,
            DoneEdit {
                before,
                after,
                ..done.clone()
            },
        );
    }
    state.ownership.calls.end(&key, closed, None, false);
}

/// Notes each owner of the file whose work this chat is continuing.
fn note_continued_work(state: &mut State, session: &SessionId, file: &RepoFile) {
    let owners = state.ownership.owners_of(file).into_keys();
    for owner in owners.cloned().collect::<Vec<_>>() {
        if continuing::follows(state, session, &owner) {
            continuing::note(state, session, &owner, &file.path);
        }
    }
}
