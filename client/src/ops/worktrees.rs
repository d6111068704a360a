//! New worktrees for new chats.

use super::apply::apply;
use super::{Outcome, Scene};
use crate::render::checkpoints::new_worktree;
use crate::shell::shell_word;
use jkz_git::{Git, mode};
use jkz_proto::files::{inside, path_text};
use jkz_proto::record::Checkpoint;
use jkz_proto::request::Op;
use jkz_proto::text::slug;
use jkz_proto::view::Step;
use jkz_proto::{Context, Failure, Result, Time};
use serde::Serialize;
use serde_json::json;
use std::path::{Path, PathBuf};

/// Files that git leaves behind and a chat needs.
const LOCAL_FILES: [&str; 2] = [".env", ".claude/settings.local.json"];

#[derive(Serialize)]
pub struct NewWorktree {
    pub path: String,
    pub branch: String,
    pub copied: Vec<&'static str>,
    /// Opens a chat there.
    pub command: String,
}

fn numbered(name: &str) -> impl Iterator<Item = String> {
    (1..).map(move |n: u32| if n == 1 { name.to_owned() } else { format!("{name}-{n}") })
}

pub fn free_branch(git: &Git, wanted: &str) -> String {
    numbered(wanted)
        .find(|name| git.commit_of(&format!("refs/heads/{name}")).is_none())
        .expect("the numbers never run out")
}

/// An unused folder beside the main worktree.
pub fn sibling(git: &Git, name: &str) -> Result<PathBuf> {
    let main = git
        .worktrees()?
        .into_iter()
        .next()
        .map_or_else(|| git.top.clone(), |main| jkz_proto::files::text_path(&main.path));
    let wanted = format!("{}-{name}", main.file_name().unwrap_or_default().to_string_lossy());
    Ok(numbered(&wanted)
        .map(|name| main.with_file_name(name))
        .find(|dir| dir.symlink_metadata().is_err())
        .expect("the numbers never run out"))
}

fn chat_names(git: &Git, typed: &str) -> Result<(PathBuf, String)> {
    let name = Some(slug(typed, 8)).filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| {
        Failure::usage("the slug has no letters or digits").hint("give a short name, such as `tax-rounding`")
    })?;
    Ok((
        sibling(git, &name)?,
        free_branch(git, &format!("chat/{name}-{}", Time::now().local().format("%Y%m%d-%H%M%S"))),
    ))
}

fn no_commit() -> Failure {
    Failure::no("there is no commit to start a worktree from").hint("make the first commit, then try again")
}

fn add(git: &Git, dir: &Path, branch: &str, commit: &str) -> Result<NewWorktree> {
    let path = path_text(dir);
    git.as_user(&["worktree", "add", "--quiet", "--no-track", "-b", branch, &path, commit]).run()?;
    let mut copied = Vec::new();
    for name in LOCAL_FILES {
        if let Some(copy) =
            inside(dir, name).filter(|copy| git.top.join(name).is_file() && copy.symlink_metadata().is_err())
        {
            let made = copy
                .parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| std::fs::copy(git.top.join(name), &copy));
            copied.push(made.map(|_| name).context(format_args!("{path} is made, but {name} cannot be copied there"))?);
        }
    }
    Ok(NewWorktree {
        command: format!("cd {} && {}", shell_word(&path), crate::plugin::chat_command()),
        path,
        branch: branch.to_owned(),
        copied,
    })
}

/// A new worktree at the checkpoint's commit, with its uncommitted work.
pub fn open_at(git: &Git, dir: &Path, branch: &str, checkpoint: &Checkpoint) -> Result<NewWorktree> {
    let commit = checkpoint.git.as_ref().and_then(|git| git.commit.as_deref()).ok_or_else(no_commit)?;
    let place = add(git, dir, branch, commit)?;
    if let Some((files, there)) = checkpoint.files.as_ref().zip(Git::at(&place.path)) {
        let filtered = git.list(files.filtered.as_deref())?;
        let mut differences = git.differences(commit, &files.work)?;
        differences.retain(|difference| ![difference.old_mode, difference.new.mode].contains(&mode::SUBMODULE));
        differences.sort_by_key(|difference| difference.new.mode != mode::ABSENT);
        let step = |new: jkz_git::Entry| Step {
            filtered: filtered.contains(&new.path),
            private: files.private.contains(&new.path),
            path: new.path,
            mode: new.mode,
            blob: new.id,
            creates: false,
        };
        apply(&there, &differences.into_iter().map(|difference| step(difference.new)).collect::<Vec<_>>())?;
        there.call(&["read-tree", "--reset", "-i", &files.staged]).run()?;
    }
    Ok(place)
}

pub fn new_chat(scene: &Scene, typed: &str, from: Option<String>) -> Result<Outcome> {
    let git = scene.git()?;
    let (dir, branch) = chat_names(&git, typed)?;
    let from = from.or_else(|| git.default_branch()).or(git.head().commit).ok_or_else(no_commit)?;
    let unknown = || {
        Failure::usage(format!("`{from}` is not a branch or a commit here")).hint("`git branch -a` lists the branches")
    };
    let commit = git.commit_of(&from).or_else(|| git.commit_of(&format!("origin/{from}"))).ok_or_else(unknown)?;
    let place = add(&git, &dir, &branch, &commit)?;
    Ok(Outcome::new(format!("Starting from {from}.\n{}", new_worktree(&place)), json!(place)))
}

pub fn fork(scene: &Scene, typed: Option<&str>) -> Result<Outcome> {
    let git = scene.git()?;
    git.head().commit.ok_or_else(no_commit)?;
    let (dir, branch) = chat_names(&git, typed.unwrap_or("fork"))?;
    let point: Checkpoint = scene.ask(Op::Fork { worktree: path_text(&dir) })?;
    let place = open_at(&git, &dir, &branch, &point)?;
    let mut json = json!(place);
    json["token"] = json!(point.token);
    Ok(Outcome::new(
        format!(
            "Forked with the uncommitted work. The first chat there is handed this one's snapshot.\n{}",
            new_worktree(&place)
        ),
        json,
    ))
}
