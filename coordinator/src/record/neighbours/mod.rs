//! News of neighbours' work, at the moment when a chat can still act on it: as it reads, as it edits, and as the base moves.

pub mod base;
pub mod clashes;
pub mod reading;

use crate::hub::Hub;
use crate::model::forks::Fork;
use crate::model::state::State;
use jkz_git::{Git, Reader};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::reply::ChatRef;
use jkz_proto::text::line;
use jkz_proto::{CommitId, RepoPath, Result, SessionId, Time, WorktreePath};
use jkz_weave::lines::is_binary;
use std::collections::BTreeSet;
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
            None => Arc::new(fork_of(hub, reader.git(), head)?),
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
        let starts = [self, other].map(|side| since(&side.fork.start));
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

fn fork_of(hub: &Hub, git: &Git, head: CommitId) -> Result<Fork> {
    let (own, mut bases) = (git.head().ref_name(), base::known(hub, git));
    bases.retain(|(name, _)| *name != own);
    let tips = Vec::from_iter(bases.iter().filter_map(|(name, _)| git.read_ref(name)));
    let start = git
        .call(&["merge-base", &head])
        .args(&tips)
        .commit()
        .unwrap_or(head.clone());
    let moved = hub.with(|state| state.forks.moved.clone());
    let ahead = moved.iter().rev().find_map(|name| {
        let tip = git
            .read_ref(name)
            .filter(|tip| !git.is_ancestor(tip, &head))?;
        Some((name, tip))
    });
    Ok(Fork {
        paths: changed_paths(git, &start, &head)?,
        behind: ahead
            .map(|(name, tip)| base::behind(git, name, [&start, &tip]))
            .transpose()?,
        head,
        start,
    })
}

fn changed_paths(git: &Git, old: &CommitId, new: &CommitId) -> Result<BTreeSet<RepoPath>> {
    if old == new {
        return Ok(BTreeSet::new());
    }
    let changed = git.differences(old, new)?.into_iter();
    Ok(changed
        .filter_map(|one| RepoPath::try_from(one.new.path).ok())
        .collect())
}

/// The live chats in `worktree` that have changed one of `paths`, or all of them if none has.
pub fn concerned(state: &State, worktree: &WorktreePath, paths: &[RepoPath]) -> Vec<ChatRef> {
    let touched = |path: &RepoPath| {
        state
            .ownership
            .touched_since(&worktree.file(path.clone()), Time::default())
    };
    let authors: Vec<&SessionId> = paths.iter().flat_map(touched).collect();
    let mut live = state.chats.live_in(worktree);
    if live.iter().any(|session| authors.contains(&session)) {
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
        let mut text = line(&String::from_utf8_lossy(row), 400);
        jkz_system::redact::text(&mut text);
        line(&text, 90)
    };
    texts.map(cleaned).collect()
}
