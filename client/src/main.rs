//! jkz: several chats with coding agents in one repository.

mod check;
mod cli;
mod commands;
mod context;
mod desk;
mod forge;
mod full_disk;
mod handoffs;
mod history;
mod hook;
mod hosts;
mod import;
mod link;
mod mcp;
mod outcome;
mod own_tree;
mod remote;
mod shell;
mod terminal;
mod text;
mod view;
mod watch;
mod words;
mod worktrees;

use std::process::ExitCode;

fn main() -> ExitCode {
    // The two commands that run all day go ahead of clap: it would slow them, and its exit code 2 blocks a chat.
    let mut args = std::env::args_os().skip(1);
    let first = args.next().unwrap_or_default();
    let second = args.next();
    let wants_help = second
        .as_ref()
        .is_some_and(|flag| flag == "--help" || flag == "-h");
    match first.to_str() {
        Some("hook") if !wants_help => commands::hook::run(commands::ALL),
        Some("statusline") if second.is_none() => commands::statusline::run(),
        _ => cli::run::run(commands::ALL),
    }
}
