//! One call of a tool, in a process of its own.
//!
//! A server lives as long as its chat, and so outlives an upgrade. It runs the binary that is on disk for each call, so
//! that the coordinator never hears from an old client. `jkz mcp --call`, [`Call`] and [`Answer`] are thus between two
//! releases, and never change.

use super::tool::{SESSION_FIELD, ToolEntry, WORKTREE_FIELD};
use crate::context::Context;
use crate::full_disk;
use crate::hosts::host::Host;
use crate::outcome::Outcome;
use crate::words::phrases::for_model;
use jkz_proto::names::text_path;
use jkz_proto::text::clip;
use jkz_proto::{Context as _, Failure, Result, SessionId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::process::Command;
use std::time::{Duration, Instant};

/// Longer than any git hook may take.
const PATIENCE: Duration = Duration::from_secs(3 * 60 * 60);

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    /// The chat, where the host names it beside the arguments.
    pub session: Option<String>,
    /// The folder that the chat was opened in.
    pub dir: String,
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub text: String,
    pub is_error: bool,
}

impl Answer {
    pub fn error(text: String) -> Self {
        Self {
            text,
            is_error: true,
        }
    }
}

/// The server's side.
pub fn run_on_disk(host: &dyn Host, call: &Call) -> Answer {
    // By the name that it was started with, so that a link which an upgrade has repointed is followed anew.
    let program = std::env::args_os().next().unwrap_or_else(|| "jkz".into());
    let mut command = Command::new(&program);
    command.args(["mcp", "--call", "--host", host.profile().name]);
    if host.profile().strips_variables {
        command.envs(super::variables::lacking_for(&call.tool));
    }
    let input = json!(call).to_string();
    let finished = jkz_system::child::run(
        &mut command,
        input.as_bytes(),
        jkz_system::child::Group::Shared,
        Instant::now() + PATIENCE,
    );
    let output = match finished {
        Ok(Some(output)) => output,
        Ok(None) => {
            return Answer::error("jkz did not finish in three hours, so it was stopped".into());
        }
        Err(cause) => {
            let message = format!("cannot run {}: {cause}", program.display());
            let hint = "ask the user to run `jkz install` and to restart this chat";
            return Answer::error(Failure::new(message).hint(hint).to_string());
        }
    };
    let mut answer = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| Answer::error(format!("jkz gave no answer ({})", output.status)));
    // What it said on the way, such as whom it waited for.
    let aside = String::from_utf8_lossy(&output.stderr);
    if !aside.trim().is_empty() {
        answer.text += &format!("\nNote: {}", for_model(&clip(aside.trim(), 400)));
    }
    answer
}

/// The other side: reads the call from standard input, and returns its answer.
pub fn answer(host: &'static dyn Host, tools: &[&ToolEntry]) -> Answer {
    match carry_out(host, tools) {
        Ok(outcome) => {
            let mut text = outcome.text.to_string();
            for warning in &outcome.warnings {
                text += &format!("\nNote: {warning}");
            }
            Answer {
                text: within_limit(host, &text),
                is_error: false,
            }
        }
        Err(failure) => Answer::error(within_limit(host, &failure.to_string())),
    }
}

fn carry_out(host: &'static dyn Host, tools: &[&ToolEntry]) -> Result<Outcome> {
    let mut call: Call =
        serde_json::from_reader(std::io::stdin().lock()).context("cannot read the call")?;
    let Some(tool) = tools.iter().find(|tool| tool.name == call.tool) else {
        return Err(Failure::usage(format!(
            "jkz has no tool called `{}`",
            call.tool
        )));
    };
    let context = context_of(host, &mut call)?;
    (tool.call)(call.arguments, &context)
        .map_err(|failure| full_disk::explain(failure, &context.project))
}

/// The session and worktree that the host or its hook added, or else those of the chat whose process is above this one.
fn context_of(host: &'static dyn Host, call: &mut Call) -> Result<Context> {
    let mut take = |field: &str| {
        jkz_proto::json::take(&mut call.arguments, &[field])
            .as_str()
            .map(str::to_owned)
    };
    let session = call.session.take().or(take(SESSION_FIELD));
    let session = session.map(SessionId::try_from).transpose()?;
    let mut context = Context::new(&text_path(&call.dir), session.clone())?;
    // The hook may move a call to another worktree, never to another project.
    if let Some(worktree) = take(WORKTREE_FIELD)
        && let Ok(moved) = Context::new(&text_path(&worktree), session)
        && moved.project.state == context.project.state
    {
        context = moved;
    }
    context.host = host;
    context.caller.process = None;
    context.is_a_tool_call = true;
    context.caller.fallback = host.session().and_then(|id| SessionId::try_from(id).ok());
    Ok(context)
}

/// `text` within the host's limit for a result.
fn within_limit(host: &dyn Host, text: &str) -> String {
    let most = host.profile().result_chars;
    let mut text = for_model(text.trim());
    if text.chars().count() > most {
        text = clip(&text, most) + "\nThe rest is cut; jkz's command line prints all of it.";
    }
    if let Some(note) = host.profile().shell_note(&text) {
        text += &format!("\n{note}");
    }
    text
}
