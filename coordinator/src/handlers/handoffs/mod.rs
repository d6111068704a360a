//! Saving, finding, loading and forgetting handoffs.

pub mod drift;
pub mod finished;
pub mod forget;
pub mod import;
pub mod load;
pub mod save;
pub mod search;
pub mod sending;
pub mod turns;
