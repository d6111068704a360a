//! What a command takes from other files. It does not become that chat's by being copied.

use super::disk::stat;
use super::file::Record;
use crate::model::ownership::{Ledger, Opened, Suspect, Version};
use jkz_git::Reader;
use jkz_proto::RepoFile;
use jkz_proto::names::text_path;
use jkz_weave::lines::{AuthorId, diff, split};
use std::collections::HashSet;

/// Of the files that one command names, so many are read.
const NAMED_FILES: usize = 16;

impl Record<'_> {
    /// Whether the file at this whole path is outside the project, committed, or of the suspect's own making.
    pub(super) fn is_free(&self, reader: &Reader, source: &str, suspect: &Suspect) -> bool {
        let Some(source) = self
            .hub
            .project
            .locate(&text_path(source))
            .filter(|source| source.worktree == self.file.worktree)
        else {
            return true;
        };
        let is_there = stat(self.hub, &source).exists();
        let is_its_own = self.hub.with(|state| {
            let ownership = &state.ownership;
            let shares = ownership
                .ledgers
                .get(&source)
                .into_iter()
                .flat_map(|ledger| &ledger.shares);
            let mut writers = shares
                .filter(|_| is_there)
                .map(|share| share.author)
                .chain(ownership.deeds.creator_of(&source));
            writers.any(|author| ownership.authors.current(author) == suspect.author)
        });
        let is_committed = || {
            reader.head().commit.is_some_and(|head| {
                reader
                    .entry(&head, source.path.as_str())
                    .is_ok_and(|entry| entry.is_some())
            })
        };
        is_its_own
            || suspect
                .command
                .as_ref()
                .is_some_and(|account| account.creates(&source))
            || is_committed()
    }

    /// Whether this new file was the user's, with no record, until one of these commands moved it here.
    pub(super) fn is_users_file_moved(
        &self,
        reader: &Reader,
        suspects: &[Suspect],
        known: &Opened,
    ) -> bool {
        let has_moved_it = |suspect: &Suspect| {
            let whole = suspect.command.as_ref()?.source_of(self.file)?;
            let source = self.hub.project.locate(&text_path(&whole))?;
            let is_gone = !stat(self.hub, &source).exists()
                && !reader.is_ignored(source.path.as_str()).ok()?;
            Some(is_gone && !self.is_free(reader, &whole, suspect))
        };
        !known.ledger.present.mode.exists()
            && suspects
                .iter()
                .any(|suspect| has_moved_it(suspect) == Some(true))
    }

    /// The ledgers of the other files that the command names, and in which others have changes or have lost some.
    pub(super) fn named_by(&self, suspect: &Suspect) -> Vec<(RepoFile, Ledger)> {
        let Some(account) = &suspect.command else {
            return Vec::new();
        };
        let source = account
            .source_of(self.file)
            .map(|source| text_path(&source));
        self.hub.with(|state| {
            let is_anothers =
                |author: AuthorId| state.ownership.authors.current(author) != suspect.author;
            let ledgers = state
                .ownership
                .ledgers
                .in_worktree(&self.file.worktree)
                .filter(|(file, ledger)| {
                    let mut authors = ledger
                        .shares
                        .iter()
                        .map(|share| share.author)
                        .chain(ledger.losses.iter().map(|loss| loss.owner.author));
                    *file != self.file
                        && authors.any(is_anothers)
                        && (source == Some(file.on_disk()) || account.names(file))
                });
            ledgers
                .take(NAMED_FILES)
                .map(|(file, ledger)| (file.clone(), ledger.clone()))
                .collect()
        })
    }

    pub(super) fn others_lines(&self, suspect: &Suspect) -> HashSet<Vec<u8>> {
        let is_anothers = |author| {
            self.hub
                .with(|state| state.ownership.authors.current(author))
                != suspect.author
        };
        let text = |version: &Version| self.text(version.text.as_ref()).ok().flatten();
        let mut found = HashSet::new();
        let mut note_added = |without: &[u8], with: &[u8]| {
            let (old, new) = (split(without), split(with));
            let added = diff(&old, &new).into_iter().flat_map(|hunk| &new[hunk.new]);
            let telling =
                added.filter(|line| line.iter().any(u8::is_ascii_alphanumeric) || !line.is_ascii());
            found.extend(telling.map(|line| line.trim_ascii().to_vec()));
        };
        for (_, ledger) in self.named_by(suspect) {
            for loss in ledger
                .losses
                .iter()
                .filter(|loss| is_anothers(loss.owner.author) && !is_anothers(loss.by))
            {
                if let Some((without, with)) = text(&loss.without).zip(text(&loss.with)) {
                    note_added(&without, &with);
                }
            }
            let texts = text(&ledger.base).zip(text(&ledger.present));
            if let Some(source) =
                texts.and_then(|(base, present)| Opened::new(ledger, base, present))
            {
                let own: Vec<AuthorId> = source
                    .authors()
                    .into_iter()
                    .filter(|author| !is_anothers(*author))
                    .collect();
                note_added(
                    &source.selected(|author| own.contains(&author)).bytes,
                    &source.present,
                );
            }
        }
        found
    }
}
