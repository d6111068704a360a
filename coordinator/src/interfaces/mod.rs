//! Telling a chat that a neighbour has changed a function, a type or a constant that its own changes use.
//!
//! A recorded change only joins a queue here. A round does the parsing, so no hook waits for it.

mod compare;
mod round;
mod rules;
mod uses;

pub use round::compare_queued;
pub use rules::{Interfaces, note_change};
