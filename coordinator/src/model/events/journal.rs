//! What an event adds to its chat's journal: turns, tasks, and what the chat is working on.

use super::is_typed;
use crate::model::chats::{Prompt, is_a_task, is_telling, label};
use crate::model::handoffs::TurnOwner;
use crate::model::state::State;
use crate::model::{attention, claiming, day};
use jkz_proto::event::{Event, EventKind, Origin};
use jkz_proto::record::Turn;
use jkz_proto::reply::Happening;

pub fn record(state: &mut State, event: &Event) {
    let session = &event.session;
    match &event.what {
        // Talking to jkz is not part of the work.
        EventKind::Prompted {
            origin: origin @ (Origin::Jkz | Origin::JkzLoad),
            ..
        } => {
            let journal = state.journals.get_mut(session);
            journal.began_with_a_load |= *origin == Origin::JkzLoad && journal.turns == 0;
            journal.end_turn();
        }
        // A message that reaches a chat at work is a part of that turn, whose answer is still to come.
        EventKind::Prompted {
            origin: Origin::Other,
            ..
        } if state.journals.get(session).open_turn.is_some() => {}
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
            journal.has_asked = attention::question(text).is_some();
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
            day::note_command(state, event);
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
        let task = task_of(state, event, prompt);
        day::note_task(state, event, &task);

        if !has_task {
            state.chats.set_doing(session, &task);
        }
        note_request(state, event, prompt, task, number);
    }
    state.announce(Happening::Prompted, session, prompt.text);
}

/// The work that the prompt is about, in a few words. An answer, an addition or a chore leaves that as it was.
fn task_of(state: &State, event: &Event, prompt: &Prompt) -> String {
    let known = state
        .chats
        .get(&event.session)
        .map(|chat| chat.description())
        .unwrap_or_default();
    let is_an_answer =
        state.journals.get(&event.session).has_asked && prompt.text.split_whitespace().count() <= 8;
    let is_new = is_a_task(prompt.text) && !is_an_answer;
    if is_new || known.is_empty() || (!is_telling(known) && prompt.is_telling()) {
        label(prompt.text)
    } else {
        known.to_owned()
    }
}

/// Notes a typed prompt as the request that the chat's next changes are for.
fn note_request(state: &mut State, event: &Event, prompt: &Prompt, task: String, turn: u32) {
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
        work.note_prompt(text, task, turn, prompt.at, issues);
    });
}
