//! What follows once an operation is applied: the ledgers, word to the chats that it concerns, and git's caches.

use super::plan::{LedgerUpdate, Plan};
use super::{ChangeContext, contents};
use crate::hub::Hub;
use crate::log::log;
use crate::model::operations::{FileStep, Part};
use crate::model::ownership::{Loss, Opened};
use crate::model::{interfaces, news};
use crate::record::changes::record_of;
use crate::record::disk::look;
use crate::record::file::Record;
use crate::record::scan;
use jkz_git::Reader;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::reply::Notice;
use jkz_proto::{RepoFile, RepoPath, Result, SessionId};
use jkz_weave::lines::{AuthorId, Owner};
use std::collections::BTreeMap;

/// After writing more files than this, git's cached stats are brought up to date at once.
const FEW_FILES: usize = 50;

/// Gives each file the ledger that the plan has for it, and lets go of their locks.
pub fn record(context: ChangeContext, plan: &Plan, records: BTreeMap<&RepoFile, Record>) {
    let hub = context.hub;
    let mut changed: BTreeMap<AuthorId, Vec<RepoPath>> = BTreeMap::new();
    for part in &plan.steps.parts {
        let Some(reader) = hub.reader(&part.worktree) else {
            continue;
        };
        for step in &part.files {
            let file = part.worktree.file(step.path.clone());
            let (Some(record), Some(expected)) = (records.get(&file), plan.expected.get(&file))
            else {
                continue;
            };
            if let Some(author) = plan.redoes_work_of {
                note_replaced(record, &reader, author, &expected.ledger).unwrap_or_else(log);
            }
            update_ledger(record, &reader, &file, step, &expected.ledger).unwrap_or_else(log);
            // Under a new commit every chat's work has another shape, though it is the same work.
            let may_differ = !part.moves_head() || plan.overwrites;
            if may_differ
                && let LedgerUpdate::Set {
                    before,
                    after,
                    discards,
                } = &expected.ledger
            {
                for author in note_changed_work(hub, &file, [before, after], *discards) {
                    changed.entry(author).or_default().push(step.path.clone());
                }
            }
        }
    }
    drop(records);
    for (file, losses) in &plan.recovered {
        note_recovered(context, file, losses);
    }
    for part in &plan.steps.parts {
        scan::follow_head(hub, &part.worktree);
    }
    if plan.changes_anything() {
        tell(context, plan, changed);
    }
}

/// Keeps text of the user's that `update` takes out as a loss, so that the author's next discard returns to it.
fn note_replaced(
    record: &Record,
    reader: &Reader,
    author: AuthorId,
    update: &LedgerUpdate,
) -> Result<()> {
    let LedgerUpdate::Set { before, after, .. } = update else {
        return Ok(());
    };
    let of_the_user = |known: &Opened| known.selected(|author| !author.is_a_chats()).bytes;
    // The user's lines go along with a file that moves.
    let stays = |known: &Opened| known.ledger.present.mode.exists() && known.ledger.moved.is_none();
    if !stays(before) || !stays(after) || of_the_user(before) == of_the_user(after) {
        return Ok(());
    }
    record.note_written(reader, Owner::reported(author))
}

fn update_ledger(
    record: &Record,
    reader: &Reader,
    file: &RepoFile,
    step: &FileStep,
    update: &LedgerUpdate,
) -> Result<()> {
    let has_ledger = record.ledger().is_some();
    if !has_ledger
        && (matches!(update, LedgerUpdate::Clean) || reader.is_ignored(step.path.as_str())?)
    {
        return Ok(());
    }
    let (owner, earlier) = match update {
        LedgerUpdate::Set {
            before,
            after,
            discards,
        } => {
            record.adopt((**after).clone(), discards.map(|owner| (owner, &**before)));
            return Ok(());
        }
        LedgerUpdate::MadeBy { owner, earlier } => (*owner, earlier.as_deref()),
        LedgerUpdate::Clean => (Owner::NOBODY, None),
    };
    // What has been typed since the file was written is for a scan to judge.
    let Some(now) = look(record.hub, file, FILE_BYTES) else {
        return Ok(());
    };
    if !now.large && !contents::holds(reader, &step.path, &now, &step.after)? {
        return Ok(());
    }
    record.note_written(reader, owner)?;
    if let (Some(earlier), Some(known)) = (earlier, record.open()?) {
        record.adopt(known.with_owners_from(earlier, &[owner.author]), None);
    }
    Ok(())
}

/// Returns the authors whose changes in the file are not what they were.
fn note_changed_work(
    hub: &Hub,
    file: &RepoFile,
    [before, after]: [&Opened; 2],
    discards: Option<Owner>,
) -> Vec<AuthorId> {
    let work_of = |known: &Opened, author| known.selected(|other| other == author);
    let mut authors = Vec::from_iter(&before.authors() | &after.authors());
    authors.retain(|&author| !work_of(before, author).is_same(&work_of(after, author)));
    hub.with(|state| {
        for &author in &authors {
            state.ownership.touches.add(file, author, state.now);
        }
        if let Some(owner) = discards {
            interfaces::note_change(state, file, owner.author, [&before.present, &after.present]);
        }
    });
    authors
}

fn note_recovered(
    ChangeContext { hub, caller, .. }: ChangeContext,
    file: &RepoFile,
    losses: &[Loss],
) {
    let record = record_of(hub, file);
    // The record may spell an owner with a newer id than it has stored.
    let is_recovered = |loss: &Loss| {
        losses
            .iter()
            .any(|one| (one.at, &one.with, &one.without) == (loss.at, &loss.with, &loss.without))
    };
    record.change(|ledger| ledger.losses.retain(|loss| !is_recovered(loss)));
    let left = record.ledger().unwrap_or_default().losses;
    let mut returned: Vec<AuthorId> = losses.iter().map(|loss| loss.owner.author).collect();
    returned.retain(|author| {
        left.iter()
            .all(|loss| loss.quiet || loss.owner.author != *author)
    });
    hub.with(|state| {
        state
            .notices
            .withdraw_destroyed(&caller.session, &file.path);
        news::note_returned(state, &file.path, &returned);
    });
}

/// Each chat hears of what another has done to its work.
fn tell(
    ChangeContext { hub, caller, .. }: ChangeContext,
    plan: &Plan,
    changed: BTreeMap<AuthorId, Vec<RepoPath>>,
) {
    hub.with(|state| {
        let mut audience: BTreeMap<SessionId, Vec<RepoPath>> = BTreeMap::new();
        for (author, paths) in changed {
            audience.extend(
                state
                    .ownership
                    .authors
                    .holder(author)
                    .map(|chat| (chat.clone(), paths)),
            );
        }
        for chat in plan.concerns.iter().chain([&caller.session]) {
            audience.insert(chat.clone(), plan.paths.clone());
        }
        audience.remove(&caller.actor);
        let by = (!caller.actor.is_anonymous()).then(|| state.chats.chat_ref(&caller.actor));
        for (chat, paths) in audience {
            let notice = Notice::WorkChanged {
                by: by.clone(),
                command: plan.kind.clone(),
                operation: plan.id.clone(),
                paths,
            };
            state.tell(&chat, notice);
        }
    });
}

/// Neither is needed for a right result, so a failure is no error.
pub fn refresh_git(hub: &Hub, parts: &[Part]) {
    for part in parts
        .iter()
        .filter(|part| part.moves_head() && part.writes().next().is_some())
    {
        let Some(reader) = hub.reader(&part.worktree) else {
            continue;
        };
        let is_sparse = reader
            .flag("core.sparseCheckout")
            .is_ok_and(|flag| flag == Some(true));
        if part.files.len() > FEW_FILES || is_sparse {
            let _ = reader
                .git()
                .call(&["update-index", "-q", "--refresh"])
                .run();
        }
        if is_sparse {
            let _ = reader.git().call(&["sparse-checkout", "reapply"]).run();
        }
    }
}
