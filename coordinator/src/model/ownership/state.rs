//! The parts of ownership's state, and the questions that take more than one of them.

use super::authors::Authors;
use super::evidence::Suspect;
use super::ledger::{Ledger, Loss};
use super::ledgers::Ledgers;
use super::passed_over::PassedOver;
use super::queue::EditQueue;
use super::spans::{Cause, PendingCallPolicy, Spans};
use super::stashes::Stashes;
use super::touches::Touches;
use crate::model::stamp::Stamp;
use crate::model::table::Stored;
use jkz_proto::{RepoFile, RepoPath, SessionId, Time, WorktreePath};
use jkz_weave::lines::{AuthorId, Lines, Owner, joined};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Ownership {
    pub authors: Authors,
    pub ledgers: Ledgers,
    pub spans: Spans,
    pub edits: EditQueue,
    pub touches: Touches,
    pub stashes: Stashes,
    pub passed_over: PassedOver,
}

impl Ownership {
    pub fn tables(&mut self) -> [&mut dyn Stored; 6] {
        let [authors, waiting, counter] = self.authors.tables();
        [
            authors,
            waiting,
            counter,
            self.ledgers.table(),
            self.touches.table(),
            self.stashes.table(),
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

    /// Whether the chat has uncommitted changes, or may have made some in `worktree` that are not recorded yet.
    pub fn may_have_changes(&self, session: &SessionId, worktree: &WorktreePath) -> bool {
        self.files_of(session)
            .chain(self.edits.files_of(session))
            .next()
            .is_some()
            || self.is_unscanned(session, worktree)
    }

    /// Whether a command of the chat's may have made changes that no scan has seen.
    pub fn is_unscanned(&self, session: &SessionId, worktree: &WorktreePath) -> bool {
        self.spans
            .unscanned_since(worktree, |author| {
                self.authors.holder(author) == Some(session)
            })
            .is_some()
    }

    /// The paths of those files, whichever worktree they are in, in order.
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

    /// Whose command changed `file` at this time.
    pub fn cause(&self, file: &RepoFile, at: Stamp, policy: PendingCallPolicy) -> Cause {
        self.spans
            .cause(file, at, policy, |author| self.authors.current(author))
    }

    /// The commands that may have changed `file` since it was `recorded`, unless there is no doubt of `by`. Where
    /// an earlier one has had a part in the change, `by` becomes nobody.
    pub fn suspects(
        &self,
        file: &RepoFile,
        recorded: Option<Stamp>,
        at: Stamp,
        by: &mut Owner,
    ) -> Vec<Suspect> {
        let (mut suspects, earlier) = self.spans.suspects(file, recorded, at);
        for suspect in &mut suspects {
            suspect.author = self.authors.current(suspect.author);
        }
        if earlier
            .into_iter()
            .any(|author| self.authors.current(author) != by.author)
        {
            *by = Owner::NOBODY;
        }
        if suspects.iter().all(|suspect| suspect.author == by.author) {
            Vec::new()
        } else {
            suspects
        }
    }

    /// The owner of a change that a command made at this time, noted as a touch. None while that cannot be said.
    pub fn infer_owner(
        &mut self,
        file: &RepoFile,
        at: Stamp,
        policy: PendingCallPolicy,
    ) -> Option<Owner> {
        let author = match self.cause(file, at, policy) {
            Cause::Unsettled => return None,
            Cause::Nobody => AuthorId::NOBODY,
            Cause::Chat(author) => {
                self.touches.add(file, author, at.time());
                author
            }
        };
        Some(Owner {
            author,
            inferred: true,
        })
    }

    /// Whether the file, whose text is `text`, may hold an edit that is not recorded yet, by a chat other than `except`.
    pub fn is_being_edited(
        &self,
        file: &RepoFile,
        except: Option<&SessionId>,
        text: &str,
        now: Stamp,
    ) -> bool {
        self.edits
            .of(file)
            .any(|edit| Some(&edit.session) != except)
            || self.spans.may_be_editing(file, except, text, now)
    }

    /// The author of another chat's edit that shows in `text` though it is not recorded yet. It is noted as overtaken.
    pub fn overtake(
        &mut self,
        file: &RepoFile,
        except: &SessionId,
        text: &str,
    ) -> Option<AuthorId> {
        let queued = self
            .edits
            .of(file)
            .filter(|edit| edit.after.as_deref() == Some(text));
        let queued = queued.map(|edit| (&edit.session, edit.author));
        let (other, author) = queued
            .chain(self.spans.edits_shown_in(file, text))
            .find(|(other, _)| *other != except)?;
        let other = other.clone();
        self.edits.note_overtaken(file, other);
        Some(self.authors.current(author))
    }
}
