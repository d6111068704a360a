//! Keeping lines their owners' where they come from elsewhere: from a moved file, from a commit that was undone, or
//! by someone's word.

use super::disk::stat;
use super::file::{Record, Refresh, checked_out};
use crate::model::news;
use crate::model::ownership::{
    Committed, Opened, PendingCallPolicy, Revision, Step, TextId, evidence,
};
use jkz_git::Reader;
use jkz_proto::{FileMode, RepoFile, Result, Time};
use jkz_weave::lines::{AuthorId, Owner, Returning, merge_texts};
use std::sync::Arc;

/// The two halves of a move are recorded within this time.
const MOVE_MILLIS: i64 = 15_000;

/// Another's change in the file that a new one was moved or copied from.
pub(super) struct Source {
    owner: Owner,
    without: Arc<[u8]>,
    with: Arc<[u8]>,
    mover: AuthorId,
}

impl Source {
    pub(super) fn reclaim_in(&self, revision: &mut Revision) {
        let modes = if self.without.is_empty() {
            [FileMode::Absent, FileMode::File]
        } else {
            [FileMode::File; 2]
        };
        revision.reclaim(
            &Returning {
                owner: self.owner,
                without: &self.without,
                with: &self.with,
            },
            modes,
            &[self.mover],
        );
    }
}

impl Record<'_> {
    pub(super) fn split_by_evidence(&self, before: &Arc<[u8]>, steps: &[Step]) -> Vec<Step> {
        let mut split: Vec<Step> = Vec::new();
        for step in steps {
            if step.suspects.len() < 2 {
                split.push(step.clone());
                continue;
            }
            let parts = evidence::split(
                split.last().map_or(before, |last| &last.content.bytes),
                step,
            );
            self.hub.with(|state| {
                let at = step
                    .content
                    .stat
                    .map_or(state.now, |stat| stat.changed.time());
                parts
                    .iter()
                    .for_each(|part| state.ownership.touches.add(self.file, part.by.author, at));
            });
            split.extend(parts);
        }
        split
    }

    /// A command has made this file. If it is a copy of another, or that one moved here, others' changes in that stay theirs.
    pub(super) fn sources_of_new_file(
        &self,
        known: &Opened,
        steps: &[Step],
    ) -> Result<Vec<Source>> {
        let is_new = |step: &&Step| {
            known.ledger.present.mode == FileMode::Absent
                && step.by.inferred
                && step.by != Owner::NOBODY
        };
        let Some((step, id)) = steps
            .first()
            .filter(is_new)
            .and_then(|step| Some((step, TextId::of(&step.content.bytes)?)))
        else {
            return Ok(Vec::new());
        };
        let (mover, mut sources) = (step.by.author, Vec::new());
        let (same, gone) = self.hub.with(|state| {
            let ownership = &state.ownership;
            let declared = ownership
                .spans
                .declared_lately(&self.file.worktree)
                .into_iter()
                .filter(|file| file != self.file);
            let others =
                declared.filter_map(|file| Some((ownership.ledgers.get(&file)?.clone(), file)));
            (
                ownership.ledgers.with_text(&id, self.file).cloned(),
                others.collect::<Vec<_>>(),
            )
        });
        let is_declared = || {
            self.hub.with(|state| {
                state
                    .ownership
                    .spans
                    .declared_lately(&self.file.worktree)
                    .contains(self.file)
            })
        };
        let moved = || {
            gone.into_iter()
                .rfind(|(_, file)| !stat(file).exists())
                .filter(|_| is_declared())
                .map(|(ledger, _)| ledger)
        };
        let Some(ledger) = same.or_else(moved) else {
            return Ok(sources);
        };
        for loss in ledger
            .losses
            .iter()
            .filter(|loss| Time::now().since(loss.at) < MOVE_MILLIS)
        {
            let texts = self
                .text(loss.without.text.as_ref())?
                .zip(self.text(loss.with.text.as_ref())?);
            sources.extend(texts.map(|(without, with)| Source {
                owner: loss.owner,
                without,
                with,
                mover,
            }));
        }
        let texts = self
            .text(ledger.base.text.as_ref())?
            .zip(self.text(ledger.present.text.as_ref())?);
        let Some(source) = texts.and_then(|(base, present)| Opened::new(ledger, base, present))
        else {
            return Ok(sources);
        };
        for share in source
            .ledger
            .shares
            .iter()
            .filter(|_| !source.present.is_empty())
        {
            let without = source
                .weave()
                .select(|author| author != share.author)
                .content()
                .into();
            let owner = Owner {
                author: share.author,
                inferred: share.inferred,
            };
            sources.push(Source {
                owner,
                without,
                with: source.present.clone(),
                mover,
            });
        }
        Ok(sources)
    }

    /// Changes have left the file. That is no harm if the user agreed to it, or if the file has only moved.
    pub(super) fn mark_expected_losses(&self, revision: &mut Revision, steps: &[Step]) {
        let Some(last) = steps.last() else { return };
        if !last.by.inferred
            && self
                .hub
                .with(|state| state.ownership.edits.take_agreed(self.file, last.by.author))
        {
            let losers = revision.note_agreed();
            self.hub.with(|state| {
                news::tell_of_overwrite(state, &self.file.path, last.by.author, &losers)
            });
        }
        if last.content.mode == FileMode::Absent {
            let targets = self
                .hub
                .with(|state| state.ownership.spans.declared_lately(&self.file.worktree));
            let holds = |file: &RepoFile, text: &[u8]| {
                let file = [
                    file.on_disk(),
                    file.on_disk().join(
                        self.file
                            .path
                            .as_str()
                            .rsplit('/')
                            .next()
                            .unwrap_or_default(),
                    ),
                ];
                file.iter().any(|file| {
                    jkz_system::files::read_regular(file, text.len() as u64)
                        .is_ok_and(|bytes| bytes == text)
                })
            };
            revision.note_moves(|text| targets.iter().any(|file| holds(file, text)));
        }
    }

    /// The file's record as it is now, or that of an unchanged file.
    fn current(&self, reader: &Reader) -> Result<Opened> {
        self.refresh(Refresh {
            policy: PendingCallPolicy::Dismiss,
            ..Refresh::with(reader)
        })?;
        if let Some(known) = self.open()? {
            return Ok(known);
        }
        let head = reader.head().commit;
        let entry = self.entry_in(reader, head.as_deref())?;
        let mut known = Opened::unchanged(&checked_out(reader, entry.as_ref(), &[])?);
        (known.ledger.head, known.ledger.committed) = (
            head,
            entry.map(|entry| Committed {
                mode: entry.mode,
                id: entry.id,
            }),
        );
        Ok(known)
    }

    /// `mover` has taken `author`'s commits from `oldest` to `commit` off the branch. Their lines are that chat's again, or else a loss.
    pub fn reclaim_commit(
        &self,
        reader: &Reader,
        [oldest, commit]: [&str; 2],
        author: AuthorId,
        mover: AuthorId,
    ) -> Result<()> {
        let known = self.current(reader)?;
        let content = |commit: Option<&str>| {
            checked_out(
                reader,
                self.entry_in(reader, commit)?.as_ref(),
                &known.present,
            )
        };
        let (without, with) = (
            content(reader.git().commit_of(&format!("{oldest}^")).as_deref())?,
            content(Some(commit))?,
        );
        let (owner, mut revision) = (
            Owner {
                author,
                inferred: false,
            },
            Revision::of(&known),
        );
        let change = Returning {
            owner,
            without: &without.bytes,
            with: &with.bytes,
        };
        let is_back = revision.reclaim(&change, [without.mode, with.mode], &[AuthorId::NOBODY]);
        let is_gone = || {
            merge_texts(&known.present, &without.bytes, &with.bytes)
                .is_some_and(|text| text != *known.present)
        };
        if !is_back && is_gone() {
            revision.note_dropped(owner, mover, without.clone(), with.clone());
        }
        self.install(revision.finish(Time::now()));
        Ok(())
    }

    /// Makes the changes in these lines `to`'s, where `may_take` allows that of their author. False if there are none.
    pub fn give(
        &self,
        reader: &Reader,
        lines: Option<(u32, u32)>,
        may_take: impl Fn(AuthorId) -> bool,
        to: AuthorId,
    ) -> Result<bool> {
        self.refresh(Refresh {
            policy: PendingCallPolicy::Dismiss,
            ..Refresh::with(reader)
        })?;
        if self.ledger().is_none() {
            self.give_all_to(reader, Owner::NOBODY)?;
        }
        let Some(known) = self.open()? else {
            return Ok(false);
        };
        let mut revision = Revision::of(&known);
        let has_any = revision.give(
            lines,
            may_take,
            Owner {
                author: to,
                inferred: false,
            },
        );
        self.install(revision.finish(Time::now()));
        Ok(has_any)
    }
}
