//! The coordinator's part in carrying handoffs between machines. It never reaches a remote itself.

use super::save;
use super::turns::Chain;
use crate::hub::stored::stored;
use crate::hub::{Hub, RequestContext};
use crate::model::state::State;
use jkz_proto::record::{Forebear, Snapshot, SnapshotKind};
use jkz_proto::reply::Parcel;
use jkz_proto::request::{Answer, Knows, OwnWork, Pack, PickedUpElsewhere};
use jkz_proto::{ChatName, Refusal, Result, SessionId, Token};

/// At most this many of a chat's latest turns are sent.
const TURNS: usize = 200;

impl Answer<Pack> for RequestContext<'_> {
    fn answer(
        &self,
        Pack {
            token,
            with_turns,
            include,
        }: Pack,
    ) -> Result<Parcel> {
        let Self { hub, caller } = *self;
        save::finish_automatic(hub);
        let newest = hub.with(|state| newest_token(state, &caller.session));
        let token = token.or(newest).ok_or(Refusal::NothingSaved)?;
        let snapshot = stored(hub, &token)?;
        let chain = Chain::of(hub, &snapshot);
        let mut lineage: Vec<Forebear> = chain
            .ancestors()
            .into_iter()
            .map(|one| {
                match one
                    .token
                    .as_ref()
                    .and_then(|token| stored(hub, token).ok())
                    .map(|earlier| earlier.without_prompts())
                {
                    Some(earlier) if !with_turns => Forebear {
                        headline: earlier.headline(),
                        token: earlier.token,
                    },
                    _ => Forebear {
                        token: one.token,
                        headline: one.headline,
                    },
                }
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
        let work = match local_author(hub, &snapshot) {
            Some(chat) => Some(self.answer(OwnWork {
                chat: Some(chat.to_string()),
                include,
                ..OwnWork::default()
            })?),
            None => None,
        };
        Ok(Parcel {
            token,
            snapshot,
            lineage,
            turns,
            work,
        })
    }
}

/// The caller's newest handoff. Outside a chat, the newest of anyone's that was not imported.
fn newest_token(state: &State, caller: &SessionId) -> Option<Token> {
    if !caller.is_anonymous() {
        return state.handoffs.lineage(caller).latest.clone();
    }
    let listings = state
        .handoffs
        .listings_where(|listing| listing.brief.kind != SnapshotKind::Imported);
    Some(listings.first()?.brief.token.clone())
}

/// The chat that made the handoff, if it is known here and its worktree still exists.
fn local_author<'a>(hub: &Hub, snapshot: &'a Snapshot) -> Option<&'a SessionId> {
    let chat = snapshot.session.as_ref()?;
    if snapshot.kind == SnapshotKind::Imported || chat.is_anonymous() {
        return None;
    }
    let worktree = hub.with(|state| {
        state.chats.get(chat)?;
        state.chats.worktree_of(chat).cloned()
    })?;
    worktree.on_disk().is_dir().then_some(chat)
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
                let is_same_handoff = state
                    .handoffs
                    .listing(&token)
                    .is_some_and(|listing| listing.brief.saved_at.0 / 1000 == saved_at.0 / 1000);
                if is_same_handoff && let Some(name) = ChatName::from_title(&who) {
                    state.handoffs.note_picked_up(&token, name);
                }
            }
        });
        Ok(())
    }
}
