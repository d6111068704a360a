//! Taking in the commits that others have pushed to a pull request's branch.

use super::push::was_pushed;
use crate::context::Context;
use crate::forge::remote::{Upstream, networked};
use crate::history::merge;
use crate::view::joining::join;
use crate::words::operations::reworked;
use jkz_git::Head;
use jkz_git::Reader;
use jkz_proto::reply::{OwnBranches, Reworked, Sent};
use jkz_proto::text::{count, short_hash, some_of};
use jkz_proto::{Failure, FileMode, RepoPath, Result, request};

/// Merges them into the local branch, and makes their changes in the checkout. Returns what there is to say of that.
pub fn take_in(
    context: &Context,
    reader: &Reader,
    remote: &str,
    branch: &str,
    own: &OwnBranches,
) -> Result<Option<String>> {
    let (git, reference) = (reader.git(), format!("refs/heads/{branch}"));
    let fetch =
        networked(git.as_user(&["fetch", "--quiet", "--end-of-options", remote, &reference]));
    if git.head().branch.as_deref() == Some(branch)
        || !was_pushed(git, branch)
        || !context.fetching("pr", || Ok(fetch.succeeds()))?
    {
        return Ok(None);
    }
    let tracking = Upstream::of(git, branch).and_then(|upstream| git.commit_of(&upstream.tracking));
    let Some((ours, theirs)) = git
        .commit_of(&reference)
        .zip(tracking)
        .filter(|(ours, theirs)| !git.is_ancestor(theirs, ours))
    else {
        return Ok(None);
    };
    let only_there = git
        .call(&["rev-list", &format!("{ours}..{theirs}"), "--"])
        .commits()?;
    let earlier_tips = git
        .call(&["rev-list", "--walk-reflogs", &reference, "--"])
        .commits()
        .unwrap_or_default();
    if only_there
        .iter()
        .any(|commit| earlier_tips.contains(commit))
    {
        let message = format!(
            "nothing was pushed, since you have rewritten commits of {branch} that {remote} has"
        );
        return Err(Failure::no(message)
            .hint("`jkz git push --force-with-lease` replaces them there; then repeat this"));
    }
    let merged = if git.is_ancestor(&ours, &theirs) {
        theirs.clone()
    } else {
        let head = Head {
            branch: Some(branch.to_owned()),
            commit: Some(ours.clone()),
        };
        let args = [
            "merge",
            "--quiet",
            "--ff",
            "-m",
            &format!("Merge {remote}/{branch}"),
            &theirs,
        ];
        let joined = join(context, &head, &args, &|_| false)?.map_err(|conflict| {
Failure::no(format!("{remote} has a branch {branch} that conflicts in {}, so nothing was pushed", some_of(&conflict.paths, 6)))
.hint(format!("settle it with `jkz git merge {remote}/{branch}`, or run `jkz pr --branch NAME` with a new name"))
})?;
        joined.tip
    };
    let detail = format!("Take in {remote}/{branch}");
    let moved = context.operate(request::MoveBranch::plain(
        "pr",
        &detail,
        branch,
        Some(ours.clone()),
        merged,
    ))?;
    if moved.is_none_or(|report| report.id.is_none()) {
        return Err(
            Failure::no(format!("{branch} changed just now, so nothing was pushed"))
                .hint("try again"),
        );
    }
    // A merge of the base into the branch brings commits too, which are the pull's to bring here.
    let commits = git
        .call(&[
            "rev-list",
            "--reverse",
            "--first-parent",
            "--no-merges",
            &format!("{ours}..{theirs}"),
            "--",
        ])
        .lines()?;
    let mut notes = vec![format!(
        "Took in {} from {remote}/{branch}.",
        count(commits.len().max(1), "commit")
    )];
    if let Some(mut sent) = own
        .sent
        .iter()
        .find(|sent| sent.branch == branch && !sent.paths.is_empty())
        .cloned()
    {
        for commit in &commits {
            notes.extend(bring_here(context, reader, commit, &mut sent)?);
        }
    }
    Ok(Some(notes.join(" ")))
}

fn bring_here(
    context: &Context,
    reader: &Reader,
    commit: &str,
    sent: &mut Sent,
) -> Result<Vec<String>> {
    let (git, mut files) = (reader.git(), Vec::new());
    let parent = git.tree_of(&format!("{commit}^"))?;
    for new in git
        .differences(&parent, commit)?
        .into_iter()
        .map(|one| one.new)
        .filter(|new| new.mode != FileMode::Submodule)
    {
        let stored = |tree: &str| {
            reader.store(
                &reader
                    .entry(tree, &new.path)?
                    .map_or(Ok(Vec::new()), |entry| reader.checked_out(&entry))?,
            )
        };
        files.push(Reworked {
            path: RepoPath::parse(&new.path)?,
            before: stored(&parent)?,
            after: stored(commit)?,
            mode: new.mode,
        });
    }
    let mut with_it = sent.clone();
    for tree in [&mut with_it.tree, &mut with_it.view]
        .into_iter()
        .chain(&mut with_it.own_tree)
    {
        *tree = merge(reader, [tree, &parent, commit])?.unwrap_or(tree.clone());
    }
    let changed = git.differences(&with_it.start, &with_it.tree)?.into_iter();
    with_it.paths = changed
        .map(|one| RepoPath::try_from(one.new.path))
        .collect::<Result<_>>()?;

    let source = format!("The commit {}", short_hash(commit));
    let report = context.operate(request::Rework {
        command: "pr".to_owned(),
        source: source.clone(),
        files,
        sent: Some(with_it.clone()),
    })?;
    if report.skipped.is_empty() {
        *sent = with_it;
    }
    Ok(reworked(&source, &report))
}
