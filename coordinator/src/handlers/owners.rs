//! Who has changed a path, and putting that right.

use crate::hub::RequestContext;
use crate::model::ownership::PendingCallPolicy;
use crate::model::reports;
use crate::record::edits::record_of;
use crate::record::{scan, upkeep};
use jkz_proto::reply::Involved;
use jkz_proto::request::{Answer, Own, Who};
use jkz_proto::{Refusal, Result};
use jkz_weave::lines::AuthorId;

impl Answer<Who> for RequestContext<'_> {
    fn answer(&self, Who { file }: Who) -> Result<Vec<Involved>> {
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
                scan::scan(hub, &reader, worktree, PendingCallPolicy::Wait)?;
            }
        }
        Ok(hub.with(|state| reports::who(state, &file)))
    }
}

impl Answer<Own> for RequestContext<'_> {
    fn answer(&self, Own { path, lines, to }: Own) -> Result<Vec<Involved>> {
        let Self { hub, caller } = *self;
        let (reader, is_user) = (
            hub.require_reader(&caller.worktree)?,
            caller.session.is_anonymous(),
        );
        let (own, new, live) = hub.with(|state| -> Result<_> {
            let authors = &state.ownership.authors;
            let new = match to.as_deref() {
                Some("nobody") => AuthorId::NOBODY,
                Some(word) => authors.of(&state.chats.require(word)?),
                None if is_user => return Err(Refusal::NotFromAChat.into()),
                None => authors.of(&state.chats.require(caller.session.as_str())?),
            };
            let live: Vec<AuthorId> = state
                .chats
                .live()
                .map(|(chat, _)| authors.of(chat))
                .collect();
            Ok((authors.of(&caller.session), new, live))
        })?;
        // A chat takes what no live chat has, and gives away its own. The user may do anything.
        let may_take = |author: AuthorId| {
            author != new
                && (is_user
                    || if new == own {
                        !live.contains(&author)
                    } else {
                        author == own
                    })
        };
        let mut has_any = false;
        for changed in scan::dirty_paths(&scan::scan(
            hub,
            &reader,
            &caller.worktree,
            PendingCallPolicy::Dismiss,
        )?) {
            let file = caller.worktree.file(changed);
            if file.path.is_under(&path)
                && record_of(hub, &file).give(&reader, lines, may_take, new)?
            {
                hub.with(|state| state.ownership.touches.add(&file, new, state.now));
                has_any = true;
            }
        }
        let mut involved =
            hub.with(|state| reports::who(state, &caller.worktree.file(path.clone())));
        involved.retain(|one| one.worktree == caller.worktree);
        if !has_any {
            return Err(Refusal::NothingToOwn {
                path,
                gives: new != own,
                owners: involved.into_iter().map(|one| one.chat.name).collect(),
            }
            .into());
        }
        Ok(involved)
    }
}
