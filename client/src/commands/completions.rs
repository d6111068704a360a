//! `jkz completions`.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::terminal::write_out;
use jkz_proto::{Context as _, Result};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = ["bash", "zsh", "fish", "elvish", "powershell"])]
    shell: String,
}

impl Command for Arguments {
    const NAME: &str = "completions";
    const ABOUT: &str = "Print the script that sets up completion in a shell";
    const EXAMPLES: &[&str] = &["completions bash >> ~/.bashrc"];

    fn run(self, _: &Invocation) -> Result<ExitCode> {
        let mut script = Vec::new();
        if let Some(completer) = clap_complete::env::Shells::builtins().completer(&self.shell) {
            completer
                .write_registration(complete::VARIABLE, "jkz", "jkz", "jkz", &mut script)
                .context("cannot write the script")?;
        }
        write_out(&String::from_utf8_lossy(&script));
        Ok(ExitCode::SUCCESS)
    }
}
