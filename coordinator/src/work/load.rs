//! Loading: find the snapshot, check it against the present, and hand on what goes with it.

use super::search::search;
use super::{drift, edits, save, turns};
use crate::hub::Hub;
use crate::state::{Choice, State};
use jkz_proto::body::Draft;
use jkz_proto::limits::FRESH_DAYS;
use jkz_proto::record::{Snapshot, SnapshotKind};
use jkz_proto::request::{Caller, LoadOptions};
use jkz_proto::text::line;
use jkz_proto::view::Load;
use jkz_proto::{Failure, Result};

const CANDIDATES: usize = 10;

pub fn load(hub: &Hub, caller: &Caller, options: &LoadOptions) -> Result<Load> {
    save::finish_snapshots(hub);
    let target = options.target.as_deref().map(str::trim).filter(|target| !target.is_empty());
    let (session, choice) = hub.with(|state| {
        let session = state.identify(caller);
        let choice = if options.search {
            Choice::Nothing
        } else {
            state.choose(&session, options.saved_in.as_ref().unwrap_or(&caller.worktree), target)
        };
        (session, choice)
    });
    let mut load = Load { look_only: options.look_only, ..Load::default() };
    let snapshot = match choice {
        Choice::Token(token) => stored(hub, &token)?,
        Choice::LiveChat(chat) => as_it_stands(hub, &chat, !options.look_only && chat != session)?,
        Choice::Likeliest(token, others) => {
            let snapshot = stored(hub, &token)?;
            load.candidates = others;
            load.candidates
                .retain(|other| options.saved_in.as_ref().is_none_or(|worktree| other.worktree == *worktree));
            if !options.force && !hub.with(|state| state.is_fresh(snapshot.saved_at)) {
                load.candidates
                    .splice(..0, hub.with(|state| state.listing(&token).map(|listing| listing.view.clone())));
                load.warnings.push(format!(
                    "the newest snapshot is over {FRESH_DAYS} days old; load it by its token, or with --force"
                ));
                return Ok(load);
            }
            snapshot
        }
        Choice::NearMisses(near) => {
            load.warnings.push(format!("no snapshot has that token; did you mean {}?", near[0].token));
            return Ok(Load { candidates: near, ..load });
        }
        Choice::Nothing => {
            let Some(words) = target else { return Ok(load) };
            load.candidates = search(hub, Some(words))?.into_iter().take(CANDIDATES).collect();
            return if load.candidates.is_empty() { Err(not_found(words)) } else { Ok(load) };
        }
    };

    drift::check(hub, &snapshot, &caller.worktree, options.verbose, &mut load);
    hub.with(|state| {
        let commit = !options.look_only && load.candidates.is_empty();
        let session = if commit { state.enrol(caller)? } else { session };
        // Another chat may have picked it up since it was chosen; that is settled here, in one step.
        state.pick_up(&session, &snapshot, options, commit, &mut load);
        let chain = turns::Chain::of(state, &snapshot);
        load.lineage = chain.ancestors();
        (load.turns, load.next_before) = chain.page(&state.store, None, turns::LOAD_TURNS)?;
        Ok(())
    })?;
    if !load.claims.is_empty() || !load.recreate.is_empty() || !load.inherited.is_empty() || options.clear {
        hub.commit().unwrap_or_else(crate::log);
    }
    load.next_action = Some(next_action(&snapshot, &load));
    Ok(Load { snapshot: Some(snapshot), ..load })
}

pub fn not_found(words: &str) -> Failure {
    Failure::no(format!("no snapshot, chat or words match `{}`", line(words, 60)))
        .hint("`jkz snapshots` lists them all")
}

pub fn stored(hub: &Hub, token: &str) -> Result<Snapshot> {
    hub.with(|state| state.snapshot(token)).ok_or_else(|| not_found(token))
}

/// A snapshot of a live chat. It is stored, never to wait, only if a chat is to descend from it.
fn as_it_stands(hub: &Hub, chat: &str, store: bool) -> Result<Snapshot> {
    drop(edits::tracker(hub));
    let draft = |state: &mut State| {
        let worktree = state.worktree_of(chat).ok_or_else(|| not_found(chat))?;
        Ok(state.draft_snapshot(chat, &worktree, Draft::default(), SnapshotKind::Automatic))
    };
    let mut snapshot = save::with_files(hub, hub.with(draft)?);
    if store {
        hub.with(|state| {
            snapshot.token = state.free_token(&snapshot);
            state.add_snapshot(&snapshot, false);
        });
    }
    Ok(snapshot)
}

fn next_action(snapshot: &Snapshot, load: &Load) -> String {
    let uncommitted = snapshot.git.as_ref().is_some_and(|git| !git.uncommitted.is_empty());
    match (snapshot.next_task(), snapshot.body.blockers.first()) {
        (Some(task), _) => line(task, 300),
        (None, Some(blocker)) => format!("Clear the blocker: {}", line(blocker, 300)),
        _ if load.turns.last().is_some_and(|turn| turn.answer.is_empty()) => {
            "Finish the last request, which got no answer".into()
        }
        _ if uncommitted => "Review the uncommitted changes, then ask the user what comes next".into(),
        _ => "Ask the user what comes next".into(),
    }
}
