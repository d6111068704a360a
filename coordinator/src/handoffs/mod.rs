//! Handoffs: what a chat passes on. Their listings stay in memory, and the handoffs themselves in the store.

// The state and its rules.
mod choose;
mod keys;
mod lineages;
mod listings;
mod tokens;

// The slow work.
mod drift;
pub mod finished;
pub mod forget;
mod import;
mod load;
pub mod places;
pub mod save;
mod search;
mod sending;
mod stored;
mod turns;

pub use keys::{TurnOwner, snapshot_key};
pub use listings::{Changes, Handoffs};
pub use stored::stored;
