//! A file that goes and one that comes: a move or a copy keeps every owner, and so does a file that is written anew.

use super::disk::stat;
use super::file::Record;
use crate::model::news;
use crate::model::ownership::Ledger;
use crate::model::ownership::Loss;
use crate::model::ownership::Suspect;
use crate::model::ownership::{Departure, Opened, Sighting, Step};
use jkz_proto::RepoFile;
use jkz_proto::names::text_path;
use jkz_proto::{Result, Time};
use jkz_weave::evidence::sole;
use jkz_weave::lines::Owner;
use jkz_weave::lines::difference_of_alike;
use std::sync::Arc;

impl Record<'_> {
    /// The file that has gone, and that this one turns out to be.
    pub(super) fn origin_of(&self, known: &Opened, sighting: &Sighting) -> Option<Arc<Departure>> {
        let (file, new) = (self.file, &sighting.content);
        if !known.present.is_empty() || new.bytes.is_empty() || new.large {
            return None;
        }
        let (mut candidates, window) = self.hub.with(|state| {
            let (calls, departed) = (&state.ownership.calls, &state.ownership.departed);
            let window = sighting
                .window
                .map(|window| calls.with_its_way_here(file, window));
            (departed.candidates(file, new.bytes.len(), window), window)
        });
        // What a chat types is its own, however like another file it is.
        let is_typed = !candidates.is_empty()
            && self
                .suspects(&[file], sighting)
                .iter()
                .any(|one| one.edit.is_some());
        candidates.retain(|gone| {
            let was_here = gone
                .known
                .ledger
                .moved
                .as_ref()
                .is_some_and(|moved| moved.from == file.path);
            let has_moved = !stat(self.hub, &gone.file).exists()
                && (known.ledger.committed.is_none() || was_here);
            gone.file == *file || (has_moved && !is_typed)
        });
        Departure::find(candidates, file, &new.bytes, window)
    }

    /// The record that `origin` had, as this file's.
    pub(super) fn taken_over_from(
        &self,
        origin: &Departure,
        known: &Opened,
        sighting: &Sighting,
    ) -> Opened {
        let mut taken = if origin.file == *self.file {
            origin.known.clone()
        } else if known.ledger.committed.is_some() {
            origin.known.moved_back()
        } else {
            let suspects = self.suspects(&[self.file], sighting);
            let brings_it = |one: &&Suspect| {
                one.command
                    .as_ref()
                    .is_some_and(|account| account.source_of(self.file).is_some())
            };
            let bringer = sole(suspects.iter().filter(brings_it).map(|one| one.author));
            // A move that a stash has taken back and brought again is still its first mover's.
            let earlier = self.hub.with(|state| {
                state
                    .ownership
                    .deeds
                    .mover_to(self.file)
                    .map(|author| state.ownership.authors.current(author))
            });
            let mover = bringer.or(earlier).map(Owner::seen);
            origin.known.moved_from(
                &origin.file.path,
                mover.unwrap_or(origin.by),
                origin.is_copy,
            )
        };
        // The changes that had left it before it went can come back here.
        let is_here = origin.file == *self.file;
        taken.ledger.losses.retain(|_| !is_here && !origin.is_copy);
        taken.ledger.losses.extend(
            known
                .ledger
                .losses
                .iter()
                .filter(|loss| !is_here || loss.at != origin.at)
                .cloned(),
        );
        // All of its texts are stored afresh.
        taken.ledger.generation = 0;
        taken
    }

    /// The file has gone from `known` through `steps`, which were recorded at this time.
    pub(super) fn note_arrival_or_departure(
        &self,
        known: Opened,
        origin: Option<Arc<Departure>>,
        sighting: &Sighting,
        steps: &[Step],
        at: Time,
    ) {
        if let Some(first) = steps
            .first()
            .filter(|_| !known.ledger.present.mode.exists())
        {
            self.hub.with(|state| {
                state
                    .ownership
                    .deeds
                    .note_created(first.by.author, self.file.clone())
            });
        }
        let mover = known.ledger.mode_by.filter(|mover| {
            origin.is_some() && known.ledger.moved.is_some() && mover.author.is_a_chats()
        });
        if let Some(mover) = mover {
            self.hub.with(|state| {
                state.ownership.touches.add(self.file, mover.author, at);
                state
                    .ownership
                    .deeds
                    .note_moved(mover.author, self.file.clone());
            });
        }
        if let Some(origin) = origin.filter(|origin| !origin.is_copy) {
            // What seemed to be lost with it is not.
            let is_taken_along = |loss: &Loss| {
                origin.file != *self.file
                    && origin
                        .known
                        .ledger
                        .losses
                        .iter()
                        .any(|own| own.at == loss.at)
            };
            if let Some(left) = Record::try_lock(self.hub, &origin.file) {
                left.change(|ledger| {
                    ledger
                        .losses
                        .retain(|loss| loss.at != origin.at && !is_taken_along(loss))
                });
            }
            self.hub.with(|state| {
                let returned = Vec::from_iter(origin.known.authors());
                news::note_returned(state, &origin.file.path, &returned);
                for &author in returned.iter().filter(|author| author.is_a_chats()) {
                    state.ownership.touches.add(self.file, author, at);
                }
                state.ownership.departed.remove(&origin.file);
            });
        } else if !sighting.content.bytes.is_empty() {
            self.hub
                .with(|state| state.ownership.departed.remove(self.file));
        } else if let Some(last) = steps
            .last()
            .filter(|_| !known.present.is_empty() && !known.ledger.large)
        {
            // An edit may have been worked in on the way.
            let known = steps[..steps.len() - 1]
                .iter()
                .filter(|step| !step.content.bytes.is_empty())
                .fold(known, |known, step| {
                    known.changed_to(step.content.bytes.clone(), step.content.mode, step.by)
                });
            let departure = Departure {
                file: self.file.clone(),
                known,
                by: last.by,
                window: sighting.window,
                at,
                is_copy: false,
            };
            self.hub
                .with(|state| state.ownership.departed.add(departure));
        }
    }

    /// The committed file with others' changes that a command has copied to make this one.
    pub(super) fn copied_from(
        &self,
        known: &Opened,
        sighting: &Sighting,
    ) -> Result<Option<Arc<Departure>>> {
        if known.ledger.present.mode.exists() || known.ledger.committed.is_some() {
            return Ok(None);
        }
        for suspect in self.suspects(&[self.file], sighting) {
            let Some(path) = suspect
                .command
                .as_ref()
                .and_then(|account| account.source_of(self.file))
            else {
                continue;
            };
            let is_it = |(file, ledger): &(RepoFile, Ledger)| {
                file.on_disk() == text_path(&path) && ledger.committed.is_some()
            };
            let Some((file, ledger)) = self.named_by(&suspect).into_iter().find(is_it) else {
                continue;
            };
            let texts = self
                .text(ledger.base.text.as_ref())?
                .zip(self.text(ledger.present.text.as_ref())?);
            let source = texts.and_then(|(base, present)| Opened::new(ledger, base, present));
            if let Some(known) = source.filter(|source| {
                difference_of_alike(&source.present, &sighting.content.bytes).is_some()
            }) {
                let by = Owner::seen(suspect.author);
                return Ok(Some(Arc::new(Departure {
                    file,
                    known,
                    by,
                    window: None,
                    at: Time::default(),
                    is_copy: true,
                })));
            }
        }
        Ok(None)
    }
}
