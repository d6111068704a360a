//! One chat's work apart from the rest: to show, commit or test it, and to put it back when it has vanished.

use super::tracker::{Opened, Tracker};
use super::{checkpoint, edits, files, refs, require_git, scan};
use crate::hub::Hub;
use crate::lines::{Hand, NOBODY};
use crate::state::{ANONYMOUS, Loss, file_key};
use jkz_git::{Form, Git, mode};
use jkz_proto::event::File;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::record::{Checkpoint, Undo};
use jkz_proto::request::{Caller, Changed};
use jkz_proto::view::{OwnFile, OwnWork, RecoverPlan, Skipped, Step, Tangle};
use jkz_proto::{Failure, Result};
use std::collections::BTreeSet;
use std::path::Path;

/// With `include`, changes under those paths that no guarded chat owns count as this chat's.
pub fn own_work(hub: &Hub, caller: &Caller, chat: Option<&str>, include: &[String]) -> Result<OwnWork> {
    let (session, worktree) = hub.with(|state| match chat {
        Some(name) => {
            state.require_chat(name).map(|session| (session.clone(), state.worktree_of(&session).unwrap_or_default()))
        }
        None if state.identify(caller) == ANONYMOUS => Ok((ANONYMOUS.to_owned(), caller.worktree.clone())),
        None => state.require_chat(&state.identify(caller)).map(|session| (session, caller.worktree.clone())),
    })?;
    if session == ANONYMOUS && include.is_empty() {
        return Err(Failure::usage("this is not run from a chat, so there is no telling whose changes are meant")
            .hint("name the chat with --session NAME; `jkz list` shows the names"));
    }
    let git = require_git(&worktree)?;
    hub.with(|state| state.resume_windows(&session));
    // Each ledger must be against the one commit that the result is built on.
    for _ in 0..5 {
        if let Some(work) = separate(hub, &git, &session, &worktree, include)? {
            return Ok(work);
        }
    }
    Err(Failure::no("HEAD or this chat's files are being changed just now")
        .hint("try again when the other command has finished, or its permission question is answered"))
}

fn separate(hub: &Hub, git: &Git, session: &str, worktree: &str, include: &[String]) -> Result<Option<OwnWork>> {
    let status = scan::scan(hub, git, worktree)?;
    let (chat, me) = hub.with(|state| (state.chat_ref(session), state.hand_of(session)));
    let mut work = OwnWork { chat, worktree: worktree.to_owned(), head: status.head.commit, ..OwnWork::default() };
    let guarded = |hand: Hand| {
        hub.with(|state| {
            state.holder(hand).filter(|other| state.is_protected(other)).map(|other| state.chat_ref(other))
        })
    };
    let paths: BTreeSet<String> =
        status.dirty.into_iter().map(|dirty| dirty.path).filter(|path| !path.ends_with('/')).collect();
    for path in paths {
        let (file, included) =
            (File::new(worktree, &path), include.iter().any(|wanted| Path::new(&path).starts_with(wanted)));
        let mine = |hand: Hand| (hand == me && me != NOBODY) || (included && guarded(hand).is_none());
        let ledger = hub.with(|state| {
            state
                .ledgers
                .get(&file_key(&file))
                .map(|ledger| ledger.shares.iter().map(|share| state.current_hand(share.hand)).collect())
        });
        let hands: BTreeSet<Hand> = ledger.unwrap_or_else(|| [NOBODY].into());
        let (own, others): (BTreeSet<Hand>, BTreeSet<Hand>) = hands.into_iter().partition(|&hand| mine(hand));
        if others.iter().any(|&hand| guarded(hand).is_none()) {
            work.unowned.push(path.clone());
        }
        if !others.is_empty() || own.is_empty() {
            work.foreign.push(path.clone());
        }
        if own.is_empty() {
            continue;
        }
        let Some(opened) = edits::tracker(hub).open(hub, git, &file) else {
            work.files.push(OwnFile {
                mode: jkz_git::disk::mode_of(jkz_git::disk::inspect(&git.top, &path).as_ref()),
                path,
                blob: None,
            });
            continue;
        };
        // A neighbour's edit that is under way leaves this chat's lines as they are; any other change might not.
        let behind = opened.ledger.stat != Some(files::stat(&file));
        if opened.ledger.head != work.head || (behind && !hub.with(|state| state.is_being_edited(&file, session, &[])))
        {
            return Ok(None);
        }
        for (lines, hands) in opened.weave()?.stretches().into_iter().filter(|(_, hands)| !hands.is_disjoint(&own)) {
            work.tangled.extend(hands.difference(&own).map(|&hand| Tangle {
                path: path.clone(),
                lines,
                with: guarded(hand),
            }));
        }
        work.files.push(own_file(git, &opened, &own)?);
    }
    Ok(Some(work))
}

fn own_file(git: &Git, opened: &Opened, own: &BTreeSet<Hand>) -> Result<OwnFile> {
    let ledger = &opened.ledger;
    let content = opened.weave()?.content_with(|hand| own.contains(&hand));
    let takes_mode = ledger.mode_by.is_some_and(|owner| own.contains(&owner.hand)) || ledger.base.mode == mode::ABSENT;
    let mode = if takes_mode && (ledger.present.mode != mode::ABSENT || content.is_empty()) {
        ledger.present.mode
    } else {
        ledger.base.mode
    };
    let blob = (!ledger.large && mode != mode::ABSENT).then(|| git.store(&content)).transpose()?;
    Ok(OwnFile { path: ledger.file.path.clone(), mode, blob })
}

/// Whether the caller may take `loss` back. From a terminal, any chat's will do; what a chat undid itself must be named.
fn is_wanted(state: &crate::state::State, loss: &Loss, session: &str, named: bool) -> bool {
    (session == ANONYMOUS || state.holder(loss.owner.hand) == Some(session)) && (named || !loss.own)
}

pub fn plan_recovery(hub: &Hub, caller: &Caller, path: Option<&str>) -> Result<RecoverPlan> {
    let (worktree, git) = (&caller.worktree, require_git(&caller.worktree)?);
    scan::scan(hub, &git, worktree)?;
    let session = hub.with(|state| state.identify(caller));
    let lost: Vec<(File, Vec<Loss>)> = hub.with(|state| {
        let named = state
            .ledgers_in(worktree)
            .filter(|ledger| path.is_none_or(|path| Path::new(&ledger.file.path).starts_with(path)));
        let wanted = |losses: &[Loss]| {
            let of = |named: bool| {
                losses.iter().rev().filter(|loss| is_wanted(state, loss, &session, named)).cloned().collect::<Vec<_>>()
            };
            Some(of(false))
                .filter(|lost| !lost.is_empty())
                .unwrap_or_else(|| of(path.is_some()).into_iter().take(1).collect())
        };
        named
            .map(|ledger| (ledger.file.clone(), wanted(&ledger.losses)))
            .filter(|(_, losses)| !losses.is_empty())
            .collect()
    });
    let mut plan = RecoverPlan::default();
    for (file, losses) in lost {
        if let Err(cause) = merge_back(&mut edits::tracker(hub), &git, &file, &losses, &mut plan) {
            plan.skipped.push(Skipped { path: file.path, reason: cause.message, chat: None });
        }
    }
    if !plan.steps.is_empty() {
        let paths: Vec<String> = plan.steps.iter().map(|step| step.path.clone()).collect();
        let blank = checkpoint::blank(hub, &session, worktree, checkpoint::stamped("pre-recover"));
        let capture = git.capture(Form::Raw, &paths)?;
        let safety =
            Checkpoint { summary: "Before a recovery".into(), undo: Some(Undo { paths, switched: false }), ..blank };
        plan.safety = Some(checkpoint::automatic(hub, &git, &capture, safety)?);
    }
    Ok(plan)
}

fn merge_back(tracker: &mut Tracker, git: &Git, file: &File, losses: &[Loss], plan: &mut RecoverPlan) -> Result<()> {
    let now = files::look(file, FILE_BYTES)
        .filter(|now| !now.large)
        .ok_or_else(|| Failure::new("it cannot be read, or is too large"))?;
    if jkz_git::disk::obstacle(&git.top, &file.path).is_some() || (now.mode == mode::ABSENT && file.on_disk().exists())
    {
        return Err(Failure::new("a file or a folder is in its way; move that and recover again"));
    }
    let (mut mode, mut bytes, mut conflicted) = (now.mode, now.bytes.clone(), false);
    for loss in losses {
        let (without, with) = (tracker.blob(git, &loss.without.blob)?, tracker.blob(git, &loss.with.blob)?);
        if mode == mode::ABSENT || *without == *bytes {
            bytes = with.to_vec();
        } else {
            let merged =
                git.merge_text([&bytes, &without, &with], &["-L", "now", "-L", "before", "-L", "recovered"])?;
            (bytes, conflicted) = (merged.0, conflicted || merged.1);
        }
        if (mode == mode::ABSENT || loss.with.mode != loss.without.mode)
            && (loss.with.mode != mode::ABSENT || bytes.is_empty())
        {
            mode = loss.with.mode;
        }
    }
    if conflicted {
        plan.conflicted.push(file.path.clone());
    }
    if (mode, &bytes) != (now.mode, &now.bytes) {
        plan.steps.push(Step {
            path: file.path.clone(),
            mode,
            blob: git.store(&bytes)?,
            creates: now.mode == mode::ABSENT,
            ..Step::default()
        });
    }
    Ok(())
}

/// The client has carried out a plan.
pub fn changed(hub: &Hub, caller: &Caller, paths: &[String], why: &Changed) -> Result<()> {
    let (worktree, git) = (&caller.worktree, require_git(&caller.worktree)?);
    refs::check_head(hub, worktree);
    scan::scan(hub, &git, worktree)?;
    let _tracker = edits::tracker(hub);
    hub.with(|state| {
        let session = state.identify(caller);
        match why {
            Changed::Restored { checkpoint } => state.tell_of_restore(&session, worktree, checkpoint, paths),
            Changed::Committed => state.announce("committed", &session, &paths.join(", ")),
            Changed::Recovered => {
                for path in paths {
                    let key = file_key(&File::new(worktree, path));
                    let mut losses = state.ledgers.get(&key).map(|ledger| ledger.losses.clone()).unwrap_or_default();
                    losses.retain(|loss| !is_wanted(state, loss, &session, false));
                    state.ledgers.get_mut(&key).into_iter().for_each(|ledger| ledger.losses.clone_from(&losses));
                    state.untell_vanished(&session, path);
                }
            }
        }
    });
    Ok(())
}
