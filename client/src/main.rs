//! jkz: several Claude Code chats in one repository.

mod cli;
mod gh;
mod hook;
mod import;
mod link;
mod mcp;
mod ops;
mod plugin;
mod render;
mod shell;
mod terminal;
mod watch;

use std::process::ExitCode;

fn main() -> ExitCode {
    // The two commands that run all day go ahead of clap: it would slow them, and its exit code 2 blocks a chat.
    let mut args = std::env::args_os().skip(1);
    let (first, second) = (args.next().unwrap_or_default(), args.next());
    match first.to_str() {
        Some("hook") if !second.as_ref().is_some_and(|flag| flag == "--help" || flag == "-h") => hook::run(),
        Some("statusline") if second.is_none() => hook::statusline::run(),
        _ => cli::run(),
    }
}
