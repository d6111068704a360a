//! Handoffs: what a chat passes on. Their listings stay in memory, and the handoffs themselves in the store.

mod choose;
mod keys;
mod lineages;
mod listings;
mod tokens;

pub use choose::{CANDIDATES, Choice};
pub use keys::{SNAPSHOTS, TURNS, TurnOwner, snapshot_key};
pub use listings::{Changes, Handoffs, is_fresh};
