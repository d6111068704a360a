//! The coordinator of one project: all of its state and every rule. `docs/architecture.md` is the map.
//!
//! This crate is a part of the `jkz` binary and has no stable interface of its own.
#![doc(hidden)]

// The subjects.
mod branches;
mod chats;
mod checkpoints;
mod claims;
mod crons;
mod guard;
mod handoffs;
mod interfaces;
mod notices;
mod origins;
mod ownership;
mod views;
mod worktrees;

// What joins them.
mod flows;
mod hub;
mod migrate;
mod server;
mod state;

// What they stand on.
mod caller;
mod client;
#[cfg(test)]
mod examples;
mod log;
mod outbox;
mod recent;
mod stamp;
mod store;
mod sync;
mod syntax;
mod words;

pub use branches::is_merged;
pub use client::{Client, CronFile, Label};
pub use ownership::lines::{diff as diff_lines, split as split_lines};
pub use server::run;
pub use syntax::has_grammar;
pub use views::{Sides, complete_against, merge_file};
