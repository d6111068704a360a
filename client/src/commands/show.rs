//! `jkz show`.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::context::Context;
use crate::desk;
use crate::outcome::Outcome;
use crate::text::lines;
use crate::words::chats;
use clap_complete::ArgValueCandidates;
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

pub const TURNS: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// A name or a session id
    #[arg(add = ArgValueCandidates::new(complete::chats))]
    chat: String,
    /// How many of its last turns, up to 10
    #[arg(long, value_name = "N", default_value_t = TURNS)]
    turns: usize,
}

impl Command for Arguments {
    const NAME: &str = "show";
    const ABOUT: &str = "Show one chat: its goal, files, tasks, claims and last turns";
    const EXAMPLES: &[&str] = &["show heron"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| show(context, self.chat, self.turns))
    }
}

pub fn show(context: &Context, chat: String, turns: usize) -> Result<Outcome> {
    let detail = context.ask(request::Show { chat })?;
    let call = desk::call_for_user(&detail.chat).filter(|_| detail.chat.ended.is_none());
    let text = lines![
        chats::detail(&detail, turns),
        call,
        desk::ways_back(&detail)
    ];
    Ok(Outcome::new(text, json!(detail)))
}
