//! What both sides of jkz need of this machine: files, the project's folders, settings, child processes, and keeping
//! secrets out of what is stored. It knows nothing of git's contents or of the coordinator's state.
//!
//! This crate is a part of the `jkz` binary and has no stable interface of its own.
#![doc(hidden)]

pub mod child;
pub mod context_file;
pub mod files;
pub mod project;
pub mod rebuilt;
pub mod redact;
pub mod settings;
pub mod spool;
pub mod views;
