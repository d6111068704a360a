//! `jkz check-issue`.

use crate::cli::command::{Command, Invocation};
use crate::cli::typed::issue_number;
use crate::context::Context;
use crate::outcome::Outcome;
use crate::words::chats::held_by;
use jkz_proto::record::Resource;
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_name = "N", value_parser = issue_number)]
    issue: u64,
}

impl Command for Arguments {
    const NAME: &str = "check-issue";
    const ABOUT: &str = "Exit 1 if another chat holds the issue";
    const EXAMPLES: &[&str] = &["check-issue --issue 42"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| check_issue(context, self.issue))
    }
}

fn check_issue(context: &Context, issue: u64) -> Result<Outcome> {
    let owner = context.ask(request::Holder {
        resource: Resource::issue(issue),
    })?;
    let text = match &owner {
        Some(owner) => held_by(issue, owner),
        None => format!("No other chat holds issue {issue}."),
    };
    Ok(Outcome::new(text, json!({ "issue": issue, "owner": owner })).no_if(owner.is_some()))
}
