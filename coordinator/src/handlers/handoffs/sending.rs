//! The coordinator's part in carrying handoffs between machines. It never reaches a remote itself.

use super::save;
use super::turns::Chain;
use crate::hub::RequestContext;
use crate::hub::stored::stored;
use jkz_proto::record::{Forebear, SnapshotKind};
use jkz_proto::reply::Parcel;
use jkz_proto::request::{Answer, Knows, OwnWork, Pack, PickedUpElsewhere};
use jkz_proto::{ChatName, Refusal, Result};

/// The last so many of a chat's turns can be sent.
const TURNS: usize = 200;

impl Answer<Pack> for RequestContext<'_> {
    fn answer(&self, Pack { token, with_turns }: Pack) -> Result<Parcel> {
        let Self { hub, caller } = *self;
        save::finish_automatic(hub);
        let newest = hub.with(|state| {
            let own = state.handoffs.lineage(&caller.session).latest.clone();
            let anyones = || {
                state
                    .handoffs
                    .listings_where(|listing| listing.brief.kind != SnapshotKind::Imported)
                    .first()
                    .map(|listing| listing.brief.token.clone())
            };
            if caller.session.is_anonymous() {
                anyones()
            } else {
                own
            }
        });
        let token = token.or(newest).ok_or(Refusal::NothingSaved)?;
        let snapshot = stored(hub, &token)?;
        let chain = Chain::of(hub, &snapshot);
        let mut lineage: Vec<Forebear> = chain
            .ancestors()
            .into_iter()
            .map(|one| Forebear {
                token: one.token,
                headline: one.headline,
            })
            .collect();
        lineage.pop();
        let turns = if with_turns {
            chain
                .page(&hub.store, None, TURNS.min(snapshot.turns as usize))?
                .0
        } else {
            Vec::new()
        };
        let is_a_chat_here = |chat: &&jkz_proto::SessionId| {
            snapshot.kind != SnapshotKind::Imported
                && !chat.is_anonymous()
                && hub.with(|state| state.chats.get(chat).is_some())
        };
        let chat = snapshot
            .session
            .as_ref()
            .filter(is_a_chat_here)
            .filter(|chat| {
                hub.with(|state| state.chats.worktree_of(chat).cloned())
                    .is_some_and(|worktree| worktree.on_disk().is_dir())
            });
        let work = chat
            .map(|chat| {
                self.answer(OwnWork {
                    chat: Some(chat.to_string()),
                    ..OwnWork::default()
                })
            })
            .transpose()?;
        Ok(Parcel {
            token,
            snapshot,
            lineage,
            turns,
            work,
        })
    }
}

impl Answer<Knows> for RequestContext<'_> {
    fn answer(&self, Knows { word }: Knows) -> Result<bool> {
        Ok(self.hub.with(|state| {
            state.handoffs.by_token(&word).is_some()
                || state.chats.find(&word).is_ok_and(|chat| chat.is_some())
        }))
    }
}

impl Answer<PickedUpElsewhere> for RequestContext<'_> {
    fn answer(&self, PickedUpElsewhere { handoffs }: PickedUpElsewhere) -> Result<()> {
        self.hub.with(|state| {
            for (token, saved_at, who) in handoffs {
                // Another machine may have a handoff of its own with this token.
                let is_it = state
                    .handoffs
                    .listing(&token)
                    .is_some_and(|listing| listing.brief.saved_at.0 / 1000 == saved_at.0 / 1000);
                if let Some(name) = ChatName::from_title(&who).filter(|_| is_it) {
                    state.handoffs.note_picked_up(&token, name);
                }
            }
        });
        Ok(())
    }
}
