//! Whether a chat is working, waiting or idle.

use super::{follow_ended_calls, is_typed};
use crate::model::attention;
use crate::model::chats::Chat;
use crate::model::state::State;
use jkz_proto::event::{Event, EventKind, Origin, Source};
use jkz_proto::reply::{Attention, Happening, State as Doing, Wanted};
use jkz_proto::{SessionId, Time};

/// An event this much older than the chat's last says nothing of what the chat is doing.
const OUTDATED_MILLIS: i64 = 2000;

pub fn set_doing(state: &mut State, event: &Event) {
    let Some(chat) = state.chats.get(&event.session) else {
        return;
    };
    if chat.seen_at > event.at.plus(OUTDATED_MILLIS) && event.at < state.now {
        return;
    }
    // One agent's step does not close the dialog that another has opened.
    let is_a_dialog = matches!(
        event.what,
        EventKind::Asked { .. } | EventKind::Prompted { .. }
    );
    if chat.state == Doing::Waiting && event.agent != chat.asked_by && !is_a_dialog {
        return;
    }
    let doing = match &event.what {
        EventKind::Started {
            source: Source::Compact,
            ..
        }
        | EventKind::Compacted { .. } => {
            state.chats.set_full(&event.session, false, state.now);
            return;
        }
        EventKind::Ended { .. } | EventKind::AgentStopped => return,
        EventKind::Idled if chat.state == Doing::RateLimited => return,
        EventKind::Halted { rate_limited: true } => Doing::RateLimited,
        EventKind::Started { .. }
        | EventKind::Answered { .. }
        | EventKind::Halted { .. }
        | EventKind::Idled => Doing::Idle,
        EventKind::AskedPermission | EventKind::Asked { .. } => Doing::Waiting,
        _ => Doing::Working,
    };
    let asking = asking_after(state, event, chat);
    set_state(state, &event.session, doing);
    state
        .chats
        .set_asking(&event.session, asking, event.agent.clone());
}

fn asking_after(state: &State, event: &Event, chat: &Chat) -> Attention {
    let wanting = |wanted: Wanted, text: &str| attention::wanting(wanted, text, event.at);
    // The question that ended a turn stands until the user speaks, whatever wakes the chat meanwhile.
    let has_asked = chat.state != Doing::Waiting && chat.asking.needs == Some(Wanted::Answer);
    let standing = || {
        if has_asked {
            chat.asking.clone()
        } else {
            Attention::default()
        }
    };
    match &event.what {
        EventKind::Answered { text, .. } => attention::question(text)
            .map_or_else(standing, |question| wanting(Wanted::Answer, question)),
        EventKind::Asked {
            is_question: true,
            text,
        } => wanting(Wanted::Answer, text),
        EventKind::Asked { text, .. } => wanting(Wanted::Permission, text),
        EventKind::AskedPermission if chat.state == Doing::Waiting => chat.asking.clone(),
        EventKind::AskedPermission => wanting(Wanted::Permission, ""),
        EventKind::Prompted { text, origin }
            if *origin == Origin::Jkz || is_typed(state, event, text, *origin) =>
        {
            Attention::default()
        }
        _ => standing(),
    }
}

fn set_state(state: &mut State, session: &SessionId, doing: Doing) {
    if state.chats.set_state(session, doing) {
        state.announce(
            Happening::State,
            session,
            serde_json::json!(doing).as_str().unwrap_or_default(),
        );
    }
}

/// The host's own file has said since `at` that the chat is doing this.
pub fn hear_from_host(state: &mut State, session: &SessionId, doing: Doing, at: Time) {
    let Some(chat) = state.chats.get(session) else {
        return;
    };
    // A host is never idle while it asks for permission, so "idle" must be newer than the question.
    let is_newer = at > chat.seen_at || (chat.state, doing) == (Doing::Waiting, Doing::Idle);
    if is_newer && [Doing::Waiting, Doing::Working].contains(&chat.state) {
        if (chat.state == Doing::Waiting) != (doing == Doing::Waiting) {
            let asking =
                (doing == Doing::Waiting).then(|| attention::wanting(Wanted::Permission, "", at));
            state
                .chats
                .set_asking(session, asking.unwrap_or_default(), None);
        }
        set_state(state, session, doing);
        if doing == Doing::Working {
            state.ownership.calls.note_running(session);
            follow_ended_calls(state);
        } else if doing == Doing::Idle
            && state
                .ownership
                .calls
                .end_turn(session, None, state.epoch + 1)
        {
            follow_ended_calls(state);
        }
    }
}
