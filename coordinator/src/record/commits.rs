//! Reading from git who made which commit.

use crate::hub::Hub;
use crate::model::day;
use crate::model::state::State;
use jkz_git::Git;
use jkz_proto::reply::Entry;
use jkz_proto::{CommitId, SessionId, Time, WorktreePath};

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
        for (index, entry) in news {
            // The reflog counts whole seconds.
            let times = if index == 0 {
                [moved_at; 2]
            } else {
                [0, 999].map(|millis| Time(entry.seconds * 1000 + millis))
            };
            let (live, deeds) = (state.chats.live_in(worktree), &state.ownership.deeds);
            let chats = Vec::from_iter(
                live.iter()
                    .filter(|chat| deeds.was_running_git(chat, times)),
            );
            let maker = match chats[..] {
                [chat] => Some(chat.clone()),
                _ if live.iter().any(|chat| deeds.was_running(chat, times)) => None,
                _ => Some(SessionId::anonymous()),
            };
            if let Some(chat) = maker
                .as_ref()
                .filter(|maker| entry.is_commit && !maker.is_anonymous())
            {
                state.branches.note_plain_commit(
                    &entry.commit,
                    state.ownership.authors.of(chat),
                    state.now,
                );
            }
            if let Some(subject) = entry.made.as_ref().filter(|_| is_known) {
                let at = times[1].min(moved_at).plus(-(index as i64));
                note_in_log(state, at, maker, &entry.commit, subject.clone());
            }
        }
    });
    only_commits
}

fn note_in_log(
    state: &mut State,
    at: Time,
    maker: Option<SessionId>,
    commit: &CommitId,
    mut subject: String,
) {
    jkz_system::redact::text(&mut subject);
    let doubt = if maker.is_none() {
        "(perhaps a chat's) "
    } else {
        ""
    };
    let by = maker.unwrap_or_else(SessionId::anonymous);
    let made = day::entry(state, at, "commit", &by, &format!("{doubt}{subject}"));
    day::keep(
        state,
        &Entry {
            commit: Some(commit.clone()),
            ..made
        },
    );
}
