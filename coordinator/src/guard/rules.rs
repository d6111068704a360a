//! The guard's rules: who is guarded against whom, and what a harm leads to.

use super::Finding;
use crate::model::claims::Held;
use crate::model::ownership::{Stat, ToolCall};
use crate::model::state::State;
use jkz_proto::event::{Event, EventKind};
use jkz_proto::reply::{Happening, Harm, HarmKind, Level, Objection};
use jkz_proto::text::fingerprint;
use jkz_proto::{RepoFile, RepoPath, SessionId, WorktreePath};
use jkz_system::settings::Guard;
use jkz_weave::lines::{AuthorId, joined};
use std::collections::BTreeSet;

pub fn harm(state: &State, to: &SessionId, kind: HarmKind, paths: Vec<RepoPath>) -> Harm {
    let file = state
        .chats
        .worktree_of(to)
        .zip(paths.first())
        .map(|(worktree, path)| worktree.file(path.clone()));
    let to = file.map_or_else(
        || state.chats.chat_ref(to),
        |file| state.owner_ref(to, &file),
    );
    Harm {
        to,
        kind,
        paths,
        may_be_more: false,
        to_an_agent: false,
    }
}

/// The chat that holds `author`'s lines, or may, if its work is guarded against `session`.
pub fn neighbour<'a>(
    state: &'a State,
    author: AuthorId,
    session: &SessionId,
) -> Option<&'a SessionId> {
    state
        .ownership
        .authors
        .holders(author)
        .find(|other| state.is_neighbour(other, session))
}

/// Likewise for an edit, which may change the lines that are perhaps the chat's own.
pub fn neighbour_to_an_edit<'a>(
    state: &'a State,
    author: AuthorId,
    session: &SessionId,
) -> Option<&'a SessionId> {
    let may_be_own = state
        .ownership
        .authors
        .suspects(author)
        .any(|suspect| suspect == session);
    neighbour(state, author, session).filter(|_| !may_be_own)
}

/// Whether `session` may stage or commit the changes of `other` in a file. `is_named` says that its command names that.
pub fn may_commit(
    state: &State,
    session: &SessionId,
    other: &SessionId,
    here: &WorktreePath,
    is_named: bool,
) -> bool {
    let is_alone = || state.chats.live_in(here).iter().all(|chat| chat == session);
    !state.chats.is_live(other)
        && (is_named || state.handoffs.has_continued(session, other) || is_alone())
}

/// The neighbours that have changes in the file, or may have.
pub fn neighbours_in(state: &State, file: &RepoFile, session: &SessionId) -> BTreeSet<SessionId> {
    let shares = state
        .ownership
        .ledgers
        .get(file)
        .into_iter()
        .flat_map(|ledger| &ledger.shares);
    shares
        .filter_map(|share| neighbour(state, share.author, session))
        .cloned()
        .collect()
}

/// Whether the file may have changes by a neighbour that its ledger does not show yet.
pub fn may_be_behind(state: &State, file: &RepoFile, session: &SessionId) -> bool {
    let (ownership, is_neighbours) = (&state.ownership, |author| {
        neighbour(state, author, session).is_some()
    });
    let windows = ownership
        .unrecorded
        .sightings(file)
        .iter()
        .map(|sighting| sighting.window);
    let mut windows = windows.chain(
        ownership
            .unrecorded
            .changed(file)
            .map(|changed| changed.window),
    );
    windows.any(|window| ownership.calls.authors_of(file, window).any(is_neighbours))
        || ownership
            .calls
            .reported()
            .any(|(edited, by)| edited == file && by != session)
}

pub fn claims_against(state: &State, path: &RepoPath, session: &SessionId) -> Vec<Harm> {
    others_claims(state, state.claims.covering(path), path, session)
}

/// Likewise for a path that may be a folder, or a pattern.
pub fn claims_within(state: &State, path: &RepoPath, session: &SessionId) -> Vec<Harm> {
    others_claims(state, state.claims.reaching_into(path), path, session)
}

fn others_claims<'a>(
    state: &State,
    claims: impl Iterator<Item = &'a Held>,
    path: &RepoPath,
    session: &SessionId,
) -> Vec<Harm> {
    let others = claims.filter(|held| held.session != *session);
    others
        .map(|held| {
            harm(
                state,
                &held.session,
                HarmKind::Claimed(held.resource.value.clone()),
                vec![path.clone()],
            )
        })
        .collect()
}

/// Whether the file's ledger includes every change that has been heard of, and matches this stat and the last known HEAD.
pub fn is_current(state: &State, file: &RepoFile, stat: Option<Stat>) -> bool {
    let (Some(ledger), Some(stat)) = (state.ownership.ledgers.get(file), stat) else {
        return false;
    };
    let head = state
        .worktrees
        .head(&file.worktree)
        .and_then(|head| head.commit.as_ref());
    !state.ownership.unrecorded.has(file) && ledger.is_current(stat, head)
}

/// Each stretch of changed lines that holds a neighbour's. None if no neighbour has changes in the file.
pub fn guarded_lines(
    state: &State,
    file: &RepoFile,
    session: &SessionId,
) -> Option<Vec<(u32, u32)>> {
    let shares = &state.ownership.ledgers.get(file)?.shares;
    let theirs: Vec<_> = shares
        .iter()
        .filter(|share| neighbour(state, share.author, session).is_some())
        .collect();
    if theirs.is_empty() {
        return None;
    }
    let mut stretches = joined(
        shares
            .iter()
            .flat_map(|share| &share.lines)
            .copied()
            .collect(),
    );
    let starts = || {
        theirs
            .iter()
            .flat_map(|share| &share.lines)
            .map(|(first, _)| first)
    };
    stretches.retain(|(from, to)| starts().any(|line| (from..=to).contains(&line)));
    Some(stretches)
}

/// The first try of a harmful call is refused. The same call again goes to the user, in a host that can ask.
fn level(setting: Guard, is_first_try: bool, can_ask: bool) -> Option<Level> {
    match setting {
        Guard::Block if is_first_try || !can_ask => Some(Level::Refuse),
        Guard::Block => Some(Level::Ask),
        Guard::Warn if is_first_try => Some(Level::Warn),
        Guard::Warn | Guard::Off => None,
    }
}

pub fn object(
    state: &mut State,
    event: &Event,
    setting: Guard,
    Finding {
        command,
        harms,
        irreplaceable,
        is_unread,
    }: Finding,
) -> Option<Objection> {
    let call = match &event.what {
        EventKind::WillRun { command, cwd, .. } => format!("{cwd}\0{command}"),
        other => format!("{other:?}"),
    };
    let call = fingerprint(call.as_bytes());
    let is_first_try = state
        .notices
        .first_time(&event.session, &format!("refused {call}"));
    // Where no neighbour is harmed, the model has no better way to be shown, so the question is the user's at once.
    let is_first_try = is_first_try && (!harms.is_empty() || setting != Guard::Block);
    let level = level(setting, is_first_try, event.host.can.ask)?;
    let is_allowed = state.overrules.take(&event.session, call);
    if is_allowed || level == Level::Ask {
        state.ownership.calls.note_agreed(&ToolCall::of(event));
    }
    if is_allowed {
        return None;
    }
    if level == Level::Refuse {
        state.ownership.calls.cancel(&ToolCall::of(event));
        let path = harms
            .iter()
            .flat_map(|harm| &harm.paths)
            .next()
            .map(RepoPath::as_str);
        let refused = command.as_deref().or(path).unwrap_or_default();
        crate::model::day::note(state, "refusal", &event.session, refused);
        state.announce(Happening::Refused, &event.session, refused);
    }
    let code = (level == Level::Refuse && !event.host.can.ask)
        .then(|| state.overrules.code_for(&event.session, call));
    Some(Objection {
        level,
        command,
        harms,
        irreplaceable,
        is_unread,
        code,
    })
}

#[test]
fn a_second_try_goes_to_the_user_only_where_the_host_can_ask() {
    let tries =
        |setting, can_ask| [true, false].map(|is_first_try| level(setting, is_first_try, can_ask));
    assert_eq!(
        tries(Guard::Block, true),
        [Some(Level::Refuse), Some(Level::Ask)]
    );
    assert_eq!(
        tries(Guard::Block, false),
        [Some(Level::Refuse), Some(Level::Refuse)]
    );
    assert_eq!(tries(Guard::Warn, true), [Some(Level::Warn), None]);
    assert_eq!(tries(Guard::Off, true), [None, None]);
}
