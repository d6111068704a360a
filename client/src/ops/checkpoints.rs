//! Checkpoints, and the ways back to them.

use super::apply::apply_undoably;
use super::{Outcome, Scene, portable, worktrees};
use crate::import::Found;
use crate::render::checkpoints as shown;
use jkz_git::Git;
use jkz_proto::record::Checkpoint;
use jkz_proto::request::{Changed, Op, RestoreMode, Target};
use jkz_proto::text::slug;
use jkz_proto::view::{RecoverPlan, RestorePlan, Step};
use jkz_proto::{Failure, Result};
use serde_json::json;

pub fn checkpoint(
    scene: &Scene,
    name: Option<String>,
    summary: Option<String>,
    notes: Option<String>,
) -> Result<Outcome> {
    let checkpoint: Checkpoint = scene.ask(Op::Checkpoint { name, summary, notes })?;
    Ok(Outcome::new(shown::taken(&checkpoint), json!(checkpoint)))
}

pub fn list(scene: &Scene) -> Result<Outcome> {
    let warnings = portable::offer(scene, Found::checkpoints_in(&scene.project.worktree));
    let checkpoints: Vec<Checkpoint> = scene.ask(Op::Checkpoints)?;
    Ok(Outcome { warnings, ..Outcome::new(shown::list(&checkpoints), json!({ "checkpoints": checkpoints })) })
}

fn paths(steps: &[Step]) -> Vec<String> {
    steps.iter().map(|step| step.path.clone()).collect()
}

pub fn restore(scene: &Scene, target: Target, mode: RestoreMode, force: bool) -> Result<Outcome> {
    let warnings = portable::offer(scene, Found::checkpoints_in(&scene.project.worktree));
    let op = Op::Restore { target, mode, force };
    let mut lease = matches!(mode, RestoreMode::Code | RestoreMode::Branch).then(|| scene.lease()).transpose()?;
    let plan: RestorePlan = lease.as_mut().map_or_else(|| scene.ask(op.clone()), |lease| lease.ask(op.clone()))?;
    let mut json = json!({
        "checkpoint": plan.checkpoint,
        "others": plan.namesakes.iter().map(|other| &other.id).collect::<Vec<_>>(),
        "commits_ahead": plan.commits_ahead,
        "changes": paths(&plan.steps),
        "restored": [],
        "skipped": plan.skipped,
        "undo": plan.safety.as_ref().map(|safety| &safety.id),
    });
    let text = match mode {
        RestoreMode::Context => shown::preview(&plan),
        RestoreMode::Diff => {
            let patch = diff_since(&scene.git()?, &plan)?;
            json["diff"] = patch.as_str().into();
            if patch.is_empty() { format!("Nothing has changed since {}.", plan.checkpoint.name) } else { patch }
        }
        RestoreMode::Branch if plan.elsewhere.is_some() => {
            let git = scene.git()?;
            let (branch, name) =
                (restore_branch(&git, &plan.checkpoint), format!("restore-{}", name_in_ref(&plan.checkpoint)));
            let place = worktrees::open_at(&git, &worktrees::sibling(&git, &name)?, &branch, &plan.checkpoint)?;
            (json["branch"], json["path"], json["skipped"]) = (json!(branch), json!(place.path), json!([]));
            format!(
                "Nothing here has changed, since {}.\n{}",
                plan.elsewhere.as_deref().unwrap_or_default(),
                shown::new_worktree(&place)
            )
        }
        RestoreMode::Code | RestoreMode::Branch => {
            let branch = go_back(&scene.git()?, &plan, mode)?;
            lease.into_iter().for_each(|lease| {
                lease.report(paths(&plan.steps), Changed::Restored { checkpoint: plan.checkpoint.name.clone() })
            });
            (json["restored"], json["branch"]) = (json!(paths(&plan.steps)), json!(branch));
            shown::restored(&plan, branch.as_deref())
        }
    };
    Ok(Outcome { warnings, ..Outcome::new(text, json) })
}

fn commit_of(checkpoint: &Checkpoint) -> Option<&str> {
    checkpoint.git.as_ref()?.commit.as_deref()
}

fn diff_since(git: &Git, plan: &RestorePlan) -> Result<String> {
    let then = plan.checkpoint.files.as_ref().map(|files| files.work.as_str()).or(commit_of(&plan.checkpoint));
    then.zip(plan.present.as_deref()).map_or(Ok(String::new()), |(then, now)| git.patch(then, now))
}

fn name_in_ref(checkpoint: &Checkpoint) -> String {
    Some(slug(&checkpoint.name, 8)).filter(|name| !name.is_empty()).unwrap_or_else(|| checkpoint.id.clone())
}

fn restore_branch(git: &Git, checkpoint: &Checkpoint) -> String {
    worktrees::free_branch(git, &format!("restore/{}", name_in_ref(checkpoint)))
}

/// Puts the files back, and HEAD and the index too if the plan switches branches. Returns where HEAD then is.
fn go_back(git: &Git, plan: &RestorePlan, mode: RestoreMode) -> Result<Option<String>> {
    let checkpoint = &plan.checkpoint;
    let switches = plan.safety.as_ref().and_then(|safety| safety.undo.as_ref()).is_some_and(|undo| undo.switched);
    let mut now_on = None;
    if let Some(files) = checkpoint.files.as_ref().filter(|_| switches) {
        let commit = commit_of(checkpoint).unwrap_or_default();
        let branch = if mode == RestoreMode::Branch {
            Some(restore_branch(git, checkpoint))
        } else {
            checkpoint.git.as_ref().and_then(|git| git.branch.clone())
        };
        // What can be refused goes first: the branch by its name, the index by another process's lock.
        let name = branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
        if let Some(name) = name.as_ref().filter(|name| git.commit_of(name).is_none() && !commit.is_empty()) {
            let made = git.call(&["update-ref", "-m", "jkz restore", name, commit, ""]).run();
            made.map_err(|failure| failure.hint("nothing has changed; rename the branch that is in the way"))?;
        }
        git.call(&["read-tree", "--reset", "-i", &files.staged]).run()?;
        let switch = match &name {
            Some(name) => git.call(&["symbolic-ref", "-m", "jkz restore", "HEAD", name]),
            None => git.call(&["update-ref", "--no-deref", "-m", "jkz restore", "HEAD", commit]),
        };
        switch.run().map_err(|failure| failure.hint("`jkz undo` puts the index back"))?;
        now_on = Some(branch.unwrap_or_else(|| jkz_proto::text::short_hash(commit).to_owned()));
    }
    apply_undoably(git, &plan.steps)?;
    Ok(now_on)
}

pub fn recover(scene: &Scene, path: Option<&str>) -> Result<Outcome> {
    let (git, path) = (scene.git()?, path.map(|path| scene.relative(path)).transpose()?);
    let mut lease = scene.lease()?;
    let plan: RecoverPlan = lease.ask(Op::Recover { path })?;
    if plan.steps.is_empty() && plan.skipped.is_empty() {
        return Err(Failure::no("there is nothing to recover").hint("`jkz recover PATH` also takes back what this chat's own command undid, and `jkz checkpoints` lists earlier states"));
    }
    apply_undoably(&git, &plan.steps)?;
    lease.report(paths(&plan.steps), Changed::Recovered);
    let json = json!({ "restored": paths(&plan.steps), "conflicted": plan.conflicted, "skipped": plan.skipped, "undo": plan.safety.as_ref().map(|safety| &safety.id) });
    Ok(Outcome::new(shown::recovered(&plan), json).no_if(!plan.conflicted.is_empty() || !plan.skipped.is_empty()))
}
