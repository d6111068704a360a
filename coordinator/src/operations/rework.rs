//! Making in the shared files what a git hook, or a commit on a chat's branch, has made of that chat's work.

use super::ChangeContext;
use super::planner::Planner;
use jkz_git::Entry;
use jkz_proto::reply::{Report, Reworked, SkipReason};
use jkz_proto::request::{Answer, Rework};
use jkz_proto::{FileMode, Result};
use jkz_weave::lines::merge_texts;

impl Answer<Rework> for ChangeContext<'_> {
    fn answer(&self, request: Rework) -> Result<Report> {
        let Self { hub, caller, .. } = *self;
        self.carry_out(&request.command, |plan| {
            let mut planner = Planner::new(hub, caller, &caller.worktree)?;
            for file in &request.files {
                rework(&mut planner, file)?;
            }
            plan.detail = format!("changes by {}", request.source);
            plan.add(planner);
            if let (Some(sent), true) = (&request.sent, plan.report.skipped.is_empty()) {
                plan.steps.sent = self.sending(sent);
            }
            Ok(())
        })
    }
}

fn rework(
    planner: &mut Planner,
    Reworked {
        path,
        before,
        after,
        mode,
    }: &Reworked,
) -> Result<()> {
    let now = planner.open(path)?;
    let text = |id: &Option<String>| match id.clone() {
        Some(id) => planner.reader.checked_out(&Entry {
            path: path.to_string(),
            mode: if mode.exists() { *mode } else { FileMode::File },
            id,
        }),
        None => Ok(Vec::new()),
    };
    let merged = merge_texts(&now.known.present, &text(before)?, &text(after)?);
    match merged {
        Some(merged)
            if (mode.exists() || merged.is_empty())
                && !now.known.ledger.large
                && !planner.is_blocked(path) =>
        {
            planner.put(
                &now,
                now.known.changed_to(merged.into(), *mode, planner.owner()),
                None,
            )
        }
        _ => {
            planner.skip(path, SkipReason::ChangedSince);
            Ok(())
        }
    }
}
