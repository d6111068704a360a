//! `jkz unpark`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::shell::shell_word;
use crate::text::lines;
use crate::words::operations::{conflict_line, file_rows, left_alone, parking_json};
use crate::words::phrases::section;
use jkz_proto::reply::Parking;
use jkz_proto::{Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    /// Without one, what this chat parked last
    name: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "unpark";
    const ABOUT: &str = "Merge parked changes back, as this chat's";
    const EXAMPLES: &[&str] = &["unpark", "unpark tax-rounding"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "unpark";
    const DESCRIPTION: &str = "Merge parked changes back into the files, as your own.";

    fn call(self, context: &Context) -> Result<Outcome> {
        context.git()?;
        let parking = context.operate(request::Unpark { name: self.name })?;
        let (name, report) = (
            parking.parked.as_ref().map_or("it", |parked| &parked.name),
            &parking.report,
        );
        let is_whole = report.skipped.is_empty();
        let text = lines![
            section(&format!("Unparked {name}"), file_rows(&report.files)),
            (is_whole && report.files.is_empty())
                .then(|| format!("The files have all of {name} already.")),
            conflict_line(report),
            left_alone(&report.skipped),
            still_parked(&parking),
        ];
        Ok(Outcome::new(text, parking_json(&parking))
            .no_if(!is_whole || !report.conflicted.is_empty()))
    }
}

fn still_parked(Parking { parked, report }: &Parking) -> Option<String> {
    let (parked, first) = (parked.as_ref()?, report.skipped.first()?);
    let version = shell_word(&format!(
        "{}:with/{}",
        jkz_git::pin_ref(&format!("parked/{}", parked.id)),
        first.path
    ));
    let name = shell_word(&parked.name);
    Some(format!(
        "That stays parked. To merge it by hand, `git show {version}` prints your version; then run `jkz forget {name}`."
    ))
}
