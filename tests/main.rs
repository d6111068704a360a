//! End-to-end tests: the real binary, real git, real sockets and the real Claude Code client.

mod support;

mod awareness;
mod checkpoints;
mod command_line;
mod commits;
mod compatibility;
mod crons;
mod faults;
mod guard;
mod handoffs;
mod imports;
mod real_client;
mod registry;
mod simulation;
