//! The log, which is standard error.

use std::fmt::Display;
use std::io::Write;

pub fn log(message: impl Display) {
    let mut line = format!("{} {message}\n", jkz_proto::Time::now());
    jkz_system::redact::text(&mut line);
    // `eprintln!` would panic on a full disk.
    let _ = std::io::stderr().write_all(line.as_bytes());
}
