//! Reading a whole handoff from the store.

use super::Hub;
use crate::model::handoffs::snapshot_key;
use jkz_proto::record::Snapshot;
use jkz_proto::{Refusal, Result, Token};

pub fn stored(hub: &Hub, token: &Token) -> Result<Snapshot> {
    let listed = hub.with(|state| {
        state
            .handoffs
            .listing(token)
            .map(|listing| listing.brief.ended)
    });
    let ended = listed.ok_or_else(|| Refusal::NoSuchSnapshot {
        words: token.to_string(),
    })?;
    match hub.store.try_get(&snapshot_key(token))? {
        Some(snapshot) => Ok(Snapshot { ended, ..snapshot }),
        None => Err(Refusal::UnreadableSnapshot {
            token: token.clone(),
        }
        .into()),
    }
}
