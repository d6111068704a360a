//! Who made which commit, and what each chat has committed to a branch that is not checked out.

mod merged;
mod requests;
mod rules;

pub use merged::is_merged;
pub use requests::{forget_merged, note_commits};
pub use rules::Branches;
