//! Forgetting, on request and by age.

use super::claiming;
use super::handoffs::snapshot_key;
use super::state::State;
use jkz_proto::{SessionId, Time, Token};
use std::collections::BTreeSet;

pub fn forget_handoff(state: &mut State, token: &Token) {
    if state.handoffs.forget(token) {
        state.outbox.delete(snapshot_key(token));
        state.outbox.redraw();
    }
}

/// Removes an ended chat, all but its turns. Its uncommitted lines become nobody's.
pub fn forget_chat(state: &mut State, session: &SessionId) {
    claiming::release(state, session, None);
    state.claims.take_lapsed(session);
    state.chats.forget(session);
    state.bindings.forget(session);
    state.crons.forget(session);
    state.handoffs.forget_lineage(session);
    state.ownership.authors.forget(session);
    state.forget_recalled(session);
}

/// Removes chats and automatic handoffs from before `cutoff`, unless something that stays descends from them.
/// Returns those chats.
pub fn sweep(state: &mut State, cutoff: Time) -> Vec<SessionId> {
    for token in state
        .handoffs
        .expired(cutoff, state.chats.live().map(|(session, _)| session))
    {
        forget_handoff(state, &token);
    }
    let with_handoffs: BTreeSet<&SessionId> = state.handoffs.sessions().collect();
    let is_needed = |session| {
        with_handoffs.contains(session)
            || state.has_parked(session)
            || state.ownership.files_of(session).next().is_some()
    };
    let old = state
        .chats
        .all()
        .filter(|(_, chat)| chat.ended.is_some() && chat.seen_at < cutoff);
    let gone: Vec<SessionId> = old
        .map(|(session, _)| session)
        .filter(|session| !is_needed(session))
        .cloned()
        .collect();
    for session in &gone {
        forget_chat(state, session);
    }
    state.crons.forget_orphans_from_before(cutoff);
    state.ownership.touches.forget_before(cutoff);
    state.branches.forget_before(cutoff);
    gone
}
