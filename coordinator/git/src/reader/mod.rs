//! Reading a repository in this process. Git runs only for what the libraries cannot read.

mod checkout;
mod config;
mod folders;
mod ignore;
mod memo;
mod objects;
mod staged;
mod write;

pub use folders::Found;
pub use staged::Staged;

use crate::{Git, Head, Pathspec};
use config::Config;
use jkz_proto::{CommitId, FileMode, Result};
use memo::{Memo, lock};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// Reads one worktree. It opens what it needs when first asked, and reads it again once it has changed.
pub struct Reader {
    git: Git,
    config: Memo<(), Config>,
    store: Memo<(), Arc<gix_odb::Store>>,
    trees: Mutex<objects::Trees>,
    index: Memo<(), gix_index::State>,
    ignore_files: Memo<ignore::Key, ignore::List>,
    /// By the outer ones that the settings name, and the folder that they are in force in.
    attribute_files: Memo<(Vec<PathBuf>, Vec<u8>), Vec<checkout::AttributeFile>>,
    /// HEAD and the length of its reflog, in a frozen reader.
    frozen_at: Option<(Head, u64)>,
}

impl Reader {
    pub fn new(git: Git) -> Self {
        Self::with(git, None)
    }

    /// A reader for one short batch of files. It reads HEAD, the settings and the attributes once, and never again.
    pub fn frozen(&self) -> Self {
        Self::with(self.git.clone(), Some((self.head(), self.reflog_length())))
    }

    fn with(git: Git, frozen_at: Option<(Head, u64)>) -> Self {
        let is_frozen = frozen_at.is_some();
        Self {
            git,
            config: Memo::new(is_frozen),
            store: Memo::new(is_frozen),
            trees: Mutex::default(),
            index: Memo::new(is_frozen),
            ignore_files: Memo::new(is_frozen),
            attribute_files: Memo::new(is_frozen),
            frozen_at,
        }
    }

    pub fn head(&self) -> Head {
        self.frozen_at
            .as_ref()
            .map_or_else(|| self.git.head(), |(head, _)| head.clone())
    }

    /// The length of HEAD's reflog, for [`Git::visited_since`].
    pub fn reflog_length(&self) -> u64 {
        let on_disk =
            || std::fs::metadata(self.git.dirs.own.join("logs/HEAD")).map_or(0, |log| log.len());
        self.frozen_at
            .as_ref()
            .map_or_else(on_disk, |(_, length)| *length)
    }

    /// What the alias `name` stands for.
    pub fn alias(&self, name: &str) -> Result<Option<String>> {
        config::text(&self.git, &format!("alias.{name}"))
    }

    pub fn setting(&self, key: &str) -> Result<Option<String>> {
        config::text(&self.git, key)
    }

    /// A setting that is true or false, if it is set.
    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        Ok(config::text(&self.git, key)?.map(|value| config::is_true(&value)))
    }

    /// The folder of git's hooks. It may be relative, and then counts from the top of a worktree.
    pub fn hooks_folder(&self) -> Result<PathBuf> {
        Ok(self.config()?.hooks.clone())
    }

    /// Whether git would run a hook for this event. From git 2.54 on, a setting can define one.
    pub fn has_hook(&self, event: &str) -> Result<bool> {
        let defined = [
            "config",
            "--get-regexp",
            r"^hook\..*\.event$",
            &format!("^{event}$"),
        ];
        Ok(self.has_hook_file(event)? || self.git.as_user(&defined).succeeds())
    }

    pub fn has_hook_file(&self, name: &str) -> Result<bool> {
        let file = self.git.top.join(self.hooks_folder()?).join(name);
        Ok(crate::disk::mode_of(std::fs::metadata(file).ok().as_ref()) == FileMode::Executable)
    }

    /// Whether the index has a path within `spec`.
    pub fn tracks(&self, spec: &Pathspec) -> Result<bool> {
        let index = self.index()?;
        Ok(index
            .entries()
            .iter()
            .any(|entry| spec.matches_name(entry.path(&index))))
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    /// The commits of the stash, newest first.
    pub fn stashes(&self) -> Result<Vec<CommitId>> {
        self.git.read_stashes()
    }

    pub(crate) fn hash(&self) -> Result<gix_hash::Kind> {
        Ok(self.config()?.hash)
    }

    fn config(&self) -> Result<Arc<Config>> {
        self.config
            .get((), |sources| Config::load(&self.git, sources))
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
    jkz_system::files::read_regular(file, MOST_BYTES).ok()
}
