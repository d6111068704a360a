//! What an event adds to its chat's journal: turns, tasks, and what the chat is working on.

use super::is_typed;
use crate::model::chats::Prompt;
use crate::model::claiming;
use crate::model::handoffs::TurnOwner;
use crate::model::state::State;
use jkz_proto::event::{Event, EventKind, Origin};
use jkz_proto::record::Turn;
use jkz_proto::reply::Happening;

pub fn record(state: &mut State, event: &Event) {
    let session = &event.session;
    match &event.what {
        // Talking to jkz is not part of the work.
        EventKind::Prompted {
            origin: Origin::Jkz | Origin::JkzLoad,
            ..
        } => drop(state.journals.get_mut(session).end_turn()),
        EventKind::Prompted { text, origin } => {
            let typed = is_typed(state, event, text, *origin);
            record_prompt(
                state,
                event,
                &Prompt {
                    text,
                    at: event.at,
                    typed,
                },
            );
        }
        EventKind::Answered {
            text, background, ..
        } => {
            let journal = state.journals.get_mut(session);
            if let Some(background) = background {
                journal.background.clone_from(background);
            }
            if journal.task_in_progress().is_none() {
                state.chats.return_to_work(session);
            }
            if let Some((number, turn)) = journal.end_turn() {
                state.outbox.put(
                    TurnOwner::Chat(session.clone()).key(number),
                    &Turn {
                        answer: text.clone(),
                        ..turn
                    },
                );
            }
        }
        what => {
            let journal = state.journals.get_mut(session);
            journal.record(what, event.at, state.worktrees.git_state(&event.worktree));
            if matches!(
                what,
                EventKind::TaskChanged { .. } | EventKind::TasksListed { .. }
            ) {
                let done = journal.tasks.iter().filter(|task| !task.is_open()).count();
                state
                    .chats
                    .set_task_counts(session, done, journal.tasks.len());
                if let Some(task) = journal.task_in_progress() {
                    state.chats.set_doing(session, &task.content);
                }
            }
        }
    }
}

fn record_prompt(state: &mut State, event: &Event, prompt: &Prompt) {
    let session = &event.session;
    let journal = state.journals.get_mut(session);
    // Talk alone does not bring a save or an edit up to date.
    if state.handoffs.lineage(session).last_save.is_none() && !journal.has_edits() {
        journal.note_time(event.at, state.worktrees.git_state(&event.worktree));
    }
    let (number, turn) = journal.begin_turn(prompt);
    state
        .outbox
        .put(TurnOwner::Chat(session.clone()).key(number), &turn);
    let has_task = journal.task_in_progress().is_some();
    if prompt.typed {
        note_request(state, event, prompt, number);
    }
    if prompt.typed && !has_task {
        if prompt.is_telling() {
            state.chats.set_doing(session, prompt.text);
        } else {
            state.chats.set_doing_if_unknown(session, prompt.text);
        }
    }
    state.announce(Happening::Prompted, session, prompt.text);
}

/// Notes a typed prompt as the request that the chat's next changes are for.
fn note_request(state: &mut State, event: &Event, prompt: &Prompt, turn: u32) {
    let session = &event.session;
    let doing = match state.chats.get(session) {
        Some(chat) => chat.description().to_owned(),
        None => String::new(),
    };
    // "Go on" after a load asks for what the handoff is about.
    let text = if prompt.is_telling() || doing.is_empty() || turn > 1 {
        prompt.text
    } else {
        &doing
    };
    let is_finished =
        prompt.is_telling() && !state.ownership.may_have_changes(session, &event.worktree);
    let issues = claiming::issues_to_work_on(prompt.text);
    state.chats.change_work(session, |work| {
        if is_finished {
            work.note_finished();
        }
        work.note_prompt(text, turn, prompt.at, issues);
    });
}
