//! Changing the shared folder, its index and its branch.

pub mod apply;
pub mod index;
pub mod move_head;
pub mod rework;
