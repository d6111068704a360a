//! What a shell command would do to uncommitted work, read from its text. Nothing of it is run.

mod expand;
mod files;
mod find;
mod git;
mod git_files;
mod history;
mod listings;
mod patches;
mod reading;
mod redirects;
mod script;
mod shelving;
mod spellings;
mod state;
mod words;
mod writers;

pub use reading::reads_only;
pub use script::{effects, may_destroy, may_have_effects};
pub use state::Setting;
pub use words::shell_word;
