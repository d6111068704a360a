//! Tracked files whose bytes on disk `git status` does not vouch for.

use super::sizes;
use crate::run::join_fields;
use crate::{Git, Reader, ScratchIndex, disk};
use gix_index::State;
use gix_index::entry::{Flags, Stage};
use jkz_proto::names::name_to_text;
use jkz_proto::{FileMode, Result};

#[derive(Default)]
pub(super) struct FilesToRehash {
    /// To be read from disk.
    pub paths: Vec<String>,
    /// A filter makes their content.
    pub filtered: Vec<String>,
}

impl FilesToRehash {
    pub fn find(reader: &Reader, index: &ScratchIndex<'_>) -> Result<Self> {
        let git = reader.git();
        let index = reader.read_index(&index.file())?;
        let mut found = Self {
            paths: unwatched(git, &index),
            filtered: Vec::new(),
        };
        let has_attributes = index
            .entries()
            .iter()
            .any(|entry| entry.path(&index).ends_with(b".gitattributes"));
        if has_attributes || reader.may_convert()? {
            found.add_converted(git, &converted(git, &index)?)?;
        }
        Ok(found)
    }

    fn add_converted(&mut self, git: &Git, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let answers = git
            .call(&["check-attr", "-z", "--stdin", "filter"])
            .input(join_fields(paths))
            .fields()?;
        for [path, _, filter] in answers.as_chunks().0 {
            if matches!(filter.as_str(), "unspecified" | "unset") {
                self.paths.push(path.clone());
            } else {
                self.filtered.push(path.clone());
            }
        }
        Ok(())
    }
}

const UNWATCHED: Flags = Flags::ASSUME_VALID.union(Flags::SKIP_WORKTREE);

/// The files that git has been told not to look at.
fn unwatched(git: &Git, index: &State) -> Vec<String> {
    let mut paths = Vec::new();
    for entry in index
        .entries()
        .iter()
        .filter(|entry| entry.flags.intersects(UNWATCHED))
    {
        let path = name_to_text(entry.path(index));
        // Under skip-worktree, a missing file is not a deleted one.
        if !entry.flags.contains(Flags::SKIP_WORKTREE) || disk::inspect(&git.top, &path).is_some() {
            paths.push(path);
        }
    }
    paths
}

/// The files whose size is not their blob's, if git calls them unchanged.
fn converted(git: &Git, index: &State) -> Result<Vec<String>> {
    let is_watched_file = |entry: &&gix_index::Entry| {
        matches!(
            FileMode::from_bits(entry.mode.bits()),
            FileMode::File | FileMode::Executable
        ) && entry.stage() == Stage::Unconflicted
            && !entry.flags.intersects(UNWATCHED)
    };
    let entries: Vec<_> = index.entries().iter().filter(is_watched_file).collect();
    let ids: Vec<_> = entries.iter().map(|entry| &entry.id).collect();
    let mut paths = Vec::new();
    for (entry, blob_size) in entries.iter().zip(sizes::of_blobs(git, &ids)?) {
        // A file of another size than the index records is changed. But the index records 0 where it does not know.
        let size = match entry.stat.size {
            0 => disk::inspect(&git.top, &name_to_text(entry.path(index)))
                .map(|found| found.len() as u32),
            recorded => Some(recorded),
        };
        if size.is_some() && size != blob_size {
            paths.push(name_to_text(entry.path(index)));
        }
    }
    Ok(paths)
}
