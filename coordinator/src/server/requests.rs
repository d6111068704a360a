//! Where a request is carried out, and the two that are about the coordinator itself.

use super::Server;
use crate::caller::Caller;
use crate::checkpoints::take;
use crate::hub::Asked;
use jkz_proto::files::path_text;
use jkz_proto::request::{Answer, Health, Op, Stop};
use jkz_proto::{Refusal, Result, view};
use serde_json::value::RawValue;

/// A request that needs only memory is answered on the loop, and any other on a thread of its own.
pub async fn answer(server: &Server, caller: Caller, op: Op) -> Result<Box<RawValue>> {
    let needs_only_memory = match op {
        Op::List(_) => server.hub.with(|state| state.ownership.edits.is_empty()),
        Op::Segment(_) | Op::ChatsIn(_) | Op::Holder(_) | Op::Lease(_) | Op::Stop(_) => true,
        _ => false,
    };
    if needs_only_memory {
        return op.dispatch(&Asked {
            hub: &server.hub,
            caller: &caller,
        });
    }
    let answered = server.off_loop(move |hub| {
        hub.recall(&caller.session);
        op.dispatch(&Asked {
            hub,
            caller: &caller,
        })
    });
    answered.await.unwrap_or_else(|| Err(Refusal::Bug.into()))
}

impl Answer<Stop> for Asked<'_> {
    /// The coordinator has begun to leave by now.
    fn answer(&self, _: Stop) -> Result<view::Stopping> {
        Ok(view::Stopping {
            pid: std::process::id(),
        })
    }
}

impl Answer<Health> for Asked<'_> {
    fn answer(&self, _: Health) -> Result<view::Health> {
        let hub = self.hub;
        let checkpoints = take::list(hub)?;
        let (chats, snapshots, alert) = hub.with(|state| {
            (
                state.chats.live_count(),
                state.handoffs.count(),
                state.notices.alert().cloned(),
            )
        });
        Ok(view::Health {
            pid: std::process::id(),
            version: jkz_proto::version::release().to_owned(),
            socket: path_text(&hub.socket),
            chats,
            snapshots,
            checkpoints: checkpoints.len(),
            checkpoint_bytes: checkpoints
                .iter()
                .filter_map(|one| Some(one.files.as_ref()?.bytes))
                .sum(),
            store_error: hub.commit().err().map(|failure| failure.message),
            alert,
            version_bytes: hub.versions.bytes(),
            unreadable_rows: hub.store.unreadable(),
        })
    }
}
