//! `jkz install`.

use crate::cli::command::{Command, Invocation, tools};
use crate::hosts::host::Scope;
use crate::hosts::{self, setup};
use crate::text::{Text, lines};
use jkz_proto::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    host: hosts::Choice,
    /// Whose settings get it
    #[arg(long, value_enum, default_value = "user")]
    scope: Scope,
}

impl Command for Arguments {
    const NAME: &str = "install";
    const ABOUT: &str = "Add the plugin to {host}, or another host, for good";
    const EXAMPLES: &[&str] = &["install", "install --scope local", "install --host codex"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let host = self.host.host();
        let granted: Vec<&str> = tools(invocation.commands)
            .filter(|tool| tool.is_harmless())
            .map(|tool| tool.name)
            .collect();
        let mut outcome = host.install(invocation.dir(), self.scope, &granted)?;
        let found = hosts::others(host)
            .filter(|other| hosts::is_on_path(*other) && !other.is_installed())
            .map(|other| {
                format!(
                    "{} is here too: `jkz install --host {}` adds its chats.",
                    other.profile().title,
                    other.profile().name
                )
            });
        let copy = setup::runs_from_a_cache().then(|| {
            format!(
                "Its hooks run a copy, {}. Link that into your PATH to type `jkz` yourself.",
                setup::lasting_copy().display()
            )
        });
        outcome.text = lines![outcome.text, copy, Text::lines(found)];
        Ok(invocation.show(&outcome))
    }
}
