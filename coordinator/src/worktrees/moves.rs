//! Telling chats of a move of HEAD, where it switches the branch, rewrites history or touches their files.

use super::Move;
use crate::hub::Hub;
use jkz_git::Git;
use jkz_proto::text::line;
use jkz_proto::view::Notice;
use jkz_proto::{RepoPath, SessionId};
use std::cell::LazyCell;

pub fn tell(hub: &Hub) {
    while let Some(untold) = hub.with(|state| state.worktrees.untold_move().cloned()) {
        let news = Git::at(untold.worktree.as_str()).map(|git| news_of(&git, &untold)).unwrap_or_default();
        hub.with(|state| {
            if state.worktrees.note_told(&untold) {
                news.into_iter().for_each(|(session, notice)| state.tell(&session, notice));
            }
        });
    }
}

fn news_of(git: &Git, Move { from, to, by, audience, .. }: &Move) -> Vec<(SessionId, Notice)> {
    let Some(commit) = to.commit.as_ref().filter(|_| from.branch == to.branch) else {
        let notice = Notice::BranchSwitched { from: from.branch.clone(), to: to.branch.clone(), by: by.clone() };
        return audience.iter().map(|(session, _)| (session.clone(), notice.clone())).collect();
    };
    let rewritten = from.commit.as_ref().is_some_and(|old| !git.is_ancestor(old, commit));
    let changed = LazyCell::new(|| {
        let differences = git.tree_or_empty(from.commit.as_deref()).and_then(|old| git.differences(&old, commit));
        let paths = differences.unwrap_or_default().into_iter().map(|difference| difference.new.path);
        paths.filter_map(|path| RepoPath::try_from(path).ok()).collect::<Vec<_>>()
    });
    let subject = LazyCell::new(|| {
        let shown = git.call(&["log", "-1", "--no-show-signature", "--format=%s", commit, "--"]).line();
        let mut subject = line(&shown.unwrap_or_default(), 200);
        jkz_proto::redact::text(&mut subject);
        subject
    });
    let mut news = Vec::new();
    for (session, own) in audience.iter().filter(|(_, own)| rewritten || !own.is_empty()) {
        let paths: Vec<RepoPath> = changed.iter().filter(|path| own.contains(path)).cloned().collect();
        if rewritten || !paths.is_empty() {
            let (branch, commit, by, subject) = (to.branch.clone(), commit.clone(), by.clone(), subject.clone());
            news.push((session.clone(), Notice::BranchMoved { branch, commit, by, subject, paths, rewritten }));
        }
    }
    news
}
