//! `jkz mcp`.

use crate::cli::command::{Command, Invocation, tools};
use crate::hosts;
use crate::mcp::call;
use crate::mcp::server::serve;
use crate::terminal::write_out;
use jkz_proto::Result;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    host: hosts::Choice,
    /// Answer one call, for a running server
    #[arg(long, hide = true)]
    call: bool,
}

impl Command for Arguments {
    const NAME: &str = "mcp";
    const ABOUT: &str = "Serve the MCP tools on standard input and output";
    const EXAMPLES: &[&str] = &["mcp"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let tools: Vec<_> = tools(invocation.commands).collect();
        if self.call {
            write_out(&json!(call::answer(self.host.host(), &tools)).to_string());
        } else {
            serve(self.host.host(), invocation.dir(), tools)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
