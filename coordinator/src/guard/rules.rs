//! The guard's rules: who is guarded against whom, and what a harm leads to.

use super::Finding;
use crate::model::claims::Held;
use crate::model::ownership::{Cause, PendingCallPolicy, Stat, ToolCall};
use crate::model::stamp::Stamp;
use crate::model::state::State;
use jkz_proto::event::{Event, EventKind};
use jkz_proto::reply::{Happening, Harm, HarmKind, Level, Objection};
use jkz_proto::text::fingerprint;
use jkz_proto::{RepoFile, RepoPath, SessionId, WorktreePath};
use jkz_system::settings::Guard;
use jkz_weave::lines::{AuthorId, joined};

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

/// The chat that holds `author`'s lines, if its work is guarded against `session`.
pub fn neighbour<'a>(
    state: &'a State,
    author: AuthorId,
    session: &SessionId,
) -> Option<&'a SessionId> {
    state
        .ownership
        .authors
        .holder(author)
        .filter(|other| state.is_neighbour(other, session))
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

/// The neighbours that have changes in the file.
pub fn neighbours_in(state: &State, file: &RepoFile, session: &SessionId) -> Vec<SessionId> {
    let owners = state.ownership.owners_of(file).into_keys();
    owners
        .filter(|other| state.is_neighbour(other, session))
        .cloned()
        .collect()
}

/// The start of the earliest command by a neighbour whose changes to `worktree` have not been scanned.
pub fn unscanned_since(
    state: &State,
    worktree: &WorktreePath,
    session: &SessionId,
) -> Option<Stamp> {
    state.ownership.spans.unscanned_since(worktree, |author| {
        neighbour(state, author, session).is_some()
    })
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

/// Whether a neighbour may have changes in the file, last changed at `changed`, that its ledger does not show yet.
pub fn may_be_behind(state: &State, file: &RepoFile, changed: Stamp, session: &SessionId) -> bool {
    let recorded = state
        .ownership
        .ledgers
        .get(file)
        .and_then(|ledger| ledger.stat)
        .map(|stat| stat.changed);
    state
        .ownership
        .edits
        .of(file)
        .any(|edit| edit.session != *session)
        || (recorded != Some(changed)
            && unscanned_since(state, &file.worktree, session)
                .is_some_and(|start| start <= changed))
}

/// Whether the file's ledger includes every reported edit, and matches this stat and the last known HEAD.
pub fn is_current(state: &State, file: &RepoFile, stat: Option<Stat>) -> bool {
    let (Some(ledger), Some(stat)) = (state.ownership.ledgers.get(file), stat) else {
        return false;
    };
    let head = state
        .worktrees
        .head(&file.worktree)
        .and_then(|head| head.commit.as_ref());
    state.ownership.edits.of(file).next().is_none() && ledger.is_current(stat, head)
}

/// Whether a neighbour's command made the change to the file at this time.
pub fn is_neighbours_change(
    state: &State,
    file: &RepoFile,
    at: Stamp,
    session: &SessionId,
) -> bool {
    match state.ownership.cause(file, at, PendingCallPolicy::Outweigh) {
        Cause::Chat(author) => neighbour(state, author, session).is_some(),
        Cause::Nobody | Cause::Unsettled => false,
    }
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
    Finding { command, harms }: Finding,
) -> Option<Objection> {
    let call = match &event.what {
        EventKind::WillRun { command, cwd, .. } => format!("{cwd}\0{command}"),
        other => format!("{other:?}"),
    };
    let call = fingerprint(call.as_bytes());
    let is_first_try = state
        .notices
        .first_time(&event.session, &format!("refused {call}"));
    let level = level(setting, is_first_try, event.host.can.ask)?;
    let is_allowed = state.overrules.take(&event.session, call);
    if let (true, EventKind::WillEdit { edits }) = (is_allowed || level == Level::Ask, &event.what)
    {
        let author = state.ownership.authors.of(&event.session);
        edits
            .iter()
            .for_each(|edit| state.ownership.edits.note_agreed(&edit.file, author));
    }
    if is_allowed {
        return None;
    }
    if level == Level::Refuse {
        state.ownership.spans.cancel(&ToolCall::of(event));
        let path = harms
            .iter()
            .flat_map(|harm| &harm.paths)
            .next()
            .map(RepoPath::as_str);
        state.announce(
            Happening::Refused,
            &event.session,
            command.as_deref().or(path).unwrap_or_default(),
        );
    }
    let code = (level == Level::Refuse && !event.host.can.ask)
        .then(|| state.overrules.code_for(&event.session, call));
    Some(Objection {
        level,
        command,
        harms,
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
