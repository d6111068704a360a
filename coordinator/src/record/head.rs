//! Following HEAD.

use super::commits::note_commits;
use crate::hub::Hub;
use crate::model::news;
use crate::model::outbox::Round;
use crate::model::stamp::Stamp;
use jkz_git::{Git, Head};
use jkz_proto::{SessionId, WorktreePath};

/// Reads where HEAD is, and tells the state.
pub fn check_head(hub: &Hub, worktree: &WorktreePath) {
    if let Some(git) = Git::at(worktree.as_str()) {
        note_head(hub, worktree, &git);
    }
}

/// Like [`check_head`], for the loop. Where only git can read the refs, that is left to a round.
pub fn check_head_quickly(hub: &Hub, worktree: &WorktreePath) {
    let Some(git) = Git::at(worktree.as_str()) else {
        return;
    };
    if git.dirs.common.join("reftable").exists() {
        hub.with(|state| state.outbox.ask(Round::Refs(worktree.clone())));
    } else {
        note_head(hub, worktree, &git);
    }
}

fn note_head(hub: &Hub, worktree: &WorktreePath, git: &Git) {
    let head = git.head();
    let known = hub.with(|state| state.worktrees.head(worktree).cloned());
    // A rebase passes through many commits; only where it ends is news.
    if known
        .as_ref()
        .is_some_and(|known| *known == head || git.operation() == Some("rebase"))
    {
        return;
    }
    let (movers, may_undo) = match hub.with(|state| state.operations.mover(worktree, &head)) {
        Some(mover) => (vec![mover], false),
        None => infer_movers(hub, worktree, git, known, &head),
    };
    hub.with(|state| {
        if news::head_is(state, worktree, head, movers, may_undo) {
            state.outbox.ask(Round::Predict);
        }
    });
}

/// The chats that were running git as HEAD moved, and whether it moved other than by commits.
fn infer_movers(
    hub: &Hub,
    worktree: &WorktreePath,
    git: &Git,
    known: Option<Head>,
    head: &Head,
) -> (Vec<SessionId>, bool) {
    let branch = git
        .dirs
        .common
        .join("refs/heads")
        .join(head.branch.as_deref().unwrap_or_default());
    let files = [git.dirs.own.join("HEAD"), branch]
        .into_iter()
        .filter_map(|file| std::fs::metadata(file).ok());
    let moved_at = files
        .filter(|found| found.is_file())
        .map(|found| Stamp::changed(&found).time())
        .max()
        .unwrap_or_default();
    let only_commits = known
        .is_none_or(|known| note_commits(hub, worktree, git, known.commit.as_deref(), moved_at));
    let movers = hub.with(|state| {
        let mut chats = state.chats.live_in(worktree);
        chats.retain(|chat| state.ownership.deeds.was_running_git(chat, [moved_at; 2]));
        chats
    });
    (movers, !only_commits)
}
