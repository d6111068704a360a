//! What the coordinator answers. Many of these are also the `--json` output, so fields are only ever added.

mod changes;
mod chats;
mod handoff;
mod loading;
mod notices;
mod operations;

pub use changes::*;
pub use chats::*;
pub use handoff::*;
pub use loading::*;
pub use notices::*;
pub use operations::*;
