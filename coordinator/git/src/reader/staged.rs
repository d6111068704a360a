//! Git's index.

use super::Reader;
use crate::Entry;
use bstr::ByteSlice;
use gix_index::State;
use gix_index::entry::{Flags, Stage};
use jkz_proto::names::text_to_name;
use jkz_proto::{Context, FileMode, Result};
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Staged {
    /// For an unmerged path, our side if there is one.
    pub entry: Entry,
    pub unmerged: bool,
    pub intent_to_add: bool,
    /// A sparse checkout leaves it off the disk.
    pub is_left_out: bool,
    pub is_assumed_unchanged: bool,
}

impl Reader {
    /// What the index has at `path`; None if it is untracked.
    pub fn staged(&self, path: &str) -> Result<Option<Staged>> {
        let index = self.index()?;
        let stages = entries_at(&index, &text_to_name(path));
        let ours = stages.iter().find(|entry| entry.stage() == Stage::Ours);
        Ok(ours.or(stages.last()).map(|found| Staged {
            entry: Entry {
                path: path.to_owned(),
                mode: FileMode::from_bits(found.mode.bits()),
                id: found.id.to_string(),
            },
            unmerged: found.stage() != Stage::Unconflicted,
            intent_to_add: found.flags.contains(Flags::INTENT_TO_ADD),
            is_left_out: found.flags.contains(Flags::SKIP_WORKTREE),
            is_assumed_unchanged: found.flags.contains(Flags::ASSUME_VALID),
        }))
    }

    pub(super) fn index(&self) -> Result<Arc<State>> {
        self.index.get((), |sources| {
            let file = self.git.dirs.own.join("index");
            sources.add(&file);
            let mut index = self.read_index(&file)?;
            index.remove_tree();
            Ok(index)
        })
    }

    /// The index in `file`, with an entry for every file even if it is a sparse one.
    pub(crate) fn read_index(&self, file: &Path) -> Result<State> {
        let hash = self.hash()?;
        if let Ok(index) = decode(file, hash)
            && !index.is_sparse()
        {
            return Ok(index);
        }
        let plain = self.git.copy_index_at(file)?;
        plain.rewrite_plainly()?;
        decode(&plain.file(), hash)
    }
}

fn decode(file: &Path, hash: gix_hash::Kind) -> Result<State> {
    // Git does not verify the checksum when it reads an index either.
    let skip_checksum = true;
    let options = gix_index::decode::Options {
        thread_limit: Some(1),
        ..Default::default()
    };
    let read = gix_index::File::at_or_default(file, hash, skip_checksum, options);
    read.map(State::from).context("cannot read git's index")
}

/// The entries from the first whose path is not before `path`.
fn entries_from<'a>(index: &'a State, path: &[u8]) -> &'a [gix_index::Entry] {
    let entries = index.entries();
    &entries[entries.partition_point(|entry| entry.path(index).as_bytes() < path)..]
}

/// One entry, or one for each side of a conflict.
pub(super) fn entries_at<'a>(index: &'a State, path: &[u8]) -> &'a [gix_index::Entry] {
    let rest = entries_from(index, path);
    &rest[..rest
        .iter()
        .take_while(|entry| entry.path(index) == path)
        .count()]
}

pub(super) fn has_files_in(index: &State, folder: &[u8]) -> bool {
    let prefix = [folder, b"/"].concat();
    entries_from(index, &prefix)
        .first()
        .is_some_and(|entry| entry.path(index).starts_with(&prefix))
}
