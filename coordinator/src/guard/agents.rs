//! Guarding the agents of one chat from each other while they run.

use super::edit::predict;
use super::reach::Reach;
use super::rules;
use crate::hub::Hub;
use crate::model::ownership::encoding::as_text;
use crate::model::state::State;
use crate::record::disk::look;
use jkz_proto::event::{Event, PlannedEdit};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::reply::{Harm, HarmKind};
use jkz_proto::{RepoFile, RepoPath, Result};
use std::collections::BTreeSet;

fn harm(state: &State, event: &Event, kind: HarmKind, paths: Vec<RepoPath>) -> Option<Harm> {
    (!paths.is_empty()).then(|| Harm {
        to_an_agent: true,
        ..rules::harm(state, &event.session, kind, paths)
    })
}

/// Whether another running agent of the chat has written in the file.
pub fn share(hub: &Hub, event: &Event, file: &RepoFile) -> bool {
    hub.with(|state| {
        state
            .agents
            .work_beside(event, state.now)
            .any(|(theirs, _)| theirs == file)
    })
}

pub fn edit_harms(
    hub: &Hub,
    event: &Event,
    PlannedEdit { file, change }: &PlannedEdit,
) -> Vec<Harm> {
    let theirs: Vec<String> = hub.with(|state| {
        state
            .agents
            .work_beside(event, state.now)
            .filter(|(theirs, _)| *theirs == file)
            .flat_map(|(_, lines)| lines)
            .cloned()
            .collect()
    });
    let Some(before) = (!theirs.is_empty())
        .then(|| look(hub, file, FILE_BYTES))
        .flatten()
        .map(|now| as_text(&now.bytes))
    else {
        return Vec::new();
    };
    let Some(after) = predict(change, &before) else {
        return Vec::new();
    };
    let is_lost = |line: &String| {
        before.lines().any(|old| old.trim() == line)
            && !after.lines().any(|new| has_words_of(new, line))
    };
    let paths = Vec::from_iter(theirs.iter().any(is_lost).then(|| file.path.clone()));
    Vec::from_iter(hub.with(|state| harm(state, event, HarmKind::Replace(Vec::new()), paths)))
}

/// Whether `new` has the words of `line`, in their order.
fn has_words_of(new: &str, line: &str) -> bool {
    let words =
        |text| str::split(text, |c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut there = words(new);
    words(line).all(|word| there.any(|other| other == word))
}

pub fn command_harm(reach: &Reach, event: &Event, kind: HarmKind) -> Result<Option<Harm>> {
    let files: BTreeSet<RepoFile> = reach.hub.with(|state| {
        let ownership = &state.ownership;
        let theirs = state
            .agents
            .work_beside(event, state.now)
            .map(|(file, _)| file);
        let is_changed = |file: &&RepoFile| {
            ownership.owners_of(file).contains_key(&event.session) || ownership.unrecorded.has(file)
        };
        theirs
            .filter(|file| file.worktree == reach.target.worktree)
            .filter(is_changed)
            .cloned()
            .collect()
    });
    let (head, mut paths) = (reach.target.reader.head().commit, Vec::new());
    for file in files
        .into_iter()
        .filter(|file| reach.paths.matches(file.path.as_str()))
    {
        if reach.reaches(&file, head.as_deref(), false)? {
            paths.push(file.path);
        }
    }
    Ok(reach.hub.with(|state| harm(state, event, kind, paths)))
}

pub fn stash_harm(hub: &Hub, event: &Event) -> Option<Harm> {
    hub.with(|state| {
        harm(
            state,
            event,
            HarmKind::TakeStash,
            state.agents.stashed_beside(event, state.now),
        )
    })
}
