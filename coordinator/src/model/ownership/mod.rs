//! Ownership: who wrote each uncommitted change.

mod authors;
pub mod evidence;
mod ledger;
mod ledgers;
pub mod passed_over;
mod queue;
mod revision;
mod spans;
mod stashes;
mod state;
mod texts;
mod touches;

pub use evidence::Suspect;
pub use ledger::{Committed, Content, Ledger, Loss, Owners, Share, Stat, Version};
pub use queue::Edit;
pub use revision::{Opened, Predecessor, Revised, Revision, Step};
pub use spans::{Cause, Declared, Intent, PendingCallPolicy, ToolCall, Writer};
pub use stashes::{PendingStash, Stash};
pub use state::Ownership;
pub use texts::{TextChanges, TextId, TextsById};
