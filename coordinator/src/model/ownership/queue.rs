//! Edits that hooks have reported and that are not in their files' ledgers yet.

use crate::model::stamp::Stamp;
use jkz_proto::{RepoFile, SessionId};
use jkz_weave::lines::AuthorId;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// Past this many edits in the queue, new ones wait without their texts and are read from disk instead.
const EDITS_WITH_TEXTS: usize = 64;

pub struct Edit {
    pub session: SessionId,
    /// As it was then. The chat may hand its work on before this is recorded.
    pub author: AuthorId,
    pub created: bool,
    pub before: Option<String>,
    pub after: Option<String>,
    /// When the file had last changed before the edit.
    pub earlier: Option<Stamp>,
    /// What it was to make of `before`, where `after` was only read from the disk.
    pub meant: Option<String>,
    /// It was only announced, and may never have run.
    pub is_unreported: bool,
}

/// An edit stays here while it is being recorded, so that the guard knows to wait for its file.
#[derive(Default)]
pub struct EditQueue {
    by_file: BTreeMap<RepoFile, VecDeque<Edit>>,
    length: usize,
    /// Edits, by file and chat, whose result was recorded before their own report came.
    overtaken: BTreeSet<(RepoFile, SessionId)>,
    /// The files whose edit by this author was put to the user.
    agreed: BTreeSet<(RepoFile, AuthorId)>,
}

impl EditQueue {
    pub fn is_empty(&self) -> bool {
        self.by_file.is_empty()
    }

    pub fn files(&self) -> impl Iterator<Item = &RepoFile> {
        self.by_file.keys()
    }

    pub fn files_of(&self, session: &SessionId) -> impl Iterator<Item = &RepoFile> {
        self.files()
            .filter(move |file| self.of(file).any(|edit| edit.session == *session))
    }

    pub fn of(&self, file: &RepoFile) -> impl Iterator<Item = &Edit> {
        self.by_file.get(file).into_iter().flatten()
    }

    pub fn push(&mut self, file: &RepoFile, mut edit: Edit) {
        if self.length >= EDITS_WITH_TEXTS {
            edit.before = None;
            edit.after = None;
            edit.meant = None;
        }
        self.length += 1;
        self.by_file
            .entry(file.clone())
            .or_default()
            .push_back(edit);
    }

    /// The file's first edit. Its texts move out, and the rest stays until [`Self::finish`].
    pub fn begin(&mut self, file: &RepoFile) -> Option<Edit> {
        let edit = self.by_file.get_mut(file)?.front_mut()?;
        Some(Edit {
            session: edit.session.clone(),
            before: edit.before.take(),
            after: edit.after.take(),
            meant: edit.meant.take(),
            ..*edit
        })
    }

    pub fn finish(&mut self, file: &RepoFile) {
        let Some(edits) = self.by_file.get_mut(file) else {
            return;
        };
        edits.pop_front();
        self.length -= 1;
        if edits.is_empty() {
            self.by_file.remove(file);
        }
    }

    pub fn note_agreed(&mut self, file: &RepoFile, author: AuthorId) {
        self.agreed.insert((file.clone(), author));
    }

    pub fn take_agreed(&mut self, file: &RepoFile, author: AuthorId) -> bool {
        self.agreed.remove(&(file.clone(), author))
    }

    pub fn note_overtaken(&mut self, file: &RepoFile, session: SessionId) {
        self.overtaken.insert((file.clone(), session));
    }

    pub fn take_overtaken(&mut self, file: &RepoFile, session: &SessionId) -> bool {
        !self.overtaken.is_empty() && self.overtaken.remove(&(file.clone(), session.clone()))
    }

    /// The chat begins another edit of the file, so the report of one that was overtaken will never come.
    pub fn expect_new(&mut self, file: &RepoFile, session: &SessionId) {
        if !self.by_file.contains_key(file) {
            self.take_overtaken(file, session);
        }
    }
}
