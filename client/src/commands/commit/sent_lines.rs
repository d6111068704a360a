//! Lines that a chat has on a branch, and that are still in the checkout. They belong to that branch.

use crate::history::{merge, tree_of};
use jkz_coordinator::is_merged;
use jkz_git::Reader;
use jkz_proto::reply::{OnBranch, OwnBranches, Sent};
use jkz_proto::{FileMode, Result};
use jkz_weave::lines::lies_between;

/// The chat's records of the branches that still exist and have lines here.
pub fn with_lines<'a>(reader: &Reader, own: &'a OwnBranches) -> Vec<&'a Sent> {
    let git = reader.git();
    let exists = |sent: &Sent| {
        git.read_ref(&format!("refs/heads/{}", sent.branch))
            .is_some()
            && tree_of(reader, &sent.tree).is_ok()
    };
    own.sent
        .iter()
        .filter(|sent| !sent.paths.is_empty() && exists(sent))
        .collect()
}

pub fn place_of(own: &OwnBranches, branch: &str) -> OnBranch {
    OnBranch {
        branch: branch.into(),
        pull_request: own
            .published
            .get(branch)
            .and_then(|published| published.pull_request),
    }
}

/// The tree `onto`, which is the checkout's commit or builds on it, with the lines of `sent`.
pub fn laid_on(reader: &Reader, onto: &str, sent: &Sent) -> Result<String> {
    let on_branch = [
        onto,
        &sent.start,
        sent.own_tree.as_ref().unwrap_or(&sent.tree),
    ];
    let in_view = [onto, &sent.head, &sent.view];
    // A branch that starts below the checkout's commit may have taken local commits along, which `onto` has already.
    let [first, second] = match reader.git().is_ancestor(&sent.head, &sent.start) {
        true => [on_branch, in_view],
        false => [in_view, on_branch],
    };
    let laid = match merge(reader, first)? {
        Ok(tree) => Ok(tree),
        Err(_) => merge(reader, second)?,
    };
    let changes = reader
        .git()
        .differences(onto, laid.as_deref().unwrap_or(onto))?;
    let entries = changes
        .into_iter()
        .map(|change| change.new)
        .filter(|new| sent.paths.iter().any(|path| path.as_str() == new.path));
    reader.tree_with(Some(onto), &Vec::from_iter(entries))
}

/// The chat's work, `all`, without the lines of these branches. `with_sent` is `head` with just those lines.
pub fn taken_off(
    reader: &Reader,
    [head, with_sent, all]: [&str; 3],
    branches: &[&Sent],
) -> Result<Option<String>> {
    if let Ok(rest) = merge(reader, [head, with_sent, all])?
        && is_a_part(reader, [head, &rest, all], branches)?
    {
        return Ok(Some(rest));
    }
    // `with_sent` can have lines in another order than the disk. The view of that time has not.
    let mut rest = all.to_owned();
    for sent in branches.iter().rev() {
        match merge(reader, [&rest, &sent.view, &sent.head])? {
            Ok(tree) => rest = tree,
            Err(_) => return Ok(None),
        }
    }
    Ok(is_a_part(reader, [head, &rest, all], branches)?.then_some(rest))
}

/// Whether `rest` makes no change to `head` that `all` does not, and lacks changes only in the branches' files.
fn is_a_part(reader: &Reader, [head, rest, all]: [&str; 3], branches: &[&Sent]) -> Result<bool> {
    for changed in reader.git().differences(all, rest)? {
        let text = |tree: &str| match reader.entry(tree, &changed.new.path)? {
            Some(entry) if entry.mode != FileMode::Submodule => reader.blob(&entry.id),
            _ => Ok(Vec::new()),
        };
        let mut sent = branches.iter().flat_map(|sent| &sent.paths);
        if !sent.any(|path| path.as_str() == changed.new.path)
            || !lies_between(&text(head)?, &text(rest)?, &text(all)?)
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// As much of `sent` as `commit` has, by a merge of any kind or since it is that branch.
pub fn part_in(
    reader: &Reader,
    own: &OwnBranches,
    sent: &Sent,
    commit: &str,
) -> Result<Option<Sent>> {
    let git = reader.git();
    let Some(tip) = git.read_ref(&format!("refs/heads/{}", sent.branch)) else {
        return Ok(None);
    };
    if is_merged(reader, &tip, commit) {
        return Ok(Some(sent.clone()));
    }
    let is_in_it = |pushed: &str| git.is_ancestor(pushed, &tip) && !git.is_ancestor(commit, &tip);
    let Some(merged) = own
        .published
        .get(&sent.branch)
        .filter(|published| published.is_merged && is_in_it(&published.pushed))
    else {
        return Ok(None);
    };
    // What was committed there after the last push has missed the merge.
    let as_pushed = |tree: &String| merge(reader, [tree, &tip, &merged.pushed]);
    let (Ok(tree), Ok(view)) = (
        as_pushed(sent.own_tree.as_ref().unwrap_or(&sent.tree))?,
        as_pushed(&sent.view)?,
    ) else {
        return Ok(None);
    };
    Ok(Some(Sent {
        tree,
        own_tree: None,
        view,
        ..sent.clone()
    }))
}
