//! Committing to a branch that is not checked out. HEAD, the index and the files stay as they are.
//!
//! The chat's work is put on the branch's start afresh each time. The commit is the difference from the last time, so
//! whatever else the branch has stays.

use super::CommitOptions;
use super::committing::{Attempt, CommitContext, Draft, Made};
use super::placing::{Placed, leave_out_other_branches, make_whole, place, starts};
use super::sent_lines::place_of;
use super::stacking::{Base, is_all_pushed};
use crate::history::{Merge, Moved, merge, tree_of};
use crate::own_tree::{entries_of, own_tree};
use crate::shell::shell_word;
use crate::view::own::Place;
use crate::words::phrases::on_branch;
use jkz_git::{Entry, Git, Reader};
use jkz_proto::names::text_to_name;
use jkz_proto::reply::{OwnBranches, Sent};
use jkz_proto::text::{count, line, short_hash, some_of};
use jkz_proto::{CommitId, Failure, FileMode, RepoPath, Result, request};

/// The chat's work on the branch's start.
struct Work {
    placed: Placed,
    /// That tree without what it has of others.
    own: String,
    view: String,
}

/// The branch's next commit, before any hook has seen it.
struct Next {
    parents: Vec<CommitId>,
    tree: String,
    /// It brings in the newer base, and nothing of the chat's.
    only_merges: bool,
}

pub fn commit(
    committing: &mut CommitContext,
    name: &str,
    base: Option<&Base>,
    options: &CommitOptions,
) -> Result<Attempt> {
    let (context, reader) = (committing.context, committing.reader);
    let git = reader.git();
    check_name(git, name)?;
    let Some(head) = committing.work.head.as_ref() else {
        return Err(Failure::no("there is no commit for a branch to start from")
            .hint("make the first one with `jkz commit -m MESSAGE`"));
    };
    if let Some(place) = Place::of(context)
        .filter(|place| place.behind.is_some() && place.head.branch.as_deref() == Some(name))
    {
        // The checkout has an earlier state of the branch's lines, which must not go back there.
        if options.may_be_done
            && place.seen.files == own_tree(reader, committing.work)?
            && place.work.files == tree_of(reader, place.head.commit.as_deref().unwrap_or(head))?
        {
            return Ok(Attempt::Nothing);
        }
        return Err(Failure::no(format!(
            "nothing was committed, since the checkout is behind {name}"
        ))
        .hint("commit with `jkz git commit`, or run `jkz pull` first"));
    }
    if options.base.is_none() {
        track_remote_branch(committing, name)?;
    }
    let tip = git.commit_of(&format!("refs/heads/{name}"));
    let own = context.ask(request::OwnBranches {})?;
    let earlier = with_record(reader, &own, name);
    if let Some(others) = tip
        .as_ref()
        .filter(|_| earlier.is_none())
        .and_then(|tip| unpushed_of_others(git, &own, tip))
    {
        if options.is_for_a_pull_request {
            return Err(Failure::no(format!(
                "nothing was committed, since there is a branch {name} already, with {others}"
            ))
            .hint(
                "give --branch a new name. If those are to be published, the user can push them",
            ));
        }
        committing
            .notes
            .push(format!("{name} was there already, with {others}."));
    }
    let is_afresh = base.is_some_and(|base| base.is_new || !committing.work.under.is_empty());
    let named = base.map(|base| base.name.as_str());
    let starts = match Place::of(context)
        .filter(|place| place.is_switched && place.head.branch.as_deref() == Some(name))
    {
        _ if is_afresh => starts(git, head, named, None, None)?,
        // The chat itself says when a branch that it has switched to takes in anything newer.
        Some(place) if base.is_none() => vec![earlier.map_or_else(
            || CommitId::parse(&place.work.start),
            |sent| Ok(sent.start.clone()),
        )?],
        _ => starts(git, head, named, earlier, tip.as_deref())?,
    };
    let may_stack = |lower: &str| {
        base.is_none()
            && tip.is_none()
            && own
                .published
                .get(lower)
                .is_none_or(|published| !published.is_merged)
            && (!options.is_for_a_pull_request || is_all_pushed(git, lower))
    };
    let work = match put_on(committing, options, name, &own, &starts, &may_stack)? {
        Ok(work) => work,
        Err(lower) => return Ok(Attempt::BuildsOn(lower)),
    };
    let placed = &work.placed;
    let next = match &tip {
        Some(tip) if git.is_ancestor(tip, &placed.start) && is_afresh => Next {
            parents: vec![placed.start.clone()],
            tree: placed.tree.clone(),
            only_merges: false,
        },
        Some(tip) => without_ignored(committing, next_on(reader, name, tip, earlier, &work)?)?,
        None if placed.tree == tree_of(reader, &placed.start)? => return Ok(Attempt::Nothing),
        None => Next {
            parents: vec![copy_local_commits(committing, name, placed)?],
            tree: placed.tree.clone(),
            only_merges: false,
        },
    };
    let draft = draft(committing, name, &next)?;

    let committed = draft.as_ref().map_or(&next.tree, |draft| &draft.tree);
    let sent = work.as_sent(reader, name, named, head, [&next.tree, committed])?;
    if draft.is_none() && tip.is_some() {
        // The branch has all of it already, and the next commit must go on from there.
        if earlier.is_some_and(|earlier| (&earlier.tree, &earlier.base) != (&sent.tree, &sent.base))
        {
            context.operate(request::Rework {
                command: committing.command.to_owned(),
                source: name.to_owned(),
                files: Vec::new(),
                sent: Some(sent),
            })?;
        }
        return Ok(Attempt::Nothing);
    }
    let own_paths = sent.paths.clone();
    let to = draft
        .as_ref()
        .map_or(&next.parents[0], |draft| &draft.commit);
    let request = request::MoveBranch::plain(
        committing.command,
        &committing.subject(),
        name,
        tip.clone(),
        to.clone(),
    );
    if context
        .operate(request::MoveBranch {
            sent: Some(sent),
            ..request
        })?
        .is_none()
    {
        return Ok(Attempt::Overtaken);
    }
    let mut made = match draft {
        Some(draft) => draft.finish()?,
        None => Made {
            commit: next.parents[0].clone(),
            paths: paths_between(git, &placed.start, &next.tree)?,
        },
    };
    committing
        .notes
        .extend(base.and_then(|base| base.note.clone()));
    if next.parents.len() > 1 {
        committing
            .notes
            .push(format!("Merged the newer base into {name}."));
        made.paths
            .retain(|path| !next.only_merges && own_paths.contains(path));
    }
    if tip.is_none() {
        committing.notes.extend(describe_new(git, placed, head));
    }
    if options.base.is_some() {
        committing.notes.extend(
            unpushed_of_others(git, &own, &placed.start)
                .map(|others| format!("Its base holds {others}.")),
        );
    }
    Ok(Attempt::Made(made))
}

/// What the chat last sent to the branch, if that still exists.
fn with_record<'a>(reader: &Reader, own: &'a OwnBranches, name: &str) -> Option<&'a Sent> {
    let exists = |sent: &&Sent| {
        reader
            .git()
            .read_ref(&format!("refs/heads/{name}"))
            .is_some()
            && tree_of(reader, &sent.tree).is_ok()
    };
    own.sent
        .iter()
        .find(|sent| sent.branch == name)
        .filter(exists)
}

/// Returns the last of the chat's local commits on the branch's start.
fn copy_local_commits(committing: &CommitContext, name: &str, placed: &Placed) -> Result<CommitId> {
    let Moved { kept, to_copy } = &placed.local;
    if to_copy.is_empty() {
        return Ok(kept.clone());
    }
    crate::view::commit::copy(committing.context, name, kept, to_copy)
}

/// As with `git switch`, a name that only the remote has means that branch.
fn track_remote_branch(committing: &CommitContext, name: &str) -> Result<()> {
    let git = committing.reader.git();
    let is_new = git.read_ref(&format!("refs/heads/{name}")).is_none();
    let remote = is_new.then(|| git.remote_branch(name)).flatten();
    let Some((tip, remote)) = remote
        .as_ref()
        .and_then(|remote| git.commit_of(remote))
        .zip(remote)
    else {
        return Ok(());
    };
    let detail = format!("Start from {}", remote.trim_start_matches("refs/remotes/"));
    committing.context.operate(request::MoveBranch::plain(
        committing.command,
        &detail,
        name,
        None,
        tip,
    ))?;
    git.as_user(&["branch", "--quiet", "--set-upstream-to", &remote, name])
        .run()
}

/// A file that the branch has stopped tracking, and that git ignores, does not come back.
fn without_ignored(committing: &CommitContext, mut next: Next) -> Result<Next> {
    let (reader, mut gone) = (committing.reader, Vec::new());
    for one in reader.git().differences(&next.parents[0], &next.tree)? {
        let is_forced = || {
            committing
                .work
                .files
                .iter()
                .any(|own| own.is_staged && own.path.as_str() == one.new.path)
        };
        if !one.old_mode.exists()
            && next.parents.len() == 1
            && reader.matches_ignore_pattern(&text_to_name(&one.new.path))?
            && !is_forced()
        {
            gone.push(Entry {
                mode: FileMode::Absent,
                ..one.new
            });
        }
    }
    next.tree = reader.tree_with(Some(&next.tree), &gone)?;
    Ok(next)
}

fn next_on(
    reader: &Reader,
    name: &str,
    tip: &CommitId,
    earlier: Option<&Sent>,
    work: &Work,
) -> Result<Next> {
    let (git, start) = (reader.git(), &work.placed.start);
    let fork = git.merge_base(tip, start).unwrap_or_else(|| start.clone());
    let tree =
        added_to(reader, tip, earlier, &fork, work)?.map_err(|paths| conflict(name, &paths))?;
    if fork == *start {
        return Ok(Next {
            parents: vec![tip.clone()],
            tree,
            only_merges: false,
        });
    }
    let only_merges = earlier.is_some_and(|sent| sent.view == work.view)
        || git.merge_commits(tip, start)?.tree == tree;
    Ok(Next {
        parents: vec![tip.clone(), start.clone()],
        tree,
        only_merges,
    })
}

fn draft(committing: &mut CommitContext, name: &str, next: &Next) -> Result<Option<Draft>> {
    let message = if next.only_merges {
        format!("Merge the base into {name}")
    } else {
        committing.message.to_owned()
    };
    let parents: Vec<&str> = next.parents.iter().map(CommitId::as_str).collect();
    committing.draft(Some(name), &parents, &next.tree, &message)
}

impl Work {
    /// The record of what the branch has, once the hooks have made `committed` of the tree that was `offered`.
    fn as_sent(
        &self,
        reader: &Reader,
        name: &str,
        base: Option<&str>,
        head: &CommitId,
        [offered, committed]: [&str; 2],
    ) -> Result<Sent> {
        let (git, placed) = (reader.git(), &self.placed);
        // What a hook has changed is in the checkout by now, and so counts as sent.
        let with_hooks = |before: &str| -> Result<String> {
            Ok(merge(reader, [before, offered, committed])?.unwrap_or(before.into()))
        };
        // A base that is HEAD stays where that is now, or the branch would publish whatever others commit later.
        let is_head = |base: &str| base == "HEAD" || git.head().branch.as_deref() == Some(base);
        Ok(Sent {
            branch: name.into(),
            base: base.map(|base| if is_head(base) { head.as_str() } else { base }.to_owned()),
            paths: paths_between(git, &placed.start, &placed.tree)?,
            start: placed.start.clone(),
            tree: with_hooks(&placed.tree)?,
            own_tree: (self.own != placed.tree)
                .then(|| with_hooks(&self.own))
                .transpose()?,
            head: head.clone(),
            view: with_hooks(&self.view)?,
        })
    }
}

/// Otherwise it gives the chat's other branch that the work builds on, if it `may_stack` on that.
fn put_on(
    committing: &mut CommitContext,
    options: &CommitOptions,
    name: &str,
    own: &OwnBranches,
    starts: &[CommitId],
    may_stack: &dyn Fn(&str) -> bool,
) -> Result<std::result::Result<Work, String>> {
    let reader = committing.reader;
    let head = committing.work.head.as_deref().unwrap_or_default();
    let mut view = own_tree(reader, committing.work)?;
    // Under other paths than those that are named, the branch keeps what it has.
    if let Some(sent) = own
        .sent
        .iter()
        .find(|sent| sent.branch == name && !options.choice.paths.is_empty())
    {
        let sent = merge(reader, [head, &sent.head, &sent.view])?
            .map_err(|paths| conflict(name, &paths))?;
        view = reader.tree_with(
            Some(&sent),
            &entries_of(reader, committing.work, &committing.work.files)?,
        )?;
    }
    let under = reader.tree_with(
        Some(head),
        &entries_of(reader, committing.work, &committing.work.under)?,
    )?;
    let earlier = with_record(reader, own, name);
    let mut placed = place(reader, own, earlier, starts, [head, &under, &view])?;
    if !placed.later_commits.is_empty() {
        let commits =
            Vec::from_iter(placed.later_commits.iter().map(|commit| short_hash(commit))).join(" ");
        committing.notes.push(format!(
            "What you have committed to the checkout's branch since is left out. `jkz git cherry-pick {commits}` would add it."
        ));
    }
    let others = leave_out_other_branches(reader, own, name, &mut placed)?;
    if let Some(lower) = others.built_on.iter().rfind(|lower| may_stack(lower)) {
        return Ok(Err(lower.clone()));
    }
    let is_open = |other: &&String| {
        own.published
            .get(*other)
            .is_some_and(|published| !published.is_merged)
    };
    if let Some(other) = others
        .built_on
        .iter()
        .find(is_open)
        .filter(|_| earlier.is_some() && !options.choice.alone)
    {
        return Err(Failure::no(format!(
            "nothing was committed, since your changes build on your lines {}, which {name} lacks",
            on_branch(&place_of(own, other))
        ))
        .hint(format!(
            "give `--branch {}` to commit them there, with paths if only some belong there",
            shell_word(other)
        )));
    }
    let mut own_part = placed.tree.clone();
    let is_stacked = !committing.work.under.is_empty();
    let has_others = !committing.work.along.is_empty()
        || !committing.work.with.is_empty()
        || !options.choice.include.is_empty();
    if has_others && !is_stacked {
        let alone = own_tree(
            reader,
            &committing.context.ask(request::OwnWork {
                for_user: true,
                ..Default::default()
            })?,
        )?;
        own_part = merge(reader, [&placed.tree, &view, &alone])?.unwrap_or(own_part);
    }
    if !options.choice.alone && (placed.other_commits > 0 || !others.left_out.is_empty()) {
        let imports = match (
            make_whole(reader, &mut placed, &view),
            others.left_out.iter().rfind(|lower| may_stack(lower)),
        ) {
            (Err(_), Some(lower)) => return Ok(Err(lower.clone())),
            (imports, _) => imports?,
        };
        let note = format!(
            "Imports that these changes need came along from local commits: {}.",
            some_of(&imports, 10)
        );
        committing
            .notes
            .extend((!imports.is_empty()).then_some(note));
    }
    committing.notes.extend(others.notes());
    // The record is of the chat's own lines in the checkout, without the lower branch's.
    if is_stacked {
        view = own_tree(
            reader,
            &committing.context.ask(request::OwnWork {
                for_user: true,
                whole: true,
                ..Default::default()
            })?,
        )?;
    }
    Ok(Ok(Work {
        placed,
        own: own_part,
        view,
    }))
}

/// The branch's `tip` with what has changed in the chat's own work. What it has of others is added to, and never removed.
fn added_to(
    reader: &Reader,
    tip: &str,
    earlier: Option<&Sent>,
    fork: &str,
    work: &Work,
) -> Result<Merge> {
    let last = earlier.map_or(fork, |sent| &sent.tree);
    let last_own = earlier
        .and_then(|sent| sent.own_tree.as_deref())
        .unwrap_or(last);
    if let Ok(tree) = merge(reader, [tip, last_own, &work.own])?
        && let Ok(tree) = merge(reader, [&tree, &work.own, &work.placed.tree])?
    {
        return Ok(Ok(tree));
    }
    merge(reader, [tip, last, &work.placed.tree])
}

fn conflict(name: &str, paths: &[String]) -> Failure {
    let shown = shell_word(&format!("{name}:{}", paths[0]));
    Failure::no(format!(
        "nothing was committed, since your changes conflict with what {name} has in {}",
        some_of(paths, 6)
    ))
    .hint(format!(
        "make your lines match `git show {shown}`, repeat this, and then change them as you want"
    ))
}

fn check_name(git: &Git, name: &str) -> Result<()> {
    if name.starts_with('-')
        || name == "HEAD"
        || !git
            .call(&["check-ref-format", &format!("refs/heads/{name}")])
            .succeeds()
    {
        return Err(Failure::usage(format!(
            "`{}` cannot be the name of a branch",
            line(name, 80)
        ))
        .hint("use letters, digits, `-` and `/`, as in `fix/round-tax`"));
    }
    match git
        .worktrees()?
        .into_iter()
        .find(|worktree| worktree.head.branch.as_deref() == Some(name))
    {
        Some(worktree) => Err(
            Failure::no(format!("{name} is checked out in {}", worktree.path))
                .hint("give --branch a new name"),
        ),
        None => Ok(()),
    }
}

fn paths_between(git: &Git, old: &str, new: &str) -> Result<Vec<RepoPath>> {
    git.differences(old, new)?
        .into_iter()
        .map(|change| RepoPath::try_from(change.new.path))
        .collect()
}

fn unpushed_of_others(git: &Git, own: &OwnBranches, start: &str) -> Option<String> {
    let unpushed = git
        .call(&[
            "rev-list",
            "--max-count=100",
            start,
            "--not",
            "--remotes",
            "--",
        ])
        .commits()
        .ok()?;
    let others = unpushed
        .iter()
        .filter(|commit| !own.commits.contains(commit))
        .count();
    let has_remote = || {
        git.call(&["remote"])
            .lines()
            .is_ok_and(|remotes| !remotes.is_empty())
    };
    (others > 0 && has_remote()).then(|| format!("{} by others", count(others, "unpushed commit")))
}

fn describe_new(
    git: &Git,
    placed: &Placed,
    head: &CommitId,
) -> impl Iterator<Item = String> + use<> {
    let notes = [
        (placed.start != *head && !git.is_ancestor(&placed.start, head)).then(|| {
            format!(
                "It starts from commits that the checkout lacks; `jkz check --base {} -- COMMAND` tests your work there.",
                short_hash(&placed.start)
            )
        }),
        (placed.own_commits > 0).then(|| {
            format!(
                "Your {} came along.",
                count(placed.own_commits, "local commit")
            )
        }),
        (placed.other_commits > 0).then(|| {
            format!(
                "The branch lacks {} that others made.",
                count(placed.other_commits, "local commit")
            )
        }),
    ];
    notes.into_iter().flatten()
}
