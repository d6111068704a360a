//! `jkz forget --project`.

use crate::commands::coordinator;
use crate::context::Context;
use crate::handoffs::context_file;
use crate::outcome::Outcome;
use crate::terminal::write_err;
use crate::text::{Style, Text, lines};
use crate::words::operations::parked_row;
use crate::words::phrases::section;
use jkz_git::Git;
use jkz_proto::names::{path_text, text_path};
use jkz_proto::text::{count, some_of};
use jkz_proto::{Context as _, Failure, Result, request};
use jkz_system::project::{Project, runtime_dir};
use jkz_system::views;
use serde_json::json;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::{fs, iter};

/// All that jkz has in a project, besides its line in git's list of what to ignore.
struct Belongings {
    /// Each repository with refs of jkz's, and those.
    refs: Vec<(Git, Vec<String>)>,
    /// The state folder is last, so that a run which is cut short can list the rest again.
    paths: Vec<PathBuf>,
}

pub fn forget(context: &Context, is_agreed: bool, may_ask: bool) -> Result<Outcome> {
    let project = &context.project;
    if Project::find(&context.cwd)?.state != project.state {
        let failure = Failure::no(
            "this repository is served by the project around it, so nothing is removed",
        );
        return Err(failure.hint(format!("run this in {}", project.worktree.display())));
    }
    let work = if project.is_in_use() {
        stored_work(context)?
    } else {
        Text::default()
    };
    let found = Belongings::find(context)?;
    let refs: usize = found.refs.iter().map(|(_, refs)| refs.len()).sum();
    if refs == 0 && found.paths.is_empty() {
        return Ok(Outcome::new(
            "jkz has nothing in this project.",
            json!({ "forgotten": [] }),
        ));
    }
    let refs = (refs > 0).then(|| format!("{} under refs/jkz", count(refs, "git ref")));
    let places = Vec::from_iter(
        refs.into_iter()
            .chain(found.paths.iter().map(|path| path_text(path))),
    );
    let listing = lines![
        work,
        section("Where jkz keeps things here", places.iter().cloned())
    ];
    let kept = "Your files, commits and branches stay, and so does all that was sent to a remote.";
    let can_ask = may_ask && io::stdin().is_terminal();
    if !is_agreed && !can_ask {
        let text = lines![
            listing,
            "Nothing is removed. Add --yes to remove all of this for good.",
            kept
        ];
        return Ok(Outcome::new(text, json!({ "forgotten": [], "found": places })).no_if(true));
    }
    if !is_agreed
        && !agrees(&lines![
            listing.clone(),
            kept,
            "Remove all of this for good? [y/N]"
        ])
    {
        return Ok(Outcome::new("Nothing is removed.", json!({ "forgotten": [] })).no_if(true));
    }
    // A chat may have opened while the question stood.
    if project.is_in_use() {
        refuse_live_chats(context)?;
    }
    coordinator::stop(context)?;
    Belongings::find(context)?.remove(context)?;
    let done = "Removed. A chat that opens here with the plugin starts afresh; `jkz uninstall` takes that out.";
    Ok(Outcome::new(
        lines![is_agreed.then_some(listing), done],
        json!({ "forgotten": places }),
    ))
}

fn agrees(question: &Text) -> bool {
    write_err(&question.to_string());
    let answer = io::stdin()
        .lines()
        .next()
        .and_then(io::Result::ok)
        .unwrap_or_default();
    ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

fn refuse_live_chats(context: &Context) -> Result<()> {
    if context.ask(request::Health {})?.watchers > 0 {
        return Err(Failure::no("nothing is removed while `jkz watch` is open")
            .hint("close it, and repeat this"));
    }
    let chats = context.ask(request::List { all: false })?;
    let names = Vec::from_iter(chats.iter().map(|chat| &chat.name));
    if names.is_empty() && context.ask(request::IsUser {})? {
        return Ok(());
    }
    let failure = match &names[..] {
        [] => Failure::no("only the user can remove all that jkz has"),
        _ => Failure::no(format!(
            "nothing is removed while chats are live: {}",
            some_of(&names, 8)
        )),
    };
    Err(failure.hint("close the chats, and run this from a terminal"))
}

/// What is stored, with the work that exists nowhere else first.
fn stored_work(context: &Context) -> Result<Text> {
    refuse_live_chats(context)?;
    let (overview, health) = (
        context.ask(request::Overview {})?,
        context.ask(request::Health {})?,
    );
    let only_here = |heading: &str, rows: Vec<String>| {
        Text::styled(Style::Warning, section(heading, rows).to_string())
    };
    let stopped = entries(&views::folder(&context.project)).filter(|view| views::is_waiting(view));
    Ok(lines![
        only_here(
            "Parked work, which exists nowhere else (`jkz unpark NAME` brings it back)",
            overview.parked.iter().map(parked_row).collect()
        ),
        only_here(
            "Views in which a merge or a rebase is half done",
            stopped.map(|view| path_text(&view)).collect()
        ),
        format!(
            "Stored: {}, {} of them waiting; {}; the chats' turns, the log, and all that `jkz undo` and `jkz recover` could bring back.",
            count(health.snapshots, "handoff"),
            overview.snapshots.len(),
            count(health.checkpoints, "checkpoint")
        )
    ])
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// The socket, and the record of hooks that failed.
fn runtime_files(project: &Project) -> impl Iterator<Item = PathBuf> + use<> {
    let key = project.key();
    entries(&runtime_dir()).filter(move |path| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(&key))
    })
}

impl Belongings {
    fn find(context: &Context) -> Result<Self> {
        let project = &context.project;
        let (mut tops, mut repositories) = (vec![project.worktree.clone()], Vec::new());
        if let Ok(git) = context.git() {
            tops = git
                .worktrees()?
                .iter()
                .map(|found| text_path(&found.path))
                .collect();
            let worktrees = tops.iter().filter_map(|top| Git::at(&path_text(top)));
            let submodules = worktrees
                .flat_map(|git| git.submodules())
                .map(|(_, inner)| inner);
            // One in which jkz has been used alone is a project of its own.
            let is_served = |inner: &Git| {
                Project::repository(&inner.top).is_none_or(|found| !found.is_in_use())
            };
            repositories.extend(iter::once(git).chain(submodules.filter(is_served)));
        }
        let mut refs = Vec::new();
        for git in repositories {
            let names = git
                .call(&[
                    "for-each-ref",
                    "--format=%(refname)",
                    "refs/jkz+*",
                    "refs/jkz/",
                ])
                .lines()?;
            refs.push((git, names));
        }
        let mut paths = Vec::from_iter(tops.iter().flat_map(|top| context_file::written_in(top)));
        paths.extend([views::folder(project), project.state.clone()]);
        paths.retain(|path| path.exists());
        Ok(Self { refs, paths })
    }

    fn remove(self, context: &Context) -> Result<()> {
        for (git, names) in &self.refs {
            let orders: String = names
                .iter()
                .map(|name| format!("delete {name}\n"))
                .collect();
            git.call(&["update-ref", "--stdin"]).input(orders).run()?;
        }
        if let Ok(git) = context.git() {
            context_file::stop_ignoring(&git).context("cannot rewrite .git/info/exclude")?;
        }
        for path in runtime_files(&context.project).chain(self.paths) {
            let removed = if path.is_dir() {
                fs::remove_dir_all(&path)
            } else {
                fs::remove_file(&path)
            };
            removed.context(format!("cannot remove {}", path.display()))?;
            // The folder goes only if that has left it empty.
            if let Some(folder) = path.parent().filter(|folder| folder.ends_with(".claude")) {
                let _ = fs::remove_dir(folder);
            }
        }
        Ok(())
    }
}
