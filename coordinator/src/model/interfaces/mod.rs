//! Telling a chat that a neighbour has changed a function, a type or a constant that its own changes use.
//!
//! A recorded change only joins a queue here. A round does the parsing, so no hook waits for it.

mod compare;
mod rules;
mod uses;

pub use compare::{Changed, changes};
pub use rules::{Interfaces, Queued, Unseen, note_change, supersede, tell};
pub use uses::{UserFile, is_crate_root, module_name, share_a_scope};
