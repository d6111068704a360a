//! Who wrote which line, merging, syntax, and what a change needs. These are plain functions of text: none reads a
//! file, runs a program or asks the time.
//!
//! This crate is a part of the `jkz` binary and has no stable interface of its own.
#![doc(hidden)]

pub mod apart;
pub mod evidence;
pub mod lines;
mod merge;
pub mod needs;
pub mod syntax;

pub use merge::{breaks_syntax, merge_file};
