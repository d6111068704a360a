//! The state and its rules. Nothing here does I/O or asks the time: a rule leaves rows to write and rounds to run in the
//! outbox.
//!
//! Each subject, such as `chats` or `claims`, keeps its own state. `state` puts them side by side, and the files that take
//! a `State`, such as `lifecycle` and `news`, hold the rules that span subjects.

pub mod attention;
pub mod backup;
pub mod branches;
pub mod caller;
pub mod chats;
pub mod checkpoints;
pub mod claiming;
pub mod claims;
pub mod client;
pub mod continuing;
pub mod crons;
pub mod day;
pub mod drafting;
pub mod events;
#[cfg(test)]
pub mod examples;
pub mod finished;
pub mod forks;
pub mod handoffs;
pub mod interfaces;
pub mod lifecycle;
pub mod news;
pub mod notices;
pub mod operations;
pub mod outbox;
pub mod overrules;
pub mod owners;
pub mod ownership;
pub mod recent;
pub mod reports;
pub mod retention;
pub mod retraction;
pub mod stamp;
pub mod state;
pub mod table;
pub mod takeover;
#[cfg(test)]
mod tests;
pub mod words;
pub mod worktrees;
