//! `jkz heartbeat`.

use super::register::register;
use crate::cli::command::{Command, Invocation};
use crate::cli::typed::issue_number;
use jkz_proto::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Take this issue; exits 1 if another chat holds it
    #[arg(long, value_name = "N", value_parser = issue_number)]
    issue: Option<u64>,
}

impl Command for Arguments {
    const NAME: &str = "heartbeat";
    const ABOUT: &str = "Keep a chat with no known process live for five more minutes";
    const EXAMPLES: &[&str] = &["--session nightly heartbeat"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| register(context, None, self.issue, None))
    }
}
