//! `jkz discard`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::text::lines;
use crate::view::own::Own;
use crate::words::operations::{left_alone, report_json, undo_line, unstaged_line};
use crate::words::own_work::left_unconfirmed;
use crate::words::reader;
use jkz_proto::text::some_of;
use jkz_proto::{Failure, Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    /// Only under these paths
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    path: Vec<String>,
    /// Name the files that would change
    #[arg(long)]
    dry_run: bool,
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
    const DESCRIPTION: &str = "Take your own uncommitted changes out of the files, and leave other chats'. To set them aside for later, use park.";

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
        context.git()?;
        let report = context.operate(request::Discard {
            paths: paths.clone(),
            dry_run: self.dry_run,
        })?;
        if report.files.is_empty() && report.skipped.is_empty() {
            let place = if paths.is_empty() {
                "here".into()
            } else {
                format!("in {}", some_of(&paths, 6))
            };
            let chat = context.ask(request::OwnWork::default())?.chat;
            return Err(
                Failure::no(format!("{} has no uncommitted changes {place}", chat.name)).hint(
                    left_unconfirmed(&report.unconfirmed)
                        .unwrap_or("`jkz who PATH` tells whose a change is".into()),
                ),
            );
        }
        let text = lines![
            (!report.files.is_empty()).then(|| format!(
                "{} {} changes out of {}.",
                if self.dry_run { "Would take" } else { "Took" },
                reader::whose(),
                some_of(&report.paths(), 20)
            )),
            unstaged_line(&report).filter(|_| !self.dry_run),
            left_alone(&report.skipped),
            left_unconfirmed(&report.unconfirmed),
            undo_line(&report),
        ];
        let mut json = report_json(&report);
        json["maybe_own"] = serde_json::json!(report.unconfirmed);
        if self.dry_run {
            json["changes"] = std::mem::replace(&mut json["restored"], serde_json::json!([]));
        }
        let warning = (!self.dry_run).then(|| Own::unstage(&context, &report.paths()));
        Ok(Outcome::new(text, json)
            .with_warnings(warning.flatten())
            .no_if(!report.skipped.is_empty() && (!self.dry_run || report.files.is_empty())))
    }
}
