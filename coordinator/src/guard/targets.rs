//! The worktrees that a part of a shell command acts on.

use crate::hub::Hub;
use jkz_git::{Pathspec, Reader};
use jkz_proto::event::{Action, Effect, Event};
use jkz_proto::names::{path_text, text_path};
use jkz_proto::{RepoFile, RepoPath, Result, WorktreePath};
use jkz_system::files::resolve;
use jkz_system::project::Project;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Target {
    pub worktree: WorktreePath,
    pub reader: Arc<Reader>,
    /// The folder from which the effect's paths count.
    pub dir: PathBuf,
}

/// Only this project's worktrees are among them, and the repositories inside those.
pub fn targets(hub: &Hub, event: &Event, effect: &Effect) -> Result<Vec<Target>> {
    let dir = resolve(&text_path(&effect.dir));
    let target = |worktree: WorktreePath, dir: PathBuf| {
        Some(Target {
            reader: hub.reader(&worktree)?,
            worktree,
            dir,
        })
    };
    if matches!(effect.action, Action::Descend(_)) {
        let inner = nested_under(hub, effect, &dir).unwrap_or_default();
        return Ok(inner
            .into_iter()
            .filter_map(|inner| target(inner.clone(), inner.on_disk()))
            .collect());
    }
    if effect.action != Action::RemoveWorktree {
        let project =
            Project::repository(&dir).filter(|project| hub.project.holds(project) && dir.is_dir());
        return Ok(project
            .and_then(|project| target(project.top(), dir))
            .into_iter()
            .collect());
    }
    let Some(reader) = hub.reader(&event.worktree) else {
        return Ok(Vec::new());
    };
    let worktrees = reader
        .git()
        .worktrees()?
        .into_iter()
        .filter_map(|found| WorktreePath::parse(&found.path).ok());
    let nested: Vec<WorktreePath> = hub.with(|state| {
        state
            .ownership
            .ledgers
            .worktrees()
            .chain(
                state
                    .ownership
                    .unrecorded
                    .all()
                    .map(|(file, _)| &file.worktree),
            )
            .filter(|inner| state.worktrees.is_nested(inner))
            .cloned()
            .collect()
    });
    let worktrees: BTreeSet<WorktreePath> = worktrees.chain(nested).collect();
    let removed = worktrees
        .into_iter()
        .filter(|worktree| worktree.on_disk().starts_with(&dir));
    Ok(removed
        .filter_map(|worktree| target(worktree.clone(), worktree.on_disk()))
        .collect())
}

/// The repositories inside that of `dir` with a changed file that the effect's paths match.
fn nested_under(hub: &Hub, effect: &Effect, dir: &Path) -> Option<BTreeSet<WorktreePath>> {
    let changed: Vec<RepoFile> = hub.with(|state| {
        let files = state
            .ownership
            .ledgers
            .all()
            .map(|(file, _)| file)
            .chain(state.ownership.unrecorded.all().map(|(file, _)| file));
        files
            .filter(|file| state.worktrees.is_nested(&file.worktree))
            .cloned()
            .collect()
    });
    if changed.is_empty() {
        return None;
    }
    let outer = Project::repository(dir)?;
    let spec = Pathspec::parse(hub.reader(&outer.top())?.git(), dir, &effect.paths).ok()?;
    let is_matched = |file: &RepoFile| {
        file.on_disk()
            .strip_prefix(&outer.worktree)
            .is_ok_and(|path| spec.matches(&path_text(path)))
    };
    Some(
        changed
            .into_iter()
            .filter(|file| file.worktree != outer.top() && is_matched(file))
            .map(|file| file.worktree)
            .collect(),
    )
}

/// The files, folders and patterns that the effect names, or else the top of its worktree. None if they are not known.
pub fn reached_by(hub: &Hub, effect: &Effect) -> Vec<RepoFile> {
    let plain = effect.paths.iter().map(|spec| {
        spec.trim_start_matches(":(literal)")
            .trim_start_matches(":(glob)")
    });
    let locate = |path: &str| {
        hub.project
            .locate(&text_path(&effect.dir).join(text_path(path)))
    };
    match &effect.action {
        _ if !effect.certain => Vec::new(),
        Action::RemoveWorktree | Action::Descend(_) | Action::Unread => Vec::new(),
        _ if effect.paths.is_empty() => {
            Vec::from_iter(locate("").map(|dir| dir.worktree.file(RepoPath::top())))
        }
        _ => plain
            .filter(|path| !path.starts_with(':'))
            .filter_map(locate)
            .collect(),
    }
}
