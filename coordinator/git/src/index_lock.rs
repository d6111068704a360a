//! Git's own `index.lock`, held while the index, the files and the branch change together.

use crate::run::join_fields;
use crate::{Entry, Git, Reader, disk};
use gix_lock::acquire::Fail;
use jkz_proto::names::text_path;
use jkz_proto::{Context, Failure, FileMode, Result};
use std::fs;
use std::io::Write;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(10);

/// All that the lock's file ever holds. By this, one that a killed jkz has left is told from another program's.
const SIGNATURE: &[u8] = b"held by jkz\n";

/// Released when dropped.
pub struct IndexLock<'a> {
    git: &'a Git,
    _file: gix_lock::File,
}

impl<'a> IndexLock<'a> {
    pub fn take(git: &'a Git) -> Result<Self> {
        let index = git.dirs.own.join("index");
        let path = index.with_extension("lock");
        let taken =
            gix_lock::File::acquire_to_update_resource(&index, Fail::from(PATIENCE), None, 0);
        if taken.is_err() && path.exists() {
            let failure = Failure::new(format!("another process holds {}", path.display()));
            return Err(failure
                .hint("try again when it has finished; if no git is running, remove that file"));
        }
        let failed = format!("cannot make {}", path.display());
        let mut file = taken.context(&failed)?;
        file.write_all(SIGNATURE).context(&failed)?;
        Ok(Self { git, _file: file })
    }

    /// Sets these entries, in one step, each with the marks that it had. One whose mode is absent is removed.
    pub fn update(&self, reader: &Reader, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let mut folders = Vec::new();
        let (mut skipped, mut assumed) = (Vec::new(), Vec::new());
        for entry in entries {
            let staged = reader.staged(&entry.path)?;
            let was_submodule = staged
                .as_ref()
                .is_some_and(|staged| staged.entry.mode == FileMode::Submodule);
            if was_submodule != (entry.mode == FileMode::Submodule) {
                folders.push(entry);
            }
            let Some(staged) = staged.filter(|_| entry.mode.exists()) else {
                continue;
            };
            skipped.extend(staged.is_left_out.then_some(&entry.path));
            assumed.extend(staged.is_assumed_unchanged.then_some(&entry.path));
        }
        let copy = self.git.copy_index()?;
        copy.update(entries)?;
        for (option, paths) in [
            ("--skip-worktree", skipped),
            ("--assume-unchanged", assumed),
        ] {
            if !paths.is_empty() {
                copy.call(&["update-index", option, "-z", "--stdin"])
                    .input(join_fields(&paths))
                    .run()?;
            }
        }
        fs::rename(copy.file(), self.git.dirs.own.join("index"))
            .context("cannot write git's index")?;
        folders
            .into_iter()
            .for_each(|entry| self.fit_folder_to(entry));
        Ok(())
    }

    /// A submodule with no folder counts as deleted. So a new one gets an empty folder, which goes with it, as in git.
    fn fit_folder_to(&self, entry: &Entry) {
        let folder = self.git.top.join(text_path(&entry.path));
        if disk::obstacle(&self.git.top, &entry.path).is_none() {
            let _ = match entry.mode {
                FileMode::Submodule => fs::create_dir_all(folder),
                _ => fs::remove_dir(folder),
            };
        }
    }

    /// Removes the lock if jkz has left it. The caller must know that no jkz holds it now.
    pub fn remove_abandoned(git: &Git) {
        let path = git.dirs.own.join("index.lock");
        if fs::read(&path).is_ok_and(|content| content == SIGNATURE) {
            let _ = fs::remove_file(path);
        }
    }
}
