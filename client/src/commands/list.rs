//! `jkz list`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::desk;
use crate::outcome::Outcome;
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Add ended chats, and how each ended
    #[arg(long)]
    all: bool,
}

impl Command for Arguments {
    const NAME: &str = "list";
    const ABOUT: &str = "List the chats, and which of them need you";
    const EXAMPLES: &[&str] = &["list", "list --all --json"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| list(context, self.all))
    }
}

pub fn list(context: &Context, all: bool) -> Result<Outcome> {
    let chats = context.ask(request::List { all })?;
    let crashed = context.ask(request::Crashed {})?;
    Ok(Outcome::new(
        desk::chats(&chats, &crashed),
        json!({ "chats": chats, "crashed": crashed }),
    ))
}
