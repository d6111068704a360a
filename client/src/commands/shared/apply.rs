//! Carrying out a plan on the user's files: each replaced whole, none through a link.

use jkz_git::{Git, disk, mode};
use jkz_proto::files::{draft_of, replace_with, text_path};
use jkz_proto::view::Step;
use jkz_proto::{Context as _, Failure, RepoPath, Result};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub fn step_paths(steps: &[Step]) -> Vec<RepoPath> {
    steps.iter().map(|step| step.path.clone()).collect()
}

pub fn apply(git: &Git, steps: &[Step]) -> Result<()> {
    let progress = crate::terminal::progress::bar(steps.len());
    for step in steps {
        let path = step.path.as_str();
        if step.path.is_top() || disk::obstacle(&git.top, path).is_some() {
            return Err(Failure::new(format!("cannot write {}: a file or a link has come into its way", step.path)));
        }
        let file = git.top.join(text_path(path));
        let done = match step.mode {
            mode::ABSENT => remove(&git.top, &file),
            _ if step.filtered => write(&file, step, git.blob_as(path, &step.blob)?),
            _ => write(&file, step, git.blob(&step.blob)?),
        };
        done.context(format_args!("cannot change {}", step.path))?;
        progress.inc(1);
    }
    Ok(())
}

/// Like [`apply`], for a plan that a checkpoint was taken before.
pub fn apply_undoably(git: &Git, steps: &[Step]) -> Result<()> {
    apply(git, steps).map_err(|failure| failure.hint("some files may have changed already; `jkz undo` puts them back"))
}

fn remove(top: &Path, file: &Path) -> io::Result<()> {
    if let Err(cause) = fs::remove_file(file)
        && cause.kind() != io::ErrorKind::NotFound
    {
        return Err(cause);
    }
    // Folders that are empty now go too, as they do for git, but not the current one.
    let cwd = std::env::current_dir().unwrap_or_default();
    for folder in file.ancestors().skip(1) {
        if folder == top || folder == cwd || fs::remove_dir(folder).is_err() {
            break;
        }
    }
    Ok(())
}

/// Removes a folder that holds nothing but folders.
fn remove_empty(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}

fn write(file: &Path, step: &Step, bytes: Vec<u8>) -> io::Result<()> {
    let old = fs::symlink_metadata(file).ok();
    if old.as_ref().is_some_and(fs::Metadata::is_dir) {
        remove_empty(file)?;
    }
    if let Some(folder) = file.parent() {
        fs::create_dir_all(folder)?;
    }
    if step.mode == mode::LINK {
        std::os::unix::fs::symlink(std::ffi::OsString::from_vec(bytes), draft_of(file))?;
        return fs::rename(draft_of(file), file);
    }
    replace_with(file, &bytes, |new| {
        // Git knows only whether a file is executable. The other bits stay what they were.
        let model = match old {
            Some(old) if old.is_file() => old,
            _ => new.metadata()?,
        };
        let mut bits = model.permissions().mode() & if step.private { 0o600 } else { 0o7666 };
        if step.mode == mode::EXECUTABLE {
            // Whoever may read it may run it.
            bits |= (bits & 0o444) >> 2;
        }
        new.set_permissions(Permissions::from_mode(bits))
    })
}
