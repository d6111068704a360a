//! Claims: one chat at a time holds an issue, a path, a name or a port.

mod patterns;
mod rules;

pub use rules::{Claims, Held, issues_named};
