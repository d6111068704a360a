//! `jkz watch`.

use crate::cli::command::{Command, Invocation};
use crate::watch::{dashboard, updates};
use jkz_proto::{Failure, Result, request};
use std::io::{self, IsTerminal};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "watch";
    const ABOUT: &str = "Open the dashboard; with --json, stream events";
    const EXAMPLES: &[&str] = &["watch", "watch --json"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let context = invocation.context()?;
        // Asking once first reports a fault plainly, and makes the coordinator read the durable crons.
        let overview = context.ask(request::Overview {})?;
        if invocation.options.json {
            updates::print_as_json(&context);
        } else if io::stdout().is_terminal() {
            dashboard::run(&context, overview)?;
        } else {
            return Err(Failure::usage("the dashboard needs a terminal").hint(
                "`jkz watch --json` streams events, and `jkz status` prints the picture once",
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}
