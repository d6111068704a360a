//! Which chat wrote a line, and for which request. Lines are known by fingerprints and not by commits, so the record
//! holds through an amend, a rebase or a squash.

mod prints;
mod rows;

pub use prints::Prints;
pub use rows::{Written, forget, note, written_in};
