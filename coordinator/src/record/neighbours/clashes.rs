//! Telling two worktrees' chats that their changes to a file conflict, and that they no longer do.

use super::reading::{note_heard, places, tell_of};
use super::{Side, concerned, shown};
use crate::hub::Hub;
use crate::model::state::State;
use crate::model::{forks, news};
use crate::record::disk::stat;
use jkz_git::Merging;
use jkz_proto::reply::{ConflictPlace, Notice};
use jkz_proto::{RepoFile, RepoPath, Result, SessionId, Time, WorktreePath};
use jkz_weave::lines::{merge_texts, split};
use std::collections::BTreeSet;

/// One look compares so many files. The prediction finds conflicts in the rest.
const FILES: usize = 40;
const SHOWN_PLACES: usize = 2;
const PLACES_IN_A_FILE: usize = 6;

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
    let one_at_a_time = crate::sync::lock(&hub.telling_clashes);
    hub.with(|state| {
        state
            .forks
            .unchecked
            .retain(|file| file.worktree != *worktree)
    });
    let Some(own) = Side::of(hub, worktree)? else {
        return Ok(());
    };
    let mut needs_git = false;
    for there in hub.with(|state| forks::others(state, worktree)) {
        let Some(theirs) = Side::of(hub, &there)? else {
            continue;
        };
        let Some(Compared {
            since,
            clean,
            has_removal,
        }) = compare(hub, [&own, &theirs], paths, &[])?
        else {
            continue;
        };
        needs_git |= has_removal;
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
    drop(one_at_a_time);
    if needs_git {
        crate::record::conflicts::predict_for_chats(hub)?;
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
                .filter(|(_, there, ..)| worktrees.contains(&there))
                .map(|(_, _, path, _)| path.clone()),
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
    /// One has changed a file that the other has removed or moved.
    has_removal: bool,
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
    let (mut found, mut clean, mut landed) = ([Vec::new(), Vec::new()], Vec::new(), Vec::new());
    let mut has_removal = false;
    for path in paths {
        let base = sides[0].at(&shared, path)?;
        let mut texts = Vec::new();
        for (side, start) in sides.iter().zip(&starts) {
            // What it has from the default branch is not its doing.
            let (began, now) = (side.at(start, path)?, side.on_disk(path));
            landed.extend((began != base).then(|| path.clone()));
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
        // Only git's own merge knows where a file has moved to, and what a merge driver makes of it.
        let is_plain = || matches!(sides[0].reader.merging(path.as_str()), Ok(Merging::ByLines));
        if !is_predicted && (texts.iter().any(Vec::is_empty) || !is_plain()) {
            has_removal |= texts.iter().any(Vec::is_empty);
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
                    found[side].extend(conflicts_in(sides[side], path, &marked, side))
                });
            }
        }
    }
    let times = sides.map(|side| changed_at(hub, side, &found[0]));
    for (own, other) in [(0, 1), (1, 0)] {
        let (branch, there) = (sides[other].branch(), &sides[other].worktree);
        hub.with(|state| {
            // What has gone into the default branch is told as a move of that.
            let here = state.chats.live_in(&sides[own].worktree);
            let has_landed = |(chat, of, path, _): &(SessionId, WorktreePath, RepoPath, String)| {
                here.contains(chat)
                    && of == there
                    && landed.contains(path)
                    && found[own].iter().all(|place| place.path != *path)
            };
            if state.forks.told.iter().any(has_landed) {
                state.forks.told.get_mut().retain(|told| !has_landed(told));
            }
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
        has_removal,
    }))
}

/// When the side last changed these files. If it has them under other names or not at all, its last change stands in.
fn changed_at(hub: &Hub, side: &Side, places: &[ConflictPlace]) -> Option<Time> {
    let found = places
        .iter()
        .map(|place| stat(hub, &side.worktree.file(place.path.clone())));
    let times = found
        .filter(|found| found.exists())
        .map(|found| found.changed.time());
    times.max().or_else(|| {
        hub.with(|state| {
            if state
                .ownership
                .unrecorded
                .all()
                .any(|(file, _)| file.worktree == side.worktree)
            {
                return Some(state.now);
            }
            let last_of = |session: &SessionId| {
                let files = state.ownership.files_of(session);
                files
                    .filter_map(|file| state.changed_at(session, file))
                    .max()
            };
            state
                .chats
                .live_in(&side.worktree)
                .iter()
                .filter_map(last_of)
                .max()
        })
    })
}

/// The conflicts in a merge with markers, as seen from one of its two sides: the first in each definition.
fn conflicts_in(side: &Side, path: &RepoPath, marked: &[u8], own: usize) -> Vec<ConflictPlace> {
    const BASE: usize = 2;
    let (mut own_text, mut half) = (Vec::new(), None);
    let mut conflicts: Vec<(u32, Vec<&[u8]>)> = Vec::new();
    for row in split(marked) {
        match (row.trim_ascii_end(), half, conflicts.last_mut()) {
            (marker, None, _) if marker.starts_with(b"<<<<<<< ") => {
                half = Some(0);
                conflicts.push((own_text.len() as u32 + 1, Vec::new()));
            }
            (marker, Some(0), _) if marker.starts_with(b"||||||| ") => half = Some(BASE),
            (b"=======", Some(0 | BASE), _) => half = Some(1),
            (marker, Some(1), _) if marker.starts_with(b">>>>>>> ") => half = None,
            (_, Some(BASE), _) => {}
            (_, Some(half), Some((_, theirs))) if half != own => theirs.push(row),
            _ => own_text.push(row),
        }
    }
    let own_text = own_text.concat();
    let place = |(line, theirs): (u32, Vec<&[u8]>)| ConflictPlace {
        path: path.clone(),
        within: places(path, &own_text, &[(line, line)])
            .pop()
            .unwrap_or_default(),
        theirs: shown(&side.reader, path, theirs),
    };
    let mut found = Vec::from_iter(conflicts.into_iter().take(PLACES_IN_A_FILE).map(place));
    found.dedup_by(|one, other| definition(one) == definition(other));
    if found.is_empty() {
        found.push(ConflictPlace {
            path: path.clone(),
            within: String::new(),
            theirs: Vec::new(),
        });
    }
    found
}

/// Empty outside any, since the numbers of lines do not last.
fn definition(place: &ConflictPlace) -> String {
    place
        .within
        .strip_prefix('`')
        .unwrap_or_default()
        .to_owned()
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
        let is_told = |state: &State, path: &RepoPath| {
            let mut told = state.forks.told.iter();
            told.any(|(chat, of, known, _)| (chat, of, known) == (&session, there, path))
        };
        let is_gone = |path: &&RepoPath| {
            is_told(state, path) && found.iter().all(|place| place.path != **path)
        };
        let gone = Vec::from_iter(compared.iter().filter(is_gone).cloned());
        if !gone.is_empty() {
            let told = state.forks.told.get_mut();
            told.retain(|(chat, of, path, _)| {
                (chat, of) != (&session, there) || !gone.contains(path)
            });
            let is_of_them = |notice: &Notice| match notice {
                Notice::Conflict {
                    paths, branch: of, ..
                } => *of == branch && paths.iter().all(|path| gone.contains(path)),
                _ => false,
            };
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

        let key = |place: &ConflictPlace| {
            (
                session.clone(),
                there.clone(),
                place.path.clone(),
                definition(place),
            )
        };
        let is_new = |place: &&ConflictPlace| {
            let chats = concerned(state, here, std::slice::from_ref(&place.path));
            !state.forks.told.contains(&key(place))
                && chats.iter().any(|chat| chat.session == session)
        };
        let mut places = Vec::from_iter(found.iter().filter(is_new).cloned());
        if places.is_empty() {
            continue;
        }
        state.forks.told.get_mut().extend(places.iter().map(key));
        let mut paths = Vec::from_iter(places.iter().map(|place| place.path.clone()));
        paths.dedup();
        let with = concerned(state, there, &paths);
        for (path, other) in paths
            .iter()
            .flat_map(|path| with.iter().map(move |other| (path, other)))
        {
            note_heard(state, &session, &other.session, path);
        }
        // A definition says more than a line of prose.
        places.sort_by_key(|place| definition(place).is_empty());
        places.truncate(SHOWN_PLACES);
        let is_committed = forks::current(state, there)
            .is_some_and(|fork| paths.iter().any(|path| fork.paths.contains(path)));
        let branch = branch.clone();
        state.tell(
            &session,
            Notice::Conflict {
                with,
                branch,
                paths,
                places,
                is_first,
                is_committed,
            },
        );
    }
}
