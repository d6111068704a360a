//! `jkz rewind`.

use super::restore::How;
use crate::cli::command::{Command, Invocation};
use jkz_proto::Result;
use jkz_proto::request::Target;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    n: u32,
    #[command(flatten)]
    how: How,
}

impl Command for Arguments {
    const NAME: &str = "rewind";
    const ABOUT: &str = "Restore the Nth newest named checkpoint of this worktree";
    const EXAMPLES: &[&str] = &["rewind 1", "rewind 2 --code"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.how.apply(context, Target::Nth(self.n as usize)))
    }
}
