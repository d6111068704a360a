//! Listing the project's crons.

use super::durable;
use crate::flows::views;
use crate::hub::Asked;
use jkz_proto::Result;
use jkz_proto::request::{Answer, Crons};
use jkz_proto::view::Cron;

impl Answer<Crons> for Asked<'_> {
    fn answer(&self, _: Crons) -> Result<Vec<Cron>> {
        durable::read_all(self.hub, &self.caller.worktree)?;
        Ok(self.hub.with(|state| views::crons(state, &self.hub.client)))
    }
}
