//! `jkz restore`, and the work that `rewind` and `undo` share with it.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::context::{Context, Lease};
use crate::handoffs::found::offer;
use crate::import::Found;
use crate::mcp::arguments::missing;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::operations::apply::{apply_undoably, step_paths};
use crate::operations::move_head;
use crate::outcome::Outcome;
use crate::words::checkpoints::skipped_json;
use crate::words::reasons;
use crate::worktrees;
use clap_complete::ArgValueCandidates;
use jkz_git::{Git, Reader};
use jkz_proto::record::Checkpoint;
use jkz_proto::reply::RestorePlan;
use jkz_proto::request::{self, Cause, RestoreMode, Target};
use jkz_proto::text::{short_hash, slug};
use jkz_proto::{Failure, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::process::ExitCode;

mod wording;

#[derive(clap::Args)]
pub struct Arguments {
    /// A name, an id or the start of an id
    #[arg(required = true, add = ArgValueCandidates::new(complete::checkpoints))]
    name: Vec<String>,
    #[command(flatten)]
    how: How,
}

#[derive(clap::Args)]
pub struct How {
    /// Show what has changed since
    #[arg(long, group = "mode")]
    diff: bool,
    /// Put the files back as they were; HEAD and the index stay
    #[arg(long, group = "mode")]
    code: bool,
    /// With --code: take back only this chat's changes, in shared files too
    #[arg(long, requires = "code", conflicts_with = "force")]
    mine: bool,
    /// Open restore/<name> at its commit, with its uncommitted work
    #[arg(long, group = "mode")]
    branch: bool,
    /// Also restore files that another chat has edited since
    #[arg(long)]
    pub force: bool,
}

impl How {
    pub fn mode(&self) -> RestoreMode {
        if self.diff {
            RestoreMode::Diff
        } else if self.mine {
            RestoreMode::OwnCode
        } else if self.code {
            RestoreMode::Code
        } else if self.branch {
            RestoreMode::Branch
        } else {
            RestoreMode::Context
        }
    }
}

impl Command for Arguments {
    const NAME: &str = "restore";
    const ABOUT: &str = "Show a checkpoint beside the present, or go back to it";
    const EXAMPLES: &[&str] = &[
        "restore before-migration",
        "restore before-migration --code",
    ];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<RestoreTool>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| {
            restore(
                context,
                Target::Named(self.name.join(" ")),
                self.how.mode(),
                self.how.force,
            )
        })
    }
}

#[derive(Deserialize, JsonSchema)]
struct RestoreTool {
    #[schemars(with = "ToolMode")]
    mode: String,
    name: Option<String>,
    nth: Option<usize>,
    force: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ToolMode {
    Mine,
    Code,
    Branch,
    Undo,
}

impl Tool for RestoreTool {
    const NAME: &str = "restore";
    const DESCRIPTION: &str = "Change files back to a checkpoint, by name or nth newest. mine takes back only your own changes; code puts all files back; branch opens restore/<name>; undo reverses the last restore, discard or pull. Preview with look first.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let chosen = choose(self.nth, self.name).ok_or_else(|| missing("name"));
        let Ok(mode) = ToolMode::deserialize(json!(self.mode)) else {
            return Err(Failure::usage(format!("`{}` is not a mode", self.mode))
                .hint("the modes are mine, code, branch and undo"));
        };
        match mode {
            ToolMode::Mine => restore(context, chosen?, RestoreMode::OwnCode, false),
            ToolMode::Code => restore(context, chosen?, RestoreMode::Code, self.force),
            ToolMode::Branch => restore(context, chosen?, RestoreMode::Branch, self.force),
            ToolMode::Undo => restore(context, Target::Undo, RestoreMode::Code, self.force),
        }
    }
}

/// The checkpoint that a tool's arguments name.
pub fn choose(nth: Option<usize>, name: Option<String>) -> Option<Target> {
    nth.map(Target::Nth).or(name.map(Target::Named))
}

pub fn restore(
    context: &Context,
    target: Target,
    mode: RestoreMode,
    force: bool,
) -> Result<Outcome> {
    let warnings = offer(context, Found::checkpoints_in(&context.project.worktree));
    let request = request::Restore {
        target,
        mode,
        force,
    };
    let outcome = match mode {
        RestoreMode::Context => {
            let plan = context.ask(request)?;
            Outcome::new(wording::preview(&plan), plan_json(&plan))
        }
        RestoreMode::Diff => {
            let plan = context.ask(request)?;
            diff_since(&context.git()?, &plan)?
        }
        RestoreMode::Code | RestoreMode::OwnCode | RestoreMode::Branch => {
            let mut lease = if mode == RestoreMode::OwnCode {
                context.lease_for_plans()?
            } else {
                context.lease()?
            };
            let plan = lease.ask(request)?;
            let git = context.git()?;
            match &plan.elsewhere {
                Some(why) if mode == RestoreMode::Branch => {
                    open_elsewhere(&git, &plan, &reasons::elsewhere(why))?
                }
                _ => restore_here(&git, lease, &plan, mode)?,
            }
        }
    };
    Ok(outcome.with_warnings(warnings))
}

fn plan_json(plan: &RestorePlan) -> Value {
    json!({
        "checkpoint": plan.checkpoint,
        "others": plan.namesakes.iter().map(|other| &other.id).collect::<Vec<_>>(),
        "commits_ahead": plan.commits_ahead,
        "changes": step_paths(&plan.steps),
        "by_no_chat": plan.by_no_chat,
        "restored": [],
        "skipped": skipped_json(&plan.skipped),
        "undo": plan.safety.as_ref().map(|safety| &safety.id),
    })
}

fn diff_since(git: &Git, plan: &RestorePlan) -> Result<Outcome> {
    let then = plan
        .checkpoint
        .files
        .as_ref()
        .map(|files| files.work.as_str())
        .or(commit_of(&plan.checkpoint));
    let patch = match (then, &plan.present) {
        (Some(then), Some(now)) => git.patch(then, now)?,
        _ => String::new(),
    };
    let mut json = plan_json(plan);
    json["diff"] = json!(patch);
    if patch.is_empty() {
        return Ok(Outcome::new(
            format!("Nothing has changed since {}.", plan.checkpoint.name),
            json,
        ));
    }
    Ok(Outcome::patch(patch, json))
}

/// Opens the checkpoint in a new worktree, and leaves this one as it is.
fn open_elsewhere(git: &Git, plan: &RestorePlan, why: &str) -> Result<Outcome> {
    let branch = restore_branch(git, &plan.checkpoint);
    let dir = worktrees::sibling(git, &format!("restore-{}", name_in_ref(&plan.checkpoint)))?;
    let place = worktrees::open_at(git, &dir, &branch, &plan.checkpoint)?;
    let mut json = plan_json(plan);
    json["branch"] = json!(branch);
    json["path"] = json!(place.path);
    json["skipped"] = json!([]);
    Ok(Outcome::new(
        format!(
            "Nothing here has changed, since {why}.\n{}",
            worktrees::describe(&place)
        ),
        json,
    ))
}

fn restore_here(
    git: &Git,
    mut lease: Lease<'_>,
    plan: &RestorePlan,
    mode: RestoreMode,
) -> Result<Outcome> {
    let now_on = switch_branch(git, plan, mode)?;
    apply_undoably(git, &plan.steps)?;
    if let Some((from, to)) = &plan.head {
        move_head::move_branch(&Reader::new(git.clone()), from, to, "undo")?;
    }
    lease.report(
        step_paths(&plan.steps),
        Cause::Restored {
            checkpoint: plan.checkpoint.name.clone(),
        },
    );
    let mut json = plan_json(plan);
    json["restored"] = json!(step_paths(&plan.steps));
    json["branch"] = json!(now_on);
    Ok(Outcome::new(
        wording::restored(plan, now_on.as_deref()),
        json,
    ))
}

fn commit_of(checkpoint: &Checkpoint) -> Option<&str> {
    checkpoint.git.as_ref()?.commit.as_deref()
}

fn name_in_ref(checkpoint: &Checkpoint) -> String {
    let name = slug(&checkpoint.name, 8);
    if name.is_empty() {
        checkpoint.id.clone()
    } else {
        name
    }
}

fn restore_branch(git: &Git, checkpoint: &Checkpoint) -> String {
    worktrees::free_branch(git, &format!("restore/{}", name_in_ref(checkpoint)))
}

/// Moves HEAD and the index, if the plan switches branches. Returns where HEAD then is.
fn switch_branch(git: &Git, plan: &RestorePlan, mode: RestoreMode) -> Result<Option<String>> {
    let checkpoint = &plan.checkpoint;
    let undo = plan.safety.as_ref().and_then(|safety| safety.undo.as_ref());
    if !undo.is_some_and(|undo| undo.switched) {
        return Ok(None);
    }
    let Some(files) = &checkpoint.files else {
        return Ok(None);
    };
    let commit = commit_of(checkpoint).unwrap_or_default();
    let branch = if mode == RestoreMode::Branch {
        Some(restore_branch(git, checkpoint))
    } else {
        checkpoint.git.as_ref().and_then(|git| git.branch.clone())
    };
    // The steps that git may refuse come first: the branch's name may be taken, and the index may be locked.
    let name = branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
    if let Some(name) = &name
        && git.commit_of(name).is_none()
        && !commit.is_empty()
    {
        let made = git
            .call(&["update-ref", "-m", "jkz restore", name, commit, ""])
            .run();
        made.map_err(|failure| {
            failure.hint("nothing has changed; rename the branch that is in the way")
        })?;
    }
    git.call(&["read-tree", "--reset", "-i", &files.staged])
        .run()?;
    let switch = match &name {
        Some(name) => git.call(&["symbolic-ref", "-m", "jkz restore", "HEAD", name]),
        None => git.call(&[
            "update-ref",
            "--no-deref",
            "-m",
            "jkz restore",
            "HEAD",
            commit,
        ]),
    };
    switch
        .run()
        .map_err(|failure| failure.hint("`jkz undo` puts the index back"))?;
    Ok(Some(
        branch.unwrap_or_else(|| short_hash(commit).to_owned()),
    ))
}
