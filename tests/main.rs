//! End-to-end tests: the real binary, real git, real sockets and the real Claude Code client.

mod support;

mod awareness;
mod checkpoints;
mod command_line;
mod commits;
mod compatibility;
mod crons;
// They make their faults with mount namespaces and util-linux.
#[cfg(target_os = "linux")]
mod faults;
mod guard;
mod guard_under_load;
mod handoffs;
mod identity;
mod imports;
mod mcp;
mod real_client;
mod record;
mod registry;
mod simulation;
mod unreadable;
mod upgrade;
