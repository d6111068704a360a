//! `jkz own`.

use super::who::row;
use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::text::Text;
use jkz_proto::body::read_ranges;
use jkz_proto::text::line;
use jkz_proto::{Failure, Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    /// A file or a folder
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    path: String,
    /// Only these lines, such as 10-40
    #[arg(long, value_name = "A-B")]
    lines: Option<String>,
    /// Give your changes to this chat, or to nobody
    #[arg(long, value_name = "CHAT|nobody")]
    to: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "own";
    const ABOUT: &str = "Take changes that are nobody's, or give this chat's away";
    const EXAMPLES: &[&str] = &[
        "own package-lock.json",
        "own src/cart.py --lines 10-40 --to nobody",
    ];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "own";
    const DESCRIPTION: &str = "Take uncommitted changes that you made and that jkz calls nobody's, or give your own to another chat.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let (context, path) = context.at_path(&self.path)?;
        let range = |typed: &String| match read_ranges(&json!(typed)).as_deref() {
            Some(&[only]) => Ok(only),
            _ => Err(
                Failure::usage(format!("`{}` is not a range of lines", line(typed, 40)))
                    .hint("give one, such as 10-40"),
            ),
        };
        let involved = context.ask(request::Own {
            path: path.clone(),
            lines: self.lines.as_ref().map(range).transpose()?,
            to: self.to,
        })?;
        let text = Text::lines(
            involved
                .iter()
                .map(|one| row(one, &context.caller.worktree)),
        )
        .or("Those changes are nobody's now.");
        Ok(Outcome::new(
            text,
            json!({ "path": path, "chats": involved }),
        ))
    }
}
