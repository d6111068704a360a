//! `jkz show`.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::context::Context;
use crate::outcome::Outcome;
use crate::words::chats;
use clap_complete::ArgValueCandidates;
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// A name or a session id
    #[arg(add = ArgValueCandidates::new(complete::chats))]
    chat: String,
}

impl Command for Arguments {
    const NAME: &str = "show";
    const ABOUT: &str = "Show one chat: its goal, files, tasks, claims and last turns";
    const EXAMPLES: &[&str] = &["show heron"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| show(context, self.chat))
    }
}

pub fn show(context: &Context, chat: String) -> Result<Outcome> {
    let detail = context.ask(request::Show { chat })?;
    Ok(Outcome::new(chats::detail(&detail, 3), json!(detail)))
}
