//! `jkz diff`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::view::tree::own_tree;
use crate::words::own_work::{in_nested, lacking};
use jkz_git::{Git, Reader};
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "diff";
    const ABOUT: &str = "Show this chat's uncommitted changes, and nobody else's";
    const EXAMPLES: &[&str] = &["diff", "--session heron diff"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| diff(context, None))
    }
}

/// The changes of `chat`, or else of the caller.
pub fn diff(context: &Context, chat: Option<String>) -> Result<Outcome> {
    let work = context.ask(request::OwnWork {
        chat,
        ..Default::default()
    })?;
    let git = match Git::at(work.worktree.as_str()) {
        Some(git) => git,
        None => context.git()?,
    };
    let base = git.tree_or_empty(work.head.as_deref())?;
    let own = own_tree(&Reader::new(git.clone()), &work)?;
    let patch = git.patch(&base, &own)?;
    let json = json!({ "diff": patch, "files": work.files.iter().map(|file| &file.path).collect::<Vec<_>>() });
    // This goes to standard error, so that standard output is always a valid patch.
    let warning = patch
        .is_empty()
        .then(|| format!("{} has no uncommitted changes here", work.chat.name));
    Ok(Outcome::patch(patch, json)
        .with_warnings(warning)
        .with_warnings(in_nested(&work))
        .with_warnings(lacking(&work)))
}
