//! `jkz undo`.

use super::restore::restore;
use crate::cli::command::{Command, Invocation};
use jkz_proto::Result;
use jkz_proto::request::{RestoreMode, Target};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Also put back files that another chat has edited since
    #[arg(long)]
    force: bool,
}

impl Command for Arguments {
    const NAME: &str = "undo";
    const ABOUT: &str = "Reverse the last restore, recovery, discard or pull";
    const EXAMPLES: &[&str] = &["undo"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation
            .in_project(|context| restore(context, Target::Undo, RestoreMode::Code, self.force))
    }
}
