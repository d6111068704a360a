//! `jkz hook`: one payload in, at most one answer out, and exit code 0 whatever happens.

mod deadline;
pub mod failures;
mod payload;
pub mod statusline;

use crate::link::Link;
use crate::render::notices;
use deadline::Deadline;
use jkz_proto::event::{Event, Verdict, What};
use jkz_proto::files::read_stream;
use jkz_proto::limits::PAYLOAD_BYTES;
use jkz_proto::project::Project;
use jkz_proto::request::Ask;
use jkz_proto::view::Level;
use jkz_proto::{Context, Result, spool};
use payload::Payload;
use serde_json::{Map, Value, json};
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

pub fn is_disabled() -> bool {
    std::env::var_os("JKZ_DISABLE").is_some_and(|value| !value.is_empty() && value != "0")
}

pub fn run() -> ExitCode {
    let deadline = Deadline::start();
    std::panic::set_hook(Box::new(|panic| failures::note(project_at("").ok().as_ref(), &panic.to_string())));
    let _ = std::panic::catch_unwind(|| {
        if let Err(failure) = handle(deadline) {
            failures::note(project_at("").ok().as_ref(), &failure.message);
        }
    });
    ExitCode::SUCCESS
}

/// The chat's project. It is that of the folder that the chat was opened in, wherever its shell has gone since.
fn project_at(cwd: &str) -> Result<Project> {
    let cwd = Path::new(if cwd.is_empty() { "." } else { cwd });
    let opened = std::env::var_os("CLAUDE_PROJECT_DIR")
        .filter(|dir| Path::new(dir) != cwd)
        .and_then(|dir| Project::opened_in(dir.as_ref()).ok());
    match (Project::opened_in(cwd), opened) {
        (Ok(here), Some(opened)) if here.state == opened.state => Ok(here),
        (here, opened) => opened.map_or(here, Ok),
    }
}

fn handle(mut deadline: Deadline) -> Result<()> {
    let bytes = read_stream(std::io::stdin().lock(), PAYLOAD_BYTES as u64).context("cannot read the payload")?;
    if is_disabled() {
        return Ok(());
    }
    let text = jkz_proto::json::decode(&bytes);
    let text = jkz_proto::json::repair(&text)?;
    let payload: Payload = serde_json::from_str(&text).context("cannot read the payload")?;
    let project = project_at(payload.cwd())?;
    let Some(event) = payload.event(&project) else { return Ok(()) };
    if event.may_take_long() {
        deadline.lengthen();
    }
    let ask = Ask::Event { event, patience: deadline.patience() };
    let answered = Link::ask::<Verdict>(&project, &ask, deadline.for_answer());
    let Ask::Event { event, .. } = ask else { unreachable!("it was made as one") };
    let (mut verdict, link) = match answered {
        Ok((verdict, link)) => (verdict, Some(link)),
        Err(failure) => (fail_open(&project, &event, &failure.message), None),
    };

    let awaited = !verdict.notices.is_empty() || verdict.alert.is_some();
    let (output, shown) = output(&payload, &event, &mut verdict);
    if !output.is_empty() {
        writeln!(std::io::stdout(), "{}", Value::Object(output)).context("cannot write the answer")?;
    }
    if let Some(mut link) = link.filter(|_| awaited) {
        link.confirm(shown);
    }
    if let Some(process) = event.process.filter(|_| verdict.exit) {
        process.terminate();
    }
    if matches!(event.what, What::Started { .. }) {
        crate::plugin::follow_binary();
    }
    Ok(())
}

/// Keeps the event for later. The user hears, once, if jkz keeps failing.
fn fail_open(project: &Project, event: &Event, why: &str) -> Verdict {
    let _ = spool::push(project, event.clone());
    failures::note(Some(project), why);
    let reaches_user = matches!(event.what, What::Started { .. } | What::Prompted { .. });
    Verdict { alert: reaches_user.then(|| failures::alert(project)).flatten(), ..Verdict::default() }
}

/// The hook's answer in Claude Code's terms, and how many notices it shows.
fn output(payload: &Payload, event: &Event, verdict: &mut Verdict) -> (Map<String, Value>, usize) {
    let (mut specific, mut context, mut to_user) = (Map::new(), Vec::new(), Vec::from_iter(verdict.alert.take()));
    let mut decide = |decision: &str, reason: String| {
        specific.insert("permissionDecision".into(), decision.into());
        specific.insert("permissionDecisionReason".into(), reason.into());
    };
    let stopped = verdict.objection.as_ref().is_some_and(|objection| objection.level != Level::Warn);
    if let Some(objection) = &verdict.objection {
        match objection.level {
            Level::Refuse => decide("deny", notices::objection(objection)),
            Level::Ask => decide("ask", notices::objection(objection)),
            Level::Warn => context.push(notices::objection(objection)),
        }
    }
    if let (What::WillAsk, Some((tool, mut input))) = (&event.what, payload.own_tool()) {
        if crate::mcp::is_granted(tool, &input) {
            decide("allow", "jkz only reads or records within this project".into());
        }
        input.insert(crate::mcp::SESSION_FIELD.into(), event.session.clone().into());
        input.insert(crate::mcp::WORKTREE_FIELD.into(), event.worktree.clone().into());
        specific.insert("updatedInput".into(), input.into());
    }
    if let Some(banner) = &verdict.banner {
        context.push(notices::banner(banner));
        to_user.extend(notices::banner_line(banner));
    }
    // Context that goes with a call that may never run might never be read.
    let (told, shown) = notices::budgeted(if stopped { &[] } else { &verdict.notices });
    context.extend(told);

    let mut output = Map::new();
    if !context.is_empty() {
        specific.insert("additionalContext".into(), context.join("\n").into());
    }
    if !specific.is_empty() {
        specific.insert("hookEventName".into(), json!(payload.name()));
        output.insert("hookSpecificOutput".into(), specific.into());
    }
    if !to_user.is_empty() {
        output.insert("systemMessage".into(), jkz_proto::text::harmless(&to_user.join("\n")).into());
    }
    (output, shown)
}
