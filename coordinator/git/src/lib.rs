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
mod merge;
mod objects;
mod pathspec;
pub mod process;
mod reader;
mod run;
mod status;

pub use blame::Blamed;
pub use capture::{Capture, Form};
pub use head::{Head, Worktree};
pub use index::ScratchIndex;
pub use index_lock::IndexLock;
pub use merge::{Merged, Unmerged};
pub use objects::{Difference, Entry};
pub use pathspec::{Pathspec, wildcard_matches};
pub use reader::{Reader, Staged};
pub use run::{Call, Git};
pub use status::{Dirty, Status};

/// Git's modes for what a path can be.
pub mod mode {
    pub const ABSENT: u32 = 0;
    pub const FILE: u32 = 0o100_644;
    pub const EXECUTABLE: u32 = 0o100_755;
    pub const LINK: u32 = 0o120_000;
    pub const SUBMODULE: u32 = 0o160_000;
    pub const TREE: u32 = 0o040_000;
}
