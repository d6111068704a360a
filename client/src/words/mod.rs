//! Wording that several commands share. Text that came from a chat is quoted, and never runs past its line.

pub mod chats;
pub mod checkpoints;
pub mod clashes;
pub mod day;
pub mod handoffs;
pub mod operations;
pub mod own_work;
pub mod phrases;
pub mod reader;
pub mod reasons;
pub mod refusals;
pub mod table;
