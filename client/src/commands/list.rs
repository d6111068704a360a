//! `jkz list`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::words::chats::chat_table;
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
    const ABOUT: &str = "List the live chats";
    const EXAMPLES: &[&str] = &["list", "list --all --json"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| list(context, self.all))
    }
}

pub fn list(context: &Context, all: bool) -> Result<Outcome> {
    let chats = context.ask(request::List { all })?;
    Ok(Outcome::new(
        chat_table(&chats, crate::hosts::default().profile().name),
        json!({ "chats": chats }),
    ))
}
