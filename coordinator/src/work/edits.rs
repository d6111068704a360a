//! Working edit tools' reports into the ledgers, with what commands did before each.

use super::files::{as_bytes, look};
use super::places;
use super::tracker::{Committed, Step, Tracker, pin};
use crate::hub::{Hub, lock};
use crate::lines::{Hand, NOBODY, Owner};
use crate::state::{Cause, Chore, Content, Edit, Stamp, Stat, State, file_key};
use jkz_git::{Git, mode};
use jkz_proto::Result;
use jkz_proto::event::File;
use jkz_proto::limits::FILE_BYTES;
use std::sync::MutexGuard;

pub(super) const NO_ONE: Owner = Owner { hand: NOBODY, inferred: true };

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
        let text_before = before.as_ref().map_or(&[][..], |before| &before.bytes);
        let earlier = match crossed.then(|| state.overtake(file, session, text_before)).flatten() {
            Some(hand) => Owner { hand, inferred: false },
            None => edit.earlier.and_then(|at| author(state, file, at)).unwrap_or(NO_ONE),
        };
        let by =
            Owner { hand: state.current_hand(edit.hand), inferred: edit.after.is_none() && edit.earlier.is_none() };
        (seen, earlier, by, overtaken)
    });
    let settled = after.stat.is_some();
    let mut steps = seen;
    if !overtaken {
        steps.extend(before.map(|content| Step { content, by: earlier }));
        steps.push(Step { content: after, by });
    }
    let head = git.head().commit;
    tracker.update(hub, &git, file, (&head, committed(&git, &head, file)?), &steps)?;
    tracker.passed_over.remove(file);
    if let Some(step) = steps.last() {
        note_change(hub, file, by.hand, &step.content);
    }
    if !settled {
        hub.with(|state| state.ask(Chore::Recheck(vec![file.clone()])));
    }
    Ok(())
}

pub(super) fn committed(git: &Git, head: &Option<String>, file: &File) -> Result<Committed> {
    head.as_ref().map_or(Ok(None), |head| Ok(git.entries(head, &[&file.path])?.pop()))
}

/// Whose a change at this time is; None while that cannot be said.
pub(super) fn author(state: &mut State, file: &File, at: Stamp) -> Option<Owner> {
    let hand = match state.cause(file, at) {
        Cause::Unsettled => return None,
        Cause::Nobody => NOBODY,
        Cause::Lease(hand) => hand,
        Cause::Chat(hand) => {
            state.touch(file, hand, at.time());
            hand
        }
    };
    Some(Owner { hand, inferred: true })
}

/// Steps to the states that the file was seen in before commands, where those are newer than its ledger.
pub(super) fn seen_steps(state: &mut State, file: &File, known: Option<Stat>, until: Stamp) -> Vec<Step> {
    let mut steps = Vec::new();
    for content in state.take_seen(file, until) {
        let at = content.stat.unwrap_or_default().changed;
        if known.is_none_or(|known| known.changed < at) {
            steps.push(Step { by: author(state, file, at).unwrap_or(NO_ONE), content });
        }
    }
    steps
}

/// Puts the lines of `file` that the holder of `hand` has in its journal, and tells its neighbours there.
pub(super) fn note_change(hub: &Hub, file: &File, hand: Hand, content: &Content) {
    let share = hub.with(|state| {
        let session = state.holder(hand)?;
        Some((session.to_owned(), state.owners(state.ledgers.get(&file_key(file))?).remove(session)?.0))
    });
    let Some((session, lines)) = &share else { return };
    let kept = places::record(&file.path, &content.bytes, &lines[..lines.len().min(6)], &[]);
    hub.with(|state| {
        let journal = state.journal(session);
        *journal.edit_of(file) = jkz_proto::record::Kept { sha256: kept.sha256.filter(|_| !content.large), ..kept };
        state.tell_of_overlaps(file, session);
    });
}
