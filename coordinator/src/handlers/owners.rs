//! Who has changed a path, and putting that right.

use crate::hub::RequestContext;
use crate::model::owners;
use crate::model::state::State;
use crate::record::changes::record_of;
use crate::record::{scan, upkeep};
use jkz_proto::reply::Owners;
use jkz_proto::request::{Answer, Own, Who};
use jkz_proto::{Refusal, Result, SessionId};
use jkz_weave::lines::AuthorId;

impl Answer<Who> for RequestContext<'_> {
    fn answer(&self, Who { file }: Who) -> Result<Owners> {
        let hub = self.hub;
        upkeep::settle_removed_worktrees(hub)?;
        let mut worktrees = hub.with(|state| {
            let mut worktrees = state.chats.live_worktrees();
            worktrees.extend(state.ownership.ledgers.worktrees().cloned());
            worktrees
        });
        hub.note_if_nested(&file.worktree);
        worktrees.insert(file.worktree.clone());
        for worktree in &worktrees {
            if let Some(reader) = hub.reader(worktree) {
                scan::scan(hub, &reader, worktree)?;
            }
        }
        Ok(hub.with(|state| owners::who(state, &file)))
    }
}

impl Answer<Own> for RequestContext<'_> {
    fn answer(&self, Own { path, lines, to }: Own) -> Result<Owners> {
        let Self { hub, caller } = *self;
        let reader = hub.require_reader(&caller.worktree)?;
        let new = hub.with(|state| -> Result<_> {
            let authors = &state.ownership.authors;
            Ok(match to.as_deref() {
                Some("nobody" | "user") => AuthorId::NOBODY,
                Some(word) => authors.of(&state.chats.require(word)?),
                None if caller.session.is_anonymous() => AuthorId::NOBODY,
                None => authors.of(&state.chats.require(caller.session.as_str())?),
            })
        })?;
        let changed = scan::dirty_paths(&scan::scan(hub, &reader, &caller.worktree)?);
        let mut has_any = false;
        for file in changed
            .into_iter()
            .filter(|one| one.is_under(&path))
            .map(|one| caller.worktree.file(one))
        {
            let record = record_of(hub, &file);
            let transfer = |author| {
                hub.with(|state| transfer(state, &caller.session, author, new, to.is_some()))
            };
            if record.give(&reader, lines, &transfer)? {
                hub.with(|state| state.ownership.touches.add(&file, new, state.now));
                has_any = true;
            }
        }
        let mut owners = hub.with(|state| owners::who(state, &caller.worktree.file(path.clone())));
        owners.chats.retain(|one| one.worktree == caller.worktree);
        owners.yours.retain(|one| one.worktree == caller.worktree);
        if !has_any {
            let names = owners.chats.into_iter().map(|one| one.chat.name).collect();
            let gives = new != hub.with(|state| state.ownership.authors.of(&caller.session));
            return Err(Refusal::NothingToOwn {
                path,
                gives,
                owners: names,
            }
            .into());
        }
        Ok(owners)
    }
}

/// Whose the changes of `author` become when `session` asks for them to be `new`'s. None if they stay.
///
/// A chat takes what no other live chat has or may have, and gives away its own. The user may do anything, but takes
/// a chat's own lines only where `new` `is_named`.
fn transfer(
    state: &mut State,
    session: &SessionId,
    author: AuthorId,
    new: AuthorId,
    is_named: bool,
) -> Option<AuthorId> {
    let authors = &mut state.ownership.authors;
    let may_be_own = authors.holders(author).any(|chat| chat == session);
    let is_allowed = if session.is_anonymous() {
        is_named || author.is_unconfirmed()
    } else if new == authors.of(session) {
        may_be_own
            || !authors
                .holders(author)
                .any(|chat| state.chats.is_live(chat))
    } else {
        may_be_own
    };
    // One chat's word does not clear the others that may have made them.
    if is_allowed && author.is_unconfirmed() && new == AuthorId::NOBODY && may_be_own {
        return Some(authors.without_suspect(author, session));
    }
    (is_allowed && author != new).then_some(new)
}
