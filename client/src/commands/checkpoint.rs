//! `jkz checkpoint`.

use crate::cli::command::{Command, Invocation};
use crate::cli::typed::joined;
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::text::{Text, lines};
use crate::words::checkpoints::{limits, place, uncommitted_count};
use crate::words::phrases::quote;
use jkz_proto::record::Checkpoint;
use jkz_proto::text::count;
use jkz_proto::{Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    name: Vec<String>,
    /// Where the work stands
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,
    /// Anything else to remember
    #[arg(long, value_name = "TEXT")]
    notes: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "checkpoint";
    const ABOUT: &str = "Record the worktree's files and this chat's context";
    const EXAMPLES: &[&str] = &["checkpoint before-migration --notes \"drops orders.discount\""];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<CheckpointTool>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation
            .in_project(|context| checkpoint(context, joined(&self.name), self.summary, self.notes))
    }
}

#[derive(Deserialize, JsonSchema)]
struct CheckpointTool {
    name: Option<String>,
    summary: Option<String>,
    notes: Option<String>,
}

impl Tool for CheckpointTool {
    const NAME: &str = "checkpoint";
    const DESCRIPTION: &str = "Record every file of this worktree, and your context, to go back to later. Changes nothing.";
    const GRANTED: bool = true;

    fn call(self, context: &Context) -> Result<Outcome> {
        checkpoint(context, self.name, self.summary, self.notes)
    }
}

fn checkpoint(
    context: &Context,
    name: Option<String>,
    summary: Option<String>,
    notes: Option<String>,
) -> Result<Outcome> {
    let checkpoint = context.ask(request::TakeCheckpoint {
        name,
        summary,
        notes,
    })?;
    Ok(Outcome::new(taken(&checkpoint), json!(checkpoint)))
}

fn taken(checkpoint: &Checkpoint) -> Text {
    let holds = place(checkpoint).map(|place| {
        format!(
            ": {place}, with {}",
            count(uncommitted_count(checkpoint), "uncommitted file")
        )
    });
    lines![
        format!(
            "Checkpoint {} ({}){}.",
            quote(&checkpoint.name, 256),
            checkpoint.id,
            holds.unwrap_or_default()
        ),
        limits(checkpoint),
    ]
}
