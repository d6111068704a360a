//! `jkz mcp`.

use crate::cli::command::{Command, Invocation, tools};
use crate::hosts;
use crate::mcp::server::serve;
use jkz_proto::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    host: hosts::Choice,
}

impl Command for Arguments {
    const NAME: &str = "mcp";
    const ABOUT: &str = "Serve the MCP tools on standard input and output";
    const EXAMPLES: &[&str] = &["mcp"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        serve(self.host.host(), invocation.dir(), tools(invocation.commands).collect())?;
        Ok(ExitCode::SUCCESS)
    }
}
