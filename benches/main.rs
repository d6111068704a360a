//! The benchmark: whole processes, timed in turn with their baselines. `docs/performance.md` gives the method.

mod calls;
mod client;
mod commands;
mod day;
mod finishing;
mod footprint;
mod growth;
mod hcom;
mod hooks;
mod hosts;
mod import;
mod machines;
mod processes;
mod record;
mod report;
mod scene;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;
mod timing;
mod wire;

use std::process::ExitCode;
use std::time::Instant;

const SECTIONS: [(&str, fn()); 18] = [
    ("hooks", hooks::alone),
    ("client", client::run),
    ("hosts", hosts::run),
    ("busy", hooks::beside_slow_work),
    ("crowd", hooks::in_a_crowd),
    ("chats", commands::chats),
    ("handoff", commands::handoff),
    ("checkpoint", commands::checkpoint),
    ("record", record::run),
    ("scaling", record::scaling),
    ("finishing", finishing::run),
    ("machines", machines::run),
    ("idle", footprint::idle),
    ("context", footprint::context),
    ("day", day::run),
    ("import", import::run),
    ("growth", growth::run),
    ("hcom", hcom::run),
];

fn main() -> ExitCode {
    let (flags, named): (Vec<String>, Vec<String>) = std::env::args()
        .skip(1)
        .partition(|arg| arg.starts_with('-'));
    // `cargo test --all-targets` runs this too, with an unoptimised binary.
    if !flags.iter().any(|flag| flag == "--bench") {
        eprintln!("The benchmark runs under `cargo bench` only.");
        return ExitCode::SUCCESS;
    }
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(unknown) = named.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!(
            "There is no section `{unknown}`. The sections are: {}.",
            names.join(", ")
        );
        return ExitCode::from(2);
    }
    let mut chosen = Vec::from(SECTIONS);
    chosen.retain(|(name, _)| {
        if named.is_empty() {
            *name != "hcom"
        } else {
            named.iter().any(|one| one == name)
        }
    });
    // That section runs with no network, not even the loopback that a scripted model needs.
    if named.iter().any(|name| name == "hcom") {
        if named.len() > 1 || hcom::executable().is_none() {
            eprintln!(
                "Run the section `hcom` alone, with {} set to hcom's executable.",
                hcom::VARIABLE
            );
            return ExitCode::from(2);
        }
        hcom::leave_the_network();
    }

    scene::forget_binary();
    report::heading();
    let began = Instant::now();
    for (_, section) in chosen {
        section();
    }
    report::ending(began.elapsed());
    ExitCode::SUCCESS
}
