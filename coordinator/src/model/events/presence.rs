//! Whether an event counts, and what it says about which chat runs in which process.

use super::is_typed;
use crate::model::lifecycle;
use crate::model::state::State;
use jkz_proto::ChatName;
use jkz_proto::event::{Event, EventKind, Source};
use jkz_proto::record::Ending;

/// Registers the event's chat if it should be. False if the event is to be passed over.
pub fn admit(state: &mut State, event: &Event, on_time: bool) -> bool {
    let session = &event.session;
    let is_known = state.chats.get(session).is_some();
    if is_known && !state.journals.get_mut(session).is_new(event.id) {
        return false;
    }
    if !is_known && matches!(event.what, EventKind::Ended { .. }) {
        return false;
    }
    if !shows_presence(state, event, on_time) {
        return true;
    }
    // A subagent may work in a worktree of its own while its chat stays where it is.
    let worktree = match state.chats.worktree_of(session) {
        Some(own) if event.agent.is_some() => own.clone(),
        _ => event.worktree.clone(),
    };
    let now = state.now;
    if !on_time {
        state.now = event.at;
    }
    let registered = lifecycle::register(state, session, &worktree);
    state.now = now;
    if registered.is_err() {
        return false;
    }
    if !is_known {
        state.journals.get_mut(session).is_new(event.id);
    }
    state.chats.set_host(session, &event.host);
    if let Some(file) = &event.state_file {
        state.chats.set_state_file(session, file);
    }
    bind_process(state, event);
    if let Some(title) = event.title.as_deref().and_then(ChatName::from_title) {
        state.chats.set_title(session, &title);
    }
    true
}

/// Binds the event's process to its chat. A chat that the process held before has been cleared or switched away from.
fn bind_process(state: &mut State, event: &Event) {
    let Some(process) = event.process else {
        return;
    };
    let session = &event.session;
    let shared = event.host.shares_process;
    let earlier = state
        .bindings
        .find(process, session, shared)
        .map(|bound| bound.session.clone());
    lifecycle::bind(state, process, session, shared);
    if let Some(earlier) = earlier
        && earlier != *session
    {
        let how = match event.what {
            EventKind::Started {
                source: Source::Clear,
                ..
            } => Ending::Cleared,
            _ => Ending::Switched,
        };
        lifecycle::pass_process(state, process, &earlier, session, how);
    }
}

/// Whether the event shows that its chat is there now. A chat's last hooks may arrive after its end.
fn shows_presence(state: &State, event: &Event, on_time: bool) -> bool {
    let Some(chat) = state.chats.get(&event.session) else {
        return true;
    };
    if !on_time && event.at < chat.seen_at {
        return false;
    }
    if let EventKind::Started { source, .. } = event.what {
        return !(source == Source::Compact && chat.ended == Some(Ending::Quit));
    }
    let bound = event.process.and_then(|process| {
        state
            .bindings
            .find(process, &event.session, event.host.shares_process)
    });
    if bound.is_some_and(|bound| bound.session != event.session) {
        return false;
    }
    match (chat.ended, &event.what) {
        (None, _) => bound.is_none_or(|bound| !bound.left),
        (Some(Ending::Quit), EventKind::Edited { .. }) => true,
        (Some(Ending::Quit), EventKind::Prompted { text, origin }) => {
            is_typed(state, event, text, *origin)
        }
        (Some(Ending::Quit), _) => false,
        (Some(Ending::Stale | Ending::Lost), what) => !matches!(what, EventKind::Ended { .. }),
        (Some(_), what) => matches!(
            what,
            EventKind::Prompted { .. } | EventKind::WillEdit { .. } | EventKind::WillRun { .. }
        ),
    }
}
