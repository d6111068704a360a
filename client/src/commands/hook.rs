//! `jkz hook`. `main` calls [`run`] ahead of clap, which only supplies the help.

use crate::cli::command::{Command, Invocation, Registration, tools};
use crate::hosts;
use jkz_proto::Result;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    host: hosts::Choice,
}

impl Command for Arguments {
    const NAME: &str = "hook";
    const ABOUT: &str = "Take one hook payload on standard input; always exits 0";
    const EXAMPLES: &[&str] = &["hook < payload.json"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        Ok(run_as(self.host.host(), invocation.commands))
    }
}

pub fn run(commands: &'static [Registration]) -> ExitCode {
    let words: Vec<String> = std::env::args_os()
        .skip(2)
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let name = match &words[..] {
        [flag, name, ..] if flag == "--host" => Some(name.as_str()),
        _ => words.first().and_then(|word| word.strip_prefix("--host=")),
    };
    match name.map_or(Some(hosts::default()), hosts::named) {
        Some(host) => run_as(host, commands),
        None => {
            eprintln!(
                "jkz: it knows no such host, so this hook does nothing; `jkz hook --help` lists them"
            );
            ExitCode::SUCCESS
        }
    }
}

fn run_as(host: &'static dyn hosts::host::Host, commands: &'static [Registration]) -> ExitCode {
    crate::hook::run::run(host, &|name, arguments| {
        tools(commands).any(|tool| tool.name == name && (tool.is_granted)(arguments))
    })
}
