//! `jkz land`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::history::{self, refuse_mid_operation};
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::remote::Upstream;
use crate::shell::shell_word;
use crate::text::lines;
use crate::view::joining::{Conflict, Replayed, join};
use crate::words::clashes::{clashed, clashes_json, conflicts_json};
use jkz_coordinator::is_merged;
use jkz_git::Head;
use jkz_git::{Git, Reader};
use jkz_proto::reply::Clash;
use jkz_proto::text::{count, line, short_hash, some_of};
use jkz_proto::{CommitId, Failure, Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    /// The branch to land on, in place of the default branch
    #[arg(long, value_name = "BRANCH")]
    onto: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "land";
    const ABOUT: &str = "Put this worktree's commits on the default branch, under the work there";
    const EXAMPLES: &[&str] = &["land", "land --onto release"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "land";
    const DESCRIPTION: &str = "From a worktree: rebase its commits onto the local default branch and move that branch, under the uncommitted work of the chats that have it checked out.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let reader = context.reader()?;
        for _ in 0..history::ATTEMPTS {
            if let Some(outcome) = attempt(context, &reader, self.onto.clone())? {
                return Ok(outcome);
            }
        }
        Err(Failure::new("other commits kept landing first; nothing has landed").hint("try again"))
    }
}

/// None if the branch has moved meanwhile.
fn attempt(context: &Context, reader: &Reader, onto: Option<String>) -> Result<Option<Outcome>> {
    let git = reader.git();
    refuse_mid_operation(git, "nothing has landed")?;
    let (onto, old) = target(git, onto)?;
    // While a branch is being rebased no HEAD names it, and the end of that would move it back.
    for worktree in git
        .worktrees()?
        .iter()
        .filter_map(|worktree| Git::at(&worktree.path))
    {
        if worktree.branch_in_rebase().as_ref() == Some(&onto) {
            return Err(Failure::no(format!(
                "{onto} is being rebased in {}, so nothing has landed",
                worktree.top.display()
            ))
            .hint("land again once that has ended"));
        }
    }
    let head = git.head();
    let (Some(own), false) = (head.commit, head.branch.as_ref() == Some(&onto)) else {
        return Err(Failure::no(format!(
            "this checkout is on {onto} itself, so there is nothing to land"
        ))
        .hint("commit here with `jkz commit -m MESSAGE`"));
    };
    if is_merged(reader, &own, &old) {
        return Err(
            Failure::no(format!("{onto} has all of this worktree's commits already"))
                .hint("commit what is uncommitted with `jkz commit -m MESSAGE`, and land again"),
        );
    }
    let refusal = |failure: Failure, conflicts: Value| {
        Ok(Some(Outcome::refusal(
            &failure,
            json!({ "head": old, "conflicts": conflicts }),
        )))
    };
    let source = head.branch.as_deref().unwrap_or("a worktree");
    let commits = history::commits_beyond(reader, &old, &own)?;
    let has_arrived = |commit: &CommitId| {
        commits
            .iter()
            .skip_while(|one| *one != commit)
            .any(|later| is_merged(reader, later, &old))
    };
    // A rebase would copy the upstream's commits, and drop the edits of a merge commit.
    let has_upstreams = || {
        let upstream =
            Upstream::of(git, &onto).and_then(|upstream| git.merge_base(&own, &upstream.tracking));
        upstream.is_some_and(|shared| !git.is_ancestor(&shared, &old))
    };
    let replayed = if git.is_ancestor(&old, &own) {
        Ok(Replayed {
            tip: own.clone(),
            rewritten: Vec::new(),
        })
    } else if has_upstreams() || history::has_edited_merge(reader, &old, &own)? {
        let target = Head {
            branch: Some(onto.clone()),
            commit: Some(old.clone()),
        };
        join(
            context,
            &target,
            &["merge", "--quiet", "-m", &format!("Merge {source}"), &own],
            &|_| false,
        )?
    } else {
        join(
            context,
            &git.head(),
            &["rebase", "--quiet", &old],
            &has_arrived,
        )?
    };
    let Replayed { tip, rewritten } = match replayed {
        Ok(replayed) => replayed,
        Err(stuck) => return refusal(conflicted(&stuck, &onto), conflicts_json(&stuck.paths)),
    };
    let request = request::MoveBranch::plain("land", source, &onto, Some(old.clone()), tip.clone());
    let follow_from = (tip != own).then_some(own);
    let Some(report) = context.operate(request::MoveBranch {
        rewritten,
        follow_from,
        ..request
    })?
    else {
        return Ok(None);
    };
    if !report.clashes.is_empty() {
        return refusal(
            clashed_elsewhere(&report.clashes),
            clashes_json(&report.clashes),
        );
    }
    landed(git, &onto, &tip, commits.len()).map(Some)
}

fn conflicted(stuck: &Conflict, onto: &str) -> Failure {
    let (commit, paths) = (
        stuck.commit.as_deref().map_or("this work", short_hash),
        some_of(&stuck.paths, 6),
    );
    Failure::no(format!(
        "nothing has landed, since {commit} conflicts with {onto} in {paths}"
    ))
    .hint(format!(
        "run `git merge {}` here, resolve and commit, then `jkz land` again",
        shell_word(onto)
    ))
}

fn landed(git: &Git, onto: &str, tip: &CommitId, commits: usize) -> Result<Outcome> {
    let has_followed = git.head().commit.as_ref() == Some(tip);
    let left = git.status()?.dirty.len();
    let text = lines![
        format!(
            "Landed {} on {onto}, which is now at {}. Nothing was pushed.",
            count(commits, "commit"),
            short_hash(tip)
        ),
        (!has_followed).then(|| format!(
            "This worktree stays where it was, since its uncommitted changes conflict with {onto}."
        )),
        (left > 0).then(|| format!(
            "Uncommitted changes in {} here did not land.",
            count(left, "file")
        )),
    ];
    Ok(Outcome::new(
        text,
        json!({ "head": tip, "branch": onto, "conflicts": [] }),
    ))
}

/// The local branch to land on, and its commit.
fn target(git: &Git, named: Option<String>) -> Result<(String, CommitId)> {
    let with_commit = |name: &str| {
        Some((
            name.to_owned(),
            git.commit_of(&format!("refs/heads/{name}"))?,
        ))
    };
    let found = match &named {
        Some(name) => with_commit(name),
        None => git
            .default_branch()
            .and_then(|name| with_commit(&name).or_else(|| with_commit(name.split_once('/')?.1))),
    };
    found.ok_or_else(|| {
        let which = named.map_or("the default branch".into(), |name| {
            format!("`{}`", line(&name, 80))
        });
        Failure::no(format!("{which} is no local branch here"))
            .hint("name one with --onto; `git branch` lists them")
    })
}

/// The lines lie in another checkout, so only those who work there can take them out of the way.
fn clashed_elsewhere(clashes: &[Clash]) -> Failure {
    let failure = clashed("this worktree's work", clashes, "jkz land");
    match clashes
        .iter()
        .find_map(|clash| Some((clash.chat.as_ref()?, clash.you)))
    {
        Some((_, true)) => {
            failure.hint("run `jkz park` in that checkout, and then `jkz land` here again")
        }
        Some((chat, _)) if chat.live => failure.hint(format!(
            "ask that chat with `jkz share --to {} 'Please commit: I need to land on your lines'`, and run `jkz land` again once it has",
            shell_word(chat.name.as_str())
        )),
        _ => failure,
    }
}
