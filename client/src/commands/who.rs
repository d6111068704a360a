//! `jkz who`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::text::Text;
use crate::words::phrases::on_branch;
use crate::words::phrases::{line_numbers, who};
use crate::words::reader;
use jkz_proto::reply::{Involved, Owners, UsersChange};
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
    const ABOUT: &str = "Tell who has changed or claimed a path";
    const EXAMPLES: &[&str] = &["who src/cart.py"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| who_changed(context, &self.path))
    }
}

pub fn who_changed(context: &Context, typed: &str) -> Result<Outcome> {
    let (context, path) = &context.at_path(typed)?;
    let path = path.clone();
    let here = &context.caller.worktree;
    let owners = context.ask(request::Who {
        file: here.file(path.clone()),
    })?;
    let text = rows(&owners, here).or(format!("Nobody has changed or claimed `{typed}`."));
    Ok(Outcome::new(
        text,
        json!({ "path": path, "chats": owners.chats, "yours": owners.yours }),
    ))
}

pub fn rows(owners: &Owners, here: &WorktreePath) -> Text {
    let users = |one: &UsersChange| {
        let path = jkz_proto::text::line(one.path.as_str(), 400);
        let lines = if one.lines.is_empty() {
            String::new()
        } else {
            format!(" {}", line_numbers(&one.lines))
        };
        format!(
            "{}: {path}{lines}{}",
            reader::users(),
            place(&one.worktree, here)
        )
    };
    let of_chats = owners.chats.iter().map(|one| row(one, here));
    Text::lines(of_chats.chain(owners.yours.iter().map(users)))
}

fn place(worktree: &WorktreePath, here: &WorktreePath) -> String {
    if worktree == here {
        String::new()
    } else {
        format!(" in {worktree}")
    }
}

fn row(one: &Involved, here: &WorktreePath) -> String {
    let (path, mut facts) = (jkz_proto::text::line(one.path.as_str(), 400), Vec::new());
    if one.unconfirmed {
        facts.push(format!(
            "may have changed {path} {} (unconfirmed)",
            line_numbers(&one.lines)
        ));
    } else if !one.lines.is_empty() {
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
        let request = one
            .chat
            .on_branch
            .as_ref()
            .filter(|place| place.pull_request.is_some());
        facts.push(format!(
            "sent changes there to the branch {branch}{}",
            request
                .map(|place| format!(", {}", on_branch(place)))
                .unwrap_or_default()
        ));
    }
    if let Some(pattern) = &one.claim {
        facts.push(format!("claims {pattern}"));
    }
    let place = place(&one.worktree, here);
    format!("{} {}{place}", who(&one.chat), facts.join(" and "))
}
