//! The entries of `jkz log` that are neither operations nor handoffs, which have records of their own.

use super::chats::test_runs;
use super::forks;
use super::state::State;
use jkz_proto::event::{Event, EventKind};
use jkz_proto::reply::{Entry, Published};
use jkz_proto::text::{fingerprint, line};
use jkz_proto::{SessionId, Time};

/// A key goes on with the entry's time, its chat and a mark of its text.
pub const PREFIX: &str = "day/";

/// The time and the chat in what follows [`PREFIX`].
pub fn read_key(name: &str) -> Option<(Time, &str)> {
    let (millis, rest) = name.split_once('/')?;
    Some((Time(millis.parse().ok()?), rest.rsplit_once('/')?.0))
}

pub fn entry(state: &State, at: Time, kind: &str, session: &SessionId, detail: &str) -> Entry {
    Entry::new(
        at,
        kind,
        session,
        state.chats.name_of(session),
        line(detail, 160),
    )
}

pub fn keep(state: &mut State, entry: &Entry) {
    let mark =
        fingerprint(format!("{} {} {:?}", entry.kind, entry.detail, entry.commit).as_bytes());
    let key = format!("{PREFIX}{:015}/{}/{mark:x}", entry.at.0, entry.session);
    state.outbox.put(key, entry);
    state.outbox.redraw();
}

pub fn note(state: &mut State, kind: &str, session: &SessionId, detail: &str) {
    keep(state, &entry(state, state.now, kind, session, detail));
}

pub fn note_task(state: &mut State, event: &Event, task: &str) {
    let known = state
        .chats
        .get(&event.session)
        .and_then(|chat| chat.work.latest());
    if known.is_none_or(|request| request.label() != task)
        && state
            .chats
            .get(&event.session)
            .is_some_and(|chat| chat.description() != task)
    {
        keep(state, &entry(state, event.at, "task", &event.session, task));
    }
}

/// Notes a test run, and what the chat has done to a pull request with `gh`.
pub fn note_command(state: &mut State, event: &Event) {
    let EventKind::Ran {
        command,
        failure,
        background: false,
        is_outcome_unknown,
        output,
        ..
    } = &event.what
    else {
        return;
    };
    let (runs, is_last) = test_runs(command);
    if !runs.is_empty() {
        // The exit code of a longer command line may be another step's.
        let passed = match failure {
            _ if output.has_failures => Some(false),
            _ if output.has_passes && !is_last => Some(true),
            _ if *is_outcome_unknown => None,
            Some(_) => is_last.then_some(false),
            None => (is_last || !command.contains(['|', ';', '\n'])).then_some(true),
        };
        keep(
            state,
            &Entry {
                passed,
                ..entry(state, event.at, "test", &event.session, &runs.join(" && "))
            },
        );
    }
    let opened = output
        .opened
        .map(|number| format!("opened pull request {number}"));
    let merged =
        forks::merged_by(&event.what).map(|target| format!("merged pull request {target}"));
    for done in opened.iter().chain(&merged) {
        keep(state, &entry(state, event.at, "pr", &event.session, done));
    }
}

/// `jkz pr` is about to record this of the branch.
pub fn note_published(state: &mut State, session: &SessionId, branch: &str, now: &Published) {
    let before = state
        .branches
        .published()
        .find(|(name, _)| *name == branch)
        .map(|(_, before)| before);
    let done = match (before, now.pull_request) {
        (Some(before), Some(number)) if now.is_merged && !before.is_merged => {
            format!("pull request {number} is merged")
        }
        (_, Some(number)) if before.is_none_or(|before| before.pull_request != Some(number)) => {
            format!("opened pull request {number}")
        }
        (Some(before), _) if before.pushed == now.pushed => return,
        (_, Some(number)) => format!("updated pull request {number}"),
        (_, None) => "pushed".to_owned(),
    };
    note(state, "pr", session, &format!("{done}: {branch}"));
}
