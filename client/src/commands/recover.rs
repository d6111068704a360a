//! `jkz recover`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::operations::apply::{apply_undoably, step_paths};
use crate::outcome::Outcome;
use crate::text::{Text, lines};
use crate::words::checkpoints::{left_alone, skipped_json, step_rows, undo_line};
use crate::words::phrases::section;
use jkz_proto::names::path_text;
use jkz_proto::reply::{Plan, Step};
use jkz_proto::request::{self, Cause};
use jkz_proto::text::some_of;
use jkz_proto::{Failure, RepoPath, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    path: Option<String>,
    /// Put back what this chat's commands removed of others' work
    #[arg(long)]
    caused: bool,
}

impl Command for Arguments {
    const NAME: &str = "recover";
    const ABOUT: &str = "Put back this chat's changes that have vanished";
    const EXAMPLES: &[&str] = &["recover", "recover src/cart.py"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "recover";
    const DESCRIPTION: &str = "Put back your uncommitted changes that something else removed, merged with what has happened since.";

    fn call(self, context: &Context) -> Result<Outcome> {
        recover(context, self.path.as_deref(), self.caused)
    }
}

/// Carries the plan out, and then those of the submodules. Their paths are given from this worktree.
fn put_back(context: &Context, path: Option<RepoPath>, caused: bool) -> Result<Plan> {
    let (git, mut lease) = (context.git()?, context.lease_for_plans()?);
    let mut plan = lease.ask(request::Recover {
        path: path.clone(),
        caused,
    })?;
    apply_undoably(&git, &plan.steps)?;
    lease.report(step_paths(&plan.steps), Cause::Recovered);
    drop(lease);
    let folder = git.top.join(path.as_ref().map_or("", RepoPath::as_str));
    for inner in std::mem::take(&mut plan.nested)
        .iter()
        .filter(|inner| inner.is_under(&folder) && inner.on_disk().join(".git").exists())
    {
        let more = put_back(&context.in_worktree(&inner.on_disk())?, None, caused)?;
        let from_here =
            |path: &RepoPath| context.relative(&path_text(&inner.file(path.clone()).on_disk()));
        for step in more.steps {
            plan.steps.push(Step {
                path: from_here(&step.path)?,
                ..step
            });
        }
        plan.conflicted
            .extend(more.conflicted.iter().flat_map(from_here));
        plan.skipped.extend(more.skipped);
    }
    Ok(plan)
}

fn recover(context: &Context, path: Option<&str>, caused: bool) -> Result<Outcome> {
    let plan = match path.map(|path| context.at_path(path)).transpose()? {
        Some((there, path)) => put_back(&there, Some(path), caused)?,
        None => put_back(context, None, caused)?,
    };
    if plan.steps.is_empty() && plan.skipped.is_empty() {
        return Err(Failure::no("there is nothing to recover").hint("`jkz recover PATH` also takes back what this chat's own command undid, and `jkz checkpoints` lists earlier states"));
    }
    let json = json!({ "restored": step_paths(&plan.steps), "conflicted": plan.conflicted, "skipped": skipped_json(&plan.skipped), "undo": plan.safety.as_ref().map(|safety| &safety.id) });
    Ok(Outcome::new(recovered(&plan), json)
        .no_if(!plan.conflicted.is_empty() || !plan.skipped.is_empty()))
}

fn recovered(plan: &Plan) -> Text {
    let conflicts = (!plan.conflicted.is_empty()).then(|| {
        format!(
            "Those lines have changed since, so conflict markers are left to resolve in {}.",
            some_of(&plan.conflicted, 10)
        )
    });
    lines![
        section("Recovered", step_rows(&plan.steps)),
        conflicts,
        left_alone(&plan.skipped),
        undo_line(plan.safety.as_ref()),
    ]
}
