//! `jkz register`.

use crate::cli::command::{Command, Invocation};
use crate::cli::typed::issue_number;
use crate::context::Context;
use crate::outcome::Outcome;
use crate::words::chats::held_by;
use jkz_proto::process::Process;
use jkz_proto::reply::Registered;
use jkz_proto::{Failure, Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The chat lives as long as this process; without one, it needs heartbeats
    #[arg(long)]
    pid: Option<i32>,
    /// Take this issue; exits 1 if another chat holds it
    #[arg(long, value_name = "N", value_parser = issue_number)]
    issue: Option<u64>,
    /// What the chat is doing
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "register";
    const ABOUT: &str = "Register a chat by hand; with the plugin, hooks do this";
    const EXAMPLES: &[&str] =
        &["--session nightly register --pid $$ --issue 42 --description \"update dependencies\""];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| register(context, self.pid, self.issue, self.description))
    }
}

pub fn register(
    context: &Context,
    pid: Option<i32>,
    issue: Option<u64>,
    description: Option<String>,
) -> Result<Outcome> {
    let unknown = |pid: i32| {
        Failure::usage(format!("no process has the id {pid}"))
            .hint("give the id of the chat's running process, or leave --pid out")
    };
    let process = pid
        .map(|pid| Process::find(pid).ok_or_else(|| unknown(pid)))
        .transpose()?;
    let Registered { chat, owner } = context.ask(request::Register {
        process,
        issue,
        description,
    })?;
    let text = match (&owner, issue) {
        (Some(owner), Some(issue)) => held_by(issue, owner),
        (None, Some(issue)) => format!("{} is live and holds issue {issue}.", chat.name),
        _ => format!("{} is live.", chat.name),
    };
    Ok(Outcome::new(text, json!({ "chat": chat, "owner": owner })).no_if(owner.is_some()))
}
