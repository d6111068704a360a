//! `jkz share`.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use clap_complete::ArgValueCandidates;
use jkz_proto::reply::ChatRef;
use jkz_proto::reply::{Chat, State};
use jkz_proto::text::{count, some_of};
use jkz_proto::{Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(required = true)]
    text: Vec<String>,
    /// Tell this chat alone
    #[arg(long, value_name = "CHAT", add = ArgValueCandidates::new(complete::chats))]
    to: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "share";
    const ABOUT: &str = "Tell every other chat, or one, of a finding or a decision";
    const EXAMPLES: &[&str] = &[
        "share \"money is in integer cents now\"",
        "share \"the build is mended\" --to heron",
    ];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<ShareTool>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| share(context, self.text.join(" "), self.to))
    }
}

#[derive(Deserialize, JsonSchema)]
struct ShareTool {
    text: String,
    /// A chat's name
    to: Option<String>,
}

impl Tool for ShareTool {
    const NAME: &str = "share";
    const DESCRIPTION: &str = "Tell the other chats, or one, a finding or decision of up to 700 characters. They see it at their next step; it wakes nobody.";
    const GRANTED: bool = true;

    fn call(self, context: &Context) -> Result<Outcome> {
        share(context, self.text, self.to)
    }
}

fn share(context: &Context, text: String, to: Option<String>) -> Result<Outcome> {
    let shared = context.ask(request::Share { text, to })?;
    let names =
        |chats: &[ChatRef]| some_of(&chats.iter().map(|chat| &chat.name).collect::<Vec<_>>(), 12);
    let text = if !shared.not_reached.is_empty() {
        format!("Not reached: {} has ended.", names(&shared.not_reached))
    } else if shared.reached.is_empty() {
        "No other chat is live. Those that start within a day will see it.".into()
    } else {
        format!(
            "{} will see it at their next step: {}.",
            count(shared.reached.len(), "chat"),
            names(&shared.reached)
        )
    };
    let is_asleep = |chat: &Chat| {
        chat.state == State::Idle
            && shared
                .reached
                .iter()
                .any(|reader| reader.session == chat.session)
    };
    let chats = context.ask(request::List { all: false })?;
    let asleep = Vec::from_iter(
        chats
            .iter()
            .filter(|chat| is_asleep(chat))
            .filter_map(|chat| chat.host_name.as_ref()),
    );
    let wake = (!asleep.is_empty()).then(|| {
        format!(
            " An idle chat sees it only once woken, as by SendMessage to {}.",
            some_of(&asleep, 6)
        )
    });
    Ok(
        Outcome::new(text + &wake.unwrap_or_default(), json!(shared))
            .no_if(!shared.not_reached.is_empty()),
    )
}
