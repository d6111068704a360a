//! All that reaches beyond this machine: the gate, `gh`, and handoffs that travel through git.

pub mod gate;
pub mod gh;
pub mod handoffs;
