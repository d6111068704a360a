//! `jkz conflicts`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::words::chats::conflict;
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "conflicts";
    const ABOUT: &str = "Predict which worktrees will conflict at merge";
    const EXAMPLES: &[&str] = &["conflicts"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(conflicts)
    }
}

pub fn conflicts(context: &Context) -> Result<Outcome> {
    let conflicts = context.ask(request::Conflicts {})?;
    let text = if conflicts.is_empty() {
        "No two worktrees will conflict.".into()
    } else {
        conflicts
            .iter()
            .map(conflict)
            .collect::<Vec<_>>()
            .join("\n")
    };
    Ok(Outcome::new(text, json!({ "conflicts": conflicts })))
}
