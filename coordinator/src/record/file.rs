//! One file's record, under that file's lock: reading it, and keeping it in step with the disk and with HEAD.
//!
//! Objects and ignore rules are read in-process, so none of this starts git unless a filter makes the file.

use super::disk::{as_text, look, stat, time_of, with_endings_of};
use super::half_written::look_when_written;
use super::observation::{DiskObservation, UNOWNED_BYTES, steps_to};
use crate::hub::Hub;
use crate::hub::file_clock::roughly_now;
use crate::hub::file_locks::FileLock;
use crate::log::log;
use crate::model::outbox::Round;
use crate::model::ownership::{
    Committed, Content, Ledger, Opened, PendingCallPolicy, Revised, Revision, Step, TextId,
    TextsById, Version,
};
use crate::model::{continuing, news};
use jkz_git::{Entry, Reader};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::{CommitId, FileMode, RepoFile, Result, SessionId, Time};
use jkz_weave::lines::{AuthorId, Owner};
use std::sync::Arc;

/// A change that has left the disk is looked for in so many of the commits that HEAD has passed through.
const VISITED_COMMITS: usize = 8;

pub struct Record<'a> {
    pub(super) hub: &'a Hub,
    pub(super) file: &'a RepoFile,
    _lock: FileLock<'a>,
}

/// How to bring a ledger up to date.
#[derive(Clone, Copy)]
pub struct Refresh<'a> {
    pub reader: &'a Reader,
    /// An edit of this chat's that has not reported yet is not waited for.
    pub except: Option<&'a SessionId>,
    pub policy: PendingCallPolicy,
}

impl<'a> Refresh<'a> {
    pub fn with(reader: &'a Reader) -> Self {
        Self {
            reader,
            except: None,
            policy: PendingCallPolicy::Postpone,
        }
    }

    /// For a verdict on a call of `session`'s, which cannot wait.
    pub fn for_verdict(reader: &'a Reader, session: &'a SessionId) -> Self {
        Self {
            reader,
            except: Some(session),
            policy: PendingCallPolicy::Outweigh,
        }
    }
}

impl<'a> Record<'a> {
    /// The record as it stands. `edits::record_of` gives it with the reported edits worked in.
    pub(super) fn lock(hub: &'a Hub, file: &'a RepoFile) -> Self {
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

    /// Brings the ledger up to date with the disk and with HEAD, or begins one.
    pub fn refresh(&self, how: Refresh) -> Result<()> {
        let head = how.reader.head().commit;
        let on_disk = stat(self.file);
        let is_current = |ledger: &Ledger| ledger.is_current(on_disk, head.as_ref());
        if self.hub.with(|state| {
            state
                .ownership
                .ledgers
                .get(self.file)
                .is_some_and(is_current)
        }) {
            return Ok(());
        }
        let Some(content) = look_when_written(self.hub, self.file, how.policy) else {
            return Ok(());
        };
        let is_left_out = || {
            how.reader
                .staged(self.file.path.as_str())
                .is_ok_and(|staged| staged.is_some_and(|staged| staged.is_left_out))
        };
        if content.mode == FileMode::Absent && self.ledger().is_none() && is_left_out() {
            return Ok(());
        }
        let at = time_of(&content, self.file);
        let is_edited = self
            .hub
            .with(|state| state.ownership.spans.has_edit_of(self.file));
        let text = if is_edited {
            as_text(&content.bytes)
        } else {
            String::new()
        };
        let is_like_a_log = content.bytes.len() > UNOWNED_BYTES
            && how.reader.staged(self.file.path.as_str())?.is_none();
        let seen = DiskObservation {
            content,
            text,
            at,
            now: roughly_now(),
            is_like_a_log,
        };
        match self
            .hub
            .with(|state| steps_to(&mut state.ownership, self.file, seen, how))
        {
            Some(steps) => self.update(how.reader, head, &steps),
            None => Ok(()),
        }
    }

    /// Applies `steps`, and then moves the ledger onto the file as commit `head` has it.
    pub(super) fn update(
        &self,
        reader: &Reader,
        head: Option<CommitId>,
        steps: &[Step],
    ) -> Result<()> {
        let entry = self.entry_in(reader, head.as_deref())?;
        let committed = entry.as_ref().map(|entry| Committed {
            mode: entry.mode,
            id: entry.id.clone(),
        });
        if steps.is_empty()
            && self
                .ledger()
                .is_some_and(|ledger| ledger.committed == committed)
        {
            self.change(|ledger| ledger.head = head);
            return Ok(());
        }
        let known = self.open()?;
        let on_disk = steps
            .last()
            .map(|step| &step.content.bytes)
            .or(known.as_ref().map(|known| &known.present));
        let on_disk = on_disk.cloned().unwrap_or_default();
        let (known, new_base) = match known {
            Some(known) if known.ledger.committed == committed => (known, None),
            Some(known) => (known, Some(checked_out(reader, entry.as_ref(), &on_disk)?)),
            None => {
                let mut fresh = Opened::unchanged(&checked_out(reader, entry.as_ref(), &on_disk)?);
                fresh.ledger.head.clone_from(&head);
                fresh.ledger.losses = self
                    .ledger()
                    .map(|unreadable| unreadable.losses)
                    .unwrap_or_default();
                (fresh, None)
            }
        };

        let lost = self.lost_texts(&known.ledger, steps)?;
        let sources = self.sources_of_new_file(&known, steps)?;
        let suspects: Vec<AuthorId> = steps
            .iter()
            .flat_map(|step| &step.suspects)
            .map(|one| one.author)
            .collect();
        let steps = &self.split_by_evidence(&known.present, steps)[..];
        let mut revision = Revision::of(&known);
        revision.note_suspects(suspects.into_iter());
        for step in steps {
            revision.take_step(step, &lost);
            for ended in self
                .hub
                .with(|state| continuing::predecessors(state, &known.ledger, step.by.author))
            {
                if revision.continue_work(step, &ended) {
                    self.note_continued(step.by.author, ended.author);
                }
            }
        }
        for source in &sources {
            source.reclaim_in(&mut revision);
        }
        let reflog = reader.reflog_length();
        if revision.has_vanished() {
            self.mark_expected_losses(&mut revision, steps);
            let visited = reader.git().visited_since(known.ledger.reflog);
            let commits = visited.iter().rev().take(VISITED_COMMITS).chain(&head);
            for commit in commits.filter(|commit| Some(*commit) != known.ledger.head.as_ref()) {
                // The reflog may name a commit that has been pruned.
                let Ok(entry) = self.entry_in(reader, Some(commit)) else {
                    continue;
                };
                revision.note_commit(&checked_out(reader, entry.as_ref(), &known.present)?.bytes);
            }
        }
        if let Some(base) = &new_base {
            revision.rebase(base);
        }
        let mut revised = revision.finish(Time::now());
        revised.ledger.head = head;
        revised.ledger.committed = committed;
        if !steps.is_empty() {
            revised.ledger.reflog = reflog;
        }
        self.install(revised);
        self.follow_up(&known.present, steps);
        Ok(())
    }

    /// Makes the ledger what an operation has planned. With `discarded`, that owner's changes are kept as a loss.
    pub fn adopt(&self, mut after: Opened, discarded: Option<(Owner, &Opened)>) {
        let known = self.ledger().unwrap_or_default();
        let on_disk =
            look(self.file, FILE_BYTES).filter(|content| content.is_same(&after.content()));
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
        revised.ledger.generation = known.generation;
        revised.ledger.reflog = known.reflog;
        self.install(revised);
    }

    /// Takes the file as it is on disk for a change by `owner`.
    pub fn note_written(&self, reader: &Reader, owner: Owner) -> Result<()> {
        let Some(content) = look(self.file, FILE_BYTES) else {
            return Ok(());
        };
        self.update(reader, reader.head().commit, &[Step::new(content, owner)])
    }

    /// Starts the record afresh, with every change in the file as `owner`'s.
    pub fn give_all_to(&self, reader: &Reader, owner: Owner) -> Result<()> {
        self.change(|ledger| *ledger = Ledger::default());
        self.note_written(reader, owner)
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
        self.hub.with(|state| {
            let ownership = &mut state.ownership;
            if !ledger.is_empty()
                && !ownership
                    .ledgers
                    .get(self.file)
                    .is_some_and(Ledger::is_owned)
            {
                ledger.generation = ownership.authors.next_number();
            }
            ownership.ledgers.set(self.file, ledger, texts);
            news::tell_of_losses(state, &self.file.path, &victims, &returned);
            news::tell_culprits(state, &self.file.path, &culprits, &returned);
            if may_conflict || state.worktrees.is_in_conflict(&self.file.path) {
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
            let theirs = look(&worktree.file(self.file.path.clone()), FILE_BYTES);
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
        _ => match reader.checked_out(entry)? {
            converted if has_crlf(&converted) && !has_crlf(on_disk) && !on_disk.is_empty() => {
                reader.blob(&entry.id)?
            }
            // So does one with CRLF endings that git turns into LF.
            converted
                if has_crlf(on_disk)
                    && !has_crlf(&converted)
                    && !reader.has_filter(&entry.path)?
                    && !reader.is_stored_as_is(&entry.path, on_disk)? =>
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
