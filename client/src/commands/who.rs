//! `jkz who`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::text::Text;
use crate::words::phrases::{line_numbers, who};
use jkz_proto::reply::Involved;
use jkz_proto::{Result, WorktreePath, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    path: String,
}

impl Command for Arguments {
    const NAME: &str = "who";
    const ABOUT: &str = "Name the chats that have changed or claimed a path";
    const EXAMPLES: &[&str] = &["who src/cart.py"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| who_changed(context, &self.path))
    }
}

pub fn who_changed(context: &Context, typed: &str) -> Result<Outcome> {
    let (context, path) = &context.at_path(typed)?;
    let path = path.clone();
    let here = &context.caller.worktree;
    let involved = context.ask(request::Who {
        file: here.file(path.clone()),
    })?;
    let text = Text::lines(involved.iter().map(|one| row(one, here)))
        .or(format!("No chat has changed or claimed `{typed}`."));
    Ok(Outcome::new(
        text,
        json!({ "path": path, "chats": involved }),
    ))
}

pub fn row(one: &Involved, here: &WorktreePath) -> String {
    let (path, mut facts) = (jkz_proto::text::line(one.path.as_str(), 400), Vec::new());
    if !one.lines.is_empty() {
        let inferred = if one.inferred { " (inferred)" } else { "" };
        facts.push(format!(
            "changed {} {}{inferred}",
            path,
            line_numbers(&one.lines)
        ));
    } else if one.claim.is_none() {
        facts.push(format!("changed {path}"));
    }
    if let Some(branch) = &one.sent_to {
        facts.push(format!("sent changes there to the branch {branch}"));
    }
    if let Some(pattern) = &one.claim {
        facts.push(format!("claims {pattern}"));
    }
    let place = if one.worktree == *here {
        String::new()
    } else {
        format!(" in {}", one.worktree)
    };
    format!("{} {}{place}", who(&one.chat), facts.join(" and "))
}
