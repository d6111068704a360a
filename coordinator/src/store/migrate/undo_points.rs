//! Formats 1 and 2 had no log. What `jkz undo` could reverse was noted on the checkpoint before it.

use super::read_all;
use crate::model::operations::{FileState, FileStep, IndexStep, LogEntry, Part, RefStep, Steps};
use crate::model::ownership::Committed;
use crate::store::Store;
use crate::store::operations::{entry_key, steps_key};
use jkz_git::{Git, Head, Reader};
use jkz_proto::record::Checkpoint;
use jkz_proto::reply::{Operation, OperationState};
use jkz_proto::{CommitId, RepoPath, Result, SessionId, WorktreePath};
use jkz_weave::lines::AuthorId;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Row {
    sequence: u64,
    checkpoint: Value,
}

#[derive(Deserialize)]
struct UndoPoint {
    paths: Vec<RepoPath>,
    #[serde(default)]
    switched: bool,
    /// The tree of those files as they were to be. A restore has none, and names its target in its summary.
    after: Option<String>,
    moved_to: Option<CommitId>,
}

/// Gives each such checkpoint an entry in the log, with its steps where they can still be told.
pub fn log_them(store: &Store, top: Option<&Git>) -> Result<()> {
    let mut rows = read_all::<Row>(store, "checkpoint/")?;
    rows.sort_by_key(|(_, row)| row.sequence);
    let mut earlier: Vec<Checkpoint> = Vec::new();
    for (_, row) in rows {
        let Ok(checkpoint) = Checkpoint::deserialize(&row.checkpoint) else {
            continue;
        };
        if let Ok(point) = UndoPoint::deserialize(&row.checkpoint["undo"])
            && let Some(entry) = entry_of(store, row.sequence, &checkpoint, &point)
        {
            store.put(entry_key(&checkpoint.id), &entry);
            // The project may have been moved, and its rows follow it only after this. All its worktrees share objects.
            let git = Git::at(entry.operation.worktree.as_str()).or(top.cloned());
            let steps = git.and_then(|git| {
                steps_of(
                    &Reader::new(git),
                    &entry.operation.worktree,
                    &checkpoint,
                    &point,
                    &earlier,
                )
            });
            if let Some(steps) = steps {
                store.put(steps_key(&checkpoint.id), &steps);
            }
        }
        earlier.push(checkpoint);
    }
    Ok(())
}

fn entry_of(
    store: &Store,
    sequence: u64,
    checkpoint: &Checkpoint,
    point: &UndoPoint,
) -> Option<LogEntry> {
    let session = checkpoint
        .session
        .clone()
        .unwrap_or_else(SessionId::anonymous);
    let authors: Vec<AuthorId> = store.get(&format!("authors/{session}")).unwrap_or_default();
    let kind = match checkpoint.name.split('-').nth(1)? {
        "hook" => "commit",
        command => command,
    };
    let operation = Operation {
        id: checkpoint.id.clone(),
        at: checkpoint.created_at,
        kind: kind.to_owned(),
        by: session.clone(),
        session,
        chat: checkpoint.chat.clone()?,
        worktree: checkpoint.worktree.clone()?,
        detail: String::new(),
        paths: point.paths.clone(),
        commit: point.moved_to.clone(),
        state: OperationState::Done,
        undoes: None,
        not_mended: Vec::new(),
    };
    Some(LogEntry {
        sequence,
        author: authors.first().copied().unwrap_or(AuthorId::NOBODY),
        operation,
    })
}

fn steps_of(
    reader: &Reader,
    worktree: &WorktreePath,
    checkpoint: &Checkpoint,
    point: &UndoPoint,
    earlier: &[Checkpoint],
) -> Option<Steps> {
    if point.switched {
        return None;
    }
    let (git, then, files) = (
        reader.git(),
        checkpoint.git.as_ref()?,
        checkpoint.files.as_ref()?,
    );
    let after = point
        .after
        .as_ref()
        .or_else(|| restored_tree(checkpoint, earlier))?;
    let filtered = git.list(files.filtered.as_deref()).ok()?;
    let entry_in = |tree: &str, path: &RepoPath| {
        Some(reader.entry(tree, path.as_str()).ok()?.unwrap_or_default())
    };
    let mut part = Part::new(
        worktree.clone(),
        Head {
            branch: then.branch.clone(),
            commit: then.commit_id(),
        },
    );
    for path in &point.paths {
        let (old, new) = (entry_in(&files.work, path)?, entry_in(after, path)?);
        let is_filtered = filtered.contains(&path.to_string());
        let is_checked_out = point
            .moved_to
            .as_ref()
            .is_some_and(|commit| entry_in(commit, path).as_ref() == Some(&new));
        part.files.push(FileStep {
            path: path.clone(),
            before: FileState {
                is_private: files.private.contains(&path.to_string()),
                ..FileState::of_blob(&old, is_filtered)
            },
            after: if is_checked_out {
                FileState::of_entry(&new)
            } else {
                FileState::of_blob(&new, is_filtered)
            },
        });
    }
    if let (Some(from), Some(to)) = (then.commit_id(), &point.moved_to) {
        for difference in git.differences(&from, to).ok()? {
            let path = RepoPath::parse(&difference.new.path).ok()?;
            let before = Committed::of(&entry_in(&from, &path)?);
            part.index.push(IndexStep {
                path,
                before,
                after: Committed::of(&difference.new),
            });
        }
        part.branch = Some(RefStep {
            name: part.head.ref_name(),
            from: Some(from),
            to: Some(to.clone()),
            is_own: false,
        });
    }
    Some(Steps {
        parts: vec![part],
        checkpoints: vec![checkpoint.id.clone()],
        ..Steps::default()
    })
}

fn restored_tree<'a>(before: &Checkpoint, earlier: &'a [Checkpoint]) -> Option<&'a String> {
    let name = before.summary.strip_prefix("Before going back to ")?;
    let target = earlier
        .iter()
        .rfind(|target| target.name == name && target.worktree == before.worktree)?;
    Some(&target.files.as_ref()?.work)
}
