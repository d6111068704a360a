//! Making a handoff from what every subject knows of a chat. The chat must have been recalled.

use super::chats::Journal;
use super::handoffs::{Changes, snapshot_key};
use super::outbox::Round;
use super::retraction;
use super::state::State;
use jkz_proto::body::{Body, Draft, Status, Task};
use jkz_proto::record::{Ending, GitState, Kept, Snapshot, SnapshotKind, Uncommitted};
use jkz_proto::reply::Happening;
use jkz_proto::time::MINUTE;
use jkz_proto::{SessionId, Token, WorktreePath};
use std::collections::{HashMap, HashSet};

const EDITED_FILES: usize = 200;
/// A quit within this time of a save that says the same makes no new one.
const REUSABLE_FOR: i64 = 5 * MINUTE;

/// A handoff of the chat as it stands, with no token and no look at the disk yet.
pub fn draft(
    state: &State,
    session: &SessionId,
    worktree: &WorktreePath,
    draft: Draft,
    kind: SnapshotKind,
) -> Snapshot {
    let journal = state.journals.get(session);
    let mut earlier = state.handoffs.earlier_save(session).unwrap_or_default();
    let (gone, _) = retraction::meant(&earlier.body, &draft.retract);
    retraction::remove(&mut earlier.body, &gone);
    earlier.suggested.take_if(|next| gone.contains(next));
    let names_paths = !draft.body.paths_to_keep.is_empty()
        || draft.emptied.iter().any(|list| list == "paths_to_keep");

    let edited = edited_files(state, session, worktree, &earlier);
    let described = state
        .chats
        .get(session)
        .map(|chat| chat.described())
        .unwrap_or_default();
    let goal = goal(state, session, &earlier);
    let suggested = newest_next(&draft, &earlier, journal);
    Snapshot {
        suggested,
        session: Some(session.clone()),
        chat: Some(state.chats.name_of(session)),
        saved_at: state.now,
        kind,
        worktree: Some(worktree.clone()),
        parent: state.handoffs.lineage(session).parent.clone(),
        goal: if goal.is_empty() {
            described.to_owned()
        } else {
            goal
        },
        body: body(
            draft,
            earlier.body,
            earlier.session.as_ref() == Some(session),
            journal,
        ),
        git: state.worktrees.git_state(worktree),
        kept: if names_paths {
            Vec::new()
        } else {
            earlier.kept
        },
        edited,
        commands: journal.commands.iter().cloned().collect(),
        last_test: journal.last_test.clone().or(earlier.last_test),
        crons: state.crons.jobs_of(session),
        claims: state.claims.held_or_lapsed(session),
        compaction: journal.compaction.clone(),
        turns: journal.turns,
        ..Snapshot::default()
    }
}

/// The files in the chat's journal, and then the others in which it owns changes, such as inherited ones.
fn edited_files(
    state: &State,
    session: &SessionId,
    worktree: &WorktreePath,
    earlier: &Snapshot,
) -> Vec<Kept> {
    let mut edited = state.journals.get(session).edited_in(worktree);
    for path in state.ownership.paths_of(session, EDITED_FILES) {
        let is_this_file = |kept: &Kept| kept.path == path.as_str();
        if edited.len() >= EDITED_FILES || edited.iter().any(is_this_file) {
            continue;
        }
        edited.push(
            match earlier.edited.iter().find(|kept| is_this_file(kept)) {
                Some(inherited) => inherited.clone(),
                None => Kept {
                    path: path.to_string(),
                    ..Kept::default()
                },
            },
        );
    }
    edited
}

/// A chat that has taken changes over, or has only been told to go on, has the goal of the handoff that it loaded.
pub fn goal(state: &State, session: &SessionId, earlier: &Snapshot) -> String {
    let journal = state.journals.get(session);
    let carries_on = !journal.has_goal() || !state.handoffs.lineage(session).inherited.is_empty();
    if carries_on && !earlier.goal.is_empty() {
        earlier.goal.clone()
    } else {
        journal.goal.clone()
    }
}

/// What to do next by the newest word on it. A task that has only been carried along from `earlier` is older than any.
fn newest_next(draft: &Draft, earlier: &Snapshot, journal: &Journal) -> Option<String> {
    let carried: HashMap<&String, Status> = earlier
        .body
        .tasks
        .iter()
        .map(|old| (&old.content, old.status))
        .collect();
    let restated: HashSet<&String> = draft
        .body
        .tasks
        .iter()
        .map(|given| &given.content)
        .collect();
    let changed = journal.tasks.iter().filter(|task| {
        carried.get(&task.content) != Some(&task.status) && !restated.contains(&task.content)
    });
    let news: Vec<&Task> = draft.body.tasks.iter().chain(changed).collect();
    let with = |status: Status| {
        news.iter()
            .find(|task| task.status == status)
            .map(|task| &task.content)
    };
    let newest = with(Status::InProgress)
        .or(draft.body.next_steps.first())
        .or(with(Status::Pending));
    newest.or(earlier.suggested.as_ref()).cloned()
}

/// The journal is newer than the `earlier` save, and the model's word now is newer still.
fn body(draft: Draft, mut earlier: Body, earlier_is_own: bool, journal: &Journal) -> Body {
    // Another chat's summary stands for this one's work only until this one has words of its own for it.
    let has_own_words =
        !draft.body.summary.is_empty() || !draft.body.note.is_empty() || journal.has_goal();
    if !earlier_is_own && has_own_words {
        let summary = [
            std::mem::take(&mut earlier.summary),
            std::mem::take(&mut earlier.note),
        ];
        earlier.keep_unknown("an earlier summary", summary.into());
    }
    Task::put_all_in(journal.tasks.clone(), &mut earlier.tasks);
    if earlier_is_own {
        // A task that the host's tools made, and that they no longer list, has been deleted.
        let listed: HashSet<&String> = journal.tasks.iter().map(|now| &now.content).collect();
        earlier
            .tasks
            .retain(|task| task.id.is_empty() || listed.contains(&task.content));
    }
    earlier.background.clear();
    let mut body = draft.over(earlier);
    let running: Vec<String> = journal
        .background
        .iter()
        .filter(|work| !body.background.contains(work))
        .cloned()
        .collect();
    body.background.extend(running);
    body
}

/// Takes the chat's own tasks that `texts` mean out of its journal. Returns the texts that mean nothing that it has.
pub fn retract_tasks(state: &mut State, session: &SessionId, texts: &[String]) -> Vec<String> {
    if texts.is_empty() {
        return Vec::new();
    }
    let mut known = state
        .handoffs
        .earlier_save(session)
        .unwrap_or_default()
        .body;
    let journal = state.journals.get_mut(session);
    known.tasks.extend(journal.tasks.clone());
    let (gone, unknown) = retraction::meant(&known, texts);
    journal.tasks.retain(|task| !gone.contains(&task.content));
    unknown
}

/// The chat's last save, if that is recent, is not picked up, and says all that `new` would.
pub fn reusable_save(
    state: &State,
    session: &SessionId,
    new: &Snapshot,
) -> Option<(Token, Snapshot)> {
    let token = state.handoffs.lineage(session).last_save.as_ref()?;
    let (listing, last) = (
        state.handoffs.listing(token)?,
        state.handoffs.recalled(token)?,
    );
    let is_recent = last.saved_at <= state.now && state.now.since(last.saved_at) < REUSABLE_FOR;
    let is_same = last.body == new.body && last.git == new.git && last.claims == new.claims;
    let is_untaken = !listing.retired && listing.brief.picked_up_by.is_none();
    let is_reusable =
        is_untaken && is_recent && is_same && !state.journals.get(session).has_unsaved_work;
    is_reusable.then(|| {
        (
            token.clone(),
            Snapshot {
                ended: listing.brief.ended,
                ..last.clone()
            },
        )
    })
}

/// Stores a handoff. One that `waits` takes the place of its chat's last.
pub fn store(state: &mut State, token: &Token, snapshot: &Snapshot, waits: bool) {
    state.handoffs.list(token, snapshot, waits);
    state.outbox.put(snapshot_key(token), snapshot);
    state.outbox.redraw();
    let is_a_chats_own = matches!(snapshot.kind, SnapshotKind::Saved | SnapshotKind::Automatic);
    let Some(session) = &snapshot.session else {
        return;
    };
    if !is_a_chats_own || state.chats.get(session).is_none() {
        return;
    }
    state.handoffs.note_own(session, token, snapshot, waits);
    // Outside git, and for a save from a terminal, there is no telling when the work is done.
    if !snapshot.names_more_to_do() && !session.is_anonymous() && snapshot.git.is_some() {
        let (author, existed) = (
            state.ownership.authors.of(session),
            state.ownership.files_of(session).next().is_some(),
        );
        state
            .handoffs
            .wait_only_for(token, Changes { author, existed });
    }
    let journal = state.journals.get_mut(session);
    if waits || snapshot.ended.is_some() {
        journal.has_unsaved_work = false;
    }
    if snapshot.kind == SnapshotKind::Saved {
        let head = snapshot.git.clone().map(|git| GitState {
            uncommitted: Vec::new(),
            ..git
        });
        journal.note_time(snapshot.saved_at, head);
        state.chats.set_full(session, false, state.now);
        state.announce(Happening::Saved, session, token.as_str());
    }
}

/// The chat has ended: unless a waiting handoff already says everything, makes one from its journal.
pub fn leave_handoff(state: &mut State, session: &SessionId, how: Ending) {
    let journal = state.journals.get(session);
    let has_unsaved_work = journal.has_unsaved_work;
    if (!has_unsaved_work || how == Ending::Quit) && state.handoffs.end_waiting(session, how) {
        state.outbox.ask(Round::FinishSnapshots);
        return;
    }
    // A chat that is cleared before it has done anything adds nothing to its window's last handoff.
    let is_blank =
        how == Ending::Cleared && !has_unsaved_work && state.handoffs.of_window(session).is_some();
    if is_blank {
        return;
    }
    let Some(worktree) = state.chats.worktree_of(session) else {
        return;
    };
    if state.handoffs.lineage(session).heir.is_some() {
        return;
    }
    let mut snapshot = draft(
        state,
        session,
        worktree,
        Draft::default(),
        SnapshotKind::Automatic,
    );
    snapshot.ended = Some(how);
    backdate(state, session, &mut snapshot);
    // Edits that an earlier save covers need no new handoff, even if that save no longer waits.
    let is_saved = !has_unsaved_work && state.handoffs.lineage(session).last_save.is_some();
    let has_changes =
        (journal.has_edits() && !is_saved) || state.ownership.files_of(session).next().is_some();
    let waits = has_changes
        || journal.tasks.iter().any(|task| task.is_open())
        || snapshot.crons.iter().any(|job| !job.durable);
    // A chat that picked work up and ends with nothing to show lets it wait for the next.
    if !waits && let Some(author) = state.handoffs.give_back_parent(session) {
        let claims = state.claims.held_or_lapsed(session);
        state.claims.set_lapsed(&author, claims);
    }
    if waits || has_unsaved_work {
        let token = state.handoffs.give_token(&mut snapshot);
        store(state, &token, &snapshot, waits);
        state.handoffs.note_unfinished(token);
        state.outbox.ask(Round::FinishSnapshots);
    }
}

/// Dates the handoff to the chat's last work, which may be long before its end.
fn backdate(state: &State, session: &SessionId, snapshot: &mut Snapshot) {
    let Some((at, mut git)) = state.journals.get(session).as_of.clone() else {
        return;
    };
    if let Some(git) = &mut git {
        git.uncommitted = uncommitted_at_last_save(state, session).unwrap_or_default();
    }
    snapshot.saved_at = at;
    snapshot.git = git;
}

fn uncommitted_at_last_save(state: &State, session: &SessionId) -> Option<Vec<Uncommitted>> {
    let token = state.handoffs.lineage(session).last_save.as_ref()?;
    let git = state.handoffs.recalled(token)?.git.as_ref()?;
    Some(git.uncommitted.clone())
}
