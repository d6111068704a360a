//! Keeping the record small and true: its texts on disk, old losses, removed worktrees and stashes.

use super::changes::record_of;
use crate::hub::Hub;
use crate::log::log;
use crate::model::ownership::{Content, Ledger, Loss, Revision, Step, TextsById};
use crate::model::table::Row;
use jkz_git::{Git, Reader};
use jkz_proto::{RepoFile, Result, Time, WorktreePath};
use jkz_weave::lines::Owner;
use std::sync::atomic::Ordering::Relaxed;

/// Removes the files of versions that no ledger names.
pub fn remove_stray_versions(hub: &Hub) {
    // A ledger that this release cannot read may name any of them.
    if !hub
        .store
        .unreadable()
        .iter()
        .any(|key| key.starts_with(Ledger::KEY))
    {
        let is_used = |id: &_| hub.with(|state| state.ownership.ledgers.texts.is_used(id));
        hub.between_commits(|| hub.versions.keep_only(is_used));
    }
}

/// Where the versions have outgrown their cap, forgets the losses that nobody was told of.
pub fn keep_size_cap(hub: &Hub) -> Result<()> {
    let has_any = |ledger: &Ledger| ledger.losses.iter().any(|loss| loss.quiet);
    let can_shrink = || {
        hub.with(|state| {
            state
                .ownership
                .ledgers
                .all()
                .any(|(_, ledger)| has_any(ledger))
        })
    };
    if hub.versions.exceed(hub.version_cap.load(Relaxed)) && can_shrink() {
        forget_losses(hub, |loss| loss.quiet);
        hub.commit()?;
    }
    Ok(())
}

pub fn forget_losses(hub: &Hub, is_meant: impl Fn(&Loss) -> bool) {
    let files: Vec<RepoFile> = hub.with(|state| {
        let with_such = state
            .ownership
            .ledgers
            .all()
            .filter(|(_, ledger)| ledger.losses.iter().any(&is_meant));
        with_such.map(|(file, _)| file.clone()).collect()
    });
    for file in &files {
        record_of(hub, file).change(|ledger| ledger.losses.retain(|loss| !is_meant(loss)));
    }
}

/// The changes in a worktree that has been removed become losses: nobody owns them, and they return if it does.
pub fn settle_removed_worktrees(hub: &Hub) -> Result<()> {
    let worktrees: Vec<WorktreePath> =
        hub.with(|state| state.ownership.ledgers.worktrees().cloned().collect());
    for worktree in worktrees
        .iter()
        .filter(|worktree| Git::at(worktree.as_str()).is_none())
    {
        // Where the whole project has moved, the next coordinator follows it.
        if !hub.store.is_sound() {
            return Ok(());
        }
        let files: Vec<RepoFile> = hub.with(|state| {
            let changed = state
                .ownership
                .ledgers
                .in_worktree(worktree)
                .filter(|(_, ledger)| !ledger.shares.is_empty());
            changed.map(|(file, _)| file.clone()).collect()
        });
        for file in &files {
            let record = record_of(hub, file);
            let Some(known) = record.open()? else {
                record.change(|ledger| ledger.shares.clear());
                continue;
            };
            let content = Content {
                mode: known.ledger.base.mode,
                bytes: known.base.clone(),
                ..Content::default()
            };
            let removal = Step::new(content, Owner::NOBODY);
            let mut revision = Revision::of(&known);
            revision.take_step(&removal, &TextsById::new());
            let mut revised = revision.finish(Time::now());
            // The notice would offer a recovery, which needs the worktree.
            revised.victims.clear();
            record.install(revised);
        }
    }
    Ok(())
}

/// Gives each new stash to the chats whose work went into it.
pub fn settle_stashes(hub: &Hub) {
    for pending in hub.with(|state| state.ownership.stashes.pending()) {
        let now = hub
            .reader(&pending.worktree)
            .map_or(Ok(Vec::new()), |reader| reader.stashes());
        match now {
            Ok(now) => hub.with(|state| state.ownership.stashes.settle(&pending, &now)),
            Err(failure) => log(failure),
        }
    }
}

pub fn forget_dropped_stashes(hub: &Hub, reader: &Reader) -> Result<()> {
    let known = hub.with(|state| state.ownership.stashes.commits());
    if known.is_empty() {
        return Ok(());
    }
    let now = reader.stashes()?;
    for dropped in known.iter().filter(|commit| !now.contains(commit)) {
        hub.with(|state| state.ownership.stashes.forget(dropped));
    }
    Ok(())
}
