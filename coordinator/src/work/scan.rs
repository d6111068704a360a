//! Finding out what has happened to files, and by whom: from edit tools' reports, and from the disk.

use super::places;
use super::tracker::{Committed, Step, Tracker, pin};
use crate::hub::{Hub, lock};
use crate::lines::{NOBODY, Owner};
use crate::state::{Cause, Content, Edit, Stamp, Stat, State, file_key};
use jkz_git::{Git, Status, disk, mode};
use jkz_proto::Result;
use jkz_proto::event::File;
use jkz_proto::files::text_path;
use jkz_proto::limits::FILE_BYTES;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

/// A worktree gets no new ledgers from a scan past these counts: for changes that are nobody's, and for any.
const UNOWNED_LEDGERS: usize = 200;
const LEDGERS: usize = 2000;

const NO_ONE: Owner = Owner { hand: NOBODY, inferred: true };

/// The file as it is now. Past `most` bytes a stand-in takes the place of its content.
pub fn look(file: &File, most: u64) -> Option<Content> {
    let top = text_path(&file.worktree);
    let found = disk::inspect(&top, &file.path);
    let (mode, stat) = (disk::mode_of(found.as_ref()), Stat::of(found.as_ref()));
    let large = stat.size > most;
    let bytes = if large {
        format!("\0large {} {}", stat.size, stat.changed.0).into_bytes()
    } else {
        disk::read(&top, &file.path, mode, most).ok()?
    };
    Some(Content { mode, bytes, stat: Some(stat), large })
}

pub fn stat(file: &File) -> Stat {
    Stat::of(std::fs::symlink_metadata(file.on_disk()).ok().as_ref())
}

/// When the file last changed; for one that is gone, when the nearest folder above it did.
pub fn changed_at(file: &File) -> Stamp {
    file.on_disk()
        .ancestors()
        .find_map(|path| std::fs::symlink_metadata(path).ok())
        .map(|found| Stamp::changed(&found))
        .unwrap_or_default()
}

/// A file as edit tools see it: decoded, with LF endings.
pub fn as_text(bytes: &[u8]) -> String {
    jkz_proto::json::decode(bytes).replace("\r\n", "\n")
}

/// An edit tool's `text` as it lies on disk, going by `sample`, another version of that file.
pub fn as_bytes(text: &str, sample: &[u8]) -> Vec<u8> {
    let plain = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if plain == as_text(sample) {
        return sample.to_vec();
    }
    let bom = if sample.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
    let crlf = sample.split_inclusive(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r\n"));
    format!("{bom}{}", if crlf { plain.replace('\n', "\r\n") } else { plain }).into_bytes()
}

/// The tracker, once every reported edit is worked in.
pub fn tracker(hub: &Hub) -> MutexGuard<'_, Tracker> {
    let mut tracker = lock(&hub.tracker);
    // An edit stays in the queue while it is worked on, so that the guard knows to wait for it.
    while let Some(edit) = hub.with(|state| state.edits.front_mut().map(Edit::take)) {
        let tracked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| track_edit(hub, &mut tracker, &edit)));
        hub.with(|state| state.edits.pop_front());
        if let Ok(Err(cause)) = tracked {
            crate::log(format_args!("cannot record the edit of {}: {cause}", edit.file.path));
        }
    }
    tracker
}

pub fn track_edits(hub: &Hub) -> Result<()> {
    drop(tracker(hub));
    pin(hub)
}

fn track_edit(hub: &Hub, tracker: &mut Tracker, edit: &Edit) -> Result<()> {
    let Edit { session, file, .. } = edit;
    let Some(disk) = look(file, FILE_BYTES) else { return Ok(()) };
    let Some(git) = Git::at(&file.worktree) else {
        hub.with(|state| *state.journal(session).edit_of(file) = places::record(&file.path, &disk.bytes, &[], &[]));
        return Ok(());
    };
    let known = tracker.open(hub, &git, file);
    if known.is_none() && git.is_ignored(&file.path) {
        return Ok(());
    }
    let mode = if disk.mode == mode::ABSENT { mode::FILE } else { disk.mode };
    let after = match edit.after.as_ref().filter(|_| !disk.large).map(|text| as_bytes(text, &disk.bytes)) {
        Some(bytes) if bytes != disk.bytes => Content { mode, bytes, ..Content::default() },
        _ => disk.clone(),
    };
    let sample = known.as_ref().map_or(&*disk.bytes, |known| &known.present);
    let before = match &edit.before {
        _ if edit.created => Some(Content::default()),
        Some(text) if !disk.large => Some(Content { mode, bytes: as_bytes(text, sample), ..Content::default() }),
        _ => None,
    };
    let (seen, earlier, by, overtaken) = hub.with(|state| {
        let overtaken = state.take_overtaken(file, session);
        // A command may have seen the file after this edit and before its turn here. That state has to wait.
        let seen = seen_steps(
            state,
            file,
            known.as_ref().and_then(|known| known.ledger.stat),
            edit.earlier.unwrap_or_default(),
        );
        // Two chats' reports may cross: then the other's edit is what came before this one.
        let crossed = !overtaken
            && before.as_ref().is_some_and(|before| known.as_ref().is_none_or(|known| *known.present != *before.bytes));
        let earlier = match (
            crossed
                .then(|| state.overtake(file, session, before.as_ref().map_or(&[], |before| &before.bytes)))
                .flatten(),
            edit.earlier,
        ) {
            (Some(other), _) => Owner { hand: state.hand_of(&other), inferred: false },
            (_, Some(at)) => author(state, file, at).unwrap_or(NO_ONE),
            _ => NO_ONE,
        };
        (
            seen,
            earlier,
            Owner { hand: state.hand_of(session), inferred: edit.after.is_none() && edit.earlier.is_none() },
            overtaken,
        )
    });
    let settled = after.stat.is_some();
    let mut steps = seen;
    if !overtaken {
        steps.extend(before.map(|content| Step { content, by: earlier }));
        steps.push(Step { content: after, by });
    }
    let head = git.head().commit;
    tracker.update(hub, &git, file, (&head, committed(&git, &head, file)?), &steps)?;
    tracker.passed_over.remove(&file_key(file));
    if let Some(step) = steps.last() {
        note_change(hub, file, session, &step.content);
    }
    if !settled {
        hub.with(|state| state.ask(crate::state::Chore::Recheck(vec![file.clone()])));
    }
    Ok(())
}

fn committed(git: &Git, head: &Option<String>, file: &File) -> Result<Committed> {
    head.as_ref().map_or(Ok(None), |head| Ok(git.entries(head, &[&file.path])?.pop()))
}

/// Whose a change at this time is; None while that cannot be said.
fn author(state: &mut State, file: &File, at: Stamp) -> Option<Owner> {
    let session = match state.cause(file, at) {
        Cause::Unsettled => return None,
        Cause::Nobody => return Some(NO_ONE),
        Cause::Lease(session) => session,
        Cause::Chat(session) => {
            state.touch(file, state.hand_of(&session), at.time());
            session
        }
    };
    Some(Owner { hand: state.hand_of(&session), inferred: true })
}

/// Steps to the states that the file was seen in before commands, where those are newer than its ledger.
fn seen_steps(state: &mut State, file: &File, known: Option<Stat>, until: Stamp) -> Vec<Step> {
    let mut steps = Vec::new();
    for content in state.take_seen(file, until) {
        let at = content.stat.unwrap_or_default().changed;
        if known.is_none_or(|known| known.changed < at) {
            steps.push(Step { by: author(state, file, at).unwrap_or(NO_ONE), content });
        }
    }
    steps
}

/// Puts the chat's lines of `file` in its journal, and tells its neighbours there.
fn note_change(hub: &Hub, file: &File, session: &str, content: &Content) {
    let lines = hub.with(|state| Some(state.owners(state.ledgers.get(&file_key(file))?).remove(session)?.0));
    let Some(lines) = lines else { return };
    let kept = places::record(&file.path, &content.bytes, &lines[..lines.len().min(6)], &[]);
    hub.with(|state| {
        let journal = state.journal(session);
        *journal.edit_of(file) = jkz_proto::record::Kept { sha256: kept.sha256.filter(|_| !content.large), ..kept };
        state.tell_of_overlaps(file, session);
    });
}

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
        let Some(by) = by else { return known.map(|_| (Vec::new(), None)) };
        let mut steps = seen_steps(state, file, known.flatten(), at);
        let by = if known.is_none() && steps.is_empty() && tracker.passed_over.contains(&key) { NO_ONE } else { by };
        let room = if by.hand == NOBODY { UNOWNED_LEDGERS } else { LEDGERS };
        if known.is_none() && state.ledgers_in(&file.worktree).nth(room).is_some() {
            tracker.passed_over.insert(key.clone());
            return None;
        }
        steps.push(Step { content, by });
        Some((steps, state.holder(by.hand).map(str::to_owned)))
    });
    let Some((steps, session)) = planned else { return Ok(()) };
    tracker.update(hub, git, file, head, &steps)?;
    if let (Some(session), Some(step)) = (session, steps.last()) {
        note_change(hub, file, &session, &step.content);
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
            let outdated = |ledger: &crate::state::Ledger| {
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

/// Gives each new stash to the chats whose work went into it.
pub fn note_stashes(hub: &Hub) {
    // A guard that finds no note left must wait for the scan that has taken it.
    static NOTING: Mutex<()> = Mutex::new(());
    let _noting = lock(&NOTING);
    for (worktree, before, hands) in hub.with(State::take_stash_notes) {
        let Some(now) = Git::at(&worktree).map(|git| git.stashes()) else { continue };
        hub.with(|state| {
            for gone in state.stashes.keys().filter(|commit| !now.contains(commit)).cloned().collect::<Vec<_>>() {
                state.stashes.remove(&gone);
            }
            now.iter()
                .filter(|commit| !before.contains(commit))
                .for_each(|commit| state.stashes.insert(commit, hands.clone()));
        });
    }
}

/// Reads where HEAD is, and tells the state. True if it has moved.
pub fn check_head(hub: &Hub, worktree: &str) -> bool {
    let Some(git) = Git::at(worktree) else { return false };
    let head = git.head();
    // A rebase passes through many commits; only where it ends is news.
    let known = hub.with(|state| state.heads.get(worktree).cloned());
    if known.is_some_and(|known| known == head || git.operation() == Some("rebase")) {
        return false;
    }
    let branch = git.dirs.common.join("refs/heads").join(head.branch.as_deref().unwrap_or_default());
    let times = [git.dirs.own.join("HEAD"), branch]
        .map(|file| std::fs::metadata(file).ok().filter(|found| found.is_file()).map(|found| Stamp::changed(&found)));
    hub.with(|state| state.head_is(worktree, head, times.into_iter().flatten().max().unwrap_or_default()))
}
