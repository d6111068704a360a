//! Looking whether the changes of a waiting handoff have been committed.

use crate::hub::Hub;
use crate::log::log;
use crate::model::finished::{candidates, settle};
use crate::record::scan;
use jkz_proto::WorktreePath;
use std::collections::BTreeSet;

/// Like [`settle`], once the record of those changes is up to date. They may have been committed while jkz was away.
pub fn look(hub: &Hub) {
    let worktrees: BTreeSet<WorktreePath> = hub.with(|state| {
        candidates(state)
            .map(|(_, _, worktree)| worktree.clone())
            .collect()
    });
    for worktree in &worktrees {
        scan::catch_up(hub, worktree).unwrap_or_else(log);
    }
    hub.with(settle);
}
