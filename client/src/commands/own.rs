//! `jkz own`.

use super::who::rows;
use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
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
    const ABOUT: &str = "Settle unconfirmed changes, take the user's, or give yours away";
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
    const DESCRIPTION: &str = "Take uncommitted changes that you made and that jkz calls unconfirmed or the user's, or give yours away.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let (context, path) = context.at_path(&self.path)?;
        let range = |typed: &String| match read_ranges(&json!(typed)).as_deref() {
            Some(&[only]) => Ok(only),
            _ => Err(
                Failure::usage(format!("`{}` is not a range of lines", line(typed, 40)))
                    .hint("give one, such as 10-40"),
            ),
        };
        let owners = context.ask(request::Own {
            path: path.clone(),
            lines: self.lines.as_ref().map(range).transpose()?,
            to: self.to,
        })?;
        let json = json!({ "path": path, "chats": owners.chats, "yours": owners.yours });
        Ok(Outcome::new(rows(&owners, &context.caller.worktree), json))
    }
}
