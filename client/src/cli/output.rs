//! Showing an outcome or a failure, each with its exit code.

use crate::ops::Outcome;
use crate::terminal::{json_line, wants_colour, write_err, write_out};
use jkz_proto::Failure;
use jkz_proto::failure::Kind;
use jkz_proto::text::harmless;
use serde_json::json;
use std::io::IsTerminal;
use std::process::ExitCode;

pub fn show(outcome: &Outcome, json: bool) -> ExitCode {
    let terminal = std::io::stdout().is_terminal();
    // A patch that goes to a file or to `git apply` keeps its carriage returns.
    let is_patch = outcome.text.starts_with("diff --git ");
    match outcome.text.as_str() {
        _ if json => write_out(&json_line(&outcome.json)),
        "" => true,
        patch if is_patch && !terminal => {
            write_out(&patch.split("\r\n").map(harmless).collect::<Vec<_>>().join("\r\n"))
        }
        text if terminal && wants_colour() => {
            write_out(&harmless(text).lines().map(|row| painted(row, is_patch)).collect::<String>())
        }
        text => write_out(&format!("{}\n", harmless(text).trim_end())),
    };
    outcome.warnings.iter().for_each(|warning| write_err(&format!("jkz: {warning}")));
    ExitCode::from(u8::from(outcome.no))
}

fn painted(row: &str, is_patch: bool) -> String {
    const BOLD: u8 = 1;
    let word = row.trim_start().split([':', ' ']).next().unwrap_or_default();
    let paint = |code: u8, part: &str| format!("{}\n", row.replacen(part, &format!("\x1b[{code}m{part}\x1b[0m"), 1));
    match word {
        _ if is_patch && row.starts_with("diff ") => paint(BOLD, row),
        _ if is_patch && row.starts_with('+') => paint(32, row),
        _ if is_patch && row.starts_with('-') => paint(31, row),
        _ if is_patch => format!("{row}\n"),
        "matches" | "ok" => paint(32, word),
        "differs" | "FAULT" | "failed" => paint(31, word),
        "unverified" => paint(33, word),
        _ if row.contains("waiting for permission") => paint(33, "waiting for permission"),
        _ if (row.ends_with(':') && !row.starts_with(' '))
            || (row.contains("  ") && !row.contains(|c: char| !c.is_ascii_uppercase() && c != ' ')) =>
        {
            paint(BOLD, row)
        }
        _ => format!("{row}\n"),
    }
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
        write_out(&json_line(&json!({ "error": Failure::usage(refusal.to_string().trim()) })));
    }
    let _ = refusal.print();
    ExitCode::from(refusal.exit_code() as u8)
}
