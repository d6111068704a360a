//! Showing an outcome or a failure, each with its exit code.

use crate::outcome::Outcome;
use crate::terminal::{json_line, wants_colour, write_err, write_out};
use crate::text::{Style, Text};
use jkz_proto::Failure;
use jkz_proto::failure::Kind;
use jkz_proto::text::harmless;
use serde_json::json;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

pub fn show(outcome: &Outcome, json: bool) -> ExitCode {
    if json {
        write_out(&json_line(&outcome.json));
    } else if !outcome.text.is_empty() {
        write_out(&printable(outcome));
    }
    for warning in &outcome.warnings {
        write_err(&format!("jkz: {warning}"));
    }
    ExitCode::from(u8::from(outcome.no))
}

fn printable(outcome: &Outcome) -> String {
    let plain = outcome.text.to_string();
    let on_terminal = io::stdout().is_terminal();
    if outcome.is_patch && !on_terminal {
        // A patch that goes to a file or to `git apply` keeps its carriage returns.
        return plain
            .split("\r\n")
            .map(harmless)
            .collect::<Vec<_>>()
            .join("\r\n");
    }
    let text = if !on_terminal || !wants_colour() {
        harmless(&plain)
    } else if outcome.is_patch {
        painted(&Text::patch(&plain))
    } else {
        painted(&outcome.text)
    };
    format!("{}\n", text.trim_end())
}

fn painted(text: &Text) -> String {
    let paint = |(style, words): (Style, &str)| {
        let code = match style {
            Style::Plain | Style::Hunk => return harmless(words),
            Style::Heading => 1,
            Style::Bad => 31,
            Style::Good => 32,
            Style::Warning => 33,
        };
        format!("\x1b[{code}m{}\x1b[0m", harmless(words))
    };
    text.spans().map(paint).collect()
}

pub fn fail(failure: &Failure, json: bool) -> ExitCode {
    if json {
        write_out(&json_line(&json!({ "error": failure })));
    }
    write_err(&format!("jkz: {failure}"));
    ExitCode::from(match failure.kind {
        Kind::No => 1,
        Kind::Usage => 2,
        Kind::Failure => 3,
    })
}

/// Prints clap's help or its complaint.
pub fn refuse(refusal: &clap::Error) -> ExitCode {
    if refusal.use_stderr() && std::env::args_os().any(|arg| arg == "--json") {
        write_out(&json_line(
            &json!({ "error": Failure::usage(refusal.to_string().trim()) }),
        ));
    }
    let _ = refusal.print();
    ExitCode::from(refusal.exit_code() as u8)
}
