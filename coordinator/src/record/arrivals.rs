//! A file that goes and one that comes: a move or a copy keeps every owner, and so does a file that is written anew.

use super::disk::stat;
use super::file::Record;
use crate::model::news;
use crate::model::ownership::{Departure, Opened, Revision, Sighting, Step, TextId};
use jkz_proto::{FileMode, Result, Time};
use jkz_weave::evidence::sole;
use jkz_weave::lines::{AuthorId, Owner, Returning};
use std::sync::Arc;

impl Record<'_> {
    /// The file that has gone, and that this one turns out to be.
    pub(super) fn origin_of(&self, known: &Opened, sighting: &Sighting) -> Option<Arc<Departure>> {
        let (file, new) = (self.file, &sighting.content);
        if !known.present.is_empty() || new.bytes.is_empty() || new.large {
            return None;
        }
        let mut candidates = self.hub.with(|state| {
            state
                .ownership
                .departed
                .candidates(file, new.bytes.len(), sighting.window)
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
            let has_moved =
                !stat(&gone.file).exists() && (known.ledger.committed.is_none() || was_here);
            gone.file == *file || (has_moved && !is_typed)
        });
        Departure::find(candidates, file, &new.bytes, sighting.window)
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
            let bringers = suspects.iter().filter(|one| {
                one.command
                    .as_ref()
                    .is_some_and(|said| said.brings(self.file))
            });
            let bringer = sole(bringers.map(|one| one.author)).map(|author| Owner {
                author,
                inferred: true,
            });
            origin
                .known
                .moved_from(&origin.file.path, bringer.unwrap_or(origin.by))
        };
        let is_of_its_going = |at: Time| origin.file == *self.file && at == origin.at;
        taken.ledger.losses = known
            .ledger
            .losses
            .iter()
            .filter(|loss| !is_of_its_going(loss.at))
            .cloned()
            .collect();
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
        if let Some(origin) = origin {
            // What seemed to be lost with it is not.
            if let Some(left) = Record::try_lock(self.hub, &origin.file) {
                left.change(|ledger| ledger.losses.retain(|loss| loss.at != origin.at));
            }
            self.hub.with(|state| {
                let returned = Vec::from_iter(origin.known.authors());
                news::tell_of_losses(state, &origin.file.path, &[], &returned);
                news::tell_culprits(state, &origin.file.path, &[], &returned);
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
            let departure = Departure {
                file: self.file.clone(),
                known,
                by: last.by,
                window: sighting.window,
                at,
            };
            self.hub
                .with(|state| state.ownership.departed.add(departure));
        }
    }

    /// The record of the file that a command has copied to make this one.
    pub(super) fn copied_from(&self, known: &Opened, steps: &[Step]) -> Result<Option<Opened>> {
        let is_new = |step: &&Step| {
            known.present.is_empty() && step.by.inferred && step.by.author != AuthorId::NOBODY
        };
        let id = steps
            .last()
            .filter(is_new)
            .and_then(|step| TextId::of(&step.content.bytes));
        let source = id.and_then(|id| {
            self.hub
                .with(|state| state.ownership.ledgers.with_text(&id, self.file).cloned())
        });
        let Some(ledger) = source else {
            return Ok(None);
        };
        let texts = self
            .text(ledger.base.text.as_ref())?
            .zip(self.text(ledger.present.text.as_ref())?);
        Ok(texts.and_then(|(base, present)| Opened::new(ledger, base, present)))
    }
}

/// Gives others' changes in `source` back to them in its copy, where they are `copier`'s so far.
pub(super) fn keep_owners_of(source: &Opened, copier: AuthorId, revision: &mut Revision) {
    for share in &source.ledger.shares {
        let without = source
            .weave()
            .select(|author| author != share.author)
            .content();
        let first_mode = if without.is_empty() {
            FileMode::Absent
        } else {
            FileMode::File
        };
        let change = Returning {
            owner: Owner {
                author: share.author,
                inferred: share.inferred,
            },
            without: &without,
            with: &source.present,
        };
        revision.reclaim(&change, [first_mode, FileMode::File], &[copier]);
    }
}
