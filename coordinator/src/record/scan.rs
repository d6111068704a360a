//! Finding out from the disk what has happened to files, and by whom.

use super::disk::{changed_at, stat};
use super::edits::{record_all, record_of};
use super::file::Refresh;
use super::observation::{LEDGERS, UNOWNED_LEDGERS};
use super::upkeep;
use crate::hub::Hub;
use crate::hub::file_clock::roughly_now;
use crate::log::log;
use crate::model::outbox::Chore;
use crate::model::ownership::passed_over::mark;
use crate::model::ownership::{Cause, Ledger, PendingCallPolicy};
use crate::model::stamp::Stamp;
use jkz_git::{Reader, Status};
use jkz_proto::{RepoFile, RepoPath, Result, WorktreePath};
use std::collections::BTreeSet;

/// A scan commits on its way when so much text waits in memory.
const UNWRITTEN_BYTES: usize = 4 << 20;
/// Of more than a few files, so many at a time are recorded under one reading of HEAD and of git's settings.
const FEW_FILES: usize = 32;
const BATCH_FILES: usize = 256;
/// A file that changed this shortly before a status may have changed after git looked at it.
const RACE_MILLIS: i64 = 20;

/// The paths that a status lists. Git lists a nested repository as a folder, which is no path of a file.
pub fn dirty_paths(status: &Status) -> BTreeSet<RepoPath> {
    status
        .dirty
        .iter()
        .filter_map(|dirty| RepoPath::parse(&dirty.path).ok())
        .collect()
}

/// Brings every ledger of `worktree` up to date, and returns the status that it went by.
pub fn scan(
    hub: &Hub,
    reader: &Reader,
    worktree: &WorktreePath,
    policy: PendingCallPolicy,
) -> Result<Status> {
    crate::record::head::check_head(hub, worktree);
    if policy == PendingCallPolicy::Dismiss {
        crate::record::state_file::correct(hub, &[jkz_proto::reply::State::Waiting]);
    }
    if hub.with(|state| {
        state
            .worktrees
            .untold_move()
            .is_some_and(|untold| untold.may_undo)
    }) {
        crate::record::moves::tell(hub);
    }
    let began = roughly_now();
    let scan_mark = hub.with(|state| state.ownership.spans.scan_mark(worktree));
    let status = reader.git().status()?;
    record_all(hub);
    let dirty = dirty_paths(&status);
    let marks = dirty.iter().map(mark).collect();
    let mut clean = hub.with(|state| {
        state.ownership.passed_over.keep_only(worktree, &marks);
        state
            .ownership
            .ledgers
            .in_worktree(worktree)
            .map(|(file, _)| file.clone())
            .collect::<Vec<_>>()
    });
    clean.retain(|file| !dirty.contains(&file.path));

    let how = Refresh {
        policy,
        ..Refresh::with(reader)
    };
    for file in &clean {
        settle_clean(hub, file, how, &status, began)?;
    }
    refresh_all(hub, dirty.into_iter().map(|path| worktree.file(path)), how)?;
    hub.with(|state| {
        let spans = &mut state.ownership.spans;
        if let Some(mark) = scan_mark.filter(|_| spans.scan_mark(worktree).is_some()) {
            spans.note_scanned(worktree, mark);
        }
    });
    upkeep::settle_stashes(hub);
    Ok(status)
}

/// Records what chats' commands have changed in `worktree` and in the repositories within it. Where none has run since
/// the last scan, it starts no git.
pub fn catch_up(hub: &Hub, worktree: &WorktreePath) -> Result<()> {
    let nested = hub.with(|state| state.worktrees.nested_in(worktree));
    for worktree in nested.iter().chain([worktree]) {
        let is_behind = hub.with(|state| {
            state
                .ownership
                .spans
                .unscanned_since(worktree, |_| true)
                .is_some()
        });
        match hub.reader(worktree) {
            Some(reader) if is_behind => {
                drop(scan(hub, &reader, worktree, PendingCallPolicy::Wait)?)
            }
            _ => recheck_worktree(hub, worktree, PendingCallPolicy::Wait),
        }
    }
    Ok(())
}

/// Brings the ledgers of these changed files up to date. A failure costs only its own file, and the first is returned.
pub fn refresh_all(hub: &Hub, files: impl Iterator<Item = RepoFile>, how: Refresh) -> Result<()> {
    let files: Vec<RepoFile> = files.collect();
    let mut outcome = Ok(());
    for batch in files.chunks(BATCH_FILES) {
        let frozen = (files.len() > FEW_FILES).then(|| how.reader.frozen());
        for file in batch.iter().filter(|file| !pass_over(hub, file)) {
            let record = record_of(hub, file);
            // A ledger that exists may already be at a later commit than the frozen reader.
            let is_new = hub.with(|state| state.ownership.ledgers.get(file).is_none());
            let reader = frozen.as_ref().filter(|_| is_new).unwrap_or(how.reader);
            outcome = outcome.and(record.refresh(Refresh { reader, ..how }));
            drop(record);
            if hub.with(|state| state.ownership.ledgers.texts.unwritten_bytes()) > UNWRITTEN_BYTES {
                hub.commit()?;
            }
        }
        if frozen.is_some_and(|frozen| frozen.head() != how.reader.head()) {
            hub.with(|state| state.outbox.ask(Chore::Recheck(batch.to_vec())));
        }
    }
    outcome
}

/// Whether the file can get no ledger, as far as can be told without reading it. It is then noted as passed over.
fn pass_over(hub: &Hub, file: &RepoFile) -> bool {
    let no_room_by_memory = hub.with(|state| {
        let ownership = &state.ownership;
        let ledgers = ownership.ledgers.count_in(&file.worktree);
        if ledgers <= UNOWNED_LEDGERS || ownership.ledgers.get(file).is_some() {
            return Some(false);
        }
        if ledgers > LEDGERS {
            return Some(true);
        }
        if ownership.spans.was_named(file) {
            return Some(false);
        }
        ownership.passed_over.has(file).then_some(true)
    });
    let no_room = no_room_by_memory.unwrap_or_else(|| {
        let at = changed_at(&file.on_disk());
        hub.with(|state| state.ownership.cause(file, at, PendingCallPolicy::Wait) == Cause::Nobody)
    });
    if no_room {
        hub.with(|state| state.ownership.passed_over.add(file));
    }
    no_room
}

/// Brings up to date the ledger of a file that `status` does not list.
fn settle_clean(
    hub: &Hub,
    file: &RepoFile,
    how: Refresh,
    status: &Status,
    began: Stamp,
) -> Result<()> {
    let record = record_of(hub, file);
    // What git has come to ignore is not to be read again, let alone stored.
    if how.reader.is_ignored(file.path.as_str())? {
        record.change(|ledger| *ledger = Ledger::default());
        return Ok(());
    }
    record.refresh(how)?;
    // Git sees no change here, as when only line endings differ. Its word goes.
    let on_disk = stat(file);
    let is_as_git_saw_it = on_disk.exists() && on_disk.changed < began.plus_millis(-RACE_MILLIS);
    let disagrees = |ledger: Ledger| ledger.stat == Some(on_disk) && ledger.losses.is_empty();
    if is_as_git_saw_it
        && record.ledger().is_some_and(disagrees)
        && how.reader.git().head() == status.head
    {
        record.change(|ledger| *ledger = Ledger::default());
    }
    Ok(())
}

/// Brings the ledgers that these files already have up to date. It starts no git.
pub fn recheck(hub: &Hub, files: &[RepoFile], policy: PendingCallPolicy) {
    for same_worktree in files.chunk_by(|one, other| one.worktree == other.worktree) {
        let Some(reader) = hub.reader(&same_worktree[0].worktree) else {
            continue;
        };
        for file in same_worktree {
            let record = record_of(hub, file);
            if record.ledger().is_some() {
                record
                    .refresh(Refresh {
                        policy,
                        ..Refresh::with(&reader)
                    })
                    .unwrap_or_else(log);
            }
        }
    }
}

/// Likewise for files that a command says it wrote, which may have no ledger yet.
pub fn record_written(hub: &Hub, files: &[RepoFile]) {
    for file in files.iter().filter(|file| stat(file).exists()) {
        let Some(reader) = hub.reader(&file.worktree) else {
            continue;
        };
        if reader
            .is_ignored(file.path.as_str())
            .is_ok_and(|is_ignored| !is_ignored)
            && !reader.git().is_placeholder(file.path.as_str())
        {
            record_of(hub, file)
                .refresh(Refresh::with(&reader))
                .unwrap_or_else(log);
        }
    }
}

/// Like [`recheck`], for every ledger of `worktree`.
pub fn recheck_worktree(hub: &Hub, worktree: &WorktreePath, policy: PendingCallPolicy) {
    let files: Vec<RepoFile> = hub.with(|state| {
        state
            .ownership
            .ledgers
            .in_worktree(worktree)
            .map(|(file, _)| file.clone())
            .collect()
    });
    recheck(hub, &files, policy);
}
