//! Reading a repository in this process. Git runs only for what the libraries cannot read.

mod changes;
mod checkout;
mod config;
mod ignore;
mod memo;
mod objects;
mod staged;

pub(crate) use config::is_bare;
pub use staged::Staged;

use crate::Git;
use config::Config;
use jkz_proto::Result;
use memo::{Memo, lock};
use std::sync::{Arc, Mutex};

/// Reads one worktree. It opens what it needs when first asked, and reads it again once it has changed.
pub struct Reader {
    git: Git,
    config: Memo<(), Config>,
    store: Memo<(), Arc<gix_odb::Store>>,
    trees: Mutex<objects::Trees>,
    index: Memo<(), gix_index::State>,
    ignore_files: Memo<ignore::Key, ignore::List>,
}

impl Reader {
    pub fn new(git: Git) -> Self {
        Self {
            git,
            config: Memo::default(),
            store: Memo::default(),
            trees: Mutex::default(),
            index: Memo::default(),
            ignore_files: Memo::default(),
        }
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    /// The commits of the stash, newest first.
    pub fn stashes(&self) -> Result<Vec<String>> {
        self.git.read_stashes()
    }

    pub(crate) fn hash(&self) -> Result<gix_hash::Kind> {
        Ok(self.config()?.hash)
    }

    fn config(&self) -> Result<Arc<Config>> {
        self.config.get((), |sources| Config::load(&self.git, sources))
    }
}

/// The folders that lead to `path`, from the top (which is empty) downwards. Each but the top ends in a slash.
fn folders_of(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let slashes = (0..path.len()).filter(|&at| path[at] == b'/');
    std::iter::once(&path[..0]).chain(slashes.map(|at| &path[..=at]))
}

fn as_path(name: &[u8]) -> &std::path::Path {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).as_ref()
}

/// The content of a file of patterns, if it can be read. Git follows a link to one only outside the worktree.
fn read_patterns(file: &std::path::Path, in_worktree: bool) -> Option<Vec<u8>> {
    const MOST_BYTES: u64 = 100 << 20;
    if in_worktree && file.is_symlink() {
        return None;
    }
    jkz_proto::files::read_regular(file, MOST_BYTES).ok()
}
