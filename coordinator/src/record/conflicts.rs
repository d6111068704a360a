//! Predicting which worktrees will conflict when they are merged.

use super::neighbours::{clashes, concerned};
use crate::hub::{Hub, RequestContext};
use crate::model::worktrees::Merges;
use crate::sync::lock;
use jkz_git::{Form, Git};
use jkz_proto::reply::Conflict;
use jkz_proto::request::{Answer, Conflicts};
use jkz_proto::{CommitId, RepoPath, Result, WorktreePath};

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
        hub.with(|state| {
            state.worktrees.set_conflicts(Vec::new());
            state.forks.unchecked.clear();
            state.outbox.redraw();
        });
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

fn predict(
    hub: &Hub,
    git: &Git,
    is_wanted: impl Fn(&WorktreePath) -> bool,
) -> Result<Vec<Conflict>> {
    let _predicting = lock(&hub.predicting);
    hub.with(|state| state.forks.unchecked.clear());
    let probes = probes(git, is_wanted)?;
    let earlier = hub.with(|state| state.worktrees.swap_merges(Merges::new()));
    let (mut merges, mut conflicts) = (Merges::new(), Vec::new());
    for (at, one) in probes.iter().enumerate() {
        for other in &probes[at + 1..] {
            let pair = (one.commit.clone(), other.commit.clone());
            let files = match earlier.get(&pair) {
                _ if pair.0 == pair.1 => Vec::new(),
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
            if hub.with(|state| {
                [one, other]
                    .iter()
                    .all(|side| !state.chats.live_in(&side.worktree).is_empty())
            }) {
                clashes::tell_both(hub, [&one.worktree, &other.worktree], &files)?;
            }
            merges.insert(pair, files);
        }
    }
    let between_chats = conflicts
        .iter()
        .filter(|conflict| conflict.chats.iter().all(|side| !side.is_empty()));
    hub.with(|state| {
        state.worktrees.swap_merges(merges);
        state
            .worktrees
            .set_conflicts(between_chats.cloned().collect());
        state.outbox.redraw();
    });
    Ok(conflicts)
}
