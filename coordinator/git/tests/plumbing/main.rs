//! The crate against real git, in scratch repositories.

mod capture;
mod deadlines;
mod reader;
mod scratch;
