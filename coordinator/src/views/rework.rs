//! Planning to bring back to the shared files what a git hook has changed in a chat's view.

use super::planner::{Planner, Safety};
use crate::client::Label;
use crate::hub::Asked;
use crate::ownership::lines::merge_texts;
use jkz_git::mode;
use jkz_proto::Result;
use jkz_proto::request::{Answer, Rework};
use jkz_proto::view::{Plan, Reworked, SkipReason};

impl Answer<Rework> for Asked<'_> {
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
                (mode != mode::ABSENT || merged.is_empty()) && !planner.is_blocked(&path)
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
