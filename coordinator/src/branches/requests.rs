//! Answering for a chat's branches, and reading from git what has become of them.

use crate::hub::{Asked, Hub};
use crate::stamp::Stamp;
use jkz_git::{Git, Reader};
use jkz_proto::request::{self, Answer};
use jkz_proto::view::{OwnBranches, Sent};
use jkz_proto::{Result, Time, WorktreePath};

impl Answer<request::OwnBranches> for Asked<'_> {
    fn answer(&self, _: request::OwnBranches) -> Result<OwnBranches> {
        crate::worktrees::refs::check_head(self.hub, &self.caller.worktree);
        Ok(self.hub.with(|state| {
            let authors = state.ownership.authors.all_of(&self.caller.session);
            let sent = state
                .branches
                .sent_by(authors, &self.caller.worktree)
                .cloned()
                .collect();
            let with_commits = |(author, sent): (_, &Sent)| {
                let all = state
                    .ownership
                    .authors
                    .holder(author)
                    .map_or(&[][..], |chat| state.ownership.authors.all_of(chat));
                (sent.clone(), state.branches.commits_of(all))
            };
            let of_all = state
                .branches
                .sent_from(&self.caller.worktree)
                .into_iter()
                .map(with_commits)
                .collect();
            OwnBranches {
                sent,
                commits: state.branches.commits_of(authors),
                of_all,
            }
        }))
    }
}

/// HEAD has left `known`, last at `moved_at`. A commit on the way is the chat's that alone was running git just then.
/// True if HEAD has moved by commits alone.
pub fn note_commits(
    hub: &Hub,
    worktree: &WorktreePath,
    git: &Git,
    known: Option<&str>,
    moved_at: Stamp,
) -> bool {
    let moves = git.last_moves();
    let news = moves
        .iter()
        .take_while(|entry| Some(entry.commit.as_str()) != known)
        .enumerate();
    let only_commits = !moves.is_empty() && news.clone().all(|(_, entry)| entry.is_commit);
    hub.with(|state| {
        for (index, entry) in news.filter(|(_, entry)| entry.is_commit) {
            // The reflog counts whole seconds.
            let times = if index == 0 {
                [moved_at; 2]
            } else {
                [0, 999].map(|millis| Stamp::of(Time(entry.seconds * 1000 + millis)))
            };
            let mut chats = state.chats.live_in(worktree);
            chats.retain(|chat| state.ownership.spans.was_running_git_between(chat, times));
            if let [chat] = &chats[..] {
                state.branches.note_commit(
                    &entry.commit,
                    state.ownership.authors.of(chat),
                    state.now,
                );
            }
        }
    });
    only_commits
}

/// Forgets the branches whose work HEAD now has, or that are gone.
pub fn forget_merged(hub: &Hub, worktree: &WorktreePath, reader: &Reader) {
    let git = reader.git();
    let mut names: Vec<String> = hub.with(|state| {
        state
            .branches
            .sent_from(worktree)
            .into_iter()
            .map(|(_, sent)| sent.branch.clone())
            .collect()
    });
    names.retain(|name| {
        git.commit_of(&format!("refs/heads/{name}"))
            .is_none_or(|tip| super::is_merged(reader, &tip, "HEAD"))
    });
    hub.with(|state| {
        state
            .branches
            .forget_sent(worktree, |_, sent| names.contains(&sent.branch))
    });
}
