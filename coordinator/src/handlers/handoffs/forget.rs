//! Removing what the user names.

use crate::checkpoints;
use crate::hub::stored::stored;
use crate::hub::{Hub, RequestContext};
use crate::model::checkpoints::matching;
use crate::model::handoffs::{TurnOwner, snapshot_key};
use crate::model::retention;
use crate::operations::parked;
use crate::store::copies::Copies;
use crate::sync::lock;
use jkz_git::Git;
use jkz_proto::json::each_string;
use jkz_proto::record::{Snapshot, SnapshotKind};
use jkz_proto::reply::Forgotten;
use jkz_proto::request::{Answer, Forget};
use jkz_proto::{Refusal, Result, SessionId, Token};
use serde_json::Value;

/// The start of a checkpoint's id must be this long to remove it.
const ID_PREFIX: usize = 4;

impl Answer<Forget> for RequestContext<'_> {
    fn answer(&self, Forget { what }: Forget) -> Result<Forgotten> {
        let _saving = lock(&self.hub.saving);
        let forgotten = self.forget(&what)?;
        self.hub.commit()?;
        self.hub.between_commits(|| self.hub.store.rewrite())?;
        Ok(forgotten)
    }
}

impl RequestContext<'_> {
    /// A handoff comes first, then a checkpoint, then parked work, then a chat.
    fn forget(&self, word: &str) -> Result<Forgotten> {
        let hub = self.hub;
        if let Ok(token) = Token::parse(word)
            && hub.with(|state| state.handoffs.listing(&token).is_some())
        {
            let tokens = with_repeats(hub, &token);
            for token in &tokens {
                forget_handoff(hub, token)?;
            }
            checkpoints::forget_words(hub, |checkpoint| {
                checkpoint
                    .token
                    .as_ref()
                    .is_some_and(|token| tokens.contains(token))
            })?;
            return Ok(Forgotten::Snapshot { token });
        }
        let parked = hub.with(|state| state.operations.parked_called(word).cloned());
        // Parked work has the id of the checkpoint before it, and that id means the work.
        if let Some(found) = matching(&checkpoints::list(hub)?, word)?.into_iter().next()
            && (found.name == word || (word.len() >= ID_PREFIX && parked.is_none()))
        {
            checkpoints::remove(hub, Git::at(self.caller.worktree.as_str()).as_ref(), &found)?;
            return Ok(Forgotten::Checkpoint {
                name: found.name,
                id: found.id,
            });
        }
        if let Some(work) = parked {
            hub.with(|state| parked::check_is_free(state, self.caller, &work))?;
            parked::forget(hub, &work)?;
            return Ok(Forgotten::Parked {
                name: work.name,
                files: work.files.len(),
            });
        }
        match hub.with(|state| state.chats.find(word))? {
            Some(session) => forget_chat(hub, &session),
            None => Err(Refusal::NothingCalled {
                word: word.to_owned(),
            }
            .into()),
        }
    }
}

fn forget_chat(hub: &Hub, session: &SessionId) -> Result<Forgotten> {
    let (chat, tokens) = hub.with(|state| {
        (
            state.chats.chat_ref(session),
            state.handoffs.tokens_of(session),
        )
    });
    if chat.live {
        return Err(Refusal::ChatIsLive { chat: chat.name }.into());
    }
    hub.recall(session);
    let goal = hub.with(|state| state.journals.get(session).goal.clone());
    for token in &tokens {
        forget_handoff(hub, token)?;
    }
    if !goal.is_empty() {
        forget_goal(hub, &goal)?;
    }
    checkpoints::forget_words(hub, |checkpoint| {
        checkpoint.session.as_ref() == Some(session)
    })?;
    hub.with(|state| retention::forget_chat(state, session));
    for reader in
        hub.with(|state| Vec::from_iter(state.chats.all().map(|(reader, _)| reader.clone())))
    {
        hub.recall(&reader);
        hub.with(|state| state.notices.forget_description(&reader, session));
    }
    forget_turns(hub, session)?;
    crate::handlers::day::forget(hub, |_, chat| chat == session.as_str())?;
    crate::record::origins::forget(hub, |writer, _| writer == session)?;
    Ok(Forgotten::Chat {
        name: chat.name,
        snapshots: tokens.len(),
    })
}

/// `token`, and the handoffs of its chat's checkpoints that have only carried its text along.
fn with_repeats(hub: &Hub, token: &Token) -> Vec<Token> {
    let Ok(Snapshot {
        session: Some(session),
        body,
        saved_at,
        ..
    }) = stored(hub, token)
    else {
        return vec![token.clone()];
    };
    let repeats = |later: Snapshot| {
        let has_its_text = (!body.summary.is_empty() && later.body.summary == body.summary)
            || body
                .decisions
                .iter()
                .any(|one| later.body.decisions.contains(one));
        later.kind == SnapshotKind::Checkpoint && later.saved_at >= saved_at && has_its_text
    };
    let mut tokens = hub.with(|state| state.handoffs.tokens_of(&session));
    tokens.retain(|other| other == token || stored(hub, other).is_ok_and(repeats));
    tokens
}

/// The chats that carried its work on have its first prompt in their handoffs.
fn forget_goal(hub: &Hub, goal: &str) -> Result<()> {
    let tokens = hub.with(|state| state.handoffs.all_tokens());
    for token in tokens {
        if let Some(snapshot) = stored(hub, &token)
            .ok()
            .filter(|snapshot| snapshot.goal == goal)
        {
            let snapshot = Snapshot {
                goal: String::new(),
                ..snapshot
            };
            hub.with(|state| {
                state.outbox.put(snapshot_key(&token), &snapshot);
                state.handoffs.reword(&token, snapshot);
            });
        }
    }
    for copies in Copies::all(&hub.project) {
        for name in copies.names() {
            let Some(before) = copies.read::<Value>(&name) else {
                continue;
            };
            let mut after = before.clone();
            each_string(&mut after, &mut |text| {
                if text == goal {
                    text.clear()
                }
            });
            if after != before {
                copies.write(&name, &after)?;
            }
        }
    }
    Ok(())
}

pub fn forget_turns(hub: &Hub, session: &SessionId) -> Result<()> {
    hub.store
        .delete_all(&TurnOwner::Chat(session.clone()).prefix())
}

fn forget_handoff(hub: &Hub, token: &Token) -> Result<()> {
    Copies::of_saves(&hub.project).remove(token.as_str())?;
    hub.store
        .delete_all(&TurnOwner::Import(token.clone()).prefix())?;
    let author = hub.with(|state| {
        let author = state.handoffs.listing(token)?.brief.session.clone();
        retention::forget_handoff(state, token);
        author
    });
    // That chat may now build on an earlier save.
    if let Some(author) = author {
        hub.recall(&author);
    }
    Ok(())
}
