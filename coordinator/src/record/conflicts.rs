//! Predicting which worktrees will conflict when they are merged.

use crate::hub::{Hub, RequestContext};
use crate::model::news;
use crate::model::state::State;
use crate::model::worktrees::Merges;
use crate::sync::lock;
use jkz_git::{Form, Git};
use jkz_proto::reply::{ChatRef, Conflict};
use jkz_proto::request::{Answer, Conflicts};
use jkz_proto::{CommitId, RepoPath, Result, SessionId, Time, WorktreePath};

impl Answer<Conflicts> for RequestContext<'_> {
    fn answer(&self, _: Conflicts) -> Result<Vec<Conflict>> {
        predict(
            self.hub,
            self.hub.require_reader(&self.caller.worktree)?.git(),
            |_| true,
        )
    }
}

/// Keeps the prediction current while chats work in more than one worktree.
pub fn predict_for_chats(hub: &Hub) -> Result<()> {
    let live = hub.with(|state| state.chats.live_worktrees());
    if live.len() > 1
        && let Some(git) = live.iter().find_map(|worktree| Git::at(worktree.as_str()))
    {
        predict(hub, &git, |worktree| live.contains(worktree))?;
    } else {
        hub.with(|state| news::conflicts_are(state, Vec::new()));
    }
    Ok(())
}

/// A worktree, with a commit of all that it holds.
struct Probe {
    worktree: WorktreePath,
    branch: Option<String>,
    commit: CommitId,
}

fn probes(git: &Git, is_wanted: impl Fn(&WorktreePath) -> bool) -> Result<Vec<Probe>> {
    let mut probes = Vec::new();
    for found in git.worktrees()? {
        let (worktree, branch) = (WorktreePath::try_from(found.path)?, found.head.branch);
        let (true, Some(git), Some(head)) = (
            is_wanted(&worktree),
            Git::at(worktree.as_str()),
            found.head.commit,
        ) else {
            continue;
        };
        let capture = git.capture(Form::Committed, &[])?;
        let commit = if capture.status.dirty.is_empty() {
            head
        } else {
            git.probe_commit(&capture.work, Some(&head))?
        };
        probes.push(Probe {
            worktree,
            branch,
            commit,
        });
    }
    Ok(probes)
}

/// The live chats in `worktree` that have changed one of `paths`, or all of them if none has.
fn concerned(state: &State, worktree: &WorktreePath, paths: &[RepoPath]) -> Vec<ChatRef> {
    let touched = |path: &RepoPath| {
        state
            .ownership
            .touched_since(&worktree.file(path.clone()), Time::default())
    };
    let authors: Vec<&SessionId> = paths.iter().flat_map(touched).collect();
    let mut live = state.chats.live_in(worktree);
    if live.iter().any(|session| authors.contains(&session)) {
        live.retain(|session| authors.contains(&session));
    }
    live.iter()
        .map(|session| state.chats.chat_ref(session))
        .collect()
}

fn predict(
    hub: &Hub,
    git: &Git,
    is_wanted: impl Fn(&WorktreePath) -> bool,
) -> Result<Vec<Conflict>> {
    let _predicting = lock(&hub.predicting);
    let probes = probes(git, is_wanted)?;
    let earlier = hub.with(|state| state.worktrees.swap_merges(Merges::new()));
    let (mut merges, mut conflicts) = (Merges::new(), Vec::new());
    for (at, one) in probes.iter().enumerate() {
        for other in probes[at + 1..]
            .iter()
            .filter(|other| other.commit != one.commit)
        {
            let pair = (one.commit.clone(), other.commit.clone());
            let files = match earlier.get(&pair) {
                Some(files) => files.clone(),
                // Unrelated histories cannot be merged, so nothing is predicted.
                None => {
                    let unmerged = git
                        .merge_commits(&pair.0, &pair.1)
                        .map(|merged| merged.unmerged)
                        .unwrap_or_default();
                    unmerged
                        .into_keys()
                        .map(RepoPath::try_from)
                        .collect::<Result<_>>()?
                }
            };
            if !files.is_empty() {
                conflicts.push(Conflict {
                    worktrees: [one, other].map(|side| side.worktree.clone()),
                    branches: [one, other].map(|side| side.branch.clone()),
                    chats: hub.with(|state| {
                        [one, other].map(|side| concerned(state, &side.worktree, &files))
                    }),
                    files: files.clone(),
                });
            }
            merges.insert(pair, files);
        }
    }
    let between_chats = conflicts
        .iter()
        .filter(|conflict| conflict.chats.iter().all(|side| !side.is_empty()));
    hub.with(|state| {
        state.worktrees.swap_merges(merges);
        news::conflicts_are(state, between_chats.cloned().collect());
    });
    Ok(conflicts)
}
