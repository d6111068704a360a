//! The coordinator of one project: all of its state and every rule. `docs/architecture.md` is the map.
//!
//! This crate is a part of the `jkz` binary and has no stable interface of its own.
#![doc(hidden)]

// Imports run down this list, and never up.
mod server;

mod handlers;

mod guard;
mod operations;

mod checkpoints;

mod record;

mod hub;

mod store;

mod model;

mod log;
mod sync;

pub use model::client::{Client, CronFile, Label};
pub use record::merged::is_merged;
pub use server::run;
