//! The entry to the command line.

use super::command::{Invocation, Options, Registration, grammar, whole_grammar};
use super::{complete, output};
use clap::FromArgMatches;
use std::process::ExitCode;

pub fn run(commands: &'static [Registration]) -> ExitCode {
    clap_complete::CompleteEnv::with_factory(|| grammar(commands))
        .var(complete::VARIABLE)
        .complete();
    let args = Vec::from_iter(std::env::args_os().skip(1));
    if args == ["help", "--all"] || args == ["--help", "--all"] {
        let _ = whole_grammar(commands).print_help();
        return ExitCode::SUCCESS;
    }
    let matches = match grammar(commands).try_get_matches() {
        Ok(matches) => matches,
        Err(refusal) => return output::refuse(&refusal),
    };
    let invocation = match Options::from_arg_matches(&matches) {
        Ok(options) => Invocation { options, commands },
        Err(refusal) => return output::refuse(&refusal),
    };
    invocation
        .dispatch(&matches)
        .unwrap_or_else(|failure| output::fail(&failure, invocation.options.json))
}
