//! Which chat each author id stands for.

use crate::model::table::{Row, Single, Stored, Table};
use jkz_proto::{SessionId, WorktreePath};
use jkz_weave::lines::AuthorId;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};

/// A chat's ids. The first marks its new lines; the others were handed to it.
impl Row for Vec<AuthorId> {
    const KEY: &str = "authors/";
}

/// The id of the changes in a forked worktree, until a chat works there.
impl Row for AuthorId {
    const KEY: &str = "waiting-author/";
}

/// The authors of whom any may have made the changes that have one unconfirmed id.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Doubt {
    id: AuthorId,
    suspects: BTreeSet<AuthorId>,
}

impl Row for Doubt {
    const KEY: &str = "unconfirmed/";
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
    doubts: Table<String, Doubt>,
    holders: HashMap<AuthorId, SessionId>,
    counter: Single<Counter>,
}

impl Authors {
    pub fn tables(&mut self) -> [&mut dyn Stored; 4] {
        [
            &mut self.by_chat,
            &mut self.waiting,
            &mut self.doubts,
            &mut self.counter,
        ]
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
            None if self
                .suspected(author)
                .any(|suspect| self.current(suspect) != AuthorId::NOBODY) =>
            {
                author
            }
            None => AuthorId::NOBODY,
        }
    }

    /// The id for changes that any of these may have made. With none, they are the user's.
    pub fn unconfirmed(&mut self, suspects: impl IntoIterator<Item = AuthorId>) -> AuthorId {
        let suspects = BTreeSet::from_iter(suspects);
        if suspects.is_empty() {
            return AuthorId::NOBODY;
        }
        if let Some(known) = self
            .doubts
            .values()
            .find(|doubt| doubt.suspects == suspects)
        {
            return known.id;
        }
        let id = AuthorId::unconfirmed(self.next_number() as u32);
        self.doubts.insert(id.0.to_string(), Doubt { id, suspects });
        id
    }

    /// The chats of which any may have made these changes. There are none unless the id is an unconfirmed one.
    pub fn suspects(&self, author: AuthorId) -> impl Iterator<Item = &SessionId> {
        self.suspected(author)
            .filter_map(|suspect| self.holder(suspect))
    }

    fn suspected(&self, author: AuthorId) -> impl Iterator<Item = AuthorId> {
        let doubt = author
            .is_unconfirmed()
            .then(|| self.doubts.get(&author.0.to_string()));
        doubt
            .flatten()
            .into_iter()
            .flat_map(|doubt| &doubt.suspects)
            .copied()
    }

    /// The chat that has made these changes, or those that may have.
    pub fn holders(&self, author: AuthorId) -> impl Iterator<Item = &SessionId> {
        self.holder(author).into_iter().chain(self.suspects(author))
    }

    /// The ids of the unconfirmed changes that may be the chat's.
    pub fn doubts_of(&self, session: &SessionId) -> impl Iterator<Item = AuthorId> + use<'_> {
        let own = self.all_of(session);
        let is_suspect =
            move |doubt: &&Doubt| own.iter().any(|author| doubt.suspects.contains(author));
        self.doubts
            .values()
            .filter(is_suspect)
            .map(|doubt| doubt.id)
    }

    /// The id for those unconfirmed changes, once the chat has said that they are not its own.
    pub fn without_suspect(&mut self, author: AuthorId, session: &SessionId) -> AuthorId {
        let others = self.suspects(author).filter(|other| *other != session);
        let others: Vec<AuthorId> = others.map(|other| self.of(other)).collect();
        self.unconfirmed(others)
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
        let is_known = |suspect: &AuthorId| {
            self.holders.contains_key(suspect) || self.waiting.values().any(|one| one == suspect)
        };
        self.doubts
            .remove_where(|doubt| !doubt.suspects.iter().any(is_known));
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
