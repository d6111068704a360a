//! Carrying out a plan on the user's files: each replaced whole, none through a link.

use jkz_git::{Git, disk, mode};
use jkz_proto::files::{draft_of, is_plain_relative, replace_with, text_path};
use jkz_proto::view::Step;
use jkz_proto::{Context, Failure, Result};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub fn apply(git: &Git, steps: &[Step]) -> Result<()> {
    let progress = crate::terminal::progress::bar(steps.len());
    for step in steps {
        if !is_plain_relative(&step.path) || disk::obstacle(&git.top, &step.path).is_some() {
            return Err(Failure::new(format!("cannot write {}: a file or a link has come into its way", step.path)));
        }
        let file = git.top.join(text_path(&step.path));
        let done = match step.mode {
            mode::ABSENT => remove(&git.top, &file),
            _ if step.filtered => write(&file, step, git.blob_as(&step.path, &step.blob)?),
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
    fs::remove_file(file).or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })?;
    // Folders that are empty now go too, as they do for git, unless someone is standing in one.
    let cwd = std::env::current_dir().unwrap_or_default();
    let _ = file.ancestors().skip(1).take_while(|folder| *folder != top && *folder != cwd).try_for_each(fs::remove_dir);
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
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    if step.mode == mode::LINK {
        std::os::unix::fs::symlink(std::ffi::OsString::from_vec(bytes), draft_of(file))?;
        return fs::rename(draft_of(file), file);
    }
    replace_with(file, &bytes, |new| {
        // Git knows only whether a file is executable. The other bits stay what they were.
        let bits = old.filter(fs::Metadata::is_file).map_or_else(|| new.metadata(), Ok)?.permissions().mode()
            & if step.private { 0o600 } else { 0o7666 };
        new.set_permissions(Permissions::from_mode(if step.mode == mode::EXECUTABLE {
            bits | (bits & 0o444) >> 2
        } else {
            bits
        }))
    })
}
