//! The one way out to the user's terminal. Nothing stored can steer it, and only jkz adds colour.

use crate::ops::Outcome;
use jkz_proto::Failure;
use jkz_proto::failure::Kind;
use jkz_proto::text::{harmless, steers_terminal};
use serde_json::{Value, json};
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

pub fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// False once nobody reads any more, which is no error.
pub fn write_out(text: &str) -> bool {
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).is_ok()
}

fn write_err(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", harmless(text));
}

/// JSON on one line, with the control characters that JSON itself would let through escaped too.
pub fn json_line(value: &Value) -> String {
    let mut line = value.to_string();
    if line.contains(steers_terminal) {
        line = line
            .chars()
            .map(|c| if steers_terminal(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() })
            .collect();
    }
    line + "\n"
}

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
