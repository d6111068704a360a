//! `jkz is-worktree-active`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use jkz_proto::names::path_text;
use jkz_proto::{Failure, Result, request};
use jkz_system::files::resolve;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long)]
    path: PathBuf,
}

impl Command for Arguments {
    const NAME: &str = "is-worktree-active";
    const ABOUT: &str = "Exit 1 only if it is certain that no chat is in the worktree";
    const EXAMPLES: &[&str] =
        &["is-worktree-active --path ../shop-receipts || git worktree remove ../shop-receipts"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        Ok(invocation.show(&is_worktree_active(invocation.dir(), &self.path)))
    }
}

/// Scripts delete a worktree on this command's no, so whatever goes wrong is a yes.
fn is_worktree_active(from: &Path, path: &Path) -> Outcome {
    let path = resolve(&resolve(from).join(path));
    let ask = || {
        let context = Context::new(if path.is_dir() { &path } else { from }, None)?;
        if context.project.git.is_none() && !context.project.state.is_dir() {
            return Err(Failure::new("it is in no project that jkz knows"));
        }
        context.ask(request::ChatsIn {
            path: path_text(if path.is_dir() {
                &context.project.worktree
            } else {
                &path
            }),
        })
    };
    match ask() {
        Ok(chats) if chats.is_empty() => Outcome::new(
            "not active",
            json!({ "active": false, "owner": null, "chats": [] }),
        )
        .no_if(true),
        Ok(chats) => {
            let names: Vec<&str> = chats.iter().map(|chat| chat.name.as_str()).collect();
            Outcome::new(
                format!("active: {}", names.join(", ")),
                json!({ "active": true, "owner": chats[0], "chats": chats }),
            )
        }
        Err(failure) => Outcome::new(
            format!("active, for all jkz can tell: {}", failure.message),
            json!({ "active": true, "owner": null, "chats": [], "unknown": failure.message }),
        ),
    }
}
