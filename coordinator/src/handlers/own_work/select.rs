//! The chat's part of each file, with what that takes along and what it still needs.

use super::sides::{Sides, Wanted};
use crate::hub::Hub;
use crate::model::ownership::Opened;
use crate::model::ownership::encoding::to_disk;
use crate::record::needs::{Changed, need, with_parts};
use jkz_git::Reader;
use jkz_proto::reply::{Along, OwnFile, OwnWork};
use jkz_proto::{FileMode, RepoPath, Result};
use jkz_weave::needs::{complete, regardless};

pub fn add_to(
    hub: &Hub,
    reader: &Reader,
    opened: Vec<(RepoPath, Sides, Opened)>,
    wanted: &Wanted,
    work: &mut OwnWork,
) -> Result<()> {
    let mut files = Vec::new();
    for (path, sides, known) in opened {
        let mut file = Changed {
            path,
            known,
            chosen: sides.own,
            lenders: sides.guarded,
            is_on_branch: false,
        };
        if let Some(commit) = &wanted.on
            && file.put_on(reader, commit)?
            && !file.chosen.is_empty()
        {
            let mode = Some(file.known.ledger.base.mode)
                .filter(|mode| mode.exists())
                .unwrap_or(file.known.ledger.present.mode);
            work.under
                .push(stored(reader, &file.path, mode, Some(&file.known.base))?);
        }
        files.push(file);
    }
    let commits = Vec::from_iter(
        work.head
            .iter()
            .chain(&wanted.on)
            .map(|commit| commit.as_str()),
    );
    let (contents, needs, along) = with_parts(
        hub,
        (&wanted.worktree, reader),
        &files,
        &commits,
        |parts, is_committed| {
            let (needs, along) = if wanted.whole {
                complete(parts, is_committed)
            } else {
                regardless(parts)
            };
            let own = parts
                .iter()
                .zip(&files)
                .filter(|(_, file)| !file.chosen.is_empty());
            (
                Vec::from_iter(own.map(|(part, _)| part.selection.content())),
                needs,
                along,
            )
        },
    );
    for one in needs {
        let found_in = wanted.worktree.file(files[one.found_in].path.clone());
        work.needs.push(need(
            hub,
            &files[one.part].path,
            one.what,
            found_in,
            one.author,
        ));
    }
    for file in files.iter().filter(|_| wanted.whole) {
        work.needs
            .extend(super::retyped::need_in(hub, reader, file, wanted)?);
    }
    for one in along {
        let (path, name) = (files[one.part].path.clone(), one.name.unwrap_or_default());
        work.along.extend(
            hub.with(|state| state.guarded_chat(one.author))
                .map(|from| Along { path, name, from }),
        );
    }
    for (file, content) in files
        .iter()
        .filter(|file| !file.chosen.is_empty())
        .zip(contents)
    {
        let ledger = &file.known.ledger;
        let has_moved_it = ledger
            .mode_by
            .is_some_and(|mover| file.chosen.contains(&mover.author));
        // To all but its mover, a moved file is still where it was.
        let path = match ledger.moved.as_ref().filter(|moved| moved.has_left) {
            Some(moved) if has_moved_it => {
                work.files
                    .push(stored(reader, &moved.from, FileMode::Absent, None)?);
                &file.path
            }
            Some(moved) if !file.is_on_branch => &moved.from,
            _ => &file.path,
        };
        let mode = file
            .known
            .mode_with(|author| file.chosen.contains(&author), &content);
        let content = Some(&content[..]).filter(|_| !ledger.large && mode.exists());
        work.files.push(stored(reader, path, mode, content)?);
    }
    work.files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(())
}

fn stored(
    reader: &Reader,
    path: &RepoPath,
    mode: FileMode,
    content: Option<&[u8]>,
) -> Result<OwnFile> {
    // What a filter keeps out of git's objects must not get there on the way.
    let is_filtered = mode != FileMode::Link && reader.has_filter(path.as_str())?;
    let store = |content: &[u8]| match is_filtered {
        true => reader.git().store_as(path.as_str(), &to_disk(content)),
        false => reader.store(&to_disk(content)),
    };
    Ok(OwnFile {
        path: path.clone(),
        mode,
        blob: content.map(store).transpose()?,
        is_filtered,
        is_staged: false,
    })
}
