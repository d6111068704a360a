//! `jkz diff`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::own_tree::own_tree;
use crate::words::own_work::{in_nested, lacking, no_changes};
use jkz_git::{Git, Reader};
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

/// `git apply` passes over this line.
const UNCONFIRMED: &str = "# The changes below are unconfirmed: they may be someone else's. `jkz own PATH` settles that.\n";

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "diff";
    const ABOUT: &str = "Show your uncommitted changes, and nobody else's";
    const EXAMPLES: &[&str] = &["diff", "--session heron diff"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| diff(context, None))
    }
}

/// The changes of `chat`, or else of the caller.
pub fn diff(context: &Context, chat: Option<String>) -> Result<Outcome> {
    let ask = |with_unconfirmed| {
        let for_user = !context.is_a_tool_call;
        context.ask(request::OwnWork {
            chat: chat.clone(),
            for_user,
            with_unconfirmed,
            ..Default::default()
        })
    };
    let work = ask(false)?;
    let git = match Git::at(work.worktree.as_str()) {
        Some(git) => git,
        None => context.git()?,
    };
    let base = git.tree_or_empty(work.head.as_deref())?;
    let reader = Reader::new(git.clone());
    let own = own_tree(&reader, &work)?;
    let mut patch = git.patch(&base, &own)?;
    if !work.maybe_own.is_empty() {
        patch += UNCONFIRMED;
        patch += &git.patch(&own, &own_tree(&reader, &ask(true)?)?)?;
    }
    let files: Vec<_> = work.files.iter().map(|file| &file.path).collect();
    let json = json!({ "diff": patch, "files": files, "maybe_own": work.maybe_own });
    // This goes to standard error, so that standard output is always a valid patch.
    let warning = patch.is_empty().then(|| no_changes(&work));
    Ok(Outcome::patch(patch, json)
        .with_warnings(warning)
        .with_warnings(in_nested(&work))
        .with_warnings(lacking(&work)))
}
