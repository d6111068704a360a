//! `jkz commit`: one chat's view, committed to HEAD or to a branch of its own.

mod committing;
mod on_branch;
mod on_head;
mod placing;
pub mod sent_lines;
pub mod stacking;

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::history;
use crate::history::refuse_mid_operation;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::shell::shell_word;
use crate::text::{Text, lines};
use crate::view::own::{Own, Place};
use crate::words::own_work::{
    came_along, hidden, in_nested, left_by_ended, maybe_own, need_rows, no_changes, not_whole,
    unconfirmed, unowned,
};
use crate::words::phrases::section;
pub use committing::no_message;
use committing::{Attempt, CommitContext, Made};
use jkz_proto::reply::OwnWork;
use jkz_proto::text::{count, short_hash, some_of};
use jkz_proto::{Failure, RepoPath, Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Several make several paragraphs
    #[arg(short, long, required = true, allow_hyphen_values = true)]
    message: Vec<String>,
    #[command(flatten)]
    choice: Choice,
    /// Commit to this branch, and leave HEAD and the files as they are
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Where a new branch starts, in place of the upstream
    #[arg(long, value_name = "REF", requires = "branch")]
    base: Option<String>,
}

// Whose changes go in besides the chat's own. A doc comment would become the help of each command that has these.
#[derive(Clone, clap::Args, Deserialize, JsonSchema)]
pub struct Choice {
    /// Only the changes under these paths
    #[arg(value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<String>,
    /// Also take the unconfirmed changes under this path, or else the user's
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    include: Vec<String>,
    /// Leave unconfirmed changes out
    #[arg(long)]
    only_sure: bool,
    /// Also take this chat's changes
    #[arg(long, value_name = "CHAT")]
    with: Vec<String>,
    /// Commit even if the changes need something that only others have
    #[arg(long)]
    alone: bool,
}

impl Command for Arguments {
    const NAME: &str = "commit";
    const ABOUT: &str = "Commit your changes alone, even in a file that others have edited";
    const EXAMPLES: &[&str] = &[
        "commit -m \"Round tax once\"",
        "commit -m \"Round tax once\" --branch round-tax",
        "commit -m \"Add left-pad\" --include package-lock.json",
    ];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<CommitTool>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let Self {
            message,
            choice,
            branch,
            base,
        } = self;
        invocation.in_project(|context| {
            commit(
                context,
                &CommitOptions {
                    message: message.join("\n\n"),
                    choice,
                    branch,
                    base,
                    base_has_landed: false,
                    may_be_done: false,
                    is_for_a_pull_request: false,
                },
            )
        })
    }
}

#[derive(Deserialize, JsonSchema)]
struct CommitTool {
    message: String,
    #[serde(flatten)]
    choice: Choice,
    /// Commit to this branch, with no switch
    branch: Option<String>,
    /// Where a new branch starts, in place of the upstream
    base: Option<String>,
    /// A submodule or another worktree to commit in
    dir: Option<String>,
}

impl Tool for CommitTool {
    const NAME: &str = "commit";
    const DESCRIPTION: &str =
        "Commit your own changes only, down to your words in files that other chats also changed.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let Self {
            message,
            choice,
            branch,
            base,
            dir,
        } = self;
        let there = dir.and_then(|dir| context.project.locate(&context.cwd.join(dir)));
        let context = &there.map_or(Ok(context.clone()), |there| {
            context.in_worktree(&there.worktree.on_disk())
        })?;
        commit(
            context,
            &CommitOptions {
                message,
                choice,
                branch,
                base,
                base_has_landed: false,
                may_be_done: false,
                is_for_a_pull_request: false,
            },
        )
    }
}

pub struct CommitOptions {
    pub message: String,
    pub choice: Choice,
    pub branch: Option<String>,
    pub base: Option<String>,
    /// The remote says that the branch which this one starts from has been merged.
    pub base_has_landed: bool,
    /// It is no fault if all is committed already.
    pub may_be_done: bool,
    pub is_for_a_pull_request: bool,
}

pub fn commit(context: &Context, options: &CommitOptions) -> Result<Outcome> {
    let reader = context.reader()?;
    if options.message.trim().is_empty() && !options.is_for_a_pull_request {
        return Err(Failure::usage("the commit message is empty").hint("give one with -m"));
    }
    let Choice {
        paths,
        include,
        only_sure,
        with,
        alone,
    } = &options.choice;
    let [include, only] = [include, paths].map(|typed| {
        typed
            .iter()
            .map(|path| context.relative(path))
            .collect::<Result<Vec<RepoPath>>>()
    });
    let (include, only) = (include?, only?);
    Own::take_direct_work(context)?;
    Place::refuse_mid_operation(context)?;
    let chosen = options
        .branch
        .clone()
        .or_else(|| Place::chosen_branch(context, &reader));
    let mut base = match &chosen {
        Some(branch) => stacking::known_base(
            &reader,
            &context.ask(request::OwnBranches {})?,
            branch,
            options,
        ),
        None => None,
    };
    for _ in 0..history::ATTEMPTS {
        refuse_mid_operation(reader.git(), "nothing was committed")?;
        let checked_out = reader.head().branch;
        let other_branch = chosen
            .as_ref()
            .filter(|branch| Some(*branch) != checked_out.as_ref());
        let ask = |on| {
            context.ask(request::OwnWork {
                include: include.clone(),
                only: only.clone(),
                with: with.clone(),
                whole: !alone,
                for_user: !context.is_a_tool_call && !options.is_for_a_pull_request,
                on,
                ..Default::default()
            })
        };
        let mut work = match other_branch {
            Some(_) => stacking::work_on(reader.git(), &mut base, options, ask)?,
            None => ask(None)?,
        };
        if let Some(place) = Place::of(context) {
            place.add_index_work(&reader, &mut work, &only)?;
        }
        let branch = other_branch.or(checked_out.as_ref());
        if !only_sure && !work.maybe_own.is_empty() {
            return Ok(Outcome::refusal(
                &unconfirmed(&work, "nothing was committed"),
                json!({ "commit": null, "branch": branch, "maybe_own": work.maybe_own }),
            ));
        }
        if !alone && !work.needs.is_empty() {
            return Ok(Outcome::refusal(
                &not_whole(&work.needs),
                json!({ "commit": null, "branch": branch, "needs": work.needs }),
            ));
        }
        let mut committing = CommitContext {
            context,
            reader: &reader,
            command: if options.is_for_a_pull_request {
                "pr"
            } else {
                "commit"
            },
            work: &work,
            message: &options.message,
            notes: Vec::new(),
        };
        let attempt = match other_branch {
            Some(name) => on_branch::commit(&mut committing, name, base.as_ref(), options)?,
            None => on_head::commit(&mut committing, checked_out.as_deref(), options)?,
        };
        let made = match attempt {
            Attempt::Overtaken => continue,
            Attempt::BuildsOn(lower) => {
                base = Some(stacking::Base::needed(&lower));
                continue;
            }
            Attempt::Made(made) => Some(made),
            Attempt::Nothing if options.may_be_done => None,
            Attempt::Nothing => return Err(nothing(&work, other_branch)),
        };
        let (commit, files) = made
            .as_ref()
            .map(|made| (&made.commit, made.paths.as_slice()))
            .unzip();
        let json = json!({
            "commit": commit, "branch": branch, "files": files.unwrap_or_default(),
            "unowned": work.unowned, "maybe_own": work.maybe_own, "needs": work.needs, "along": work.along,
        });
        if let Some(name) = other_branch
            && !options.is_for_a_pull_request
            && options.branch.is_some()
        {
            committing.notes.push(how_to_go_on(name));
        }
        return Ok(Outcome::new(
            match made {
                Some(made) => committed(
                    &made,
                    branch.filter(|_| chosen.is_some() || !committing.notes.is_empty()),
                    &work,
                    committing.notes,
                ),
                None => Text::lines(committing.notes),
            },
            json,
        ));
    }
    Err(Failure::new("other commits kept landing first; nothing was committed").hint("try again"))
}

fn how_to_go_on(branch: &str) -> String {
    format!(
        "Your lines stay in the checkout. Give `--branch {}` again for later edits; `jkz pr` pushes it and opens its pull request.",
        shell_word(branch)
    )
}

fn nothing(work: &OwnWork, branch: Option<&String>) -> Failure {
    let message = match branch {
        Some(branch) => format!("{} has no changes that {branch} lacks", work.chat.name),
        None => no_changes(work),
    };
    Failure::no(message).hint(
        maybe_own(work)
            .or_else(|| hidden(work))
            .or_else(|| in_nested(work))
            .or_else(|| left_by_ended(work))
            .or_else(|| unowned(work))
            .unwrap_or_else(|| "`jkz who PATH` tells whose a change is".into()),
    )
}

fn committed(made: &Made, branch: Option<&String>, work: &OwnWork, notes: Vec<String>) -> Text {
    let place = branch
        .map(|branch| format!(" to {branch}"))
        .unwrap_or_default();
    let with: Vec<_> = work.with.iter().map(|chat| &chat.name).collect();
    let files = format!(
        "{}{place} as {}: {}",
        count(made.paths.len(), "file"),
        short_hash(&made.commit),
        some_of(&made.paths, 20)
    );
    lines![
        maybe_own(work),
        (!made.paths.is_empty()).then(|| format!("Committed {files}.")),
        (!with.is_empty()).then(|| format!("The changes of {} are in it too.", some_of(&with, 5))),
        came_along(work),
        section(
            "Your words in these lines were left out",
            need_rows(&work.needs)
        ),
        Text::lines(notes),
        in_nested(work),
        hidden(work),
        left_by_ended(work),
        unowned(work),
    ]
}
