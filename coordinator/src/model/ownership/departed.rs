//! Files that have just been removed or emptied. One that turns up again, there or elsewhere, keeps its owners.

use super::opened::Opened;
use super::unrecorded::Window;
use jkz_proto::{RepoFile, Time};
use jkz_weave::lines::{Owner, difference_of_alike};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Past this many bytes, only files with uncommitted changes are kept in mind.
const UNCHANGED_BYTES: usize = 64 << 20;
/// A new file is compared with at most so many that it does not equal.
const COMPARED_FILES: usize = 16;
/// The two halves of a move are reported together. This only frees the memory.
const KEPT_MILLIS: i64 = 10_000;

pub struct Departure {
    pub file: RepoFile,
    /// Its record until then.
    pub known: Opened,
    pub by: Owner,
    pub window: Option<Window>,
    /// Its losses have this time.
    pub at: Time,
    /// It has not gone, but has been copied.
    pub is_copy: bool,
}

#[derive(Default)]
pub struct Departed {
    by_file: BTreeMap<RepoFile, Arc<Departure>>,
    by_length: BTreeMap<usize, BTreeSet<RepoFile>>,
    bytes: usize,
    /// It goes up whenever a file with a chat's changes goes.
    pub count: u64,
}

impl Departed {
    pub fn add(&mut self, departure: Departure) {
        let (file, known) = (departure.file.clone(), &departure.known);
        self.remove(&file);
        self.count += u64::from(known.ledger.is_owned());
        if self.bytes < UNCHANGED_BYTES || !known.ledger.shares.is_empty() {
            self.bytes += known.present.len();
            self.by_length
                .entry(known.present.len())
                .or_default()
                .insert(file.clone());
            self.by_file.insert(file, Arc::new(departure));
        }
    }

    pub fn remove(&mut self, file: &RepoFile) {
        if let Some(departure) = self.by_file.remove(file) {
            let length = departure.known.present.len();
            self.bytes -= length;
            self.by_length.entry(length).or_default().remove(file);
        }
    }

    /// The files that `file`, which has just appeared with this length, may be. The likeliest name comes first.
    pub fn candidates(
        &self,
        file: &RepoFile,
        length: usize,
        window: Option<Window>,
    ) -> Vec<Arc<Departure>> {
        let same_length = self.by_length.get(&length).into_iter().flatten();
        let same_length = same_length.filter_map(|gone| self.by_file.get(gone));
        let went_with_it = |gone: &&Arc<Departure>| {
            let is_few = self.by_file.len() <= COMPARED_FILES;
            let name = |file: &RepoFile| file.path.as_str().rsplit('/').next().map(str::to_owned);
            gone.window
                .zip(window)
                .is_some_and(|(one, other)| one.overlaps(other))
                && (is_few
                    || (!gone.known.ledger.shares.is_empty() && name(&gone.file) == name(file)))
        };
        let alike = self
            .by_file
            .values()
            .filter(went_with_it)
            .take(COMPARED_FILES);
        let all = self
            .by_file
            .get(file)
            .into_iter()
            .chain(same_length)
            .chain(alike);
        let mut found: Vec<_> = all
            .filter(|gone| gone.file.worktree == file.worktree)
            .cloned()
            .collect();
        let common_end = |other: &RepoFile| {
            let pairs = file
                .path
                .as_str()
                .bytes()
                .rev()
                .zip(other.path.as_str().bytes().rev());
            pairs.take_while(|(one, other)| one == other).count()
        };
        found.sort_by_cached_key(|gone| {
            (
                gone.file != *file,
                std::cmp::Reverse(common_end(&gone.file)),
            )
        });
        found
    }

    pub fn forget_old(&mut self, now: Time) {
        let old = self
            .by_file
            .values()
            .filter(|gone| now.since(gone.at) > KEPT_MILLIS);
        for file in old.map(|gone| gone.file.clone()).collect::<Vec<_>>() {
            self.remove(&file);
        }
        self.by_length.retain(|_, files| !files.is_empty());
    }
}

impl Departure {
    /// The one of these that `file` is: one that was at its own path, or that went as it came.
    pub fn find(
        mut candidates: Vec<Arc<Self>>,
        file: &RepoFile,
        text: &[u8],
        window: Option<Window>,
    ) -> Option<Arc<Self>> {
        candidates.retain(|gone| {
            gone.file == *file
                || gone
                    .window
                    .zip(window)
                    .is_none_or(|(one, other)| one.overlaps(other))
        });
        if let Some(same) = candidates.iter().find(|gone| *gone.known.present == *text) {
            return Some(same.clone());
        }
        let with_difference =
            |gone: Arc<Self>| Some((difference_of_alike(&gone.known.present, text)?, gone));
        let alike = candidates
            .into_iter()
            .take(COMPARED_FILES)
            .filter_map(with_difference);
        alike
            .min_by_key(|(differing, _)| *differing)
            .map(|(_, gone)| gone)
    }
}
