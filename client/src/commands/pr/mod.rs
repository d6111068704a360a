//! `jkz pr`: commit to a branch, push it, and open or update its pull request.

mod description;
mod push;
mod review;

use super::commit::stacking::is_all_pushed;
use super::commit::{Choice, CommitOptions, commit};
use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::forge::gh;
use crate::forge::remote::{Upstream, networked};
use crate::history::commits_beyond;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::shell::shell_word;
use crate::text::lines;
use crate::view::own::Place;
use description::Description;
use jkz_coordinator::is_merged;
use jkz_git::{Git, Reader};
use jkz_proto::reply::OwnBranches;
use jkz_proto::text::slug;
use jkz_proto::{Failure, Result, request};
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
        // Only the remote knows whether the lower branch has been merged.
        if let Some(target) = target.as_ref().filter(|target| {
            earlier_base
                .as_ref()
                .is_some_and(|base| *base != target.branch)
        }) {
            let fetch = networked(git.as_user(&[
                "fetch",
                "--quiet",
                "--end-of-options",
                &target.remote,
                &target.branch,
            ]));
            context.fetching("pr", || Ok(fetch.succeeds()))?;
        }
        let given_base = self
            .base
            .as_deref()
            .and_then(|given| branch_there(git, given));
        let exists = git.commit_of(&format!("refs/heads/{branch}")).is_some();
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

/// Where `branch` is merged by default: the upstream of the checked-out branch, or else the default branch.
fn merge_target(git: &Git, branch: &str) -> Result<Option<Upstream>> {
    let default = Upstream::of_default_branch(git);
    if let Some(default) = &default
        && default.branch == branch
    {
        let message = format!("{branch} is the default branch, and cannot be a pull request's");
        return Err(Failure::usage(message).hint("leave --branch out, or give it a new name"));
    }
    if let Some(checked_out) = git.head().branch
        && let Some(upstream) = Upstream::of(git, &checked_out)
        && upstream.branch != branch
    {
        return Ok(Some(upstream));
    }
    Ok(default)
}

/// The remote's name for the base that `branch` has on record.
fn base_name(git: &Git, own: &OwnBranches, branch: &str) -> Option<String> {
    let sent = own.sent.iter().find(|sent| sent.branch == branch)?;
    let base = sent.base.as_deref()?;
    branch_there(git, base).or_else(|| git.commit_of(base).is_none().then(|| base.to_owned()))
}

/// Pushing a branch would publish what it has of a neighbour's that was never pushed.
fn refuse_unpushed_base(git: &Git, own: &OwnBranches, base: Option<&str>) -> Result<()> {
    let is_a_neighbours = |base: &&str| {
        own.of_all
            .iter()
            .any(|(sent, _)| sent.branch == *base && !own.sent.contains(sent))
    };
    let is_on_record = |base: &&str| {
        own.sent
            .iter()
            .any(|sent| sent.base.as_deref() == Some(base))
    };
    match base
        .filter(is_a_neighbours)
        .filter(is_on_record)
        .filter(|base| !is_all_pushed(git, base))
    {
        Some(base) => Err(Failure::no(format!(
            "nothing was pushed, since your branch builds on {base}, which its chat has not pushed"
        ))
        .hint("ask it with `jkz share` to run `jkz pr`, and then repeat this")),
        None => Ok(()),
    }
}

/// A pull request is merged into the remote's copy of `base`, which has nobody's local commits, so it starts there.
fn starting_point(git: &Git, base: String) -> String {
    match Upstream::of(git, &base) {
        Some(upstream) => upstream.name().to_owned(),
        None => base,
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

/// The name that the remote has for a branch, such as `main` for `origin/main`. None for any other commit.
fn branch_there(git: &Git, name: &str) -> Option<String> {
    let exists = |reference: String| git.commit_of(&reference).is_some();
    match name.split_once('/') {
        Some((_, rest)) if exists(format!("refs/remotes/{name}")) => Some(rest.to_owned()),
        _ => (name != "HEAD"
            && (exists(format!("refs/heads/{name}"))
                || exists(format!("refs/remotes/origin/{name}"))))
        .then(|| name.to_owned()),
    }
}
