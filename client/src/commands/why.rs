//! `jkz why`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::text::{Text, lines};
use crate::words::phrases::{ago, decision, line_numbers, quote, section};
use jkz_proto::reply::{Origin, Origins};
use jkz_proto::text::short_hash;
use jkz_proto::{Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;

const SHOWN_DECISIONS: usize = 8;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    /// PATH, or PATH:LINE. Of a range of lines, the first counts
    #[arg(value_name = "PATH[:LINE]", value_hint = clap::ValueHint::FilePath)]
    path: String,
}

impl Command for Arguments {
    const NAME: &str = "why";
    const ABOUT: &str = "Name the chat that wrote a line, with its request, decisions and handoff";
    const EXAMPLES: &[&str] = &["why src/cart.py:12", "why src/cart.py"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "why";
    const DESCRIPTION: &str = "Which chat wrote a line or a file, committed or not: its request, its saved decisions and its handoff's token.";
    const READ_ONLY: bool = true;
    const GRANTED: bool = true;

    fn call(self, context: &Context) -> Result<Outcome> {
        let (typed, line) = match split_line_number(&self.path) {
            Some((path, line)) if !context.cwd.join(&self.path).exists() => (path, Some(line)),
            _ => (self.path.as_str(), None),
        };
        let (context, path) = context.at_path(typed)?;
        let origins = context.ask(request::Why {
            path: path.clone(),
            line,
        })?;
        let name = jkz_proto::text::line(path.as_str(), 400);
        let place = line.map_or(format!("any line of {name}"), |line| {
            format!("{name}:{line}")
        });
        let mut json = json!(origins);
        json["path"] = json!(path);
        json["line"] = json!(line);
        Ok(Outcome::new(describe(&origins, &place), json))
    }
}

/// Splits `path:12` or `path:12-20` into the path and its first line.
fn split_line_number(typed: &str) -> Option<(&str, u32)> {
    let (path, lines) = typed.rsplit_once(':')?;
    Some((path, lines.split('-').next()?.parse().ok()?))
}

fn describe(
    Origins {
        chats,
        commit,
        committed_by,
    }: &Origins,
    place: &str,
) -> Text {
    let by = committed_by
        .as_ref()
        .map(|chat| format!(", by the chat {chat}"))
        .unwrap_or_default();
    let is_first_of_chat = |at: usize| {
        chats[..at]
            .iter()
            .all(|earlier| earlier.chat.session != chats[at].chat.session)
    };
    let unknown = format!(
        "jkz does not know who wrote {place}: it saw no chat write it, or that is past the retention period."
    );
    lines![
        Text::lines(
            chats
                .iter()
                .enumerate()
                .map(|(at, one)| origin(one, is_first_of_chat(at)))
        )
        .or(unknown),
        commit
            .as_ref()
            .map(|commit| format!("It was committed in {}{by}.", short_hash(commit))),
    ]
}

fn origin(
    Origin {
        chat,
        lines,
        request,
        asked_at,
        decisions,
        token,
    }: &Origin,
    with_handoff: bool,
) -> Text {
    let asked = match request.as_ref().zip(*asked_at) {
        Some((request, at)) => format!(", asked {}: {}", ago(at), quote(request, 400)),
        None => ". Its request is not known.".into(),
    };
    let head = format!(
        "{}{} wrote {}{asked}",
        chat.name,
        if chat.live { "" } else { " (ended)" },
        line_numbers(lines)
    );
    let newest = &decisions[decisions.len().saturating_sub(SHOWN_DECISIONS)..];
    let handoff = token
        .as_ref()
        .map_or("It has no handoff yet.".into(), |token| {
            format!("Its handoff is {token}.")
        });
    let reasons = lines![
        section(
            "Its decisions",
            newest.iter().map(|one| quote(&decision(one), 300))
        ),
        handoff
    ];
    lines![head, with_handoff.then_some(reasons)]
}
