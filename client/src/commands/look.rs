//! The MCP tool `look`: the commands that only read, behind one name, so that a model has fewer tools to load.

use super::restore::{choose, restore};
use super::{checkpoints, conflicts, crons, diff, list, show, snapshots, status, who};
use crate::cli::typed::issue_number;
use crate::context::Context;
use crate::mcp::arguments::missing;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use jkz_proto::request::RestoreMode;
use jkz_proto::{Failure, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

pub const TOOLS: &[ToolEntry] = &[ToolEntry::of::<LookTool>()];

#[derive(Deserialize, JsonSchema)]
struct LookTool {
    #[schemars(with = "View")]
    at: String,
    target: Option<String>,
    nth: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum View {
    Chats,
    Chat,
    Status,
    Crons,
    Who,
    Diff,
    Conflicts,
    Snapshots,
    Checkpoints,
    Checkpoint,
    CheckpointDiff,
}

impl Tool for LookTool {
    const NAME: &str = "look";
    const DESCRIPTION: &str = "Read-only views of this repository's chats. chat takes a name; status an optional issue number; who a path (which chats changed or claimed it); diff shows your own uncommitted changes; snapshots takes optional search words; checkpoint previews a restore and checkpoint_diff shows what changed since, both by a checkpoint's name or by nth.";
    const READ_ONLY: bool = true;
    const GRANTED: bool = true;

    fn call(self, context: &Context) -> Result<Outcome> {
        let Self { at, target, nth } = self;
        let no_target = || missing("target");
        let Ok(view) = View::deserialize(json!(at)) else {
            return Err(Failure::usage(format!("there is no view called `{at}`"))
                .hint("the tool's description lists them"));
        };
        match view {
            View::Chats => list::list(context, target.is_some_and(|target| target.contains("all"))),
            View::Chat => show::show(context, target.ok_or_else(no_target)?),
            View::Status => {
                let issue = target
                    .as_deref()
                    .map(issue_number)
                    .transpose()
                    .map_err(Failure::usage)?;
                status::status(context, issue)
            }
            View::Crons => crons::crons(context),
            View::Who => who::who_changed(context, &target.ok_or_else(no_target)?),
            View::Diff => diff::diff(context, target),
            View::Conflicts => conflicts::conflicts(context),
            View::Snapshots => snapshots::snapshots(context, target),
            View::Checkpoints => checkpoints::checkpoints(context),
            View::Checkpoint => restore(
                context,
                choose(nth, target).ok_or_else(no_target)?,
                RestoreMode::Context,
                false,
            ),
            View::CheckpointDiff => restore(
                context,
                choose(nth, target).ok_or_else(no_target)?,
                RestoreMode::Diff,
                false,
            ),
        }
    }
}
