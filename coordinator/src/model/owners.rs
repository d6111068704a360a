//! Whose the changes under a path are, as people and chats are shown it.

use super::reports::sent_by;
use super::state::State;
use jkz_proto::reply::{Involved, Owners, UsersChange};
use jkz_proto::{RepoFile, SessionId};
use jkz_weave::lines::{AuthorId, Lines, joined};
use std::collections::BTreeMap;

pub fn users_changes(
    state: &State,
    is_meant: impl Fn(&RepoFile) -> bool,
) -> impl Iterator<Item = UsersChange> {
    let ledgers = state
        .ownership
        .ledgers
        .all()
        .filter(move |(file, _)| is_meant(file));
    ledgers.filter_map(|(file, ledger)| {
        let is_users = |author| state.ownership.authors.current(author) == AuthorId::NOBODY;
        let shares: Vec<_> = ledger
            .shares
            .iter()
            .filter(|share| is_users(share.author))
            .collect();
        (!shares.is_empty()).then(|| UsersChange {
            worktree: file.worktree.clone(),
            path: file.path.clone(),
            lines: joined(
                shares
                    .iter()
                    .flat_map(|share| share.lines.clone())
                    .collect(),
            ),
        })
    })
}

fn part_in(
    state: &State,
    file: &RepoFile,
    session: &SessionId,
    (lines, inferred): Lines,
) -> Involved {
    let sent =
        sent_by(state, session, &file.worktree).filter(|sent| sent.paths.contains(&file.path));
    Involved {
        chat: state.owner_ref(session, file),
        worktree: file.worktree.clone(),
        path: file.path.clone(),
        lines,
        inferred,
        unconfirmed: false,
        claim: None,
        sent_to: sent.last().map(|sent| sent.branch.clone()),
    }
}

/// Who has changed or claimed this path, or anything under it, in any worktree.
pub fn who(state: &State, asked: &RepoFile) -> Owners {
    let is_meant =
        |file: &RepoFile| match [file, asked].map(|one| state.worktrees.is_nested(&one.worktree)) {
            [false, false] => file.path.is_under(&asked.path),
            _ => file.on_disk().starts_with(asked.on_disk()),
        };
    let mut chats = Vec::new();
    for (file, ledger) in state
        .ownership
        .ledgers
        .all()
        .filter(|(file, _)| is_meant(file))
    {
        let sure = state.ownership.owners(ledger).into_iter();
        chats.extend(sure.map(|(session, lines)| part_in(state, file, session, lines)));
        let mut doubted: BTreeMap<&SessionId, Vec<(u32, u32)>> = BTreeMap::new();
        for share in &ledger.shares {
            for session in state.ownership.authors.suspects(share.author) {
                doubted.entry(session).or_default().extend(&share.lines);
            }
        }
        chats.extend(doubted.into_iter().map(|(session, lines)| Involved {
            unconfirmed: true,
            sent_to: None,
            ..part_in(state, file, session, (joined(lines), true))
        }));
    }
    for held in state.claims.covering(&asked.path) {
        let Some(worktree) = state.chats.worktree_of(&held.session) else {
            continue;
        };
        if chats.iter().all(|known| known.chat.session != held.session) {
            chats.push(Involved {
                chat: state.chats.chat_ref(&held.session),
                sent_to: None,
                ..part_in(
                    state,
                    &worktree.file(asked.path.clone()),
                    &held.session,
                    Lines::default(),
                )
            });
        }
        for known in chats
            .iter_mut()
            .filter(|known| known.chat.session == held.session)
        {
            known.claim = Some(held.resource.value.clone());
        }
    }
    Owners {
        chats,
        yours: users_changes(state, is_meant).collect(),
    }
}
