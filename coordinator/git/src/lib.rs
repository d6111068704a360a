//! Synchronous git plumbing for both sides of jkz. It knows nothing of chats or of the store.
//!
//! This crate is a part of the `jkz` binary and has no stable interface of its own.
#![doc(hidden)]

mod blame;
mod capture;
pub mod disk;
mod head;
mod index;
mod index_lock;
mod keeping;
mod merge;
mod objects;
mod pathspec;
mod pins;
mod reader;
mod ref_move;
mod refs;
mod renames;
mod run;
mod status;
mod writer;

pub use blame::Blamed;
pub use capture::{Capture, Form};
pub use head::{Head, Worktree};
pub use index::ScratchIndex;
pub use index_lock::IndexLock;
pub use merge::{Merged, Merging, Unmerged};
pub use objects::{Difference, Entry};
pub use pathspec::{Pathspec, wildcard_matches};
pub use pins::{UNPINNED, pin_ref};
pub use reader::{Found, Reader, Staged};
pub use ref_move::PreparedMove;
pub use run::{Call, Git};
pub use status::{Dirty, Status};
pub use writer::{NewFile, Writer};
