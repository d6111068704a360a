//! The parts of ownership's state, and the questions that take more than one of them.

use super::authors::Authors;
use super::calls::Calls;
use super::deeds::Deeds;
use super::departed::Departed;
use super::ledger::{Ledger, Loss, Stat};
use super::ledgers::Ledgers;
use super::passed_over::PassedOver;
use super::stashes::Stashes;
use super::touches::Touches;
use super::unrecorded::{Epoch, Heard, Unrecorded, Window};
use crate::model::table::Stored;
use jkz_proto::{RepoFile, RepoPath, SessionId, Time, WorktreePath};
use jkz_weave::lines::{AuthorId, Lines, joined};
use std::collections::{BTreeMap, BTreeSet};

/// A worktree gets no new ledgers past these counts: for the user's changes, and for those made during commands.
const USERS_LEDGERS: usize = 1000;
const LEDGERS: usize = 10_000;
/// The coarsest file systems stamp a change this much too early.
const STAMP_MILLIS: i64 = 2000;

#[derive(Default)]
pub struct Ownership {
    pub authors: Authors,
    pub ledgers: Ledgers,
    pub calls: Calls,
    pub unrecorded: Unrecorded,
    pub departed: Departed,
    pub deeds: Deeds,
    pub touches: Touches,
    pub stashes: Stashes,
    pub passed_over: PassedOver,
}

impl Ownership {
    pub fn tables(&mut self) -> [&mut dyn Stored; 8] {
        let [authors, waiting, doubts, counter] = self.authors.tables();
        [
            authors,
            waiting,
            doubts,
            counter,
            self.ledgers.table(),
            self.touches.table(),
            self.stashes.table(),
            self.deeds.table(),
        ]
    }

    pub fn reindex(&mut self) {
        self.ledgers.reindex();
        self.authors.reindex(self.ledgers.highest_author());
    }

    /// Each chat with changes in the file, with its lines and whether all of them were inferred.
    pub fn owners(&self, ledger: &Ledger) -> BTreeMap<&SessionId, Lines> {
        let mut owners: BTreeMap<&SessionId, Lines> = BTreeMap::new();
        for share in &ledger.shares {
            if let Some(session) = self.authors.holder(share.author) {
                let (lines, inferred) = owners.entry(session).or_insert((Vec::new(), true));
                *lines = joined([lines.as_slice(), &share.lines].concat());
                *inferred &= share.inferred;
            }
        }
        owners
    }

    pub fn owners_of(&self, file: &RepoFile) -> BTreeMap<&SessionId, Lines> {
        self.ledgers
            .get(file)
            .map(|ledger| self.owners(ledger))
            .unwrap_or_default()
    }

    /// The files in which the chat has changes.
    pub fn files_of(&self, session: &SessionId) -> impl Iterator<Item = &RepoFile> + use<'_> {
        self.authors
            .all_of(session)
            .iter()
            .flat_map(|&author| self.ledgers.files_of(author))
    }

    /// The files from which the chat's changes have vanished. This looks through all ledgers.
    pub fn files_lost_by<'a>(
        &'a self,
        session: &'a SessionId,
    ) -> impl Iterator<Item = &'a RepoFile> {
        let is_own = move |loss: &Loss| {
            !loss.quiet && self.authors.holder(loss.owner.author) == Some(session)
        };
        self.ledgers
            .all()
            .filter(move |(_, ledger)| ledger.losses.iter().any(is_own))
            .map(|(file, _)| file)
    }

    /// The files in which unconfirmed changes may be the chat's.
    pub fn files_doubted_of(
        &self,
        session: &SessionId,
    ) -> impl Iterator<Item = &RepoFile> + use<'_> {
        self.authors
            .doubts_of(session)
            .flat_map(|author| self.ledgers.files_of(author))
    }

    /// The files with changes that are not recorded yet, and that a call by an author that `counts` can have made.
    pub fn unrecorded_by(
        &self,
        counts: impl Fn(AuthorId) -> bool,
    ) -> impl Iterator<Item = &RepoFile> {
        let reported = self
            .calls
            .reported()
            .filter(|(_, session)| counts(self.authors.of(session)));
        let reported: Vec<&RepoFile> = reported.map(|(file, _)| file).collect();
        let changed = self
            .unrecorded
            .all()
            .filter(move |(file, window)| self.calls.authors_of(file, *window).any(&counts));
        reported.into_iter().chain(changed.map(|(file, _)| file))
    }

    /// The files of the chat's edits that are not recorded yet.
    pub fn edits_of<'a>(&'a self, session: &'a SessionId) -> impl Iterator<Item = &'a RepoFile> {
        let own = self.calls.reported().filter(move |(_, by)| *by == session);
        own.map(|(file, _)| file)
    }

    /// Whether a command by an author that `counts` may have changed `worktree` unheard, and no sweep has followed.
    pub fn is_unswept(&self, worktree: &WorktreePath, counts: impl Fn(AuthorId) -> bool) -> bool {
        let unheard = self.unrecorded.blind_spot(worktree, Epoch::MAX);
        unheard.is_some_and(|window| {
            self.calls
                .commands_in(worktree, window)
                .any(|(author, _)| counts(author))
        })
    }

    /// Whether the chat has uncommitted changes, or may have.
    pub fn may_have_changes(&self, session: &SessionId, worktree: &WorktreePath) -> bool {
        let is_own = |author| self.authors.holder(author) == Some(session);
        let mut files = self.files_of(session).chain(self.files_doubted_of(session));
        files.next().is_some()
            || self.unrecorded_by(is_own).next().is_some()
            || self.is_unswept(worktree, is_own)
    }

    /// The files under `folder` that have ledgers, or changes that are on their way there.
    pub fn known_under<'a>(&'a self, folder: &'a RepoFile) -> impl Iterator<Item = &'a RepoFile> {
        let recorded = self
            .ledgers
            .in_worktree(&folder.worktree)
            .map(|(file, _)| file);
        let all = recorded.chain(self.unrecorded.all().map(|(file, _)| file));
        all.filter(|file| file.worktree == folder.worktree && file.path.is_under(&folder.path))
    }

    /// Whether the file may get a ledger for a change in this window, or has one.
    pub fn has_room_for(&self, file: &RepoFile, window: Option<Window>) -> bool {
        let count = self.ledgers.count_in(&file.worktree);
        count < USERS_LEDGERS
            || self.ledgers.get(file).is_some()
            || (count < LEDGERS
                && (self.calls.authors_of(file, window).next().is_some()
                    || self.calls.aim_at(file)))
            || self.calls.reported().any(|(edited, _)| edited == file)
    }

    /// The file has this stat, which the record lacks though the watcher has not told of it.
    pub fn note_found(&mut self, file: &RepoFile, stat: Stat, now: Epoch) {
        let could_be_a_calls = |&window: &Window| {
            // A move leaves a file's time as it was, but a command names where it moves files to.
            let is_in_time = |(_, since): (_, Time)| {
                !stat.exists() || since <= stat.changed.time().plus(STAMP_MILLIS)
            };
            self.calls.aim_at(file)
                || self
                    .calls
                    .commands_in(&file.worktree, window)
                    .any(is_in_time)
        };
        let window = self
            .unrecorded
            .blind_spot(&file.worktree, now)
            .filter(could_be_a_calls);
        if window.is_some() || self.unrecorded.changed(file).is_none() {
            let heard = if stat.exists() {
                Heard::Touched
            } else {
                Heard::Removed
            };
            self.unrecorded.note(file, window, heard);
        }
    }

    /// The paths of the chat's changed files, whichever worktree they are in, in order.
    pub fn paths_of(&self, session: &SessionId, most: usize) -> Vec<RepoPath> {
        let paths: BTreeSet<&RepoPath> = self.files_of(session).map(|file| &file.path).collect();
        paths.into_iter().take(most).cloned().collect()
    }

    /// The chats that have changed `file` after `since`, committed or not, the latest first.
    pub fn touched_since(&self, file: &RepoFile, since: Time) -> Vec<&SessionId> {
        let mut seen = BTreeSet::new();
        let sessions = self
            .touches
            .since(file, since)
            .filter_map(|author| self.authors.holder(author));
        sessions.filter(|session| seen.insert(*session)).collect()
    }
}
