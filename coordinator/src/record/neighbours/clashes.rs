//! Telling two worktrees' chats that their changes to a file conflict, and that they no longer do.

use super::reading::{note_heard, places, tell_of};
use super::{Side, concerned, shown};
use crate::hub::Hub;
use crate::model::state::State;
use crate::model::{forks, news};
use jkz_proto::reply::{ConflictPlace, Notice};
use jkz_proto::{RepoFile, RepoPath, Result, SessionId, WorktreePath};
use jkz_weave::lines::{merge_texts, split};
use std::collections::BTreeSet;

/// One look compares so many files. The prediction finds conflicts in the rest.
const FILES: usize = 40;
const SHOWN_PLACES: usize = 2;

/// The files that have just changed in `worktree`, and that another worktree has changed too or is known to conflict in.
pub fn shared_files<'a>(
    state: &'a State,
    worktree: &WorktreePath,
    edited: impl Iterator<Item = &'a RepoFile>,
) -> Vec<RepoPath> {
    let others = forks::others(state, worktree);
    if others.is_empty() {
        return Vec::new();
    }
    let changed = edited
        .chain(state.ownership.unrecorded.all().map(|(file, _)| file))
        .chain(&state.forks.unchecked);
    let is_shared = |path: &&RepoPath| {
        others
            .iter()
            .any(|other| forks::may_be_changed(state, &other.file((*path).clone())))
    };
    let paths = changed
        .filter(|file| file.worktree == *worktree)
        .map(|file| &file.path)
        .filter(is_shared)
        .take(FILES);
    BTreeSet::from_iter(paths).into_iter().cloned().collect()
}

/// The chat has just changed these `paths`. Where they merge cleanly, it hears of each neighbour once.
pub fn tell_editor(
    hub: &Hub,
    session: &SessionId,
    worktree: &WorktreePath,
    paths: &[RepoPath],
) -> Result<()> {
    let _one_at_a_time = crate::sync::lock(&hub.telling_clashes);
    hub.with(|state| {
        state
            .forks
            .unchecked
            .retain(|file| file.worktree != *worktree)
    });
    let Some(own) = Side::of(hub, worktree)? else {
        return Ok(());
    };
    for there in hub.with(|state| forks::others(state, worktree)) {
        let Some(theirs) = Side::of(hub, &there)? else {
            continue;
        };
        let Some(Compared { since, clean }) = compare(hub, [&own, &theirs], paths, &[])? else {
            continue;
        };
        if !hub.with(|state| {
            concerned(state, &there, &clean).iter().any(|by| {
                state
                    .notices
                    .has_heard(session, &news::neighbour(&by.session))
            })
        }) {
            tell_of(hub, session, &theirs, &since, &clean)?;
        }
    }
    Ok(())
}

/// Git finds that the two conflict in the `predicted` files. Those that were told of earlier are looked at again.
pub fn tell_both(hub: &Hub, worktrees: [&WorktreePath; 2], predicted: &[RepoPath]) -> Result<()> {
    let _one_at_a_time = crate::sync::lock(&hub.telling_clashes);
    let mut paths = BTreeSet::from_iter(predicted.iter().cloned());
    hub.with(|state| {
        paths.extend(
            state
                .forks
                .told
                .iter()
                .filter(|(_, there, _)| worktrees.contains(&there))
                .map(|(.., path)| path.clone()),
        )
    });
    if !paths.is_empty()
        && let Some((one, other)) = Side::of(hub, worktrees[0])?.zip(Side::of(hub, worktrees[1])?)
    {
        compare(
            hub,
            [&one, &other],
            &Vec::from_iter(paths.into_iter().take(10 * FILES)),
            predicted,
        )?;
    }
    Ok(())
}

struct Compared {
    /// The commit from which the second side's changes are its own.
    since: String,
    /// The files that both have changed, and that merge.
    clean: Vec<RepoPath>,
}

fn compare(
    hub: &Hub,
    sides: [&Side; 2],
    paths: &[RepoPath],
    predicted: &[RepoPath],
) -> Result<Option<Compared>> {
    let Some((shared, starts)) = sides[0].parting(sides[1]) else {
        return Ok(None);
    };
    let (mut found, mut clean) = ([Vec::new(), Vec::new()], Vec::new());
    for path in paths {
        let base = sides[0].at(&shared, path)?;
        let mut texts = Vec::new();
        for (side, start) in sides.iter().zip(&starts) {
            // What it has from the default branch is not its doing.
            let (began, now) = (side.at(start, path)?, side.on_disk(path));
            texts.push(if began == base {
                now
            } else {
                merge_texts(&base, &began, &now).unwrap_or(now)
            });
        }
        let is_predicted = predicted.contains(path);
        // Git also finds conflicts of names and kinds, and in files that are too large to read here.
        let has_no_text = is_predicted
            && (base.is_empty() || texts.iter().any(Vec::is_empty))
            && starts.iter().all(|start| *start == shared);
        if !has_no_text && (texts[0] == texts[1] || texts.contains(&base)) {
            continue;
        }
        match sides[0]
            .reader
            .git()
            .merge_text([&texts[0], &base, &texts[1]], &[])
        {
            Ok((_, false)) if !has_no_text => clean.push(path.clone()),
            merged => {
                let marked = merged.map(|(marked, _)| marked).unwrap_or_default();
                (0..2).for_each(|side| {
                    found[side].push(first_place(sides[side], path, &marked, side))
                });
            }
        }
    }
    let changed_at = |side: &Side| {
        found[0]
            .iter()
            .filter_map(|place| {
                side.worktree
                    .file(place.path.clone())
                    .on_disk()
                    .metadata()
                    .ok()?
                    .modified()
                    .ok()
            })
            .max()
    };
    let times = sides.map(changed_at);
    for (own, other) in [(0, 1), (1, 0)] {
        let branch = sides[other].branch();
        hub.with(|state| {
            say(
                state,
                [&sides[own].worktree, &sides[other].worktree],
                branch,
                paths,
                &found[own],
                times[own] < times[other],
            )
        });
    }
    Ok(Some(Compared {
        since: starts[1].to_string(),
        clean,
    }))
}

/// The first conflict in a merge with markers, as seen from one of its two sides.
fn first_place(side: &Side, path: &RepoPath, marked: &[u8], own: usize) -> ConflictPlace {
    let (mut own_text, mut theirs, mut within, mut first) = (Vec::new(), Vec::new(), None, None);
    let mut conflicts = 0;
    for row in split(marked) {
        match (row.trim_ascii_end(), within) {
            (marker, None) if marker.starts_with(b"<<<<<<< ") => {
                (within, conflicts, first) = (
                    Some(0),
                    conflicts + 1,
                    first.or(Some(own_text.len() as u32 + 1)),
                )
            }
            (b"=======", Some(0)) => within = Some(1),
            (marker, Some(1)) if marker.starts_with(b">>>>>>> ") => within = None,
            (_, Some(half)) if half != own => theirs.extend((conflicts == 1).then_some(row)),
            _ => own_text.push(row),
        }
    }
    let within = places(
        path,
        &own_text.concat(),
        first.map(|line| (line, line)).as_slice(),
    )
    .pop()
    .unwrap_or_default();
    ConflictPlace {
        path: path.clone(),
        within,
        theirs: shown(&side.reader, path, theirs),
    }
}

/// Of the files that were `compared`, those of `found` conflict.
fn say(
    state: &mut State,
    [here, there]: [&WorktreePath; 2],
    branch: Option<String>,
    compared: &[RepoPath],
    found: &[ConflictPlace],
    is_first: bool,
) {
    for session in state.chats.live_in(here) {
        let key = |path: &RepoPath| (session.clone(), there.clone(), path.clone());
        let is_its_own = |path: &RepoPath| {
            concerned(state, here, std::slice::from_ref(path))
                .iter()
                .any(|chat| chat.session == session)
        };
        let new = Vec::from_iter(
            found
                .iter()
                .filter(|place| {
                    !state.forks.told.contains(&key(&place.path)) && is_its_own(&place.path)
                })
                .cloned(),
        );
        let is_gone = |path: &&RepoPath| {
            state.forks.told.contains(&key(path)) && found.iter().all(|place| place.path != **path)
        };
        let gone = Vec::from_iter(compared.iter().filter(is_gone).cloned());
        if !gone.is_empty() {
            state
                .forks
                .told
                .get_mut()
                .retain(|told| gone.iter().all(|path| *told != key(path)));
            let is_of_them = |notice: &Notice| matches!(notice, Notice::Conflict { paths, branch: of, .. } if *of == branch && paths.iter().all(|path| gone.contains(path)));
            if !state.notices.withdraw(&session, is_of_them) {
                state.tell(
                    &session,
                    Notice::ConflictGone {
                        with: concerned(state, there, &gone),
                        paths: gone,
                    },
                );
            }
        }
        if !new.is_empty() {
            let paths = Vec::from_iter(new.iter().map(|place| place.path.clone()));
            let with = concerned(state, there, &paths);
            for path in &paths {
                state.forks.told.get_mut().insert(key(path));
                with.iter()
                    .for_each(|other| note_heard(state, &session, &other.session, path));
            }
            let places = new.into_iter().take(SHOWN_PLACES).collect();
            state.tell(
                &session,
                Notice::Conflict {
                    with,
                    branch: branch.clone(),
                    paths,
                    places,
                    is_first,
                },
            );
        }
    }
}
