//! Whether a chat is working, waiting or idle.

use super::follow_ended_calls;
use crate::model::state::State;
use jkz_proto::event::{Event, EventKind, Source};
use jkz_proto::reply::{Happening, State as Doing};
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
    let doing = match &event.what {
        EventKind::Started {
            source: Source::Compact,
            ..
        }
        | EventKind::Compacted { .. }
        | EventKind::Ended { .. }
        | EventKind::AgentStopped => return,
        EventKind::Idled if chat.state == Doing::RateLimited => return,
        EventKind::Halted { rate_limited: true } => Doing::RateLimited,
        EventKind::Started { .. }
        | EventKind::Answered { .. }
        | EventKind::Halted { .. }
        | EventKind::Idled => Doing::Idle,
        EventKind::AskedPermission => Doing::Waiting,
        _ => Doing::Working,
    };
    set_state(state, &event.session, doing);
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
