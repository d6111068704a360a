//! Worktrees: where each one's HEAD is, which will conflict, and which nobody needs any more.

pub mod conflicts;
pub mod moves;
pub mod refs;
mod requests;
mod rules;

pub use rules::{Move, Worktrees};
