//! Loading: find the snapshot, check it against the present, and hand on what goes with it.

use super::{drift, save, scan, turns};
use crate::hub::Hub;
use crate::state::{Choice, State};
use jkz_proto::body::Draft;
use jkz_proto::limits::FRESH_DAYS;
use jkz_proto::record::{Snapshot, SnapshotKind, Turn};
use jkz_proto::request::{Caller, LoadOptions};
use jkz_proto::text::line;
use jkz_proto::view::{Load, SnapshotRef};
use jkz_proto::{Failure, Result};
use std::collections::{BTreeSet, HashMap};
use unicode_normalization::UnicodeNormalization;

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
    drop(scan::tracker(hub));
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

/// Text in the one form in which searches compare it.
fn folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfkc().collect::<String>().to_lowercase() }
}

/// The snapshots that have all of `words` in their text or their chat's turns, newest first.
pub fn search(hub: &Hub, words: Option<&str>) -> Result<Vec<SnapshotRef>> {
    let words: Vec<String> = folded(words.unwrap_or_default()).split_whitespace().take(32).map(str::to_owned).collect();
    let found_in = |text: &str| {
        let text = folded(text);
        words.iter().enumerate().filter(|(_, word)| text.contains(*word)).fold(0u64, |found, (at, _)| found | 1 << at)
    };
    // Most rows have none of the words, and are passed over undecoded. JSON spells these two characters otherwise.
    let escaped = words.iter().any(|word| word.contains(['"', '\\']));
    let may_match = |row: &&[u8]| escaped || found_in(&String::from_utf8_lossy(row)) != 0;
    let mut matches: BTreeSet<String> = BTreeSet::new();
    if !words.is_empty() {
        // For each chat, the first turn that has each word.
        let mut said: HashMap<String, Vec<u32>> = HashMap::new();
        hub.store.scan("turn/", |key, row| {
            let Some(((owner, number), turn)) = key
                .split_once('\0')
                .zip(Some(row).filter(may_match).and_then(|row| crate::store::decode::<Turn>(key, row)))
            else {
                return;
            };
            let (found, number) = (found_in(&turn.prompt) | found_in(&turn.answer), number.parse().unwrap_or(0));
            for at in (0..words.len()).filter(|at| found & 1 << at != 0) {
                let first = &mut said.entry(owner.to_owned()).or_insert_with(|| vec![u32::MAX; words.len()])[at];
                *first = number.min(*first);
            }
        })?;
        hub.store.scan("snapshot/", |token, row| {
            let row = Some(row).filter(|row| !said.is_empty() || may_match(row));
            let Some(snapshot) = row.and_then(|row| crate::store::decode::<Snapshot>(token, row)) else { return };
            let in_turns = said
                .get(&turns::owner(&snapshot))
                .into_iter()
                .flatten()
                .enumerate()
                .filter(|(_, first)| **first <= snapshot.turns);
            if in_turns.fold(found_in(&searchable(&snapshot)), |found, (at, _)| found | 1 << at)
                == (1 << words.len()) - 1
            {
                matches.insert(token.to_owned());
            }
        })?;
    }
    let wanted = |view: &&SnapshotRef| words.is_empty() || matches.contains(&view.token);
    Ok(hub.with(|state| state.listings().into_iter().map(|listing| &listing.view).filter(wanted).cloned().collect()))
}

fn searchable(snapshot: &Snapshot) -> String {
    let mut texts =
        vec![snapshot.token.clone(), snapshot.chat.clone(), snapshot.goal.clone(), snapshot.compaction.clone()];
    let mut body = serde_json::to_value(&snapshot.body).unwrap_or_default();
    jkz_proto::json::each_string(&mut body, &mut |text| texts.push(std::mem::take(text)));
    texts.extend(snapshot.kept.iter().chain(&snapshot.edited).map(|kept| kept.path.clone()));
    if let Some(git) = &snapshot.git {
        texts.extend(git.uncommitted.iter().map(|file| file.path.clone()).chain(git.branch.clone()));
    }
    texts.join("\n")
}
