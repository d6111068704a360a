//! The stored record of what each chat wrote. It holds fingerprints and the number of a turn, and no text.

use super::prints::Prints;
use crate::hub::Hub;
use crate::store::peek;
use jkz_proto::{CommitId, RepoFile, Result, SessionId, Time};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const KEY: &str = "wrote/";
/// Of one request's lines in one file, the last so many are kept.
const KEPT_LINES: usize = 5000;

/// What one chat wrote in one file, for one request.
#[derive(Serialize, Deserialize)]
pub struct Written {
    pub session: SessionId,
    /// The turn whose prompt asked for it.
    pub turn: Option<u32>,
    pub since: Time,
    /// The commit that was checked out then, and so has none of it.
    pub head: Option<CommitId>,
    /// Three for each line.
    pub prints: Vec<u32>,
}

/// A file has one record in all worktrees, since its commits go from one to another.
fn prefix(path: &str) -> String {
    format!("{KEY}{path}\0")
}

/// The chat has changed `file` from the first text to the second. With `own`, only those lines are its.
pub fn note(
    hub: &Hub,
    file: &RepoFile,
    session: &SessionId,
    texts: [&Arc<[u8]>; 2],
    own: Option<&[(u32, u32)]>,
) {
    let [before, after] = texts.map(|text| Prints::of(text));
    let mut added = after.added_since(&before);
    if let Some(own) = own {
        let range_of = |number: u32| own.get(own.partition_point(|(_, last)| *last < number));
        added.retain(|&at| {
            range_of(at as u32 + 1).is_some_and(|(first, _)| *first <= at as u32 + 1)
        });
    }
    if added.is_empty() {
        return;
    }
    let (since, turn, head) = hub.with(|state| {
        let at = state.changed_at(session, file).unwrap_or(state.now);
        let turn = state
            .chats
            .get(session)
            .and_then(|chat| chat.work.request_at(at))
            .map(|request| request.turn);
        (
            at,
            turn,
            state
                .ownership
                .ledgers
                .get(file)
                .and_then(|ledger| ledger.head.clone()),
        )
    });
    let key = format!(
        "{}{session}/{}",
        prefix(file.path.as_str()),
        turn.unwrap_or(0)
    );
    let mut row = hub.store.get(&key).unwrap_or(Written {
        session: session.clone(),
        turn,
        since,
        head,
        prints: Vec::new(),
    });
    row.prints
        .extend(added.into_iter().flat_map(|at| after.print(at)));
    row.prints
        .drain(..row.prints.len().saturating_sub(3 * KEPT_LINES));
    hub.store.put(key, &row);
}

pub fn written_in(hub: &Hub, path: &str) -> Result<Vec<Written>> {
    Ok(hub
        .store
        .all(&prefix(path))?
        .into_iter()
        .map(|(_, row)| row)
        .collect())
}

pub fn forget(hub: &Hub, is_meant: impl Fn(&SessionId, Time) -> bool) -> Result<()> {
    hub.store.scan(KEY, |name, bytes| {
        if peek::<Written>(name, bytes).is_some_and(|row| is_meant(&row.session, row.since)) {
            hub.store.delete(format!("{KEY}{name}"));
        }
    })
}
