//! What a shell command would do to uncommitted work, read from its text. Nothing of it is run.

mod expand;
mod git;
mod reading;
mod script;
mod shelving;
mod state;
mod words;

pub use reading::reads_only;
pub use script::{effects, may_have_effects};
pub use state::Setting;
pub use words::shell_word;
