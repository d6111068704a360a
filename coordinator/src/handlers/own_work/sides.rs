//! The authors of a file's changes, sorted from the point of view of one chat, or of the user.

use crate::model::continuing::is_successor;
use crate::model::state::State;
use jkz_proto::reply::ChatRef;
use jkz_proto::{CommitId, RepoFile, RepoPath, SessionId, WorktreePath};
use jkz_weave::lines::AuthorId;
use std::collections::BTreeSet;

/// Whose changes are wanted.
pub struct Wanted {
    pub session: SessionId,
    /// Those of the user, who has no chat.
    pub for_user: bool,
    pub with: Vec<SessionId>,
    pub worktree: WorktreePath,
    pub include: Vec<RepoPath>,
    /// If there are any, changes elsewhere are left out.
    pub only: Vec<RepoPath>,
    pub with_unconfirmed: bool,
    pub with_users: bool,
    pub whole: bool,
    /// The commit that the changes are to go on, if that is not HEAD.
    pub on: Option<CommitId>,
}

#[derive(Default)]
pub struct Sides {
    pub own: BTreeSet<AuthorId>,
    /// Those whose changes may be wanted. They are among `own` or left out, as was asked.
    pub doubted: BTreeSet<AuthorId>,
    pub guarded: BTreeSet<AuthorId>,
    /// Those of the guarded that have ended.
    pub ended: Vec<ChatRef>,
    pub has_unowned: bool,
}

impl Sides {
    pub fn has_others(&self) -> bool {
        self.has_unowned || !self.guarded.is_empty() || !self.doubted.is_subset(&self.own)
    }

    pub fn of(state: &State, file: &RepoFile, wanted: &Wanted) -> Self {
        let (authors, ledger) = (&state.ownership.authors, state.ownership.ledgers.get(file));
        let writers: Vec<AuthorId> = match ledger {
            Some(ledger) => ledger
                .shares
                .iter()
                .map(|share| authors.current(share.author))
                .collect(),
            None => vec![AuthorId::NOBODY],
        };
        let is_asked_for = |chat: &SessionId| *chat == wanted.session || wanted.with.contains(chat);
        let is_wanted = |author: AuthorId| {
            authors.holder(author).is_some_and(is_asked_for)
                || (author == AuthorId::NOBODY && (wanted.for_user || wanted.with_users))
        };
        let has_own = writers
            .iter()
            .any(|&author| authors.holder(author) == Some(&wanted.session));
        let is_doubted = |author: AuthorId| match authors.holder(author) {
            Some(chat) => {
                has_own
                    && !is_asked_for(chat)
                    && !state.chats.is_live(chat)
                    && is_successor(state, &wanted.session, chat)
            }
            None => {
                (author.is_unconfirmed() && wanted.for_user)
                    || authors.suspects(author).any(is_asked_for)
            }
        };
        let old_path = ledger.and_then(|ledger| ledger.old_path());
        let is_under = |folder: &RepoPath| {
            file.path.is_under(folder) || old_path.is_some_and(|old| old.is_under(folder))
        };
        let is_included = wanted.include.iter().any(is_under);
        // In a file that has raised the question, `--include` answers that, and takes no more.
        let includes_any = is_included && !writers.iter().any(|&author| is_doubted(author));

        let mut sides = Self::default();
        for author in writers {
            let is_live = authors
                .holders(author)
                .any(|chat| state.chats.is_live(chat));
            if is_wanted(author)
                || (includes_any && !is_live)
                || (is_included && is_doubted(author))
            {
                sides.own.insert(author);
            } else if is_doubted(author) {
                sides.doubted.insert(author);
                sides.own.extend(wanted.with_unconfirmed.then_some(author));
            } else if authors.holders(author).any(|chat| state.is_protected(chat)) {
                sides.guarded.insert(author);
                let ended = authors.holder(author).filter(|_| !is_live);
                sides
                    .ended
                    .extend(ended.map(|chat| state.chats.chat_ref(chat)));
            } else {
                sides.has_unowned = true;
            }
        }
        if !wanted.only.is_empty() && !wanted.only.iter().any(is_under) {
            sides.guarded.append(&mut sides.own);
            sides.doubted.clear();
        }
        sides
    }
}
