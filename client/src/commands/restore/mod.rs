//! `jkz restore`, and the work that `rewind` shares with it.

use super::undo;
use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::context::Context;
use crate::handoffs::found::offer;
use crate::import::Found;
use crate::mcp::arguments::missing;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::words::operations::skipped_json;
use crate::words::reasons;
use crate::worktrees;
use clap_complete::ArgValueCandidates;
use jkz_git::Git;
use jkz_proto::reply::{Elsewhere, RestorePlan};
use jkz_proto::request::{self, RestoreMode, Target};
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
    force: bool,
}

impl How {
    pub fn apply(&self, context: &Context, target: Target) -> Result<Outcome> {
        if self.diff {
            diff(context, target)
        } else if self.mine {
            restore(context, target, RestoreMode::OwnCode, false)
        } else if self.code {
            restore(context, target, RestoreMode::Code, self.force)
        } else if self.branch {
            restore(context, target, RestoreMode::Branch, self.force)
        } else {
            preview(context, target)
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
        invocation.in_project(|context| self.how.apply(context, Target::Named(self.name.join(" "))))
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
    const DESCRIPTION: &str = "Change files back to a checkpoint, by name or nth newest. mine takes back only your own changes; code puts all files back; branch opens restore/<name>; undo does what the undo tool does. Preview with look first.";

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
            ToolMode::Undo => undo::Arguments {
                id: None,
                dry_run: false,
                force: self.force,
            }
            .call(context),
        }
    }
}

/// The checkpoint that a tool's arguments name.
pub fn choose(nth: Option<usize>, name: Option<String>) -> Option<Target> {
    nth.map(Target::Nth).or(name.map(Target::Named))
}

/// Imports the checkpoints of other tools, which may be meant. Returns what to warn of.
fn import_found(context: &Context) -> Vec<String> {
    offer(context, Found::checkpoints_in(&context.project.worktree))
}

pub fn preview(context: &Context, target: Target) -> Result<Outcome> {
    let warnings = import_found(context);
    let plan = context.ask(request::Preview {
        target,
        diff: false,
    })?;
    Ok(Outcome::new(wording::preview(&plan), plan_json(&plan)).with_warnings(warnings))
}

pub fn diff(context: &Context, target: Target) -> Result<Outcome> {
    let warnings = import_found(context);
    let plan = context.ask(request::Preview { target, diff: true })?;
    let mut patch = String::new();
    for (folder, then, now) in &plan.trees {
        let git = Git::at(context.caller.worktree.inner(folder).as_str())
            .map_or_else(|| context.git(), Ok)?;
        patch += &git.patch_under(folder, then, now)?;
    }
    let mut json = plan_json(&plan);
    json["diff"] = json!(patch);
    let outcome = if patch.is_empty() {
        Outcome::new(
            format!("Nothing has changed since {}.", plan.checkpoint.name),
            json,
        )
    } else {
        Outcome::patch(patch, json)
    };
    Ok(outcome.with_warnings(warnings))
}

fn restore(context: &Context, target: Target, mode: RestoreMode, force: bool) -> Result<Outcome> {
    let warnings = import_found(context);
    let plan = context.operate(request::Restore {
        target,
        mode,
        force,
    })?;
    if let Some(why) = &plan.elsewhere {
        return Ok(open_elsewhere(&context.git()?, &plan, why)?.with_warnings(warnings));
    }
    let mut json = plan_json(&plan);
    json["restored"] = json!(plan.report.paths());
    json["branch"] = json!(plan.report.switched_to);
    Ok(Outcome::new(wording::restored(&plan), json).with_warnings(warnings))
}

fn plan_json(plan: &RestorePlan) -> Value {
    json!({
        "checkpoint": plan.checkpoint,
        "others": plan.namesakes.iter().map(|other| &other.id).collect::<Vec<_>>(),
        "commits_ahead": plan.commits_ahead,
        "changes": plan.report.paths(),
        "by_no_chat": plan.by_no_chat,
        "restored": [],
        "skipped": skipped_json(&plan.report.skipped),
        "undo": plan.report.id,
    })
}

/// Opens the checkpoint in a new worktree, and leaves this one as it is.
fn open_elsewhere(git: &Git, plan: &RestorePlan, why: &Elsewhere) -> Result<Outcome> {
    let dir = worktrees::sibling(git, &plan.new_branch.replace('/', "-"))?;
    let place = worktrees::open_at(git, &dir, &plan.new_branch, &plan.checkpoint)?;
    let mut json = plan_json(plan);
    json["branch"] = json!(plan.new_branch);
    json["path"] = json!(place.path);
    json["skipped"] = json!([]);
    let text = format!(
        "Nothing here has changed, since {}.\n{}",
        reasons::elsewhere(why),
        worktrees::describe(&place)
    );
    Ok(Outcome::new(text, json))
}
