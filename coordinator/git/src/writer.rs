//! Changing a worktree's files: each is replaced whole, and none through a link.

use crate::disk;
use jkz_proto::FileMode;
use jkz_proto::names::text_path;
use jkz_system::files::{DRAFT_PREFIX, has_a_writer};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long a program that has a file open for writing, as that is to be replaced, may take to finish.
const WRITERS_PATIENCE: Duration = Duration::from_secs(2);

pub struct Writer<'a> {
    pub top: &'a Path,
    /// Names the drafts, so that one which a kill has left can be found.
    pub id: &'a str,
    /// Folders that become empty go, as they do for git, but not this one.
    pub keep_folder: &'a Path,
}

/// What a file is to hold.
pub struct NewFile<'a> {
    pub mode: FileMode,
    pub bytes: &'a [u8],
    /// Only its owner is to read it.
    pub is_private: bool,
}

impl Writer<'_> {
    /// False, with nothing changed, if the file no longer has the [`disk::mark`] that is `expected`.
    pub fn put(&self, path: &str, new: &NewFile, expected: u64) -> io::Result<bool> {
        let file = self.top.join(text_path(path));
        if disk::obstacle(self.top, path).is_some() {
            // What lies behind a link or a file is not there at all.
            return Ok(!new.mode.exists());
        }
        let draft = self.draft_of(&file);
        let outcome = replace(&file, &draft, new, expected);
        let _ = fs::remove_file(draft);
        self.remove_empty_folders_above(&file);
        outcome
    }

    /// Removes what a writer with the same id may have left on the way to `path`.
    pub fn remove_draft(&self, path: &str) {
        let file = self.top.join(text_path(path));
        if disk::obstacle(self.top, path).is_none() && fs::remove_file(self.draft_of(&file)).is_ok()
        {
            self.remove_empty_folders_above(&file);
        }
    }

    fn draft_of(&self, file: &Path) -> PathBuf {
        file.with_file_name(format!("{DRAFT_PREFIX}{}", self.id))
    }

    fn remove_empty_folders_above(&self, file: &Path) {
        for folder in file.ancestors().skip(1) {
            if folder == self.top || folder == self.keep_folder || fs::remove_dir(folder).is_err() {
                return;
            }
        }
    }
}

fn replace(file: &Path, draft: &Path, new: &NewFile, expected: u64) -> io::Result<bool> {
    let old = fs::symlink_metadata(file).ok();
    let is_folder = old.as_ref().is_some_and(Metadata::is_dir);
    if new.mode.exists() {
        if is_folder {
            remove_folders(file)?;
        }
        write_draft(draft, new, old.as_ref())?;
    }
    let written = disk::mark(draft);
    // The check comes last, and a program that writes in place between it and the rename is still seen through this.
    let watched = Watched::open(file, old.as_ref());
    if disk::mark(file) != expected {
        return Ok(false);
    }
    if new.mode.exists() {
        fs::rename(draft, file)?;
    } else if old.is_some() && !is_folder {
        fs::remove_file(file)?;
    }
    let Some(bytes) = watched.and_then(Watched::content_if_changed) else {
        return Ok(true);
    };
    let late = NewFile {
        mode: disk::mode_of(old.as_ref()),
        bytes: &bytes,
        is_private: false,
    };
    write_draft(draft, &late, old.as_ref())?;
    put_back(file, draft, written).map(|()| false)
}

/// Gives `draft` the file's name, unless the file has changed since it was `written`. Then both stay.
fn put_back(file: &Path, draft: &Path, written: u64) -> io::Result<()> {
    if disk::mark(file) == written {
        return fs::rename(draft, file);
    }
    let beside = file.with_added_extension(format!("{written:x}.orig"));
    fs::rename(draft, &beside)?;
    Err(io::Error::other(format!(
        "two programs wrote to it while it was replaced, and one's text is now in {}",
        beside.display()
    )))
}

/// A regular file that is kept open while its name is given to another.
struct Watched {
    file: File,
    seen: Metadata,
    /// Its writers are waited for until then.
    deadline: Instant,
}

impl Watched {
    fn open(file: &Path, found: Option<&Metadata>) -> Option<Self> {
        if !found?.is_file() {
            return None;
        }
        let file = File::open(file).ok()?;
        let watched = Self {
            seen: file.metadata().ok()?,
            file,
            deadline: Instant::now() + WRITERS_PATIENCE,
        };
        watched.wait_for_writers();
        Some(watched)
    }

    /// A shell opens the file of a redirection before its program writes.
    fn wait_for_writers(&self) {
        while has_a_writer(&self.file) && Instant::now() < self.deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn content_if_changed(mut self) -> Option<Vec<u8>> {
        self.wait_for_writers();
        let now = self.file.metadata().ok()?;
        if now.len() == self.seen.len() && now.modified().ok() == self.seen.modified().ok() {
            return None;
        }
        let mut content = Vec::new();
        self.file.read_to_end(&mut content).ok()?;
        Some(content)
    }
}

fn write_draft(draft: &Path, new: &NewFile, old: Option<&Metadata>) -> io::Result<()> {
    if let Some(folder) = draft.parent() {
        fs::create_dir_all(folder)?;
    }
    if new.mode == FileMode::Link {
        return std::os::unix::fs::symlink(OsStr::from_bytes(new.bytes), draft);
    }
    let mut file = File::create_new(draft)?;
    // Git knows only whether a file is executable. The other bits stay what they were.
    let mut bits = match old {
        Some(old) if old.is_file() => old.permissions().mode(),
        _ => file.metadata()?.permissions().mode(),
    };
    bits &= if new.is_private { 0o600 } else { 0o7666 };
    if new.mode == FileMode::Executable {
        // Whoever may read it may run it.
        bits |= (bits & 0o444) >> 2;
    }
    file.set_permissions(Permissions::from_mode(bits))?;
    file.write_all(new.bytes)
}

/// Removes a folder that holds nothing but folders.
fn remove_folders(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        remove_folders(&entry.path())?;
    }
    fs::remove_dir(folder)
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_is_not_replaced_under_a_program_that_is_about_to_append() {
    let folder = tempfile::tempdir().unwrap();
    let (file, draft) = (folder.path().join("a"), folder.path().join("draft"));
    fs::write(&file, "old\n").unwrap();
    let mut appender = File::options().append(true).open(&file).unwrap();
    let expected = disk::mark(&file);
    let new = NewFile {
        mode: FileMode::File,
        bytes: b"new\n",
        is_private: false,
    };
    std::thread::scope(|scope| {
        let replacing = scope.spawn(|| replace(&file, &draft, &new, expected).unwrap());
        while !draft.exists() && !replacing.is_finished() {
            std::thread::yield_now();
        }
        appender.write_all(b"late\n").unwrap();
        drop(appender);
        assert!(!replacing.join().unwrap());
    });
    assert_eq!(fs::read(&file).unwrap(), b"old\nlate\n");
}

#[test]
fn a_late_write_is_not_put_back_over_an_edit_of_the_new_file() {
    let folder = tempfile::tempdir().unwrap();
    let (file, draft) = (folder.path().join("a"), folder.path().join("draft"));
    fs::write(&file, "new\n").unwrap();
    let written = disk::mark(&file);
    fs::write(&file, "new\nedited\n").unwrap();
    fs::write(&draft, "old\nlate\n").unwrap();
    let error = put_back(&file, &draft, written).unwrap_err().to_string();
    assert_eq!(fs::read(&file).unwrap(), b"new\nedited\n");
    let (_, beside) = error.split_once("is now in ").unwrap();
    assert_eq!(fs::read(beside).unwrap(), b"old\nlate\n");
}
