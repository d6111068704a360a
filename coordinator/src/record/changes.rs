//! Working changes into the ledgers: each state that a file was seen in, judged by the calls that can have led to it.

use super::disk::{look, stat};
use super::file::{Record, checked_out};
use super::sightings::{Demand, sight};
use super::{places, upkeep};
use crate::hub::Hub;
use crate::log::log;
use crate::model::ownership::attribution::{Case, Part, attribute};
use crate::model::ownership::encoding::to_disk;
use crate::model::ownership::{Content, Ledger, Opened, Sighting, Step, Suspect, Window};
use jkz_git::Reader;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::text::fingerprint;
use jkz_proto::{RepoFile, Result};
use jkz_weave::lines::{AuthorId, Owner};
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

/// A larger untracked file that no call names is most often a log, and would be stored anew each time.
const LOG_BYTES: usize = 256 << 10;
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
        let may_be_new = unrecorded.has(file)
            && !unrecorded.gone().contains(file)
            && ledger.is_none_or(|ledger| !ledger.present.mode.exists());
        Vec::from_iter(unrecorded.gone().iter().take_while(|_| may_be_new).cloned())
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
        for (author, edit) in hub.with(|state| state.ownership.calls.take_reports(file)) {
            match &reader {
                Some(_) => self.reclaim_edit(author, &edit).unwrap_or_else(log),
                None => self.journal_without_git(author),
            }
        }
    }

    /// Notes a change that the watcher has not told of, if the file is not as its ledger has it.
    pub(super) fn note_if_unheard(&self) {
        let found = stat(self.file);
        self.hub.with(|state| {
            let known = state
                .ownership
                .ledgers
                .get(self.file)
                .and_then(|ledger| ledger.stat);
            if known != Some(found) {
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

    /// `next` is the window of the file's following change.
    fn take_sighting(
        &self,
        reader: &Reader,
        sighting: &Sighting,
        next: Option<Window>,
    ) -> Result<()> {
        if !self.is_recorded(reader, sighting)? {
            return Ok(());
        }
        let (head, new) = (sighting.head.clone(), &sighting.content);
        let mut known = self.open_or_unchanged(reader, head.as_ref(), &new.bytes)?;
        if known.content().is_same(new) {
            self.change(|ledger| ledger.stat = new.stat);
            return Ok(());
        }
        let origin = self.origin_of(&known, sighting);
        if let Some(origin) = &origin {
            known = self.taken_over_from(origin, &known, sighting);
        }
        let names: Vec<&RepoFile> = [Some(self.file), origin.as_ref().map(|origin| &origin.file)]
            .into_iter()
            .flatten()
            .collect();
        let names = if names.last() == Some(&self.file) {
            &names[..1]
        } else {
            &names[..]
        };
        let window = Window::joined(
            sighting.window,
            origin.as_ref().and_then(|origin| origin.window),
        );
        let steps = self.steps_to(
            reader,
            &known,
            &Sighting {
                window,
                ..sighting.clone()
            },
            names,
            next,
        );
        let at = self.update(reader, head, &known, &steps)?;
        self.note_arrival_or_departure(known, origin, sighting, &steps, at);
        Ok(())
    }

    /// Whether such a file has a ledger when it is changed.
    fn is_recorded(&self, reader: &Reader, Sighting { content, .. }: &Sighting) -> Result<bool> {
        let (file, path) = (self.file, self.file.path.as_str());
        // What git has come to ignore is not to be stored again.
        if reader.is_ignored(path)?
            && self
                .entry_in(reader, reader.head().commit.as_deref())?
                .is_none()
        {
            self.change(|ledger| *ledger = Ledger::default());
            return Ok(false);
        }
        if self
            .hub
            .with(|state| state.ownership.ledgers.get(file).is_some())
        {
            return Ok(true);
        }
        if !content.mode.exists() {
            return Ok(!reader
                .staged(path)?
                .is_some_and(|staged| staged.is_left_out));
        }
        let is_a_calls = || {
            self.hub.with(|state| {
                let ownership = &state.ownership;
                let is_new = ownership.passed_over.get(file).is_none();
                let window = ownership
                    .unrecorded
                    .sightings(file)
                    .first()
                    .and_then(|first| first.window);
                ownership.calls.aim_at(file)
                    || (is_new && ownership.calls.authors_of(file, window).next().is_some())
            })
        };
        if content.bytes.len() > LOG_BYTES && !is_a_calls() && reader.staged(path)?.is_none() {
            self.hub.with(|state| {
                state
                    .ownership
                    .passed_over
                    .add(file, content.stat.unwrap_or_default())
            });
            return Ok(false);
        }
        Ok(!content.bytes.is_empty() || !reader.git().is_placeholder(path))
    }

    /// The calls that can have made the change, each under the id that its chat writes with now.
    pub(super) fn suspects(&self, names: &[&RepoFile], sighting: &Sighting) -> Vec<Suspect> {
        self.hub.with(|state| {
            let ownership = &state.ownership;
            let is_known = ownership.passed_over.get(self.file).is_none();
            let mut suspects = ownership
                .calls
                .suspects(names, sighting.window, sighting.at);
            for suspect in &mut suspects {
                suspect.author = ownership.authors.current(suspect.author);
                suspect.saw_it_begin &= is_known;
            }
            suspects
        })
    }

    fn steps_to(
        &self,
        reader: &Reader,
        known: &Opened,
        sighting: &Sighting,
        names: &[&RepoFile],
        next: Option<Window>,
    ) -> Vec<Step> {
        let (suspects, new) = (self.suspects(names, sighting), &sighting.content);
        let later = Sighting {
            window: next,
            ..sighting.clone()
        };
        let go_on: Vec<u64> = self
            .suspects(names, &later)
            .iter()
            .map(|suspect| suspect.number)
            .collect();
        let is_as_git_has_it =
            LazyCell::new(|| self.is_as_git_has_it(reader, new).unwrap_or(false));
        let mut finding = attribute(&Case {
            names,
            committed: &known.base,
            old: &known.content(),
            new,
            suspects: &suspects,
            go_on: &go_on,
            is_as_git_has_it: &|| *is_as_git_has_it,
        });
        // Where the recorded texts are lost, whoever had lines in the file may still have.
        let unreadable = self.ledger().filter(|_| known.ledger.shares.is_empty());
        let earlier = unreadable
            .into_iter()
            .flat_map(|ledger| ledger.shares)
            .map(|share| share.author);
        finding
            .suspects
            .extend(earlier.filter(|author| author.is_a_chats()));
        let mark = fingerprint(&known.present);
        let stashes = |by: Owner| {
            let own = suspects
                .iter()
                .filter(|suspect| suspect.author == by.author);
            own.filter_map(|suspect| suspect.command.as_ref())
                .any(|account| account.stashes())
        };
        self.hub.with(|state| {
            let ownership = &mut state.ownership;
            ownership.passed_over.remove(self.file);
            for &number in finding
                .spent
                .iter()
                .filter(|_| !sighting.is_open && !new.bytes.is_empty())
            {
                ownership.calls.note_spent(number, names);
            }
            for suspect in suspects.iter().filter(|suspect| suspect.command.is_some()) {
                if finding
                    .parts
                    .iter()
                    .any(|part| part.by.is_some_and(|by| by.author == suspect.author))
                {
                    ownership.calls.note_wrote(suspect.number, self.file, mark);
                }
            }
            let step = |part: Part| {
                let by = part.by.unwrap_or_else(|| Owner {
                    author: ownership
                        .authors
                        .unconfirmed(finding.suspects.iter().copied()),
                    inferred: true,
                });
                let changed = new
                    .stat
                    .filter(|stat| stat.exists())
                    .map(|stat| stat.changed.time());
                if by.author.is_a_chats() {
                    ownership.touches.add(
                        self.file,
                        by.author,
                        changed.map_or(sighting.at, |at| at.min(sighting.at)),
                    );
                }
                Step {
                    content: part.content,
                    by,
                    suspects: finding.suspects.clone(),
                    is_expected: part.is_agreed || stashes(by),
                }
            };
            finding.parts.into_iter().map(step).collect()
        })
    }

    fn is_as_git_has_it(&self, reader: &Reader, content: &Content) -> Result<bool> {
        let staged = reader.staged(self.file.path.as_str())?;
        if staged.as_ref().is_some_and(|staged| staged.unmerged) {
            return Ok(true);
        }
        let committed = self.entry_in(reader, reader.git().head().commit.as_deref())?;
        // Git has no part in the removal of a file that it never knew.
        if staged.is_none() && committed.is_none() {
            return Ok(self
                .ledger()
                .is_some_and(|ledger| ledger.committed.is_some())
                && !content.mode.exists());
        }
        for entry in [staged.map(|staged| staged.entry), committed] {
            if checked_out(reader, entry.as_ref(), &content.bytes)?.is_same(content) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn journal_without_git(&self, author: AuthorId) {
        let session = self
            .hub
            .with(|state| state.ownership.authors.holder(author).cloned());
        if let Some((session, now)) = session.zip(look(self.file, FILE_BYTES)) {
            let kept = places::record(self.file.path.as_str(), &to_disk(&now.bytes), &[], &[]);
            self.hub.recall(&session);
            self.hub
                .with(|state| *state.journals.get_mut(&session).edit_of(self.file) = kept);
        }
    }
}
