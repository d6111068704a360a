//! Reversing an operation from the log, under whatever has been done since. One conflict stops all.

use super::plan::Plan;
use super::planner::Planner;
use super::reversal::Reversal;
use super::{ChangeContext, restore};
use crate::checkpoints;
use crate::hub::Hub;
use crate::model::branches::SentChange;
use crate::model::operations::{LogEntry, ParkedWork, Part, Steps, last_of, may_undo, named};
use jkz_git::Git;
use jkz_proto::reply::{Operation, OperationState, Report, Undone};
use jkz_proto::request::{Answer, Undo};
use jkz_proto::{Refusal, Result};

impl Answer<Undo> for ChangeContext<'_> {
    fn answer(&self, Undo { id, force, dry_run }: Undo) -> Result<Undone> {
        let mut found = None;
        let mut preview = Report::default();
        let report = self.carry_out("undo", |plan| {
            let entry = self.find_operation(id.as_deref())?;
            if entry.operation.state != OperationState::Interrupted {
                self.plan_undo(plan, &entry, force)?;
            }
            preview = plan.report.clone();
            plan.is_refused = dry_run || !plan.report.skipped.is_empty();
            found = Some(entry.operation);
            Ok(())
        })?;
        let operation = found.expect("a plan was made");
        let checkpoint = checkpoints::find(self.hub, &operation.id);
        let then = checkpoint
            .as_ref()
            .and_then(|checkpoint| checkpoint.git.as_ref()?.commit.as_ref());
        let commits_ahead = then
            .zip(Git::at(operation.worktree.as_str()))
            .map(|(commit, git)| restore::commits_since(&git, commit));
        Ok(Undone {
            is_own: operation.by == self.caller.actor,
            operation,
            commits_ahead,
            checkpoint,
            report: if dry_run { preview } else { report },
        })
    }
}

impl ChangeContext<'_> {
    fn find_operation(self, id: Option<&str>) -> Result<LogEntry> {
        let Self { hub, caller, .. } = self;
        let log = hub.store.log()?;
        let entry = match id {
            Some(word) => named(&log, word)?,
            None => last_of(&log, caller)?,
        };
        let Operation {
            id,
            session,
            chat,
            state,
            ..
        } = &entry.operation;
        if !hub.with(|state| may_undo(entry, state.ownership.authors.holder(entry.author), caller))
        {
            let of = (!session.is_anonymous()).then(|| chat.clone());
            return Err(Refusal::AnothersOperation { id: id.clone(), of }.into());
        }
        if *state == OperationState::Undone {
            let by = last_reversal(&log, id);
            return Err(Refusal::AlreadyUndone {
                id: id.clone(),
                by: by.clone(),
            }
            .into());
        }
        Ok(entry.clone())
    }

    fn plan_undo(self, plan: &mut Plan, entry: &LogEntry, force: bool) -> Result<()> {
        let Self { hub, caller, .. } = self;
        let operation = &entry.operation;
        let Some(steps) = hub
            .store
            .steps(&operation.id)?
            .filter(|steps| is_kept(hub, steps))
        else {
            return Err(Refusal::UndoExpired {
                id: operation.id.clone(),
                kind: operation.kind.clone(),
            }
            .into());
        };
        let mut parts: Vec<&Part> = steps.parts.iter().rev().collect();
        parts.sort_by_key(|part| part.branch.is_some() || part.switch.is_some());
        let author = hub.with(|state| state.ownership.authors.current(entry.author));
        for part in parts {
            let planner = Planner::after_scan(hub, caller, &part.worktree)?;
            let mut reversal = Reversal {
                planner,
                operation,
                part,
                author,
                force,
                recovered: Vec::new(),
            };
            reversal.plan()?;
            plan.recovered.append(&mut reversal.recovered);
            plan.add(reversal.planner);
        }
        if plan.paths.is_empty() {
            plan.paths.clone_from(&operation.paths);
        }
        plan.detail = format!("{} {}", operation.kind, operation.id);
        plan.undoes = Some(operation.id.clone());
        plan.concerns =
            Vec::from_iter(hub.with(|state| state.ownership.authors.holder(entry.author).cloned()));
        plan.overwrites = force;
        plan.redoes_work_of = Some(author).filter(|_| operation.kind == "discard");
        plan.steps.sent = steps.sent.iter().map(SentChange::reversed).collect();
        reverse_parking(hub, plan, steps);
        Ok(())
    }
}

/// Whether the worktrees, commits and blobs are still there that reversing the steps needs.
fn is_kept(hub: &Hub, steps: &Steps) -> bool {
    let has_commit = |part: &Part| {
        let Some(git) = Git::at(part.worktree.as_str()) else {
            return false;
        };
        let from = part.branch.as_ref().and_then(|step| step.from.as_ref());
        from.is_none_or(|commit| git.tree_of(commit).is_ok())
    };
    steps.parts.iter().all(has_commit)
        && steps
            .checkpoints
            .iter()
            .all(|id| checkpoints::exists(hub, id))
}

fn reverse_parking(hub: &Hub, plan: &mut Plan, steps: Steps) {
    let Some(work) = steps.parked_before.as_ref().or(steps.parked_after.as_ref()) else {
        return;
    };
    let (now, name) = hub.with(|state| {
        let operations = &state.operations;
        (
            operations.parked.get(&work.id).cloned(),
            operations.free_parking_name(&work.name, &work.id),
        )
    });
    plan.steps.parked_before = now;
    plan.steps.parked_after = steps.parked_before.map(|work| ParkedWork { name, ..work });
}

/// Of the undos and redos that have followed `id`, the one that is in force.
fn last_reversal<'a>(log: &'a [LogEntry], mut id: &'a String) -> &'a String {
    let whole = log
        .iter()
        .map(|entry| &entry.operation)
        .filter(|later| later.state != OperationState::Interrupted);
    while let Some(later) = whole
        .clone()
        .rfind(|later| later.undoes.as_ref() == Some(id))
    {
        id = &later.id;
    }
    id
}
