//! `jkz land`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::history::{self, Replayed};
use crate::mcp::tool::{Tool, ToolEntry};
use crate::operations::move_head::{Move, clashed, clashes_json, move_under, refuse_mid_operation};
use crate::outcome::Outcome;
use crate::shell::shell_word;
use crate::text::lines;
use jkz_coordinator::is_merged;
use jkz_git::{Git, Reader};
use jkz_proto::names::text_path;
use jkz_proto::reply::Clash;
use jkz_proto::text::{count, line, short_hash, some_of};
use jkz_proto::{CommitId, Failure, Result};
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
        let git = reader.git();
        refuse_mid_operation(git, "nothing has landed")?;
        let (onto, old) = target(git, self.onto)?;
        let head = git.head();
        let Some(own) = head.commit.filter(|_| head.branch.as_ref() != Some(&onto)) else {
            return Err(Failure::no(format!(
                "this checkout is on {onto} itself, so there is nothing to land"
            ))
            .hint("commit here with `jkz commit -m MESSAGE`"));
        };
        if is_merged(&reader, &own, &old) {
            return Err(
                Failure::no(format!("{onto} has all of this worktree's commits already")).hint(
                    "commit what is uncommitted with `jkz commit -m MESSAGE`, and land again",
                ),
            );
        }
        let commits = history::commits_beyond(&reader, &old, &own)?;
        let has_arrived = |index: usize| {
            commits[index..]
                .iter()
                .any(|later| is_merged(&reader, later, &old))
        };
        let replayed = if git.is_ancestor(&old, &own) {
            Ok(Replayed {
                tip: own.clone(),
                rewritten: Vec::new(),
            })
        } else if history::has_edited_merge(&reader, &old, &own)? {
            history::merged_onto(
                &reader,
                &own,
                &old,
                &format!("Merge {}\n", head.branch.as_deref().unwrap_or("a worktree")),
            )?
        } else {
            history::replay(&reader, &commits, &old, &has_arrived)?
        };
        let Replayed { tip, rewritten } = match replayed {
            Ok(replayed) => replayed,
            Err(stuck) => {
                let message = format!(
                    "nothing has landed, since {} conflicts with {onto} in {}",
                    short_hash(&stuck.commit),
                    some_of(&stuck.paths, 6)
                );
                let failure = Failure::no(message).hint(format!(
                    "run `git merge {}` here, resolve and commit, then `jkz land` again",
                    shell_word(&onto)
                ));
                let conflicts: Value = stuck
                    .paths
                    .iter()
                    .map(|path| json!({ "path": path, "lines": [], "chat": null }))
                    .collect();
                return Ok(Outcome::refusal(
                    &failure,
                    json!({ "head": old, "conflicts": conflicts }),
                ));
            }
        };
        let clashes = move_target(
            context,
            git,
            &onto,
            Move {
                from: &old,
                to: &tip,
                command: "land",
                rewritten: rewritten.clone(),
            },
        )?;
        if !clashes.is_empty() {
            return Ok(Outcome::refusal(
                &clashed_elsewhere(&clashes),
                json!({ "head": old, "conflicts": clashes_json(&clashes) }),
            ));
        }
        let followed = tip == own
            || follow(
                context,
                &reader,
                Move {
                    from: &own,
                    to: &tip,
                    command: "land",
                    rewritten,
                },
            );
        let left = git.status()?.dirty.len();
        let text = lines![
            format!(
                "Landed {} on {onto}, which is now at {}. Nothing was pushed.",
                count(commits.len(), "commit"),
                short_hash(&tip)
            ),
            (!followed).then(|| format!(
                "This worktree stays where it was, since its uncommitted changes conflict with {onto}."
            )),
            (left > 0).then(|| format!("Uncommitted changes in {} here did not land.", count(left, "file"))),
        ];
        Ok(Outcome::new(
            text,
            json!({ "head": tip, "branch": onto, "conflicts": [] }),
        ))
    }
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

/// Moves `branch` in whichever checkout has it. Returns what is in the way there.
fn move_target(context: &Context, git: &Git, branch: &str, to: Move) -> Result<Vec<Clash>> {
    let Some(worktree) = git
        .worktrees()?
        .into_iter()
        .find(|worktree| worktree.head.branch.as_deref() == Some(branch))
    else {
        git.as_user(&[
            "update-ref",
            "-m",
            "land (jkz)",
            &format!("refs/heads/{branch}"),
            to.to,
            to.from,
        ])
        .run()?;
        return Ok(Vec::new());
    };
    let there = context.in_worktree(&text_path(&worktree.path))?;
    let (reader, mut lease) = (there.reader()?, there.lease_for_plans()?);
    refuse_mid_operation(reader.git(), "nothing has landed")?;
    Ok(move_under(&reader, &mut lease, to)?.clashes)
}

/// Moves this worktree's own branch to what has landed. False if it stays.
fn follow(context: &Context, reader: &Reader, to: Move) -> bool {
    let plan = context
        .lease_for_plans()
        .and_then(|mut lease| move_under(reader, &mut lease, to));
    plan.is_ok_and(|plan| plan.clashes.is_empty())
}

/// The lines lie in another checkout, so only those who work there can take them out of the way.
fn clashed_elsewhere(clashes: &[Clash]) -> Failure {
    let failure = clashed("this worktree's work", clashes, "jkz land");
    match clashes.iter().find_map(|clash| Some((clash.chat.as_ref()?, clash.you))) {
        Some((_, true)) => failure.hint("run `jkz discard` in that checkout, and then `jkz land` here again"),
        Some((chat, _)) if chat.live => failure.hint(format!(
            "ask that chat with `jkz share --to {} 'Please commit: I need to land on your lines'`, and run `jkz land` again once it has",
            shell_word(chat.name.as_str())
        )),
        _ => failure,
    }
}
