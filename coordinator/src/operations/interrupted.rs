//! Finishing or reversing an operation that was cut short, from its steps alone.

use super::{contents, index, log};
use crate::hub::Hub;
use crate::hub::turns::Holder;
use crate::model::operations::{FileStep, Part, RefStep, Steps};
use crate::model::ownership::Committed;
use crate::record::changes::record_of;
use crate::record::disk::look;
use jkz_git::{Git, IndexLock, NewFile, Reader, Writer, disk};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::{Context as _, Failure, RepoFile, RepoPath, Result, SessionId};
use std::collections::BTreeSet;
use std::io::ErrorKind;

const REASON: &str = "interrupted (jkz)";

/// For a coordinator that starts: the last one may have been killed over an operation.
pub fn settle_at_start(hub: &Hub) {
    settle(hub).unwrap_or_else(crate::log::log);
}

/// Why the last operation is neither finished nor reversed, after one more try. None while one is simply running.
pub fn trouble(hub: &Hub) -> Option<Failure> {
    let taker = Holder {
        session: SessionId::anonymous(),
        command: "doctor".into(),
    };
    let _turn = hub
        .operating
        .take(taker, |_| Err(Failure::no("an operation is running")))
        .ok()?;
    settle(hub).err()
}

/// Finishes the unfinished operation if its last step was taken, and otherwise reverses it. None may be running.
pub fn settle(hub: &Hub) -> Result<()> {
    let Some(id) = hub.with(|state| state.operations.unfinished().cloned()) else {
        return Ok(());
    };
    let (Some(entry), Some(steps)) = (hub.store.log_entry(&id)?, hub.store.steps(&id)?) else {
        hub.with(|state| state.operations.set_unfinished(None));
        return Ok(());
    };
    clear_up(&id, &steps.parts);
    if is_applied(hub, &steps) {
        for part in &steps.parts {
            restore_owners(hub, part);
        }
        log::finish(hub, entry, &steps);
        return Ok(());
    }
    let not_mended = reverse(hub, &id, &steps.parts).map_err(|failure| {
        let message = format!(
            "an interrupted `jkz {}` has yet to be reversed: {}",
            entry.operation.kind, failure.message
        );
        Failure { message, ..failure }
    })?;
    log::give_up(hub, entry, &steps, not_mended, true);
    Ok(())
}

/// Removes the locks and the drafts that the operation has left.
pub fn clear_up(id: &str, parts: &[Part]) {
    for part in parts {
        let Some(git) = Git::at(part.worktree.as_str()) else {
            continue;
        };
        IndexLock::remove_abandoned(&git);
        if let Some(step) = &part.branch {
            git.await_move(&step.name, step.to.as_ref());
        }
        let writer = Writer {
            top: &git.top,
            id,
            keep_folder: &git.top,
        };
        for step in part.writes() {
            writer.remove_draft(step.path.as_str());
        }
    }
}

/// Whether the ref has made this step, though it may have moved on since.
pub fn has_moved(git: &Git, RefStep { name, from, to, .. }: &RefStep) -> bool {
    let now = git.read_ref(name);
    let (Some(now), Some(to)) = (&now, to) else {
        return now == *to;
    };
    match from {
        _ if now == to => true,
        // After a step back, the ref holds `to` whether or not it has made the step.
        Some(from) if git.is_ancestor(to, from) => {
            git.is_ancestor(to, now) && !git.is_ancestor(from, now)
        }
        _ => git.is_ancestor(to, now),
    }
}

fn is_applied(hub: &Hub, steps: &Steps) -> bool {
    let is_part_applied = |part: &Part| {
        let reader = hub.require_reader(&part.worktree)?;
        if let Some(switch) = &part.switch {
            return Ok(reader.head().branch == switch.to.branch && reader.head() != part.head);
        }
        if let Some(step) = &part.branch {
            return Ok(has_moved(reader.git(), step));
        }
        has_all_files(hub, &reader, part)
    };
    // Where the last part has moved a ref, all before it were whole, whatever has become of their files since.
    match steps.parts.last() {
        Some(last) if last.branch.is_some() || last.switch.is_some() => {
            is_part_applied(last).unwrap_or(false)
        }
        _ => steps
            .parts
            .iter()
            .all(|part| is_part_applied(part).unwrap_or(false)),
    }
}

fn has_all_files(hub: &Hub, reader: &Reader, part: &Part) -> Result<bool> {
    for step in part.writes() {
        let Some(now) = look(hub, &part.worktree.file(step.path.clone()), FILE_BYTES) else {
            return Ok(false);
        };
        if !contents::holds(reader, &step.path, &now, &step.after)? {
            return Ok(false);
        }
    }
    for step in &part.index {
        if index::staged(reader, &step.path)? != step.after {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The ledgers that the operation gave its files were not stored yet.
fn restore_owners(hub: &Hub, part: &Part) {
    let Some(reader) = hub.reader(&part.worktree) else {
        return;
    };
    for step in part.files.iter().filter(|step| step.after.owners.is_some()) {
        let Ok(content) = contents::read(&reader, &step.path, &step.after, &[]) else {
            continue;
        };
        if let Some(after) =
            contents::with_owners(&reader, &step.path, &content, step.after.owners.as_ref())
        {
            record_of(hub, &part.worktree.file(step.path.clone())).adopt(after, None);
        }
    }
}

/// Takes back whichever of these steps were taken, the last first. Returns the files that it has to leave.
pub fn reverse(hub: &Hub, id: &str, parts: &[Part]) -> Result<Vec<RepoPath>> {
    let mut not_mended = Vec::new();
    for part in parts.iter().rev() {
        let Some(reader) = hub.reader(&part.worktree) else {
            continue;
        };
        let git = reader.git();
        if part
            .switch
            .as_ref()
            .is_some_and(|switch| git.head() == switch.to)
        {
            git.switch_head(&part.head, REASON)?;
        }
        if let Some(step) = part
            .branch
            .as_ref()
            .filter(|step| git.read_ref(&step.name) == step.to)
        {
            git.move_ref(&step.name, step.to.as_ref(), step.from.as_ref(), REASON)?;
        }
        let (part, overtaken) = without_overtaken(&reader, part)?;
        not_mended.extend(overtaken);
        reverse_index(&reader, &part)?;
        let writer = Writer {
            top: &git.top,
            id,
            keep_folder: &git.top,
        };
        for step in part.writes().rev() {
            if !reverse_file(
                hub,
                &reader,
                &writer,
                &part.worktree.file(step.path.clone()),
                step,
            )? {
                not_mended.push(step.path.clone());
            }
        }
    }
    Ok(not_mended)
}

/// The part without the files that a commit or a switch has changed since, and which of those had uncommitted work.
fn without_overtaken(reader: &Reader, part: &Part) -> Result<(Part, Vec<RepoPath>)> {
    let (git, head) = (reader.git(), reader.head());
    let mut part = part.clone();
    if head.commit == part.head.commit {
        return Ok((part, Vec::new()));
    }
    let [then, now] = [&part.head, &head].map(|head| git.tree_or_empty(head.commit.as_deref()));
    let changed: BTreeSet<String> = git
        .differences(&then?, &now?)?
        .into_iter()
        .map(|one| one.new.path)
        .collect();
    let had_work = part
        .writes()
        .filter(|step| step.before.owners.is_some() && changed.contains(step.path.as_str()));
    let had_work = had_work.map(|step| step.path.clone()).collect();
    part.files
        .retain(|step| !changed.contains(step.path.as_str()));
    part.index
        .retain(|step| !changed.contains(step.path.as_str()));
    Ok((part, had_work))
}

fn reverse_index(reader: &Reader, part: &Part) -> Result<()> {
    let mut entries = Vec::new();
    for step in &part.index {
        if step.before != step.after && index::staged(reader, &step.path)? == step.after {
            entries.push(Committed::entry(step.before.as_ref(), &step.path));
        }
    }
    if entries.is_empty() {
        return Ok(());
    }
    IndexLock::take(reader.git())?.update(reader, &entries)
}

/// False if the file has to stay as it is. Only a full disk is an error, since that can be waited out.
fn reverse_file(
    hub: &Hub,
    reader: &Reader,
    writer: &Writer,
    file: &RepoFile,
    step: &FileStep,
) -> Result<bool> {
    let mark = disk::mark(&file.on_disk());
    let (mode, bytes) = match content_without(hub, reader, file, step) {
        Ok(Reversal::NotNeeded) => return Ok(true),
        Ok(Reversal::Write(mode, bytes)) => (mode, bytes),
        Ok(Reversal::Conflict) | Err(_) => return Ok(false),
    };
    match writer.put(
        step.path.as_str(),
        &NewFile {
            mode,
            bytes: &bytes,
            is_private: step.before.is_private,
        },
        mark,
    ) {
        Err(cause)
            if matches!(
                cause.kind(),
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded
            ) =>
        {
            Err(cause).context(format_args!("cannot put {} back", step.path))
        }
        written => Ok(written.unwrap_or(false)),
    }
}

enum Reversal {
    NotNeeded,
    Write(jkz_proto::FileMode, Vec<u8>),
    Conflict,
}

/// The file without the step, and with whatever has been typed into it since.
fn content_without(
    hub: &Hub,
    reader: &Reader,
    file: &RepoFile,
    step: &FileStep,
) -> Result<Reversal> {
    let path = &step.path;
    let Some(now) = look(hub, file, FILE_BYTES) else {
        return Ok(Reversal::Conflict);
    };
    if contents::holds(reader, path, &now, &step.before)? {
        return Ok(Reversal::NotNeeded);
    }
    if contents::holds(reader, path, &now, &step.after)? {
        return Ok(Reversal::Write(
            step.before.mode,
            contents::bytes_of(reader, path, &step.before)?,
        ));
    }
    let before = contents::read(reader, path, &step.before, &now.bytes)?;
    let after = contents::read(reader, path, &step.after, &now.bytes)?;
    Ok(match contents::merge(path, [&now, &after, &before]) {
        Some(merged) if merged.is_same(&now) => Reversal::NotNeeded,
        Some(merged) => Reversal::Write(merged.mode, merged.bytes.to_vec()),
        None => Reversal::Conflict,
    })
}
