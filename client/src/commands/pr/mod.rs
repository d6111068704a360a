//! `jkz pr`: commit to a branch, push it, and open or update its pull request.

mod base;
mod description;
mod push;
mod review;

use super::commit::{Choice, CommitOptions, commit};
use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::forge::gh;
use crate::forge::remote::Upstream;
use crate::history::commits_beyond;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::shell::shell_word;
use crate::text::lines;
use crate::view::own::Place;
use base::{
    base_name, branch_there, fetch, has_landed, merge_target, refuse_unpushed_base, starting_point,
};
use description::Description;
use jkz_coordinator::is_merged;
use jkz_git::{Git, Reader};
use jkz_proto::reply::OwnBranches;
use jkz_proto::text::slug;
use jkz_proto::{Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    /// The commit's message and the title. Without it, the chat's goal
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
    /// Without it, the chat's last branch, or a new one
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The branch to merge into, in place of the upstream
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Open it as a draft
    #[arg(long)]
    draft: bool,
    #[command(flatten)]
    #[serde(flatten)]
    choice: Choice,
}

impl Command for Arguments {
    const NAME: &str = "pr";
    const ABOUT: &str = "Put this chat's changes on a branch, push it, and open its pull request";
    const EXAMPLES: &[&str] = &["pr -m \"Round tax once\"", "pr --branch round-tax --draft"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "pr";
    const DESCRIPTION: &str = "Commit your own changes to a branch with no switch, push it, and open or update its pull request. The description has your goal and saved decisions.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let reader = context.reader()?;
        let git = reader.git();
        let remote = push::remote(git)?;
        let own = context.ask(request::OwnBranches {})?;
        let known_branch = match self.branch {
            Some(branch) => Some(branch),
            None => Place::chosen_branch(context, &reader)
                .map_or_else(|| own_branch(&reader, &own), |chosen| Ok(Some(chosen)))?,
        };
        let description = Description::of(context, known_branch.clone())?;
        let has_message = self.message.is_some();
        let message = self.message.unwrap_or_else(|| description.title());
        let branch = known_branch.unwrap_or_else(|| new_branch(git, &message, &description));
        let target = merge_target(git, &branch)?;
        let earlier_base = base_name(git, &own, &branch);
        let lower = earlier_base
            .as_ref()
            .filter(|_| self.base.is_none())
            .zip(target.as_ref())
            .filter(|(lower, target)| **lower != target.branch);
        let base_has_landed = lower.map_or(Ok(false), |(lower, target)| {
            has_landed(context, &reader, lower, target)
        })?;
        let given_base = self
            .base
            .as_deref()
            .and_then(|given| branch_there(git, given));
        let exists = git.commit_of(&format!("refs/heads/{branch}")).is_some();
        // What the work needs of a neighbour's branch may have been merged by now.
        if let Some(target) = target
            .as_ref()
            .filter(|_| !exists && own.of_all.len() > own.sent.len())
        {
            fetch(context, git, &target.remote, &target.branch)?;
        }
        let taken_in = if exists {
            review::take_in(context, &reader, &remote, &branch, &own)?
        } else {
            None
        };
        let title =
            if !has_message && let Some(subject) = first_subject(git, &branch, target.as_ref()) {
                subject
            } else {
                message.clone()
            };
        let options = CommitOptions {
            message,
            choice: self.choice,
            branch: Some(branch.clone()),
            base: self.base.map(|base| starting_point(git, base)),
            base_has_landed,
            may_be_done: exists,
            is_for_a_pull_request: true,
        };
        let mut outcome = commit(context, &options)?;
        outcome.json["url"] = json!(null);
        if outcome.no {
            return Ok(outcome);
        }
        let sent = context.ask(request::OwnBranches {})?;
        let base = given_base.or_else(|| base_name(git, &sent, &branch));
        refuse_unpushed_base(git, &sent, base.as_deref())?;
        let moves_base = exists && base.is_some() && base != earlier_base;
        let base = base.or_else(|| Some(target.as_ref()?.branch.clone()));
        push::push(context, &reader, &remote, &branch)?;

        let head = gh::Branch::pushed_to(git, &remote, &branch);
        let is_fork = target.is_some_and(|target| target.remote != remote && target.remote != ".");
        let request = gh::Wanted {
            title: title.lines().next().unwrap_or_default(),
            base: base.as_deref(),
            moves_base,
            draft: self.draft,
            is_fork,
        };
        let opened = gh::open_or_update(git, &head, &request, |earlier| description.body(earlier));
        if let Ok((url, _)) = &opened {
            outcome.json["url"] = json!(url);
        }
        let report = describe_push(&branch, &remote, opened);
        Ok(Outcome {
            text: lines![taken_in, outcome.text, report],
            ..outcome
        })
    }
}

/// `opened` is the pull request's address and whether it is new, or why it could not be opened.
fn describe_push(
    branch: &str,
    remote: &str,
    opened: std::result::Result<(String, bool), String>,
) -> String {
    match opened {
        Ok((url, true)) => format!("Pushed {branch} to {remote}, and opened {url}"),
        Ok((url, false)) => format!("Pushed {branch} to {remote}, and updated {url}"),
        Err(why) => format!(
            "Pushed {branch} to {remote}. The pull request is still to open, since {why}. Open it on the remote's site, or run `jkz pr --branch {}` again once gh works.",
            shell_word(branch)
        ),
    }
}

/// The branch that the chat last committed to, or the one that is checked out if all of its commits are the chat's.
fn own_branch(reader: &Reader, own: &OwnBranches) -> Result<Option<String>> {
    let git = reader.git();
    let default = Upstream::of_default_branch(git);
    let is_open = |name: &&String| {
        let tip = git.commit_of(&format!("refs/heads/{name}"));
        tip.is_some_and(|tip| {
            default
                .as_ref()
                .is_none_or(|default| !is_merged(reader, &tip, &default.tracking))
        })
    };
    if let Some(sent) = own.sent.iter().map(|sent| &sent.branch).rfind(is_open) {
        return Ok(Some(sent.clone()));
    }
    let (Some(branch), Some(default)) = (git.head().branch, default) else {
        return Ok(None);
    };
    let pushed =
        Upstream::of(git, &branch).filter(|upstream| git.commit_of(&upstream.tracking).is_some());
    let unpushed = commits_beyond(
        reader,
        &pushed.as_ref().unwrap_or(&default).tracking,
        "HEAD",
    )?;
    let is_own = git.dirs.own != git.dirs.common
        && unpushed.iter().all(|commit| own.commits.contains(commit));
    Ok((branch != default.branch && is_own).then_some(branch))
}

fn first_subject(git: &Git, branch: &str, target: Option<&Upstream>) -> Option<String> {
    let range = format!("{}..refs/heads/{branch}", target?.tracking);
    git.call(&[
        "log",
        "--no-merges",
        "--no-show-signature",
        "--format=%s",
        &range,
        "--",
    ])
    .lines()
    .ok()?
    .pop()
}

fn new_branch(git: &Git, message: &str, description: &Description) -> String {
    let name = slug(message.lines().next().unwrap_or_default(), 6);
    git.free_branch(&if name.is_empty() {
        format!("chat-{}", slug(&description.chat, 4))
    } else {
        name
    })
}
