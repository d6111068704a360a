//! `jkz hook`. `main` calls [`run`] ahead of clap, which only supplies the help.

use crate::cli::command::{Command, Invocation, Registration, tools};
use crate::hosts;
use jkz_proto::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "hook";
    const ABOUT: &str = "Take one {host} hook payload on standard input; always exits 0";
    const EXAMPLES: &[&str] = &["hook < payload.json"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        Ok(run(invocation.commands))
    }
}

pub fn run(commands: &'static [Registration]) -> ExitCode {
    crate::hook::run::run(hosts::default(), &|name, arguments| {
        tools(commands).any(|tool| tool.name == name && (tool.is_granted)(arguments))
    })
}
