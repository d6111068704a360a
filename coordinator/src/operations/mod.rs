//! Each chat's view, which is the commit plus its own changes, and the plans that change the shared files.
//!
//! It has no state of its own: all is worked out from the record.

mod adopt;
mod discard;
mod lease;
pub mod mine;
mod move_head;
mod planner;
mod recover;
mod restore;
mod returning;
mod rework;
pub mod undo;
