//! The branch that a pull request is to be merged into.

use super::remote::Remote;
use crate::commands::commit::stacking::is_all_pushed;
use crate::remote::{Upstream, branch_there};
use crate::shell::shell_word;
use jkz_coordinator::is_merged;
use jkz_git::Git;
use jkz_proto::reply::OwnBranches;
use jkz_proto::text::{count, some_of};
use jkz_proto::{CommitId, Failure, Result};

/// The remote's name for the base that `branch` has on record.
pub fn base_name(git: &Git, own: &OwnBranches, branch: &str) -> Option<String> {
    let sent = own.sent.iter().find(|sent| sent.branch == branch)?;
    let base = sent.base.as_deref()?;
    branch_there(git, base).or_else(|| git.commit_of(base).is_none().then(|| base.to_owned()))
}

/// Only the remote knows whether the branch below has been merged, perhaps with a reviewer's changes.
pub fn has_landed(remote: &Remote, lower: &str) -> Result<bool> {
    let git = remote.reader.git();
    let Some(target) = remote
        .target
        .as_ref()
        .filter(|target| target.branch != lower && remote.was_pushed(lower))
    else {
        return Ok(false);
    };
    let there = remote.fetch(&remote.copy_of(lower))?;
    let is_squashed = |tip: &CommitId| {
        !git.is_ancestor(tip, &target.tracking) && is_merged(remote.reader, tip, &target.tracking)
    };
    let is_merged_there = || {
        remote
            .on_github(lower)
            .pull_request()
            .is_ok_and(|found| found.is_some_and(|found| found.state == "MERGED"))
    };
    Ok(remote.is_in_reach && (there.as_ref().is_none_or(is_squashed) || is_merged_there()))
}

/// Pushing a branch would publish what it has of a neighbour's that was never pushed.
pub fn refuse_unpushed_base(git: &Git, own: &OwnBranches, base: Option<&str>) -> Result<()> {
    let is_a_neighbours = |base: &&str| {
        own.of_all
            .iter()
            .any(|(sent, _)| sent.branch == *base && !own.sent.contains(sent))
    };
    let is_on_record = |base: &&str| {
        own.sent
            .iter()
            .any(|sent| sent.base.as_deref() == Some(base))
    };
    match base
        .filter(is_a_neighbours)
        .filter(is_on_record)
        .filter(|base| !is_all_pushed(git, base))
    {
        Some(base) => Err(Failure::no(format!(
            "nothing was pushed, since your branch builds on {base}, which its chat has not pushed"
        ))
        .hint("ask it with `jkz share` to run `jkz pr`, and then repeat this")),
        None => Ok(()),
    }
}

/// A pull request is merged into the remote's copy of `base`, which has nobody's local commits, so it starts there.
pub fn starting_point(remote: &Remote, base: &str) -> Result<String> {
    let git = remote.reader.git();
    let there = match Upstream::of(git, base) {
        Some(upstream) => upstream.in_parent(git),
        None => match base
            .split_once('/')
            .filter(|(name, _)| git.config(&[&format!("remote.{name}.url")]).is_some())
        {
            Some((name, branch)) => Upstream::on(name, branch),
            None if git.commit_of(base).is_some() => return Ok(base.to_owned()),
            None => remote.base_called(base),
        },
    };
    Ok(
        match remote
            .fetch(&there)?
            .or_else(|| git.commit_of(&there.tracking))
        {
            Some(_) => there.name().to_owned(),
            None => base.to_owned(),
        },
    )
}

/// The files in which the forge cannot merge `tip`.
pub fn conflicts(git: &Git, base: &Upstream, tip: &str) -> Vec<String> {
    git.merge_commits(&base.tracking, tip)
        .map(|merged| merged.unmerged.into_keys().collect())
        .unwrap_or_default()
}

pub fn how_to_settle(base: &Upstream, paths: &[String]) -> Option<String> {
    (!paths.is_empty()).then(|| format!(
        "It conflicts with {} in {}, and cannot be merged. To settle that, run `jkz git merge {}`, resolve and commit that as it says, and run `jkz pr` again.",
        base.branch, some_of(paths, 6), shell_word(base.name())
    ))
}

/// A push never drops commits, so a branch keeps those of its earlier base.
pub fn left_of_earlier_base(
    git: &Git,
    base: &Upstream,
    earlier: &Upstream,
    tip: &str,
) -> Option<String> {
    let shared = git.merge_base(tip, &earlier.tracking)?;
    let commits = git
        .call(&["rev-list", &shared, "--not", &base.tracking, "--"])
        .lines()
        .ok()?;
    (!commits.is_empty()).then(|| format!(
        "It now shows {} of {} too. `jkz git rebase --onto {} {}` and `jkz git push --force-with-lease` take those out.",
        count(commits.len(), "commit"), earlier.branch, shell_word(base.name()), shell_word(earlier.name())
    ))
}
