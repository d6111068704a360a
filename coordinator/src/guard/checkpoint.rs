//! The checkpoint before a command that discards or hides uncommitted work.

use super::targets::{Target, targets};
use crate::checkpoints;
use crate::hub::Hub;
use crate::model::client::Label;
use crate::record::changes::record_where;
use jkz_git::Dirty;
use jkz_proto::event::{Action, Event, EventKind, Scope};
use jkz_proto::text::slug;
use jkz_proto::{RepoFile, RepoPath, Result};
use std::collections::BTreeSet;
use std::time::Instant;

const FEW_EFFECTS: usize = 16;

/// Takes one of each worktree in which the command endangers work. The command starts at `deadline` in any case.
pub fn checkpoint_first(hub: &Hub, event: &Event, deadline: Instant) -> Result<()> {
    let EventKind::WillRun { effects, .. } = &event.what else {
        return Ok(());
    };
    let (mut seen, mut saved, mut outcome) = (BTreeSet::new(), BTreeSet::new(), Ok(()));
    // For many effects, one status of the whole worktree is quicker than one for each.
    let is_long = effects.len() > FEW_EFFECTS;
    for effect in effects {
        let scope = match effect.action {
            Action::Discard(scope) | Action::Stash(scope) => scope,
            Action::RemoveWorktree => Scope::All,
            Action::Clean => Scope::Untracked,
            _ => continue,
        };
        for target in targets(hub, event, effect)? {
            if is_long && !seen.insert(target.worktree.clone()) {
                continue;
            }
            let (paths, scope) = if is_long {
                (&[][..], Scope::All)
            } else {
                (&effect.paths[..], scope)
            };
            // Paths that git rejects here, it rejects in the command too.
            let endangered = endangered(&target, paths, scope)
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

fn endangered(target: &Target, paths: &[String], scope: Scope) -> Result<BTreeSet<RepoPath>> {
    let status = target
        .reader
        .git()
        .status_by(|call| call.dir(&target.dir).args(&["--"]).args(paths))?;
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
