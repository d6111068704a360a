//! Predicting which worktrees will conflict when they are merged.

use crate::hub::{Hub, lock};
use crate::state::State;
use jkz_git::{Form, Git, Worktree};
use jkz_proto::event::File;
use jkz_proto::view::{ChatRef, Conflict};
use jkz_proto::{Result, Time};
use std::collections::HashMap;

/// The files in conflict between each pair of commits that was tried last time.
#[derive(Default)]
pub struct Predictor(HashMap<(String, String), Vec<String>>);

/// A commit of all that the worktree holds, committed or not.
fn probe(worktree: &Worktree) -> Result<Option<String>> {
    let (Some(git), Some(head)) = (Git::at(&worktree.path), &worktree.head.commit) else { return Ok(None) };
    let capture = git.capture(Form::Committed, &[])?;
    Ok(Some(if capture.status.dirty.is_empty() { head.clone() } else { git.probe_commit(&capture.work, head)? }))
}

/// The live chats in `worktree` that have changed one of `files`, or all of them if none has.
fn concerned(state: &State, worktree: &str, files: &[String]) -> Vec<ChatRef> {
    let authors: Vec<String> =
        files.iter().flat_map(|path| state.touched_since(&File::new(worktree, path), Time::default())).collect();
    let mut live = state.live_in(worktree);
    if live.iter().any(|session| authors.contains(session)) {
        live.retain(|session| authors.contains(session));
    }
    live.iter().map(|session| state.chat_ref(session)).collect()
}

/// Predicts among all worktrees, or only among those with a live chat.
pub fn predict(hub: &Hub, git: &Git, only_live: bool) -> Result<Vec<Conflict>> {
    let mut predictor = lock(&hub.predictor);
    let live = hub.with(|state| state.live_worktrees());
    let mut probes = Vec::new();
    for worktree in git.worktrees()?.into_iter().filter(|worktree| !only_live || live.contains(&worktree.path)) {
        probes.extend(probe(&worktree)?.map(|commit| (worktree, commit)));
    }
    let (mut tried, mut conflicts) = (HashMap::new(), Vec::new());
    for (at, (one, one_commit)) in probes.iter().enumerate() {
        for (other, other_commit) in probes[at + 1..].iter().filter(|(_, commit)| commit != one_commit) {
            let pair = (one_commit.clone(), other_commit.clone());
            let files = predictor.0.get(&pair).cloned().map_or_else(|| git.conflicts(one_commit, other_commit), Ok)?;
            if !files.is_empty() {
                let chats = |side: &Worktree| hub.with(|state| concerned(state, &side.path, &files));
                let (worktrees, branches) =
                    ([one.path.clone(), other.path.clone()], [one.head.branch.clone(), other.head.branch.clone()]);
                conflicts.push(Conflict {
                    worktrees,
                    branches,
                    chats: [chats(one), chats(other)],
                    files: files.clone(),
                });
            }
            tried.insert(pair, files);
        }
    }
    predictor.0 = tried;
    let between_chats = conflicts.iter().filter(|conflict| conflict.chats.iter().all(|side| !side.is_empty()));
    hub.with(|state| state.conflicts_are(between_chats.cloned().collect()));
    Ok(conflicts)
}

/// Keeps the prediction current while chats work in more than one worktree.
pub fn predict_for_chats(hub: &Hub) -> Result<()> {
    let live = hub.with(|state| state.live_worktrees());
    match live.iter().find_map(|worktree| Git::at(worktree)).filter(|_| live.len() > 1) {
        Some(git) => predict(hub, &git, true).map(drop),
        None => {
            hub.with(|state| state.conflicts_are(Vec::new()));
            Ok(())
        }
    }
}
