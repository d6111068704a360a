//! The MCP tool `look`: the commands that only read, behind one name, so that a model has fewer tools to load.

use super::restore::{self, choose};
use super::{checkpoints, conflicts, crons, diff, list, log, show, snapshots, status, who};
use crate::cli::typed::issue_number;
use crate::context::Context;
use crate::mcp::arguments::missing;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use jkz_proto::{Failure, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

pub const TOOLS: &[ToolEntry] = &[ToolEntry::of::<LookTool>()];

#[derive(Deserialize, JsonSchema)]
struct LookTool {
    #[schemars(with = "Subject")]
    at: String,
    target: Option<String>,
    nth: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Subject {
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
    Log,
}

impl Tool for LookTool {
    const NAME: &str = "look";
    const DESCRIPTION: &str = "Looks, read-only, at this repository's chats. chat takes a name; status an optional issue number; who a path (which chats changed or claimed it); diff shows your own uncommitted changes, or a named chat's; snapshots takes optional search words; log tells what the chats, or one, have done; checkpoint previews a restore and checkpoint_diff shows what changed since, both by a checkpoint's name or by nth.";
    const READ_ONLY: bool = true;
    const GRANTED: bool = true;

    fn call(self, context: &Context) -> Result<Outcome> {
        let Self { at, target, nth } = self;
        let no_target = || missing("target");
        let Ok(subject) = Subject::deserialize(json!(at)) else {
            return Err(
                Failure::usage(format!("there is nothing called `{at}` to look at"))
                    .hint("give one of chats, chat, status, crons, who, diff, conflicts, snapshots, checkpoints, checkpoint, checkpoint_diff or log"),
            );
        };
        match subject {
            Subject::Chats => {
                list::list(context, target.is_some_and(|target| target.contains("all")))
            }
            Subject::Chat => show::show(context, target.ok_or_else(no_target)?, show::TURNS),
            Subject::Status => {
                let issue = target
                    .as_deref()
                    .map(issue_number)
                    .transpose()
                    .map_err(Failure::usage)?;
                status::status(context, issue)
            }
            Subject::Crons => crons::crons(context),
            Subject::Who => who::who_changed(context, &target.ok_or_else(no_target)?),
            Subject::Diff => diff::diff(context, target, &diff::Arguments::default()),
            Subject::Conflicts => conflicts::conflicts(context),
            Subject::Snapshots => snapshots::snapshots(context, target),
            Subject::Checkpoints => checkpoints::checkpoints(context),
            Subject::Checkpoint => {
                restore::preview(context, choose(nth, target).ok_or_else(no_target)?)
            }
            Subject::CheckpointDiff => {
                restore::diff(context, choose(nth, target).ok_or_else(no_target)?)
            }
            Subject::Log => log::log(context, None, target),
        }
    }
}
