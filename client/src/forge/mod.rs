//! All that reaches beyond this machine: the remote, `gh`, and handoffs that travel through git.

pub mod gh;
pub mod handoffs;
pub mod portable;
pub mod remote;
