//! Telling a chat that its lines have come to depend on another's.

use super::needs::{all_changed, need, with_parts};
use crate::hub::Hub;
use crate::model::outbox::Round;
use crate::model::state::State;
use jkz_proto::reply::{Needed, Notice};
use jkz_proto::{RepoFile, Result, SessionId};
use jkz_weave::lines::AuthorId;
use jkz_weave::needs::complete;

/// With more changed files than this, the chat hears of its needs only as it tests or commits.
const MOST_FILES: usize = 200;
/// Likewise for a larger file, which is mostly a generated one.
const MOST_BYTES: usize = 256 << 10;
/// One change is answered with so many needs.
const TOLD_NEEDS: usize = 3;

/// The chat has changed this file. A look is due if another chat has changes in its worktree.
pub fn note_change(state: &mut State, session: &SessionId, file: &RepoFile) {
    let ownership = &state.ownership;
    let own = ownership.authors.all_of(session);
    let mut shares = ownership
        .ledgers
        .in_worktree(&file.worktree)
        .flat_map(|(_, ledger)| &ledger.shares);
    if ownership.ledgers.count_in(&file.worktree) <= MOST_FILES
        && shares.any(|share| share.author.is_a_chats() && !own.contains(&share.author))
    {
        state
            .unlooked_at
            .insert((session.clone(), file.worktree.clone()));
        state.outbox.ask(Round::Needs);
    }
}

pub fn tell_all(hub: &Hub) -> Result<()> {
    let _one_at_a_time = crate::sync::lock(&hub.telling_needs);
    for (session, worktree) in hub.with(|state| std::mem::take(&mut state.unlooked_at)) {
        let Some(reader) = hub.reader(&worktree) else {
            continue;
        };
        let own: Vec<AuthorId> =
            hub.with(|state| state.ownership.authors.all_of(&session).to_vec());
        let mut files = all_changed(hub, &worktree, |_, author| own.contains(&author))?;
        files.retain(|file| file.known.present.len() <= MOST_BYTES);
        let head = reader.head().commit;
        let mut found = with_parts(
            hub,
            (&worktree, &reader),
            &files,
            &Vec::from_iter(head.as_deref()),
            |parts, is_committed| complete(parts, is_committed).0,
        );
        found.retain(|one| {
            one.author.is_a_chats()
                && !own.contains(&one.author)
                && !matches!(one.what, Needed::Hole { .. })
        });
        for one in found.into_iter().take(TOLD_NEEDS) {
            let (path, there) = (&files[one.part].path, &files[one.found_in]);
            let subject = format!("depends {} {}", one.author.0, there.known.ledger.generation);
            let need = need(
                hub,
                path,
                one.what,
                worktree.file(there.path.clone()),
                one.author,
            );
            hub.with(|state| state.tell_once(&session, &subject, Notice::Depends { need }));
        }
    }
    Ok(())
}
