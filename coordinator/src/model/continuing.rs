//! Going on with an ended chat's changes, with no load.

use super::ownership::{Ledger, Predecessor};
use super::state::State;
use super::takeover::loaded_from;
use jkz_proto::reply::Notice;
use jkz_proto::{RepoPath, SessionId};
use jkz_weave::lines::AuthorId;

/// Whether `session` began after `other` had ended, as the next chat does.
pub fn follows(state: &State, session: &SessionId, other: &SessionId) -> bool {
    let chats = state.chats.get(session).zip(state.chats.get(other));
    chats.is_some_and(|(chat, earlier)| {
        earlier.ended.is_some() && earlier.died_at.unwrap_or(earlier.seen_at) <= chat.started_at
    })
}

/// Whether `session` comes after the ended chat `other`, or has gone on with its work.
pub fn is_successor(state: &State, session: &SessionId, other: &SessionId) -> bool {
    follows(state, session, other) || state.handoffs.has_continued(session, other)
}

/// The ended chats whose changes in this ledger a change by `actor` may continue.
pub fn predecessors(state: &State, ledger: &Ledger, actor: AuthorId) -> Vec<Predecessor> {
    let authors = &state.ownership.authors;
    let Some(session) = authors.holder(actor) else {
        return Vec::new();
    };
    let ended = state
        .ownership
        .owners(ledger)
        .into_keys()
        .filter(|other| *other != session && !state.chats.is_live(other));
    ended
        .map(|other| Predecessor {
            author: authors.of(other),
            by_its_successor: is_successor(state, session, other),
        })
        .collect()
}

/// `session` goes on with the work that `ended` left in `path`. It hears of that chat's handoff once.
pub fn note(state: &mut State, session: &SessionId, ended: &SessionId, path: &RepoPath) {
    let has_loaded_it =
        loaded_from(state, session).is_some_and(|chat| state.handoffs.was_cleared_for(chat, ended));
    if state.handoffs.note_continued(session, ended) && !has_loaded_it {
        let token = state.handoffs.lineage(ended).latest.clone();
        state.tell(
            session,
            Notice::Continued {
                of: state.chats.chat_ref(ended),
                token,
                path: path.clone(),
            },
        );
    }
}
