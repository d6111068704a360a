//! Chats: which there are, which processes hold them, and what each has done.

mod agents;
mod bindings;
mod journal;
mod names;
mod registry;
mod work;

pub use agents::Agents;
pub use bindings::Bindings;
pub use journal::{Journal, Journals, Prompt, only_tests, runs_tests};
pub use registry::{Chat, Chats};
pub use work::is_telling;
pub use work::{is_a_task, label};
