//! Each chat's view, which is the commit plus its own changes, and the plans that change the shared files.
//!
//! It has no state of its own: all is worked out from the record.

mod adopt;
mod apart;
mod discard;
mod lease;
pub mod mine;
mod move_head;
mod needs;
mod own;
mod planner;
mod recover;
mod returning;
mod rework;
pub mod undo;

pub use apart::{Sides, complete_against};
pub use move_head::merge_file;
