//! `jkz statusline`: one short segment. Like a hook it never fails, and it starts no coordinator.

use super::deadline::Deadline;
use crate::link::Link;
use jkz_proto::request::{Ask, Caller, Op};
use jkz_proto::view::Segment;
use serde_json::Value;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;

pub fn run() -> ExitCode {
    if let Some(text) = segment(Deadline::start()).as_ref().and_then(crate::render::chats::segment) {
        let _ = writeln!(std::io::stdout(), "{}", jkz_proto::text::harmless(&text));
    }
    ExitCode::SUCCESS
}

fn segment(deadline: Deadline) -> Option<Segment> {
    let stdin = std::io::stdin();
    let bytes =
        if stdin.is_terminal() { Vec::new() } else { jkz_proto::files::read_stream(stdin.lock(), 1 << 20).ok()? };
    let input: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let project =
        super::project_at(input["cwd"].as_str().unwrap_or_default()).ok().filter(|_| !super::is_disabled())?;
    let caller = Caller {
        session: input["session_id"].as_str().map(str::to_owned).or_else(crate::ops::session_from_environment),
        ..Caller::default()
    };
    Link::connect(&project, deadline.for_answer())
        .ok()??
        .ask_here(&Ask::Op { caller, op: Op::Segment }, deadline.for_answer())
        .ok()
}
