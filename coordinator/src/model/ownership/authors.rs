//! Which chat each author id stands for.

use crate::model::table::{Row, Single, Stored, Table};
use jkz_proto::{SessionId, WorktreePath};
use jkz_weave::lines::AuthorId;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// A chat's ids. The first marks its new lines; the others were handed to it.
impl Row for Vec<AuthorId> {
    const KEY: &str = "authors/";
}

/// The id of the changes in a forked worktree, until a chat works there.
impl Row for AuthorId {
    const KEY: &str = "waiting-author/";
}

/// The last number that was handed out.
#[derive(Default, Serialize, Deserialize)]
struct Counter(u64);

impl Row for Counter {
    const KEY: &str = "author-counter";
}

#[derive(Default)]
pub struct Authors {
    by_chat: Table<SessionId, Vec<AuthorId>>,
    waiting: Table<String, AuthorId>,
    holders: HashMap<AuthorId, SessionId>,
    counter: Single<Counter>,
}

impl Authors {
    pub fn tables(&mut self) -> [&mut dyn Stored; 3] {
        [&mut self.by_chat, &mut self.waiting, &mut self.counter]
    }

    /// `in_ledgers` is the highest id in any ledger. None that is in use is handed out again, even if the counter was lost.
    pub fn reindex(&mut self, in_ledgers: AuthorId) {
        for (session, authors) in self.by_chat.iter() {
            self.holders
                .extend(authors.iter().map(|&author| (author, session.clone())));
        }
        let highest = u64::from(
            self.holders
                .keys()
                .fold(in_ledgers, |highest, &author| highest.max(author))
                .0,
        );
        if self.counter.0 < highest {
            self.counter.get_mut().0 = highest;
        }
    }

    /// A number that has never been handed out in this project.
    pub fn next_number(&mut self) -> u64 {
        self.counter.get_mut().0 += 1;
        self.counter.0
    }

    /// Gives the chat an id, unless it has one.
    pub fn admit(&mut self, session: &SessionId) {
        if !self.by_chat.contains_key(session) {
            let author = AuthorId(self.next_number() as u32);
            self.holders.insert(author, session.clone());
            self.by_chat.insert(session.clone(), vec![author]);
        }
    }

    pub fn all_of(&self, session: &SessionId) -> &[AuthorId] {
        self.by_chat.get(session).map_or(&[], Vec::as_slice)
    }

    /// The id that marks the chat's new lines.
    pub fn of(&self, session: &SessionId) -> AuthorId {
        self.all_of(session)
            .first()
            .copied()
            .unwrap_or(AuthorId::NOBODY)
    }

    pub fn holder(&self, author: AuthorId) -> Option<&SessionId> {
        self.holders.get(&author)
    }

    /// The id with which the present holder of `author` writes.
    pub fn current(&self, author: AuthorId) -> AuthorId {
        match self.holder(author) {
            Some(session) => self.of(session),
            None if self.waiting.values().any(|&waiting| waiting == author) => author,
            None => AuthorId::NOBODY,
        }
    }

    /// A new id, for changes that are to be those of the first chat that works in `worktree`.
    pub fn reserve(&mut self, worktree: &WorktreePath) -> AuthorId {
        let author = AuthorId(self.next_number() as u32);
        self.waiting.insert(worktree.to_string(), author);
        author
    }

    /// The chat works in `worktree`, and gets the changes that wait there.
    pub fn receive(&mut self, worktree: &WorktreePath, session: &SessionId) {
        let Some(&author) = self.waiting.get(worktree.as_str()) else {
            return;
        };
        self.waiting.remove(&worktree.to_string());
        self.admit(session);
        self.holders.insert(author, session.clone());
        self.by_chat.or_default(session).push(author);
    }

    /// Everything that `from` has changed becomes `to`'s. No ledger is rewritten.
    pub fn pass(&mut self, from: &SessionId, to: &SessionId) {
        self.admit(to);
        let authors = self.by_chat.remove(from).unwrap_or_default();
        self.holders
            .extend(authors.iter().map(|&author| (author, to.clone())));
        self.by_chat.or_default(to).extend(authors);
        self.admit(from);
    }

    /// Those of these ids that `from` holds become `to`'s.
    pub fn give(&mut self, authors: &[AuthorId], from: &SessionId, to: &SessionId) {
        let held = self.by_chat.remove(from).unwrap_or_default();
        let (given, kept): (Vec<AuthorId>, Vec<AuthorId>) =
            held.into_iter().partition(|id| authors.contains(id));
        self.holders
            .extend(given.iter().map(|&author| (author, to.clone())));
        self.by_chat.or_default(to).extend(given);
        if !kept.is_empty() {
            self.by_chat.insert(from.clone(), kept);
        }
        self.admit(from);
    }

    /// The chat's lines become nobody's.
    pub fn forget(&mut self, session: &SessionId) {
        for author in self.by_chat.remove(session).unwrap_or_default() {
            self.holders.remove(&author);
        }
    }
}

#[test]
fn lines_follow_a_handoff_and_later_ones_do_not() {
    use crate::model::examples::session;
    let (mut authors, ann, bob) = (Authors::default(), session("ann"), session("bob"));
    authors.reindex(AuthorId(7));
    authors.admit(&ann);
    let earlier = authors.of(&ann);
    assert_eq!(earlier, AuthorId(8));

    authors.pass(&ann, &bob);
    assert_eq!(authors.current(earlier), authors.of(&bob));
    assert_eq!(authors.holder(authors.of(&ann)), Some(&ann));
    authors.forget(&bob);
    assert_eq!(authors.current(earlier), AuthorId::NOBODY);
}
