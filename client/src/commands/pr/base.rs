//! The branch that a pull request is to be merged into.

use super::push;
use crate::commands::commit::stacking::is_all_pushed;
use crate::context::Context;
use crate::forge::gh;
use crate::forge::remote::{Upstream, networked};
use jkz_coordinator::is_merged;
use jkz_git::{Git, Reader};
use jkz_proto::reply::OwnBranches;
use jkz_proto::{CommitId, Failure, Result};

/// The remote's name for the base that `branch` has on record.
pub fn base_name(git: &Git, own: &OwnBranches, branch: &str) -> Option<String> {
    let sent = own.sent.iter().find(|sent| sent.branch == branch)?;
    let base = sent.base.as_deref()?;
    branch_there(git, base).or_else(|| git.commit_of(base).is_none().then(|| base.to_owned()))
}

/// Only the remote knows whether the branch below has been merged, perhaps with a reviewer's changes.
pub fn has_landed(
    context: &Context,
    reader: &Reader,
    lower: &str,
    target: &Upstream,
) -> Result<bool> {
    let git = reader.git();
    let fetch = |branch: &str| fetch(context, git, &target.remote, branch);
    if !fetch(&target.branch)? || !push::was_pushed(git, lower) {
        return Ok(false);
    }
    let is_gone = !fetch(lower)?;
    let pushed = git.commit_of(&format!("refs/remotes/{}/{lower}", target.remote));
    let is_squashed = |tip: CommitId| {
        !git.is_ancestor(&tip, &target.tracking) && is_merged(reader, &tip, &target.tracking)
    };
    Ok(is_gone
        || pushed.is_some_and(is_squashed)
        || gh::Branch::pushed_to(git, &target.remote, lower).is_merged(&git.top))
}

/// False if the remote lacks the branch, or cannot be reached.
pub fn fetch(context: &Context, git: &Git, remote: &str, branch: &str) -> Result<bool> {
    let call = networked(git.as_user(&["fetch", "--quiet", "--end-of-options", remote, branch]));
    context.fetching("pr", || Ok(call.succeeds()))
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
pub fn starting_point(git: &Git, base: String) -> String {
    match Upstream::of(git, &base) {
        Some(upstream) => upstream.name().to_owned(),
        None => base,
    }
}

/// The name that the remote has for a branch, such as `main` for `origin/main`. None for any other commit.
pub fn branch_there(git: &Git, name: &str) -> Option<String> {
    let exists = |reference: String| git.commit_of(&reference).is_some();
    match name.split_once('/') {
        Some((_, rest)) if exists(format!("refs/remotes/{name}")) => Some(rest.to_owned()),
        _ => (name != "HEAD"
            && (exists(format!("refs/heads/{name}"))
                || exists(format!("refs/remotes/origin/{name}"))))
        .then(|| name.to_owned()),
    }
}

/// Where `branch` is merged by default: the upstream of the checked-out branch, or else the default branch.
pub fn merge_target(git: &Git, branch: &str) -> Result<Option<Upstream>> {
    let default = Upstream::of_default_branch(git);
    if let Some(default) = &default
        && default.branch == branch
    {
        let message = format!("{branch} is the default branch, and cannot be a pull request's");
        return Err(Failure::usage(message).hint("leave --branch out, or give it a new name"));
    }
    if let Some(checked_out) = git.head().branch
        && let Some(upstream) = Upstream::of(git, &checked_out)
        && upstream.branch != branch
    {
        return Ok(Some(upstream));
    }
    Ok(default)
}
