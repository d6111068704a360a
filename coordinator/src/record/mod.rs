//! The record: from the disk, git and the tool calls to the owners of each change, and what follows from those.
//!
//! A file's record is changed only under that file's lock.

pub mod aftermath;
pub mod arrivals;
pub mod borrowing;
pub mod changes;
pub mod commits;
pub mod conflicts;
pub mod dependence;
pub mod disk;
pub mod file;
pub mod git_state;

pub mod head;
pub mod interfaces;
pub mod judging;
pub mod locking;
pub mod merged;
pub mod moves;
pub mod needs;
pub mod neighbours;
pub mod origins;
pub mod places;
pub mod reclaim;
pub mod scan;
pub mod sightings;
pub mod state_file;
pub mod upkeep;
pub mod views;
