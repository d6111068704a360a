//! Changes on their way from the disk into the ledgers.
//!
//! The watcher tells that a file has *changed*. It is then *sighted*, which is to read it, and later recorded. Each
//! change has a window, which tells the tool calls that can have made it.

use super::ledger::Content;
use jkz_proto::{CommitId, RepoFile, RepoPath, Time, WorktreePath};
use std::collections::{BTreeMap, BTreeSet};

/// Of a file that waits to be recorded, at most so many states are kept.
const SIGHTINGS: usize = 16;

/// The number of the last cookie that the watcher had heard of. It orders changes and tool calls without a clock.
pub type Epoch = u64;

/// The epochs of the first and the last write that make up a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub first: Epoch,
    pub last: Epoch,
    /// The file had changed before these too, and was not read in between.
    pub has_earlier_part: bool,
}

impl Window {
    pub fn at(epoch: Epoch) -> Self {
        Self {
            first: epoch,
            last: epoch,
            has_earlier_part: false,
        }
    }

    pub fn joined(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        let both = one.zip(other).map(|(one, other)| Self {
            first: one.first.min(other.first),
            last: one.last.max(other.last),
            has_earlier_part: one.has_earlier_part || other.has_earlier_part,
        });
        both.or(one).or(other)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }
}

/// What has happened to a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Heard {
    /// It has been written to, and is still open.
    Writing,
    Written,
    Removed,
    /// Anything else, which leaves it open if it was.
    Touched,
}

#[derive(Clone, Copy, Default)]
pub struct Changed {
    /// None for a change that no tool call can have made.
    pub window: Option<Window>,
    /// It is another after each further write.
    pub version: u64,
    pub is_open: bool,
    /// A call is about to write it. What the user has in it must be known, however many others there are.
    pub is_named: bool,
}

/// A file as it was once read.
#[derive(Clone)]
pub struct Sighting {
    pub content: Content,
    pub head: Option<CommitId>,
    pub at: Time,
    pub window: Option<Window>,
    /// Its writer had not closed it.
    pub is_open: bool,
}

/// How far the watcher can be trusted with one worktree.
#[derive(Clone, Copy)]
struct Coverage {
    /// From this epoch on it hears of every change.
    watched_since: Option<Epoch>,
    /// Changes from this epoch on may have been missed, and only a sweep finds them.
    unswept_since: Option<Epoch>,
}

const UNWATCHED: Coverage = Coverage {
    watched_since: None,
    unswept_since: Some(0),
};

#[derive(Default)]
pub struct Unrecorded {
    changed: BTreeMap<RepoFile, Changed>,
    /// A sighting stays until it is in the ledger.
    sighted: BTreeMap<RepoFile, Vec<Sighting>>,
    /// Those of either kind that were last known to be removed.
    gone: BTreeSet<RepoFile>,
    coverage: BTreeMap<WorktreePath, Coverage>,
    version: u64,
}

impl Unrecorded {
    pub fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.sighted.is_empty()
    }

    pub fn has(&self, file: &RepoFile) -> bool {
        self.changed.contains_key(file) || self.sighted.contains_key(file)
    }

    /// Each file with the window of a change to it. A file may come more than once.
    pub fn all(&self) -> impl Iterator<Item = (&RepoFile, Option<Window>)> {
        let changed = self.changed.iter().map(|(file, one)| (file, one.window));
        let sighted = self.sighted.iter().flat_map(|(file, sightings)| {
            sightings
                .iter()
                .map(move |sighting| (file, sighting.window))
        });
        sighted.chain(changed)
    }

    pub fn changed(&self, file: &RepoFile) -> Option<Changed> {
        self.changed.get(file).copied()
    }

    pub fn changed_in(&self, worktree: &WorktreePath) -> impl Iterator<Item = &RepoFile> {
        let files = self.changed.range(worktree.file(RepoPath::top())..);
        files
            .map(|(file, _)| file)
            .take_while(move |file| file.worktree == *worktree)
    }

    /// When the file's first change that is not recorded was made. None for one from before any call.
    pub fn first_epoch_of(&self, file: &RepoFile) -> Option<Epoch> {
        let window = match self.sightings(file).first() {
            Some(sighting) => sighting.window,
            None => self.changed(file)?.window,
        };
        window.map(|window| window.first)
    }

    pub fn gone(&self) -> &BTreeSet<RepoFile> {
        &self.gone
    }

    /// The files that had gone when `file` came, in the order of their going. It may have gone again since.
    pub fn gone_before(&self, file: &RepoFile) -> Vec<RepoFile> {
        let last_seen = |file: &RepoFile| {
            let mut sightings = self.sightings(file).iter();
            Some(sightings.rfind(|one| one.content.mode.exists())?.at)
        };
        if !self.has(file) || (self.gone.contains(file) && last_seen(file).is_none()) {
            return Vec::new();
        }
        let mut gone = Vec::from_iter(&self.gone);
        gone.sort_by_cached_key(|other| last_seen(other));
        let earlier = gone.into_iter().take_while(|other| *other != file);
        earlier.cloned().collect()
    }

    pub fn note(&mut self, file: &RepoFile, window: Option<Window>, heard: Heard) {
        self.version += 1;
        let has_earlier_part = self
            .changed(file)
            .is_some_and(|earlier| earlier.window.is_none());
        let window = window.map(|window| Window {
            has_earlier_part: has_earlier_part || window.has_earlier_part,
            ..window
        });
        let changed = self.changed.entry(file.clone()).or_default();
        changed.window = Window::joined(changed.window, window);
        changed.version = self.version;
        changed.is_open = heard == Heard::Writing || (changed.is_open && heard == Heard::Touched);
        if heard == Heard::Removed {
            self.gone.insert(file.clone());
        } else {
            self.gone.remove(file);
        }
    }

    pub fn note_named(&mut self, file: &RepoFile) {
        if let Some(changed) = self.changed.get_mut(file) {
            changed.is_named = true;
        }
    }

    /// The change needs no record. False if the file has been written to or named since it was as `seen`.
    pub fn dismiss(&mut self, file: &RepoFile, seen: Changed) -> bool {
        let is_same = self
            .changed(file)
            .is_some_and(|now| (now.version, now.is_named) == (seen.version, seen.is_named));
        if is_same {
            self.changed.remove(file);
            self.forget_if_done(file);
        }
        is_same
    }

    pub fn add_sighting(&mut self, file: &RepoFile, mut sighting: Sighting) {
        self.changed.remove(file);
        let sightings = self.sighted.entry(file.clone()).or_default();
        if sightings.len() >= SIGHTINGS
            && let Some(replaced) = sightings.pop()
        {
            sighting.window = Window::joined(sighting.window, replaced.window);
        }
        sightings.push(sighting);
    }

    pub fn sightings(&self, file: &RepoFile) -> &[Sighting] {
        self.sighted.get(file).map_or(&[], Vec::as_slice)
    }

    /// The file's first sighting has been recorded.
    pub fn finish(&mut self, file: &RepoFile) {
        if let Some(sightings) = self.sighted.get_mut(file) {
            sightings.remove(0);
            if sightings.is_empty() {
                self.sighted.remove(file);
            }
        }
        self.forget_if_done(file);
    }

    fn forget_if_done(&mut self, file: &RepoFile) {
        if !self.has(file) {
            self.gone.remove(file);
        }
    }

    /// The earliest epoch in which a change may have been made that is not recorded.
    pub fn earliest(&self) -> Option<Epoch> {
        let unswept = self.coverage.values().filter_map(|one| one.unswept_since);
        let windows = self.all().filter_map(|(_, window)| window);
        windows.map(|window| window.first).chain(unswept).min()
    }

    /// True if the worktree is new here, and the watcher is to be told of it.
    pub fn want(&mut self, worktree: &WorktreePath) -> bool {
        let is_new = !self.coverage.contains_key(worktree);
        if is_new {
            self.coverage.insert(worktree.clone(), UNWATCHED);
        }
        is_new
    }

    pub fn forget_worktree(&mut self, worktree: &WorktreePath) {
        self.coverage.remove(worktree);
    }

    pub fn note_watched(&mut self, worktree: &WorktreePath, since: Epoch) {
        self.coverage
            .entry(worktree.clone())
            .or_insert(UNWATCHED)
            .watched_since = Some(since);
    }

    /// The watcher may have missed changes from this epoch on.
    pub fn note_missed(&mut self, worktree: &WorktreePath, since: Epoch) {
        let coverage = self.coverage.entry(worktree.clone()).or_insert(UNWATCHED);
        coverage.watched_since = None;
        coverage.unswept_since = Some(
            coverage
                .unswept_since
                .map_or(since, |known| known.min(since)),
        );
    }

    /// None while the watcher tells of every change.
    pub fn unswept_since(&self, worktree: &WorktreePath) -> Option<Epoch> {
        self.coverage
            .get(worktree)
            .unwrap_or(&UNWATCHED)
            .unswept_since
    }

    pub fn is_watched(&self, worktree: &WorktreePath) -> bool {
        self.coverage
            .get(worktree)
            .is_some_and(|coverage| coverage.watched_since.is_some())
    }

    /// The epochs, up to `now`, in which changes may have been made that neither the watcher nor a sweep has found.
    pub fn blind_spot(&self, worktree: &WorktreePath, now: Epoch) -> Option<Window> {
        let coverage = self.coverage.get(worktree).unwrap_or(&UNWATCHED);
        let (first, last) = (
            coverage.unswept_since?,
            coverage.watched_since.unwrap_or(now),
        );
        Some(Window {
            first,
            last: last.max(first),
            has_earlier_part: false,
        })
    }

    /// A sweep that began in this epoch has noted all that it found.
    pub fn note_swept(&mut self, worktree: &WorktreePath, began: Epoch) {
        if let Some(coverage) = self.coverage.get_mut(worktree) {
            let is_covered = coverage.watched_since.is_some_and(|since| since < began);
            let still_unswept = coverage.unswept_since.filter(|_| !is_covered);
            coverage.unswept_since = still_unswept.map(|since| since.max(began));
        }
    }
}

#[test]
fn only_a_sweep_that_began_under_the_watcher_ends_the_need_for_sweeps() {
    let (mut unrecorded, shop) = (Unrecorded::default(), crate::model::examples::shop());
    assert!(unrecorded.want(&shop));
    unrecorded.note_watched(&shop, 5);
    unrecorded.note_swept(&shop, 4);
    assert_eq!(unrecorded.unswept_since(&shop), Some(4));
    unrecorded.note_swept(&shop, 6);
    assert_eq!(unrecorded.unswept_since(&shop), None);
    unrecorded.note_missed(&shop, 8);
    unrecorded.note_swept(&shop, 9);
    assert_eq!(unrecorded.earliest(), Some(9));
}
