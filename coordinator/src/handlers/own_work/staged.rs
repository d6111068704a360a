//! What a chat has done to git's index.

use crate::hub::Hub;
use crate::model::ownership::encoding::{to_disk, to_record};
use crate::record::changes::record_of;
use crate::record::disk::stat;
use crate::record::file::checked_out;
use jkz_git::{Entry, Reader, Status};
use jkz_proto::names::text_to_name;
use jkz_proto::reply::{OwnFile, OwnWork};
use jkz_proto::{FileMode, RepoPath, Result};
use jkz_weave::lines::lies_between;
use std::collections::BTreeSet;

/// Adds what the chat has done to the index alone, and lists all that it has staged.
pub fn add_to(hub: &Hub, reader: &Reader, status: &Status, work: &mut OwnWork) -> Result<()> {
    let authors = hub.with(|state| state.ownership.authors.all_of(&work.chat.session).to_vec());
    let moves = hub.with(|state| state.ownership.ledgers.moves_in(&work.worktree));
    let moved = BTreeSet::from_iter(moves.iter().flat_map(|(from, to)| [from, to]));
    let edited_since = status.dirty.iter().filter(|dirty| dirty.differs_on_disk());
    let edited_since = BTreeSet::from_iter(edited_since.map(|dirty| &dirty.path));
    for name in &staged_paths(reader, status)? {
        let path = RepoPath::parse(name)?;
        let (has_indexed, has_staged) = hub.with(|state| {
            let (deeds, file) = (&state.ownership.deeds, work.worktree.file(path.clone()));
            (
                deeds.has_indexed(&authors, &file),
                deeds.has_staged(&authors, &file),
            )
        });
        let staged = reader.staged(name)?.map(|staged| staged.entry);
        if has_indexed
            && let Some(file) = of_index_alone(hub, reader, work, &path, staged.as_ref())?
        {
            work.files.retain(|own| own.path != path);
            work.files.push(file);
        }
        let Some(own) = work.files.iter().find(|own| own.path == path) else {
            continue;
        };
        let is_plainly_own = !work.foreign.contains(&path) && !edited_since.contains(name);
        // Git's own `mv` and `rm` stage too, and those make and remove files.
        let is_made_or_removed =
            staged.is_none() || (is_plainly_own && committed(reader, work, &path)?.is_none());
        if has_indexed || has_staged || moved.contains(&path) || is_made_or_removed {
            // The index may hold lines of others, also ones that are no longer on disk.
            let file = match is_plainly_own || is_a_part_of(reader, work, own, staged.as_ref())? {
                true => as_staged(&path, staged.as_ref()),
                false => own.clone(),
            };
            work.staged.push(file);
        }
    }
    work.files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(())
}

/// Whether all that is `staged` is among the changes of `own`.
fn is_a_part_of(
    reader: &Reader,
    work: &OwnWork,
    own: &OwnFile,
    staged: Option<&Entry>,
) -> Result<bool> {
    let (Some(staged), Some(blob)) = (
        staged,
        own.blob
            .as_ref()
            .filter(|_| own.mode != FileMode::Submodule),
    ) else {
        return Ok(staged.is_none());
    };
    let own_text = to_record(reader.blob(blob)?);
    let committed = committed(reader, work, &own.path)?;
    let [old, part] =
        [committed.as_ref(), Some(staged)].map(|entry| checked_out(reader, entry, &own_text));
    Ok(lies_between(&old?.bytes, &part?.bytes, &own_text))
}

fn committed(reader: &Reader, work: &OwnWork, path: &RepoPath) -> Result<Option<Entry>> {
    work.head
        .as_ref()
        .map_or(Ok(None), |head| reader.entry(head, path.as_str()))
}

fn staged_paths(reader: &Reader, status: &Status) -> Result<Vec<String>> {
    // The status passes over submodules.
    if reader.git().top.join(".gitmodules").exists() {
        let options = [
            "--cached",
            "--name-only",
            "-z",
            "--no-renames",
            "--ignore-submodules=none",
        ];
        return reader.git().call(&["diff"]).args(&options).fields();
    }
    let staged = status.dirty.iter().filter(|dirty| dirty.is_staged());
    Ok(staged.map(|dirty| dirty.path.clone()).collect())
}

fn as_staged(path: &RepoPath, entry: Option<&Entry>) -> OwnFile {
    OwnFile {
        path: path.clone(),
        mode: entry.map_or(FileMode::Absent, |entry| entry.mode),
        blob: entry.map(|entry| entry.id.clone()),
        is_filtered: true,
        is_staged: true,
    }
}

/// The chat's version of a file that it has untracked, force-added or given a mode there, or of a submodule's pointer.
fn of_index_alone(
    hub: &Hub,
    reader: &Reader,
    work: &mut OwnWork,
    path: &RepoPath,
    staged: Option<&Entry>,
) -> Result<Option<OwnFile>> {
    let Some(staged) = staged.filter(|staged| staged.mode != FileMode::Submodule) else {
        work.unowned.retain(|other| other != path);
        return Ok(Some(as_staged(path, staged)));
    };
    let committed = committed(reader, work, path)?;
    if committed.is_none() && reader.matches_ignore_pattern(&text_to_name(path.as_str()))? {
        return force_added(hub, reader, work, path, staged);
    }
    if staged.mode
        == committed
            .as_ref()
            .map_or(FileMode::File, |entry| entry.mode)
    {
        return Ok(None);
    }
    let file = match work.files.iter().find(|own| own.path == *path) {
        Some(own) => Some(own.clone()).filter(|own| own.mode.exists()),
        None => committed.map(|committed| as_staged(path, Some(&committed))),
    };
    Ok(file.map(|file| OwnFile {
        mode: staged.mode,
        is_staged: true,
        ..file
    }))
}

/// What it held while it was ignored has no owner, and comes with it. So do later edits, unless others have made some.
fn force_added(
    hub: &Hub,
    reader: &Reader,
    work: &mut OwnWork,
    path: &RepoPath,
    staged: &Entry,
) -> Result<Option<OwnFile>> {
    let file = work.worktree.file(path.clone());
    if !stat(hub, &file).exists() {
        return Ok(None);
    }
    let as_staged = as_staged(path, Some(staged));
    let Some(known) = record_of(hub, &file)
        .open()?
        .filter(|known| !known.ledger.large)
    else {
        return Ok(Some(as_staged));
    };
    let own = hub.with(|state| state.ownership.authors.all_of(&work.chat.session).to_vec());
    let of_others = known.selected(|author| !own.contains(&author));
    let staged_text = checked_out(reader, Some(staged), &known.present)?;
    if !lies_between(b"", &of_others.bytes, &staged_text.bytes) {
        return Ok(Some(as_staged));
    }
    work.unowned.retain(|other| other != path);
    Ok(Some(OwnFile {
        blob: Some(reader.store(&to_disk(&known.present))?),
        is_filtered: false,
        ..as_staged
    }))
}
