//! The branch that a pull request is to be merged into.

use super::remote::Remote;
use crate::commands::commit::stacking::is_all_pushed;
use crate::forge::gh::{PullRequest, Said};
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
    match base
        .filter(is_a_neighbours)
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

/// The base that someone has given the open pull request there, if that is news.
pub fn chosen_on_forge(
    remote: &Remote,
    own: &OwnBranches,
    branch: &str,
    found: Option<&Said<Option<PullRequest>>>,
) -> Option<String> {
    let open = found?
        .as_ref()
        .ok()?
        .as_ref()
        .filter(|found| found.state == "OPEN" && !found.base.is_empty())?;
    let known = own
        .published
        .get(branch)
        .and_then(|published| published.base.clone());
    let known = known
        .or_else(|| base_name(remote.reader.git(), own, branch))
        .or_else(|| Some(remote.target.as_ref()?.branch.clone()));
    (known.as_ref() != Some(&open.base)).then(|| remote.base_called(&open.base).name().to_owned())
}

/// The base that the pull request is to have, as it is there now. A branch that only a fork has cannot be one.
pub fn on_forge(remote: &Remote, named: Option<String>) -> Result<Option<Upstream>> {
    let Some(base) = named
        .map(|name| remote.base_called(&name))
        .filter(|base| Some(base) != remote.target.as_ref())
    else {
        return Ok(remote.target.clone());
    };
    let is_only_in_the_fork = remote.fetch(&base)?.is_none() && remote.base_remote() != remote.name;
    Ok(if is_only_in_the_fork {
        remote.target.clone()
    } else {
        Some(base)
    })
}

/// The files in which the forge cannot merge `tip`.
pub fn conflicts(git: &Git, base: &Upstream, tip: &str) -> Vec<String> {
    git.merge_commits(&base.tracking, tip)
        .map(|merged| merged.unmerged.into_keys().collect())
        .unwrap_or_default()
}

pub fn how_to_settle(base: &Upstream, paths: &[String]) -> Option<String> {
    (!paths.is_empty()).then(|| {
        format!(
            "It conflicts with {} in {}, and cannot be merged. To settle that, run `jkz git merge {}`, resolve and commit that as it says, and run `jkz pr` again.",
            base.branch,
            some_of(paths, 6),
            shell_word(base.name())
        )
    })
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
    (!commits.is_empty()).then(|| {
        format!(
            "It now shows {} of {} too. `jkz git rebase --onto {} {}` and `jkz git push --force-with-lease` take those out.",
            count(commits.len(), "commit"),
            earlier.branch,
            shell_word(base.name()),
            shell_word(earlier.name())
        )
    })
}
