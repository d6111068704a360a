//! Asking git what has changed, for what the watcher cannot tell, and for answers that must be whole.

use super::changes::{record_of, record_where};
use super::disk::stat;
use super::{head, moves, state_file, upkeep};
use crate::hub::Hub;
use crate::log::log;
use crate::model::ownership::passed_over::mark;
use crate::model::ownership::{Ledger, Stat};
use crate::model::state::State;
use jkz_git::{Reader, Status};
use jkz_proto::reply::State as Doing;
use jkz_proto::{RepoFile, RepoPath, Result, WorktreePath};
use std::collections::BTreeSet;

/// The paths that a status lists. Git lists a nested repository as a folder, which is no path of a file.
pub fn dirty_paths(status: &Status) -> BTreeSet<RepoPath> {
    let paths = status
        .dirty
        .iter()
        .map(|dirty| RepoPath::parse(&dirty.path));
    paths.flatten().collect()
}

fn with_ledgers(hub: &Hub, worktree: &WorktreePath) -> Vec<RepoFile> {
    hub.with(|state| {
        let ledgers = state.ownership.ledgers.in_worktree(worktree);
        ledgers.map(|(file, _)| file.clone()).collect()
    })
}

fn is_news(state: &State, file: &RepoFile, found: Stat) -> bool {
    let ownership = &state.ownership;
    let recorded = ownership
        .ledgers
        .get(file)
        .map_or(ownership.passed_over.get(file), |ledger| ledger.stat);
    let sighted = ownership.unrecorded.sightings(file).last();
    sighted.map_or(recorded, |last| last.content.stat) != Some(found)
}

/// Notes each file of `worktree` that is not as the record has it. Returns git's status.
fn sweep(hub: &Hub, reader: &Reader, worktree: &WorktreePath) -> Result<Status> {
    let began = hub.cookies.send();
    let status = reader.git().status()?;
    let dirty = dirty_paths(&status);
    let marks = dirty.iter().map(mark).collect();
    hub.with(|state| state.ownership.passed_over.keep_only(worktree, &marks));
    let mut files = BTreeSet::from_iter(with_ledgers(hub, worktree));
    files.extend(dirty.into_iter().map(|path| worktree.file(path)));
    let with_stat = files.iter().map(|file| (file, stat(hub, file)));
    let news = Vec::from_iter(
        with_stat.filter(|(file, found)| hub.with(|state| is_news(state, file, *found))),
    );
    // What the watcher is about to tell of must not be taken for a change that it has missed.
    if !news.is_empty() {
        hub.cookies.catch_up();
    }
    for (file, found) in news {
        let is_heard =
            hub.with(|state| state.ownership.unrecorded.unswept_since(worktree).is_none());
        let now = stat(hub, file);
        hub.with(|state| {
            if is_news(state, file, now) && (now == found || !is_heard) {
                state.ownership.note_found(file, now, state.epoch);
            }
        });
    }

    hub.with(|state| state.ownership.unrecorded.note_swept(worktree, began));
    Ok(status)
}

pub fn sweep_if_unwatched(hub: &Hub, worktree: &WorktreePath) -> Result<()> {
    let is_unwatched =
        hub.with(|state| state.ownership.unrecorded.unswept_since(worktree).is_some());
    match is_unwatched.then(|| hub.reader(worktree)).flatten() {
        Some(reader) => sweep(hub, &reader, worktree).map(drop),
        None => Ok(()),
    }
}

/// Brings every ledger of `worktree` up to date, and returns the status that it went by.
pub fn scan(hub: &Hub, reader: &Reader, worktree: &WorktreePath) -> Result<Status> {
    state_file::correct(hub, &[Doing::Waiting]);
    scan_as(hub, reader, worktree, true)
}

/// Likewise. Unless `is_urgent`, it leaves what is better recorded later.
pub fn scan_as(
    hub: &Hub,
    reader: &Reader,
    worktree: &WorktreePath,
    is_urgent: bool,
) -> Result<Status> {
    head::check_head(hub, worktree);
    if hub.with(|state| {
        state
            .worktrees
            .untold_move()
            .is_some_and(|untold| untold.may_undo)
    }) {
        moves::tell(hub);
    }
    let is_here = |file: &RepoFile| file.worktree == *worktree;
    record_where(hub, is_here, false)?;
    let with_stat = |file: RepoFile| (stat(hub, &file), file);
    let before: Vec<(Stat, RepoFile)> = with_ledgers(hub, worktree)
        .into_iter()
        .map(with_stat)
        .collect();
    let status = sweep(hub, reader, worktree)?;
    record_where(hub, is_here, is_urgent)?;
    follow_head(hub, worktree);
    let dirty = dirty_paths(&status);
    for (as_git_saw_it, file) in before
        .iter()
        .filter(|(_, file)| !dirty.contains(&file.path))
    {
        settle_clean(hub, reader, file, *as_git_saw_it, &status)?;
    }
    upkeep::settle_stashes(hub);
    Ok(status)
}

/// Git sees no change in this file, as when only line endings differ or it is ignored now. Its word goes.
fn settle_clean(
    hub: &Hub,
    reader: &Reader,
    file: &RepoFile,
    as_git_saw_it: Stat,
    status: &Status,
) -> Result<()> {
    let record = record_of(hub, file);
    // Git has not looked at a file that it is told to pass over.
    let is_passed_over = reader
        .staged(file.path.as_str())?
        .is_some_and(|staged| staged.is_left_out || staged.is_assumed_unchanged);
    let disagrees = |ledger: Ledger| {
        ledger.stat == Some(as_git_saw_it)
            && ledger.losses.is_empty()
            && !(is_passed_over && ledger.is_owned())
    };
    let is_unchanged = as_git_saw_it.exists()
        && stat(hub, file) == as_git_saw_it
        && reader.git().head() == status.head;
    if (is_unchanged && record.ledger().is_some_and(disagrees))
        || reader.is_ignored(file.path.as_str())?
    {
        record.change(|ledger| *ledger = Ledger::default());
    }
    Ok(())
}

/// Records what has changed in `worktree` and in the repositories within it. While they are watched, it starts no git.
pub fn catch_up(hub: &Hub, worktree: &WorktreePath) -> Result<()> {
    let mut worktrees = hub.with(|state| state.worktrees.nested_in(worktree));
    worktrees.push(worktree.clone());
    for worktree in &worktrees {
        sweep_if_unwatched(hub, worktree)?;
    }
    record_where(hub, |file| worktrees.contains(&file.worktree), true)?;
    worktrees
        .iter()
        .for_each(|worktree| follow_head(hub, worktree));
    Ok(())
}

/// Moves every ledger of `worktree` onto its HEAD.
pub fn follow_head(hub: &Hub, worktree: &WorktreePath) {
    let Some(reader) = hub.reader(worktree) else {
        return;
    };
    let head = reader.head().commit;
    let behind: Vec<RepoFile> = hub.with(|state| {
        let ledgers = state.ownership.ledgers.in_worktree(worktree);
        let behind = ledgers.filter(|(_, ledger)| ledger.head != head || ledger.moved.is_some());
        behind.map(|(file, _)| file.clone()).collect()
    });
    for file in &behind {
        record_of(hub, file).refresh(&reader).unwrap_or_else(log);
    }
}
