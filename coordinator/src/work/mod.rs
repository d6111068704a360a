//! Work that takes time: git, the user's files, searches. It runs off the loop and visits the state briefly.

pub mod checkpoint;
pub mod conflicts;
mod drift;
pub mod durable_crons;
pub mod edits;
pub mod files;
pub mod forget;
pub mod guard;
pub mod import;
pub mod load;
pub mod own;
mod passed_over;
mod places;
pub mod refs;
pub mod resources;
pub mod restore;
pub mod save;
pub mod scan;
pub mod search;
mod symbols;
mod tracker;
pub mod turns;
pub mod worktrees;

pub use conflicts::Predictor;
pub use tracker::Tracker;

use jkz_git::Git;
use jkz_proto::{Failure, Result};

/// The repository of `worktree`, for work that cannot do without one.
pub fn require_git(worktree: &str) -> Result<Git> {
    Git::at(worktree).ok_or_else(|| {
        Failure::no(format!("{worktree} is not a git repository, so jkz keeps no record of its files"))
            .hint("run `git init` there")
    })
}
