//! `jkz chat`.

use crate::cli::command::{Command, Invocation};
use crate::hosts;
use jkz_proto::Result;
use std::ffi::OsString;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    host: hosts::Choice,
    #[arg(
        trailing_var_arg = true,
        allow_hyphen_values = true,
        value_name = "HOST ARGS"
    )]
    args: Vec<OsString>,
}

impl Command for Arguments {
    const NAME: &str = "chat";
    const ABOUT: &str = "Open {host} with jkz, installing nothing";
    const EXAMPLES: &[&str] = &["chat", "chat --resume", "chat --host codex"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let Err(failure) = self.host.host().open_chat(invocation.dir(), &self.args);
        Err(failure)
    }
}
