//! Looking whether the changes of a waiting handoff have been committed.

use crate::hub::Hub;
use crate::log::log;
use crate::model::finished::{candidates, needs_a_look, settle};
use crate::model::ownership::PendingCallPolicy;
use crate::record::{edits, scan};
use jkz_proto::{RepoFile, WorktreePath};
use std::collections::BTreeSet;

/// So many files of each such handoff are compared with the disk. Any other is left to the next scan.
const CHECKED_FILES: usize = 50;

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
    scan::recheck(hub, &files, PendingCallPolicy::Wait);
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
        scan::scan(hub, &reader, worktree, PendingCallPolicy::Wait)
            .map(drop)
            .unwrap_or_else(log);
    }
    hub.with(settle);
}
