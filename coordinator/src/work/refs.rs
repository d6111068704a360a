//! Following HEAD and the stash.

use crate::hub::{Hub, lock};
use crate::state::{Stamp, State};
use jkz_git::Git;
use std::sync::Mutex;

/// Gives each new stash to the chats whose work went into it.
pub fn note_stashes(hub: &Hub) {
    // A guard that finds no note left must wait for the scan that has taken it.
    static NOTING: Mutex<()> = Mutex::new(());
    let _noting = lock(&NOTING);
    for (worktree, before, hands) in hub.with(State::take_stash_notes) {
        let Some(now) = Git::at(&worktree).map(|git| git.stashes()) else { continue };
        hub.with(|state| {
            for gone in state.stashes.keys().filter(|commit| !now.contains(commit)).cloned().collect::<Vec<_>>() {
                state.stashes.remove(&gone);
            }
            now.iter()
                .filter(|commit| !before.contains(commit))
                .for_each(|commit| state.stashes.insert(commit, hands.clone()));
        });
    }
}

/// Reads where HEAD is, and tells the state. True if it has moved.
pub fn check_head(hub: &Hub, worktree: &str) -> bool {
    let Some(git) = Git::at(worktree) else { return false };
    let head = git.head();
    // A rebase passes through many commits; only where it ends is news.
    let known = hub.with(|state| state.heads.get(worktree).cloned());
    if known.is_some_and(|known| known == head || git.operation() == Some("rebase")) {
        return false;
    }
    let branch = git.dirs.common.join("refs/heads").join(head.branch.as_deref().unwrap_or_default());
    let times = [git.dirs.own.join("HEAD"), branch]
        .map(|file| std::fs::metadata(file).ok().filter(|found| found.is_file()).map(|found| Stamp::changed(&found)));
    hub.with(|state| state.head_is(worktree, head, times.into_iter().flatten().max().unwrap_or_default()))
}
