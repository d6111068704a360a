//! Checkpoints: named states of a worktree's files. Their records stay in the store, and their files in git.

mod restore;
mod rules;
pub mod take;

pub use restore::is_blocked;
pub use rules::{Checkpoints, Retention, expired, matching};
