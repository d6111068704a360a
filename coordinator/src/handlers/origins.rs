//! Answering why a line is there.

use crate::hub::stored::stored;
use crate::hub::{Hub, RequestContext};
use crate::model::handoffs::TurnOwner;
use crate::model::state::State;
use crate::record::changes::record_of;
use crate::record::disk::look;
use crate::record::origins::{Prints, Written, written_in};
use jkz_git::{Blamed, Reader};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::record::Turn;
use jkz_proto::reply::{Origin, Origins};
use jkz_proto::request::{Answer, Why};
use jkz_proto::text::clip;
use jkz_proto::{ChatName, CommitId, Refusal, RepoFile, Result, SessionId, Time};
use jkz_weave::lines::joined;
use std::collections::{BTreeMap, HashSet};

/// A commit's time counts whole seconds.
const SECOND: i64 = 1000;
const REQUEST_CHARS: usize = 2000;

/// A chat and the turn that asked for its lines.
type Source = (SessionId, Option<u32>);
type Records = Vec<(Written, HashSet<u32>)>;

impl Answer<Why> for RequestContext<'_> {
    fn answer(&self, Why { path, line }: Why) -> Result<Origins> {
        let hub = self.hub;
        let file = self.caller.worktree.file(path.clone());
        let reader = hub.require_reader(&file.worktree)?;
        let present = match look(hub, &file, FILE_BYTES) {
            Some(content) if content.stat.is_some_and(|stat| stat.exists()) => {
                Prints::of(&content.bytes)
            }
            _ => return Err(Refusal::NoSuchFile { path }.into()),
        };
        let count = present.count() as u32;
        if line.is_some_and(|line| line == 0 || line > count) {
            return Err(Refusal::NoSuchLine { path, lines: count }.into());
        }
        if !reader.is_ignored(path.as_str())? {
            record_of(hub, &file).refresh(&reader)?;
        }
        let blamed = reader.git().blame(path.as_str(), line);
        let mut found = committed(hub, &reader, &file, &blamed, &present)?;
        let is_committed: HashSet<u32> = blamed.iter().map(|one| one.line).collect();
        let asked = line.map_or(1..=count, |line| line..=line);
        found.extend(uncommitted(
            hub,
            &file,
            asked.filter(|line| !is_committed.contains(line)),
            &present,
        )?);

        let chats = group_by_source(hub, found);
        let commit = match (line, blamed.first()) {
            (Some(_), Some(blamed)) => Some(blamed.commit.clone()),
            _ => None,
        };
        let committed_by = commit
            .as_ref()
            .and_then(|commit| hub.with(|state| committer(state, commit)));
        Ok(Origins {
            chats,
            commit,
            committed_by,
        })
    }
}

/// One origin for each chat and turn, in the order of their lines.
fn group_by_source(hub: &Hub, lines: impl IntoIterator<Item = (u32, Source)>) -> Vec<Origin> {
    let mut by_source: BTreeMap<Source, Vec<(u32, u32)>> = BTreeMap::new();
    for (line, source) in lines {
        by_source.entry(source).or_default().push((line, line));
    }
    let mut origins = Vec::new();
    for (source, lines) in by_source {
        origins.push(origin(hub, source, joined(lines)));
    }
    origins.sort_by(|one, other| one.lines.cmp(&other.lines));
    origins
}

/// The chat that made the commit, or that has taken over from that one.
fn committer(state: &State, commit: &CommitId) -> Option<ChatName> {
    let author = state.branches.author_of(commit)?;
    let session = state.ownership.authors.holder(author)?;
    Some(state.chats.name_of(session))
}

/// What the chats that are still known wrote under these names.
fn records(hub: &Hub, paths: [&str; 2]) -> Result<Records> {
    let mut rows = written_in(hub, paths[0])?;
    if paths[1] != paths[0] {
        rows.extend(written_in(hub, paths[1])?);
    }
    hub.with(|state| rows.retain(|row| state.chats.get(&row.session).is_some()));
    Ok(rows
        .into_iter()
        .map(|mut row| (row.prints.drain(..).collect(), row))
        .map(|(set, row)| (row, set))
        .collect())
}

/// The surest record from before this commit, made at `until`. Of equally sure ones, the latest.
fn surest(
    records: &Records,
    (until, commit): (Time, &str),
    sureness: impl Fn(&HashSet<u32>) -> usize,
) -> Option<Source> {
    let rated = records
        .iter()
        .filter(|(row, _)| row.since <= until && row.head.as_deref() != Some(commit))
        .map(|(row, prints)| (sureness(prints), row));
    let (_, row) = rated
        .filter(|(sure, _)| *sure > 0)
        .max_by_key(|(sure, row)| (*sure, row.since))?;
    Some((row.session.clone(), row.turn))
}

/// A line is compared as its commit has it, and as it is now: neighbours' lines may have stood beside it when written.
fn committed(
    hub: &Hub,
    reader: &Reader,
    file: &RepoFile,
    blamed: &[Blamed],
    present: &Prints,
) -> Result<Vec<(u32, Source)>> {
    let mut by_commit: BTreeMap<(&str, &str), Vec<&Blamed>> = BTreeMap::new();
    blamed.iter().for_each(|one| {
        by_commit
            .entry((&one.path, &one.commit))
            .or_default()
            .push(one)
    });
    let (mut found, mut by_path) = (Vec::new(), BTreeMap::new());
    for ((path, commit), lines) in by_commit {
        if !by_path.contains_key(path) {
            by_path.insert(path, records(hub, [path, file.path.as_str()])?);
        }
        let (records, until) = (&by_path[path], Time((lines[0].seconds + 1) * SECOND));
        if records.iter().all(|(row, _)| row.since > until) {
            continue;
        }
        let Some(entry) = reader.entry(commit, path)? else {
            continue;
        };
        let then = Prints::of(&reader.blob(&entry.id)?);
        let (as_then, as_now) = (then.matcher(), present.matcher());
        for one in lines {
            let sureness = |prints: &_| {
                as_then(one.line_there as usize - 1, prints)
                    .max(as_now(one.line as usize - 1, prints))
            };
            found.extend(
                surest(records, (until, commit), sureness).map(|source| (one.line, source)),
            );
        }
    }
    Ok(found)
}

/// The ledger says whether a line is a chat's. The record says which chat wrote it, before any handoff, and why.
fn uncommitted(
    hub: &Hub,
    file: &RepoFile,
    lines: impl Iterator<Item = u32>,
    present: &Prints,
) -> Result<Vec<(u32, Source)>> {
    let (records, sureness) = (records(hub, [file.path.as_str(); 2])?, present.matcher());
    let owners: Vec<_> = hub.with(|state| {
        state
            .ownership
            .owners_of(file)
            .into_iter()
            .map(|(session, (ranges, _))| (session.clone(), ranges))
            .collect()
    });
    let mut found = Vec::new();
    for line in lines {
        let has_line = |ranges: &[(u32, u32)]| {
            ranges
                .iter()
                .any(|(first, last)| (first..=last).contains(&&line))
        };
        let holders: Vec<&SessionId> = owners
            .iter()
            .filter(|(_, ranges)| has_line(ranges))
            .map(|(chat, _)| chat)
            .collect();
        let writer = surest(&records, (Time(i64::MAX), ""), |prints| {
            sureness(line as usize - 1, prints)
        });
        for &holder in &holders {
            let own = writer
                .clone()
                .filter(|(chat, _)| holders.len() == 1 || chat == holder);
            let last_turn = || {
                records
                    .iter()
                    .filter(|(row, _)| row.session == *holder)
                    .filter_map(|(row, _)| row.turn)
                    .max()
            };
            found.push((line, own.unwrap_or_else(|| (holder.clone(), last_turn()))));
        }
    }
    Ok(found)
}

fn origin(hub: &Hub, (session, turn): Source, lines: Vec<(u32, u32)>) -> Origin {
    let turn: Option<Turn> =
        turn.and_then(|turn| hub.store.get(&TurnOwner::Chat(session.clone()).key(turn)));
    let (chat, token) = hub.with(|state| {
        let lineage = state.handoffs.lineage(&session);
        (
            state.chats.chat_ref(&session),
            lineage.last_save.clone().or(lineage.latest.clone()),
        )
    });
    let saved = token
        .as_ref()
        .and_then(|token| stored(hub, token).ok())
        .unwrap_or_default();
    let decisions = saved
        .body
        .decisions
        .into_iter()
        .filter(|decision| !decision.inherited)
        .collect();
    let (request, asked_at) = turn
        .map(|turn| (clip(turn.prompt.trim(), REQUEST_CHARS), turn.at))
        .unzip();
    Origin {
        chat,
        lines,
        request,
        asked_at,
        decisions,
        token,
    }
}
