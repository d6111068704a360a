//! Who is told of what.

use crate::caller::Caller;
use crate::crons::Cron;
use crate::ownership::AuthorId;
use crate::stamp::Stamp;
use crate::state::State;
use jkz_git::Head;
use jkz_proto::event::Job;
use jkz_proto::view::{Conflict, Notice};
use jkz_proto::{RepoFile, RepoPath, SessionId, WorktreePath};
use std::collections::BTreeMap;

/// `session` has changed `file`: it and each chat with changes there, in any worktree, hear of it once.
pub fn tell_of_overlaps(state: &mut State, file: &RepoFile, session: &SessionId) {
    let mut worktrees = state.chats.live_worktrees();
    worktrees.insert(file.worktree.clone());
    let own_lines = state.ownership.owners_of(file).remove(session).map(|(lines, _)| lines);
    let mut notices = Vec::new();
    for worktree in worktrees {
        let Some(ledger) = state.ownership.ledgers.get(&worktree.file(file.path.clone())) else { continue };
        let subject = |with: &SessionId| format!("overlap {} {with}", ledger.born);
        let is_elsewhere = worktree != file.worktree;
        let owners = state.ownership.owners(ledger).into_iter();
        for (other, (lines, _)) in owners.filter(|(other, _)| state.is_neighbour(other, session)) {
            let (by, path) = (state.chats.chat_ref(other), file.path.clone());
            let overlap = Notice::Overlap { by, path, lines, worktree: is_elsewhere.then(|| worktree.clone()) };
            notices.push((session.clone(), subject(other), overlap));
            // The other chat is told once these lines are known.
            if let Some(lines) = own_lines.clone() {
                let (by, path) = (state.chats.chat_ref(session), file.path.clone());
                let joined = Notice::Joined { by, path, lines, worktree: is_elsewhere.then(|| file.worktree.clone()) };
                notices.push((other.clone(), subject(session), joined));
            }
        }
    }
    for (reader, subject, notice) in notices {
        state.tell_once(&reader, &subject, notice);
    }
}

/// The `victims` have lost changes in `path`, and those of `returned` have come back.
pub fn tell_of_losses(state: &mut State, path: &RepoPath, victims: &[AuthorId], returned: &[AuthorId]) {
    for session in returned.iter().filter_map(|&author| state.ownership.authors.holder(author)) {
        state.notices.withdraw_vanished(session, path);
    }
    for &author in victims {
        if let Some(session) = state.ownership.authors.holder(author).cloned() {
            state.tell(&session, Notice::Vanished { paths: vec![path.clone()] });
        }
    }
}

/// A command failed: says so if its output names files that only a neighbour has changed.
pub fn blame_neighbours(state: &mut State, session: &SessionId, output: &str) {
    let Some(worktree) = state.chats.worktree_of(session) else { return };
    let mut blamed: BTreeMap<SessionId, Vec<(u64, RepoPath)>> = BTreeMap::new();
    for (file, ledger) in state.ownership.ledgers.in_worktree(worktree).filter(|(_, ledger)| ledger.is_owned()) {
        let owners = state.ownership.owners(ledger);
        if owners.contains_key(session) || !names(output, file) {
            continue;
        }
        for other in owners.into_keys().filter(|other| state.is_protected(other)) {
            blamed.entry(other.clone()).or_default().push((ledger.born, file.path.clone()));
        }
    }
    for (other, mut files) in blamed {
        files.retain(|(born, _)| state.notices.first_time(session, &format!("broke {born}")));
        if !files.is_empty() {
            let paths = files.into_iter().map(|(_, path)| path).collect();
            state.tell(session, Notice::NeighbourBroke { by: state.chats.chat_ref(&other), paths });
        }
    }
}

/// Whether `output` has the file's path, or its end from some folder on, as a whole name.
fn names(output: &str, file: &RepoFile) -> bool {
    let (worktree, path) = (file.worktree.as_str(), file.path.as_str());
    let in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]).filter(|tail| tail.contains('.'));
    std::iter::once(path).chain(tails).any(|name| {
        memchr::memmem::find_iter(output.as_bytes(), name).any(|at| {
            let (before, after) = (&output[..at], &output[at + name.len()..]);
            let in_other_folder =
                before.strip_suffix('/').is_some_and(|folder| !folder.ends_with('.') && !folder.ends_with(worktree));
            !before.ends_with(in_name) && !after.starts_with(in_name) && !in_other_folder
        })
    })
}

/// The caller restored these files: the other chats that had read one are told.
pub fn tell_of_restore(state: &mut State, caller: &Caller, checkpoint: &str, paths: &[RepoPath]) {
    let others: Vec<SessionId> = state.chats.live().map(|(other, _)| other.clone()).collect();
    for other in others.iter().filter(|other| **other != caller.session) {
        let has_read = |path: &&RepoPath| state.journals.get(other).has_read(&caller.worktree.file((*path).clone()));
        let paths: Vec<RepoPath> = paths.iter().filter(has_read).cloned().collect();
        if !paths.is_empty() {
            let by = state.chats.chat_ref(&caller.session);
            state.tell(other, Notice::Restored { by, checkpoint: checkpoint.to_owned(), paths });
        }
    }
}

/// HEAD of `worktree` is `head`, since `at`. Chats there that did not move it themselves are told. True if it has moved.
pub fn head_is(state: &mut State, worktree: &WorktreePath, head: Head, at: Stamp) -> bool {
    let Some(notice) = state.worktrees.move_head(worktree, head) else { return false };
    for session in state.chats.live_in(worktree) {
        if !state.ownership.spans.was_running_git(&session, at) {
            state.tell(&session, notice.clone());
        }
    }
    state.outbox.redraw();
    true
}

/// Keeps the prediction, and tells the chats on both sides of each conflict that is new.
pub fn conflicts_are(state: &mut State, conflicts: Vec<Conflict>) {
    for (session, notice) in state.worktrees.set_conflicts(conflicts) {
        state.tell(&session, notice);
    }
    state.outbox.redraw();
}

pub fn tell_of_twin(state: &mut State, session: &SessionId, job: Job, twin: &SessionId) {
    let subject = format!("twin {}", job.id);
    state.tell_once(session, &subject, Notice::TwinCron { of: state.chats.chat_ref(twin), job });
}

/// These crons have just become orphans. Each that has an heir is now for that chat to create again.
pub fn tell_heirs(state: &mut State, orphans: Vec<Cron>) {
    for Cron { job, session, heir, .. } in orphans {
        if let Some(heir) = heir {
            state.tell(&heir, Notice::Recreate { of: state.chats.chat_ref(&session), job });
        }
    }
}

/// Tells one live chat, once, of each orphan whose time has come.
pub fn tell_of_due_orphans(state: &mut State) {
    let last_heard = state.chats.live().max_by_key(|(_, chat)| chat.seen_at);
    let Some(likeliest) = last_heard.map(|(session, _)| session.clone()) else { return };
    for Cron { job, session, heir, .. } in state.crons.take_due_orphans(state.now) {
        let listener = heir.filter(|heir| state.chats.is_live(heir)).unwrap_or_else(|| likeliest.clone());
        let token = state.handoffs.lineage(&session).latest.clone();
        state.tell(&listener, Notice::OrphanDue { of: state.chats.chat_ref(&session), job, token });
    }
}
