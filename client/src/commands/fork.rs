//! `jkz fork`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::worktrees;
use jkz_git::{Entry, Reader};
use jkz_proto::names::path_text;
use jkz_proto::reply::OwnWork;
use jkz_proto::{FileMode, Result, WorktreePath, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    slug: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "fork";
    const ABOUT: &str =
        "Make a worktree with this chat's changes and its handoff, for another chat";
    const EXAMPLES: &[&str] = &["fork integer-cents"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| fork(context, self.slug.as_deref()))
    }
}

pub fn fork(context: &Context, typed: Option<&str>) -> Result<Outcome> {
    let git = context.git()?;
    git.head().commit.ok_or_else(worktrees::no_commit)?;
    let (dir, branch) = worktrees::chat_names(&git, typed.unwrap_or("fork"))?;
    let carried = context.ask(request::OwnWork {
        with_unconfirmed: true,
        with_users: true,
        ..Default::default()
    })?;
    let point = context.ask(request::Fork {
        worktree: WorktreePath::try_from(path_text(&dir))?,
    })?;
    let place = worktrees::open_at(&git, &dir, &branch, &point)?;
    let there = context.in_worktree(&dir)?;
    leave_out_neighbours(&there.reader()?, &carried)?;
    there.ask(request::Forked {
        from: carried.worktree.clone(),
    })?;
    let mut json = json!(place);
    json["token"] = json!(point.token);
    Ok(Outcome::new(
        format!(
            "Forked with this chat's uncommitted changes and the user's. They stay here too. The first chat there owns this one's, and is handed its handoff.\n{}",
            worktrees::describe(&place)
        ),
        json,
    ))
}

/// The new worktree has everyone's changes so far. This leaves it those of `carried` alone.
fn leave_out_neighbours(there: &Reader, carried: &OwnWork) -> Result<()> {
    let (mut files, mut unstaged) = (Vec::new(), Vec::new());
    for path in &carried.foreign {
        let committed = carried
            .head
            .as_ref()
            .map_or(Ok(None), |head| there.entry(head, path.as_str()))?;
        let committed = committed.unwrap_or(Entry {
            path: path.to_string(),
            ..Entry::default()
        });
        let (mode, blob, filtered) = match carried.files.iter().find(|file| file.path == *path) {
            Some(own) if own.blob.is_none() && own.mode != FileMode::Absent => continue,
            Some(own) => (own.mode, own.blob.clone().unwrap_or_default(), false),
            None => (committed.mode, committed.id.clone(), true),
        };
        files.push((
            Entry {
                path: path.to_string(),
                mode,
                id: blob,
            },
            filtered,
        ));
        unstaged.push(committed);
    }
    files.sort_by_key(|(new, _)| new.mode.exists());
    for (new, is_filtered) in &files {
        worktrees::fill_in(there, new, *is_filtered, false)?;
    }
    there.git().stage(&unstaged)
}
