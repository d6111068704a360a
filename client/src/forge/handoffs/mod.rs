//! Handoffs on a git remote. Git does all the carrying; `docs/machines.md` has the format.

pub mod format;
pub mod packing;
pub mod remote;
pub mod unpacking;
