//! Loading: find the handoff, check it against the present, and hand on what goes with it.

use super::search::search;
use super::turns::{Chain, LOAD_TURNS};
use super::{drift, finished, save};
use crate::hub::stored::stored;
use crate::hub::{Hub, RequestContext};
use crate::log::log;
use crate::model::chats::is_telling;
use crate::model::handoffs::{CANDIDATES, Choice, is_fresh};
use crate::model::state::State;
use crate::model::takeover::{self, Taking};
use crate::model::{drafting, lifecycle, reports};
use crate::record::changes;
use jkz_proto::body::{Draft, Status};
use jkz_proto::record::{Snapshot, SnapshotKind};
use jkz_proto::reply::{Caution, Load, NextAction};
use jkz_proto::request::{self, Answer, GetSnapshot};
use jkz_proto::{Refusal, Result, SessionId, Time};

impl Answer<request::Load> for RequestContext<'_> {
    fn answer(&self, options: request::Load) -> Result<Load> {
        let Self { hub, caller } = *self;
        if let (Some(name), false) = (
            &options.target,
            options.look_only || caller.session.is_anonymous(),
        ) {
            hub.with(|state| lifecycle::end_if_rate_limited(state, name, &caller.session));
        }
        save::finish_automatic(hub);
        finished::look(hub);
        let mut load = Load {
            look_only: options.look_only,
            ..Load::default()
        };
        let Some(snapshot) = self.find(&options, &mut load)? else {
            return Ok(load);
        };
        drift::check(hub, &snapshot, &caller.worktree, options.verbose, &mut load);

        let taking = match options.clear {
            _ if options.look_only || !load.candidates.is_empty() => Taking::Nothing,
            true => Taking::Clear,
            false => Taking::PickUp,
        };
        if let Some(session) = &snapshot.session {
            load.parked = hub.with(|state| reports::parked_by(state, session));
            hub.with(|state| reports::fill_in_work(state, session, &mut load));
        }
        let loaded_from = hub.with(|state| takeover::loaded_from(state, &caller.session).cloned());
        for session in snapshot
            .session
            .iter()
            .chain(&loaded_from)
            .chain([&caller.session])
        {
            hub.recall(session);
        }
        hub.with(|state| -> Result<()> {
            if taking != Taking::Nothing {
                lifecycle::enrol(state, caller)?;
            }
            // Another chat may have picked it up since it was chosen; that is settled here, in one step.
            takeover::pick_up(state, &caller.session, &snapshot, taking, &mut load);
            Ok(())
        })?;
        if !load.claims.is_empty()
            || !load.recreate.is_empty()
            || !load.inherited.is_empty()
            || options.clear
        {
            hub.commit().unwrap_or_else(log);
        }
        let chain = Chain::of(hub, &snapshot);
        load.lineage = chain.ancestors();
        (load.turns, load.next_before) = chain.page(&hub.store, None, LOAD_TURNS)?;
        load.instructions =
            chain.instructions(&hub.store, load.next_before.as_deref(), &snapshot.goal)?;
        load.next = Some(next_action(&snapshot, &load));
        Ok(Load {
            snapshot: Some(snapshot),
            ..load
        })
    }
}

impl Answer<GetSnapshot> for RequestContext<'_> {
    fn answer(&self, GetSnapshot { token }: GetSnapshot) -> Result<Snapshot> {
        save::finish_automatic(self.hub);
        let newest = |state: &mut State| {
            let own = state.handoffs.lineage(&self.caller.session).latest.clone();
            own.or_else(|| {
                Some(
                    state
                        .handoffs
                        .listings_where(|_| true)
                        .first()?
                        .brief
                        .token
                        .clone(),
                )
            })
        };
        stored(
            self.hub,
            &token
                .or_else(|| self.hub.with(newest))
                .ok_or(Refusal::NothingSaved)?,
        )
    }
}

impl RequestContext<'_> {
    /// The handoff to show. Those to choose from, beside it or in its place, go into `load`.
    fn find(&self, options: &request::Load, load: &mut Load) -> Result<Option<Snapshot>> {
        let hub = self.hub;
        let target = options
            .target
            .as_deref()
            .map(str::trim)
            .filter(|target| !target.is_empty());
        let choice = hub.with(|state| match target {
            _ if options.search => Ok(Choice::Nothing),
            Some(target) => choose_named(state, &self.caller.session, target),
            None => {
                let worktree = options.saved_in.as_ref().unwrap_or(&self.caller.worktree);
                Ok(state
                    .handoffs
                    .likeliest(&self.caller.session, worktree, state.now))
            }
        })?;
        match choice {
            Choice::Token(token) => stored(hub, &token).map(Some),
            Choice::LiveChat(chat) => as_it_stands(
                hub,
                &chat,
                !options.look_only && chat != self.caller.session,
            )
            .map(Some),
            Choice::Likeliest(token, mut others) => {
                let snapshot = stored(hub, &token)?;
                others.retain(|other| {
                    options.saved_in.is_none() || other.worktree == options.saved_in
                });
                load.candidates = others;
                if options.force || is_fresh(snapshot.saved_at, Time::now()) {
                    return Ok(Some(snapshot));
                }
                let too_old = hub.with(|state| {
                    state
                        .handoffs
                        .listing(&token)
                        .map(|listing| listing.brief.clone())
                });
                load.candidates.splice(..0, too_old);
                load.cautions.push(Caution::TooOld);
                Ok(None)
            }
            Choice::NearMisses(near) => {
                load.cautions.push(Caution::NearMiss {
                    token: near[0].token.clone(),
                });
                load.candidates = near;
                Ok(None)
            }
            Choice::Nothing => {
                let Some(words) = target else { return Ok(None) };
                load.candidates = search(hub, words)?.into_iter().take(CANDIDATES).collect();
                if load.candidates.is_empty() {
                    return Err(Refusal::NoSuchSnapshot {
                        words: words.to_owned(),
                    }
                    .into());
                }
                Ok(None)
            }
        }
    }
}

/// A token comes first, then a chat.
fn choose_named(
    state: &State,
    caller: &SessionId,
    target: &str,
) -> std::result::Result<Choice, Refusal> {
    if let Some(token) = state.handoffs.by_token(target) {
        return Ok(Choice::Token(token));
    }
    if let Some(chat) = state.chats.find(target)? {
        // After `/clear`, the window's name means the chat before.
        let before = state
            .handoffs
            .of_window(&chat)
            .filter(|_| chat == *caller || !state.journals.get(&chat).has_unsaved_work);
        if let Some(earlier) = before.filter(|earlier| {
            earlier
                .chat
                .as_ref()
                .is_some_and(|name| name.as_str().eq_ignore_ascii_case(target))
                && state.handoffs.lineage(&chat).latest.is_none()
        }) {
            return Ok(Choice::Token(earlier.token.clone()));
        }
        if state.chats.is_live(&chat) {
            return Ok(Choice::LiveChat(chat));
        }
        if let Some(latest) = &state.handoffs.lineage(&chat).latest
            && state.handoffs.listing(latest).is_some()
        {
            return Ok(Choice::Likeliest(latest.clone(), Vec::new()));
        }
    }
    Ok(state.handoffs.near_misses(target))
}

/// A handoff of a live chat. It is stored, never to wait, only if a chat is to descend from it.
fn as_it_stands(hub: &Hub, chat: &SessionId, store: bool) -> Result<Snapshot> {
    changes::record_all(hub);
    hub.recall(chat);
    let drafted = hub.with(|state| {
        let worktree = state.chats.worktree_of(chat)?;
        Some(drafting::draft(
            state,
            chat,
            worktree,
            Draft::default(),
            SnapshotKind::Automatic,
        ))
    });
    let mut snapshot = drafted.ok_or_else(|| Refusal::NoSuchSnapshot {
        words: chat.to_string(),
    })?;
    save::add_files(hub, &mut snapshot);
    if store {
        hub.recall(chat);
        hub.with(|state| {
            let token = state.handoffs.give_token(&mut snapshot);
            drafting::store(state, &token, &snapshot, false);
        });
    }
    Ok(snapshot)
}

fn next_action(snapshot: &Snapshot, load: &Load) -> NextAction {
    let unanswered = load.turns.last().filter(|turn| turn.answer.is_empty());
    // A request that was cut short is newer than any saved step. Only a task in progress says more.
    let was_cut_short = snapshot.kind == SnapshotKind::Automatic
        && unanswered.is_some_and(|turn| is_telling(&turn.prompt) && !turn.prompt.starts_with('/'))
        && snapshot
            .body
            .tasks
            .iter()
            .all(|task| task.status != Status::InProgress);
    if was_cut_short {
        NextAction::FinishRequest
    } else if let Some(task) = snapshot.next_task() {
        NextAction::Task(task.to_owned())
    } else if let Some(blocker) = snapshot.body.blockers.first() {
        NextAction::ClearBlocker(blocker.clone())
    } else if unanswered.is_some() {
        NextAction::FinishRequest
    } else if snapshot
        .git
        .as_ref()
        .is_some_and(|git| !git.uncommitted.is_empty())
    {
        NextAction::ReviewChanges
    } else {
        NextAction::AskUser
    }
}
