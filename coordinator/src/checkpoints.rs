//! Taking, listing and removing checkpoints.

use crate::hub::Hub;
use crate::model::{drafting, retention};
use crate::record::git_state::git_state;
use crate::store::copies::Copies;
use jkz_git::{Capture, Entry, Git, disk};
use jkz_proto::record::{Checkpoint, Snapshot, Trees};
use jkz_proto::reply::Happening;
use jkz_proto::{FileMode, Result, SessionId, Time, WorktreePath};
use serde::{Deserialize, Serialize};
use std::os::unix::fs::MetadataExt;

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

/// Puts the captured files under refs, and into the checkpoint.
pub fn hold(git: &Git, capture: &Capture, checkpoint: &mut Checkpoint) -> Result<()> {
    let is_private = |path: &&String| {
        disk::inspect(&git.top, path)
            .is_some_and(|found| found.is_file() && found.mode() & 0o077 == 0)
    };
    let trees = Trees {
        work: capture.work.clone(),
        staged: capture.staged.clone(),
        left_out: capture.left_out.clone(),
        private: capture
            .status
            .dirty
            .iter()
            .map(|dirty| &dirty.path)
            .filter(is_private)
            .cloned()
            .collect(),
        ignored: git.store_list(&capture.status.ignored)?,
        filtered: git.store_list(&capture.filtered)?,
        bytes: capture.bytes,
    };
    let parts = [
        ("work", FileMode::Tree, Some(&trees.work)),
        ("staged", FileMode::Tree, Some(&trees.staged)),
        (
            "after",
            FileMode::Tree,
            checkpoint
                .undo
                .as_ref()
                .and_then(|undo| undo.after.as_ref()),
        ),
        ("ignored", FileMode::File, trees.ignored.as_ref()),
        ("filtered", FileMode::File, trees.filtered.as_ref()),
    ];
    let entries: Vec<Entry> = parts
        .into_iter()
        .filter_map(|(path, mode, id)| {
            Some(Entry {
                path: path.into(),
                mode,
                id: id?.clone(),
            })
        })
        .collect();
    // A ref to a tree stays out of `git log --all`. The commit needs its own, to outlive a rebase.
    let [files, commit] = ref_names(&checkpoint.id);
    git.pin(&[
        (files, Some(&git.make_tree(&entries)?)),
        (commit, capture.status.head.commit.as_deref()),
    ])?;
    checkpoint.git = Some(git_state(&capture.status));
    checkpoint.files = Some(trees);
    Ok(())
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

/// Records a capture as an automatic checkpoint, which has no handoff.
pub fn automatic(
    hub: &Hub,
    git: &Git,
    capture: &Capture,
    mut checkpoint: Checkpoint,
) -> Result<Checkpoint> {
    hold(git, capture, &mut checkpoint)?;
    record(hub, &checkpoint, None)?;
    Ok(checkpoint)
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
    own.as_ref().or(git).map_or(Ok(()), |git| {
        git.pin(&ref_names(&checkpoint.id).map(|name| (name, None)))
    })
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
