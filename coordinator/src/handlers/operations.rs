//! Reading the log of operations, and taking in a forked worktree.

use crate::hub::RequestContext;
use crate::record::edits::record_of;
use crate::record::head::check_head;
use crate::record::scan;
use jkz_proto::reply::Operation;
use jkz_proto::request::{Answer, Forked, Log};
use jkz_proto::{Result, SessionId};
use jkz_weave::lines::Owner;

impl Answer<Log> for RequestContext<'_> {
    fn answer(&self, Log { since, chat }: Log) -> Result<Vec<Operation>> {
        let session = match chat.as_deref() {
            None => None,
            Some("user" | "anonymous") => Some(SessionId::anonymous()),
            Some(word) => Some(self.hub.with(|state| state.chats.require(word))?),
        };
        let is_wanted = |operation: &Operation| {
            since.is_none_or(|since| operation.at >= since)
                && session
                    .as_ref()
                    .is_none_or(|session| operation.session == *session || operation.by == *session)
        };
        Ok(self
            .hub
            .store
            .log()?
            .into_iter()
            .map(|entry| entry.operation)
            .filter(is_wanted)
            .collect())
    }
}

impl Answer<Forked> for RequestContext<'_> {
    fn answer(&self, _: Forked) -> Result<()> {
        let (hub, worktree) = (self.hub, &self.caller.worktree);
        let reader = hub.require_reader(worktree)?;
        check_head(hub, worktree);
        let owner = Owner {
            author: hub.with(|state| state.ownership.authors.reserve(worktree)),
            inferred: false,
        };
        for path in scan::dirty_paths(&reader.git().status()?) {
            record_of(hub, &worktree.file(path)).give_all_to(&reader, owner)?;
        }
        Ok(())
    }
}
