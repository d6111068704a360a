//! Registering chats, and showing them.

use super::durable_crons;
use super::handoffs::finished;
use crate::checkpoints;
use crate::hub::RequestContext;
use crate::model::caller::Caller;
use crate::model::handoffs::TurnOwner;
use crate::model::{attention, lifecycle, reports};
use crate::record::{changes, head, state_file};
use jkz_proto::names::text_path;
use jkz_proto::record::{ClaimKind, Ending, Turn};
use jkz_proto::reply::{self, ChatRef, Detail, Happening, Moment, Registered, Update};
use jkz_proto::request::{
    Answer, ChatsIn, Claim, Crashed, Deregister, History, IsUser, List, Overview, Purpose,
    Register, Segment, Show, Subscribe,
};
use jkz_proto::{Refusal, Result, SessionId};

const SHOWN_TURNS: u32 = 10;

fn gone(session: &SessionId) -> Refusal {
    Refusal::NoSuchChat {
        word: session.to_string(),
        live: Vec::new(),
    }
}

impl Answer<Register> for RequestContext<'_> {
    fn answer(
        &self,
        Register {
            process,
            issue,
            description,
        }: Register,
    ) -> Result<Registered> {
        let hub = self.hub;
        let mut caller = Caller {
            process: process.or(self.caller.process),
            ..self.caller.clone()
        };
        // Every anonymous caller is the same chat, unless it names a process of its own.
        if let Some(process) = process
            && caller.session.is_anonymous()
        {
            caller.session = SessionId::of_process(process.pid);
            hub.recall(&caller.session);
        }
        hub.with(|state| -> Result<()> {
            lifecycle::register_caller(state, &caller)?;
            if let Some(description) = &description {
                state.chats.describe(&caller.session, description);
                state.outbox.redraw();
            }
            Ok(())
        })?;
        head::check_head(hub, &caller.worktree);
        let mut owner = None;
        if let Some(issue) = issue {
            let claimed = RequestContext {
                hub,
                caller: &caller,
            }
            .answer(Claim {
                kind: ClaimKind::Issue,
                value: issue.to_string(),
            })?;
            owner = (!claimed.granted).then_some(claimed.owner);
        }
        let chat = hub.with(|state| reports::chat(state, &caller.session, &caller.session));
        Ok(Registered {
            chat: chat.ok_or_else(|| gone(&caller.session))?,
            owner,
        })
    }
}

impl Answer<Deregister> for RequestContext<'_> {
    fn answer(&self, _: Deregister) -> Result<Option<ChatRef>> {
        let session = &self.caller.session;
        let ended = self.hub.with(|state| {
            let was_live = state.chats.is_live(session);
            lifecycle::end(state, session, Ending::Deregistered);
            was_live.then(|| state.chats.chat_ref(session))
        });
        self.hub.commit()?;
        Ok(ended)
    }
}

impl Answer<List> for RequestContext<'_> {
    fn answer(&self, List { all }: List) -> Result<Vec<reply::Chat>> {
        changes::record_all(self.hub);
        state_file::correct(self.hub, &[reply::State::Waiting]);
        state_file::end_released(self.hub);
        Ok(self
            .hub
            .with(|state| reports::list(state, &self.caller.session, all)))
    }
}

impl Answer<Crashed> for RequestContext<'_> {
    fn answer(&self, _: Crashed) -> Result<Vec<reply::Chat>> {
        Ok(self
            .hub
            .with(|state| reports::crashed(state, &self.caller.session)))
    }
}

impl Answer<Show> for RequestContext<'_> {
    fn answer(&self, Show { chat }: Show) -> Result<Detail> {
        let hub = self.hub;
        changes::record_all(hub);
        let session = hub.with(|state| state.chats.require(&chat))?;
        hub.recall(&session);
        let found = hub.with(|state| {
            Some((
                reports::detail(state, &hub.client, &session, &self.caller.session)?,
                state.journals.get(&session).turns,
            ))
        });
        let (mut detail, last) = found.ok_or_else(|| gone(&session))?;
        let owner = TurnOwner::Chat(session);
        for number in last.saturating_sub(SHOWN_TURNS) + 1..=last {
            let turn = hub.store.get(&owner.key(number));
            detail.turns.extend(turn.map(|turn| Turn {
                address: number.to_string(),
                ..turn
            }));
        }
        Ok(detail)
    }
}

impl Answer<IsUser> for RequestContext<'_> {
    fn answer(&self, _: IsUser) -> Result<bool> {
        Ok(self.hub.with(|state| {
            state
                .chats
                .get(&self.caller.actor)
                .is_none_or(|chat| chat.host.is_none())
        }))
    }
}

impl Answer<Purpose> for RequestContext<'_> {
    fn answer(&self, _: Purpose) -> Result<reply::Purpose> {
        let (hub, session) = (self.hub, &self.caller.session);
        hub.recall(session);
        let saved = hub
            .with(|state| state.handoffs.earlier_save(session))
            .unwrap_or_default()
            .body;
        Ok(reply::Purpose {
            summary: saved.summary,
            decisions: saved.decisions,
        })
    }
}

impl Answer<ChatsIn> for RequestContext<'_> {
    fn answer(&self, ChatsIn { path }: ChatsIn) -> Result<Vec<ChatRef>> {
        Ok(self
            .hub
            .with(|state| reports::chats_under(state, &text_path(&path))))
    }
}

impl Answer<Segment> for RequestContext<'_> {
    fn answer(&self, Segment { context_used }: Segment) -> Result<reply::Segment> {
        let session = &self.caller.session;
        Ok(self.hub.with(|state| {
            if let Some(percent) = context_used {
                attention::note_context(state, session, percent);
            }
            reports::segment(state, session)
        }))
    }
}

impl Answer<Overview> for RequestContext<'_> {
    fn answer(&self, _: Overview) -> Result<reply::Overview> {
        durable_crons::read_all(self.hub, &self.caller.worktree)?;
        changes::record_all(self.hub);
        state_file::correct(self.hub, &[reply::State::Waiting]);
        finished::look(self.hub);
        Ok(self.answer(Subscribe {})?.overview)
    }
}

impl Answer<Subscribe> for RequestContext<'_> {
    /// The connection asks this again after every change, and adds the events.
    fn answer(&self, _: Subscribe) -> Result<Update> {
        let overview = self
            .hub
            .with(|state| reports::overview(state, &self.hub.client, &self.caller.session));
        Ok(Update {
            events: Vec::new(),
            overview,
        })
    }
}

impl Answer<History> for RequestContext<'_> {
    fn answer(&self, History { issue }: History) -> Result<Vec<Moment>> {
        let mut moments = self.hub.with(|state| reports::history(state, issue));
        for checkpoint in checkpoints::list(self.hub)?
            .into_iter()
            .filter(|checkpoint| checkpoint.issues.contains(&issue))
        {
            moments.push(Moment {
                at: checkpoint.created_at,
                event: Happening::Checkpoint,
                detail: format!("{} ({})", checkpoint.name, checkpoint.id),
                session: checkpoint.session,
                chat: checkpoint.chat,
            });
        }
        moments.sort_by_key(|moment| moment.at);
        Ok(moments)
    }
}
