//! `jkz fork`.

use crate::cli::command::{Command, Invocation};
use crate::commands::shared::worktrees;
use crate::context::Context;
use crate::outcome::Outcome;
use jkz_proto::files::path_text;
use jkz_proto::{Result, WorktreePath, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    slug: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "fork";
    const ABOUT: &str = "Make a worktree of the present state, and hand its first chat this one's snapshot";
    const EXAMPLES: &[&str] = &["fork integer-cents"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| fork(context, self.slug.as_deref()))
    }
}

pub fn fork(context: &Context, typed: Option<&str>) -> Result<Outcome> {
    let git = context.git()?;
    git.head().commit.ok_or_else(worktrees::no_commit)?;
    let (dir, branch) = worktrees::chat_names(&git, typed.unwrap_or("fork"))?;
    let point = context.ask(request::Fork { worktree: WorktreePath::try_from(path_text(&dir))? })?;
    let place = worktrees::open_at(&git, &dir, &branch, &point)?;
    let mut json = json!(place);
    json["token"] = json!(point.token);
    Ok(Outcome::new(
        format!(
            "Forked with the uncommitted work. The first chat there is handed this one's snapshot.\n{}",
            worktrees::describe(&place)
        ),
        json,
    ))
}
