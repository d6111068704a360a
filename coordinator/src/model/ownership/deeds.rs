//! What has been done lately, besides changing lines.

use super::account::covers;
use super::ledger::Owners;
use crate::model::recent::push_bounded;
use crate::model::table::{Row, Single, Stored};
use jkz_proto::{RepoFile, SessionId, Time};
use jkz_weave::lines::AuthorId;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};

const KEPT: usize = 512;
/// A file's time may lag so far behind the clock.
const LAG_MILLIS: i64 = 10;

/// A command. Its end is None while it runs.
struct Run {
    session: SessionId,
    start: Time,
    end: Option<Time>,
    runs_git: bool,
}

/// The files, folders and patterns that a command has named as it changed the index.
type Indexed = VecDeque<(AuthorId, RepoFile)>;

impl Row for Indexed {
    const KEY: &str = "indexed";
}

#[derive(Default)]
pub struct Deeds {
    runs: VecDeque<Run>,
    /// The files and folders that a call has named and made, each with when such a call last ended.
    made: VecDeque<(SessionId, PathBuf, Time)>,
    /// The files, folders and patterns that a command has staged.
    staged: VecDeque<(AuthorId, RepoFile)>,
    indexed: Single<Indexed>,
    /// The files that were new with a change of this author's.
    created: VecDeque<(AuthorId, RepoFile)>,
    /// The places that files have been moved to.
    moved: VecDeque<(AuthorId, RepoFile)>,
    /// Whose a file's changes were as it was committed, by that blob.
    committed: VecDeque<(String, Owners)>,
}

impl Deeds {
    pub fn table(&mut self) -> &mut dyn Stored {
        &mut self.indexed
    }

    pub fn begin_command(&mut self, session: &SessionId, command: &str, start: Time) {
        let run = Run {
            session: session.clone(),
            start: start.plus(-LAG_MILLIS),
            end: None,
            runs_git: ["git", "jkz", "gh "]
                .iter()
                .any(|name| command.contains(name)),
        };
        push_bounded(&mut self.runs, KEPT, run);
    }

    pub fn end_commands(&mut self, session: &SessionId, at: Time) {
        for run in self.runs.iter_mut().filter(|run| run.session == *session) {
            run.end.get_or_insert(at);
        }
    }

    /// The chat's commands that were open at any time from the first of these to the last.
    fn runs_of(&self, session: &SessionId, [from, to]: [Time; 2]) -> impl Iterator<Item = &Run> {
        let runs = self.runs.iter().filter(move |run| run.session == *session);
        runs.filter(move |run| run.start <= to && run.end.is_none_or(|end| from <= end))
    }

    pub fn was_running(&self, session: &SessionId, times: [Time; 2]) -> bool {
        self.runs_of(session, times).next().is_some()
    }

    pub fn was_running_git(&self, session: &SessionId, times: [Time; 2]) -> bool {
        self.runs_of(session, times).any(|run| run.runs_git)
    }

    pub fn note_made(&mut self, session: &SessionId, path: PathBuf, until: Time) {
        self.made.retain(|(_, other, _)| *other != path);
        push_bounded(&mut self.made, KEPT, (session.clone(), path, until));
    }

    pub fn note_staged(&mut self, author: AuthorId, place: RepoFile) {
        push_bounded(&mut self.staged, KEPT, (author, place));
    }

    pub fn note_indexed(&mut self, author: AuthorId, place: RepoFile) {
        push_bounded(self.indexed.get_mut(), KEPT, (author, place));
    }

    /// Whether the last command that named the file so was one of these authors'.
    pub fn has_indexed(&self, authors: &[AuthorId], file: &RepoFile) -> bool {
        let last = self.indexed.iter().rfind(|(_, place)| covers(place, file));
        last.is_some_and(|(author, _)| authors.contains(author))
    }

    pub fn note_created(&mut self, author: AuthorId, file: RepoFile) {
        push_bounded(&mut self.created, KEPT, (author, file));
    }

    pub fn creator_of(&self, file: &RepoFile) -> Option<AuthorId> {
        let found = self.created.iter().rfind(|(_, created)| created == file);
        found.map(|(author, _)| *author)
    }

    pub fn note_moved(&mut self, author: AuthorId, to: RepoFile) {
        push_bounded(&mut self.moved, KEPT, (author, to));
    }

    pub fn mover_to(&self, file: &RepoFile) -> Option<AuthorId> {
        self.moved
            .iter()
            .rfind(|(_, to)| to == file)
            .map(|(author, _)| *author)
    }

    pub fn note_committed(&mut self, blob: &str, owners: Owners) {
        push_bounded(&mut self.committed, KEPT, (blob.to_owned(), owners));
    }

    pub fn owners_of_committed(&self, blob: &str) -> Option<&Owners> {
        self.committed
            .iter()
            .rfind(|(id, _)| id == blob)
            .map(|(_, owners)| owners)
    }

    /// Whether the chat has made the file or a folder above it, and nobody has `changed` it since.
    pub fn has_made(&self, session: &SessionId, path: &Path, changed: Time) -> bool {
        self.made.iter().any(|(maker, made, until)| {
            maker == session && path.starts_with(made) && changed <= *until
        })
    }

    pub fn has_staged(&self, authors: &[AuthorId], file: &RepoFile) -> bool {
        self.staged
            .iter()
            .any(|(author, place)| authors.contains(author) && covers(place, file))
    }
}
