//! Carrying out a plan on the user's files: each replaced whole, none through a link.

use jkz_git::{Entry, Git, Reader, disk};
use jkz_proto::names::text_path;
use jkz_proto::reply::Step;
use jkz_proto::{Context as _, Failure, FileMode, RepoPath, Result};
use jkz_system::files::{draft_of, replace_with};
use std::fs::Permissions;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub fn step_paths(steps: &[Step]) -> Vec<RepoPath> {
    steps.iter().map(|step| step.path.clone()).collect()
}

/// The files that have been written, with what they held, so that they can be put back.
pub struct Written {
    top: PathBuf,
    /// Each step leads back, and expects the file as it was written.
    earlier: Vec<(Step, Vec<u8>)>,
}

impl Written {
    /// A file that has been edited since stays as it is.
    pub fn take_back(self) {
        for (step, bytes) in self.earlier.into_iter().rev() {
            let _ = carry_out(&self.top, &step, bytes);
        }
    }
}

/// Writes all of the steps, or none: None if a file is no longer as the plan expects.
pub fn try_apply(git: &Git, steps: &[Step]) -> Result<Option<Written>> {
    let mut written = Written {
        top: git.top.clone(),
        earlier: Vec::new(),
    };
    match write_all(&Reader::new(git.clone()), steps, &mut written) {
        Ok(true) => Ok(Some(written)),
        failed => {
            written.take_back();
            failed.map(|_| None)
        }
    }
}

fn write_all(reader: &Reader, steps: &[Step], written: &mut Written) -> Result<bool> {
    let (top, progress) = (
        &reader.git().top,
        crate::terminal::progress::bar(steps.len()),
    );
    for step in steps {
        let path = step.path.as_str();
        if step.path.is_top()
            || (step.mode != FileMode::Absent && disk::obstacle(top, path).is_some())
        {
            return Err(Failure::new(format!(
                "cannot write {}: a file or a link has come into its way",
                step.path
            )));
        }
        let bytes = match step.mode {
            FileMode::Absent => Vec::new(),
            mode if step.filtered => reader.checked_out(&Entry {
                path: path.into(),
                mode,
                id: step.blob.clone(),
            })?,
            _ => reader.blob(&step.blob)?,
        };
        let failed = format!("cannot change {}", step.path);
        let old_mode = disk::mode_of(disk::inspect(top, path).as_ref());
        let old = step
            .expected
            .map(|_| disk::read(top, path, old_mode, u64::MAX >> 1))
            .transpose()
            .context(&failed)?;
        if !carry_out(top, step, bytes).context(&failed)? {
            return Ok(false);
        }
        if let Some(old) = old {
            let expected = Some(disk::mark(&top.join(text_path(path))));
            written.earlier.push((
                Step {
                    mode: old_mode,
                    expected,
                    ..step.clone()
                },
                old,
            ));
        }
        progress.inc(1);
    }
    Ok(true)
}

/// Like [`try_apply`], for a plan that a checkpoint was taken before and that is not worked out again.
pub fn apply_undoably(git: &Git, steps: &[Step]) -> Result<()> {
    match try_apply(git, steps) {
        Ok(Some(_)) => Ok(()),
        Ok(None) => {
            Err(Failure::no("a file was edited just now, so nothing was changed").hint("try again"))
        }
        Err(failure) => {
            Err(failure.hint("some files may have changed already; `jkz undo` puts them back"))
        }
    }
}

/// False if the file is not as the step expects. That is checked last, just before the new one takes its name.
fn carry_out(top: &Path, step: &Step, bytes: Vec<u8>) -> io::Result<bool> {
    let file = top.join(text_path(step.path.as_str()));
    let check = || match step.expected {
        Some(mark) if mark != disk::mark(&file) => Err(io::ErrorKind::ResourceBusy.into()),
        _ => Ok(()),
    };
    let done = match step.mode {
        FileMode::Absent if disk::obstacle(top, step.path.as_str()).is_some() => Ok(()),
        FileMode::Absent => check().and_then(|()| remove(top, &file)),
        _ => write(&file, step, bytes, check),
    };
    match done {
        Err(cause) if cause.kind() == io::ErrorKind::ResourceBusy && step.expected.is_some() => {
            Ok(false)
        }
        done => done.map(|()| true),
    }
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

fn write(
    file: &Path,
    step: &Step,
    bytes: Vec<u8>,
    check: impl Fn() -> io::Result<()>,
) -> io::Result<()> {
    let old = fs::symlink_metadata(file).ok();
    if old.as_ref().is_some_and(fs::Metadata::is_dir) {
        remove_empty(file)?;
    }
    if let Some(folder) = file.parent() {
        fs::create_dir_all(folder)?;
    }
    if step.mode == FileMode::Link {
        check()?;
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
        if step.mode == FileMode::Executable {
            // Whoever may read it may run it.
            bits |= (bits & 0o444) >> 2;
        }
        new.set_permissions(Permissions::from_mode(bits))?;
        check()
    })
}
