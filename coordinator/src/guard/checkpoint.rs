//! The checkpoint before a command that discards or hides uncommitted work.

use super::targets::{Target, targets};
use crate::checkpoints;
use crate::hub::Hub;
use crate::model::client::Label;
use crate::record::changes::record_where;
use jkz_git::Dirty;
use jkz_proto::event::{Action, Effect, Event, EventKind, Scope};
use jkz_proto::text::slug;
use jkz_proto::{RepoFile, RepoPath, Result};
use std::collections::BTreeSet;
use std::time::Instant;

/// Takes one of each worktree in which the command endangers work. The command starts at `deadline` in any case.
pub fn checkpoint_first(hub: &Hub, event: &Event, deadline: Instant) -> Result<()> {
    let EventKind::WillRun { effects, .. } = &event.what else {
        return Ok(());
    };
    let (mut saved, mut outcome) = (BTreeSet::new(), Ok(()));
    for effect in effects {
        let scope = match effect.action {
            Action::Discard(scope) | Action::Stash(scope) => scope,
            Action::RemoveWorktree => Scope::All,
            Action::Clean => Scope::Untracked,
            _ => continue,
        };
        for target in targets(hub, event, effect)? {
            // Paths that git rejects here, it rejects in the command too.
            let endangered = endangered(&target, effect, scope)
                .inspect_err(|cause| crate::log::log(cause))
                .unwrap_or_default();
            if !endangered.is_empty() && saved.insert(target.worktree.clone()) {
                outcome = outcome.and(save(hub, event, &target, &effect.words, deadline));
            }
            // What is in a ledger before the command can be recovered line by line after it.
            let is_endangered = |file: &RepoFile| {
                file.worktree == target.worktree && endangered.contains(&file.path)
            };
            outcome = outcome.and(record_where(hub, is_endangered, true));
        }
    }
    outcome
}

fn endangered(target: &Target, effect: &Effect, scope: Scope) -> Result<BTreeSet<RepoPath>> {
    let status = target
        .reader
        .git()
        .status_by(|call| call.dir(&target.dir).args(&["--"]).args(&effect.paths))?;
    let reached = status.dirty.iter().filter(|dirty| is_in(scope, dirty));
    Ok(reached
        .filter_map(|dirty| RepoPath::parse(&dirty.path).ok())
        .collect())
}

fn is_in(scope: Scope, dirty: &Dirty) -> bool {
    match scope {
        Scope::Staged => dirty.is_staged(),
        Scope::Unstaged => dirty.differs_on_disk() && !dirty.is_untracked(),
        Scope::Tracked => !dirty.is_untracked(),
        Scope::Untracked => dirty.is_untracked(),
        Scope::All => true,
    }
}

fn save(hub: &Hub, event: &Event, target: &Target, words: &str, deadline: Instant) -> Result<()> {
    let name = checkpoints::stamped(&format!(
        "pre-{}",
        slug(words, if words.starts_with("git") { 2 } else { 1 })
    ));
    let mut checkpoint = checkpoints::blank(hub, &event.session, &target.worktree, name);
    checkpoint.summary = (hub.client.label)(&Label::BeforeCommand(words));
    checkpoints::capture(hub, target.reader.git(), &mut checkpoint)?;
    checkpoint.incomplete = Instant::now() > deadline;
    checkpoints::record(hub, &checkpoint, None)
}
