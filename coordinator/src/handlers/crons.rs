//! Listing the project's crons.

use super::durable_crons;
use crate::hub::RequestContext;
use crate::model::reports;
use jkz_proto::Result;
use jkz_proto::reply::Cron;
use jkz_proto::request::{Answer, Crons};

impl Answer<Crons> for RequestContext<'_> {
    fn answer(&self, _: Crons) -> Result<Vec<Cron>> {
        durable_crons::read_all(self.hub, &self.caller.worktree)?;
        Ok(self
            .hub
            .with(|state| reports::crons(state, &self.hub.client)))
    }
}
