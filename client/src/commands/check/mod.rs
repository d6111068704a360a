//! `jkz check`: a command on one chat's view.

mod each;
mod search;

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::history::merge;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::own_tree::own_tree;
use crate::shell::shell_word;
use crate::terminal::write_err;
use crate::view::View;
use crate::view::own::{Own, Place};
use crate::words::own_work::{came_along, in_nested, lacking};
use jkz_git::Git;
use jkz_git::Head;
use jkz_proto::CommitId;
use jkz_proto::Failure;
use jkz_proto::names::path_text;
use jkz_proto::reply::OwnWork;
use jkz_proto::text::line;
use jkz_proto::text::some_of;
use jkz_proto::{Context as _, Result, request};
use jkz_system::views;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitCode;
use std::{io, process};

#[derive(clap::Args)]
pub struct Arguments {
    /// Also take the user's changes under this path
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    include: Vec<String>,
    /// Leave unconfirmed changes out
    #[arg(long)]
    only_sure: bool,
    /// Also take this chat's changes
    #[arg(long, value_name = "CHAT")]
    with: Vec<String>,
    /// Test your changes on this commit, in place of HEAD
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Find out whose changes make the command fail
    #[arg(long, conflicts_with_all = ["include", "only_sure", "with", "base"])]
    each: bool,
    /// Tell those chats, with the end of the output
    #[arg(long, requires = "each")]
    tell: bool,
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Command for Arguments {
    const NAME: &str = "check";
    const ABOUT: &str = "Run a command on your branch, or HEAD, plus your changes alone";
    const EXAMPLES: &[&str] = &["check -- cargo test", "check --each -- npm test"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<ViewTool>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        if self.each {
            return invocation.in_project(|context| each::run(context, &self.command, self.tell));
        }
        let code = check(&invocation.context()?, self, invocation.options.json)?;
        invocation.show(&Outcome::new("", json!({ "exit_code": code })));
        Ok(code.into())
    }
}

#[derive(Deserialize, JsonSchema)]
struct ViewTool {
    /// Also take the user's changes under these paths
    include: Vec<String>,
    /// Also take these chats' changes
    with: Vec<String>,
}

impl Tool for ViewTool {
    const NAME: &str = "view";
    const DESCRIPTION: &str = "Prepare a folder that holds your branch or the last commit plus your own changes only, to run tests in, and return its path. It runs no command. Call it again after you edit.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let (work, tree) = own_view(context, &self.include, self.with, false)?;
        let view = view_for(context, &work, &tree, None)?;
        let env: Map<String, Value> = view
            .env
            .iter()
            .map(|(name, value)| (path_text(name.as_ref()), json!(path_text(value.as_ref()))))
            .collect();
        let exports = env.iter().map(|(name, value)| {
            format!(
                " && export {name}={}",
                shell_word(value.as_str().unwrap_or_default())
            )
        });
        let path = path_text(&view.git.top);
        let text = format!(
            "Your view is ready. Edits there are lost, so edit in the checkout. Run commands in it like this:\n(cd {}{} && COMMAND)",
            shell_word(&path),
            exports.collect::<String>()
        );
        Ok(Outcome::new(text, json!({ "path": path, "env": env }))
            .with_warnings(unconfirmed_in_view(&work))
            .with_warnings(lacking(&work)))
    }
}

/// The view that `jkz git` shows, with what else `tree` has, and on `base` if one is given.
fn view_for(context: &Context, work: &OwnWork, tree: &str, base: Option<&str>) -> Result<View> {
    let reader = context.reader()?;
    let conflict = |with: &str, paths: Vec<String>| {
        Failure::no(format!(
            "nothing was run, since these changes conflict with {with} in {}",
            some_of(&paths, 6)
        ))
        .hint("commit them on a branch with `jkz git`, and settle that with `jkz git rebase`")
    };
    let (mut commit, mut tree) = (work.head.clone(), tree.to_owned());
    let mut start = reader.tree_with(commit.as_deref(), &[])?;
    if Place::of(context).is_some() {
        let mut own = Own::open(context)?;
        own.notes
            .drain(..)
            .for_each(|note| write_err(&format!("jkz: {note}")));
        let is_waiting = views::is_waiting(&own.view.git.top);
        own.keep(is_waiting)?;
        let (files, tip) = if is_waiting {
            (Some(own.files()?), own.view.git.head().commit)
        } else {
            (None, None)
        };
        let place = own.into_place();
        if place.is_own_branch || is_waiting {
            let files = files.as_ref().unwrap_or(&place.work.files);
            tree = merge(&reader, [files, &place.seen.files, &tree])?
                .map_err(|paths| conflict("your view", paths))?;
            (commit, start) = (tip.or(place.head.commit), place.work.start);
        }
    }
    if let Some(base) = base {
        let there = reader.git().commit_of(base).ok_or_else(|| {
            Failure::usage(format!(
                "`{}` is not a branch or a commit here",
                line(base, 80)
            ))
            .hint("`git branch -a` lists the branches")
        })?;
        tree = merge(&reader, [&there, &start, &tree])?.map_err(|paths| conflict(base, paths))?;
        commit = Some(there);
    }
    view_of(context, commit, &tree)
}

/// It is on no branch, so a command that commits there changes nothing.
fn view_of(context: &Context, commit: Option<CommitId>, tree: &str) -> Result<View> {
    let mut view = View::free(context)?;
    view.check_out(
        &Head {
            branch: commit.is_none().then(|| "view".into()),
            commit,
        },
        tree,
    )?;
    Ok(view)
}

fn unconfirmed_in_view(work: &OwnWork) -> Option<String> {
    let paths = some_of(&work.maybe_own, 10);
    (!work.maybe_own.is_empty()).then(|| {
        format!("this includes unconfirmed changes in {paths}, which may be someone else's")
    })
}

/// The chat's work, and the tree that `jkz commit` would make of it.
fn own_view(
    context: &Context,
    include: &[String],
    with: Vec<String>,
    only_sure: bool,
) -> Result<(OwnWork, String)> {
    let reader = context.reader()?;
    let include = include
        .iter()
        .map(|path| context.relative(path))
        .collect::<Result<_>>()?;
    Own::take_direct_work(context)?;
    let work = context.ask(request::OwnWork {
        chat: None,
        include,
        with,
        whole: true,
        for_user: !context.is_a_tool_call,
        with_unconfirmed: !only_sure,
        ..Default::default()
    })?;
    let tree = own_tree(&reader, &work)?;
    Ok((work, tree))
}

/// Returns the command's exit code. With `quiet_stdout`, its output goes to standard error.
fn check(
    context: &Context,
    Arguments {
        include,
        only_sure,
        with,
        base,
        command: words,
        ..
    }: Arguments,
    quiet_stdout: bool,
) -> Result<u8> {
    let (work, tree) = own_view(context, &include, with, only_sure)?;
    for warning in unconfirmed_in_view(&work)
        .filter(|_| !only_sure)
        .into_iter()
        .chain(came_along(&work))
        .chain(lacking(&work))
        .chain(in_nested(&work).map(|_| {
            format!(
                "this lacks your changes in {}, which is a repository of its own",
                some_of(&work.nested, 5)
            )
        }))
    {
        write_err(&format!("jkz: {warning}"));
    }
    let view = view_for(context, &work, &tree, base.as_deref())?;
    let mut command = command_in(&view, context, &words);
    if quiet_stdout {
        command.stdout(io::stderr());
    }
    let status = command
        .status()
        .context(format_args!("cannot run {}", words[0].display()))?;
    Ok(status
        .code()
        .or(status.signal().map(|signal| 128 + signal))
        .unwrap_or(1) as u8)
}

fn command_in(view: &View, context: &Context, words: &[OsString]) -> process::Command {
    let here = view.folder_for(context);
    let mut command = match words {
        // One word with spaces in it is a line for the shell.
        [line] if line.as_encoded_bytes().contains(&b' ') && !here.join(line).exists() => {
            let mut shell = process::Command::new("sh");
            shell.arg("-c").arg(line);
            shell
        }
        _ => {
            let mut program = process::Command::new(&words[0]);
            program.args(&words[1..]);
            program
        }
    };
    Git::undirect(&mut command);
    command
        .current_dir(&here)
        .env("PWD", &here)
        .envs(view.env.iter().cloned());
    command
}
