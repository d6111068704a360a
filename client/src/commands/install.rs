//! `jkz install`.

use crate::cli::command::{Command, Invocation};
use crate::hosts;
use crate::hosts::host::Scope;
use jkz_proto::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Whose settings get it
    #[arg(long, value_enum, default_value = "user")]
    scope: Scope,
}

impl Command for Arguments {
    const NAME: &str = "install";
    const ABOUT: &str = "Add the plugin to {host} for good";
    const EXAMPLES: &[&str] = &["install", "install --scope local"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        Ok(invocation.show(&hosts::default().install(invocation.dir(), self.scope)?))
    }
}
