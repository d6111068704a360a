//! Putting the log together from operations, handoffs and the other entries.

use crate::hub::{Hub, RequestContext};
use crate::model::day::{self, PREFIX};
use crate::model::state::State;
use crate::record::head::check_head;
use jkz_proto::record::SnapshotKind;
use jkz_proto::reply::{Day, Entry, LineOfWork, SnapshotRef};
use jkz_proto::request::{Answer, Log};
use jkz_proto::{Result, SessionId, Time};
use std::collections::{BTreeMap, BTreeSet};

/// A line of work is followed back through so many loads.
const LOADS: usize = 100;

impl Answer<Log> for RequestContext<'_> {
    fn answer(&self, Log { since, chat }: Log) -> Result<Day> {
        let (hub, since) = (self.hub, since.unwrap_or_default());
        let session = match chat.as_deref() {
            None => None,
            Some("user" | "you" | "anonymous") => Some(SessionId::anonymous()),
            Some(word) => Some(hub.with(|state| state.chats.require(word))?),
        };
        check_head(hub, &self.caller.worktree);
        let mut entries = Vec::from_iter(
            hub.store
                .log()?
                .into_iter()
                .map(|one| Entry::from(one.operation)),
        );
        let by_operations =
            BTreeSet::from_iter(entries.iter().filter_map(|one| one.commit.clone()));
        let others = keys(hub, |at, _| at >= since)?
            .into_iter()
            .filter_map(|key| hub.store.get::<Entry>(&key));
        entries.extend(others.filter(|one| {
            one.commit
                .as_ref()
                .is_none_or(|commit| !by_operations.contains(commit))
        }));
        hub.with(|state| {
            let listings = state
                .handoffs
                .listings_where(|listing| listing.brief.saved_at >= since);
            entries.extend(
                listings
                    .iter()
                    .filter_map(|listing| of_handoff(state, &listing.brief)),
            );
        });
        let is_its_own = |one: &Entry, session: &SessionId| {
            one.session == *session || one.by.as_ref() == Some(session)
        };
        entries.retain(|one| {
            one.at >= since
                && session
                    .as_ref()
                    .is_none_or(|session| is_its_own(one, session))
        });
        entries.sort_by_key(|one| one.at);
        let lines = hub.with(|state| lines_of_work(state, &entries));
        Ok(Day { entries, lines })
    }
}

fn keys(hub: &Hub, is_wanted: impl Fn(Time, &str) -> bool) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    hub.store.scan(PREFIX, |name, _| {
        if day::read_key(name).is_some_and(|(at, session)| is_wanted(at, session)) {
            keys.push(format!("{PREFIX}{name}"));
        }
    })?;
    keys.sort();
    Ok(keys)
}

/// Removes entries by their time and their chat.
pub fn forget(hub: &Hub, is_gone: impl Fn(Time, &str) -> bool) -> Result<()> {
    keys(hub, is_gone)?
        .into_iter()
        .for_each(|key| hub.store.delete(key));
    Ok(())
}

fn of_handoff(state: &State, brief: &SnapshotRef) -> Option<Entry> {
    let kind = match brief.kind {
        SnapshotKind::Saved => "save",
        SnapshotKind::Automatic if brief.waiting || brief.picked_up_by.is_some() => "handoff",
        _ => return None,
    };
    Some(Entry {
        token: Some(brief.token.clone()),
        ..day::entry(
            state,
            brief.saved_at,
            kind,
            brief.session.as_ref()?,
            &brief.preview,
        )
    })
}

/// The first chat of the line of work that `session` is in.
fn founder<'a>(state: &'a State, session: &'a SessionId) -> &'a SessionId {
    let before = |session: &&'a SessionId| {
        let loaded = state.handoffs.lineage(session).parent.as_ref()?;
        state.handoffs.listing(loaded)?.brief.session.as_ref()
    };
    std::iter::successors(Some(session), before)
        .take(LOADS)
        .last()
        .unwrap_or(session)
}

fn lines_of_work(state: &State, entries: &[Entry]) -> Vec<LineOfWork> {
    let mut lines: BTreeMap<&SessionId, (Time, Vec<SessionId>)> = BTreeMap::new();
    for one in entries {
        let (last, sessions) = lines.entry(founder(state, &one.session)).or_default();
        *last = one.at;
        if !sessions.contains(&one.session) {
            sessions.push(one.session.clone());
        }
    }
    let mut lines = Vec::from_iter(lines.into_values());
    lines.sort_by_key(|(last, _)| *last);
    let with_task = |(_, sessions): (Time, Vec<SessionId>)| {
        let mut tasks = sessions
            .iter()
            .map(|session| state.chats.chat_ref(session).description);
        let task = tasks.find(|task| !task.is_empty()).unwrap_or_default();
        LineOfWork { sessions, task }
    };
    lines.into_iter().map(with_task).collect()
}
