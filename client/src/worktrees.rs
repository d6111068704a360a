//! New worktrees for new chats.

use crate::hosts;
use crate::shell::shell_word;
use jkz_git::{Entry, Git, NewFile, Reader, Writer, disk};
use jkz_proto::names::{numbered, path_text, text_path};
use jkz_proto::record::Checkpoint;
use jkz_proto::text::{slug, some_of};
use jkz_proto::{Context as _, Failure, FileMode, Result, Time};
use jkz_system::files::inside;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// A file that git does not carry into a new worktree and that a chat needs. Each host names more.
const LOCAL_FILE: &str = ".env";
/// Names more such files, in the syntax of `.gitignore`.
const INCLUDE_FILE: &str = ".worktreeinclude";

#[derive(Serialize)]
pub struct NewWorktree {
    pub path: String,
    pub branch: String,
    pub copied: Vec<String>,
    /// The ignored files and folders that were not copied.
    pub left_behind: Vec<String>,
    /// Opens a chat there.
    pub command: String,
}

/// An unused folder beside the main worktree.
pub fn sibling(git: &Git, name: &str) -> Result<PathBuf> {
    let main = git
        .worktrees()?
        .first()
        .map_or_else(|| git.top.clone(), |main| text_path(&main.path));
    let wanted = format!(
        "{}-{name}",
        main.file_name().unwrap_or_default().to_string_lossy()
    );
    let mut folders = numbered(&wanted).map(|name| main.with_file_name(name));
    Ok(folders
        .find(|dir| dir.symlink_metadata().is_err())
        .expect("the numbers never run out"))
}

/// An unused folder and an unused branch for the chat that `typed` describes.
pub fn chat_names(git: &Git, typed: &str) -> Result<(PathBuf, String)> {
    let name = slug(typed, 8);
    if name.is_empty() {
        return Err(Failure::usage("the slug has no letters or digits")
            .hint("give a short name, such as `tax-rounding`"));
    }
    let branch = format!(
        "chat/{name}-{}",
        Time::now().local().format("%Y%m%d-%H%M%S")
    );
    Ok((sibling(git, &name)?, git.free_branch(&branch)))
}

pub fn no_commit() -> Failure {
    Failure::no("there is no commit to start a worktree from")
        .hint("make the first commit, then try again")
}

pub fn add(git: &Git, dir: &Path, branch: &str, commit: &str) -> Result<NewWorktree> {
    let path = path_text(dir);
    git.as_user(&[
        "worktree",
        "add",
        "--quiet",
        "--no-track",
        "-b",
        branch,
        &path,
        commit,
    ])
    .run()?;
    let mut copied = Vec::new();
    for name in files_to_copy(git)? {
        let original = git.top.join(text_path(&name));
        let Some(copy) = inside(dir, text_path(&name)) else {
            continue;
        };
        if original.is_file() && copy.symlink_metadata().is_err() {
            copy_file(&original, &copy).context(format_args!(
                "{path} is made, but {name} cannot be copied there"
            ))?;
            copied.push(name);
        }
    }
    let left_behind = git.ignored_only_here(dir);
    let command = format!(
        "cd {} && {}",
        shell_word(&path),
        hosts::current().chat_command()
    );
    Ok(NewWorktree {
        path,
        branch: branch.to_owned(),
        copied,
        left_behind,
        command,
    })
}

/// Those that every chat needs, and the ignored ones that the project's list names.
fn files_to_copy(git: &Git) -> Result<Vec<String>> {
    let of_hosts = hosts::ALL
        .iter()
        .flat_map(|host| host.profile().local_files);
    let mut names: Vec<String> = [LOCAL_FILE]
        .iter()
        .chain(of_hosts)
        .map(|name| name.to_string())
        .collect();
    if git.top.join(INCLUDE_FILE).is_file() {
        let listed = git
            .call(&[
                "ls-files",
                "-z",
                "--others",
                "--ignored",
                "--exclude-from",
                INCLUDE_FILE,
            ])
            .fields()?;
        let reader = Reader::new(git.clone());
        names.extend(
            listed
                .into_iter()
                .filter(|name| reader.is_ignored(name).unwrap_or(false)),
        );
    }
    Ok(names)
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    if let Some(folder) = to.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::copy(from, to).map(drop)
}

/// A new worktree at the checkpoint's commit, with its uncommitted work.
pub fn open_at(
    git: &Git,
    dir: &Path,
    branch: &str,
    checkpoint: &Checkpoint,
) -> Result<NewWorktree> {
    let commit = checkpoint
        .git
        .as_ref()
        .and_then(|git| git.commit.as_deref())
        .ok_or_else(no_commit)?;
    let place = add(git, dir, branch, commit)?;
    if let Some((files, there)) = checkpoint.files.as_ref().zip(Git::at(&place.path)) {
        let filtered = git.list(files.filtered.as_deref())?;
        let mut differences = git.differences(commit, &files.work)?;
        differences.retain(|difference| {
            ![difference.old_mode, difference.new.mode].contains(&FileMode::Submodule)
        });
        differences.sort_by_key(|difference| difference.new.mode != FileMode::Absent);
        let reader = Reader::new(there.clone());
        for new in differences.into_iter().map(|difference| difference.new) {
            fill_in(
                &reader,
                &new,
                filtered.contains(&new.path),
                files.private.contains(&new.path),
            )?;
        }
        there
            .call(&["read-tree", "--reset", "-i", &files.staged])
            .run()?;
    }
    Ok(place)
}

/// Writes a file of a worktree that is still being made, so that nobody has work there.
pub fn fill_in(reader: &Reader, new: &Entry, is_filtered: bool, is_private: bool) -> Result<()> {
    let bytes = match new.mode {
        FileMode::Absent => Vec::new(),
        _ if is_filtered => reader.checked_out(new)?,
        _ => reader.blob(&new.id)?,
    };
    let top = &reader.git().top;
    let writer = Writer {
        top,
        id: "new",
        keep_folder: top,
    };
    let file = NewFile {
        mode: new.mode,
        bytes: &bytes,
        is_private,
    };
    let failed = format!("cannot write {} in {}", new.path, top.display());
    if !writer
        .put(
            &new.path,
            &file,
            disk::mark(&top.join(text_path(&new.path))),
        )
        .context(&failed)?
    {
        return Err(Failure::new(format!("{failed}: something is in its way")));
    }
    Ok(())
}

pub fn describe(place: &NewWorktree) -> String {
    let copied = if place.copied.is_empty() {
        String::new()
    } else {
        format!(", with copies of {}", some_of(&place.copied, 8))
    };
    let left = match &place.left_behind[..] {
        [] => String::new(),
        names => format!(
            "\nIgnored files left behind ({INCLUDE_FILE} names those to copy): {}.",
            some_of(names, 8)
        ),
    };
    format!(
        "Made {} on {}{copied}.{left}\nOpen a chat there with:\n  {}",
        place.path, place.branch, place.command
    )
}
