//! Saving: the journal, the model's words and the disk become one snapshot.

use super::{edits, files, places};
use crate::hub::{Hub, lock};
use crate::state::{ANONYMOUS, snapshot_key};
use crate::store::copies::Copies;
use jkz_git::{Git, Status};
use jkz_proto::Result;
use jkz_proto::body::Draft;
use jkz_proto::event::File;
use jkz_proto::files::{inside, path_text, text_path};
use jkz_proto::record::{Anchor, GitState, Kept, Snapshot, SnapshotKind, Uncommitted};
use jkz_proto::request::{AfterSave, Caller};
use jkz_proto::view::Saved;

const LISTED_FILES: usize = 200;
const KEPT_PATHS: usize = 100;

/// The git state of a status, without the files' hashes.
pub fn git_state(status: &Status) -> GitState {
    let listed = status.dirty.iter().take(LISTED_FILES).map(|dirty| Uncommitted {
        path: dirty.path.clone(),
        status: dirty.code.clone(),
        sha256: None,
    });
    let (branch, commit) = (status.head.branch.clone(), status.head.commit.clone());
    GitState { branch, commit, uncommitted: listed.collect(), more: status.dirty.len().saturating_sub(LISTED_FILES) }
}

pub fn with_hashes(mut git: GitState, worktree: &str) -> GitState {
    git.uncommitted.iter_mut().for_each(|file| file.sha256 = places::sha256_of(worktree, &file.path));
    git
}

fn hashed_git_state(worktree: &str) -> Option<GitState> {
    // The reasoning matters most: a repository that git cannot read does not stop a save.
    Some(with_hashes(git_state(&Git::at(worktree)?.status().inspect_err(|cause| crate::log(cause)).ok()?), worktree))
}

pub fn save(hub: &Hub, caller: &Caller, mut draft: Draft, then: AfterSave) -> Result<Saved> {
    draft.body.redact();
    let worktree = &caller.worktree;
    let (kept, git) = std::thread::scope(|scope| {
        let keeping = scope.spawn(|| keep_paths(&mut draft, caller));
        let git = hashed_git_state(worktree);
        (keeping.join().unwrap_or_default(), git)
    });
    drop(edits::tracker(hub));

    let _saving = lock(&hub.saving);
    let (mut snapshot, reusable) = hub.with(|state| {
        let session = state.enrol(caller)?;
        let mut snapshot = state.draft_snapshot(&session, worktree, draft, SnapshotKind::Saved);
        snapshot.git = git;
        snapshot.token = state.free_token(&snapshot);
        let reusable = if then == AfterSave::Stay { None } else { state.reusable_save(&snapshot) };
        Ok((snapshot, reusable))
    })?;
    let reused = reusable.is_some();
    match reusable {
        Some(last) => snapshot = last,
        None => {
            snapshot.kept = if kept.is_empty() { refreshed(&snapshot.kept, worktree) } else { kept };
            // Once the copy is on disk the save is safe: a start puts it back if the store has lost it.
            Copies::of_saves(&hub.project).write(&snapshot.token, &snapshot)?;
            hub.with(|state| state.add_snapshot(&snapshot, true));
        }
    }
    let exiting = then != AfterSave::Stay && hub.with(|state| state.quit(&snapshot.session, then == AfterSave::Exit));
    if then != AfterSave::Stay {
        hub.commit().unwrap_or_else(crate::log);
    }
    Ok(Saved {
        reused,
        exiting,
        anonymous: snapshot.session == ANONYMOUS,
        branches: hub.with(|state| state.branches()),
        snapshot,
    })
}

/// Records the places that the draft names, and makes its paths relative to the worktree.
fn keep_paths(draft: &mut Draft, caller: &Caller) -> Vec<Kept> {
    let top = text_path(&caller.worktree);
    let keep = |wanted: &mut jkz_proto::body::KeptPath| {
        let from_cwd = text_path(&caller.cwd).join(&wanted.path);
        let file = [top.join(&wanted.path), from_cwd]
            .into_iter()
            .filter_map(|file| inside(&top, file))
            .min_by_key(|file| !file.exists());
        if let Some(relative) = file.as_ref().and_then(|file| file.strip_prefix(&top).ok()) {
            wanted.path = path_text(relative);
        }
        match places::read(&[&caller.worktree], &wanted.path) {
            Some((_, _, Ok(bytes))) => places::record(&wanted.path, &bytes, &wanted.lines, &wanted.symbols),
            _ => Kept::unverified(wanted),
        }
    };
    draft.body.paths_to_keep.iter_mut().take(KEPT_PATHS).map(keep).collect()
}

/// Places that an earlier save kept, recorded again where they are now.
fn refreshed(earlier: &[Kept], worktree: &str) -> Vec<Kept> {
    let refresh = |kept: &Kept| {
        let Some((_, _, Ok(bytes))) = places::read(&[worktree], &kept.path) else { return kept.clone() };
        let (named, plain): (Vec<Anchor>, Vec<Anchor>) =
            kept.anchors.iter().cloned().partition(|anchor| anchor.symbol.is_some());
        let lines = places::resolve(&Kept { anchors: plain, ..kept.clone() }, &[worktree], false).lines;
        places::record(
            &kept.path,
            &bytes,
            &lines,
            &named.into_iter().filter_map(|anchor| anchor.symbol).collect::<Vec<_>>(),
        )
    };
    earlier.iter().map(refresh).collect()
}

/// Adds the files' state to the automatic snapshots that were made without it.
pub fn finish_snapshots(hub: &Hub) {
    if hub.with(|state| state.unfinished.is_empty()) {
        return;
    }
    let _saving = lock(&hub.saving);
    while let Some((token, snapshot)) =
        hub.with(|state| state.unfinished.first().map(|token| (token.clone(), state.snapshot(token))))
    {
        let finished = snapshot.map(|snapshot| with_files(hub, snapshot));
        hub.with(|state| {
            state.unfinished.remove(&token);
            if let Some(snapshot) = finished.filter(|_| state.listing(&token).is_some()) {
                state.store.put(snapshot_key(&token), &snapshot);
            }
        });
    }
}

pub(super) fn with_files(hub: &Hub, mut snapshot: Snapshot) -> Snapshot {
    drop(edits::tracker(hub));
    // Edits that were still queued as the chat ended have their lines by now.
    let journaled = hub.with(|state| state.journal(&snapshot.session).edited.clone());
    for (_, kept) in journaled.into_iter().filter(|(worktree, _)| *worktree == snapshot.worktree) {
        snapshot.edited.iter_mut().filter(|known| known.path == kept.path).for_each(|known| known.clone_from(&kept));
    }
    let Some(now) = hashed_git_state(&snapshot.worktree) else { return snapshot };
    let mut git = snapshot.git.take().unwrap_or_default();
    // The disk speaks for the chat only where it has not changed since. Elsewhere the journal does, or the last save.
    let changed_since = |path: &str| files::changed_at(&File::new(&snapshot.worktree, path)).time() > snapshot.saved_at;
    let edited = snapshot.edited.iter().filter(|kept| kept.sha256.is_some());
    let journaled =
        edited.map(|kept| Uncommitted { path: kept.path.clone(), status: " M".into(), sha256: kept.sha256.clone() });
    let recorded = journaled.chain(std::mem::take(&mut git.uncommitted)).filter(|file| changed_since(&file.path));
    git.uncommitted = now.uncommitted.into_iter().filter(|file| !changed_since(&file.path)).chain(recorded).collect();
    git.uncommitted.sort_by(|one, other| one.path.cmp(&other.path));
    git.uncommitted.dedup_by(|later, first| later.path == first.path);
    git.more = now.more;
    Snapshot { git: Some(git), ..snapshot }
}

/// Puts back every save that has a copy but is not in the store.
pub fn restore_copies(hub: &Hub) -> usize {
    let copies = Copies::of_saves(&hub.project);
    let missing =
        hub.with(|state| copies.names().into_iter().filter(|token| state.listing(token).is_none()).collect::<Vec<_>>());
    let mut dated: Vec<_> =
        missing.into_iter().filter_map(|token| Some((copies.read::<Snapshot>(&token)?.saved_at, token))).collect();
    dated.sort();
    for snapshot in dated.iter().filter_map(|(_, token)| copies.read::<Snapshot>(token)) {
        hub.with(|state| state.add_snapshot(&snapshot, snapshot.kind == SnapshotKind::Saved));
    }
    dated.len()
}
