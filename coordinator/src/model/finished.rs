//! A handoff that names nothing more to do stops waiting once its chat's changes are committed.

use super::state::State;
use jkz_proto::reply::SnapshotRef;
use jkz_proto::{SessionId, Token, WorktreePath};

/// Each such handoff, with the chat that holds its changes now and their worktree.
pub fn candidates(state: &State) -> impl Iterator<Item = (&Token, &SessionId, &WorktreePath)> {
    state
        .handoffs
        .waiting_for_changes()
        .filter_map(|(brief, changes)| {
            let session = brief.session.as_ref()?;
            // A live chat's save of no changes may be of what it is about to do.
            let may_be_finished = changes.existed || !state.chats.is_live(session);
            let holder = state
                .ownership
                .authors
                .holder(changes.author)
                .unwrap_or(session);
            may_be_finished.then_some((&brief.token, holder, brief.worktree.as_ref()?))
        })
}

pub fn needs_a_look(state: &State) -> bool {
    candidates(state).next().is_some() || on_branches(state).next().is_some()
}

/// The waiting handoffs of ended chats whose work may have been merged.
pub fn on_branches(state: &State) -> impl Iterator<Item = &SnapshotRef> {
    const LOOKED_AT: usize = 8;
    let is_on_one = |brief: &&SnapshotRef| {
        let Some((session, worktree)) = brief.session.as_ref().zip(brief.worktree.as_ref()) else {
            return false;
        };
        let has_sent = state
            .branches
            .sent_by(state.ownership.authors.all_of(session), worktree)
            .next()
            .is_some();
        !state.chats.is_live(session)
            && (has_sent
                || brief
                    .branch
                    .as_deref()
                    .is_some_and(|branch| !["main", "master"].contains(&branch)))
    };
    state.handoffs.waiting().filter(is_on_one).take(LOOKED_AT)
}

/// Ends the wait of each handoff that the record shows to be finished.
pub fn settle(state: &mut State) {
    let ownership = &state.ownership;
    let mut finished: Vec<(Token, &SessionId)> = candidates(state)
        .filter(|(_, holder, worktree)| !ownership.may_have_changes(holder, worktree))
        .map(|(token, holder, _)| (token.clone(), holder))
        .collect();
    // Changes that have vanished, as into a stash, or that are parked were not committed.
    finished.retain(|(_, holder)| {
        ownership.files_lost_by(holder).next().is_none()
            && !ownership
                .stashes
                .has_any_of(ownership.authors.all_of(holder))
            && !state.has_parked(holder)
    });
    for token in finished
        .into_iter()
        .map(|(token, _)| token)
        .collect::<Vec<_>>()
    {
        state.handoffs.set_waiting(&token, false);
        state.outbox.redraw();
    }
}
