//! Handoffs as files on this machine: a save's input, the context file, and other tools' saves.

pub mod context_file;
pub mod found;
pub mod saving;
