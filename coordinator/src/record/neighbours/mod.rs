//! News of neighbours' work, at the moment when a chat can still act on it: as it reads, as it edits, and as the base moves.

pub mod base;
pub mod clashes;
mod fork;
pub mod reading;

use crate::hub::Hub;
use crate::model::forks::{self, Fork};
use crate::model::state::State;
use jkz_git::Reader;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::reply::ChatRef;
use jkz_proto::text::clip;
use jkz_proto::{CommitId, RepoPath, Result, SessionId, Time, WorktreePath};
use jkz_weave::lines::{AuthorId, is_binary};
use std::sync::Arc;

/// A notice shows so many lines of code.
const SHOWN_LINES: usize = 4;

/// The work of one worktree: its own commits, and its files on disk.
pub struct Side {
    pub worktree: WorktreePath,
    pub reader: Arc<Reader>,
    pub fork: Arc<Fork>,
}

impl Side {
    /// None while git is in the middle of a merge or a rebase there, since its files then hold others' work too.
    pub fn of(hub: &Hub, worktree: &WorktreePath) -> Result<Option<Self>> {
        let Some(reader) = hub
            .reader(worktree)
            .filter(|reader| reader.git().operation().is_none())
        else {
            return Ok(None);
        };
        let Some(head) = reader.head().commit else {
            return Ok(None);
        };
        let known = hub.with(|state| state.forks.by_worktree.get(worktree).cloned());
        let fork = match known.filter(|fork| fork.head == head) {
            Some(fork) => fork,
            None => Arc::new(fork::of(hub, &reader, worktree, head)?),
        };
        hub.with(|state| {
            state
                .forks
                .by_worktree
                .insert(worktree.clone(), fork.clone())
        });
        Ok(Some(Self {
            worktree: worktree.clone(),
            reader,
            fork,
        }))
    }

    /// The commit that both have, and for each the commit from which its changes are its own and news to the other.
    pub fn parting(&self, other: &Self) -> Option<(CommitId, [CommitId; 2])> {
        let git = self.reader.git();
        let shared = if self.fork.head == other.fork.head {
            self.fork.head.clone()
        } else {
            git.merge_base(&self.fork.head, &other.fork.head)?
        };
        let since = |start: &CommitId| {
            if *start == shared || git.is_ancestor(&shared, start) {
                start.clone()
            } else {
                shared.clone()
            }
        };
        let starts = [self, other].map(|side| since(side.fork.own_since()));
        Some((shared, starts))
    }

    /// Empty if it is missing.
    pub fn on_disk(&self, path: &RepoPath) -> Vec<u8> {
        jkz_system::files::read_regular(&self.worktree.file(path.clone()).on_disk(), FILE_BYTES)
            .unwrap_or_default()
    }

    pub fn at(&self, commit: &str, path: &RepoPath) -> Result<Vec<u8>> {
        match self.reader.entry(commit, path.as_str())? {
            Some(entry) if !self.reader.is_larger(&entry.id, FILE_BYTES)? => {
                self.reader.checked_out(&entry)
            }
            _ => Ok(Vec::new()),
        }
    }

    pub fn branch(&self) -> Option<String> {
        self.reader.head().branch
    }
}

/// The live chats in `worktree` that have changed one of `paths`, or all of them if none has and the changes are not the user's.
pub fn concerned(state: &State, worktree: &WorktreePath, paths: &[RepoPath]) -> Vec<ChatRef> {
    let touched = |path: &RepoPath| {
        state
            .ownership
            .touched_since(&worktree.file(path.clone()), Time::default())
    };
    let authors: Vec<&SessionId> = paths.iter().flat_map(touched).collect();
    let mut live = state.chats.live_in(worktree);
    let is_the_users = |path: &RepoPath| {
        let ledger = state.ownership.ledgers.get(&worktree.file(path.clone()));
        let is_committed =
            forks::current(state, worktree).is_none_or(|fork| fork.paths.contains(path));
        !is_committed
            && ledger.is_some_and(|ledger| {
                !ledger.shares.is_empty()
                    && ledger
                        .shares
                        .iter()
                        .all(|share| share.author == AuthorId::NOBODY)
            })
    };
    if live.iter().any(|session| authors.contains(&session))
        || (!paths.is_empty() && paths.iter().all(is_the_users))
    {
        live.retain(|session| authors.contains(&session));
    }
    live.iter()
        .map(|session| state.chats.chat_ref(session))
        .collect()
}

/// The first of these lines, for a notice. Notices are stored, so an encrypted file shows none.
pub fn shown<'a>(
    reader: &Reader,
    path: &RepoPath,
    lines: impl IntoIterator<Item = &'a [u8]>,
) -> Vec<String> {
    if reader.has_filter(path.as_str()).unwrap_or(true) {
        return Vec::new();
    }
    let texts = lines
        .into_iter()
        .filter(|row| !is_binary(row) && !row.trim_ascii().is_empty())
        .take(SHOWN_LINES);
    let cleaned = |row: &[u8]| {
        let mut text = clip(String::from_utf8_lossy(row).trim_end(), 400);
        jkz_system::redact::text(&mut text);
        // Its spacing stays, so that it can be copied.
        clip(
            &text.replace(|c: char| c.is_whitespace() && c != '\t', " "),
            90,
        )
    };
    texts.map(cleaned).collect()
}
