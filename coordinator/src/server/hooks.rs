//! Answering a hook: at once if nothing is at stake, and within its deadline in any case.

use super::boundary::{Places, look_at_disk};
use super::{Server, neighbours, spool};
use crate::guard;
use crate::handlers::handoffs::finished;
use crate::hub::Hub;
use crate::log::log;
use crate::model::ownership::{Boundary, Epoch, Ledger, ToolCall};
use crate::model::state::State;
use crate::model::{events, news};
use crate::record::{changes, dependence, head, moves, sightings, state_file};
use jkz_proto::event::{Event, EventKind, Verdict};
use jkz_proto::reply::{Level, Unjudged};
use jkz_proto::{Failure, Refusal, Time};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::time::timeout_at;

/// The time for judging an edit. It ends before the longer of a hook's deadlines, which the hook is asked to take.
const FOR_AN_EDIT: Duration = Duration::from_millis(1700);

pub async fn answer(server: &Server, mut event: Event, patience: Duration) -> Verdict {
    let hub = &server.hub;
    let start = Instant::now();
    let deadline = start + patience;
    let halfway = deadline - patience / 2;
    // A hook that has long given up, as while this process was stopped, has spooled its event.
    if Time::now().since(event.at) > patience.as_millis() as i64 + 1000 {
        return Verdict::default();
    }
    catch_up(server, &event, halfway).await;
    let (mut seen, places) = look_at_disk(hub, &event);
    if will_write(&event) || has_written(&event) || begins_turn(&event) {
        seen.boundary = Some(cross_boundary(server, &event, places, halfway).await);
    }
    let began = seen.boundary.unwrap_or_default().began;
    let read = neighbours::files_read(&event, &seen);
    jkz_system::redact::event(&mut event);
    hub.recall(&event.session);
    let mut verdict = hub.with(|state| events::observe(state, &mut event, Some(seen)));

    if begins_turn(&event) || matches!(event.what, EventKind::Answered { .. }) {
        state_file::read_names(hub, &event.session);
    }
    let event = Arc::new(event);
    // The record says nothing of a change that the watcher has yet to tell.
    let is_heard = !will_write(&event) || hub.cookies.has_heard(began);
    match is_heard
        .then(|| guard::judge_at_once(hub, &event))
        .flatten()
    {
        Some(finding) => verdict.objection = guard::decide(hub, &event, finding),
        None => {
            let is_edit = matches!(event.what, EventKind::WillEdit { .. });
            let until = if is_edit {
                deadline.max(start + FOR_AN_EDIT)
            } else {
                deadline
            };
            judge(server, &event, began, until, &mut verdict).await
        }
    }
    if verdict
        .objection
        .as_ref()
        .is_none_or(|objection| objection.level != Level::Refuse)
    {
        neighbours::tell(server, &event, read, halfway).await;
    }
    if !event.carries_notices() {
        return verdict;
    }
    // Until all is recorded, a file that has only moved would seem to be lost.
    if hub.with(|state| has_news_on_its_way(state, &event)) {
        let until = if begins_turn(&event) {
            deadline
        } else {
            halfway
        };
        if !wait_for(server, until, changes::record_all).await {
            return verdict;
        }
    }
    // The next call may be the commit, so a chat hears at once what it has just built on.
    if hub.with(|state| has_needs_on_their_way(state, &event)) {
        let tell = |hub: &Hub| {
            changes::record_all(hub);
            dependence::tell_all(hub).unwrap_or_else(log)
        };
        wait_for(server, halfway, tell).await;
    }
    if begins_turn(&event) && hub.with(|state| state.worktrees.untold_move().is_some()) {
        wait_for(server, deadline, moves::tell).await;
    }
    verdict.notices = hub.with(|state| news::take_current(state, &event.session));
    verdict
}

fn begins_turn(event: &Event) -> bool {
    matches!(
        event.what,
        EventKind::Started { .. } | EventKind::Prompted { .. }
    )
}

fn will_write(event: &Event) -> bool {
    matches!(
        event.what,
        EventKind::WillEdit { .. }
            | EventKind::WillRun {
                reads_only: false,
                ..
            }
    )
}

pub(super) fn has_written(event: &Event) -> bool {
    may_have_written(event) || matches!(event.what, EventKind::Edited { .. })
}

/// Whether the event is the end of a command that may have changed files.
fn may_have_written(event: &Event) -> bool {
    matches!(
        event.what,
        EventKind::Ran {
            reads_only: false,
            ..
        }
    )
}

/// Runs `work` off the loop, and waits for it until the deadline. False if it takes longer, and carries on unawaited.
pub(super) async fn wait_for<T: Send + 'static>(
    server: &Server,
    deadline: Instant,
    work: impl FnOnce(&Hub) -> T + Send + 'static,
) -> bool {
    timeout_at(deadline.into(), server.off_loop(work))
        .await
        .is_ok()
}

/// Takes in what happened before this event: spooled events, a move of HEAD, and work that has been finished.
async fn catch_up(server: &Server, event: &Event, deadline: Instant) {
    let hub = &server.hub;
    if spool::has_events(hub) {
        wait_for(server, deadline, spool::drain).await;
    }
    if begins_turn(event) || may_have_written(event) {
        head::check_head_quickly(hub, &event.worktree);
    }
    if matches!(event.what, EventKind::Started { .. })
        && hub.with(|state| crate::model::finished::needs_a_look(state))
    {
        wait_for(server, deadline, finished::look).await;
    }
}

/// Sets what has changed until now apart from what changes next.
async fn cross_boundary(
    server: &Server,
    event: &Event,
    mut places: Places,
    deadline: Instant,
) -> Boundary {
    let hub = &server.hub;
    hub.with(|state| {
        places
            .worktrees
            .extend(state.ownership.calls.reach_of(&ToolCall::of(event)));
        places
            .worktrees
            .extend(state.worktrees.nested_in(&event.worktree));
        places
            .worktrees
            .iter()
            .for_each(|worktree| events::want_watched(state, worktree));
    });
    let began = hub.cookies.send();
    let sweeps = matches!(
        event.what,
        EventKind::WillRun { .. } | EventKind::Ran { .. } | EventKind::Prompted { .. }
    );
    let Places { worktrees, named } = places;
    wait_for(server, deadline, move |hub| {
        sightings::at_boundary(hub, began, &worktrees, named, sweeps)
    })
    .await;
    let ended = if will_write(event) {
        hub.cookies.send()
    } else {
        began
    };
    Boundary { began, ended }
}

/// A chat should hear at once what its command did to others' changes, and what happened to its own while it was away.
fn has_news_on_its_way(state: &State, event: &Event) -> bool {
    let (ownership, is_turn) = (&state.ownership, begins_turn(event));
    let own = ownership.authors.all_of(&event.session);
    let ledgers = ownership
        .unrecorded
        .all()
        .filter_map(|(file, _)| ownership.ledgers.get(file));
    let mut shares = ledgers.flat_map(|ledger| &ledger.shares);
    // The file's leaving may be on record already, and its arrival not yet.
    state.notices.has_word_of_a_loss(&event.session)
        || ((is_turn || may_have_written(event))
            && shares.any(|share| own.contains(&share.author) == is_turn))
}

/// Whether the chat has changes that may need another's, and have yet to be looked at. The call that has made them waits
/// only for a file in which the other has changes too.
fn has_needs_on_their_way(state: &State, event: &Event) -> bool {
    let ownership = &state.ownership;
    let own = ownership.authors.all_of(&event.session);
    let has_anothers = |ledger: &Ledger| {
        ledger
            .shares
            .iter()
            .any(|share| share.author.is_a_chats() && !own.contains(&share.author))
    };
    let mut unrecorded = ownership.unrecorded_by(|author| own.contains(&author));
    let is_due = if has_written(event) {
        unrecorded
            .filter_map(|file| ownership.ledgers.get(file))
            .any(has_anothers)
    } else {
        begins_turn(event)
            && unrecorded.next().is_some()
            && ownership
                .ledgers
                .in_worktree(&event.worktree)
                .any(|(_, ledger)| has_anothers(ledger))
    };
    is_due
        || state
            .unlooked_at
            .iter()
            .any(|(session, _)| *session == event.session)
}

/// Gives the verdict its objection, or says why there is none. A checkpoint that is due gets the time left.
async fn judge(
    server: &Server,
    event: &Arc<Event>,
    began: Epoch,
    deadline: Instant,
    verdict: &mut Verdict,
) {
    let judged = event.clone();
    match timeout_at(
        deadline.into(),
        server.off_loop(move |hub| {
            hub.cookies.wait_for(began);
            guard::judge(hub, &judged)
        }),
    )
    .await
    {
        Ok(Some(Ok(finding))) => verdict.objection = guard::decide(&server.hub, event, finding),
        Ok(failed) => {
            let failure = failed
                .and_then(Result::err)
                .unwrap_or_else(|| Failure::from(Refusal::Bug));
            log(format_args!("the guard failed: {failure}"));
            verdict.unjudged = guard::report_unjudged(event, Unjudged::Failed(failure.message));
        }
        Err(_) => verdict.unjudged = guard::report_unjudged(event, Unjudged::OutOfTime),
    }
    let is_refused = verdict
        .objection
        .as_ref()
        .is_some_and(|objection| objection.level == Level::Refuse);
    if !is_refused && matches!(event.what, EventKind::WillRun { .. }) {
        let event = event.clone();
        let saving = server.off_loop(move |hub| {
            guard::checkpoint_first(hub, &event, deadline).unwrap_or_else(log)
        });
        let _ = timeout_at(deadline.into(), saving).await;
    }
}
