//! `jkz save`.

use super::export::write_export;
use crate::cli::command::{Command, Invocation};
use crate::cli::typed::joined;
use crate::context::Context;
use crate::handoffs::saving;
use crate::hosts::host::Host;
use crate::mcp::arguments::read_as_given;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::text::{Text, lines};
use crate::words::operations::parked_row;
use crate::words::phrases::{or_blank, section};
use jkz_proto::body::Draft;
use jkz_proto::record::Snapshot;
use jkz_proto::reply::Saved;
use jkz_proto::request::AfterSave;
use jkz_proto::text::{count, some_of};
use jkz_proto::{Failure, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    note: Vec<String>,
    /// The body of the save, as JSON; - reads standard input
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Also write state/session-snapshots/<session id>.json
    #[arg(long)]
    export: bool,
}

impl Command for Arguments {
    const NAME: &str = "save";
    const ABOUT: &str = "Save a handoff for the next chat";
    const EXAMPLES: &[&str] = &[
        "save \"tax rounding is half done\"",
        "save --input body.json --export",
    ];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<SaveTool>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| {
            let mut draft = saving::read_draft(context, self.input.as_deref())?;
            if let Some(note) = joined(&self.note) {
                draft.body.note = format!("{note}\n{}", draft.body.note).trim().to_owned();
            }
            save(context, draft, self.export)
        })
    }
}

/// Every field takes any JSON, and unknown ones are kept: `Draft` makes sense of them.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SaveTool {
    #[schemars(with = "String")]
    summary: Value,
    #[schemars(with = "String")]
    note: Value,
    #[schemars(with = "Vec<Value>")]
    done: Value,

    #[schemars(with = "Vec<Value>")]
    decisions: Value,
    #[schemars(with = "Vec<Value>")]
    worked: Value,
    #[schemars(with = "Vec<Value>")]
    failed: Value,
    #[schemars(with = "Vec<Value>")]
    next_steps: Value,
    #[schemars(with = "Vec<Value>")]
    gotchas: Value,
    #[schemars(with = "Vec<Value>")]
    blockers: Value,

    #[schemars(with = "Vec<Value>")]
    tasks: Value,

    #[schemars(with = "Vec<Value>")]
    paths_to_keep: Value,
    #[schemars(with = "Vec<Value>")]
    skills_to_keep: Value,
    #[schemars(with = "Vec<Value>")]
    retract: Value,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Tool for SaveTool {
    const NAME: &str = "save";
    const DESCRIPTION: &str = "Save a handoff: what is new, and in retract what no longer holds.";
    const ALWAYS_LOADED: bool = true;
    const GRANTED: bool = true;

    fn call(self, context: &Context) -> Result<Outcome> {
        save(context, Draft::read(json!(self))?, false)
    }

    fn read(given: Value) -> Result<Self> {
        read_as_given(given)
    }
}

fn save(context: &Context, draft: Draft, export: bool) -> Result<Outcome> {
    let (
        Saved {
            token,
            snapshot,
            parked,
            ..
        },
        warnings,
    ) = saving::store(context, draft, AfterSave::Stay, export)?;
    let but_saved = |failure: Failure| Failure {
        message: format!("saved as {token}, but {}", failure.message),
        ..failure
    };
    let exported = if export {
        Some(write_export(context, &snapshot).map_err(but_saved)?)
    } else {
        None
    };
    let json = json!({ "token": token, "session": or_blank(&snapshot.session), "saved_at": snapshot.saved_at, "exported": exported });
    let text = lines![
        describe(context.host, &snapshot, exported.as_deref()),
        section(
            "Parked work, which it passes on",
            parked.iter().map(parked_row)
        )
    ];
    Ok(Outcome::new(text, json).with_warnings(warnings))
}

fn describe(host: &dyn Host, snapshot: &Snapshot, exported: Option<&str>) -> Text {
    let counts = [
        (
            saving::own_and_other_files(snapshot).0.len(),
            "uncommitted file",
        ),
        (snapshot.body.tasks.len(), "task"),
        (snapshot.crons.len(), "cron"),
    ];
    let with: Vec<String> = counts
        .into_iter()
        .filter(|(n, _)| *n > 0)
        .map(|(n, noun)| count(n, noun))
        .collect();
    let with = if with.is_empty() {
        String::new()
    } else {
        format!(", with {}", with.join(", "))
    };
    let unread = snapshot
        .kept
        .iter()
        .filter(|kept| kept.sha256.is_none())
        .map(|kept| kept.path.clone());
    let unfound = snapshot
        .kept
        .iter()
        .flat_map(|kept| &kept.anchors)
        .filter(|anchor| anchor.lines.is_none())
        .filter_map(|anchor| anchor.symbol.clone());
    let unknown: Vec<String> = unread.chain(unfound).collect();
    lines![
        format!(
            "Saved as {0}{with}. Pick it up with `{1} {0}`.",
            or_blank(&snapshot.token),
            host.profile().typed("load")
        ),
        (!unknown.is_empty()).then(|| format!(
            "Kept, but not found in this worktree: {}.",
            some_of(&unknown, 8)
        )),
        exported.map(|path| format!("Exported to {path}.{}", saving::code_stays_behind(snapshot))),
    ]
}
