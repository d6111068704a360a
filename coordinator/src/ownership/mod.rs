//! Ownership: who wrote each uncommitted change. A file's record is changed only under that file's lock.

// The state and its rules.
mod authors;
mod evidence;
mod half_written;
mod ledger;
mod ledgers;
pub mod lines;
mod passed_over;
mod plans;
mod queue;
mod revision;
mod sighting;
mod spans;
mod stashes;
mod state;
mod texts;
mod touches;

// The slow work.
mod aftermath;
pub mod disk;
pub mod edits;
mod locks;
mod reclaim;
mod record;
mod requests;
pub mod scan;
pub mod upkeep;
mod versions;

pub use ledger::{Committed, Content, Ledger, Loss, Share, Stat, Version};
pub use lines::{AuthorId, Owner};
pub use locks::FileLocks;
pub use plans::Planned;
pub use queue::Edit;
pub use record::{Record, Refresh, checked_out};
pub use revision::{Opened, Predecessor};
pub use spans::{Cause, Declared, Doubt, Intent, ToolCall};
pub use stashes::{PendingStash, Stash};
pub use state::Ownership;
pub use texts::{TextChanges, TextId};
pub use versions::VersionFiles;
