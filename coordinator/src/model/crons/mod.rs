//! Crons. They belong to a process; when that ends they are orphans, until exactly one chat creates them again.

mod rules;
mod schedule;

pub use rules::{Cron, Crons, Reader, Runner};
pub use schedule::{describe, next_run, same_work};
