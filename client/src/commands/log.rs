//! `jkz log`.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::context::Context;
use crate::import::dates;
use crate::outcome::Outcome;
use crate::words::operations::operator;
use crate::words::table::table;
use clap_complete::ArgValueCandidates;
use jkz_proto::reply::{Operation, OperationState};
use jkz_proto::text::{line, short_hash, some_of};
use jkz_proto::{Result, Time, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only from this time on, such as `2h`, `yesterday` or `2026-02-10 14:00`
    #[arg(long, value_name = "TIME", value_parser = dates::since)]
    since: Option<Time>,
    /// Only this chat's, or those of `user`
    #[arg(long, add = ArgValueCandidates::new(complete::chats))]
    chat: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "log";
    const ABOUT: &str = "List what jkz has done to files and branches, with the ids to undo it";
    const EXAMPLES: &[&str] = &["log", "log --since 2h --chat user"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| log(context, self.since, self.chat))
    }
}

pub fn log(context: &Context, since: Option<Time>, chat: Option<String>) -> Result<Outcome> {
    let entries = context.ask(request::Log { since, chat })?;
    let json = json!({ "entries": entries });
    if entries.is_empty() {
        return Ok(Outcome::new("No operation is logged.", json));
    }
    let newest_first = entries.iter().rev().map(row);
    Ok(Outcome::new(
        table(["ID", "WHEN", "WHO", "WHAT", "DETAIL"], newest_first),
        json,
    ))
}

fn row(operation: &Operation) -> [String; 5] {
    let state = match operation.state {
        OperationState::Done => "",
        OperationState::Running => " (running)",
        OperationState::Undone => " (undone)",
        OperationState::Interrupted => " (interrupted, reversed)",
    };
    let commit = operation.commit.as_deref().map_or("", short_hash);
    let mut details = vec![
        line(format!("{commit} {}", operation.detail).trim(), 60),
        some_of(&operation.paths, 3),
    ];
    details.retain(|detail| !detail.is_empty());
    [
        operation.id.clone(),
        operation.at.local().format("%Y-%m-%d %H:%M").to_string(),
        operator(operation),
        format!("{}{state}", operation.kind),
        details.join(": "),
    ]
}
