//! Applying the events that hooks left in the spool when no coordinator answered them.

use crate::hub::Hub;
use crate::model::events;
use crate::model::state::Spooled;
use crate::sync::lock;
use jkz_system::spool;
use std::collections::BTreeSet;

pub fn has_events(hub: &Hub) -> bool {
    std::fs::metadata(spool::file(&hub.project)).is_ok_and(|found| found.len() > 0)
}

/// Each event is applied once, even if the coordinator is killed before it has emptied the spool.
pub fn drain(hub: &Hub) {
    let _draining = lock(&hub.draining);
    // Where the store has gone, the spool is the next coordinator's.
    if !hub.store.is_sound() {
        return;
    }
    let (spooled, length) = spool::read(&hub.project, crate::store::migrate::decode_event);
    if length == 0 {
        return;
    }
    let Spooled(count, last) = hub.with(|state| *state.spooled);
    let applied = if spooled
        .get(count.wrapping_sub(1))
        .is_some_and(|event| event.id == last)
    {
        count
    } else {
        0
    };
    let mut sessions = BTreeSet::new();
    for (at, mut event) in spooled.into_iter().enumerate().skip(applied) {
        hub.recall(&event.session);
        hub.with(|state| {
            *state.spooled.get_mut() = Spooled(at + 1, event.id);
            events::observe(state, &mut event, None);
        });
        sessions.insert(event.session);
    }
    for session in &sessions {
        hub.recall(session);
        hub.with(|state| events::finish_replay(state, session));
    }
    if hub.commit().is_ok() {
        spool::clear(&hub.project, length);
    }
}
