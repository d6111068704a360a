//! An operation's way through the log: begun, and then finished or given up.

use super::plan::Plan;
use super::{ChangeContext, parked};
use crate::checkpoints;
use crate::hub::Hub;
use crate::log::log;
use crate::model::client::Label;
use crate::model::operations::{LogEntry, Part, Steps, states_after_undo};
use crate::store::operations::{entry_key, steps_key};
use jkz_proto::record::{Checkpoint, Undo};
use jkz_proto::reply::{Operation, OperationState};
use jkz_proto::{RepoPath, Result, Time};
use std::collections::BTreeSet;

/// Returns once the plan is on disk, with all that it takes to reverse it.
pub fn begin(context: ChangeContext, plan: &Plan) -> Result<LogEntry> {
    let ChangeContext { hub, caller, .. } = context;
    let mut steps = plan.steps.clone();
    for part in plan
        .steps
        .parts
        .iter()
        .filter(|part| part.writes().next().is_some() || part.switch.is_some())
    {
        let id = if steps.checkpoints.is_empty() {
            plan.id.clone()
        } else {
            checkpoints::new_id()
        };
        take_checkpoint(context, plan, part, &id)?;
        steps.checkpoints.push(id);
    }
    if let Some(work) = &steps.parked_after {
        parked::keep(hub, work)?;
    }
    let mut detail = plan.detail.clone();
    jkz_system::redact::text(&mut detail);
    let entry = hub.with(|state| {
        let operation = Operation {
            id: plan.id.clone(),
            at: state.now,
            kind: plan.kind.clone(),
            session: caller.session.clone(),
            chat: state.chats.name_of(&caller.session),
            by: caller.actor.clone(),
            worktree: caller.worktree.clone(),
            detail,
            paths: plan.paths.clone(),
            commit: steps
                .parts
                .iter()
                .find_map(|part| part.branch.as_ref()?.to.clone()),
            state: OperationState::Running,
            undoes: plan.undoes.clone(),
            not_mended: Vec::new(),
        };
        let author = state.ownership.authors.of(&caller.session);
        let entry = LogEntry {
            sequence: state.checkpoints.next_sequence(),
            author,
            operation,
        };
        state.outbox.put(entry_key(&plan.id), &entry);
        state.outbox.put(steps_key(&plan.id), &steps);
        state.operations.set_unfinished(Some(plan.id.clone()));
        entry
    });
    if let Err(failure) = hub.commit() {
        give_up(hub, entry, &steps, Vec::new(), false);
        return Err(failure);
    }
    Ok(entry)
}

/// The checkpoint holds the whole worktree, for `jkz restore`. Its ref also keeps the blobs that the steps name.
fn take_checkpoint(context: ChangeContext, plan: &Plan, part: &Part, id: &str) -> Result<()> {
    let ChangeContext { hub, caller, .. } = context;
    let reader = hub.require_reader(&part.worktree)?;
    let mut blobs: BTreeSet<&str> = BTreeSet::new();
    for step in &part.files {
        blobs.extend([step.before.blob.as_str(), step.after.blob.as_str()]);
    }
    let staged = part.index.iter().flat_map(|step| &step.before);
    blobs.extend(
        staged
            .filter(|entry| entry.mode != jkz_proto::FileMode::Submodule)
            .map(|entry| entry.id.as_str()),
    );
    if let Some(work) = &plan.steps.parked_before {
        let here = work.files.iter().filter(|file| {
            work.worktree.inner(&file.repository) == part.worktree
                || file.repository.is_top() && part.worktree == caller.worktree
        });
        blobs.extend(here.flat_map(|file| [file.without.blob.as_str(), file.with.blob.as_str()]));
    }
    blobs.remove("");

    let name = checkpoints::stamped(&format!("pre-{}", plan.kind));
    let command = format!("jkz {} {}", plan.kind, plan.detail);
    let mut summary = (hub.client.label)(&Label::BeforeCommand(command.trim()));
    jkz_system::redact::text(&mut summary);
    let undo = Undo {
        paths: part.writes().map(|step| step.path.to_string()).collect(),
        switched: part.switch.is_some(),
    };
    let blank = checkpoints::blank(hub, &caller.session, &part.worktree, name);
    let checkpoint = Checkpoint {
        id: id.to_owned(),
        summary,
        undo: Some(undo),
        ..blank
    };
    checkpoints::before_operation(hub, reader.git(), checkpoint, &reader.tree_of_blobs(blobs)?)
}

/// All of the steps have been applied.
pub fn finish(hub: &Hub, mut entry: LogEntry, steps: &Steps) {
    entry.operation.state = OperationState::Done;
    let read = |id: &str| hub.store.log_entry(id).ok().flatten();
    let mut entries = entry
        .operation
        .undoes
        .as_ref()
        .map(|id| states_after_undo(id, read))
        .unwrap_or_default();
    entries.push(entry);
    hub.with(|state| {
        state.branches.apply(&steps.sent);
        for (commit, author) in &steps.commits {
            state.branches.note_commit(commit, *author, state.now);
        }
        if let Some(work) = &steps.parked_before {
            state.operations.parked.remove(&work.id);
        }
        if let Some(work) = &steps.parked_after {
            state
                .operations
                .parked
                .insert(work.id.clone(), work.clone());
        }
        for entry in &entries {
            state.outbox.put(entry_key(&entry.operation.id), entry);
        }
        state.operations.set_unfinished(None);
        state.outbox.redraw();
    });
    close(hub, steps);
}

/// The steps have been reversed. Where the command has said so itself, the log keeps nothing of it.
pub fn give_up(
    hub: &Hub,
    mut entry: LogEntry,
    steps: &Steps,
    not_mended: Vec<RepoPath>,
    is_interrupted: bool,
) {
    let id = entry.operation.id.clone();
    let stays = is_interrupted || !not_mended.is_empty();
    entry.operation.state = OperationState::Interrupted;
    entry.operation.not_mended = not_mended;
    let checkpoints = hub
        .store
        .steps(&id)
        .ok()
        .flatten()
        .map(|stored| stored.checkpoints)
        .unwrap_or_default();
    hub.with(|state| {
        if stays {
            state.outbox.put(entry_key(&id), &entry);
        } else {
            state.outbox.delete(entry_key(&id));
        }
        state.outbox.delete(steps_key(&id));
        state.operations.set_unfinished(None);
    });
    close(hub, steps);
    if stays {
        return;
    }
    for checkpoint in checkpoints
        .iter()
        .filter_map(|id| checkpoints::find(hub, id))
    {
        checkpoints::remove(hub, None, &checkpoint).unwrap_or_else(log);
    }
}

/// If the store cannot be written now, it is as soon as there is room.
fn close(hub: &Hub, steps: &Steps) {
    if let Err(failure) = hub.commit() {
        return log(failure);
    }
    for work in steps.parked_before.iter().chain(&steps.parked_after) {
        parked::follow_state(hub, work).unwrap_or_else(log);
    }
}

/// Removes the entries from before `cutoff`, and the steps whose files are no longer kept.
pub fn forget_old(hub: &Hub, cutoff: Time) -> Result<()> {
    for LogEntry { operation, .. } in hub.store.log()? {
        if operation.state == OperationState::Running {
            continue;
        }
        let is_old = operation.at < cutoff;
        let has_lost_files = |steps: Steps| {
            steps
                .checkpoints
                .iter()
                .any(|id| !checkpoints::exists(hub, id))
        };
        if is_old || hub.store.steps(&operation.id)?.is_some_and(has_lost_files) {
            hub.store.delete(steps_key(&operation.id));
        }
        if is_old {
            hub.store.delete(entry_key(&operation.id));
        }
    }
    Ok(())
}
