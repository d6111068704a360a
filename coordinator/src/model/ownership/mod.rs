//! Ownership: who wrote each uncommitted change.

mod account;
pub mod attribution;
mod authors;
mod calls;
mod deeds;
mod departed;
mod edit;
pub mod encoding;
mod ledger;
mod ledgers;
mod opened;
pub mod passed_over;
mod revision;
mod stashes;
mod state;
mod texts;
mod tools;
mod touches;
mod unrecorded;

pub use account::Account;
pub use calls::{Boundary, Call, Suspect, ToolCall};
pub use departed::Departure;
pub use edit::Edit;
pub use ledger::{Committed, Content, Ledger, Loss, Moved, Owners, Share, Stat, Version};
pub use opened::Opened;
pub use revision::{Predecessor, Revised, Revision, Step};
pub use stashes::{PendingStash, Stash};
pub use state::Ownership;
pub use texts::{TextChanges, TextId, TextsById};
pub use unrecorded::{Changed, Epoch, Heard, Sighting, Window};
