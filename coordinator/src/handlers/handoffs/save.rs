//! Saving: the journal, the model's words and the disk become one handoff.

use crate::hub::stored::stored;
use crate::hub::{Hub, RequestContext};
use crate::log::log;
use crate::model::caller::Caller;
use crate::model::handoffs::snapshot_key;
use crate::model::{drafting, lifecycle, reports};
use crate::record::git_state::{git_state, with_hashes};
use crate::record::{changes, places};
use crate::store::copies::Copies;
use crate::sync::lock;
use jkz_git::Git;
use jkz_proto::body::{Draft, KeptPath};
use jkz_proto::names::{path_text, text_path};
use jkz_proto::record::{Anchor, GitState, Kept, Snapshot, SnapshotKind, Uncommitted};
use jkz_proto::reply::Saved;
use jkz_proto::request::{AfterSave, Answer, Save};
use jkz_proto::{Result, Token, WorktreePath};
use jkz_system::files::inside;

const KEPT_PATHS: usize = 100;

impl Answer<Save> for RequestContext<'_> {
    fn answer(&self, Save { mut draft, then }: Save) -> Result<Saved> {
        let Self { hub, caller } = *self;
        let Caller {
            session, worktree, ..
        } = caller;
        jkz_system::redact::body(&mut draft.body);
        let (kept, git) = std::thread::scope(|scope| {
            let keeping = scope.spawn(|| keep_paths(&mut draft, caller));
            let git = hashed_git_state(worktree);
            (keeping.join().unwrap_or_default(), git)
        });
        changes::record_all(hub);

        let _saving = lock(&hub.saving);
        hub.recall(session);
        draft.retract.iter_mut().for_each(jkz_system::redact::text);
        let not_retracted =
            hub.with(|state| drafting::retract_tasks(state, session, &draft.retract));
        let (token, mut snapshot, reused) = hub.with(|state| -> Result<_> {
            lifecycle::enrol(state, caller)?;
            let mut snapshot = Snapshot {
                git,
                ..drafting::draft(state, session, worktree, *draft, SnapshotKind::Saved)
            };
            if then != AfterSave::Stay
                && let Some((token, last)) = drafting::reusable_save(state, session, &snapshot)
            {
                return Ok((token, last, true));
            }
            Ok((state.handoffs.give_token(&mut snapshot), snapshot, false))
        })?;
        if !reused {
            snapshot.kept = if kept.is_empty() {
                refreshed(&snapshot.kept, worktree)
            } else {
                kept
            };
            // Once the copy is on disk the save is safe: a start puts it back if the store has lost it.
            Copies::of_saves(&hub.project).write(token.as_str(), &snapshot)?;
            hub.recall(session);
            hub.with(|state| drafting::store(state, &token, &snapshot, true));
        }
        let mut exiting = false;
        if then != AfterSave::Stay {
            exiting = hub.with(|state| lifecycle::quit(state, session, then == AfterSave::Exit));
            hub.commit().unwrap_or_else(log);
        }
        let branches = hub.with(|state| reports::branches(state));
        Ok(Saved {
            token,
            snapshot,
            reused,
            anonymous: session.is_anonymous(),
            branches,
            exiting,
            parked: hub.with(|state| reports::parked_by(state, session)),
            on_branches: hub.with(|state| reports::on_branches(state, session)),
            not_retracted,
        })
    }
}

fn hashed_git_state(worktree: &WorktreePath) -> Option<GitState> {
    // The reasoning matters most: a repository that git cannot read does not stop a save.
    let status = Git::at(worktree.as_str())?
        .status()
        .inspect_err(|cause| log(cause))
        .ok()?;
    Some(with_hashes(git_state(&status), worktree))
}

/// Records the places that the draft names, and makes its paths relative to the worktree.
fn keep_paths(draft: &mut Draft, caller: &Caller) -> Vec<Kept> {
    let top = caller.worktree.on_disk();
    let keep = |wanted: &mut KeptPath| {
        let meanings = [
            top.join(&wanted.path),
            text_path(&caller.cwd).join(&wanted.path),
        ];
        let file = meanings
            .into_iter()
            .filter_map(|file| inside(&top, file))
            .min_by_key(|file| !file.exists());
        if let Some(relative) = file.as_ref().and_then(|file| file.strip_prefix(&top).ok()) {
            wanted.path = path_text(relative);
        }
        match places::read(&caller.worktree, &wanted.path) {
            Some(bytes) => places::record(&wanted.path, &bytes, &wanted.lines, &wanted.symbols),
            None => Kept::unverified(wanted),
        }
    };
    draft
        .body
        .paths_to_keep
        .iter_mut()
        .take(KEPT_PATHS)
        .map(keep)
        .collect()
}

/// Places that an earlier save kept, recorded again where they are now.
fn refreshed(earlier: &[Kept], worktree: &WorktreePath) -> Vec<Kept> {
    let refresh = |kept: &Kept| {
        let Some(bytes) = places::read(worktree, &kept.path) else {
            return kept.clone();
        };
        let (named, plain): (Vec<Anchor>, Vec<Anchor>) = kept
            .anchors
            .iter()
            .cloned()
            .partition(|anchor| anchor.symbol.is_some());
        let lines = places::resolve(
            &Kept {
                anchors: plain,
                ..kept.clone()
            },
            worktree,
            None,
            false,
        )
        .lines;
        let symbols: Vec<String> = named
            .into_iter()
            .filter_map(|anchor| anchor.symbol)
            .collect();
        places::record(&kept.path, &bytes, &lines, &symbols)
    };
    earlier.iter().map(refresh).collect()
}

/// Adds the files' state to the automatic handoffs that were made without it.
pub fn finish_automatic(hub: &Hub) {
    let next = || hub.with(|state| state.handoffs.first_unfinished());
    if next().is_none() {
        return;
    }
    let _saving = lock(&hub.saving);
    while let Some(token) = next() {
        let mut snapshot = stored(hub, &token).ok();
        if let Some(snapshot) = &mut snapshot {
            add_files(hub, snapshot);
        }
        hub.with(|state| {
            if state.handoffs.note_finished(&token)
                && let Some(snapshot) = &snapshot
            {
                state.outbox.put(snapshot_key(&token), snapshot);
            }
        });
    }
}

pub(super) fn add_files(hub: &Hub, snapshot: &mut Snapshot) {
    let (Some(session), Some(worktree)) = (&snapshot.session, &snapshot.worktree) else {
        return;
    };
    // Edits that were still queued as the chat ended have their lines after this.
    changes::record_all(hub);
    hub.recall(session);
    for journaled in hub.with(|state| state.journals.get(session).edited_in(worktree)) {
        if let Some(known) = snapshot
            .edited
            .iter_mut()
            .find(|known| known.path == journaled.path)
        {
            *known = journaled;
        }
    }
    let Some(now) = hashed_git_state(worktree) else {
        return;
    };
    let mut git = snapshot.git.take().unwrap_or_default();
    // The disk speaks for the chat only where it has not changed since. Elsewhere the journal does, or the last save.
    let has_changed =
        |file: &Uncommitted| places::changed_at(worktree, &file.path) > snapshot.saved_at;
    let was_committed = |file: &Uncommitted| {
        let committed = hash_in_commit(hub, worktree, git.commit.as_deref(), &file.path);
        committed.is_some() && committed == file.sha256
    };
    let hashed = snapshot.edited.iter().filter(|kept| kept.sha256.is_some());
    let journaled = hashed.map(|kept| Uncommitted {
        path: kept.path.clone(),
        status: " M".into(),
        sha256: kept.sha256.clone(),
    });
    let recorded = journaled
        .chain(std::mem::take(&mut git.uncommitted))
        .filter(has_changed)
        .filter(|file| !was_committed(file));
    git.uncommitted = now
        .uncommitted
        .into_iter()
        .filter(|file| !has_changed(file))
        .chain(recorded)
        .collect();
    git.uncommitted
        .sort_by(|one, other| one.path.cmp(&other.path));
    git.uncommitted
        .dedup_by(|later, first| later.path == first.path);
    git.more = now.more;
    snapshot.git = Some(git);
}

fn hash_in_commit(
    hub: &Hub,
    worktree: &WorktreePath,
    commit: Option<&str>,
    path: &str,
) -> Option<String> {
    let reader = hub.reader(worktree)?;
    let entry = reader.entry(commit?, path).ok()??;
    Some(places::sha256(&reader.checked_out(&entry).ok()?))
}

/// Puts back every save that has a copy but is not in the store. Returns how many there were.
pub fn restore_copies(hub: &Hub) -> usize {
    let copies = Copies::of_saves(&hub.project);
    let mut missing: Vec<Token> = copies
        .names()
        .into_iter()
        .filter_map(|name| Token::try_from(name).ok())
        .collect();
    hub.with(|state| missing.retain(|token| state.handoffs.listing(token).is_none()));
    // They are read twice, so that they need not all be in memory at once.
    let read = |token: &Token| copies.read::<Snapshot>(token.as_str());
    let mut dated: Vec<_> = missing
        .into_iter()
        .filter_map(|token| Some((read(&token)?.saved_at, token)))
        .collect();
    dated.sort();
    for (_, token) in &dated {
        let Some(snapshot) = read(token) else {
            continue;
        };
        if let Some(session) = &snapshot.session {
            hub.recall(session);
        }
        hub.with(|state| {
            drafting::store(
                state,
                token,
                &snapshot,
                snapshot.kind == SnapshotKind::Saved,
            )
        });
    }
    dated.len()
}
