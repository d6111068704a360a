//! Taking, listing, finding and removing checkpoints.

use super::save::git_state;
use crate::hub::{Hub, lock};
use crate::store::copies::Copies;
use jkz_git::{Capture, Entry, Form, Git, disk, mode};
use jkz_proto::body::{Body, Draft};
use jkz_proto::limits::NAME_BYTES;
use jkz_proto::record::{Checkpoint, Snapshot, SnapshotKind, Trees};
use jkz_proto::request::Caller;
use jkz_proto::text::{line, slug, some_of};
use jkz_proto::{Failure, Result, Time, redact};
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
    hub.store.get::<serde::de::IgnoredAny>(&format!("{PREFIX}{id}")).is_some()
}

/// A checkpoint that has its context and, as yet, no files.
pub fn blank(hub: &Hub, session: &str, worktree: &str, name: String) -> Checkpoint {
    let (chat, issues) = hub.with(|state| (state.name_of(session), state.issues_of(session)));
    let (session, worktree) = (session.to_owned(), worktree.to_owned());
    Checkpoint {
        id: new_id(),
        name,
        created_at: Time::now(),
        automatic: true,
        session,
        chat,
        worktree,
        issues,
        ..Checkpoint::default()
    }
}

/// Puts the captured files under refs, and into the checkpoint.
pub fn hold(git: &Git, capture: &Capture, checkpoint: &mut Checkpoint) -> Result<()> {
    let is_private = |path: &&String| {
        disk::inspect(&git.top, path).is_some_and(|found| found.is_file() && found.mode() & 0o077 == 0)
    };
    let trees = Trees {
        work: capture.work.clone(),
        staged: capture.staged.clone(),
        left_out: capture.left_out.clone(),
        private: capture.status.dirty.iter().map(|dirty| &dirty.path).filter(is_private).cloned().collect(),
        ignored: git.store_list(&capture.status.ignored)?,
        filtered: git.store_list(&capture.filtered)?,
        bytes: capture.bytes,
    };
    let parts = [
        ("work", mode::TREE, Some(&trees.work)),
        ("staged", mode::TREE, Some(&trees.staged)),
        ("ignored", mode::FILE, trees.ignored.as_ref()),
        ("filtered", mode::FILE, trees.filtered.as_ref()),
    ];
    let entries: Vec<Entry> = parts
        .into_iter()
        .filter_map(|(path, mode, id)| Some(Entry { path: path.into(), mode, id: id?.clone() }))
        .collect();
    // A ref to a tree stays out of `git log --all`. The commit needs its own, to outlive a rebase.
    let [files, commit] = ref_names(&checkpoint.id);
    git.pin(&[(files, Some(&git.make_tree(&entries)?)), (commit, capture.status.head.commit.as_deref())])?;
    (checkpoint.git, checkpoint.files) = (Some(git_state(&capture.status)), Some(trees));
    Ok(())
}

fn ref_names(id: &str) -> [String; 2] {
    [format!("checkpoints/{id}"), format!("commits/{id}")]
}

/// Makes the checkpoint durable.
pub fn record(hub: &Hub, checkpoint: &Checkpoint, snapshot: Option<Snapshot>) -> Result<()> {
    let copy = Record { checkpoint: checkpoint.clone(), snapshot };
    Copies::of_checkpoints(&hub.project).write(&checkpoint.id, &copy)?;
    enter(hub, copy);
    Ok(())
}

fn enter(hub: &Hub, Record { checkpoint, snapshot }: Record) {
    hub.with(|state| {
        snapshot.iter().for_each(|snapshot| state.add_snapshot(snapshot, false));
        state.announce("checkpoint", &checkpoint.session, &checkpoint.name);
        hub.store.put(format!("{PREFIX}{}", checkpoint.id), &Row { sequence: state.next_number(), checkpoint });
    });
}

/// Records a capture as an automatic checkpoint, which has no snapshot.
pub fn automatic(hub: &Hub, git: &Git, capture: &Capture, mut checkpoint: Checkpoint) -> Result<Checkpoint> {
    hold(git, capture, &mut checkpoint)?;
    record(hub, &checkpoint, None)?;
    Ok(checkpoint)
}

/// The checkpoint that a chat or a person asks for, with a snapshot of the chat.
pub fn take(
    hub: &Hub,
    caller: &Caller,
    [name, summary, notes]: [Option<String>; 3],
    automatic: bool,
) -> Result<Checkpoint> {
    let [name, summary, notes] = [name, summary, notes].map(|text| text.unwrap_or_default().trim().to_owned());
    if name.len() > NAME_BYTES {
        return Err(Failure::usage(format!("a checkpoint's name has at most {NAME_BYTES} bytes"))
            .hint("put the rest in --notes"));
    }
    let mut draft = Draft::read(serde_json::json!({ "summary": summary, "note": notes }))?;
    draft.body.redact();
    let Body { summary, note: notes, .. } = draft.body.clone();
    let session = hub.with(|state| state.enrol(caller))?;
    let mut checkpoint =
        Checkpoint { automatic, summary, notes, ..blank(hub, &session, &caller.worktree, line(&name, NAME_BYTES)) };
    redact::text(&mut checkpoint.name);
    checkpoint.directory =
        caller.cwd.strip_prefix(&caller.worktree).unwrap_or_default().trim_start_matches('/').to_owned();
    if let Some(git) = Git::at(&caller.worktree) {
        hold(&git, &git.capture(Form::Raw, &[])?, &mut checkpoint)?;
    }

    let git = checkpoint.git.clone().map(|git| super::save::with_hashes(git, &caller.worktree));
    let _saving = lock(&hub.saving);
    let (snapshot, doing) = hub.with(|state| {
        let snapshot =
            Snapshot { git, ..state.draft_snapshot(&session, &caller.worktree, draft, SnapshotKind::Checkpoint) };
        (Snapshot { token: state.free_token(&snapshot), ..snapshot }, state.chat_ref(&session).description)
    });
    if checkpoint.summary.is_empty() {
        checkpoint.summary = doing;
    }
    if checkpoint.name.is_empty() {
        let file = checkpoint.git.iter().flat_map(|git| &git.uncommitted).map(|file| file.path.as_str());
        let mut names =
            [checkpoint.summary.as_str(), &checkpoint.notes].into_iter().chain(file).map(|text| slug(text, 4));
        checkpoint.name = names.find(|name| !name.is_empty()).unwrap_or_else(|| stamped("checkpoint"));
    }
    checkpoint.token = Some(snapshot.token.clone());
    record(hub, &checkpoint, Some(snapshot))?;
    Ok(checkpoint)
}

/// `name` with the time of day behind it.
pub fn stamped(name: &str) -> String {
    format!("{name}-{}", Time::now().local().format("%H%M%S"))
}

/// Newest first.
pub fn list(hub: &Hub) -> Result<Vec<Checkpoint>> {
    let mut rows: Vec<Row> = hub.store.all::<Row>(PREFIX)?.into_values().collect();
    // Imports are as old as they say, and older than anything made here.
    rows.sort_by_key(|Row { sequence, checkpoint }| {
        std::cmp::Reverse(if checkpoint.source.is_some() { (0, checkpoint.created_at) } else { (*sequence, Time(0)) })
    });
    Ok(rows.into_iter().map(|row| row.checkpoint).collect())
}

/// Those of `all` that `word` means, newest first: by id, else by name, else by the start of an id.
pub fn matching(all: &[Checkpoint], word: &str) -> Result<Vec<Checkpoint>> {
    let word = line(word, NAME_BYTES);
    let with = |test: &dyn Fn(&Checkpoint) -> bool| {
        Some(all.iter().filter(|one| test(one)).cloned().collect::<Vec<_>>()).filter(|found| !found.is_empty())
    };
    let named = with(&|one| one.id == word)
        .or_else(|| with(&|one| one.name == word))
        .or_else(|| with(&|one| one.name.to_lowercase() == word.to_lowercase()));
    match (named, with(&|one| !word.is_empty() && one.id.starts_with(&word)).unwrap_or_default()) {
        (Some(named), _) => Ok(named),
        (None, begun) if begun.len() > 1 => {
            let ids: Vec<String> = begun.iter().map(|one| format!("{} ({})", one.id, one.name)).collect();
            Err(Failure::no(format!("`{word}` begins several ids: {}", some_of(&ids, 8))).hint("give more of the id"))
        }
        (None, begun) => Ok(begun),
    }
}

pub fn remove(hub: &Hub, git: Option<&Git>, checkpoint: &Checkpoint) -> Result<()> {
    Copies::of_checkpoints(&hub.project).remove(&checkpoint.id)?;
    hub.store.delete(format!("{PREFIX}{}", checkpoint.id));
    hub.with(|state| checkpoint.token.iter().for_each(|token| state.forget_snapshot(token)));
    // The record goes first: a ref without one is harmless, and the reverse is not.
    hub.commit()?;
    git.map_or(Ok(()), |git| git.pin(&ref_names(&checkpoint.id).map(|name| (name, None))))
}

/// Puts back every checkpoint that has a copy but is not in the store.
pub fn restore_copies(hub: &Hub) -> usize {
    let copies = Copies::of_checkpoints(&hub.project);
    let mut missing: Vec<Record> =
        copies.names().iter().filter(|id| !exists(hub, id)).filter_map(|id| copies.read(id)).collect();
    missing.sort_by_key(|copy| copy.checkpoint.created_at);
    missing.into_iter().map(|copy| enter(hub, copy)).count()
}
