//! A handoff that names nothing more to do stops waiting once its chat's changes are committed.

use crate::hub::Hub;
use crate::log::log;
use crate::ownership::{Doubt, edits, scan};
use crate::state::State;
use jkz_proto::{RepoFile, SessionId, Token, WorktreePath};
use std::collections::BTreeSet;

/// So many files of each such handoff are compared with the disk. Any other is left to the next scan.
const CHECKED_FILES: usize = 50;

/// Each such handoff, with the chat that holds its changes now and their worktree.
fn candidates(state: &State) -> impl Iterator<Item = (&Token, &SessionId, &WorktreePath)> {
    state
        .handoffs
        .waiting_for_changes()
        .filter_map(|(view, changes)| {
            let session = view.session.as_ref()?;
            // A live chat's save of no changes may be of what it is about to do.
            let may_be_finished = changes.existed || !state.chats.is_live(session);
            let holder = state
                .ownership
                .authors
                .holder(changes.author)
                .unwrap_or(session);
            may_be_finished.then_some((&view.token, holder, view.worktree.as_ref()?))
        })
}

pub fn needs_a_look(state: &State) -> bool {
    candidates(state).next().is_some()
}

/// Ends the wait of each handoff that the record shows to be finished.
pub fn settle(state: &mut State) {
    let ownership = &state.ownership;
    let mut finished: Vec<(Token, &SessionId)> = candidates(state)
        .filter(|(_, holder, worktree)| !ownership.may_have_changes(holder, worktree))
        .map(|(token, holder, _)| (token.clone(), holder))
        .collect();
    // Changes that have vanished, as into a stash, were not committed.
    finished.retain(|(_, holder)| ownership.files_lost_by(holder).next().is_none());
    for token in finished
        .into_iter()
        .map(|(token, _)| token)
        .collect::<Vec<_>>()
    {
        state.handoffs.set_waiting(&token, false);
        state.outbox.redraw();
    }
}

/// Like [`settle`], once the record of those changes is up to date. They may have been committed while jkz was away.
pub fn look(hub: &Hub) {
    if !hub.with(|state| needs_a_look(state)) {
        return;
    }
    edits::record_all(hub);
    let files: Vec<RepoFile> = hub.with(|state| {
        let ownership = &state.ownership;
        let lost = |holder| {
            ownership
                .files_of(holder)
                .next()
                .is_none()
                .then(|| ownership.files_lost_by(holder))
                .into_iter()
                .flatten()
        };
        candidates(state)
            .flat_map(|(_, holder, _)| {
                state
                    .ownership
                    .files_of(holder)
                    .chain(lost(holder))
                    .take(CHECKED_FILES)
            })
            .cloned()
            .collect()
    });
    scan::recheck(hub, &files, Doubt::Wait);
    let unscanned: BTreeSet<WorktreePath> = hub.with(|state| {
        let ownership = &state.ownership;
        let is_open = |holder, worktree| {
            ownership.files_of(holder).next().is_none() && ownership.is_unscanned(holder, worktree)
        };
        candidates(state)
            .filter(|(_, holder, worktree)| is_open(holder, worktree))
            .map(|(_, _, at)| at.clone())
            .collect()
    });
    for (worktree, reader) in unscanned
        .iter()
        .filter_map(|worktree| Some((worktree, hub.reader(worktree)?)))
    {
        scan::scan(hub, &reader, worktree, Doubt::Wait)
            .map(drop)
            .unwrap_or_else(log);
    }
    hub.with(settle);
}
