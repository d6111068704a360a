//! Working changes into the ledgers: each state that a file was seen in, judged by the calls that can have led to it.

use super::disk::{look, stat};
use super::file::Record;
use super::sightings::{Demand, is_git_writing, sight};
use super::{places, upkeep};
use crate::hub::Hub;
use crate::log::log;
use crate::model::ownership::Stat;
use crate::model::ownership::encoding::to_disk;
use crate::model::state::State;
use jkz_git::Reader;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::{RepoFile, Result};
use jkz_weave::lines::AuthorId;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

/// The record is committed on the way when so much text waits in memory.
const UNWRITTEN_BYTES: usize = 4 << 20;
/// Of more than a few files, so many at a time are recorded under one reading of git's settings.
const FEW_FILES: usize = 32;
const BATCH_FILES: usize = 256;
/// A file that is being written is read so many times, this far apart, before it is taken as it is.
const READINGS: usize = 50;
const READING_PAUSE: Duration = Duration::from_millis(2);

/// Locks the file's record, and works in every change to it that has been heard of.
pub fn record_of<'a>(hub: &'a Hub, file: &'a RepoFile) -> Record<'a> {
    record_gone_before(hub, file);
    let record = Record::lock(hub, file);
    record.catch_up();
    record
}

/// A new file may be one that has gone from elsewhere, so those are recorded first.
fn record_gone_before(hub: &Hub, file: &RepoFile) {
    let gone = hub.with(|state| {
        let (unrecorded, ledger) = (
            &state.ownership.unrecorded,
            state.ownership.ledgers.get(file),
        );
        if ledger.is_some_and(|ledger| ledger.present.mode.exists()) {
            return Vec::new();
        }
        unrecorded.gone_before(file)
    });
    for file in &gone {
        Record::lock(hub, file).catch_up();
    }
}

/// Records every change so far, but for those that are still being written or whose reports are due.
pub fn record_all(hub: &Hub) {
    record_where(hub, |_| true, false).unwrap_or_else(log);
}

/// Records the changes so far to the files that `is_meant`. Unless `is_urgent`, it leaves what is better recorded later.
pub fn record_where(
    hub: &Hub,
    is_meant: impl Fn(&RepoFile) -> bool,
    is_urgent: bool,
) -> Result<()> {
    let began = hub.cookies.send();
    let is_heard = hub.cookies.wait_for(began);
    let files: Vec<RepoFile> = hub.with(|state| {
        let ownership = &state.ownership;
        let changed = ownership.unrecorded.all().map(|(file, _)| file);
        let all: BTreeSet<&RepoFile> = changed
            .chain(ownership.calls.reported().map(|(file, _)| file))
            .collect();
        let mut files = Vec::from_iter(all.into_iter().filter(|file| is_meant(file)).cloned());
        // A file may be a move or a copy of one that changed earlier.
        let unrecorded = &ownership.unrecorded;
        files.sort_by_cached_key(|file| {
            (
                !unrecorded.gone().contains(file),
                unrecorded.first_epoch_of(file),
                !ownership.calls.bring(file),
            )
        });
        files
    });
    let mut rest = &files[..];
    while !rest.is_empty() {
        let count = sight(hub, &rest[..rest.len().min(BATCH_FILES)], Demand::Closed);
        let batch = rest.split_off(..count).unwrap_or_default();
        for same_worktree in batch.chunk_by(|one, next| one.worktree == next.worktree) {
            record_batch(hub, same_worktree, is_urgent);
        }
        if hub.with(|state| state.ownership.ledgers.texts.unwritten_bytes()) > UNWRITTEN_BYTES {
            hub.commit()?;
            upkeep::keep_size_cap(hub)?;
        }
    }
    if is_heard {
        hub.with(|state| {
            let earliest = state.ownership.unrecorded.earliest();
            state
                .ownership
                .calls
                .forget_before(earliest.map_or(began, |earliest| earliest.min(began)));
        });
    }
    Ok(())
}

fn record_batch(hub: &Hub, files: &[RepoFile], is_urgent: bool) {
    let reader = hub.reader(&files[0].worktree);
    let frozen = reader
        .as_ref()
        .filter(|_| files.len() > FEW_FILES)
        .map(|reader| reader.frozen());
    // Git writes files before the index and HEAD that explain them. The end of its lock sets off another round.
    if !is_urgent && reader.as_deref().is_some_and(is_git_writing) {
        return;
    }
    for file in files {
        let is_due = hub.with(|state| {
            let ownership = &state.ownership;
            let mut sightings = ownership.unrecorded.sightings(file).iter();
            !sightings.any(|sighting| ownership.calls.awaits_report(file, sighting.window))
        });
        if !is_due && !is_urgent {
            continue;
        }
        record_gone_before(hub, file);
        let record = Record::lock(hub, file);
        record.take_sightings(frozen.as_ref().or(reader.as_deref()));
        let is_changed = hub.with(|state| state.ownership.unrecorded.has(file));
        if is_urgent || !is_changed {
            record.catch_up();
        }
    }
}

impl Record<'_> {
    /// Works in every change that has been heard of, and every edit that has been reported.
    pub fn catch_up(&self) {
        let (hub, file) = (self.hub, self.file);
        let (is_changed, is_edited) = hub.with(|state| {
            let ownership = &state.ownership;
            (
                ownership.unrecorded.has(file),
                ownership.calls.reported().any(|(edited, _)| edited == file),
            )
        });
        if !is_changed && !is_edited {
            return;
        }
        let reader = hub.reader(&file.worktree);
        if !is_changed {
            self.note_if_unheard();
        }
        self.sight_now();
        self.take_sightings(reader.as_deref());
        for (author, edit) in hub.with(|state| state.ownership.calls.reports_of(file)) {
            match &reader {
                Some(_) => self.reclaim_edit(author, &edit).unwrap_or_else(log),
                None => self.journal_without_git(author),
            }
            hub.with(|state| state.ownership.calls.finish_report(&edit));
        }
    }

    /// Notes a change that the watcher has not told of, if the file is not as its ledger has it.
    pub(super) fn note_if_unheard(&self) {
        let is_unheard = |state: &State, found: Stat| {
            let ledger = state.ownership.ledgers.get(self.file);
            ledger.and_then(|ledger| ledger.stat) != Some(found)
        };
        let found = stat(self.hub, self.file);
        if !self.hub.with(|state| is_unheard(state, found)) {
            return;
        }
        // What the watcher is about to tell of must not be taken for a change that it has missed.
        self.hub.cookies.catch_up();
        self.hub.with(|state| {
            if is_unheard(state, found) {
                state.ownership.note_found(self.file, found, state.epoch);
            }
        });
    }

    fn sight_now(&self) {
        let files = std::slice::from_ref(self.file);
        for reading in 1..=READINGS {
            sight(
                self.hub,
                files,
                if reading < READINGS {
                    Demand::Locked
                } else {
                    Demand::Any
                },
            );
            match self
                .hub
                .with(|state| state.ownership.unrecorded.changed(self.file))
            {
                Some(changed) if changed.is_open => std::thread::sleep(READING_PAUSE),
                Some(_) => {}
                None => return,
            }
        }
    }

    fn take_sightings(&self, reader: Option<&Reader>) {
        let first_two = || {
            self.hub.with(|state| {
                let sightings = state.ownership.unrecorded.sightings(self.file);
                Some((
                    sightings.first()?.clone(),
                    sightings.get(1).and_then(|next| next.window),
                ))
            })
        };
        while let Some((sighting, next)) = first_two() {
            // One that cannot be recorded must still leave the queue.
            let take =
                || reader.map_or(Ok(()), |reader| self.take_sighting(reader, &sighting, next));
            let recorded = catch_unwind(AssertUnwindSafe(take));
            self.hub
                .with(|state| state.ownership.unrecorded.finish(self.file));
            if let Ok(Err(cause)) = recorded {
                log(format_args!(
                    "cannot record the change to {}: {cause}",
                    self.file.path
                ));
            }
        }
    }

    fn journal_without_git(&self, author: AuthorId) {
        let session = self
            .hub
            .with(|state| state.ownership.authors.holder(author).cloned());
        if let Some((session, now)) = session.zip(look(self.hub, self.file, FILE_BYTES)) {
            let kept = places::record(self.file.path.as_str(), &to_disk(&now.bytes), &[], &[]);
            self.hub.recall(&session);
            self.hub
                .with(|state| *state.journals.get_mut(&session).edit_of(self.file) = kept);
        }
    }
}
