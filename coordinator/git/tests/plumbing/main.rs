//! The crate against real git, in scratch repositories.

mod deadlines;
mod reader;
mod scratch;
