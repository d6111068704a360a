//! Planning to reverse an earlier plan, while what has been edited since stays.

use super::planner::{Current, Planner, Safety};
use crate::hub::RequestContext;
use crate::model::client::Label;
use crate::model::ownership::Content;
use crate::record::file::checked_out;
use jkz_git::Entry;
use jkz_proto::record::Checkpoint;
use jkz_proto::reply::{RestorePlan, SkipReason};
use jkz_proto::{CommitId, FileMode, Refusal, RepoPath, Result};
use jkz_weave::lines::merge_texts;

/// `after` is the tree of the files that the plan was to write. It may have written only some of them.
pub fn plan(
    asked: RequestContext,
    mut restore: RestorePlan,
    after: &str,
    force: bool,
) -> Result<RestorePlan> {
    let Checkpoint {
        id,
        name,
        files: Some(trees),
        undo: Some(undo),
        git,
        ..
    } = &restore.checkpoint
    else {
        return Ok(restore);
    };
    let mut planner = Planner::new(asked)?;
    let head = planner.reader.head().commit;
    restore.head = undo
        .moved_to
        .clone()
        .zip(git.as_ref().and_then(|git| git.commit_id()));
    if restore
        .head
        .as_ref()
        .is_some_and(|(new, old)| ![Some(new), Some(old)].contains(&head.as_ref()))
    {
        return Err(Refusal::UndoOutdated {
            checkpoint: name.clone(),
        }
        .into());
    }
    let mut ledgers = asked.hub.with(|state| state.ownership.plans.before(id));
    let filtered = planner.reader.git().list(trees.filtered.as_deref())?;
    // A file goes before a folder of its name is made, and the other way round.
    let mut paths: Vec<&String> = undo.paths.iter().collect();
    paths.sort_by_cached_key(|path| {
        planner
            .reader
            .entry(&trees.work, path)
            .is_ok_and(|entry| entry.is_some())
    });
    for path in paths {
        let now = planner.open(&RepoPath::parse(path)?)?;
        let entry_in = |commit: Option<&String>| {
            commit.map(|commit| planner.reader.entry(commit, path).ok().flatten())
        };
        let was_committed_since = entry_in(git.as_ref().and_then(|git| git.commit.as_ref()))
            != entry_in(head.as_ref().map(CommitId::to_string).as_ref());
        if was_committed_since && restore.head.is_none() && !force && !now.is_changed() {
            planner.skip(&now.path, SkipReason::CommittedSince);
            continue;
        }
        let old = ledgers.remove(&asked.caller.worktree.file(now.path.clone()));
        let steps = planner.plan.steps.len();
        reverse(
            &mut planner,
            &now,
            [&trees.work, after],
            filtered.contains(path),
            force,
        )?;
        // The file goes back to just what it was, so its owners do too.
        if let Some(old) = old.filter(|old| {
            planner.plan.steps.get(steps).is_some_and(|step| {
                planner
                    .reader
                    .blob(&step.blob)
                    .is_ok_and(|bytes| bytes == *old.present)
            })
        }) {
            planner.plan.steps.pop();
            planner.put(&now, (*old).clone(), None)?;
        }
    }
    // Lines that came back with a pull needed no writing, and are their owners' again.
    for (file, old) in ledgers {
        let now = planner.open(&file.path)?;
        if now.known.present == old.present && now.mode() == old.ledger.present.mode {
            planner.put(&now, (*old).clone(), None)?;
        }
    }
    if restore.head.is_some() && !planner.plan.skipped.is_empty() {
        return Err(Refusal::UndoConflicts {
            paths: planner
                .plan
                .skipped
                .into_iter()
                .map(|one| one.path)
                .collect(),
        }
        .into());
    }
    let moved_to = restore
        .head
        .as_ref()
        .map(|(_, old)| old.clone())
        .filter(|old| Some(old) != head.as_ref());
    let plan = planner.finish(Safety {
        name: "pre-restore",
        label: Label::BeforeRestore(name),
        moved_to,
    })?;
    Ok(RestorePlan {
        steps: plan.steps,
        skipped: plan.skipped,
        safety: plan.safety,
        ..restore
    })
}

/// Plans the change from the file in the tree `after` back to that in `before`.
fn reverse(
    planner: &mut Planner,
    now: &Current,
    [before, after]: [&str; 2],
    is_filtered: bool,
    force: bool,
) -> Result<()> {
    let (reader, path, present) = (
        planner.reader.clone(),
        now.path.as_str(),
        &now.known.present,
    );
    let (before, after) = (reader.entry(before, path)?, reader.entry(after, path)?);
    // A step's blob may or may not have gone through git's filters.
    let content = |entry: &Option<Entry>| -> Result<Content> {
        let converted = checked_out(&reader, entry.as_ref(), present)?;
        match entry {
            Some(entry) if converted.bytes != *present && !is_filtered => Ok(Content {
                bytes: reader.blob(&entry.id)?.into(),
                ..converted
            }),
            _ => Ok(converted),
        }
    };
    let (old, new) = (content(&before)?, content(&after)?);
    let is_now = |content: &Content| content.bytes == *present && content.mode == now.mode();
    if is_now(&old) {
        return Ok(());
    }
    let is_as_committed = now.known.ledger.large
        && now.known.ledger.committed.as_ref().map(|entry| &entry.id)
            == after.as_ref().map(|entry| &entry.id);
    let merged = || {
        merge_texts(present, &new.bytes, &old.bytes).filter(|merged| {
            !now.known.ledger.large && (old.mode == FileMode::Absent) == merged.is_empty()
        })
    };
    if old.mode != FileMode::Absent && planner.is_blocked(&now.path) {
        planner.skip(&now.path, SkipReason::PlaceTaken);
    } else if is_now(&new) || is_as_committed || (force && merged().is_none()) {
        planner.write(
            now,
            old.mode,
            before.map(|entry| entry.id).unwrap_or_default(),
            is_filtered,
        );
    } else if let Some(merged) = merged() {
        let mode = if old.mode == new.mode {
            now.mode()
        } else {
            old.mode
        };
        planner.put(
            now,
            now.known.changed_to(merged.into(), mode, planner.caller()),
            None,
        )?;
    } else {
        planner.skip(&now.path, SkipReason::ChangedSince);
    }
    Ok(())
}
