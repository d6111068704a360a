//! `jkz new-chat`.

use super::fork::fork;
use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::arguments::missing;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::worktrees;
use jkz_proto::{Failure, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    slug: String,
    /// Start here instead of at the default branch
    #[arg(long, value_name = "BRANCH")]
    from: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "new-chat";
    const ABOUT: &str = "Make a fresh worktree and branch for another chat";
    const EXAMPLES: &[&str] = &["new-chat receipts", "new-chat hotfix --from release"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<NewChatTool>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| new_chat(context, &self.slug, self.from))
    }
}

#[derive(Deserialize, JsonSchema)]
struct NewChatTool {
    slug: Option<String>,
    from: Option<String>,
    fork: bool,
}

impl Tool for NewChatTool {
    const NAME: &str = "new_chat";
    const DESCRIPTION: &str = "Make a worktree and branch for another chat: from the default branch, or with fork from HEAD, with your uncommitted changes and your handoff.";

    fn call(self, context: &Context) -> Result<Outcome> {
        if self.fork {
            return fork(context, self.slug.as_deref());
        }
        new_chat(
            context,
            &self.slug.ok_or_else(|| missing("slug"))?,
            self.from,
        )
    }
}

fn new_chat(context: &Context, typed: &str, from: Option<String>) -> Result<Outcome> {
    let git = context.git()?;
    let (dir, branch) = worktrees::chat_names(&git, typed)?;
    let from = from
        .or_else(|| git.default_branch())
        .or(git.head().commit.map(|id| id.to_string()))
        .ok_or_else(worktrees::no_commit)?;
    let unknown = || {
        Failure::usage(format!("`{from}` is not a branch or a commit here"))
            .hint("`git branch -a` lists the branches")
    };
    let commit = git.commit_anywhere(&from).ok_or_else(unknown)?;
    let place = worktrees::add(&git, &dir, &branch, &commit)?;
    Ok(Outcome::new(
        format!("Starting from {from}.\n{}", worktrees::describe(&place)),
        json!(place),
    ))
}
