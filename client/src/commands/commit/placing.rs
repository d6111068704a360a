//! Putting a chat's work on the start of a branch, without what others have committed here.

use super::sent_lines::{laid_on, part_in, with_lines};
use crate::history::{self, Merge, Moved, merge, tree_of};
use crate::remote::{branch_there, withdrawn};
use jkz_git::{Entry, Git, Reader};
use jkz_proto::reply::{OwnBranches, Sent};
use jkz_proto::text::{line, some_of};
use jkz_proto::{CommitId, Failure, FileMode, RepoPath, Result};
use jkz_weave::apart::{Sides, complete_against};
use std::collections::BTreeSet;

/// So many changed files are searched for what the work needs.
const SEARCHED_FILES: usize = 400;

/// The chat's work on one commit.
pub struct Placed {
    pub start: CommitId,
    /// Its local commits there.
    pub local: Moved,
    /// With its uncommitted changes too.
    pub tree: String,
    pub own_commits: usize,
    pub other_commits: usize,
    /// Those of the others that are the chat's, made on HEAD after it began the branch.
    pub later_commits: Vec<CommitId>,
}

impl Placed {
    /// Work with no local commit under it.
    pub fn of(start: &CommitId, tree: String) -> Self {
        Self {
            start: start.clone(),
            local: Moved::nothing(start),
            tree,
            own_commits: 0,
            other_commits: 0,
            later_commits: Vec::new(),
        }
    }
}

/// The commits that the work may be put on, the best first.
pub fn starts(
    git: &Git,
    head: &CommitId,
    base: Option<&str>,
    earlier: Option<&Sent>,
    tip: Option<&str>,
) -> Result<Vec<CommitId>> {
    let upstream = match base {
        Some(base) => git.commit_anywhere(base).ok_or_else(|| {
            Failure::usage(format!(
                "`{}` is not a branch or a commit here",
                line(base, 80)
            ))
            .hint("`git branch -a` lists the branches")
        })?,
        None => {
            let upstream = super::stacking::upstream(git);
            upstream
                .and_then(|upstream| git.commit_of(&upstream.tracking))
                .unwrap_or_else(|| head.to_owned())
        }
    };
    let shared = git
        .merge_base(head, &upstream)
        .unwrap_or_else(|| upstream.clone());
    // A branch keeps its start until the checkout has moved past it.
    let known = earlier
        .map(|sent| sent.start.clone())
        .or_else(|| git.merge_base(tip?, &upstream));
    let mut starts = match known {
        Some(known) if git.is_ancestor(&shared, &known) => vec![known, upstream],
        Some(_) => vec![shared],
        None if base.is_some() => vec![upstream],
        None => vec![upstream, shared],
    };
    starts.dedup();
    Ok(starts)
}

/// The work is what lies between `under` and `view`, both of which are on the checkout's commit, `head`.
pub fn place(
    reader: &Reader,
    own: &OwnBranches,
    earlier: Option<&Sent>,
    starts: &[CommitId],
    [head, under, view]: [&str; 3],
) -> Result<Placed> {
    let mut conflicts = Vec::new();
    for start in starts {
        let local = history::commits_beyond(reader, start, head)?;
        let [commits, later_commits] = own_among(reader, own, earlier, &local)?;
        let (moved, merged): (Moved, Merge) = match history::move_onto(reader, &commits, start)? {
            Ok(moved) => {
                let merged = match merge(
                    reader,
                    [
                        moved.last(),
                        &with_lines_of(reader, own, start, under)?,
                        view,
                    ],
                )? {
                    Ok(tree) => Ok(tree),
                    Err(_) => merge(reader, [moved.last(), under, view])?,
                };
                (moved, merged)
            }
            Err(paths) => (Moved::nothing(start), Err(paths)),
        };
        match merged {
            Ok(tree) => {
                return Ok(Placed {
                    start: start.clone(),
                    local: moved,
                    tree,
                    own_commits: commits.len(),
                    other_commits: local.len() - commits.len(),
                    later_commits,
                });
            }
            Err(paths) => conflicts = paths,
        }
    }
    Err(Failure::no(format!(
        "nothing was committed, since your changes to {} build on commits that the branch would not have",
        some_of(&conflicts, 6)
    ))
    .hint("to publish those commits too, repeat this with `--base HEAD`"))
}

/// The chat's commits among the `local` ones that go on the branch, and those that it has made on HEAD since it began that.
fn own_among(
    reader: &Reader,
    own: &OwnBranches,
    earlier: Option<&Sent>,
    local: &[CommitId],
) -> Result<[Vec<CommitId>; 2]> {
    let (git, [mut taken, mut later]) = (reader.git(), [Vec::new(), Vec::new()]);
    let has_been_merged = |commit: &str| {
        own.published
            .values()
            .any(|published| published.is_merged && git.is_ancestor(commit, &published.pushed))
    };
    for commit in local
        .iter()
        .filter(|commit| own.commits.contains(commit) && !has_been_merged(commit))
    {
        match (earlier, git.commit_of(&format!("{commit}^"))) {
            (Some(sent), Some(parent))
                if merge(reader, [&sent.tree, &parent, commit])?
                    .is_ok_and(|tree| tree != sent.tree) =>
            {
                later.push(commit.clone())
            }
            _ => taken.push(commit.clone()),
        }
    }
    if let (None, Some(last)) = (earlier, taken.last()) {
        let withdrawn = withdrawn(git, last)?;
        taken.retain(|commit| !withdrawn.contains(commit));
    }
    Ok([taken, later])
}

/// `under` with the chat's lines that `start` has from its branches. The new work is what it has changed since.
fn with_lines_of(reader: &Reader, own: &OwnBranches, start: &str, under: &str) -> Result<String> {
    let mut tree = under.to_owned();
    for sent in with_lines(reader, own) {
        if let Some(part) = part_in(reader, own, sent, start)? {
            tree = laid_on(reader, &tree, &part)?;
        }
    }
    Ok(tree)
}

/// What the chat has sent to another branch is that branch's, unless the new work builds on it or this branch has it
/// already.
pub fn leave_out_other_branches(
    reader: &Reader,
    own: &OwnBranches,
    name: &str,
    placed: &mut Placed,
) -> Result<OtherBranches> {
    let (git, mut others) = (reader.git(), OtherBranches::default());
    let exists = |sent: &&Sent| {
        git.commit_of(&format!("refs/heads/{}", sent.branch))
            .is_some()
            && git.tree_of(&sent.tree).is_ok()
    };
    let earlier = own
        .sent
        .iter()
        .filter(|sent| sent.branch == name)
        .find(exists);
    let below = |sent: &&Sent| {
        let base = branch_there(git, sent.base.as_ref()?)?;
        own.sent.iter().find(|lower| lower.branch == base)
    };
    let height = |sent: &Sent| {
        std::iter::successors(below(&sent), below)
            .take(own.sent.len())
            .count()
    };
    let mut all = Vec::from_iter(
        own.sent
            .iter()
            .filter(|sent| sent.branch != name)
            .filter(exists),
    );
    // A stack comes off from its top.
    all.sort_by_cached_key(|sent| std::cmp::Reverse(height(sent)));
    for other in all {
        if part_in(reader, own, other, &placed.start)?.is_some() {
            continue;
        }
        let theirs = other.own_tree.as_ref().unwrap_or(&other.tree);
        let without = |tree: &str| merge(reader, [tree, theirs, &other.start]);
        let rest = without(&placed.tree)?;
        // A tree conflicts if it has changed those lines. So does one that lacks the branch below, or has others' at their place.
        let has_changed_them = height(other) == 0 && rest.is_err();
        let has_it = |tree: &str| {
            Ok::<_, Failure>(without(tree)?.map_or(has_changed_them, |rest| {
                tree_of(reader, tree).is_ok_and(|tree| tree != rest)
            }))
        };
        if has_it(&placed.start)? || earlier.map_or(Ok(false), |sent| has_it(&sent.tree))? {
            continue;
        }
        match rest {
            // With nothing new, the same work is meant to go to a second branch.
            Ok(tree) if tree == tree_of(reader, &placed.start)? && earlier.is_none() => {}
            Ok(tree) if tree == placed.tree => {}
            Ok(tree) => {
                others.left_out.push(other.branch.clone());
                (placed.local, placed.tree, placed.own_commits) =
                    (Moved::nothing(&placed.start), tree, 0);
            }
            Err(_) => others.built_on.push(other.branch.clone()),
        }
    }
    Ok(others)
}

/// The chat's other branches whose lines are in the checkout.
#[derive(Default)]
pub struct OtherBranches {
    pub left_out: Vec<String>,
    pub built_on: Vec<String>,
}

impl OtherBranches {
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let left_out = self
            .left_out
            .iter()
            .map(|branch| format!("What you committed to {branch} is left out."));
        left_out.chain(self.built_on.iter().map(|branch| {
            format!("This builds on what you committed to {branch}, so that is in it too.")
        }))
    }
}

/// The work was whole in `view`, which has commits that `placed` lacks. Takes the imports that it needs from there, and
/// refuses if it needs more. Returns the names of those imports.
pub fn make_whole(reader: &Reader, placed: &mut Placed, view: &str) -> Result<Vec<String>> {
    let git = reader.git();
    let lacking = git.differences(&placed.tree, view)?;
    if lacking.is_empty() {
        return Ok(Vec::new());
    }
    let own = git.differences(&placed.start, &placed.tree)?;
    let changed = own
        .iter()
        .chain(&lacking)
        .filter(|one| matches!(one.new.mode, FileMode::File | FileMode::Executable));
    let paths: BTreeSet<&str> = changed
        .map(|one| one.new.path.as_str())
        .take(SEARCHED_FILES)
        .collect();
    let mut files = Vec::new();
    for path in paths {
        let text = |tree: &str| {
            reader
                .entry(tree, path)?
                .map_or(Ok(Vec::new()), |entry| reader.blob(&entry.id))
        };
        files.push(Sides {
            path: RepoPath::parse(path)?,
            base: text(&placed.start)?,
            own: text(&placed.tree)?,
            all: text(view)?,
        });
    }
    let is_committed = |word: &str| {
        git.call(&["grep", "-qwFI", "-e", word, &placed.start, "--"])
            .succeeds()
    };
    let completed = complete_against(&files, &is_committed);
    if !completed.lacking.is_empty() {
        let message = format!(
            "nothing was committed, since your changes need {}, which the branch would not have",
            some_of(&completed.lacking, 6)
        );
        return Err(Failure::no(message)
            .hint("--alone would commit them regardless. To publish all local commits too, repeat this with `--base HEAD`"));
    }
    let mut entries = Vec::new();
    for (path, text) in &completed.texts {
        let known = reader.entry(&placed.tree, path.as_str())?;
        entries.extend(
            known
                .map(|entry| reader.store(text).map(|id| Entry { id, ..entry }))
                .transpose()?,
        );
    }
    placed.tree = reader.tree_with(Some(&placed.tree), &entries)?;
    Ok(completed.imports)
}
