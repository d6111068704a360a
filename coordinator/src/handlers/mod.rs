//! The answers to requests, one file for each subject.

pub mod branches;
pub mod chats;
pub mod checkpoints;
pub mod claims;
pub mod crons;
pub mod day;
pub mod durable_crons;
pub mod forked;
pub mod handoffs;
pub mod notices;
pub mod origins;
pub mod own_work;
pub mod owners;
pub mod worktrees;
