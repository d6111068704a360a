//! Claims: one chat at a time holds an issue, a path, a name or a port.

mod patterns;
mod requests;
mod rules;

pub use rules::{Claims, Held, issues_named};
