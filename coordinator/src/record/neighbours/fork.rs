//! Working out where a worktree's commits leave the default branch, and what that has gained since.

use super::base;
use crate::hub::Hub;
use crate::model::forks::{Behind, Fork};
use crate::record::merged::is_merged;
use jkz_git::{Git, Reader};
use jkz_proto::{CommitId, RepoPath, Result, WorktreePath};
use std::collections::BTreeSet;
use std::sync::OnceLock;

/// A squashed base is looked for among so many of a branch's commits.
const STACKED_COMMITS: &str = "--max-count=12";
/// A branch whose name begins so is not meant to follow the default branch.
const LASTING: [&str; 5] = ["release", "stable", "maint", "backport", "gh-pages"];

pub fn of(hub: &Hub, reader: &Reader, worktree: &WorktreePath, head: CommitId) -> Result<Fork> {
    let (git, own) = (reader.git(), reader.head());
    let mut bases = base::known(hub, git);
    bases.retain(|(name, _)| *name != own.ref_name());
    let mut tips = Vec::from_iter(
        bases
            .into_iter()
            .filter_map(|(name, _)| git.read_ref(&name).map(|tip| (name, tip))),
    );
    let ids = Vec::from_iter(tips.iter().map(|(_, tip)| tip));
    let has_left = !ids.is_empty() && !ids.contains(&&head);
    let start = has_left.then(|| git.call(&["merge-base", &head]).args(&ids).commit().ok());
    let start = start.flatten().unwrap_or(head.clone());

    tips.retain(|(_, tip)| *tip != start && !git.is_ancestor(tip, &head));
    // Of the remote's and the local one, that which has the other's commits stands for both.
    match &tips[..] {
        [(_, remote), (_, local)] if git.is_ancestor(local, remote) => drop(tips.remove(1)),
        [(_, remote), (_, local)] if git.is_ancestor(remote, local) => drop(tips.remove(0)),
        _ => {}
    }
    if own
        .branch
        .is_some_and(|branch| LASTING.iter().any(|start| branch.starts_with(start)))
    {
        tips.clear();
    }
    let landed = hub.with(|state| state.forks.landed.get(worktree).cloned());
    let landed =
        landed.filter(|commit| git.is_ancestor(commit, &head) && !git.is_ancestor(commit, &start));
    let squashed = landed.or_else(|| {
        tips.iter()
            .find_map(|(_, tip)| squashed(reader, &head, tip))
    });
    Ok(Fork {
        paths: changed_paths(git, squashed.as_ref().unwrap_or(&start), &head)?,
        behind: tips
            .iter()
            .map(|(name, tip)| behind(git, name, [&start, tip]))
            .collect::<Result<_>>()?,
        squashed,
        head,
        start,
    })
}

/// The newest of the commits up to `head` whose work `tip` has as other commits.
fn squashed(reader: &Reader, head: &CommitId, tip: &CommitId) -> Option<CommitId> {
    let listing = [
        "rev-list",
        "--first-parent",
        STACKED_COMMITS,
        head,
        "--not",
        tip,
        "--",
    ];
    let commits = reader.git().call(&listing).commits().ok()?;
    commits
        .into_iter()
        .find(|commit| is_merged(reader, commit, tip))
}

pub fn behind(git: &Git, name: &str, [old, new]: [&CommitId; 2]) -> Result<Behind> {
    let base = name
        .trim_start_matches("refs/remotes/")
        .trim_start_matches("refs/heads/");
    Ok(Behind {
        base: base.to_owned(),
        tip: new.clone(),
        paths: changed_paths(git, old, new)?,
        definitions: OnceLock::new(),
    })
}

pub fn changed_paths(git: &Git, old: &CommitId, new: &CommitId) -> Result<BTreeSet<RepoPath>> {
    if old == new {
        return Ok(BTreeSet::new());
    }
    let changed = git.differences(old, new)?.into_iter();
    Ok(changed
        .filter_map(|one| RepoPath::try_from(one.new.path).ok())
        .collect())
}
