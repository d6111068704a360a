//! `jkz discard`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::operations::apply::{apply_undoably, step_paths};
use crate::operations::index;
use crate::outcome::Outcome;
use crate::text::lines;
use crate::view::tree::own_tree;
use crate::words::checkpoints::{left_alone, skipped_json};
use jkz_git::{Entry, Reader};
use jkz_proto::reply::{OwnWork, Step};
use jkz_proto::request::{self, Cause};
use jkz_proto::text::some_of;
use jkz_proto::{Failure, RepoPath, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    /// Only under these paths
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    path: Vec<String>,
}

impl Command for Arguments {
    const NAME: &str = "discard";
    const ABOUT: &str = "Take this chat's uncommitted changes out, and leave everyone else's";
    const EXAMPLES: &[&str] = &["discard", "discard src/cart.py"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "discard";
    const DESCRIPTION: &str = "Take your own uncommitted changes out of the files, and leave other chats'. The restore tool's undo mode reverses it.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let (context, paths) = match &self.path[..] {
            [only] => context
                .at_path(only)
                .map(|(there, path)| (there, vec![path]))?,
            several => (
                context.clone(),
                several
                    .iter()
                    .map(|path| context.relative(path))
                    .collect::<Result<_>>()?,
            ),
        };
        let reader = context.reader()?;
        let mut lease = context.lease_for_plans()?;
        let work = lease.ask(request::OwnWork::default())?;
        let plan = lease.ask(request::Discard {
            paths: paths.clone(),
        })?;
        if plan.steps.is_empty() && plan.skipped.is_empty() {
            let place = if paths.is_empty() {
                "here".into()
            } else {
                format!("in {}", some_of(&paths, 6))
            };
            return Err(Failure::no(format!(
                "{} has no uncommitted changes {place}",
                work.chat.name
            ))
            .hint("`jkz who PATH` tells whose a change is"));
        }
        apply_undoably(reader.git(), &plan.steps)?;
        let unstaged = unstage(&reader, &work, &plan.steps);
        lease.report(
            step_paths(&plan.steps),
            Cause::Discarded {
                everything: paths.iter().all(RepoPath::is_top),
            },
        );
        let text = lines![
            (!plan.steps.is_empty()).then(|| format!(
                "Took your changes out of {}.",
                some_of(&step_paths(&plan.steps), 20)
            )),
            left_alone(&plan.skipped),
            plan.safety
                .as_ref()
                .map(|_| "`jkz undo` brings them back, and so does `jkz recover PATH` for a day."),
        ];
        let json = json!({ "restored": step_paths(&plan.steps), "skipped": skipped_json(&plan.skipped), "undo": plan.safety.as_ref().map(|safety| &safety.id) });
        let warning = unstaged
            .err()
            .map(|failure| format!("they may still be staged: {}", failure.message));
        Ok(Outcome::new(text, json)
            .no_if(!plan.skipped.is_empty())
            .with_warnings(warning))
    }
}

/// Takes the changes out of the index too, or the next plain commit would have them.
fn unstage(reader: &Reader, work: &OwnWork, steps: &[Step]) -> Result<()> {
    let mut committed = Vec::new();
    for path in steps.iter().map(|step| step.path.as_str()) {
        let entry = work
            .head
            .as_ref()
            .map_or(Ok(None), |head| reader.entry(head, path))?;
        if reader.staged(path)?.map(|staged| staged.entry) != entry {
            committed.push(entry.unwrap_or(Entry {
                path: path.into(),
                ..Entry::default()
            }));
        }
    }
    if committed.is_empty() {
        return Ok(());
    }
    reader.git().stage(&index::following(
        reader,
        Some(&own_tree(reader, work)?),
        &committed,
    )?)
}
