//! `jkz watch`.

use super::diff::diff;
use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::text::{Style, Text, lines};
use crate::watch::{dashboard, updates};
use crate::words::chats;
use jkz_proto::{Failure, Result, SessionId, request};
use std::io::{self, IsTerminal};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "watch";
    const ABOUT: &str = "Watch every chat, live; with --json, stream events as JSON lines";
    const EXAMPLES: &[&str] = &["watch", "watch --json"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let context = invocation.context()?;
        // Asking once first reports a fault plainly, and makes the coordinator read the durable crons.
        let overview = context.ask(request::Overview {})?;
        if invocation.options.json {
            updates::print_as_json(&context);
        } else if io::stdout().is_terminal() {
            dashboard::run(&context, overview, turns_and_diff)?;
        } else {
            return Err(Failure::usage("the dashboard needs a terminal").hint(
                "`jkz watch --json` streams events, and `jkz status` prints the picture once",
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn turns_and_diff(context: &Context, session: &SessionId) -> Text {
    let detail = match context.ask(request::Show {
        chat: session.to_string(),
    }) {
        Ok(detail) => chats::detail(&detail, usize::MAX),
        Err(failure) => failure.message.into(),
    };
    let changes = match diff(context, Some(session.to_string())) {
        Ok(outcome) => Text::patch(&outcome.text.to_string()).or("none"),
        Err(failure) => failure.message.into(),
    };
    lines![
        detail.and("\n"),
        Text::styled(Style::Heading, "Its uncommitted changes:"),
        changes
    ]
}
