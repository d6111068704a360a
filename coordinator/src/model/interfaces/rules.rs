//! The changes that wait to be compared, and those that a chat has yet to see. All of it is in memory only.

use super::compare::Changed;
use crate::model::outbox::Round;
use crate::model::recent::push_bounded;
use crate::model::state::State;
use jkz_proto::reply::{ChatRef, Notice};
use jkz_proto::{RepoFile, RepoPath, SessionId};
use jkz_weave::lines::AuthorId;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

/// Of a larger change, the files that a neighbour has read come first.
const QUEUED_FILES: usize = 200;
const REMEMBERED_CHANGES: usize = 200;
const HALF_EDITED_FILES: usize = 16;

/// One chat's edits of one file since the last round.
pub struct Queued {
    pub file: RepoFile,
    pub by: SessionId,
    pub before: Arc<[u8]>,
    pub after: Arc<[u8]>,
}

/// A change, with the chats that read its file before it and have not since.
#[derive(Clone)]
pub struct Unseen {
    pub file: RepoFile,
    pub by: ChatRef,
    pub changed: Changed,
    pub readers: BTreeSet<SessionId>,
}

#[derive(Default)]
pub struct Interfaces {
    queue: Vec<Queued>,
    /// Edits that left their file with a syntax error. Each is compared together with the next.
    half_edited: VecDeque<Queued>,
    unseen: VecDeque<Unseen>,
}

impl Interfaces {
    pub fn take_queue(&mut self) -> Vec<Queued> {
        std::mem::take(&mut self.queue)
    }

    pub fn hold(&mut self, edit: Queued) {
        push_bounded(&mut self.half_edited, HALF_EDITED_FILES, edit);
    }

    pub fn remember(&mut self, unseen: Unseen) {
        push_bounded(&mut self.unseen, REMEMBERED_CHANGES, unseen);
    }

    pub fn unseen_by(&self, session: &SessionId) -> impl Iterator<Item = &Unseen> {
        self.unseen
            .iter()
            .filter(move |unseen| unseen.readers.contains(session))
    }

    pub fn note_read(&mut self, session: &SessionId, file: &RepoFile) {
        for unseen in self.unseen.iter_mut().filter(|unseen| unseen.file == *file) {
            unseen.readers.remove(session);
        }
    }
}

/// `author` has changed `file` from the first text to the second.
pub fn note_change(
    state: &mut State,
    file: &RepoFile,
    author: AuthorId,
    [before, after]: [&Arc<[u8]>; 2],
) {
    let Some(by) = state.ownership.authors.holder(author) else {
        return;
    };
    if !jkz_weave::syntax::has_grammar(file.path.as_str()) {
        return;
    }
    let others = || {
        state
            .chats
            .live()
            .map(|(other, _)| other)
            .filter(|other| *other != by)
    };
    let is_read = others().any(|other| state.journals.get(other).has_read(file));
    let may_be_used = others().any(|other| {
        state
            .ownership
            .files_of(other)
            .chain(state.ownership.edits_of(other))
            .next()
            .is_some()
    });
    let interfaces = &mut state.interfaces;
    let room = if is_read {
        2 * QUEUED_FILES
    } else {
        QUEUED_FILES
    };
    if !(is_read || may_be_used || interfaces.unseen_by(by).next().is_some())
        || interfaces.queue.len() >= room
    {
        return;
    }
    let held = interfaces
        .half_edited
        .iter()
        .position(|edit| edit.file == *file);
    interfaces
        .queue
        .extend(held.and_then(|at| interfaces.half_edited.remove(at)));
    match interfaces
        .queue
        .iter_mut()
        .rfind(|edit| edit.file == *file)
        .filter(|edit| edit.by == *by)
    {
        Some(edit) => edit.after = after.clone(),
        None => interfaces.queue.push(Queued {
            file: file.clone(),
            by: by.clone(),
            before: before.clone(),
            after: after.clone(),
        }),
    }
    state.outbox.ask(Round::Interfaces);
}

/// A definition has changed again, so earlier word of it is out of date. True if this only takes that change back.
pub fn supersede(state: &mut State, file: &RepoFile, new: &Changed) -> bool {
    let is_earlier = |unseen: &Unseen| {
        unseen.file == *file
            && unseen.changed.change.name == new.change.name
            && unseen.changed.owner == new.owner
    };
    let Some(at) = state.interfaces.unseen.iter().position(is_earlier) else {
        return false;
    };
    let Some(Unseen { changed: old, .. }) = state.interfaces.unseen.remove(at) else {
        return false;
    };
    let is_of_it = |notice: &Notice| matches!(notice, Notice::UsesChanged { change, .. } | Notice::ChangedUsed { change, .. } if *change == old.change);
    let mut was_unheard = false;
    for session in state.chats.live_in(&file.worktree) {
        was_unheard |= state.notices.withdraw(&session, is_of_it);
    }
    was_unheard && new.shapes.1.as_ref() == Some(&old.shapes.0)
}

/// The changes of `user` use what has changed. Both chats hear of it once.
pub fn tell(state: &mut State, unseen: &Unseen, user: &SessionId, used_at: (RepoPath, u32)) {
    let (by, change) = (unseen.by.clone(), unseen.changed.change.clone());
    if state
        .notices
        .first_time(user, &format!("interface {change:?}"))
    {
        let user_ref = state.owner_ref(user, &unseen.file.worktree.file(used_at.0.clone()));
        state.tell(
            &by.session,
            Notice::ChangedUsed {
                user: user_ref,
                change: change.clone(),
                used_at: used_at.clone(),
            },
        );
        state.tell(
            user,
            Notice::UsesChanged {
                by,
                change,
                used_at,
            },
        );
    }
}
