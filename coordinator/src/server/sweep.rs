//! The hourly round that removes what is too old, or does not fit the size cap.

use crate::checkpoints;
use crate::handlers::handoffs::forget::forget_turns;
use crate::hub::Hub;
use crate::model::checkpoints::{Retention, expired};
use crate::model::retention;
use crate::operations;
use crate::record::{origins, upkeep, views};
use crate::store::migrate;
use jkz_git::{Git, Reader};
use jkz_proto::names::text_path;
use jkz_proto::time::DAY;
use jkz_proto::{Result, Time};
use jkz_system::settings::Settings;
use std::sync::atomic::Ordering::Relaxed;

pub fn sweep(hub: &Hub) -> Result<()> {
    let worktrees = hub.with(|state| state.chats.live_worktrees());
    let reader = [hub.project.top()]
        .iter()
        .chain(&worktrees)
        .find_map(|worktree| hub.reader(worktree));
    let git = reader.as_deref().map(Reader::git);
    let settings = settings_of_all_worktrees(hub, git)?;
    let most =
        |setting: fn(&Settings) -> i64| settings.iter().map(setting).max().unwrap_or_default();
    let days_ago = |days: i64| Time::now().plus(-days * DAY);

    let cutoff = days_ago(most(|settings| settings.retention_days));
    for session in hub.with(|state| retention::sweep(state, cutoff)) {
        forget_turns(hub, &session)?;
    }
    origins::forget(hub, |_, since| since < cutoff)?;
    crate::handlers::day::forget(hub, |at, _| at < cutoff)?;
    operations::forget_old(hub, cutoff)?;
    upkeep::settle_removed_worktrees(hub)?;
    upkeep::forget_losses(hub, |loss| loss.at < cutoff);
    upkeep::remove_stray_versions(hub);

    // Recorded versions and automatic checkpoints share the cap. What no chat could get back otherwise stays.
    let cap = most(|settings| settings.checkpoint_max_mib) as u64 * (1 << 20);
    hub.version_cap.store(cap, Relaxed);
    if hub.versions.bytes() > cap {
        upkeep::keep_size_cap(hub)?;
    }
    let cutoff = days_ago(most(|settings| settings.checkpoint_days));
    let retention = Retention {
        cutoff,
        bytes: cap.saturating_sub(hub.versions.bytes()),
    };
    for checkpoint in expired(&checkpoints::list(hub)?, &retention) {
        checkpoints::remove(hub, git, checkpoint)?;
    }
    views::remove_finished(hub, Some(cap.saturating_sub(hub.versions.bytes())));
    if let Some(reader) = &reader {
        views::remove_scratch_worktrees(reader.git());
        upkeep::forget_dropped_stashes(hub, reader)?;
        migrate::release_old_blobs(&hub.store, reader.git())?;
    }
    Ok(())
}

/// The worktrees share one store, so the most generous of their settings holds.
fn settings_of_all_worktrees(hub: &Hub, git: Option<&Git>) -> Result<Vec<Settings>> {
    let worktrees = git.map(Git::worktrees).transpose()?.unwrap_or_default();
    let dirs = worktrees
        .iter()
        .map(|found| text_path(&found.path))
        .chain([hub.project.worktree.clone()]);
    Ok(dirs.map(|dir| Settings::load(&dir)).collect())
}
