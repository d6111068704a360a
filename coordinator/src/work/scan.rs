//! Finding out from the disk what has happened to files, and by whom.

use super::edits::{NO_ONE, author, committed, note_change, seen_steps, track_edits, tracker};
use super::files::{changed_at, look, stat};
use super::refs::note_stashes;
use super::tracker::{Committed, Step, Tracker, pin};
use crate::hub::Hub;
use crate::lines::NOBODY;
use crate::state::{Ledger, Stamp, file_key};
use jkz_git::{Git, Status};
use jkz_proto::Result;
use jkz_proto::event::File;
use jkz_proto::limits::FILE_BYTES;
use std::collections::{BTreeMap, BTreeSet};

/// A worktree gets no new ledgers from a scan past these counts: for changes that are nobody's, and for any.
const UNOWNED_LEDGERS: usize = 200;
const LEDGERS: usize = 2000;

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
        let by = if known.is_none() && steps.is_empty() && tracker.passed_over.contains(&key) { NO_ONE } else { by };
        let room = if by.hand == NOBODY { UNOWNED_LEDGERS } else { LEDGERS };
        if known.is_none() && state.ledgers_in(&file.worktree).nth(room).is_some() {
            tracker.passed_over.insert(key.clone());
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
pub fn check_paths(hub: &Hub, git: &Git, worktree: &str, paths: &BTreeSet<String>) -> Result<()> {
    drop(tracker(hub));
    let head = git.head().commit;
    let stale: Vec<&String> = paths.iter().filter(|path| is_stale(hub, &File::new(worktree, path), &head)).collect();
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
    let dirty: BTreeSet<String> =
        status.dirty.iter().map(|dirty| dirty.path.clone()).filter(|path| !path.ends_with('/')).collect();
    let key = |path: &str| file_key(&File::new(worktree, path));
    tracker(hub).passed_over.retain(|old| old.strip_prefix(&key("")).is_none_or(|path| dirty.contains(path)));

    let known: BTreeSet<String> =
        hub.with(|state| state.ledgers_in(worktree).map(|ledger| ledger.file.path.clone()).collect());
    // What git has come to ignore is not to be read again, let alone stored.
    let ignored = git.ignored_of(&(&known - &dirty))?;
    check_paths(hub, git, worktree, &(&(&known | &dirty) - &ignored))?;

    let tracker = tracker(hub);
    let settled = git.head() == status.head;
    hub.with(|state| {
        for path in known.difference(&dirty) {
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
