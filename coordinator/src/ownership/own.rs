//! One chat's work apart from the rest: to show it, commit it or test it.

use super::disk::stat;
use super::edits::record_of;
use super::lines::AuthorId;
use super::revision::Opened;
use super::scan;
use super::spans::Doubt;
use crate::hub::{Asked, Hub};
use crate::stamp::Stamp;
use crate::state::State;
use jkz_git::{Git, Reader, disk, mode};
use jkz_proto::request::{self, Answer};
use jkz_proto::view::{ChatRef, OwnFile, OwnWork, Tangle};
use jkz_proto::{Refusal, RepoFile, RepoPath, Result, SessionId, WorktreePath};
use std::collections::BTreeSet;

/// How often the work is told apart again because HEAD or a file changed meanwhile.
const ATTEMPTS: usize = 5;

impl Answer<request::OwnWork> for Asked<'_> {
    /// With `include`, changes under those paths that no guarded chat owns count as this chat's.
    fn answer(&self, request::OwnWork { chat, include }: request::OwnWork) -> Result<OwnWork> {
        let (session, worktree) = self.hub.with(|state| self.whose_work(state, chat.as_deref()))?;
        if session.is_anonymous() && include.is_empty() {
            return Err(Refusal::NotFromAChat.into());
        }
        let reader = self.hub.require_reader(&worktree)?;
        self.hub.with(|state| state.ownership.spans.note_running(&session));
        for _ in 0..ATTEMPTS {
            if let Some(work) = separate(self.hub, &reader, &session, &worktree, &include)? {
                return Ok(work);
            }
        }
        Err(Refusal::StillChanging.into())
    }
}

impl Asked<'_> {
    fn whose_work(&self, state: &State, chat: Option<&str>) -> Result<(SessionId, WorktreePath)> {
        let caller = self.caller;
        let Some(word) = chat else {
            // `--session` may have named an ended chat.
            let is_chat = !caller.session.is_anonymous();
            let session = if is_chat { state.chats.require(caller.session.as_str())? } else { caller.session.clone() };
            return Ok((session, caller.worktree.clone()));
        };
        let session = state.chats.require(word)?;
        let worktree = state.chats.worktree_of(&session).unwrap_or(&caller.worktree).clone();
        Ok((session, worktree))
    }
}

/// The chat that holds `author`, if its work is guarded.
fn guarded(state: &State, author: AuthorId) -> Option<ChatRef> {
    let holder = state.ownership.authors.holder(author)?;
    state.is_protected(holder).then(|| state.chats.chat_ref(holder))
}

/// The authors of a file's changes, sorted from one chat's point of view.
#[derive(Default)]
struct Sides {
    own: BTreeSet<AuthorId>,
    has_guarded: bool,
    has_unowned: bool,
}

fn sides(state: &State, file: &RepoFile, session: &SessionId, included: bool) -> Sides {
    let authors = &state.ownership.authors;
    let writers: Vec<AuthorId> = match state.ownership.ledgers.get(file) {
        Some(ledger) => ledger.shares.iter().map(|share| authors.current(share.author)).collect(),
        None => vec![AuthorId::NOBODY],
    };
    let mut sides = Sides::default();
    for author in writers {
        let is_guarded = guarded(state, author).is_some();
        if authors.holder(author) == Some(session) || (included && !is_guarded) {
            sides.own.insert(author);
        } else if is_guarded {
            sides.has_guarded = true;
        } else {
            sides.has_unowned = true;
        }
    }
    sides
}

/// None if something changed meanwhile: each ledger must be against the one commit that the result is built on.
fn separate(
    hub: &Hub,
    reader: &Reader,
    session: &SessionId,
    worktree: &WorktreePath,
    include: &[RepoPath],
) -> Result<Option<OwnWork>> {
    let status = scan::scan(hub, reader, worktree, Doubt::Dismiss)?;
    let mut work = OwnWork {
        chat: hub.with(|state| state.chats.chat_ref(session)),
        worktree: worktree.clone(),
        head: status.head.commit.clone(),
        files: Vec::new(),
        unowned: Vec::new(),
        tangled: Vec::new(),
        foreign: Vec::new(),
    };
    for path in scan::dirty_paths(&status) {
        let file = worktree.file(path.clone());
        let included = include.iter().any(|folder| path.is_under(folder));
        let Sides { own, has_guarded, has_unowned } = hub.with(|state| sides(state, &file, session, included));
        if has_unowned {
            work.unowned.push(path.clone());
        }
        if has_guarded || has_unowned || own.is_empty() {
            work.foreign.push(path.clone());
        }
        if own.is_empty() {
            continue;
        }
        let Some(opened) = record_of(hub, &file).open()? else {
            if !included || has_guarded {
                // Without its texts, the chat's lines cannot be told from the others.
                work.unowned.push(path);
                continue;
            }
            let mode = disk::mode_of(disk::inspect(&reader.git().top, path.as_str()).as_ref());
            work.files.push(OwnFile { path, mode, blob: None });
            continue;
        };
        // A neighbour's edit that is under way leaves this chat's lines as they are; any other change might not.
        let is_behind = opened.ledger.stat != Some(stat(&file));
        let now = Stamp::roughly_now();
        let is_edited = || hub.with(|state| state.ownership.is_being_edited(&file, Some(session), "", now));
        if opened.ledger.head != work.head || (is_behind && !is_edited()) {
            return Ok(None);
        }
        for (lines, authors) in opened.weave().stretches().into_iter().filter(|(_, authors)| !authors.is_disjoint(&own))
        {
            for &other in authors.difference(&own) {
                work.tangled.push(Tangle { path: path.clone(), lines, with: hub.with(|state| guarded(state, other)) });
            }
        }
        work.files.push(own_file(reader.git(), path, &opened, &own)?);
    }
    Ok(Some(work))
}

fn own_file(git: &Git, path: RepoPath, opened: &Opened, own: &BTreeSet<AuthorId>) -> Result<OwnFile> {
    let ledger = &opened.ledger;
    let content = opened.weave().content_with(|author| own.contains(&author));
    let set_the_mode =
        ledger.mode_by.is_some_and(|owner| own.contains(&owner.author)) || ledger.base.mode == mode::ABSENT;
    let takes_mode = set_the_mode && (ledger.present.mode != mode::ABSENT || content.is_empty());
    let mode = if takes_mode { ledger.present.mode } else { ledger.base.mode };
    let blob = if ledger.large || mode == mode::ABSENT { None } else { Some(git.store(&content)?) };
    Ok(OwnFile { path, mode, blob })
}
