//! `jkz uninstall`.

use crate::cli::command::{Command, Invocation};
use crate::hosts::{self, setup};
use crate::text::{Text, lines};
use jkz_proto::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    host: hosts::Choice,
}

impl Command for Arguments {
    const NAME: &str = "uninstall";
    const ABOUT: &str = "Take the plugin out of {host}, or another host; stored work stays";
    const EXAMPLES: &[&str] = &["uninstall", "uninstall --host gemini"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let host = self.host.host();
        let mut outcome = host.uninstall()?;
        let left = hosts::others(host)
            .filter(|other| other.is_installed())
            .map(|other| {
                format!(
                    "{} still has it: `jkz uninstall --host {}`.",
                    other.profile().title,
                    other.profile().name
                )
            });
        let copy = setup::lasting_copy();
        let is_unused = copy.exists() && !hosts::others(host).any(|other| other.is_installed());
        let unused =
            is_unused.then(|| format!("Once no chat is open, you can delete {}.", copy.display()));
        outcome.text = lines![
            outcome.text,
            Text::lines(left),
            "What jkz has stored stays. In a project, `jkz forget --project` lists and removes it.",
            unused
        ];
        Ok(invocation.show(&outcome))
    }
}
