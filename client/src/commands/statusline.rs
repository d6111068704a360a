//! `jkz statusline`: one short segment. Like a hook it never fails, and it starts no coordinator.

use crate::cli::command::{Command, Invocation};
use crate::hook::deadline::Deadline;
use crate::hook::notices;
use crate::hook::place::{HookLocation, is_disabled};
use crate::hosts;
use crate::hosts::host::Host;
use crate::link::Link;
use crate::terminal::write_out;
use crate::words::chats::need;
use jkz_proto::message::{Ask, Identity};
use jkz_proto::reply::Segment;
use jkz_proto::text::{count, harmless, line};
use jkz_proto::{Result, SessionId, request};
use jkz_system::files::read_stream;
use std::io;
use std::io::IsTerminal;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "statusline";
    const ABOUT: &str = "Print a short segment for {host}'s status line";
    const EXAMPLES: &[&str] = &["statusline"];

    fn run(self, _: &Invocation) -> Result<ExitCode> {
        Ok(run())
    }
}

pub fn run() -> ExitCode {
    let deadline = Deadline::start();
    if let Some(segment) = ask(hosts::default(), &deadline)
        && let Some(text) = describe(&segment)
    {
        write_out(&format!("{}\n", harmless(&text)));
    }
    ExitCode::SUCCESS
}

fn ask(host: &dyn Host, deadline: &Deadline) -> Option<Segment> {
    let stdin = io::stdin();
    let bytes = if stdin.is_terminal() {
        Vec::new()
    } else {
        read_stream(stdin.lock(), 1 << 20).ok()?
    };
    if is_disabled() {
        return None;
    }
    let input = host.read_status_line(&bytes);
    let project = HookLocation::of(host).project(&input.cwd).ok()?;
    let session = input
        .session
        .or_else(|| SessionId::try_from(host.session()?).ok());
    let caller = Identity {
        session,
        ..Identity::anonymous(project.top())
    };
    let Ok(Some(mut link)) = Link::connect(&project, deadline.for_answer()) else {
        return None;
    };
    let op = request::Segment {
        context_used: input.context_used,
    }
    .into();
    link.ask_here(&Ask::Op { caller, op }, deadline.for_answer())
        .ok()
}

fn describe(segment: &Segment) -> Option<String> {
    let counted = |n: usize, noun: &str| (n > 0).then(|| count(n, noun));
    let others = counted(
        segment.others,
        if segment.name.is_some() {
            "other chat"
        } else {
            "chat"
        },
    );
    let first = segment.needy.first().and_then(|(name, attention)| {
        let text = line(&attention.needs_text, 40);
        let colon = if text.is_empty() { "" } else { ": " };
        Some(format!("{name} {}{colon}{text}", need(attention)?))
    });
    let more =
        (segment.needy.len() > 1).then(|| format!("{} more waiting", segment.needy.len() - 1));

    let rate_limit = match &segment.name {
        Some(chat) if segment.rate_limited => notices::elsewhere(hosts::default(), chat),
        _ => None,
    };
    let parts = [
        segment.name.as_ref().map(ToString::to_string),
        segment.is_save_due.then(|| "save due".to_owned()),
        first,
        more,
        (segment.crashed > 0).then(|| format!("{} crashed", segment.crashed)),
        others,
        counted(segment.overlaps, "overlap"),
        counted(segment.conflicts, "conflict"),
        rate_limit,
    ];
    let text = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    (!text.is_empty()).then(|| format!("jkz {text}"))
}
