//! The coordinator of one project: all of its state and every rule.
//!
//! This crate is a part of the `jkz` binary and has no stable interface of its own.
#![doc(hidden)]

mod hub;
mod lines;
mod server;
mod state;
mod store;
mod work;

pub use server::run;

/// Writes a line to the log, which is standard error.
pub(crate) fn log(message: impl std::fmt::Display) {
    let mut line = format!("{} {message}\n", jkz_proto::Time::now());
    jkz_proto::redact::text(&mut line);
    // `eprintln!` would panic on a full disk.
    let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
}
