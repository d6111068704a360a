//! How chats begin and end, and what each subject does about it.

use super::caller::Caller;
use super::outbox::Chore;
use super::outbox::Round;
use super::state::State;
use super::{claiming, drafting, news, takeover};
use jkz_proto::limits::LIVE_CHATS;
use jkz_proto::message::Identity;
use jkz_proto::process::Process;
use jkz_proto::record::Ending;
use jkz_proto::reply::{self, Happening};
use jkz_proto::{ChatName, Refusal, SessionId, WorktreePath};
use std::time::Duration;

/// A new chat gets none of the names of so many chats whose handoffs wait.
const RESERVED_NAMES: usize = 32;

/// The caller is the chat that it names, or else the one that the nearest process above it holds, or else anonymous.
pub fn identify(state: &State, identity: &Identity) -> Result<Caller, Refusal> {
    let above = || {
        let bound = identity
            .ancestors
            .iter()
            .find_map(|&process| state.bindings.sole(process))?;
        Some(bound.session.clone())
    };
    let session = match &identity.session {
        Some(given) if state.chats.get(given).is_some() => given.clone(),
        Some(given) => state
            .chats
            .live_named(given.as_str())?
            .unwrap_or_else(|| given.clone()),
        None => above()
            .or(identity.fallback.clone())
            .unwrap_or_else(SessionId::anonymous),
    };
    // A script that has no hooks can act for itself only by naming itself.
    let has_hooks = state
        .chats
        .get(&session)
        .is_some_and(|chat| chat.host.is_some());
    let actor = if identity.is_named && has_hooks {
        identity
            .fallback
            .clone()
            .or_else(above)
            .unwrap_or_else(SessionId::anonymous)
    } else {
        session.clone()
    };
    Ok(Caller {
        session,
        actor,
        process: identity.process,
        worktree: identity.worktree.clone(),
        cwd: identity.cwd.clone(),
    })
}

/// Registers the caller if it is new, or had gone stale. An anonymous caller is remembered but not listed.
pub fn enrol(state: &mut State, caller: &Caller) -> Result<(), Refusal> {
    let is_known = state.chats.get(&caller.session).is_some();
    if !is_known && caller.session.is_anonymous() {
        create(state, &caller.session, &caller.worktree);
    } else if !is_known || state.chats.ending_of(&caller.session) == Some(Ending::Stale) {
        register_caller(state, caller)?;
    }
    state
        .chats
        .heard_from(&caller.session, state.now, state.uptime);
    Ok(())
}

/// Makes the caller live. Several scripts may name one process, and all of them end with it.
pub fn register_caller(state: &mut State, caller: &Caller) -> Result<(), Refusal> {
    register(state, &caller.session, &caller.worktree)?;
    if let Some(process) = caller.process {
        let holds_another = state
            .bindings
            .sole(process)
            .is_some_and(|bound| bound.session != caller.session);
        bind(state, process, &caller.session, holds_another);
    }
    Ok(())
}

/// Makes the chat live, whatever it was.
pub fn register(
    state: &mut State,
    session: &SessionId,
    worktree: &WorktreePath,
) -> Result<(), Refusal> {
    let was_live = state.chats.is_live(session);
    if !was_live {
        if state.chats.live_count() >= LIVE_CHATS {
            return Err(Refusal::TooManyChats);
        }
        if state.chats.get(session).is_none() {
            create(state, session, worktree);
        }
        state
            .chats
            .revive(session, &reserved_names(state), state.now);
        claiming::retake(state, session, session);
        state.handoffs.note_resumed(session);
        state.announce(Happening::Started, session, "");
    }
    if state.chats.move_to(session, worktree) || !was_live {
        state.outbox.ask(Chore::WatchWorktree(worktree.clone()));
        super::events::want_watched(state, worktree);
    }
    state.ownership.authors.receive(worktree, session);
    state.chats.heard_from(session, state.now, state.uptime);
    Ok(())
}

/// `shared` says that the process holds other chats too.
pub fn bind(state: &mut State, process: Process, session: &SessionId, shared: bool) {
    if state.bindings.bind(process, session, shared) {
        state.outbox.ask(Chore::WatchProcess(process));
    }
}

fn create(state: &mut State, session: &SessionId, worktree: &WorktreePath) {
    state
        .chats
        .create(session, worktree, &reserved_names(state));
    state.ownership.authors.admit(session);
}

fn reserved_names(state: &State) -> Vec<ChatName> {
    state
        .handoffs
        .waiting()
        .take(RESERVED_NAMES)
        .filter_map(|brief| brief.chat.clone())
        .collect()
}

/// The chat has ended in `process`. It stays live if another process holds it too.
pub fn leave(state: &mut State, session: &SessionId, process: Option<Process>, how: Ending) {
    if let Some(process) = process {
        state.bindings.leave(process, session);
        if state.bindings.process_of(session).is_some() {
            return;
        }
    }
    end(state, session, how);
}

pub fn end(state: &mut State, session: &SessionId, how: Ending) {
    if !state.chats.end(session, how) {
        return;
    }
    state.agents.forget(session, None);
    state.overrules.forget(session);
    state.ownership.deeds.end_commands(session, state.now);
    if state.ownership.calls.end_chat(session, state.epoch + 1) {
        super::events::follow_ended_calls(state);
    }
    // A process that goes on to another chat takes its claims along.
    let goes_on = matches!(how, Ending::Cleared | Ending::Switched)
        && state.bindings.sessions().contains(session);
    if !goes_on {
        claiming::lapse(state, session);
        takeover::pass_to_reader(state, session);
    }
    drafting::leave_handoff(state, session, how);
    state.outbox.ask(Round::Views);
    // Crons in a known process fire until that ends. A chat goes stale only where no process of it can be seen.
    let ends_with_chat = |process: Option<Process>| {
        how == Ending::Stale || (process.is_none() && how != Ending::Cleared)
    };
    let orphans = state.crons.orphan(
        |cron| cron.session == *session && ends_with_chat(cron.process),
        state.now,
    );
    news::tell_heirs(state, orphans);
    state.announce(
        Happening::Ended,
        session,
        serde_json::json!(how).as_str().unwrap_or_default(),
    );
}

/// Ends the chat, whose save is made. With `exit`, its process is to end after its last answer. True if it will.
pub fn quit(state: &mut State, session: &SessionId, exit: bool) -> bool {
    end(state, session, Ending::Quit);
    let host = state.chats.get(session).and_then(|chat| chat.host.as_ref());
    let exiting = exit
        && state.bindings.process_of(session).is_some()
        && host.is_none_or(|host| host.can.be_signalled);
    state.chats.want_exit(session, exiting);
    exiting
}

/// A chat that has stopped at a rate limit hands over all that it holds to one that loads it by name.
pub fn end_if_rate_limited(state: &mut State, name: &str, reader: &SessionId) {
    let Ok(Some(session)) = state.chats.live_named(name) else {
        return;
    };
    if session != *reader
        && state
            .chats
            .get(&session)
            .is_some_and(|chat| chat.state == reply::State::RateLimited)
    {
        end(state, &session, Ending::Deregistered);
    }
}

pub fn process_died(state: &mut State, process: Process, how: Ending) {
    for session in state.bindings.unbind(process) {
        if state.bindings.process_of(&session).is_none() {
            if how == Ending::Killed && state.chats.is_live(&session) {
                state.chats.note_death(&session, state.now);
            }
            end(state, &session, how);
            claiming::lapse(state, &session);
        }
    }
    let orphans = state
        .crons
        .orphan(|cron| cron.process == Some(process), state.now);
    news::tell_heirs(state, orphans);
    state.outbox.redraw();
}

/// Ends the chats with no known process that have been silent for `limit`.
pub fn end_stale(state: &mut State, limit: Duration) {
    for session in state.chats.silent_for(limit, state.uptime) {
        if state.bindings.process_of(&session).is_none() {
            end(state, &session, Ending::Stale);
        }
    }
}

/// `process` goes from one chat to the next, and takes along what belongs to it.
pub fn pass_process(
    state: &mut State,
    process: Process,
    from: &SessionId,
    to: &SessionId,
    how: Ending,
) {
    state.crons.follow_process(process, to);
    if how == Ending::Cleared {
        state.handoffs.note_cleared(from, to);
    }
    state.journals.get_mut(to).background = state.journals.get(from).background.clone();
    if state.bindings.process_of(from).is_some() {
        return;
    }
    state.claims.pass(from, to);
    end(state, from, how);
    if how == Ending::Cleared {
        state.chats.set_title(to, &state.chats.name_of(from));
    }
    // A chat that quit has promised its work to whoever loads it.
    if state.chats.ending_of(from) != Some(Ending::Quit) {
        state.ownership.authors.pass(from, to);
    }
}

/// Whether no chat is live, and no process that held one still fires crons.
pub fn is_deserted(state: &State) -> bool {
    let is_firing = |process: Process| state.bindings.has_process(process);
    state.chats.live_count() == 0
        && !state
            .crons
            .all()
            .any(|cron| cron.process.is_some_and(is_firing))
}
