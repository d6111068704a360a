//! Finding out from the disk what has happened to files, and by whom.

use super::edits::{NO_ONE, author, committed, note_change, seen_steps, track_edits, tracker};
use super::files::{changed_at, look, stat};
use super::refs::note_stashes;
use super::tracker::{Committed, Step, Tracker, pin};
use crate::hub::{Hub, lock};
use crate::lines::NOBODY;
use crate::state::{Cause, Ledger, Stamp, file_key};
use jkz_git::{Git, Status};
use jkz_proto::Result;
use jkz_proto::event::File;
use jkz_proto::limits::FILE_BYTES;
use std::collections::{BTreeMap, BTreeSet};

/// A worktree gets no new ledgers from a scan past these counts: for changes that are nobody's, and for any.
const UNOWNED_LEDGERS: usize = 200;
const LEDGERS: usize = 2000;
/// Paths are checked so many at a time, and the ledgers are counted afresh for each batch.
const AT_ONCE: usize = 500;

/// Brings one file's ledger up to date with the disk. Edits by `except` are not waited for.
pub fn check_file(hub: &Hub, tracker: &mut Tracker, git: &Git, file: &File, except: &str) -> Result<()> {
    let head = git.head().commit;
    if is_stale(hub, file, &head) {
        check(hub, tracker, git, file, (&head, committed(git, &head, file)?), except)?;
    }
    Ok(())
}

fn is_stale(hub: &Hub, file: &File, head: &Option<String>) -> bool {
    let now = Some(stat(file));
    hub.with(|state| state.ledgers.get(&file_key(file)).is_none_or(|ledger| ledger.stat != now || ledger.head != *head))
}

fn check(
    hub: &Hub,
    tracker: &mut Tracker,
    git: &Git,
    file: &File,
    head: (&Option<String>, Committed),
    except: &str,
) -> Result<()> {
    let Some(content) = look(file, FILE_BYTES) else { return Ok(()) };
    let (key, at) = (file_key(file), changed_at(file));
    let planned = hub.with(|state| {
        let known = state.ledgers.get(&key).map(|ledger| ledger.stat);
        let unchanged = known == Some(content.stat);
        let by = if unchanged || state.is_being_edited(file, except, &content.bytes) {
            None
        } else {
            author(state, file, at)
        };
        let Some(by) = by else { return known.map(|_| Vec::new()) };
        let mut steps = seen_steps(state, file, known.flatten(), at);
        let by = if known.is_none() && steps.is_empty() && tracker.passed_over.has(file) { NO_ONE } else { by };
        let room = if by.hand == NOBODY { UNOWNED_LEDGERS } else { LEDGERS };
        if known.is_none() && state.ledgers_in(&file.worktree).nth(room).is_some() {
            tracker.passed_over.add(file);
            return None;
        }
        steps.push(Step { content, by });
        Some(steps)
    });
    let Some(steps) = planned else { return Ok(()) };
    tracker.update(hub, git, file, head, &steps)?;
    if let Some(step) = steps.last() {
        note_change(hub, file, step.by.hand, &step.content);
    }
    Ok(())
}

pub fn recheck(hub: &Hub, files: &[File]) -> Result<()> {
    for file in files {
        if let Some(git) =
            Git::at(&file.worktree).filter(|_| hub.with(|state| state.ledgers.contains_key(&file_key(file))))
        {
            check_file(hub, &mut tracker(hub), &git, file, "")?;
        }
    }
    track_edits(hub)
}

/// Brings the ledgers of these paths up to date.
pub fn check_paths<'a>(hub: &Hub, git: &Git, worktree: &str, paths: impl Iterator<Item = &'a str>) -> Result<()> {
    paths.collect::<Vec<_>>().chunks(AT_ONCE).try_for_each(|some| check_some(hub, git, worktree, some))
}

/// Whether the file can get no ledger, as far as can be told without reading it. It is then noted as passed over.
fn pass_over(hub: &Hub, tracker: &mut Tracker, file: &File, ledgers: usize) -> bool {
    if ledgers <= UNOWNED_LEDGERS || hub.with(|state| state.ledgers.contains_key(&file_key(file))) {
        return false;
    }
    let is_nobodys = |at: Stamp| hub.with(|state| matches!(state.cause(file, at), Cause::Nobody));
    let no_room = ledgers > LEDGERS
        || (!hub.with(|state| state.was_seen(file)) && (tracker.passed_over.has(file) || is_nobodys(changed_at(file))));
    if no_room {
        tracker.passed_over.add(file);
    }
    no_room
}

fn check_some(hub: &Hub, git: &Git, worktree: &str, paths: &[&str]) -> Result<()> {
    drop(tracker(hub));
    let (head, ledgers) = (git.head().commit, hub.with(|state| state.ledgers_in(worktree).count()));
    let is_due = |file: File| !pass_over(hub, &mut lock(&hub.tracker), &file, ledgers) && is_stale(hub, &file, &head);
    let stale: Vec<&str> = paths.iter().copied().filter(|path| is_due(File::new(worktree, path))).collect();
    let entries = head.as_ref().map_or(Ok(Vec::new()), |head| git.entries(head, &stale))?;
    let mut entries: BTreeMap<String, _> = entries.into_iter().map(|found| (found.0.path.clone(), found)).collect();
    for path in stale {
        let (file, mut tracker) = (File::new(worktree, path), tracker(hub));
        // A ledger must never be moved back onto a commit that HEAD has left meanwhile.
        match git.head().commit == head {
            true => check(hub, &mut tracker, git, &file, (&head, entries.remove(path)), "")?,
            false => check_file(hub, &mut tracker, git, &file, "")?,
        }
    }
    Ok(())
}

/// Brings every ledger of `worktree` up to date, and returns the status that it went by.
pub fn scan(hub: &Hub, git: &Git, worktree: &str) -> Result<Status> {
    let began = Stamp::roughly_now();
    let status = git.status()?;
    let dirty: BTreeSet<&str> =
        status.dirty.iter().map(|dirty| dirty.path.as_str()).filter(|path| !path.ends_with('/')).collect();
    tracker(hub).passed_over.keep_only(worktree, &dirty);

    let clean: BTreeSet<String> = hub.with(|state| {
        let known = state.ledgers_in(worktree).map(|ledger| &ledger.file.path);
        known.filter(|path| !dirty.contains(path.as_str())).cloned().collect()
    });
    // What git has come to ignore is not to be read again, let alone stored.
    let ignored = git.ignored_of(&clean)?;
    check_paths(hub, git, worktree, clean.difference(&ignored).map(String::as_str).chain(dirty))?;

    let key = |path: &str| file_key(&File::new(worktree, path));
    let tracker = tracker(hub);
    let settled = git.head() == status.head;
    hub.with(|state| {
        for path in &clean {
            // Git sees no change here, as when only line endings differ. Its word goes.
            let outdated = |ledger: &Ledger| {
                let old = ledger.stat.is_some_and(|known| {
                    known == stat(&ledger.file) && known.inode != 0 && known.changed.0 < began.0 - 20_000_000
                });
                ignored.contains(path) || (settled && old && !ledger.shares.is_empty() && ledger.losses.is_empty())
            };
            if state.ledgers.get(&key(path)).is_some_and(outdated) {
                state.ledgers.remove(&key(path));
            }
        }
    });
    drop(tracker);
    note_stashes(hub);
    pin(hub)?;
    Ok(status)
}
