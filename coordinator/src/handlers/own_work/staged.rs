//! What a chat has done to git's index alone.

use crate::hub::Hub;
use jkz_git::{Reader, Status};
use jkz_proto::names::text_to_name;
use jkz_proto::reply::{OwnFile, OwnWork};
use jkz_proto::{FileMode, RepoPath, Result};
use std::collections::BTreeSet;

/// Adds the files that the chat has untracked, force-added or given a mode there, and its submodules' pointers.
pub fn add_to(hub: &Hub, reader: &Reader, status: &Status, work: &mut OwnWork) -> Result<()> {
    let git = reader.git();
    let mut staged = Vec::from_iter(
        status
            .dirty
            .iter()
            .filter(|dirty| dirty.is_staged())
            .map(|dirty| dirty.path.clone()),
    );
    // The status passes over submodules.
    if git.top.join(".gitmodules").exists() {
        staged = git
            .call(&[
                "diff",
                "--cached",
                "--name-only",
                "-z",
                "--no-renames",
                "--ignore-submodules=none",
            ])
            .fields()?;
    }
    let moves = hub.with(|state| state.ownership.ledgers.moves_in(&work.worktree));
    let moved = BTreeSet::from_iter(moves.iter().flat_map(|(from, to)| [from, to]));
    for name in &staged {
        let path = RepoPath::parse(name)?;
        let (has_indexed, has_staged) = hub.with(|state| {
            let deeds = &state.ownership.deeds;
            let authors = state.ownership.authors.all_of(&work.chat.session);
            let file = work.worktree.file(path.clone());
            (
                deeds.has_indexed(authors, &file),
                deeds.has_staged(authors, &file),
            )
        });
        if has_indexed || has_staged || moved.contains(&path) {
            let blob = reader.staged(name)?.map(|staged| staged.entry.id);
            work.staged.push((path.clone(), blob));
        }
        if !has_indexed {
            continue;
        }
        let committed = work
            .head
            .as_ref()
            .map_or(Ok(None), |head| reader.entry(head, name))?;
        let as_is = |mode, blob| OwnFile {
            path: path.clone(),
            mode,
            blob,
            is_filtered: true,
            is_staged: true,
        };
        let at = work.files.iter().position(|own| own.path == path);
        let file = match (
            reader.staged(name)?.map(|staged| staged.entry),
            at,
            committed,
        ) {
            (None, ..) => as_is(FileMode::Absent, None),
            (Some(staged), _, committed)
                if staged.mode == FileMode::Submodule
                    || (committed.is_none()
                        && at.is_none()
                        && reader.matches_ignore_pattern(&text_to_name(name))?) =>
            {
                as_is(staged.mode, Some(staged.id))
            }
            (Some(staged), _, committed)
                if staged.mode
                    == committed
                        .as_ref()
                        .map_or(FileMode::File, |entry| entry.mode) =>
            {
                continue;
            }
            (Some(staged), Some(at), _) if work.files[at].mode.exists() => OwnFile {
                mode: staged.mode,
                is_staged: true,
                ..work.files[at].clone()
            },
            (Some(staged), None, Some(committed)) => as_is(staged.mode, Some(committed.id)),
            _ => continue,
        };
        work.unowned.retain(|other| {
            *other != path || file.mode.exists() && file.mode != FileMode::Submodule
        });
        work.files.retain(|own| own.path != path);
        work.files.push(file);
    }
    work.files.sort_by(|one, other| one.path.cmp(&other.path));
    work.staged.retain(|(path, _)| {
        work.files
            .binary_search_by(|own| own.path.cmp(path))
            .is_ok()
    });
    Ok(())
}
