//! Where a request is carried out, and the two that are about the coordinator itself.

use super::Server;
use crate::checkpoints;
use crate::hub::RequestContext;
use crate::model::caller::Caller;
use crate::operations::interrupted;
use jkz_proto::names::path_text;
use jkz_proto::request::{Answer, Health, Op, Stop};
use jkz_proto::time::DAY;
use jkz_proto::{Refusal, Result, Time, reply};
use serde_json::value::RawValue;

/// A request that needs only memory is answered on the loop, and any other on a thread of its own.
pub async fn answer(server: &Server, caller: Caller, op: Op) -> Result<Box<RawValue>> {
    let needs_only_memory = match op {
        Op::List(_) => server.hub.with(|state| {
            state.ownership.unrecorded.is_empty()
                && state.ownership.calls.reported().next().is_none()
        }),
        Op::Segment(_) | Op::ChatsIn(_) | Op::Holder(_) | Op::Stop(_) => true,
        _ => false,
    };
    if needs_only_memory {
        return op.dispatch(&RequestContext {
            hub: &server.hub,
            caller: &caller,
        });
    }
    let answered = server.off_loop(move |hub| {
        hub.recall(&caller.session);
        op.dispatch(&RequestContext {
            hub,
            caller: &caller,
        })
    });
    answered.await.unwrap_or_else(|| Err(Refusal::Bug.into()))
}

impl Answer<Stop> for RequestContext<'_> {
    /// The coordinator has begun to leave by now.
    fn answer(&self, _: Stop) -> Result<reply::Stopping> {
        Ok(reply::Stopping {
            pid: std::process::id(),
        })
    }
}

impl Answer<Health> for RequestContext<'_> {
    fn answer(&self, _: Health) -> Result<reply::Health> {
        let hub = self.hub;
        let unsettled = interrupted::trouble(hub);
        let mut not_mended: Vec<reply::Operation> = hub
            .store
            .log()?
            .into_iter()
            .map(|entry| entry.operation)
            .collect();
        not_mended.retain(|operation| {
            !operation.not_mended.is_empty() && Time::now().since(operation.at) < DAY
        });
        let checkpoints = checkpoints::list(hub)?;
        let (chats, snapshots, alert) = hub.with(|state| {
            (
                state.chats.live_count(),
                state.handoffs.count(),
                state.notices.alert().cloned(),
            )
        });
        Ok(reply::Health {
            pid: std::process::id(),
            version: jkz_proto::version::release().to_owned(),
            socket: path_text(&hub.socket),
            watchers: hub.with(|state| state.outbox.subscribers),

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
            unsettled,
            not_mended,
        })
    }
}
