//! Taking in what the client has read from other tools' files. None of it is trusted.

use super::{checkpoint, turns};
use crate::hub::{Hub, lock};
use crate::state::turn_key;
use crate::store::copies::Copies;
use jkz_proto::files::{inside, is_plain_relative, text_path};
use jkz_proto::record::{Checkpoint, GitState, Kept, Snapshot, SnapshotKind, Turn};
use jkz_proto::request::{Caller, Import};
use jkz_proto::text::{count, is_hex, line};
use jkz_proto::view::Imported;
use jkz_proto::{Result, Time, redact};

/// How many paths of one list are taken, and how many places in one file.
const PATHS: usize = 200;

pub fn import(hub: &Hub, caller: &Caller, items: Vec<Import>, found: bool) -> Result<Vec<Imported>> {
    let _saving = lock(&hub.saving);
    let take = |item: Import| match item {
        Import::Snapshot { snapshot, turns, dated } => {
            import_snapshot(hub, &caller.worktree, *snapshot, turns, dated, found)
        }
        Import::Checkpoint(checkpoint) => import_checkpoint(hub, &caller.worktree, *checkpoint, found),
    };
    let imported: Vec<Imported> = items.into_iter().map(take).collect::<Result<_>>()?;
    if imported.iter().any(|item| item.new) {
        hub.commit()?;
    }
    Ok(imported)
}

/// The key of the row that remembers an import, even once it is forgotten.
fn mark_key(content: &impl serde::Serialize) -> String {
    format!("imported/{}", super::places::sha256(&serde_json::to_vec(content).unwrap_or_default()))
}

fn is_name(text: &str) -> bool {
    let plain = |c: char| (c.is_alphanumeric() && !c.is_uppercase()) || "-_".contains(c);
    (3..=128).contains(&text.len()) && !text.starts_with('-') && text.chars().all(plain)
}

/// Whether `path` stays in the worktree once links are resolved. An absolute one that does is made relative.
fn confine(path: &mut String, worktree: &str) -> bool {
    if let Some(within) = path.strip_prefix(worktree).and_then(|rest| rest.strip_prefix('/')) {
        *path = within.to_owned();
    }
    is_plain_relative(path) && inside(&text_path(worktree), text_path(path)).is_some()
}

fn distrust(git: &mut Option<GitState>, worktree: &str) {
    let Some(git) = git else { return };
    git.commit.take_if(|commit| !is_hex(commit) || !(4..=64).contains(&commit.len()));
    git.branch = git.branch.as_deref().map(|branch| line(branch, 200));
    let listed = git.uncommitted.len();
    git.uncommitted.truncate(PATHS);
    git.uncommitted.retain_mut(|file| confine(&mut file.path, worktree));
    git.more = git.more.saturating_add(listed - git.uncommitted.len());
    git.uncommitted.iter_mut().for_each(|file| drop(file.sha256.take_if(|hash| !hash.is_empty() && !is_hex(hash))));
}

/// Returns how many of `places` were left out.
fn distrust_places(places: &mut Vec<Kept>, worktree: &str) -> usize {
    let listed = places.len();
    places.truncate(PATHS);
    places.retain_mut(|kept| confine(&mut kept.path, worktree));
    for kept in places.iter_mut() {
        kept.sha256.take_if(|hash| !is_hex(hash));
        kept.anchors.truncate(PATHS);
        for anchor in &mut kept.anchors {
            anchor.lines = anchor.lines.map(|(one, other)| (one.min(other).max(1), one.max(other).max(1)));
            if !is_hex(&anchor.marks) {
                anchor.marks.clear();
            }
        }
    }
    listed - places.len()
}

fn import_snapshot(
    hub: &Hub,
    worktree: &str,
    mut snapshot: Snapshot,
    turns: Vec<Turn>,
    dated: bool,
    found: bool,
) -> Result<Imported> {
    redact::record(&mut snapshot);
    snapshot.body.redact();
    // A file's own time changes with every checkout, and its name with every copy, so neither tells two apart.
    // Nor does what is left of it in one worktree or another.
    let mark = mark_key(&(
        dated.then_some(snapshot.saved_at),
        &snapshot.session,
        &snapshot.goal,
        &snapshot.body,
        &snapshot.git,
        &snapshot.crons,
    ));
    distrust(&mut snapshot.git, worktree);
    snapshot.body.paths_to_keep.truncate(PATHS);
    snapshot.body.paths_to_keep.retain_mut(|kept| confine(&mut kept.path, worktree));
    let left_out = distrust_places(&mut snapshot.kept, worktree) + distrust_places(&mut snapshot.edited, worktree);
    if left_out > 0 {
        let why = format!("{} outside the worktree, or past the first {PATHS}", count(left_out, "path"));
        snapshot.body.keep_unknown("left out on import", why.into());
    }
    let (session, chat) = (line(&snapshot.session, 200), line(&snapshot.chat, 40));
    snapshot = Snapshot {
        kind: SnapshotKind::Imported,
        worktree: String::new(),
        claims: Vec::new(),
        turns: turns.len() as u32,
        session,
        chat,
        ..snapshot
    };

    let marked = hub.store.get::<String>(&mark);
    let known = hub.with(|state| {
        let exported_here = state
            .listing(&snapshot.token)
            .filter(|own| own.view.saved_at == snapshot.saved_at)
            .map(|own| own.view.token.clone());
        exported_here.or(marked.clone().filter(|token| found || state.listing(token).is_some()))
    });
    if let Some(token) = known.as_ref().filter(|_| marked.is_none()) {
        hub.store.put(mark.clone(), token);
    }
    let new = known.is_none();
    if new {
        // A time in the future would keep it the newest.
        snapshot.saved_at = snapshot.saved_at.min(Time::now());
        hub.with(|state| {
            snapshot.parent.take_if(|parent| {
                state.listing(parent).is_none_or(|listing| listing.view.kind != SnapshotKind::Imported)
            });
            if !is_name(&snapshot.token) || state.listing(&snapshot.token).is_some() {
                snapshot.token = state.free_token(&snapshot);
            }
        });
        Copies::of_saves(&hub.project).write(&snapshot.token, &snapshot)?;
        for (number, mut turn) in (1..).zip(turns) {
            redact::record(&mut turn);
            hub.store.put(turn_key(&turns::owner(&snapshot), number), &turn);
        }
        hub.store.put(mark, &snapshot.token);
        hub.with(|state| state.add_snapshot(&snapshot, false));
    }
    Ok(Imported { preview: snapshot.headline(), id: known.unwrap_or(snapshot.token), kind: "snapshot".into(), new })
}

fn import_checkpoint(hub: &Hub, worktree: &str, mut checkpoint: Checkpoint, found: bool) -> Result<Imported> {
    redact::record(&mut checkpoint);
    // Names may repeat, so with no id it takes more to tell two apart.
    let rest = checkpoint.id.is_empty().then_some((&checkpoint.summary, &checkpoint.notes, &checkpoint.git));
    let mark = mark_key(&(&checkpoint.id, &checkpoint.name, rest));
    distrust(&mut checkpoint.git, worktree);
    let known = hub.store.get::<String>(&mark).filter(|id| found || checkpoint::exists(hub, id));
    let new = known.is_none();
    if new {
        let usable = is_name(&checkpoint.id) && !checkpoint::exists(hub, &checkpoint.id);
        let id = if usable { checkpoint.id.clone() } else { checkpoint::new_id() };
        let created_at = checkpoint.created_at.min(Time::now());
        checkpoint = Checkpoint {
            id,
            created_at,
            worktree: worktree.to_owned(),
            files: None,
            token: None,
            undo: None,
            ..checkpoint
        };
        checkpoint::record(hub, &checkpoint, None)?;
        hub.store.put(mark, &checkpoint.id);
    }
    Ok(Imported {
        preview: line(&checkpoint.name, 100),
        id: known.unwrap_or(checkpoint.id),
        kind: "checkpoint".into(),
        new,
    })
}
