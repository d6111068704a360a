//! From one state that a file was seen in to the steps that its ledger takes.

use super::file::{Record, checked_out};
use crate::model::ownership::attribution::{Case, Part, attribute};
use crate::model::ownership::{Content, Ledger, Opened, Sighting, Step, Suspect, Window};
use jkz_git::Reader;
use jkz_proto::{RepoFile, Result};
use jkz_weave::lines::Owner;
use std::cell::LazyCell;

/// A larger untracked file that no call names is most often a log, and would be stored anew each time.
const LOG_BYTES: usize = 256 << 10;

impl Record<'_> {
    /// `next` is the window of the file's following change.
    pub(super) fn take_sighting(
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
        let origin = match self.origin_of(&known, sighting) {
            None => self.copied_from(&known, sighting)?,
            found => found,
        };
        let mut names = vec![self.file];
        if let Some(origin) = &origin {
            known = self.taken_over_from(origin, &known, sighting);
            names.extend(Some(&origin.file).filter(|file| *file != self.file));
        }
        let window = Window::joined(
            sighting.window,
            origin.as_ref().and_then(|origin| origin.window),
        );
        let names = &names[..];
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

            old: &known.content(),
            new,
            suspects: &suspects,
            go_on: &go_on,
            is_as_git_has_it: &|| *is_as_git_has_it,
            is_free: &|source, suspect| self.is_free(reader, source, suspect),
            others_lines: &|suspect| self.others_lines(suspect),
        });
        if self.is_users_file_moved(reader, &suspects, known) {
            finding.suspects.clear();
        }
        // Where the recorded texts are lost, whoever had lines in the file may still have.
        let unreadable = self.ledger().filter(|_| known.ledger.shares.is_empty());
        let earlier = unreadable
            .into_iter()
            .flat_map(|ledger| ledger.shares)
            .map(|share| share.author);
        finding
            .suspects
            .extend(earlier.filter(|author| author.is_a_chats()));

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
            for &number in &finding.spent {
                ownership.calls.note_spent(number, names);
            }
            // A file that is empty or still open is only on its way to what it is to be.
            for suspect in suspects
                .iter()
                .filter(|_| !sighting.is_open && !new.bytes.is_empty())
            {
                ownership.calls.note_change(suspect.number, self.file);
            }
            let step = |part: Part| {
                let by = part.by.unwrap_or_else(|| {
                    Owner::seen(
                        ownership
                            .authors
                            .unconfirmed(finding.suspects.iter().copied()),
                    )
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
}
