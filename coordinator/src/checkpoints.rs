//! Taking, listing and removing checkpoints.

use crate::hub::Hub;
use crate::model::ownership::Owners;
use crate::model::table::encode;
use crate::model::{drafting, retention};
use crate::record::git_state::git_state;
use crate::store::copies::Copies;
use crate::store::peek;
use jkz_git::{Capture, Entry, Form, Git, Reader, disk};
use jkz_proto::record::{Checkpoint, Snapshot, Submodule, Trees};
use jkz_proto::reply::Happening;
use jkz_proto::text::slug;
use jkz_proto::{FileMode, RepoPath, Result, SessionId, Time, WorktreePath};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const PREFIX: &str = "checkpoint/";

#[derive(Serialize, Deserialize)]
struct Row {
    sequence: u64,
    checkpoint: Checkpoint,
}

/// What the second copy holds.
#[derive(Serialize, Deserialize)]
struct Record {
    checkpoint: Checkpoint,
    snapshot: Option<Snapshot>,
}

pub fn new_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}

pub fn exists(hub: &Hub, id: &str) -> bool {
    hub.store.has(&format!("{PREFIX}{id}"))
}

pub fn find(hub: &Hub, id: &str) -> Option<Checkpoint> {
    hub.store
        .get(&format!("{PREFIX}{id}"))
        .map(|row: Row| row.checkpoint)
}

/// A checkpoint that has its context and, as yet, no files.
pub fn blank(hub: &Hub, session: &SessionId, worktree: &WorktreePath, name: String) -> Checkpoint {
    let (chat, issues) = hub.with(|state| {
        (
            state.chats.name_of(session),
            state.claims.issues_of(session),
        )
    });
    Checkpoint {
        id: new_id(),
        name,
        created_at: Time::now(),
        automatic: true,
        session: Some(session.clone()),
        chat: Some(chat),
        worktree: Some(worktree.clone()),
        issues,
        ..Checkpoint::default()
    }
}

/// Captures the worktree's files and those of its submodules, and puts them into the checkpoint.
pub fn capture(hub: &Hub, git: &Git, checkpoint: &mut Checkpoint) -> Result<()> {
    for (folder, inner) in git.submodules() {
        let capture = inner.capture(Form::Raw, &[])?;
        let files = hold(hub, &inner, &capture, &checkpoint.id, None)?;
        let submodule = Submodule {
            commit: capture.status.head.commit,
            files,
        };
        checkpoint
            .submodules
            .insert(RepoPath::try_from(folder)?, submodule);
    }
    let capture = git.capture(Form::Raw, &[])?;
    checkpoint.files = Some(hold(hub, git, &capture, &checkpoint.id, None)?);
    checkpoint.git = Some(git_state(&capture.status));
    Ok(())
}

/// Records a checkpoint of one repository that an operation is about to change. It keeps the tree `blobs` too.
pub fn before_operation(
    hub: &Hub,
    git: &Git,
    mut checkpoint: Checkpoint,
    blobs: &str,
) -> Result<()> {
    // What the operation writes counts even if git ignores it.
    let paths = checkpoint.undo.as_ref().map_or(&[][..], |undo| &undo.paths);
    let capture = git.capture(Form::Raw, paths)?;
    checkpoint.files = Some(hold(hub, git, &capture, &checkpoint.id, Some(blobs))?);
    checkpoint.git = Some(git_state(&capture.status));
    record(hub, &checkpoint, None)
}

/// Puts the captured files under the refs of the checkpoint `id`.
fn hold(hub: &Hub, git: &Git, capture: &Capture, id: &str, blobs: Option<&str>) -> Result<Trees> {
    let is_private = |path: &&String| disk::is_private(&git.top, path);
    let changed = capture.status.dirty.iter().map(|dirty| &dirty.path);
    let trees = Trees {
        work: capture.work.clone(),
        staged: capture.staged.clone(),
        left_out: capture.left_out.clone(),
        private: changed.filter(is_private).cloned().collect(),
        ignored: git.store_list(&capture.status.ignored)?,
        filtered: git.store_list(&capture.filtered)?,
        bytes: capture.bytes,
        owners: store_owners(hub, git)?,
    };
    let parts = [
        ("work", FileMode::Tree, Some(trees.work.as_str())),
        ("staged", FileMode::Tree, Some(trees.staged.as_str())),
        ("operation", FileMode::Tree, blobs),
        ("ignored", FileMode::File, trees.ignored.as_deref()),
        ("filtered", FileMode::File, trees.filtered.as_deref()),
        ("owners", FileMode::File, trees.owners.as_deref()),
    ];
    let entries: Vec<Entry> = parts
        .into_iter()
        .filter_map(|(path, mode, id)| {
            Some(Entry {
                path: path.into(),
                mode,
                id: id?.into(),
            })
        })
        .collect();
    // A ref to a tree stays out of `git log --all`. The commit needs its own, to outlive a rebase.
    let [files, commit] = ref_names(id);
    git.pin(&[
        (files, Some(&git.make_tree(&entries)?)),
        (commit, capture.status.head.commit.as_deref()),
    ])?;
    Ok(trees)
}

/// Stores whose the changes in the worktree are, as far as the record has them.
fn store_owners(hub: &Hub, git: &Git) -> Result<Option<String>> {
    let worktree = WorktreePath::of(&git.top);
    let owners: BTreeMap<RepoPath, Owners> = hub.with(|state| {
        let changed = state
            .ownership
            .ledgers
            .in_worktree(&worktree)
            .filter(|(_, ledger)| !ledger.shares.is_empty());
        changed
            .map(|(file, ledger)| (file.path.clone(), Owners::of(ledger)))
            .collect()
    });
    if owners.is_empty() {
        return Ok(None);
    }
    hub.require_reader(&worktree)?
        .store(&encode(&owners))
        .map(Some)
}

/// Whose the changes were when these files were captured. A file that is not named had none, or the record lacked them.
pub fn owners_in(reader: &Reader, trees: &Trees) -> BTreeMap<RepoPath, Owners> {
    let stored = trees.owners.as_ref().and_then(|id| reader.blob(id).ok());
    stored
        .and_then(|bytes| peek("a checkpoint's owners", &bytes))
        .unwrap_or_default()
}

fn ref_names(id: &str) -> [String; 2] {
    [format!("checkpoints/{id}"), format!("commits/{id}")]
}

/// Makes the checkpoint durable.
pub fn record(hub: &Hub, checkpoint: &Checkpoint, snapshot: Option<Snapshot>) -> Result<()> {
    let copy = Record {
        checkpoint: checkpoint.clone(),
        snapshot,
    };
    Copies::of_checkpoints(&hub.project).write(&checkpoint.id, &copy)?;
    enter(hub, copy);
    Ok(())
}

fn enter(
    hub: &Hub,
    Record {
        checkpoint,
        snapshot,
    }: Record,
) {
    hub.with(|state| {
        if let (Some(token), Some(snapshot)) = (&checkpoint.token, &snapshot) {
            drafting::store(state, token, snapshot, false);
        }
        if let Some(session) = &checkpoint.session {
            state.announce(Happening::Checkpoint, session, &checkpoint.name);
        }
        let key = format!("{PREFIX}{}", checkpoint.id);
        state.outbox.put(
            key,
            &Row {
                sequence: state.checkpoints.next_sequence(),
                checkpoint,
            },
        );
    });
}

/// `name` with the time of day behind it.
pub fn stamped(name: &str) -> String {
    format!("{name}-{}", Time::now().local().format("%H%M%S"))
}

/// Newest first.
pub fn list(hub: &Hub) -> Result<Vec<Checkpoint>> {
    let mut rows: Vec<Row> = hub
        .store
        .all(PREFIX)?
        .into_iter()
        .map(|(_, row)| row)
        .collect();
    // Imports are as old as they say, and older than anything made here.
    rows.sort_by_key(
        |Row {
             sequence,
             checkpoint,
         }| {
            std::cmp::Reverse(if checkpoint.source.is_some() {
                (0, checkpoint.created_at)
            } else {
                (*sequence, Time(0))
            })
        },
    );
    Ok(rows.into_iter().map(|row| row.checkpoint).collect())
}

pub fn remove(hub: &Hub, git: Option<&Git>, checkpoint: &Checkpoint) -> Result<()> {
    Copies::of_checkpoints(&hub.project).remove(&checkpoint.id)?;
    hub.store.delete(format!("{PREFIX}{}", checkpoint.id));
    if let Some(token) = &checkpoint.token {
        hub.with(|state| retention::forget_handoff(state, token));
    }
    // The record goes first: a ref without one is harmless, and the reverse is not.
    hub.commit()?;
    // One that was taken in a submodule has its refs there.
    let own = checkpoint
        .worktree
        .as_ref()
        .and_then(|worktree| Git::at(worktree.as_str()));
    let Some(git) = own.as_ref().or(git) else {
        return Ok(());
    };
    let unpin = |git: &Git| git.pin(&ref_names(&checkpoint.id).map(|name| (name, None)));
    for (folder, inner) in git.submodules() {
        if checkpoint
            .submodules
            .keys()
            .any(|known| known.as_str() == folder)
        {
            unpin(&inner)?;
        }
    }
    unpin(git)
}

/// Leaves these checkpoints their files, and takes their handoffs and all that describes them.
pub fn forget_words(hub: &Hub, is_meant: impl Fn(&Checkpoint) -> bool) -> Result<()> {
    for (id, mut row) in hub.store.all::<Row>(PREFIX)? {
        let checkpoint = &mut row.checkpoint;
        if !is_meant(checkpoint) {
            continue;
        }
        if [&checkpoint.summary, &checkpoint.notes]
            .iter()
            .any(|words| slug(words, 4) == checkpoint.name)
        {
            checkpoint.name = format!("checkpoint-{id}");
        }
        checkpoint.summary.clear();
        checkpoint.notes.clear();
        checkpoint.token = None;
        Copies::of_checkpoints(&hub.project).write(
            &id,
            &Record {
                checkpoint: checkpoint.clone(),
                snapshot: None,
            },
        )?;
        hub.store.put(format!("{PREFIX}{id}"), &row);
    }
    Ok(())
}

/// Puts back every checkpoint that has a copy but is not in the store.
pub fn restore_copies(hub: &Hub) -> usize {
    let copies = Copies::of_checkpoints(&hub.project);
    let mut missing: Vec<Record> = copies
        .names()
        .iter()
        .filter(|id| !exists(hub, id))
        .filter_map(|id| copies.read(id))
        .collect();
    missing.sort_by_key(|copy| copy.checkpoint.created_at);
    let count = missing.len();
    for copy in missing {
        enter(hub, copy);
    }
    count
}
