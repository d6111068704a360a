//! One chat's work apart from the rest: to show it, commit it or test it.

mod retyped;
mod select;
mod sides;
mod staged;

use crate::hub::{Hub, RequestContext};
use crate::model::ownership::Opened;
use crate::model::state::State;
use crate::record::changes::record_of;
use crate::record::disk::stat;
use crate::record::needs::{SEARCHED_FILES, need};
use crate::record::scan;
use jkz_git::{Reader, disk};
use jkz_proto::Time;
use jkz_proto::reply::ChatRef;
use jkz_proto::reply::{Need, Needed, OwnFile, OwnWork};
use jkz_proto::request::{self, Answer};
use jkz_proto::{Refusal, RepoFile, RepoPath, Result, WorktreePath};
use sides::{Sides, Wanted};
use std::collections::BTreeSet;

/// How often the work is told apart again because HEAD or a file changed meanwhile.
const ATTEMPTS: usize = 5;

impl Answer<request::OwnWork> for RequestContext<'_> {
    fn answer(&self, request: request::OwnWork) -> Result<OwnWork> {
        let wanted = self.hub.with(|state| self.wanted(state, request))?;
        if wanted.session.is_anonymous()
            && !wanted.for_user
            && !wanted.with_users
            && wanted.include.is_empty()
            && wanted.with.is_empty()
        {
            return Err(Refusal::NotFromAChat.into());
        }
        let reader = self.hub.require_reader(&wanted.worktree)?;
        self.hub
            .with(|state| state.ownership.calls.note_running(&wanted.session));
        for _ in 0..ATTEMPTS {
            if let Some(work) = separate(self.hub, &reader, &wanted)? {
                return Ok(work);
            }
        }
        Err(Refusal::StillChanging.into())
    }
}

impl RequestContext<'_> {
    fn wanted(&self, state: &mut State, request: request::OwnWork) -> Result<Wanted> {
        let request::OwnWork {
            chat,
            include,
            with,
            whole,
            for_user,
            with_unconfirmed,
            with_users,
            only,
            on,
        } = request;
        let caller = self.caller;
        let session = match &chat {
            Some(word) => state.chats.require(word)?,
            None if caller.session.is_anonymous() => caller.session.clone(),
            // `--session` may have named an ended chat.
            None => state.chats.require(caller.session.as_str())?,
        };
        let worktree = match state.chats.worktree_of(&session) {
            Some(theirs) if chat.is_some() => theirs.clone(),
            _ => caller.worktree.clone(),
        };
        if whole && !session.is_anonymous() {
            state.ownership.authors.receive(&worktree, &session);
        }
        let with = with
            .iter()
            .map(|word| state.chats.require(word))
            .collect::<std::result::Result<_, _>>()?;
        Ok(Wanted {
            for_user: for_user && session.is_anonymous(),
            with_unconfirmed,
            with_users,
            only,
            session,
            with,
            worktree,
            include,
            whole,
            on,
        })
    }
}

fn nested_with_changes(
    state: &State,
    Wanted {
        session, worktree, ..
    }: &Wanted,
) -> Vec<RepoPath> {
    let inner: BTreeSet<&WorktreePath> = state
        .ownership
        .files_of(session)
        .map(|file| &file.worktree)
        .collect();
    let from_here = |inner: &WorktreePath| {
        RepoPath::parse(
            inner
                .as_str()
                .strip_prefix(worktree.as_str())?
                .strip_prefix('/')?,
        )
        .ok()
    };
    inner
        .into_iter()
        .filter(|inner| state.worktrees.is_nested(inner))
        .filter_map(from_here)
        .collect()
}

/// None if something changed meanwhile: each ledger must be against the one commit that the result is built on.
fn separate(hub: &Hub, reader: &Reader, wanted: &Wanted) -> Result<Option<OwnWork>> {
    let Wanted {
        session, worktree, ..
    } = wanted;
    let departures = || hub.with(|state| state.ownership.departed.count);
    let departed_before = departures();
    let status = scan::scan(hub, reader, worktree)?;
    let mut work = OwnWork {
        chat: hub.with(|state| state.chats.chat_ref(session)),
        with: hub.with(|state| {
            wanted
                .with
                .iter()
                .map(|other| state.chats.chat_ref(other))
                .collect()
        }),
        worktree: worktree.clone(),
        head: status.head.commit.clone(),
        files: Vec::new(),
        unowned: Vec::new(),
        hidden: Vec::new(),
        staged: Vec::new(),
        under: Vec::new(),
        along: Vec::new(),
        needs: Vec::new(),
        foreign: Vec::new(),
        left_by_ended: Vec::new(),
        maybe_own: Vec::new(),
        nested: hub.with(|state| nested_with_changes(state, wanted)),
    };
    let mut opened: Vec<(RepoPath, Sides, Opened)> = Vec::new();
    // A moved file's record speaks for both of its paths.
    let moves = hub.with(|state| state.ownership.ledgers.moves_in(worktree));
    for path in scan::dirty_paths(&status)
        .into_iter()
        .filter(|path| !moves.contains_key(path))
    {
        let file = worktree.file(path.clone());
        let sides = hub.with(|state| Sides::of(state, &file, wanted));
        hub.with(|state| note_others(state, &file, &sides, &mut work));
        if sides.own.is_empty() {
            if wanted.whole && work.foreign.len() <= SEARCHED_FILES {
                opened.extend(
                    record_of(hub, &file)
                        .open()?
                        .map(|known| (path, sides, known)),
                );
            }
            continue;
        }
        let Some(known) = record_of(hub, &file).open()? else {
            if !sides.has_others() && sides.own.iter().all(|author| !author.is_a_chats()) {
                let mode = disk::mode_of(disk::inspect(&reader.git().top, path.as_str()).as_ref());
                work.files.push(OwnFile {
                    path,
                    mode,
                    blob: None,
                    is_filtered: false,
                    is_staged: false,
                });
            } else {
                // Without its texts, the chat's lines cannot be told from the others.
                work.unowned.push(path);
            }
            continue;
        };
        // A change that no call of this chat's can have made leaves its lines as they are, unless the file has gone.
        let now = stat(hub, &file);
        let may_be_own = || {
            hub.with(|state| {
                let is_own = |author| state.ownership.authors.holder(author) == Some(session);
                wanted.for_user
                    || state
                        .ownership
                        .unrecorded_by(is_own)
                        .any(|changed| *changed == file)
            })
        };
        if known.ledger.head != work.head
            || (known.ledger.stat != Some(now)
                && (!now.exists() || known.ledger.large || may_be_own()))
        {
            return Ok(None);
        }
        opened.push((path, sides, known));
    }
    if departures() != departed_before {
        return Ok(None);
    }
    opened.retain(|(path, sides, known)| {
        !is_shared_whole(hub, path, sides, known, &mut work)
            && !is_anothers_copy(hub, path, sides, known, &mut work)
    });
    select::add_to(hub, reader, opened, wanted, &mut work)?;
    staged::add_to(hub, reader, &status, &mut work)?;
    work.files.retain(|own| {
        wanted.only.is_empty()
            || wanted.only.iter().any(|folder| own.path.is_under(folder))
            || moves.contains_key(&own.path)
            || moves.values().any(|to| *to == own.path)
    });
    let dirty = scan::dirty_paths(&status);
    let own: Vec<RepoFile> = hub.with(|state| {
        state
            .ownership
            .files_of(session)
            .filter(|file| file.worktree == *worktree)
            .cloned()
            .collect()
    });
    let is_hidden = |path: &RepoPath| {
        !dirty.contains(path)
            && reader.staged(path.as_str()).is_ok_and(|staged| {
                staged.is_some_and(|staged| staged.is_left_out || staged.is_assumed_unchanged)
            })
    };
    work.hidden = own
        .into_iter()
        .map(|file| file.path)
        .filter(is_hidden)
        .collect();

    Ok(Some(work))
}

/// Lists the file wherever `work` tells of changes that are not the chat's.
fn note_others(state: &State, file: &RepoFile, sides: &Sides, work: &mut OwnWork) {
    let path = &file.path;
    let ledger = state.ownership.ledgers.get(file);
    let old_path = ledger.and_then(|ledger| ledger.old_path().cloned());
    let mover = ledger
        .and_then(|ledger| ledger.mode_by)
        .map(|mover| state.ownership.authors.current(mover.author));
    work.left_by_ended
        .extend(sides.ended.iter().map(|chat| (chat.clone(), path.clone())));
    work.unowned.extend(sides.has_unowned.then(|| path.clone()));
    if !sides.doubted.is_empty() {
        work.maybe_own.push(path.clone());
        work.maybe_own.extend(
            old_path
                .clone()
                .filter(|_| mover.is_some_and(|mover| sides.doubted.contains(&mover))),
        );
    }
    if sides.has_others() || sides.own.is_empty() {
        work.foreign.push(path.clone());
        work.foreign.extend(old_path);
    }
}

/// A file that is owned whole is not one writer's to commit. If it is such a one, that is noted as a need.
fn is_shared_whole(
    hub: &Hub,
    path: &RepoPath,
    sides: &Sides,
    known: &Opened,
    work: &mut OwnWork,
) -> bool {
    let others = known
        .ledger
        .writers
        .iter()
        .filter(|writer| !sides.own.contains(writer));
    let needs: Vec<Need> = others
        .filter(|_| !sides.own.is_empty())
        .map(|&writer| {
            need(
                hub,
                path,
                Needed::Whole,
                work.worktree.file(path.clone()),
                writer,
            )
        })
        .collect();
    work.needs.extend_from_slice(&needs);
    !needs.is_empty()
}

/// Lines in a file that another has made from a committed one cannot be committed before that file is. That is noted as
/// a need, unless they are only copies of the chat's lines elsewhere.
fn is_anothers_copy(
    hub: &Hub,
    path: &RepoPath,
    sides: &Sides,
    known: &Opened,
    work: &mut OwnWork,
) -> bool {
    let stands_alone = known
        .ledger
        .moved
        .as_ref()
        .is_some_and(|moved| !moved.has_left);
    let Some(maker) = known.ledger.mode_by.filter(|maker| {
        stands_alone && !sides.own.is_empty() && !sides.own.contains(&maker.author)
    }) else {
        return false;
    };
    let file = work.worktree.file(path.clone());
    let has_written = hub.with(|state| {
        state
            .ownership
            .touched_since(&file, Time::default())
            .contains(&&work.chat.session)
    });
    if has_written || work.chat.session.is_anonymous() {
        work.needs
            .push(need(hub, path, Needed::File, file, maker.author));
    }
    true
}

impl Answer<request::ChatsWithWork> for RequestContext<'_> {
    fn answer(&self, _: request::ChatsWithWork) -> Result<Vec<ChatRef>> {
        crate::record::changes::record_all(self.hub);
        Ok(self.hub.with(|state| {
            let ledgers = state.ownership.ledgers.in_worktree(&self.caller.worktree);
            let authors = ledgers
                .flat_map(|(_, ledger)| &ledger.shares)
                .map(|share| share.author);
            let mut chats = BTreeSet::from_iter(
                authors.flat_map(|author| state.ownership.authors.holders(author)),
            );
            chats.extend(state.chats.live().map(|(session, _)| session));
            chats
                .into_iter()
                .map(|session| state.chats.chat_ref(session))
                .collect()
        }))
    }
}
