//! Git's own merge or rebase in a view. No branch of the project moves.

use super::View;
use super::commit::said;
use crate::context::Context;
use crate::remote::networked;
use jkz_git::{Git, Head};
use jkz_proto::{CommitId, Failure, Result};
use std::collections::HashMap;

pub struct Replayed {
    pub tip: CommitId,
    /// Each commit, with the one that it became. Those that added nothing are not among them.
    pub rewritten: Vec<(CommitId, CommitId)>,
}

/// The paths that conflict, and in a rebase the commit that does.
pub struct Conflict {
    pub commit: Option<CommitId>,
    pub paths: Vec<String>,
}

/// Runs `git ARGS` on `head`. A commit that conflicts in a rebase is dropped if `has_arrived` says that its work is there.
pub fn join(
    context: &Context,
    head: &Head,
    args: &[&str],
    has_arrived: &dyn Fn(&CommitId) -> bool,
) -> Result<std::result::Result<Replayed, Conflict>> {
    let from = head
        .commit
        .clone()
        .ok_or_else(|| Failure::no("there is no commit yet").hint("make one first"))?;
    let mut view = View::free(context)?;
    view.check_out(head, &from)?;
    let call = view.without_hook("post-merge", args)?;
    let mut output = if args[0] == "pull" {
        networked(call)
    } else {
        call
    }
    .output()?;
    let git = &view.git;
    while !output.status.success() {
        let paths = git
            .call(&["diff", "--name-only", "--diff-filter=U", "-z"])
            .fields()?;
        let commit = git
            .commit_of("REBASE_HEAD")
            .filter(|_| git.operation() == Some("rebase"));
        if !paths.is_empty() && commit.as_ref().is_some_and(has_arrived) {
            output = view.as_user(&["rebase", "--skip"]).output()?;
            continue;
        }
        // The view's files are known only by the index that git has left.
        view.link("index", "files")?;
        view.clear();
        if paths.is_empty() {
            return Err(Failure::no(format!(
                "git refused, so nothing has changed\n{}",
                said(&output)
            ))
            .hint("mend that, and try again"));
        }
        return Ok(Err(Conflict { commit, paths }));
    }
    view.link("index", "files")?;
    view.take_over_refs()?;
    let tip = git.head().commit.unwrap_or(from.clone());
    Ok(Ok(Replayed {
        rewritten: rewritten(git, &from, &tip)?,
        tip,
    }))
}

/// Each commit that only `from` has, with the one of `to` that has the same author, time and subject.
fn rewritten(git: &Git, from: &CommitId, to: &CommitId) -> Result<Vec<(CommitId, CommitId)>> {
    let only_in = |one: &CommitId, other: &CommitId| -> Result<Vec<(String, CommitId)>> {
        let rows = git
            .call(&[
                "log",
                "--no-show-signature",
                "--format=%H %ae %at %s",
                one,
                "--not",
                other,
                "--",
            ])
            .lines()?;
        let split = |row: &String| {
            row.split_once(' ')
                .and_then(|(id, rest)| Some((rest.to_owned(), CommitId::parse(id).ok()?)))
        };
        Ok(rows.iter().filter_map(split).collect())
    };
    let mut new: HashMap<String, Vec<CommitId>> = HashMap::new();
    let old = only_in(from, to)?;
    for (key, commit) in if old.is_empty() {
        Vec::new()
    } else {
        only_in(to, from)?
    }
    .into_iter()
    .rev()
    {
        new.entry(key).or_default().push(commit);
    }
    Ok(old
        .into_iter()
        .filter_map(|(key, commit)| Some((commit, new.get_mut(&key)?.pop()?)))
        .collect())
}
