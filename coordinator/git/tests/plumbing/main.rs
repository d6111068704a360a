//! The crate against real git, in scratch repositories.

mod reader;
mod scratch;
