//! Work and wording that more than one command needs.

pub mod apply;
pub mod context_file;
pub mod found;
pub mod gh;
pub mod own_work;
pub mod plans;
pub mod saving;
pub mod typed;
pub mod worktrees;
