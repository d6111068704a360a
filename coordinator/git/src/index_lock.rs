//! Git's own `index.lock`, held only for the moment in which the branch and the index change together.

use crate::index::copy_with_time;
use crate::{Git, ScratchIndex};
use jkz_proto::{Context, Failure, Result};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(10);

pub struct IndexLock {
    /// None once it has become the index.
    path: Option<PathBuf>,
    file: File,
}

impl IndexLock {
    pub fn take(git: &Git) -> Result<Self> {
        let path = git.dirs.own.join("index.lock");
        let deadline = Instant::now() + PATIENCE;
        loop {
            match File::create_new(&path) {
                Ok(file) => {
                    return Ok(Self {
                        path: Some(path),
                        file,
                    });
                }
                Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
                    return Err(cause).context(format_args!("cannot make {}", path.display()));
                }
                Err(_) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(10))
                }
                Err(_) => {
                    let failure = Failure::new(format!(
                        "another process holds {}, so nothing was committed",
                        path.display()
                    ));
                    return Err(failure.hint(
                        "try again when it has finished; if no git is running, remove that file",
                    ));
                }
            }
        }
    }

    /// Writes what is to become the index.
    pub fn fill(&self, index: &ScratchIndex<'_>) -> Result<()> {
        File::open(index.file())
            .and_then(|source| copy_with_time(&source, &self.file))
            .context("cannot write git's index")
    }

    pub fn commit(mut self) -> Result<()> {
        if let Some(path) = &self.path {
            fs::rename(path, path.with_file_name("index"))
                .context("the commit is made, but the index is not updated")
                .map_err(|failure| failure.hint("run `git reset` to bring it in step"))?;
        }
        self.path = None;
        Ok(())
    }
}

impl Drop for IndexLock {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            let _ = fs::remove_file(path);
        }
    }
}
