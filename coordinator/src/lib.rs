//! The coordinator of one project: all of its state and every rule. `docs/architecture.md` is the map.
//!
//! This crate is a part of the `jkz` binary and has no stable interface of its own.
#![doc(hidden)]

// The subjects.
mod chats;
mod checkpoints;
mod claims;
mod crons;
mod guard;
mod handoffs;
mod notices;
mod ownership;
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
mod words;

pub use client::{Client, CronFile, Label};
pub use server::run;
