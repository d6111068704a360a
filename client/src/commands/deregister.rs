//! `jkz deregister`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "deregister";
    const ABOUT: &str = "Take a chat off the list, and free its claims";
    const EXAMPLES: &[&str] = &["--session nightly deregister"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(deregister)
    }
}

fn deregister(context: &Context) -> Result<Outcome> {
    let ended = context.ask(request::Deregister {})?;
    let text = ended
        .as_ref()
        .map_or("This chat was not registered.".into(), |chat| {
            format!("{} has left.", chat.name)
        });
    Ok(Outcome::new(text, json!({ "chat": ended })))
}
