//! `jkz recover`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::text::lines;
use crate::words::operations::{conflict_line, file_rows, left_alone, report_json, undo_line};
use crate::words::phrases::section;
use jkz_proto::{Failure, Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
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

fn recover(context: &Context, path: Option<&str>, caused: bool) -> Result<Outcome> {
    let (context, path) = match path.map(|path| context.at_path(path)).transpose()? {
        Some((there, path)) => (there, Some(path)),
        None => (context.clone(), None),
    };
    context.git()?;
    let report = context.operate(request::Recover { path, caused })?;
    if report.files.is_empty() && report.skipped.is_empty() {
        return Err(Failure::no("there is nothing to recover")
            .hint("`jkz recover PATH` also takes back what a chat's own command undid, and `jkz checkpoints` lists earlier states"));
    }
    let text = lines![
        section("Recovered", file_rows(&report.files)),
        conflict_line(&report),
        left_alone(&report.skipped),
        undo_line(&report)
    ];
    Ok(Outcome::new(text, report_json(&report))
        .no_if(!report.conflicted.is_empty() || !report.skipped.is_empty()))
}
