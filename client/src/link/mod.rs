//! The way to a project's coordinator. It blocks, and needs no runtime.

mod ask;
mod connection;
mod errands;
mod start;

pub use ask::{ask, verdict};
pub use connection::Link;
pub use errands::change;
pub use start::{Unanswered, is_running, own_binary, report_start};
