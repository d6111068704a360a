//! Who has changed a path.

use super::spans::Doubt;
use super::{scan, upkeep};
use crate::flows::views;
use crate::hub::Asked;
use jkz_proto::Result;
use jkz_proto::request::{Answer, Who};
use jkz_proto::view::Involved;

impl Answer<Who> for Asked<'_> {
    fn answer(&self, Who { file }: Who) -> Result<Vec<Involved>> {
        let hub = self.hub;
        upkeep::settle_removed_worktrees(hub)?;
        let mut worktrees = hub.with(|state| {
            let mut worktrees = state.chats.live_worktrees();
            worktrees.extend(state.ownership.ledgers.worktrees().cloned());
            worktrees
        });
        worktrees.insert(file.worktree);
        for worktree in &worktrees {
            if let Some(reader) = hub.reader(worktree) {
                scan::scan(hub, &reader, worktree, Doubt::Wait)?;
            }
        }
        Ok(hub.with(|state| views::who(state, &file.path)))
    }
}
