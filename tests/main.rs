//! End-to-end tests: the real binary, real git, real sockets and the real Claude Code client.

mod staging;
mod support;

mod advice;
mod authors;
mod awareness;
mod branches;
mod building;
mod checkpoints;
mod command_line;
mod commits;
mod compatibility;
mod continuing;
mod crons;
mod dashboard;
mod desk;
// They make their faults with mount namespaces and util-linux.
#[cfg(target_os = "linux")]
mod faults;
mod first_use;
#[cfg(target_os = "linux")]
mod folding_disk;
mod generated_programs;
mod git_hooks;
mod guard;
mod guard_limits;
mod guard_table;
mod guard_under_load;
mod handoffs;
mod hosts;
mod identity;
mod imports;
mod layers;
mod like_git;
mod machines;
mod mcp;
mod neighbours;
mod notices;
mod operations;
mod own_git;
mod ownership;
mod publishing;
// The real gh gets a network namespace.
#[cfg(target_os = "linux")]
mod pull_requests;
mod pulls;
mod real_client;
mod real_hosts;
mod record;
mod registry;
mod reloading;
mod repositories;
mod sealed;
mod simulation;
mod unreadable;
mod upgrade;
mod views;
mod why;
