//! Giving lines to their owners afterwards: on a late report, when a commit is undone, or by someone's word.

use super::file::{Record, checked_out};
use crate::model::ownership::encoding::as_bytes;
use crate::model::ownership::{Edit, Opened, Owners, Revision, Step};
use jkz_git::Reader;
use jkz_proto::{CommitId, FileMode, Result, Time};
use jkz_weave::lines::{AuthorId, Owner, Returning, merge_texts};

impl Record<'_> {
    /// The change of this edit was recorded before its report came. Its lines are its chat's, unless another has them.
    pub(super) fn reclaim_edit(&self, author: AuthorId, edit: &Edit) -> Result<()> {
        let (Some(known), Some(before)) = (self.open()?, edit.before()) else {
            return Ok(());
        };
        let without = as_bytes(before, &known.present);
        let with = edit
            .reported()
            .map_or(known.present.to_vec(), |[_, after]| {
                as_bytes(after, &known.present)
            });
        let author = self
            .hub
            .with(|state| state.ownership.authors.current(author));
        let owner = Owner::reported(author);
        let free = Vec::from_iter(
            known
                .authors()
                .into_iter()
                .filter(|other| !other.is_a_chats()),
        );
        if free.is_empty() {
            return Ok(());
        }
        let is_created = edit.report.as_ref().is_some_and(|report| report.created);
        let mode = known.ledger.present.mode;
        let modes = [if is_created { FileMode::Absent } else { mode }, mode];
        let mut revision = Revision::of(&known);
        revision.reclaim(
            &Returning {
                owner,
                without: &without,
                with: &with,
            },
            modes,
            &free,
        );
        self.install(revision.finish(Time::now()));
        self.follow_up(&without.into(), &[Step::new(known.content(), owner)]);
        Ok(())
    }

    /// The file's record as it is now, or that of an unchanged file.
    fn current(&self, reader: &Reader) -> Result<Opened> {
        self.refresh(reader)?;
        self.open_or_unchanged(reader, reader.head().commit.as_ref(), &[])
    }

    /// Whose the file's changes were in each of these commits, where git itself made it. None for one of which that is not known.
    fn owners_in(&self, reader: &Reader, commits: &[CommitId]) -> Result<Vec<Option<Owners>>> {
        let mut found = Vec::new();
        for commit in commits {
            let blob = self.entry_in(reader, Some(commit))?.map(|entry| entry.id);
            found.extend(self.hub.with(|state| {
                let owners = blob.and_then(|blob| state.ownership.deeds.owners_of_committed(&blob));
                state.branches.is_plain(commit).then(|| owners.cloned())
            }));
        }
        Ok(found)
    }

    /// `mover` has taken these commits of `author`'s, the newest first, off the branch. Their lines are their owners'
    /// again, or else a loss.
    pub fn reclaim_commit(
        &self,
        reader: &Reader,
        commits: &[CommitId],
        mut author: AuthorId,
        mover: AuthorId,
    ) -> Result<()> {
        let (Some(commit), Some(oldest)) = (commits.first(), commits.last()) else {
            return Ok(());
        };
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
        let plain = self.owners_in(reader, commits)?;
        let is_authors = |owner: Owner| {
            self.hub
                .with(|state| state.ownership.authors.current(owner.author))
                == author
        };
        let is_all_authors = |owners: &Owners| {
            owners
                .runs
                .iter()
                .filter_map(|(mark, _)| mark.owner())
                .all(is_authors)
        };
        // Git commits whatever is staged, so others' lines may have gone along.
        if !plain
            .iter()
            .all(|owners| owners.as_ref().is_some_and(is_all_authors))
            && author.is_a_chats()
        {
            if let [Some(owners)] = &plain[..]
                && let Some(earlier) =
                    Opened::with_owners(owners, without.bytes.clone(), with.bytes.clone())
                && known.present == with.bytes
            {
                self.adopt(known.with_owners_from(&earlier, &[AuthorId::NOBODY]), None);
                return Ok(());
            }
            author = self
                .hub
                .with(|state| state.ownership.authors.unconfirmed([author]));
        }
        let (owner, mut revision) = (Owner::reported(author), Revision::of(&known));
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

    /// Gives the changes in these lines to the authors that `transfer` names for their own. Where it names one for
    /// unconfirmed changes, those alone are meant. False if there are none.
    pub fn give(
        &self,
        reader: &Reader,
        lines: Option<(u32, u32)>,
        transfer: &dyn Fn(AuthorId) -> Option<AuthorId>,
    ) -> Result<bool> {
        self.refresh(reader)?;
        if self.ledger().is_none() {
            self.note_written(reader, Owner::NOBODY)?;
        }
        let Some(known) = self.open()? else {
            return Ok(false);
        };
        let mut revision = Revision::of(&known);
        let (unconfirmed, others): (Vec<_>, Vec<_>) = known
            .authors()
            .into_iter()
            .partition(|author| author.is_unconfirmed());
        let mut has_any = false;
        for authors in [unconfirmed, others] {
            for (from, author) in authors
                .into_iter()
                .filter_map(|from| Some((from, transfer(from)?)))
            {
                has_any |= revision.give(
                    lines,
                    |other| other == from,
                    Owner {
                        inferred: !author.is_a_chats(),
                        ..Owner::seen(author)
                    },
                );
            }
            if has_any {
                break;
            }
        }
        self.install(revision.finish(Time::now()));
        Ok(has_any)
    }
}
