//! Work and wording that more than one command needs.

pub mod apply;
pub mod context_file;
pub mod found;
pub mod gh;
pub mod git_hooks;
pub mod history;
pub mod index;
pub mod machines;
pub mod move_head;
pub mod own_work;
pub mod plans;
pub mod portable;
pub mod remote;
pub mod rework;
pub mod saving;
pub mod typed;
pub mod view;
pub mod worktrees;
