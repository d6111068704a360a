//! Telling a chat which functions a neighbour is changing in the files that it reads.

use super::{Side, concerned};
use crate::hub::Hub;
use crate::model::state::State;
use crate::model::{forks, news};
use crate::record::changes::{record_all, record_of};
use jkz_proto::reply::{ChatRef, Notice};
use jkz_proto::text::ranges;
use jkz_proto::{RepoFile, RepoPath, Result, SessionId};
use jkz_weave::lines::{diff, split};
use jkz_weave::syntax::Outline;

/// One notice names so many files, and so many places in each.
const FILES: usize = 5;
const PLACES: usize = 4;

fn subject(other: &SessionId, path: &RepoPath) -> String {
    format!("changing {other} {path}")
}

/// The chat has had word of the other's changes in this file.
pub fn note_heard(state: &mut State, session: &SessionId, other: &SessionId, path: &RepoPath) {
    state.notices.first_time(session, &subject(other, path));
    state.notices.first_time(session, &news::neighbour(other));
}

/// Whether a neighbour may have changes in one of these files that the chat has not heard of.
pub fn may_be_news(state: &State, session: &SessionId, files: &[RepoFile]) -> bool {
    let mut others = state.chats.live().filter(|(other, _)| *other != session);
    others.any(|(other, chat)| {
        files.iter().any(|file| {
            let has_changes = match chat.worktree == file.worktree {
                true => {
                    state
                        .ownership
                        .files_of(other)
                        .chain(state.ownership.edits_of(other))
                        .any(|own| own == file)
                        || state.ownership.unrecorded.has(file)
                }
                false => {
                    !state.worktrees.is_nested(&file.worktree)
                        && forks::may_be_changed(state, &chat.worktree.file(file.path.clone()))
                }
            };
            has_changes
                && !state
                    .notices
                    .has_heard(session, &subject(other, &file.path))
        })
    })
}

pub fn tell(hub: &Hub, session: &SessionId, files: &[RepoFile]) -> Result<()> {
    let Some(worktree) = files.first().map(|file| &file.worktree) else {
        return Ok(());
    };
    let files = Vec::from_iter(files.iter().filter(|file| file.worktree == *worktree));
    if hub.with(|state| {
        files
            .iter()
            .any(|file| state.ownership.unrecorded.has(file))
    }) {
        record_all(hub);
    }
    for other in hub
        .with(|state| state.chats.live_in(worktree))
        .iter()
        .filter(|other| *other != session)
    {
        let mut changed = Vec::new();
        for file in &files {
            let lines = hub.with(|state| {
                state
                    .ownership
                    .owners_of(file)
                    .remove(other)
                    .map(|(lines, _)| lines)
            });
            if let Some((lines, known)) = lines
                .map(|lines| {
                    record_of(hub, file)
                        .open()
                        .map(|known| Some(lines).zip(known))
                })
                .transpose()?
                .flatten()
            {
                changed.push((
                    file.path.clone(),
                    places(&file.path, &known.present, &lines),
                ));
            }
        }
        if let Some((path, _)) = changed.first() {
            let by = hub.with(|state| state.owner_ref(other, &worktree.file(path.clone())));
            hub.with(|state| say(state, session, by, None, changed));
        }
    }
    let Some(own) = Side::of(hub, worktree)? else {
        return Ok(());
    };
    for there in hub.with(|state| forks::others(state, worktree)) {
        let Some(theirs) = Side::of(hub, &there)? else {
            continue;
        };
        let mut paths = Vec::from_iter(files.iter().map(|file| file.path.clone()));
        paths.retain(|path| {
            hub.with(|state| forks::may_be_changed(state, &there.file(path.clone())))
        });
        if let Some((_, [_, since])) = (!paths.is_empty()).then(|| own.parting(&theirs)).flatten() {
            tell_of(hub, session, &theirs, &since, &paths)?;
        }
    }
    Ok(())
}

/// Tells of what another worktree has changed in `paths` since that commit.
pub fn tell_of(
    hub: &Hub,
    session: &SessionId,
    theirs: &Side,
    since: &str,
    paths: &[RepoPath],
) -> Result<()> {
    let mut changed = Vec::new();
    for path in paths {
        let (old, new) = (theirs.at(since, path)?, theirs.on_disk(path));
        let hunks = diff(&split(&old), &split(&new));
        let lines = |range: &std::ops::Range<usize>| (range.start as u32 + 1, range.end as u32);
        let (added, removed): (Vec<_>, Vec<_>) =
            hunks.iter().partition(|hunk| !hunk.new.is_empty());
        let mut all = places(
            path,
            &new,
            &Vec::from_iter(added.iter().map(|hunk| lines(&hunk.new))),
        );
        all.extend(
            places(
                path,
                &old,
                &Vec::from_iter(removed.iter().map(|hunk| lines(&hunk.old))),
            )
            .into_iter()
            .filter(|place| !all.contains(place))
            .collect::<Vec<_>>(),
        );
        changed.extend((!hunks.is_empty()).then(|| (path.clone(), all)));
    }
    let branch = theirs.branch().unwrap_or_else(|| "a detached HEAD".into());
    hub.with(|state| {
        let paths = Vec::from_iter(changed.iter().map(|(path, _)| path.clone()));
        for by in concerned(state, &theirs.worktree, &paths) {
            let is_its = |(path, _): &&(RepoPath, Vec<String>)| {
                let chats = concerned(state, &theirs.worktree, std::slice::from_ref(path));
                chats.iter().any(|chat| chat.session == by.session)
            };
            let files = changed.iter().filter(is_its).cloned().collect();
            say(state, session, by, Some(branch.clone()), files);
        }
    });
    Ok(())
}

fn say(
    state: &mut State,
    session: &SessionId,
    by: ChatRef,
    branch: Option<String>,
    mut files: Vec<(RepoPath, Vec<String>)>,
) {
    files.retain(|(path, _)| {
        !state
            .notices
            .has_heard(session, &subject(&by.session, path))
    });
    files.truncate(FILES);
    for (path, places) in &mut files {
        note_heard(state, session, &by.session, path);
        places.truncate(PLACES);
    }
    if !files.is_empty() {
        state.tell(session, Notice::Changing { by, branch, files });
    }
}

/// The definitions that these lines lie in, or else the lines.
pub fn places(path: &RepoPath, text: &[u8], lines: &[(u32, u32)]) -> Vec<String> {
    if lines.is_empty() {
        return Vec::new();
    }
    let text = String::from_utf8_lossy(text);
    let (outline, mut places) = (Outline::of(path.as_str(), &text), Vec::new());
    for name in lines
        .iter()
        .flat_map(|&range| outline.names_in(range))
        .map(|name| format!("`{name}`"))
    {
        if !places.contains(&name) {
            places.push(name);
        }
    }
    if places.is_empty() {
        let noun = if matches!(lines, [(first, last)] if first == last) {
            "line"
        } else {
            "lines"
        };
        places.push(format!(
            "{noun} {}",
            ranges(&lines[..lines.len().min(PLACES)])
        ));
    }
    places
}
