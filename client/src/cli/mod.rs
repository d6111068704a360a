//! The command line: from arguments to a command, and from its outcome to an exit code.

pub mod command;
pub mod complete;
mod output;
pub mod run;
pub mod typed;
