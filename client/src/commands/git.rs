//! `jkz git`: real git in the caller's view.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::terminal::write_err;
use crate::view::commit::said;
use crate::view::own::Own;
use crate::words::own_work::need_rows;
use jkz_git::Git;
use jkz_proto::text::some_of;
use jkz_proto::{Context as _, Failure, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::Path;
use std::process::{self, ExitCode, Output, Stdio};

/// These concern the repository and no checkout's files, so they need no view.
const FOR_THE_REPOSITORY: &str =
    "config remote fetch ls-remote gc maintenance prune repack pack-refs fsck count-objects";
/// These change nothing.
const READING: &str = "status diff log show blame grep ls-files ls-tree rev-parse rev-list cat-file shortlog describe merge-base range-diff";
/// These run nothing but git's filters.
const STAGING: &str = "add rm mv restore reset stash branch tag clean";

/// These run hooks and drivers too, if there are any.
const WITH_HOOKS: &str = "commit switch checkout merge rebase cherry-pick revert pull push";

#[derive(clap::Args)]

pub struct Arguments {
    /// What follows `git`
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

impl Command for Arguments {
    const NAME: &str = "git";
    const ABOUT: &str = "Run git on your own work, as if the checkout were yours";
    const EXAMPLES: &[&str] = &[
        "git status",
        "git switch -c round-tax",
        "git commit --amend -a --no-edit",
        "git rebase origin/main",
    ];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<GitTool>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let (output, notes) = git(&invocation.context()?, &self.args, Stdio::inherit)?;
        notes
            .iter()
            .for_each(|note| write_err(&format!("jkz: {note}")));
        Ok((output.status.code().unwrap_or(1) as u8).into())
    }
}

#[derive(Deserialize, JsonSchema)]
struct GitTool {
    /// The words that follow `git`, such as ["commit", "-am", "Round tax"]
    args: Vec<String>,
}

impl Tool for GitTool {
    const NAME: &str = "git";
    const DESCRIPTION: &str = "Run any git command on your own changes alone, as if the checkout were yours. The shared folder follows, and never switches.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let args = Vec::from_iter(self.args.into_iter().map(OsString::from));
        let (output, notes) = git(context, &args, Stdio::piped)?;
        let code = output.status.code().unwrap_or(1);
        let text = format!("{}\n[exit {code}]", said(&output));
        Ok(Outcome::new(text, json!({ "exit_code": code }))
            .no_if(code != 0)
            .with_warnings(notes))
    }
}

/// The first word that is none of git's own options.
fn subcommand(args: &[OsString]) -> Result<String> {
    let mut words = args.iter().map(|arg| arg.to_string_lossy());
    while let Some(word) = words.next() {
        if word == "-C" || word.starts_with("--git-dir") || word.starts_with("--work-tree") {
            return Err(
                Failure::usage("`jkz git` runs in your view, and in no other repository")
                    .hint("for another folder, use `jkz -C DIR git …`"),
            );
        } else if word == "-c" {
            words.next();
        } else if !word.starts_with('-') {
            return Ok(word.into_owned());
        }
    }
    Ok(String::new())
}

/// Whether this word of `git commit` is `--all`, or has `-a`.
fn means_all(word: &OsString) -> bool {
    let word = word.to_string_lossy();
    let letters = word.strip_prefix('-').filter(|rest| !rest.starts_with('-'));
    word == "--all"
        || letters.is_some_and(|letters| {
            letters
                .split('m')
                .next()
                .is_some_and(|flags| flags.contains('a'))
        })
}

fn refuse_part_of_a_plain_add(own: &Own) -> Result<()> {
    let unseen = own.unseen_by_plain_git()?;
    if unseen.is_empty() {
        return Ok(());
    }
    own.keep(false)?;
    let message = format!(
        "nothing was committed, since plain `git add` cannot see your change to {}",
        some_of(&unseen, 6)
    );
    Err(Failure::no(message).hint("`jkz git add PATH` stages it; to leave it out, run `jkz git reset` and stage with `jkz git add`"))
}

/// Returns git's outcome, and what jkz has to add.
fn git(
    context: &Context,
    args: &[OsString],
    stdio: fn() -> Stdio,
) -> Result<(Output, Vec<String>)> {
    let name = subcommand(args)?;
    if name == "push" {
        crate::forge::gate::refuse_bad_settings(context)?;
    }
    let is_among = |list: &str| list.split(' ').any(|known| known == name);
    let run = |args: &[OsString], dir: &Path, env: &[(OsString, OsString)]| {
        let mut command = process::Command::new("git");
        Git::undirect(&mut command);
        command
            .args(args)
            .current_dir(dir)
            .env("PWD", dir)
            .envs(env.iter().cloned());
        command
            .stdin(if context.is_a_tool_call {
                Stdio::null()
            } else {
                Stdio::inherit()
            })
            .stdout(stdio())
            .stderr(stdio());
        if context.is_a_tool_call || !std::io::stdin().is_terminal() {
            command
                .env(
                    "GIT_EDITOR",
                    std::env::var_os("GIT_EDITOR").unwrap_or(":".into()),
                )
                .env("GIT_TERMINAL_PROMPT", "0");
        }
        command.output().context("cannot run git")
    };
    if is_among("worktree sparse-checkout") {
        return Err(Failure::usage(format!(
            "`git {name}` concerns the checkout, and not your view"
        ))
        .hint("run it without `jkz`"));
    }
    if name.is_empty() || is_among(FOR_THE_REPOSITORY) {
        let in_checkout = || run(args, &context.cwd, &[]);
        return Ok((
            if name == "fetch" {
                context.fetching("git", in_checkout)
            } else {
                in_checkout()
            }?,
            Vec::new(),
        ));
    }
    let mut own = Own::open(context)?;
    // A view can add to the project's settings, but not take from them.
    if let [command, flag, named @ ..] = args
        && [command, flag] == ["branch", "--unset-upstream"]
        && let Some(branch) =
            named
                .first()
                .cloned()
                .or(own.view.git.head().branch.map(OsString::from))
    {
        own.keep(jkz_system::views::is_waiting(&own.view.git.top))?;
        let args = [command.clone(), flag.clone(), "--".into(), branch];
        return Ok((run(&args, &context.cwd, &[])?, own.notes));
    }
    if name == "commit" && !args.iter().any(means_all) {
        refuse_part_of_a_plain_add(&own)?;
    }
    let runs_a_line = args
        .iter()
        .any(|arg| arg == "-x" || arg.as_encoded_bytes().starts_with(b"--exec"));
    if !is_among(READING)
        && !is_among(STAGING)
        && (!is_among(WITH_HOOKS) || runs_a_line || own.may_run_others()?)
    {
        own.provide()?;
    }
    let output = run(args, &own.view.folder_for(context), &own.view.env)?;
    if is_among(READING) {
        own.keep(jkz_system::views::is_waiting(&own.view.git.top))?;
    } else {
        own.follow(&name)?;
    }
    if !own.maybe_own.is_empty() && is_among("status diff add commit") {
        let paths = some_of(&own.maybe_own, 10);
        own.notes.push(format!(
            "your view lacks unconfirmed changes in {paths}; `jkz diff` shows them, and `jkz own PATH` takes those that you made"
        ));
    }
    if name == "add"
        && !output.status.success()
        && args.iter().any(|arg| arg == "-f" || arg == "--force")
    {
        own.notes
            .push("your view may lack the checkout's ignored files; a plain `git add -f PATH` stages one here too".into());
    }
    if is_among("status diff add") {
        own.notes.extend(
            need_rows(&own.needs)
                .into_iter()
                .map(|row| format!("your changes are not whole: {row}")),
        );
    }
    Ok((output, own.notes))
}
