//! Planning to bring back to the shared files what a git hook has changed in a chat's view.

use super::planner::{Planner, Safety};
use crate::hub::RequestContext;
use crate::model::client::Label;
use jkz_proto::reply::{Plan, Reworked, SkipReason};
use jkz_proto::request::{Answer, Rework};
use jkz_proto::{FileMode, Result};
use jkz_weave::lines::merge_texts;

impl Answer<Rework> for RequestContext<'_> {
    fn answer(&self, Rework { files }: Rework) -> Result<Plan> {
        let mut planner = Planner::new(*self)?;
        for Reworked {
            path,
            before,
            after,
            mode,
        } in files
        {
            let now = planner.open(&path)?;
            let (before, after) = (planner.reader.blob(&before)?, planner.reader.blob(&after)?);
            let merged = merge_texts(&now.known.present, &before, &after)
                .filter(|_| !now.known.ledger.large);
            match merged.filter(|merged| {
                (mode != FileMode::Absent || merged.is_empty()) && !planner.is_blocked(&path)
            }) {
                Some(merged) => planner.put(
                    &now,
                    now.known.changed_to(merged.into(), mode, planner.caller()),
                    None,
                )?,
                None => planner.skip(&path, SkipReason::ChangedSince),
            }
        }
        planner.finish(Safety {
            name: "pre-hook",
            label: Label::BeforeHookChanges,
            moved_to: None,
        })
    }
}
