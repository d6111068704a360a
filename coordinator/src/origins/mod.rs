//! Which chat wrote a line, and for which request. Lines are known by fingerprints and not by commits, so the record
//! holds through an amend, a rebase or a squash.

mod prints;
mod requests;
mod rows;

pub use rows::{forget, note};
