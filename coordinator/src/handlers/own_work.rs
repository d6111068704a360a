//! One chat's work apart from the rest: to show it, commit it or test it.

use crate::hub::file_clock::roughly_now;
use crate::hub::{Hub, RequestContext};
use crate::model::ownership::{Opened, PendingCallPolicy};
use crate::model::state::State;
use crate::record::disk::stat;
use crate::record::edits::record_of;
use crate::record::scan;
use jkz_git::{Reader, Status, disk};
use jkz_proto::reply::{Along, ChatRef, Need, OwnFile, OwnWork};
use jkz_proto::request::{self, Answer};
use jkz_proto::{CommitId, FileMode, Refusal, RepoFile, RepoPath, Result, SessionId, WorktreePath};
use jkz_weave::lines::AuthorId;
use jkz_weave::needs::{self, Part};
use std::collections::BTreeSet;

/// How often the work is told apart again because HEAD or a file changed meanwhile.
const ATTEMPTS: usize = 5;
/// So many files that only others have changed are searched for what the chat's changes need.
const SEARCHED_FILES: usize = 200;

/// Whose changes are wanted.
struct Wanted {
    session: SessionId,
    with: Vec<SessionId>,
    worktree: WorktreePath,
    include: Vec<RepoPath>,
    whole: bool,
}

impl Answer<request::OwnWork> for RequestContext<'_> {
    fn answer(&self, request: request::OwnWork) -> Result<OwnWork> {
        let wanted = self.hub.with(|state| self.wanted(state, request))?;
        if wanted.session.is_anonymous() && wanted.include.is_empty() && wanted.with.is_empty() {
            return Err(Refusal::NotFromAChat.into());
        }
        let reader = self.hub.require_reader(&wanted.worktree)?;
        self.hub
            .with(|state| state.ownership.spans.note_running(&wanted.session));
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
            session,
            with,
            worktree,
            include,
            whole,
        })
    }
}

/// The authors of a file's changes, sorted from one chat's point of view.
#[derive(Default)]
struct Sides {
    own: BTreeSet<AuthorId>,
    guarded: BTreeSet<AuthorId>,
    /// Those of the guarded that have ended.
    ended: Vec<ChatRef>,
    has_unowned: bool,
}

fn sides(state: &State, file: &RepoFile, wanted: &Wanted) -> Sides {
    let authors = &state.ownership.authors;
    let writers: Vec<AuthorId> = match state.ownership.ledgers.get(file) {
        Some(ledger) => ledger
            .shares
            .iter()
            .map(|share| authors.current(share.author))
            .collect(),
        None => vec![AuthorId::NOBODY],
    };
    let is_included = wanted
        .include
        .iter()
        .any(|folder| file.path.is_under(folder));
    let mut sides = Sides::default();
    for author in writers {
        let is_guarded = authors
            .holder(author)
            .is_some_and(|chat| state.is_protected(chat));
        let is_wanted = authors
            .holder(author)
            .is_some_and(|chat| *chat == wanted.session || wanted.with.contains(chat));
        let ended = authors
            .holder(author)
            .filter(|chat| !state.chats.is_live(chat));
        if is_wanted || (is_included && (!is_guarded || ended.is_some())) {
            sides.own.insert(author);
        } else if is_guarded {
            sides.guarded.insert(author);
            sides
                .ended
                .extend(ended.map(|chat| state.chats.chat_ref(chat)));
        } else {
            sides.has_unowned = true;
        }
    }
    sides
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
    let status = scan::scan(hub, reader, worktree, PendingCallPolicy::Dismiss)?;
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
        along: Vec::new(),
        needs: Vec::new(),
        foreign: Vec::new(),
        left_by_ended: Vec::new(),
        maybe_own: Vec::new(),
        nested: hub.with(|state| nested_with_changes(state, wanted)),
    };
    let mut opened: Vec<(RepoPath, Sides, Opened)> = Vec::new();
    for path in scan::dirty_paths(&status) {
        let file = worktree.file(path.clone());
        let sides = hub.with(|state| sides(state, &file, wanted));
        work.left_by_ended
            .extend(sides.ended.iter().map(|chat| (chat.clone(), path.clone())));
        if sides.has_unowned {
            work.unowned.push(path.clone());
            let is_suspect = |state: &mut State| {
                let mut suspects = state
                    .ownership
                    .ledgers
                    .get(&file)
                    .into_iter()
                    .flat_map(|ledger| &ledger.suspects);
                suspects.any(|author| state.ownership.authors.holder(*author) == Some(session))
            };
            work.maybe_own
                .extend(hub.with(is_suspect).then(|| path.clone()));
        }
        if !sides.guarded.is_empty() || sides.has_unowned || sides.own.is_empty() {
            work.foreign.push(path.clone());
        }
        if sides.own.is_empty() {
            if wanted.whole
                && work.foreign.len() <= SEARCHED_FILES
                && jkz_weave::syntax::has_grammar(path.as_str())
            {
                opened.extend(
                    record_of(hub, &file)
                        .open()?
                        .map(|known| (path, sides, known)),
                );
            }
            continue;
        }
        let Some(known) = record_of(hub, &file).open()? else {
            if sides.guarded.is_empty() && wanted.include.iter().any(|folder| path.is_under(folder))
            {
                let mode = disk::mode_of(disk::inspect(&reader.git().top, path.as_str()).as_ref());
                work.files.push(OwnFile {
                    path,
                    mode,
                    blob: None,
                    is_filtered: false,
                });
            } else {
                // Without its texts, the chat's lines cannot be told from the others.
                work.unowned.push(path);
            }
            continue;
        };
        // A neighbour's edit that is under way leaves this chat's lines as they are; any other change might not.
        let is_behind = known.ledger.stat != Some(stat(&file));
        let now = roughly_now();
        let is_edited = || {
            hub.with(|state| {
                state
                    .ownership
                    .is_being_edited(&file, Some(session), "", now)
            })
        };
        if known.ledger.head != work.head || (is_behind && !is_edited()) {
            return Ok(None);
        }
        opened.push((path, sides, known));
    }
    select(hub, reader, &opened, wanted.whole, &mut work)?;
    if reader.flag("core.ignoreCase")? == Some(true) {
        remove_other_spellings(&status, &mut work);
    }
    Ok(Some(work))
}

/// Where the disk ignores case, a file's old name still finds it. Only git's index tells that it was renamed.
fn remove_other_spellings(status: &Status, work: &mut OwnWork) {
    let removed = status
        .dirty
        .iter()
        .filter(|dirty| dirty.code.starts_with('D'));
    for path in removed.filter_map(|dirty| RepoPath::parse(&dirty.path).ok()) {
        let is_new_name = |own: &OwnFile| {
            own.path != path && own.path.as_str().to_lowercase() == path.as_str().to_lowercase()
        };
        if work.files.iter().any(is_new_name) {
            work.files.retain(|own| own.path != path);
            work.unowned.retain(|other| *other != path);
            work.files.push(OwnFile {
                path,
                mode: FileMode::Absent,
                blob: None,
                is_filtered: false,
            });
        }
    }
}

/// Puts the chat's part of each file into `work`, with what that takes along and what it still needs.
fn select(
    hub: &Hub,
    reader: &Reader,
    files: &[(RepoPath, Sides, Opened)],
    whole: bool,
    work: &mut OwnWork,
) -> Result<()> {
    let weaves: Vec<_> = files.iter().map(|(_, _, known)| known.weave()).collect();
    let mut parts = Vec::new();
    for ((path, sides, _), weave) in files.iter().zip(&weaves) {
        let selection = weave.select(|author| sides.own.contains(&author));
        let is_shared = sides.has_unowned || !sides.guarded.is_empty();
        parts.push(Part {
            path,
            weave,
            selection,
            lenders: &sides.guarded,
            is_own: !sides.own.is_empty(),
            is_shared,
        });
    }
    let is_committed = |word: &str| {
        let search = |head: &CommitId| {
            reader
                .git()
                .call(&["grep", "-qwFI", "-e", word, head, "--"])
                .succeeds()
        };
        work.head.as_ref().is_some_and(search)
    };
    let found = needs::complete(&mut parts, whole, &is_committed);
    hub.with(|state| {
        for (path, name, author) in found.along {
            work.along.extend(
                state
                    .guarded_chat(author)
                    .map(|from| Along { path, name, from }),
            );
        }
        for (path, what, found_in, author) in found.needs {
            let need = Need {
                path,
                what,
                found_in,
                chat: state.guarded_chat(author),
            };
            if !work.needs.contains(&need) {
                work.needs.push(need);
            }
        }
    });
    for (part, (path, sides, known)) in parts.iter().zip(files).filter(|(part, _)| part.is_own) {
        let content = part.selection.content();
        let mode = known.mode_with(|author| sides.own.contains(&author), &content);
        // What a filter keeps out of git's objects must not get there on the way.
        let is_filtered = mode != FileMode::Link && reader.has_filter(path.as_str())?;
        let store = || {
            if is_filtered {
                reader.git().store_as(path.as_str(), &content)
            } else {
                reader.store(&content)
            }
        };
        let blob = if known.ledger.large || mode == FileMode::Absent {
            None
        } else {
            Some(store()?)
        };
        work.files.push(OwnFile {
            path: path.clone(),
            mode,
            blob,
            is_filtered,
        });
    }
    work.files.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(())
}
