//! Notices: lines that wait for a chat and reach it once.

mod requests;
mod rules;

pub use rules::{Inbox, Notices, Post};
