//! `jkz crons`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::words::chats::cron_state;
use crate::words::phrases::due;
use jkz_proto::reply::Cron;
use jkz_proto::text::line;
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "crons";
    const ABOUT: &str = "List every cron and wake-up in the project";
    const EXAMPLES: &[&str] = &["crons"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(crons)
    }
}

pub fn crons(context: &Context) -> Result<Outcome> {
    let crons = context.ask(request::Crons {})?;
    let text = if crons.is_empty() {
        "No chat here has a cron.".into()
    } else {
        describe(&crons)
    };
    Ok(Outcome::new(text, json!({ "crons": crons })))
}

/// Each with its whole prompt.
fn describe(crons: &[Cron]) -> String {
    let entry = |cron: &Cron| {
        let job = &cron.job;
        let at = job
            .next
            .map(|next| format!(" ({})", next.local().format("%a %-d %b %H:%M")))
            .unwrap_or_default();
        let schedule = if job.recurring {
            format!(" `{}`", line(&job.schedule, 40))
        } else {
            String::new()
        };
        let prompt: String = job
            .prompt
            .lines()
            .map(|row| format!("\n  > {row}"))
            .collect();
        let owner = cron
            .chat
            .as_ref()
            .map(|chat| format!(" of {chat}"))
            .unwrap_or_default();
        let durable = if job.durable { ", durable" } else { "" };
        format!(
            "{}{owner} ({}{durable}): {}{schedule}; next {}{at}{prompt}",
            line(&job.id, 40),
            cron_state(cron),
            cron.in_words,
            due(job.next)
        )
    };
    crons.iter().map(entry).collect::<Vec<_>>().join("\n")
}
