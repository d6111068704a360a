//! Planning a restore. The preview and the real thing are this one plan; the client carries it out.

use super::{checkpoint, scan};
use crate::hub::Hub;
use jkz_git::{Capture, Difference, Form, Git, disk, mode};
use jkz_proto::event::File;
use jkz_proto::files::{path_text, text_path};
use jkz_proto::record::{Checkpoint, Trees, Undo};
use jkz_proto::request::{Caller, RestoreMode, Target};
use jkz_proto::text::{count, line, some_of};
use jkz_proto::view::{RestorePlan, Skipped, Step};
use jkz_proto::{Failure, Result};
use std::collections::BTreeSet;
use std::path::Path;

pub fn plan(hub: &Hub, caller: &Caller, target: &Target, mode: RestoreMode, force: bool) -> Result<RestorePlan> {
    let worktree = &caller.worktree;
    let mut found = find(&checkpoint::list(hub)?, target, worktree)?;
    let mut plan = RestorePlan { checkpoint: found.remove(0), namesakes: found, ..RestorePlan::default() };
    plan.context = plan.checkpoint.token.as_ref().and_then(|token| Some(hub.with(|state| state.snapshot(token))?.body));
    plan.foreign = plan.checkpoint.worktree != *worktree;
    let commit = plan.checkpoint.git.as_ref().and_then(|git| git.commit.clone());
    let git = Git::at(worktree);
    check_possible(&plan.checkpoint, git.as_ref(), commit.as_deref(), mode)?;
    let Some(git) = git else { return Ok(plan) };
    plan.branch = git.head().branch;
    let ahead = |commit: &String| {
        git.call(&["rev-list", "--count", &format!("{commit}..HEAD"), "--"]).line().ok()?.parse().ok()
    };
    plan.commits_ahead = commit.as_ref().and_then(ahead);

    scan::scan(hub, &git, worktree)?;
    let session = hub.with(|state| state.identify(caller));
    let safety = checkpoint::blank(hub, &session, worktree, checkpoint::stamped("pre-restore"));
    // What an earlier restore wrote counts even if git ignores it by now, or undoing would leave it behind.
    let capture = git.capture(Form::Raw, plan.checkpoint.undo.as_ref().map_or(&[], |undo| &undo.paths))?;
    plan.present = Some(capture.work.clone());
    let Some(trees) = plan.checkpoint.files.clone() else {
        plan.elsewhere = Some("the checkpoint holds no files".into());
        return Ok(plan);
    };
    let editor = |path: &str| {
        hub.with(|state| {
            let file = File::new(worktree, path);
            let mut others = state.touched_since(&file, plan.checkpoint.created_at);
            // Another worktree's checkpoint holds none of the work here, however early that was done.
            if plan.foreign {
                others.extend(state.neighbours_in(&file, &session));
            }
            others.iter().find(|other| **other != session).map(|other| state.chat_ref(other))
        })
    };
    (plan.steps, plan.skipped) = steps(&git, &capture, &trees, |path| editor(path).filter(|_| !force))?;

    let switches = mode == RestoreMode::Branch
        || (mode == RestoreMode::Code && plan.checkpoint.undo.as_ref().is_some_and(|undo| undo.switched));
    let others: Vec<String> = hub.with(|state| {
        state.live_in(worktree).iter().filter(|other| **other != session).map(|other| state.name_of(other)).collect()
    });
    plan.elsewhere = match git.operation() {
        Some(operation) => Some(format!("a {operation} is under way here")),
        None if !others.is_empty() => Some(format!("this worktree is shared with {}", some_of(&others, 4))),
        None => plan
            .skipped
            .iter()
            .find_map(|skipped| Some(format!("{} has edited files here", skipped.chat.as_ref()?.name))),
    };
    if let Some(why) = plan.elsewhere.as_ref().filter(|_| switches && mode == RestoreMode::Code && !force) {
        return Err(
            Failure::no(format!("undoing that would switch the branch back, and {why}")).hint("--force does so anyway")
        );
    }
    plan.elsewhere.take_if(|_| mode == RestoreMode::Code && git.operation().is_none());
    let switches_here = switches && plan.elsewhere.is_none();
    if switches_here || (mode == RestoreMode::Code && !plan.steps.is_empty()) {
        let undo = Undo { paths: plan.steps.iter().map(|step| step.path.clone()).collect(), switched: switches_here };
        let summary = format!("Before going back to {}", plan.checkpoint.name);
        plan.safety =
            Some(checkpoint::automatic(hub, &git, &capture, Checkpoint { summary, undo: Some(undo), ..safety })?);
    }
    Ok(plan)
}

/// The checkpoint that is meant, and then others of the same name. This worktree's come first.
fn find(all: &[Checkpoint], target: &Target, worktree: &str) -> Result<Vec<Checkpoint>> {
    let here = || all.iter().filter(|one| one.worktree == worktree);
    let names: Vec<&str> = all
        .iter()
        .filter(|one| !one.automatic)
        .chain(all.iter().filter(|one| one.automatic))
        .map(|one| one.name.as_str())
        .collect();
    let known = if names.is_empty() {
        "there are none yet; `jkz checkpoint` takes one".into()
    } else {
        format!("there are: {}", some_of(&names, 12))
    };
    let (found, missing) = match target {
        Target::Named(word) => {
            let mut named = checkpoint::matching(all, word)?;
            named.sort_by_key(|one| one.worktree != worktree);
            (named, format!("no checkpoint is called `{}`", line(word, 60)))
        }
        Target::Nth(n) => {
            let named: Vec<&Checkpoint> = here().filter(|one| !one.automatic).collect();
            (
                named.get(n.wrapping_sub(1)).copied().cloned().into_iter().collect(),
                format!("this worktree has {}", count(named.len(), "named checkpoint")),
            )
        }
        Target::Undo => (
            here().find(|one| one.undo.is_some()).cloned().into_iter().collect(),
            "there is no restore to undo in this worktree".into(),
        ),
    };
    if found.is_empty() { Err(Failure::no(missing).hint(known)) } else { Ok(found) }
}

fn check_possible(checkpoint: &Checkpoint, git: Option<&Git>, commit: Option<&str>, mode: RestoreMode) -> Result<()> {
    let has_commit = || git.zip(commit).is_some_and(|(git, commit)| git.commit_of(commit).is_some());
    let name = &checkpoint.name;
    match mode {
        RestoreMode::Code if checkpoint.files.is_none() || git.is_none() => {
            let way = if has_commit() { "--branch opens its commit" } else { "without --code it shows its context" };
            Err(Failure::no(format!("checkpoint `{name}` holds no file contents, so --code has nothing to put back"))
                .hint(way))
        }
        RestoreMode::Branch if !has_commit() => Err(Failure::no(format!(
            "checkpoint `{name}` has no commit that is in this repository, so no branch can start there"
        ))
        .hint(if checkpoint.files.is_some() {
            "--code puts its files back here"
        } else {
            "fetch that commit first"
        })),
        RestoreMode::Diff if checkpoint.files.is_none() && !has_commit() => Err(Failure::no(format!(
            "checkpoint `{name}` holds neither files nor a commit of this repository to compare with"
        ))),
        _ => Ok(()),
    }
}

fn lies_in(path: &str, list: &[String]) -> bool {
    list.iter().any(|item| path == item || (path.starts_with(item.as_str()) && item.ends_with('/')))
}

/// The steps from the present to `target`, removals first, and the files that must be left alone.
fn steps(
    git: &Git,
    present: &Capture,
    target: &Trees,
    editor: impl Fn(&str) -> Option<jkz_proto::view::ChatRef>,
) -> Result<(Vec<Step>, Vec<Skipped>)> {
    let (was_ignored, filtered) = (git.list(target.ignored.as_deref())?, git.list(target.filtered.as_deref())?);
    let mut differences = git.differences(&present.work, &target.work)?;
    differences.sort_by_key(|difference| difference.new.mode != mode::ABSENT);
    let (mut steps, mut skipped, mut removed) = (Vec::new(), Vec::new(), BTreeSet::new());
    for Difference { old_mode, new } in differences {
        let (creates, chat) = (old_mode == mode::ABSENT, editor(&new.path));
        let reason = match &chat {
            _ if [old_mode, new.mode].contains(&mode::SUBMODULE) => Some("it is a submodule".into()),
            _ if lies_in(&new.path, &target.left_out) || lies_in(&new.path, &present.left_out) => {
                Some("it is left out of checkpoints".into())
            }
            _ if new.mode == mode::ABSENT && lies_in(&new.path, &was_ignored) => Some("git ignored it then".into()),
            Some(chat) => Some(format!("{} has edited it since", chat.name)),
            None if creates && is_blocked(&git.top, &new.path, &removed) => {
                Some("an ignored or spared file is in its place".into())
            }
            None => None,
        };
        if let Some(reason) = reason {
            skipped.push(Skipped { path: new.path, reason, chat });
            continue;
        }
        if new.mode == mode::ABSENT {
            removed.insert(new.path.clone());
        }
        steps.push(Step {
            filtered: filtered.contains(&new.path),
            private: target.private.contains(&new.path),
            path: new.path,
            mode: new.mode,
            blob: new.id,
            creates,
        });
    }
    skipped.sort_by(|one, other| one.path.cmp(&other.path));
    Ok((steps, skipped))
}

/// Whether something that is not to be `removed` stands at `path`, above it or under it.
fn is_blocked(top: &Path, path: &str, removed: &BTreeSet<String>) -> bool {
    if let Some(obstacle) = disk::obstacle(top, path) {
        return !removed.contains(&path_text(&obstacle));
    }
    match disk::inspect(top, path) {
        Some(found) if found.is_dir() => std::fs::read_dir(top.join(text_path(path))).map_or(true, |mut names| {
            names.any(|name| {
                name.map_or(true, |name| {
                    is_blocked(top, &format!("{path}/{}", path_text(name.file_name().as_ref())), removed)
                })
            })
        }),
        found => found.is_some() && !removed.contains(path),
    }
}
