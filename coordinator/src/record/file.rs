//! One file's record, under that file's lock: reading it, and keeping it in step with the disk and with HEAD.
//!
//! Objects and ignore rules are read in-process, so none of this starts git unless a filter makes the file.

use super::disk::{look, stat};
use crate::hub::Hub;
use crate::hub::file_locks::FileLock;
use crate::log::log;
use crate::model::forks;
use crate::model::outbox::Round;
use crate::model::ownership::encoding::{to_disk, to_record, with_endings_of};
use crate::model::ownership::{
    Committed, Content, Ledger, Moved, Opened, Owners, Revised, Revision, Step, TextId, TextsById,
    Version,
};
use crate::model::{continuing, news};
use jkz_git::{Entry, Reader};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::reply::Lost;
use jkz_proto::{CommitId, FileMode, RepoFile, Result, Time};
use jkz_weave::lines::Owner;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A change that has left the disk is looked for in so many of the commits that HEAD has passed through.
const VISITED_COMMITS: usize = 8;

pub struct Record<'a> {
    pub hub: &'a Hub,
    pub(super) file: &'a RepoFile,
    _lock: FileLock<'a>,
}

impl<'a> Record<'a> {
    /// The record as it stands. `changes::record_of` gives it with the latest changes worked in.
    pub fn lock(hub: &'a Hub, file: &'a RepoFile) -> Self {
        Self {
            hub,
            file,
            _lock: hub.file_locks.lock(file),
        }
    }

    /// Likewise, or None if that would mean waiting.
    pub fn try_lock(hub: &'a Hub, file: &'a RepoFile) -> Option<Self> {
        Some(Self {
            hub,
            file,
            _lock: hub.file_locks.try_lock(file)?,
        })
    }

    /// The ledger, with each chat's lines under the one id that it writes with now.
    pub fn ledger(&self) -> Option<Ledger> {
        self.hub.with(|state| {
            let mut ledger = state.ownership.ledgers.get(self.file)?.clone();
            let current = |owner: Owner| Owner {
                author: state.ownership.authors.current(owner.author),
                ..owner
            };
            for (mark, _) in &mut ledger.runs {
                *mark = mark
                    .owner()
                    .map_or(*mark, |owner| mark.owned_by(current(owner)));
            }
            for loss in &mut ledger.losses {
                loss.owner = current(loss.owner);
            }
            for writer in &mut ledger.writers {
                *writer = state.ownership.authors.current(*writer);
            }
            ledger.mode_by = ledger.mode_by.map(current);
            Some(ledger)
        })
    }

    /// None if the text has been lost.
    pub fn text(&self, id: Option<&TextId>) -> Result<Option<Arc<[u8]>>> {
        let Some(id) = id else {
            return Ok(Some(Arc::default()));
        };
        match self
            .hub
            .with(|state| state.ownership.ledgers.texts.unwritten(id))
        {
            Some(text) => Ok(Some(text)),
            None => self.hub.versions.read(id),
        }
    }

    /// None if there is no ledger, or if its texts have been lost.
    pub fn open(&self) -> Result<Option<Opened>> {
        let Some(ledger) = self.ledger() else {
            return Ok(None);
        };
        let texts = self
            .text(ledger.base.text.as_ref())?
            .zip(self.text(ledger.present.text.as_ref())?);
        let opened = texts.and_then(|(base, present)| Opened::new(ledger, base, present));
        if opened.is_none() {
            log(format_args!(
                "the recorded versions of {} are lost, so its line owners start afresh",
                self.file.path
            ));
        }
        Ok(opened)
    }

    /// Changes the parts of the ledger that name no new text.
    pub fn change(&self, change: impl FnOnce(&mut Ledger)) {
        self.hub.with(|state| {
            let Some(mut ledger) = state.ownership.ledgers.get(self.file).cloned() else {
                return;
            };
            change(&mut ledger);
            state
                .ownership
                .ledgers
                .set(self.file, ledger, TextsById::new());
        });
    }

    /// The record, or else that of a file which is as the commit `head` has it.
    pub(super) fn open_or_unchanged(
        &self,
        reader: &Reader,
        head: Option<&CommitId>,
        on_disk: &[u8],
    ) -> Result<Opened> {
        if let Some(known) = self.open()? {
            return Ok(known);
        }
        let entry = self.entry_in(reader, head.map(|head| head.as_str()))?;
        let mut fresh = Opened::unchanged(&checked_out(reader, entry.as_ref(), on_disk)?);
        fresh.ledger.head = head.cloned();
        fresh.ledger.committed = entry.as_ref().and_then(Committed::of);
        fresh.ledger.losses = self
            .ledger()
            .map(|unreadable| unreadable.losses)
            .unwrap_or_default();
        Ok(fresh)
    }

    /// Brings the ledger up to date with the disk and with HEAD, or begins one.
    pub fn refresh(&self, reader: &Reader) -> Result<()> {
        self.note_if_unheard();
        self.catch_up();
        self.follow_head(reader)
    }

    /// Moves the ledger, if there is one, onto the file as HEAD has it.
    pub(super) fn follow_head(&self, reader: &Reader) -> Result<()> {
        let head = reader.head().commit;
        let is_behind = |ledger: &Ledger| ledger.head != head || ledger.moved.is_some();
        if !self.hub.with(|state| {
            state
                .ownership
                .ledgers
                .get(self.file)
                .is_some_and(is_behind)
        }) {
            return Ok(());
        }
        let ledger = self.ledger().unwrap_or_default();
        let (committed, moved) = self.basis(reader, head.as_deref(), &ledger)?;
        if (committed, moved) == (ledger.committed, ledger.moved) {
            if ledger.head != head {
                self.change(|ledger| ledger.head = head);
            }
            return Ok(());
        }
        let known = self.open_or_unchanged(reader, head.as_ref(), &[])?;
        self.update(reader, head, &known, &[]).map(drop)
    }

    /// What the commit has at this path, or else at the one that the file came from. A move follows the commits at its
    /// old path while that stays empty.
    fn basis(
        &self,
        reader: &Reader,
        head: Option<&str>,
        ledger: &Ledger,
    ) -> Result<(Option<Committed>, Option<Moved>)> {
        let committed = self
            .entry_in(reader, head)?
            .as_ref()
            .and_then(Committed::of);
        let (None, Some(head), Some(moved)) = (&committed, head, &ledger.moved) else {
            return Ok((committed, None));
        };
        let is_empty = !moved.is_copy
            && !stat(self.hub, &self.file.worktree.file(moved.from.clone())).exists();
        let there = reader
            .entry(head, moved.from.as_str())?
            .filter(|_| is_empty);
        let there = there.as_ref().and_then(Committed::of);
        Ok((
            None,
            Some(Moved {
                has_left: there.is_some(),
                committed: there.unwrap_or(moved.committed.clone()),
                ..moved.clone()
            }),
        ))
    }

    /// Takes `steps` from `known`, and then moves the ledger onto the file as commit `head` has it. Returns the time
    /// that its new losses have.
    pub(super) fn update(
        &self,
        reader: &Reader,
        head: Option<CommitId>,
        known: &Opened,
        steps: &[Step],
    ) -> Result<Time> {
        let last = steps
            .last()
            .map_or_else(|| known.content(), |step| step.content.clone());
        let (committed, mut moved) = self.basis(reader, head.as_deref(), &known.ledger)?;
        moved.take_if(|_| !last.mode.exists());
        let is_unmoored = known.ledger.moved.is_some() && moved.is_none() && committed.is_none();
        let known = &if is_unmoored {
            known.as_new_file()
        } else {
            known.clone()
        };
        let new_base = match &moved {
            _ if (&committed, &moved) == (&known.ledger.committed, &known.ledger.moved) => None,
            Some(Moved {
                from, committed, ..
            }) => Some(Content {
                mode: FileMode::Absent,
                ..checked_out(
                    reader,
                    Some(&Committed::entry(Some(committed), from)),
                    &last.bytes,
                )?
            }),
            None => Some(checked_out(
                reader,
                self.entry_in(reader, head.as_deref())?.as_ref(),
                &last.bytes,
            )?),
        };
        let lost = self.lost_texts(&known.ledger, steps)?;

        let mut revision = Revision::of(known);
        for step in steps {
            self.take_step(&mut revision, known, step, &lost);
        }
        if revision.has_vanished() {
            self.note_commits(reader, head.as_ref(), known, &mut revision)?;
        }
        if let Some(base) = &new_base {
            revision.rebase(base);
            if let Some(committed) = committed.as_ref().filter(|_| base.bytes == known.present) {
                let owners = Owners::of(&known.ledger);
                self.hub
                    .with(|state| state.ownership.deeds.note_committed(&committed.id, owners));
            }
        }
        let now = Time::now();
        let mut revised = revision.finish(now);
        let ledger = &mut revised.ledger;
        (ledger.head, ledger.committed, ledger.moved) = (head, committed, moved);
        if !steps.is_empty() {
            ledger.reflog = reader.reflog_length();
        }
        self.install(revised);
        self.follow_up(&known.present, steps);
        Ok(now)
    }

    fn take_step<'s>(
        &self,
        revision: &mut Revision<'s>,
        known: &Opened,
        step: &'s Step,
        lost: &TextsById,
    ) {
        let by = step.by.author;
        revision.take_step(step, lost);
        for ended in self
            .hub
            .with(|state| continuing::predecessors(state, &known.ledger, by))
        {
            if revision.continue_work(step, &ended) {
                self.note_continued(by, ended.author);
            }
        }
        if step.is_expected && !step.by.inferred {
            let losers = revision.overwritten_by(by);
            self.hub
                .with(|state| news::tell_of_overwrite(state, &self.file.path, by, &losers));
        }
    }

    /// Changes that have left the disk are not lost if a commit that HEAD has passed through holds them.
    fn note_commits(
        &self,
        reader: &Reader,
        head: Option<&CommitId>,
        known: &Opened,
        revision: &mut Revision,
    ) -> Result<()> {
        let visited = reader.git().visited_since(known.ledger.reflog);
        let commits = visited.iter().rev().take(VISITED_COMMITS).chain(head);
        for commit in commits.filter(|commit| Some(*commit) != known.ledger.head.as_ref()) {
            // The reflog may name a commit that has been pruned.
            if let Ok(entry) = self.entry_in(reader, Some(commit)) {
                revision.note_commit(&checked_out(reader, entry.as_ref(), &known.present)?.bytes);
            }
        }
        Ok(())
    }

    /// Makes the ledger what an operation has planned. With `discarded`, that owner's changes are kept as a loss.
    pub fn adopt(&self, mut after: Opened, discarded: Option<(Owner, &Opened)>) {
        let known = self.ledger().unwrap_or_default();
        let on_disk = look(self.hub, self.file, FILE_BYTES)
            .filter(|content| content.is_same(&after.content()));
        after.ledger.stat = on_disk.and_then(|content| content.stat);
        after.ledger.losses = known.losses;
        // All of its texts are stored afresh, and the next refresh compares it with HEAD.
        after.ledger.generation = 0;
        after.ledger.head = None;
        let mut revision = Revision::of(&after);
        if let Some((owner, before)) = discarded {
            revision.note_discarded(owner, before);
        }
        let mut revised = revision.finish(Time::now());

        revised.ledger.reflog = known.reflog;
        self.install(revised);
    }

    /// Takes the file as it is on disk for a change by `owner`.
    pub fn note_written(&self, reader: &Reader, owner: Owner) -> Result<()> {
        let Some(content) = look(self.hub, self.file, FILE_BYTES) else {
            return Ok(());
        };
        let head = reader.head().commit;
        let known = self.open_or_unchanged(reader, head.as_ref(), &content.bytes)?;
        self.update(reader, head, &known, &[Step::new(content, owner)])
            .map(drop)
    }

    /// Starts the record afresh. The file has got to what it is on disk by these steps, and then by the user's changes.
    pub fn start_with(&self, reader: &Reader, mut steps: Vec<Step>) -> Result<()> {
        self.change(|ledger| *ledger = Ledger::default());
        let Some(content) = look(self.hub, self.file, FILE_BYTES) else {
            return Ok(());
        };
        let head = reader.head().commit;
        let known = self.open_or_unchanged(reader, head.as_ref(), &content.bytes)?;
        steps.push(Step::new(
            content,
            Owner {
                inferred: false,
                ..Owner::NOBODY
            },
        ));
        self.update(reader, head, &known, &steps).map(drop)
    }

    pub(super) fn entry_in(&self, reader: &Reader, commit: Option<&str>) -> Result<Option<Entry>> {
        commit.map_or(Ok(None), |commit| {
            reader.entry(commit, self.file.path.as_str())
        })
    }

    /// The texts of the losses that one of `steps` may bring back.
    fn lost_texts(&self, ledger: &Ledger, steps: &[Step]) -> Result<TextsById> {
        let mut texts = TextsById::new();
        let losses = ledger
            .losses
            .iter()
            .filter(|loss| steps.iter().any(|step| step.may_bring_back(loss)));
        for id in losses.flat_map(|loss| loss.texts()) {
            texts.extend(self.text(Some(id))?.map(|text| (id.clone(), text)));
        }
        Ok(texts)
    }

    /// Puts the new ledger in the state, and tells those whom the change concerns.
    pub(super) fn install(
        &self,
        Revised {
            mut ledger,
            texts,
            victims,
            returned,
            culprits,
        }: Revised,
    ) {
        let may_conflict = self.may_conflict(&ledger.base);
        let losers = victims
            .iter()
            .chain(culprits.iter().map(|(_, owner)| owner));
        let lines = BTreeMap::from_iter(
            losers.map(|&owner| (owner, self.lost_lines(&ledger, &texts, owner))),
        );
        let lost = |owner| Lost {
            worktree: self.file.worktree.clone(),
            lines: lines.get(&owner).cloned().unwrap_or_default(),
        };
        self.hub.with(|state| {
            let ownership = &mut state.ownership;
            if !ledger.is_empty() {
                let earlier = ownership
                    .ledgers
                    .get(self.file)
                    .filter(|earlier| earlier.is_owned());
                let earlier = earlier.map(|earlier| earlier.generation);
                ledger.generation = earlier.unwrap_or_else(|| ownership.authors.next_number());
            }
            ownership.ledgers.set(self.file, ledger, texts);
            news::note_returned(state, &self.file.path, &returned);
            news::tell_of_losses(state, &self.file.path, &victims, &lost);
            news::tell_culprits(state, &self.file.path, &culprits, &lost);
            let fork = forks::current(state, &self.file.worktree);
            let is_behind = fork.is_some_and(|fork| !fork.behind.is_empty());
            if may_conflict || is_behind || state.worktrees.is_in_conflict(&self.file.path) {
                state.forks.unchecked.insert(self.file.clone());
                state.outbox.ask(Round::Predict);
            }
            state.outbox.redraw();
        });
    }

    /// Whether another live chat's worktree has this file other than as `base`. Only then can a change to it conflict.
    fn may_conflict(&self, base: &Version) -> bool {
        let mut others = self.hub.with(|state| state.chats.live_worktrees());
        others.remove(&self.file.worktree);
        others.iter().any(|worktree| {
            let theirs = look(self.hub, &worktree.file(self.file.path.clone()), FILE_BYTES);
            theirs.is_none_or(|theirs| TextId::of(&theirs.bytes) != base.text)
        })
    }
}

/// The file as a checkout writes it. `on_disk` is what the disk has now.
pub fn checked_out(reader: &Reader, committed: Option<&Entry>, on_disk: &[u8]) -> Result<Content> {
    let Some(entry) = committed else {
        return Ok(Content::default());
    };
    let has_crlf = |bytes: &[u8]| memchr::memmem::find(bytes, b"\r\n").is_some();
    let bytes = match entry.mode {
        _ if reader.is_larger(&entry.id, FILE_BYTES)? => {
            return Ok(Content::too_large(entry.mode, format_args!("{}", entry.id)));
        }
        FileMode::Link => reader.blob(&entry.id)?,
        // A file that was committed from this disk keeps its LF endings, whatever a checkout would write.
        _ => match to_record(reader.checked_out(entry)?) {
            converted if has_crlf(&converted) && !has_crlf(on_disk) && !on_disk.is_empty() => {
                to_record(reader.blob(&entry.id)?)
            }
            // So does one with CRLF endings that git turns into LF.
            converted
                if has_crlf(on_disk)
                    && !has_crlf(&converted)
                    && !reader.has_filter(&entry.path)?
                    && !reader.is_stored_as_is(&entry.path, &to_disk(on_disk))? =>
            {
                with_endings_of(on_disk, converted.into()).to_vec()
            }
            converted => converted,
        },
    };
    Ok(Content {
        mode: entry.mode,
        bytes: bytes.into(),
        ..Content::default()
    })
}
