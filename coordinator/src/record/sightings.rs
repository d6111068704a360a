//! Reading the files that have changed, so that each state is kept with the calls that can have led to it.
//!
//! A reading counts only if the watcher, once it has caught up, has heard of no further write to that file. So a
//! half-written file is not taken for a change.

use super::disk::{look, stat};
use super::scan;
use crate::hub::Hub;
use crate::log::log;
use crate::model::ownership::{Changed, Content, Epoch, Heard, Sighting, Window};
use crate::model::state::State;
use jkz_git::{Reader, disk};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::{CommitId, RepoFile, WorktreePath};
use std::collections::{BTreeMap, BTreeSet};

/// While a hook waits, so many changed files are read, if they are small or the call names them.
const BOUNDARY_FILES: usize = 64;
const SMALL_BYTES: u64 = 256 << 10;
/// One call of [`sight`] reads no more than about this.
const BATCH_BYTES: usize = 8 << 20;

/// Which readings are good enough.
#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    /// Only those of files that have been closed.
    Closed,
    /// Also that of an open file which has not shrunk, such as a log.
    Whole,

    /// Likewise, by the holder of the file's lock.
    Locked,
    /// Any: the answer cannot wait longer.
    Any,
}

struct Reading<'a> {
    file: &'a RepoFile,
    version: u64,
    content: Content,
}

/// Reads those of the files that have changed, or as many as make a batch. Returns how many it has come to.
pub fn sight(hub: &Hub, files: &[RepoFile], demand: Demand) -> usize {
    let mut heads: BTreeMap<&WorktreePath, Option<CommitId>> = BTreeMap::new();
    let (mut readings, mut bytes, mut count) = (Vec::new(), 0, 0);
    for file in files {
        if bytes >= BATCH_BYTES {
            break;
        }
        count += 1;
        let Some(changed) = hub.with(|state| state.ownership.unrecorded.changed(file)) else {
            continue;
        };
        let reader = hub.reader(&file.worktree);
        let is_wanted = reader
            .as_ref()
            .is_some_and(|reader| is_wanted(hub, reader, file, changed));
        // Git removes a file before it writes that anew, and changes the case of a name before its index says so.
        let is_between = || {
            reader.as_deref().is_some_and(is_git_writing)
                && (!stat(hub, file).exists() || disk::may_fold(&file.on_disk()))
        };
        if is_wanted && demand == Demand::Closed && (changed.is_open || is_between()) {
            continue;
        }
        heads
            .entry(&file.worktree)
            .or_insert_with(|| reader?.head().commit);
        match is_wanted.then(|| look(hub, file, FILE_BYTES)).flatten() {
            Some(content) => {
                bytes += content.bytes.len();
                readings.push(Reading {
                    file,
                    version: changed.version,
                    content,
                });
            }
            None => {
                let found = stat(hub, file);
                hub.with(|state| {
                    let ownership = &mut state.ownership;
                    let is_dismissed = ownership.unrecorded.dismiss(file, changed);
                    let is_named = ownership
                        .unrecorded
                        .changed(file)
                        .is_some_and(|now| now.is_named);
                    if !found.exists() {
                        ownership.passed_over.remove(file);
                    } else if is_dismissed || !is_named {
                        ownership.passed_over.add(file, found);
                    }
                });
            }
        }
    }
    let is_heard = readings.is_empty() || hub.cookies.catch_up();
    for reading in readings {
        // An operation that holds the lock may be about to take its write back.
        let is_free =
            matches!(demand, Demand::Locked | Demand::Any) || !hub.file_locks.is_held(reading.file);
        if is_free
            && (demand == Demand::Any || reading.content.stat == Some(stat(hub, reading.file)))
        {
            let head = heads[&reading.file.worktree].clone();
            hub.with(|state| keep(state, reading, head, demand, is_heard));
        }
    }
    count
}

pub(super) fn is_git_writing(reader: &Reader) -> bool {
    reader.git().dirs.own.join("index.lock").exists()
}

/// What git ignores is never read, unless that is to end its ledger.
fn is_wanted(hub: &Hub, reader: &Reader, file: &RepoFile, changed: Changed) -> bool {
    let (has_room, has_ledger) = hub.with(|state| {
        (
            changed.is_named || state.ownership.has_room_for(file, changed.window),
            state.ownership.ledgers.get(file).is_some(),
        )
    });
    has_ledger || (has_room && !reader.is_ignored(file.path.as_str()).unwrap_or(true))
}

fn keep(
    state: &mut State,
    reading: Reading,
    head: Option<CommitId>,
    demand: Demand,
    is_heard: bool,
) {
    let Reading {
        file,
        version,
        content,
    } = reading;
    let ownership = &mut state.ownership;
    let Some(changed) = ownership.unrecorded.changed(file) else {
        return;
    };
    let known = match ownership.unrecorded.sightings(file).last() {
        Some(last) => last.content.stat,
        None => ownership.ledgers.get(file).and_then(|ledger| ledger.stat),
    };
    let least = known.map_or(
        if demand == Demand::Locked {
            1
        } else {
            u64::MAX
        },
        |known| known.size,
    );
    let may_be_cut_short = changed.is_open && content.stat.unwrap_or_default().size < least;
    if demand != Demand::Any && (changed.version != version || may_be_cut_short) {
        return;
    }
    // With no word from the watcher, the file may have been written until just now.
    let is_unheard = !is_heard || !ownership.unrecorded.is_watched(&file.worktree);
    let until_now = changed
        .window
        .filter(|_| is_unheard)
        .map(|_| Window::at(state.epoch));
    let sighting = Sighting {
        content,
        head,
        at: state.now,
        window: Window::joined(changed.window, until_now),
        is_open: changed.is_open,
    };
    ownership.unrecorded.add_sighting(file, sighting);
    if changed.version != version {
        ownership
            .unrecorded
            .note(file, changed.window, Heard::Touched);
    }
}

/// A call that may write begins or ends, and the cookie `began` was sent for that. Reads what has changed until now in
/// these worktrees, with the files that the call names first. With `sweeps`, git finds what no watcher can tell.
pub fn at_boundary(
    hub: &Hub,
    began: Epoch,
    worktrees: &BTreeSet<WorktreePath>,
    named: Vec<RepoFile>,
    sweeps: bool,
) {
    hub.cookies.wait_for(began);
    for worktree in worktrees.iter().filter(|_| sweeps) {
        scan::sweep_if_unwatched(hub, worktree).unwrap_or_else(log);
    }
    let (files, mut others) = hub.with(|state| {
        let ownership = &state.ownership;
        let changed = worktrees
            .iter()
            .flat_map(|worktree| ownership.unrecorded.changed_in(worktree));
        let others = changed
            .filter(|file| !named.contains(file) && ownership.passed_over.get(file).is_none());
        let others: Vec<RepoFile> = others.take(BOUNDARY_FILES).cloned().collect();
        (
            Vec::from_iter(named.into_iter().take(BOUNDARY_FILES)),
            others,
        )
    });
    for file in &files {
        let (found, is_folder) = (stat(hub, file), file.on_disk().is_dir());
        hub.with(|state| {
            let ownership = &mut state.ownership;
            let is_unknown = ownership.passed_over.get(file).is_some()
                || ownership.unrecorded.unswept_since(&file.worktree).is_some();
            if is_unknown && !is_folder {
                ownership.passed_over.remove(file);
                ownership.note_found(file, found, state.epoch);
            }
            ownership.unrecorded.note_named(file);
        });
    }
    sight(hub, &files, Demand::Whole);
    others.retain(|file| stat(hub, file).size <= SMALL_BYTES);
    sight(hub, &others, Demand::Whole);
}
