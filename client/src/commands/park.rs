//! `jkz park`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::shell::shell_word;
use crate::text::lines;
use crate::view::own::Own;
use crate::words::operations::{left_alone, parking_json, unstaged_line};
use crate::words::own_work::left_unconfirmed;
use crate::words::reader;
use jkz_proto::reply::Parked;
use jkz_proto::text::some_of;
use jkz_proto::{Failure, Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    name: Option<String>,
    /// Only the changes under this path
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    only: Vec<String>,
}

impl Command for Arguments {
    const NAME: &str = "park";
    const ABOUT: &str = "Take this chat's changes off the disk, and keep them for later";
    const EXAMPLES: &[&str] = &["park", "park tax-rounding --only src/cart.py"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "park";
    const DESCRIPTION: &str =
        "In place of git stash: set only your own uncommitted changes aside until unpark.";

    fn call(self, context: &Context) -> Result<Outcome> {
        context.git()?;
        let paths = self
            .only
            .iter()
            .map(|path| context.relative(path))
            .collect::<Result<_>>()?;
        let parking = context.operate(request::Park {
            name: self.name,
            paths,
        })?;
        let skipped = &parking.report.skipped;
        let unconfirmed = left_unconfirmed(&parking.report.unconfirmed);
        if parking.parked.is_none() && skipped.is_empty() {
            return Err(Failure::no(format!(
                "none of {} uncommitted changes are here to park",
                reader::whose()
            ))
            .hint(unconfirmed.unwrap_or("`jkz who PATH` tells whose a change is".into())));
        }
        let parked = |Parked { name, files, .. }: &Parked| {
            format!(
                "Parked {} changes in {} as {name}. `jkz unpark {}` brings them back.",
                reader::whose(),
                some_of(files, 20),
                shell_word(name)
            )
        };
        let text = lines![
            parking.parked.as_ref().map(parked),
            unstaged_line(&parking.report),
            left_alone(skipped),
            unconfirmed
        ];
        Ok(Outcome::new(text, parking_json(&parking))
            .with_warnings(Own::unstage(context, &parking.report.paths()))
            .no_if(!skipped.is_empty()))
    }
}
