//! The one way out to the user's terminal. Nothing stored can steer it, and only jkz adds colour.

pub mod pager;
pub mod progress;

use jkz_proto::text::{harmless, steers_terminal};
use serde_json::Value;
use std::io::Write;

pub fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// False once nobody reads any more, which is no error.
pub fn write_out(text: &str) -> bool {
    let mut stdout = std::io::stdout().lock();
    stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
        .is_ok()
}

pub fn write_err(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", harmless(text));
}

/// JSON on one line, with the control characters that JSON itself would let through escaped too.
pub fn json_line(value: &Value) -> String {
    let mut line = value.to_string();
    if line.contains(steers_terminal) {
        line = line
            .chars()
            .map(|c| {
                if steers_terminal(c) {
                    format!("\\u{:04x}", u32::from(c))
                } else {
                    c.to_string()
                }
            })
            .collect();
    }
    line + "\n"
}
