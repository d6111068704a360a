//! `jkz diff`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::own_tree::own_tree;
use crate::terminal::pager;
use crate::words::own_work::{in_nested, lacking, no_changes};
use jkz_git::{Git, Reader};
use jkz_proto::text::some_of;
use jkz_proto::{Result, request};
use serde_json::json;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

/// `git apply` passes over this line.
const UNCONFIRMED: &str = "# The changes below are unconfirmed: they may be someone else's. `jkz own PATH` settles that.\n";

#[derive(clap::Args, Default)]
pub struct Arguments {
    /// Only the changes under these paths
    #[arg(value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<String>,
    /// Count the changed lines of each file
    #[arg(long)]
    stat: bool,
}

impl Command for Arguments {
    const NAME: &str = "diff";
    const ABOUT: &str = "Show your uncommitted changes, and nobody else's";
    const EXAMPLES: &[&str] = &["diff", "diff src --stat", "--session heron diff"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let context = invocation.context()?;
        let mut outcome = diff(&context, None, &self)?;
        if !invocation.options.json && io::stdout().is_terminal() && !outcome.text.is_empty() {
            pager::show_patch(
                &context.git()?,
                &std::mem::take(&mut outcome.text).to_string(),
            );
        }
        Ok(invocation.show(&outcome))
    }
}

/// The changes of `chat`, or else of the caller.
pub fn diff(context: &Context, chat: Option<String>, arguments: &Arguments) -> Result<Outcome> {
    let only: Vec<_> = arguments
        .paths
        .iter()
        .map(|path| context.relative(path))
        .collect::<Result<_>>()?;

    let ask = |with_unconfirmed| {
        let for_user = !context.is_a_tool_call;
        context.ask(request::OwnWork {
            chat: chat.clone(),
            only: only.clone(),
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
    let between = |old: &str, new: &str| match arguments.stat {
        true => git
            .call(&["diff-tree", "-r", "--stat", "--no-color", old, new])
            .lines()
            .map(|rows| rows.iter().map(|row| format!("{row}\n")).collect()),
        false => git.patch(old, new),
    };
    let mut patch = between(&base, &own)?;
    if !work.maybe_own.is_empty() {
        patch += UNCONFIRMED;
        patch += &between(&own, &own_tree(&reader, &ask(true)?)?)?;
    }
    let files: Vec<_> = work.files.iter().map(|file| &file.path).collect();
    let json = json!({ "diff": patch, "files": files, "maybe_own": work.maybe_own });
    // This goes to standard error, so that standard output is always a valid patch.
    let warning = patch.is_empty().then(|| match only.is_empty() {
        true => no_changes(&work),
        false => format!(
            "{} in {}",
            no_changes(&work).trim_end_matches(" here"),
            some_of(&only, 6)
        ),
    });
    Ok(Outcome::patch(patch, json)
        .with_warnings(warning)
        .with_warnings(in_nested(&work))
        .with_warnings(lacking(&work)))
}
