//! What follows from a move of HEAD. Chats are told where it switches the branch, rewrites history or touches their files.

use super::changes::record_of;
use crate::hub::Hub;
use crate::log::log;
use crate::model::worktrees::Move;
use jkz_git::Git;
use jkz_proto::reply::Notice;
use jkz_proto::text::line;
use jkz_proto::{CommitId, FileMode, RepoFile, RepoPath, Result, SessionId, Time};
use jkz_weave::lines::AuthorId;
use std::cell::LazyCell;
use std::collections::BTreeMap;

/// So many commits that have left a branch are looked at.
const UNDONE_COMMITS: &str = "--max-count=50";

pub fn tell(hub: &Hub) {
    let _following = crate::sync::lock(&hub.following);
    while let Some(untold) = hub.with(|state| state.worktrees.untold_move().cloned()) {
        let news = Git::at(untold.worktree.as_str())
            .map(|git| news_of(&git, &untold))
            .unwrap_or_default();
        if untold.may_undo {
            reclaim_undone(hub, &untold).unwrap_or_else(log);
        }
        hub.with(|state| {
            if state.worktrees.note_told(&untold) {
                news.into_iter()
                    .for_each(|(session, notice)| state.tell(&session, notice));
            }
        });
    }
}

/// Gives the lines of the commits that have left the branch back to their chats.
fn reclaim_undone(
    hub: &Hub,
    Move {
        worktree,
        from,
        to,
        by,
        ..
    }: &Move,
) -> Result<()> {
    let (Some(reader), Some(old), Some(new)) = (hub.reader(worktree), &from.commit, &to.commit)
    else {
        return Ok(());
    };
    if from.branch != to.branch || !hub.with(|state| state.branches.has_commits()) {
        return Ok(());
    }
    let git = reader.git();
    let mover = hub.with(|state| {
        by.as_ref().map_or(AuthorId::NOBODY, |by| {
            state.ownership.authors.of(&by.session)
        })
    });
    let undone = [
        "rev-list",
        UNDONE_COMMITS,
        "--no-merges",
        "--right-only",
        "--cherry-pick",
        &format!("{new}...{old}"),
        "--",
    ];
    // For each file, the runs of commits by one chat, each newest first.
    let mut runs: BTreeMap<RepoFile, Vec<(AuthorId, Vec<CommitId>)>> = BTreeMap::new();
    for commit in git.call(&undone).commits()? {
        let author = hub.with(|state| {
            state
                .branches
                .author_of(&commit)
                .map(|author| state.ownership.authors.current(author))
        });
        let Some(author) = author.filter(|author| *author != AuthorId::NOBODY) else {
            continue;
        };
        let parent = git.tree_or_empty(git.commit_of(&format!("{commit}^")).as_deref())?;
        for changed in git
            .differences(&parent, &commit)?
            .into_iter()
            .filter(|one| one.new.mode != FileMode::Submodule)
        {
            let file = worktree.file(RepoPath::try_from(changed.new.path)?);
            let of_file = runs.entry(file).or_default();
            match of_file.last_mut().filter(|(other, ..)| *other == author) {
                Some((_, commits)) => commits.push(commit.clone()),
                None => of_file.push((author, vec![commit.clone()])),
            }
        }
    }
    for (file, of_file) in &runs {
        for (author, commits) in of_file {
            // A plain `git commit -a` may have taken a person's files along.
            let wrote_there = hub.with(|state| {
                let writers = state.ownership.touched_since(file, Time::default());
                state
                    .ownership
                    .authors
                    .holder(*author)
                    .is_some_and(|chat| writers.contains(&chat))
            });
            let author = if wrote_there {
                *author
            } else {
                AuthorId::NOBODY
            };
            record_of(hub, file).reclaim_commit(&reader, commits, author, mover)?;
        }
    }
    Ok(())
}

fn news_of(
    git: &Git,
    Move {
        from,
        to,
        by,
        audience,
        ..
    }: &Move,
) -> Vec<(SessionId, Notice)> {
    let (Some(commit), true) = (&to.commit, from.branch == to.branch) else {
        let notice = Notice::BranchSwitched {
            from: from.branch.clone(),
            to: to.branch.clone(),
            by: by.clone(),
        };
        return audience
            .iter()
            .map(|(session, _)| (session.clone(), notice.clone()))
            .collect();
    };
    let rewritten = from
        .commit
        .as_ref()
        .is_some_and(|old| !git.is_ancestor(old, commit));
    let changed = LazyCell::new(|| {
        let differences = git
            .tree_or_empty(from.commit.as_deref())
            .and_then(|old| git.differences(&old, commit));
        let paths = differences
            .unwrap_or_default()
            .into_iter()
            .map(|difference| difference.new.path);
        paths
            .filter_map(|path| RepoPath::try_from(path).ok())
            .collect::<Vec<_>>()
    });
    let subject = LazyCell::new(|| {
        let shown = git
            .call(&[
                "log",
                "-1",
                "--no-show-signature",
                "--format=%s",
                commit,
                "--",
            ])
            .line();
        let mut subject = line(&shown.unwrap_or_default(), 200);
        jkz_system::redact::text(&mut subject);
        subject
    });
    let mut news = Vec::new();
    for (session, own) in audience
        .iter()
        .filter(|(_, own)| rewritten || !own.is_empty())
    {
        let paths: Vec<RepoPath> = changed
            .iter()
            .filter(|path| own.contains(path))
            .cloned()
            .collect();
        if rewritten || !paths.is_empty() {
            let (branch, commit, by, subject) = (
                to.branch.clone(),
                commit.clone(),
                by.clone(),
                subject.clone(),
            );
            news.push((
                session.clone(),
                Notice::BranchMoved {
                    branch,
                    commit,
                    by,
                    subject,
                    paths,
                    rewritten,
                },
            ));
        }
    }
    news
}
