//! What the coordinator answers. Many of these are also the `--json` output, so fields are only ever added.

mod changes;
mod chats;
mod day;
mod handoff;
mod loading;
mod notices;
mod operations;

pub use changes::*;
pub use chats::*;
pub use day::*;
pub use handoff::*;
pub use loading::*;
pub use notices::*;
pub use operations::*;
