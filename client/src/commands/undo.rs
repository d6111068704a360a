//! `jkz undo`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::text::{Text, lines};
use crate::words::operations::{file_rows, operation_name, report_json, skip_reason};
use crate::words::phrases::section;
use jkz_proto::reply::{MovedBranch, OperationState, SkipReason, Skipped, Undone};
use jkz_proto::text::{line, short_hash, some_of};
use jkz_proto::{Failure, Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    /// An earlier operation, as `jkz log` lists it
    pub id: Option<String>,
    /// Show what would change
    #[arg(long)]
    pub dry_run: bool,
    /// Put a file back whole where its lines have changed since
    #[arg(long)]
    pub force: bool,
}

impl Command for Arguments {
    const NAME: &str = "undo";
    const ABOUT: &str = "Reverse your last operation, or an earlier one under later work";
    const EXAMPLES: &[&str] = &["undo", "undo 3f2a91c0 --dry-run"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "undo";
    const DESCRIPTION: &str = "Reverse your last jkz operation (discard, restore, commit, pull), or an earlier one by id. On a conflict it changes nothing.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let Self { id, dry_run, force } = self;
        let undone = context.operate(request::Undo { id, force, dry_run })?;
        let json = undone_json(&undone, dry_run);
        if undone.operation.state == OperationState::Interrupted {
            return Ok(Outcome::new(interrupted(&undone), json));
        }
        if !undone.report.skipped.is_empty() {
            return Ok(Outcome::refusal(&conflict(&undone), json));
        }
        Ok(Outcome::new(reversal(&undone, dry_run), json))
    }
}

fn undone_json(undone: &Undone, dry_run: bool) -> Value {
    let Undone {
        operation,
        checkpoint,
        commits_ahead,
        report,
        ..
    } = undone;
    let mut json = report_json(report);
    if dry_run || !report.skipped.is_empty() {
        json["restored"] = json!([]);
    }
    json["operation"] = json!(operation);
    json["changes"] = json!(report.paths());
    json["branch"] = json!(report.switched_to);
    json["checkpoint"] = json!(checkpoint);
    json["commits_ahead"] = json!(commits_ahead);
    // The rest of a restore's fields, which say nothing of an undo.
    json["others"] = json!([]);
    json["by_no_chat"] = json!([]);

    json
}

fn interrupted(
    Undone {
        operation, is_own, ..
    }: &Undone,
) -> Text {
    let kept = &operation.not_mended;
    lines![
        format!(
            "There is nothing to undo: {} was interrupted, and has been reversed.",
            operation_name(operation, *is_own)
        ),
        (!kept.is_empty()).then(|| format!(
            "{} had changed again and stayed; see `jkz doctor`.",
            some_of(kept, 10)
        )),
    ]
}

fn conflict(
    Undone {
        operation,
        report,
        is_own,
        ..
    }: &Undone,
) -> Failure {
    let row = |one: &Skipped| {
        format!(
            "{}: {}",
            line(one.path.as_str(), 200),
            skip_reason(&one.why)
        )
    };
    let heading = format!(
        "nothing has changed, since later work is in the way of undoing {}",
        operation_name(operation, *is_own)
    );
    let can_force = report
        .skipped
        .iter()
        .all(|one| one.why != SkipReason::InTheWay);
    let force = if can_force {
        ". --force puts the files back whole, over anyone's later work"
    } else {
        ""
    };
    Failure::no(section(&heading, report.skipped.iter().take(40).map(row)).to_string()).hint(
        format!(
            "take those later changes out first, with `jkz park` if they are yours, and run `jkz undo {}`{force}",
            operation.id
        ),
    )
}

fn reversal(
    Undone {
        operation,
        report,
        is_own,
        ..
    }: &Undone,
    dry_run: bool,
) -> Text {
    let branch_row = |MovedBranch { name, to }: &MovedBranch| match to {
        Some(commit) => format!("move {name} to {}", short_hash(commit)),
        None => format!("remove the branch {name}"),
    };
    let mut rows = file_rows(&report.files);
    rows.extend(report.branches.iter().map(branch_row));
    rows.extend(
        report
            .switched_to
            .iter()
            .map(|branch| format!("switch to {branch}")),
    );
    if report.id.is_none() && !dry_run {
        return format!(
            "All is as it was before {} already.",
            operation_name(operation, *is_own)
        )
        .into();
    }
    let verb = if dry_run { "Would undo" } else { "Undid" };
    let next = if dry_run {
        "Nothing has changed."
    } else {
        "Another `jkz undo` reverses this."
    };
    let heading = format!("{verb} {}", operation_name(operation, *is_own));
    lines![section(&heading, rows).or(format!("{heading}.")), next]
}
