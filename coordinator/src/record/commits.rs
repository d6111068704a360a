//! Reading from git who made which commit.

use crate::hub::Hub;
use crate::model::day;
use jkz_git::Git;
use jkz_proto::reply::Entry;
use jkz_proto::{SessionId, Time, WorktreePath};

/// HEAD has left `known`, last at `moved_at`. A commit on the way is the chat's that alone was running git just then.
/// True if HEAD has moved by commits alone.
pub fn note_commits(
    hub: &Hub,
    worktree: &WorktreePath,
    git: &Git,
    known: Option<&str>,
    moved_at: Time,
) -> bool {
    let moves = git.last_moves();
    let news = moves
        .iter()
        .take_while(|entry| Some(entry.commit.as_str()) != known)
        .enumerate();
    let only_commits = !moves.is_empty() && news.clone().all(|(_, entry)| entry.is_commit);
    let is_known = known.is_none()
        || moves
            .iter()
            .any(|entry| Some(entry.commit.as_str()) == known);
    hub.with(|state| {
        for (index, entry) in news.filter(|(_, entry)| entry.is_commit) {
            // The reflog counts whole seconds.
            let times = if index == 0 {
                [moved_at; 2]
            } else {
                [0, 999].map(|millis| Time(entry.seconds * 1000 + millis))
            };
            let mut chats = state.chats.live_in(worktree);
            chats.retain(|chat| state.ownership.deeds.was_running_git(chat, times));
            // A commit that several chats may have made is nobody's in the log.
            if chats.len() <= 1 && is_known {
                let by = chats.first().cloned().unwrap_or_else(SessionId::anonymous);
                let mut subject = entry.subject.clone();
                jkz_system::redact::text(&mut subject);
                let made = day::entry(state, times[0], "commit", &by, &subject);
                day::keep(
                    state,
                    &Entry {
                        commit: Some(entry.commit.clone()),
                        ..made
                    },
                );
            }
            if let [chat] = &chats[..] {
                state.branches.note_plain_commit(
                    &entry.commit,
                    state.ownership.authors.of(chat),
                    state.now,
                );
            }
        }
    });
    only_commits
}
