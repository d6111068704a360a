//! `jkz uninstall`.

use crate::cli::command::{Command, Invocation};
use crate::hosts;
use jkz_proto::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "uninstall";
    const ABOUT: &str = "Take the plugin out of {host}; stored work stays";
    const EXAMPLES: &[&str] = &["uninstall"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        Ok(invocation.show(&hosts::default().uninstall()?))
    }
}
