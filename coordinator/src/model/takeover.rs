//! What passes to the chat that picks a handoff up. Both chats must have been recalled.

use super::chats::label;
use super::claiming;
use super::crons::Reader;
use super::state::State;
use jkz_proto::record::{Resource, Snapshot, SnapshotKind};
use jkz_proto::reply::{Caution, Happening, LeaveCron, Load, Notice};
use jkz_proto::{RepoPath, SessionId, Token};

/// How a load is to change things.
#[derive(Clone, Copy, PartialEq)]
pub enum Taking {
    Nothing,
    PickUp,
    /// Pick it up, and retire it.
    Clear,
}

/// Settles what `session` gets from loading `snapshot`.
pub fn pick_up(
    state: &mut State,
    session: &SessionId,
    snapshot: &Snapshot,
    taking: Taking,
    load: &mut Load,
) {
    // An import's session id is only what its file said.
    let author = if snapshot.kind == SnapshotKind::Imported {
        None
    } else {
        snapshot.session.as_ref()
    };
    if let Some(token) = &snapshot.token {
        load.cautions
            .extend(state.handoffs.cautions(token, session));
        if taking == Taking::Clear {
            state.handoffs.retire(token);
        }
        load.picked_up =
            taking != Taking::Nothing && !session.is_anonymous() && author != Some(session);
        if load.picked_up {
            if loaded_from(state, session) != author {
                load.cautions
                    .extend(give_back(state, session).map(|token| Caution::GaveBack { token }));
            }
            state
                .handoffs
                .pick_up(token, snapshot, session, state.chats.name_of(session));
            let journal = state.journals.get_mut(session);
            if std::mem::take(&mut journal.began_with_a_load)
                && journal.turns == 1
                && !journal.has_edits()
            {
                journal.goal.clear();
                state
                    .chats
                    .change_work(session, |work| *work = Default::default());
                state.chats.set_doing(session, "");
            }
            state
                .chats
                .set_doing_if_unknown(session, &label(&snapshot.headline()));
            super::day::note(state, "load", session, token.as_str());
            state.announce(Happening::Loaded, session, token.as_str());
        }
        state.outbox.redraw();
    }
    let Some(author) = author else {
        load.crons_to_leave.extend(
            snapshot
                .crons
                .iter()
                .map(|job| (job.clone(), LeaveCron::Imported)),
        );
        return;
    };
    let is_free =
        state.chats.ending_of(author).is_some() && state.handoffs.lineage(author).heir.is_none();
    if load.picked_up && is_free && snapshot.kind != SnapshotKind::Checkpoint {
        (load.inherited, load.claims) = take_over(state, author, session);
    }
    hand_on_crons(state, session, author, snapshot, load);
}

/// Sorts the handoff's crons into those that `session` should recreate and those that it should leave.
fn hand_on_crons(
    state: &mut State,
    session: &SessionId,
    author: &SessionId,
    snapshot: &Snapshot,
    load: &mut Load,
) {
    // The answer to the load that took over may have been lost with its coordinator, so this may be a repeat.
    let is_heir = load.picked_up && state.handoffs.lineage(author).heir.as_ref() == Some(session);
    let look_up = |chat: &SessionId| (state.chats.name_of(chat), state.chats.is_live(chat));
    let reader = Reader {
        session,
        is_heir,
        look_up: &look_up,
    };
    for job in &snapshot.crons {
        match state.crons.hand_on(job, author, &reader, state.now) {
            Some(why) => load.crons_to_leave.push((job.clone(), why)),
            None => load.recreate.push(job.clone()),
        }
    }
}

/// The chat whose handoff `session` has loaded.
pub fn loaded_from<'a>(state: &'a State, session: &SessionId) -> Option<&'a SessionId> {
    state
        .handoffs
        .listing(state.handoffs.lineage(session).parent.as_ref()?)?
        .brief
        .session
        .as_ref()
}

/// A chat that has neither edited nor saved since its load gives back all that came with it. Returns that token.
fn give_back(state: &mut State, session: &SessionId) -> Option<Token> {
    let lineage = state.handoffs.lineage(session);
    let token = lineage.parent.clone()?;
    if lineage.last_save.is_some() || state.journals.get(session).has_edits() {
        return None;
    }
    let claims = state
        .handoffs
        .recalled(&token)
        .map(|snapshot| snapshot.claims.clone())
        .unwrap_or_default();
    let author = state.handoffs.give_back_parent(session);
    let inherited = state.handoffs.drop_parent(session);
    if let Some(author) = author {
        state.ownership.authors.give(&inherited, session, &author);
        let released = claims
            .iter()
            .flat_map(|claim| claiming::release(state, session, Some(claim)))
            .collect();
        state.claims.set_lapsed(&author, released);
        state.crons.drop_heir(&author);
    }
    state.chats.set_doing(session, "");
    state
        .handoffs
        .listing(&token)?
        .brief
        .waiting
        .then_some(token)
}

/// What the ended chat `from` held becomes `to`'s. Returns its files, and the claims that were still free.
fn take_over(
    state: &mut State,
    from: &SessionId,
    to: &SessionId,
) -> (Vec<RepoPath>, Vec<Resource>) {
    state.handoffs.name_heir(from, to);
    state.journals.get_mut(from).give_up_work();
    let paths = state.ownership.paths_of(from, usize::MAX);
    let authors = &state.ownership.authors;
    // Lines come to be marked with their holder's own id, which thus stands for inherited ones alone if it had none.
    let own = if state.ownership.files_of(to).next().is_none() {
        authors.all_of(to)
    } else {
        &[]
    };
    state
        .handoffs
        .note_inherited(to, [authors.all_of(from), own].concat());
    state.ownership.authors.pass(from, to);
    (paths, claiming::retake(state, from, to))
}

/// A chat that ends with nothing new since a live chat loaded its save leaves what it held to that one.
pub fn pass_to_reader(state: &mut State, session: &SessionId) {
    let Some(save) = &state.handoffs.lineage(session).last_save else {
        return;
    };
    if state.journals.get(session).has_unsaved_work {
        return;
    }
    let mut live = state.chats.live().map(|(reader, _)| reader);
    let Some(reader) = live
        .find(|reader| state.handoffs.lineage(reader).parent.as_ref() == Some(save))
        .cloned()
    else {
        return;
    };
    drop(live);
    let (paths, claims) = take_over(state, session, &reader);
    state.crons.name_heir(session, &reader);
    if !paths.is_empty() || !claims.is_empty() {
        state.tell(
            &reader,
            Notice::Inherited {
                of: state.chats.chat_ref(session),
                paths,
                claims,
            },
        );
    }
}
