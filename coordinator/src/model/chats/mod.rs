//! Chats: which there are, which processes hold them, and what each has done.

mod agents;
mod bindings;
mod journal;
mod names;
mod registry;
mod test_runs;
mod work;

pub use agents::Agents;
pub use bindings::Bindings;
pub use journal::{Journal, Journals, Prompt};
pub use registry::{Chat, Chats};
pub use test_runs::{only_tests, runs_tests, test_runs};
pub use work::is_telling;
pub use work::{is_a_task, label};
