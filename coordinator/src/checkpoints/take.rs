//! Taking, listing and removing checkpoints.

use crate::caller::Caller;
use crate::flows::{drafting, lifecycle, retention};
use crate::handoffs::save::{git_state, with_hashes};
use crate::hub::{Asked, Hub};
use crate::store::copies::Copies;
use crate::sync::lock;
use jkz_git::{Capture, Entry, Form, Git, disk, mode};
use jkz_proto::body::Draft;
use jkz_proto::files::{path_text, text_path};
use jkz_proto::limits::NAME_BYTES;
use jkz_proto::record::{Checkpoint, Snapshot, SnapshotKind, Trees};
use jkz_proto::request::{Answer, Checkpoints, Fork, TakeCheckpoint};
use jkz_proto::text::{line, slug};
use jkz_proto::view::Happening;
use jkz_proto::{Refusal, Result, SessionId, Time, WorktreePath, redact};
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

impl Answer<TakeCheckpoint> for Asked<'_> {
    fn answer(&self, request: TakeCheckpoint) -> Result<Checkpoint> {
        take(self.hub, self.caller, request, false)
    }
}

impl Answer<Checkpoints> for Asked<'_> {
    fn answer(&self, _: Checkpoints) -> Result<Vec<Checkpoint>> {
        list(self.hub)
    }
}

impl Answer<Fork> for Asked<'_> {
    fn answer(&self, Fork { worktree }: Fork) -> Result<Checkpoint> {
        let request = TakeCheckpoint {
            name: Some(stamped("fork-point")),
            summary: None,
            notes: None,
        };
        let point = take(self.hub, self.caller, request, true)?;
        if let Some(token) = point.token.clone() {
            self.hub
                .with(|state| state.handoffs.hand_to(worktree, token));
        }
        self.hub.commit()?;
        Ok(point)
    }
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
fn hold(git: &Git, capture: &Capture, checkpoint: &mut Checkpoint) -> Result<()> {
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
        ("work", mode::TREE, Some(&trees.work)),
        ("staged", mode::TREE, Some(&trees.staged)),
        (
            "after",
            mode::TREE,
            checkpoint
                .undo
                .as_ref()
                .and_then(|undo| undo.after.as_ref()),
        ),
        ("ignored", mode::FILE, trees.ignored.as_ref()),
        ("filtered", mode::FILE, trees.filtered.as_ref()),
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

/// The checkpoint that a chat or a person asks for, with a handoff of the chat.
fn take(
    hub: &Hub,
    caller: &Caller,
    request: TakeCheckpoint,
    automatic: bool,
) -> Result<Checkpoint> {
    let Caller {
        session, worktree, ..
    } = caller;
    let [name, summary, notes] =
        [request.name, request.summary, request.notes].map(Option::unwrap_or_default);
    if name.trim().len() > NAME_BYTES {
        return Err(Refusal::CheckpointNameTooLong.into());
    }
    let mut draft = Draft::read(serde_json::json!({ "summary": summary, "note": notes }))?;
    draft.body.redact();
    hub.with(|state| lifecycle::enrol(state, caller))?;
    let mut checkpoint = Checkpoint {
        automatic,
        summary: draft.body.summary.clone(),
        notes: draft.body.note.clone(),
        directory: text_path(&caller.cwd)
            .strip_prefix(worktree.on_disk())
            .map(path_text)
            .unwrap_or_default(),
        ..blank(hub, session, worktree, line(&name, NAME_BYTES))
    };
    redact::text(&mut checkpoint.name);
    if let Some(git) = Git::at(worktree.as_str()) {
        hold(&git, &git.capture(Form::Raw, &[])?, &mut checkpoint)?;
    }

    let git = checkpoint.git.clone().map(|git| with_hashes(git, worktree));
    let _saving = lock(&hub.saving);
    hub.recall(session);
    let snapshot = hub.with(|state| {
        let mut snapshot = Snapshot {
            git,
            ..drafting::draft(state, session, worktree, draft, SnapshotKind::Checkpoint)
        };
        checkpoint.token = Some(state.handoffs.give_token(&mut snapshot));
        if checkpoint.summary.is_empty() {
            checkpoint.summary = state.chats.chat_ref(session).description;
        }
        snapshot
    });
    if checkpoint.name.is_empty() {
        checkpoint.name = name_from_content(&checkpoint).unwrap_or_else(|| stamped("checkpoint"));
    }
    record(hub, &checkpoint, Some(snapshot))?;
    Ok(checkpoint)
}

fn name_from_content(checkpoint: &Checkpoint) -> Option<String> {
    let files = checkpoint
        .git
        .iter()
        .flat_map(|git| &git.uncommitted)
        .map(|file| &file.path);
    let texts = [&checkpoint.summary, &checkpoint.notes]
        .into_iter()
        .chain(files);
    texts
        .map(|text| slug(text, 4))
        .find(|name| !name.is_empty())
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
