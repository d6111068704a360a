//! `jkz diff`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::own_tree::own_tree;
use crate::terminal::pager;
use crate::words::own_work::{in_nested, lacking, no_changes};
use jkz_git::{Git, Reader};
use jkz_proto::names::path_text;
use jkz_proto::text::{line, some_of};
use jkz_proto::{Failure, RepoPath, Result, request};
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
    /// Leave unconfirmed changes out
    #[arg(long)]
    only_sure: bool,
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
    let (context, only) = &place_of(context, &arguments.paths)?;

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
    if !work.maybe_own.is_empty() && !arguments.only_sure {
        let unconfirmed = between(&own, &own_tree(&reader, &ask(true)?)?)?;
        if !unconfirmed.is_empty() {
            patch = [&patch, UNCONFIRMED, &unconfirmed].concat();
        }
    }
    let files: Vec<_> = work.files.iter().map(|file| &file.path).collect();
    let json = json!({ "diff": patch, "files": files, "maybe_own": work.maybe_own });
    // This goes to standard error, so that standard output is always a valid patch.
    let warning = patch.is_empty().then(|| match only.is_empty() {
        true => no_changes(&work),
        false => format!(
            "{} in {}",
            no_changes(&work).trim_end_matches(" here"),
            some_of(only, 6)
        ),
    });
    Ok(Outcome::patch(patch, json)
        .with_warnings(warning)
        .with_warnings(in_nested(&work))
        .with_warnings(lacking(&work)))
}

/// The caller in the worktree or submodule that the paths lie in, and the paths from there.
fn place_of(context: &Context, typed: &[String]) -> Result<(Context, Vec<RepoPath>)> {
    let first = typed
        .first()
        .and_then(|path| context.project.locate(&context.cwd.join(path)));
    let there = match first.filter(|file| file.worktree != context.caller.worktree) {
        Some(file) => context.in_worktree(&file.worktree.on_disk())?,
        None => context.clone(),
    };
    let mut paths = Vec::new();
    for path in typed {
        let whole = context.cwd.join(path);
        let found = there.relative(&path_text(&whole))?;
        if whole.symlink_metadata().is_err()
            && !there
                .git()?
                .call(&["cat-file", "-e", &format!("HEAD:{found}")])
                .succeeds()
        {
            let failure =
                Failure::usage(format!("there is no file or folder `{}`", line(path, 200)));
            return Err(failure
                .hint("`jkz diff` takes paths; for a pattern or a commit, use `jkz git diff`"));
        }
        paths.push(found);
    }
    Ok((there, paths))
}
