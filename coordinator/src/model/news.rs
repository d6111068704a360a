//! Who is told of what.

use super::caller::Caller;
use super::crons::Cron;
use super::outbox::Round;
use super::state::State;
use super::worktrees::Move;
use jkz_git::Head;
use jkz_proto::record::Job;
use jkz_proto::reply::{Lost, Notice};
use jkz_proto::{RepoFile, RepoPath, SessionId, WorktreePath};
use jkz_weave::lines::AuthorId;

/// The subject of word that a chat shares its folder.
pub const SHARING: &str = "shares folder";
const MAKES_WORKTREES: &str = "makes worktrees";

/// `session` has changed `file`. It and each live chat with changes there hear once that they share a file.
pub fn tell_of_overlaps(state: &mut State, file: &RepoFile, session: &SessionId) {
    let mut owners = Vec::from_iter(
        state
            .ownership
            .owners_of(file)
            .into_iter()
            .map(|(owner, (lines, _))| (owner.clone(), lines)),
    );
    let own_lines = owners
        .iter()
        .find(|(owner, _)| owner == session)
        .map(|(_, lines)| lines.clone());
    owners.retain(|(other, _)| other != session && state.chats.is_live(other));
    for (other, lines) in owners {
        let path = || file.path.clone();
        state.tell_once(
            session,
            &neighbour(&other),
            Notice::Overlap {
                by: state.owner_ref(&other, file),
                path: path(),
                lines,
            },
        );
        tell_of_sharing(state, session);
        // The other chat is told once these lines are known.
        if let Some(lines) = own_lines.clone() {
            state.tell_once(
                &other,
                &neighbour(session),
                Notice::Joined {
                    by: state.owner_ref(session, file),
                    path: path(),
                    lines,
                },
            );
            tell_of_sharing(state, &other);
        }
    }
}

/// The subject of word that this chat changes the same files.
pub fn neighbour(other: &SessionId) -> String {
    format!("neighbour {other}")
}

/// The chat's waiting notices, as far as they still hold.
pub fn take_current(state: &mut State, session: &SessionId) -> Vec<Notice> {
    let mut notices = state.notices.take(session);
    notices.retain_mut(|notice| {
        // The commit may be the chat's own work, which has come back with a pull.
        if let Notice::BranchMoved {
            paths,
            rewritten: false,
            ..
        } = notice
        {
            let ownership = &state.ownership;
            let own = || {
                ownership
                    .files_of(session)
                    .chain(ownership.edits_of(session))
            };
            paths.retain(|path| own().any(|file| file.path == *path));
            return !paths.is_empty();
        }
        let (Notice::Overlap { by, path, lines } | Notice::Joined { by, path, lines }) = notice
        else {
            return true;
        };
        let Some(place) = state.chats.worktree_of(&by.session) else {
            return false;
        };
        let now = state
            .ownership
            .owners_of(&place.file(path.clone()))
            .remove(&by.session);
        now.map(|(now, _)| *lines = now).is_some()
    });
    notices
}

/// A chat that began alone learns how to finish beside others: with its first news of them, or as it turns to git.
pub fn tell_of_sharing(state: &mut State, session: &SessionId) {
    let here = state
        .chats
        .worktree_of(session)
        .map(|worktree| state.chats.live_in(worktree));
    if here.is_some_and(|chats| chats.len() > 1) {
        state.tell_once(session, SHARING, Notice::SharesFolder);
    }
}

/// A chat that adds a worktree means to work there.
pub fn note_new_worktree(state: &mut State, session: &SessionId) {
    state.notices.first_time(session, MAKES_WORKTREES);
}

/// The chat works in `own`, and has changed `file`.
pub fn tell_of_straying(
    state: &mut State,
    session: &SessionId,
    own: &WorktreePath,
    file: &RepoFile,
) {
    let is_meant = state.notices.has_heard(session, MAKES_WORKTREES)
        && state.chats.live_in(&file.worktree).is_empty();
    if file.worktree != *own && !state.worktrees.is_nested(&file.worktree) && !is_meant {
        let notice = Notice::Strayed {
            own: own.clone(),
            other: file.worktree.clone(),
            path: file.path.clone(),
        };
        state.tell_once(session, &format!("strayed {own} {}", file.worktree), notice);
    }
}

/// The changes of these authors in `path` have come back, so word of their loss is withdrawn.
pub fn note_returned(state: &mut State, path: &RepoPath, returned: &[AuthorId]) {
    for session in returned
        .iter()
        .filter_map(|&author| state.ownership.authors.holder(author))
    {
        state.notices.withdraw_vanished(session, path);
    }
    for (session, _) in state.chats.live().filter(|_| !returned.is_empty()) {
        state.notices.withdraw_destroyed(session, path);
    }
}

/// The `victims` have lost changes in `path`.
pub fn tell_of_losses(
    state: &mut State,
    path: &RepoPath,
    victims: &[AuthorId],
    lost: &dyn Fn(AuthorId) -> Lost,
) {
    for &author in victims {
        if let Some(session) = state.ownership.authors.holder(author).cloned() {
            state.tell(
                &session,
                Notice::Vanished {
                    paths: vec![path.clone()],
                    lost: Some(lost(author)),
                },
            );
        }
    }
}

/// A command that the guard could not see into has changed `path`. Its chat hears once of each claim that covers that.
pub fn tell_of_trespass(state: &mut State, session: &SessionId, path: &RepoPath, is_sure: bool) {
    let Some(held) = state
        .claims
        .covering(path)
        .find(|held| held.session != *session)
    else {
        return;
    };
    let (subject, by) = (
        format!("trespass {}", held.resource.value),
        state.chats.chat_ref(&held.session),
    );
    state.tell_once(
        session,
        &subject,
        Notice::Trespassed {
            is_sure,
            by,
            path: path.clone(),
        },
    );
}

/// The user has let `by` replace changes of the `losers` in `path`.
pub fn tell_of_overwrite(state: &mut State, path: &RepoPath, by: AuthorId, losers: &[AuthorId]) {
    let Some(by) = state
        .ownership
        .authors
        .holder(by)
        .map(|chat| state.chats.chat_ref(chat))
    else {
        return;
    };
    for &loser in losers {
        if let Some(session) = state.ownership.authors.holder(loser).cloned() {
            state.tell(
                &session,
                Notice::Overwritten {
                    by: by.clone(),
                    path: path.clone(),
                },
            );
        }
    }
}

/// Each chat whose command has removed another's changes in `path` is told.
pub fn tell_culprits(
    state: &mut State,
    path: &RepoPath,
    culprits: &[(AuthorId, AuthorId)],
    lost: &dyn Fn(AuthorId) -> Lost,
) {
    for &(by, owner) in culprits {
        let authors = &state.ownership.authors;
        let of = authors.holder(owner).map(|chat| state.chats.chat_ref(chat));
        let culprits: Vec<SessionId> = authors.holders(by).cloned().collect();
        // Whoever restores knows that the user's changes go too, and how they come back.
        if of.is_none() && state.operations.unfinished().is_some() {
            continue;
        }
        for session in culprits {
            if of.as_ref().is_none_or(|of| of.session != session) {
                let notice = Notice::Destroyed {
                    of: of.clone(),
                    paths: vec![path.clone()],
                    lost: Some(lost(owner)),
                    is_sure: by.is_a_chats(),
                };
                state.tell(&session, notice);
            }
        }
    }
}

/// A test has failed. The chat hears once how to find out whose changes do that, if others have any in its folder.
pub fn tell_of_failed_test(state: &mut State, session: &SessionId) {
    let Some(worktree) = state.chats.worktree_of(session) else {
        return;
    };
    let is_anothers = |author| {
        state
            .ownership
            .authors
            .holder(author)
            .is_some_and(|other| other != session)
    };
    if state
        .ownership
        .ledgers
        .in_worktree(worktree)
        .any(|(_, ledger)| ledger.shares.iter().any(|share| is_anothers(share.author)))
    {
        state.tell_once(session, "failed among others", Notice::FailedAmongOthers {});
    }
}

/// The caller restored these files: the other chats that had read one are told.
pub fn tell_of_restore(state: &mut State, caller: &Caller, checkpoint: &str, paths: &[RepoPath]) {
    let others: Vec<SessionId> = state.chats.live().map(|(other, _)| other.clone()).collect();
    for other in others.iter().filter(|other| **other != caller.session) {
        let has_read = |path: &&RepoPath| {
            state
                .journals
                .get(other)
                .has_read(&caller.worktree.file((*path).clone()))
        };
        let paths: Vec<RepoPath> = paths.iter().filter(has_read).cloned().collect();
        if !paths.is_empty() {
            let by = state.chats.chat_ref(&caller.session);
            state.tell(
                other,
                Notice::Restored {
                    by,
                    checkpoint: checkpoint.to_owned(),
                    paths,
                },
            );
        }
    }
}

/// HEAD of `worktree` is `head`, and any of `movers` may have put it there. A round works out whom that concerns. True if it has moved.
pub fn head_is(
    state: &mut State,
    worktree: &WorktreePath,
    head: Head,
    movers: Vec<SessionId>,
    may_undo: bool,
) -> bool {
    let Some(from) = state.worktrees.move_head(worktree, head.clone()) else {
        return false;
    };
    let mut others = state.chats.live_in(worktree);
    others.retain(|chat| !movers.contains(chat));
    let by = if let [only] = &movers[..]
        && !only.is_anonymous()
    {
        Some(state.chats.chat_ref(only))
    } else {
        None
    };
    let with_paths = |chat: SessionId| {
        let files = state
            .ownership
            .files_of(&chat)
            .chain(state.ownership.edits_of(&chat));
        let paths = files
            .filter(|file| file.worktree == *worktree)
            .map(|file| file.path.clone())
            .collect();
        (chat, paths)
    };
    let audience: Vec<_> = others.into_iter().map(with_paths).collect();
    if may_undo || !audience.is_empty() {
        state.worktrees.queue_move(Move {
            worktree: worktree.clone(),
            from,
            to: head,
            by,
            may_undo,
            audience,
        });
        state.outbox.ask(Round::Moves);
    }
    // Files may differ from the new commit though none has been written.
    if may_undo {
        state.outbox.ask(Round::Scan(worktree.clone()));
    }
    state.outbox.redraw();
    true
}

pub fn tell_of_twin(state: &mut State, session: &SessionId, job: Job, twin: &SessionId) {
    let subject = format!("twin {}", job.id);
    state.tell_once(
        session,
        &subject,
        Notice::TwinCron {
            of: state.chats.chat_ref(twin),
            job,
        },
    );
}

/// These crons have just become orphans. Each that has an heir is now for that chat to create again.
pub fn tell_heirs(state: &mut State, orphans: Vec<Cron>) {
    for Cron {
        job, session, heir, ..
    } in orphans
    {
        if let Some(heir) = heir {
            state.tell(
                &heir,
                Notice::Recreate {
                    of: state.chats.chat_ref(&session),
                    job,
                },
            );
        }
    }
}

/// Tells one live chat, once, of each orphan whose time has come.
pub fn tell_of_due_orphans(state: &mut State) {
    let last_heard = state.chats.live().max_by_key(|(_, chat)| chat.seen_at);
    let Some(likeliest) = last_heard.map(|(session, _)| session.clone()) else {
        return;
    };
    for Cron {
        job, session, heir, ..
    } in state.crons.take_due_orphans(state.now)
    {
        let listener = heir
            .filter(|heir| state.chats.is_live(heir))
            .unwrap_or_else(|| likeliest.clone());
        let token = state.handoffs.lineage(&session).latest.clone();
        state.tell(
            &listener,
            Notice::OrphanDue {
                of: state.chats.chat_ref(&session),
                job,
                token,
            },
        );
    }
}
