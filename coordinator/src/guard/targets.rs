//! The worktrees that a part of a shell command acts on.

use crate::hub::Hub;
use jkz_git::Reader;
use jkz_proto::event::{Action, Effect, Event};
use jkz_proto::files::{resolve, text_path};
use jkz_proto::project::Project;
use jkz_proto::{Result, WorktreePath};
use std::path::PathBuf;
use std::sync::Arc;

pub struct Target {
    pub worktree: WorktreePath,
    pub reader: Arc<Reader>,
    /// The folder from which the effect's paths count.
    pub dir: PathBuf,
}

/// Only this project's worktrees are among them.
pub fn targets(hub: &Hub, event: &Event, effect: &Effect) -> Result<Vec<Target>> {
    let dir = resolve(&text_path(&effect.dir));
    let target = |worktree: WorktreePath, dir: PathBuf| Some(Target { reader: hub.reader(&worktree)?, worktree, dir });
    if effect.action != Action::RemoveWorktree {
        let project = Project::repository(&dir).filter(|project| project.state == hub.project.state && dir.is_dir());
        return Ok(project.and_then(|project| target(project.top(), dir)).into_iter().collect());
    }
    let Some(reader) = hub.reader(&event.worktree) else { return Ok(Vec::new()) };
    let worktrees = reader.git().worktrees()?.into_iter().filter_map(|found| WorktreePath::parse(&found.path).ok());
    let removed = worktrees.filter(|worktree| worktree.on_disk().starts_with(&dir));
    Ok(removed.filter_map(|worktree| target(worktree.clone(), worktree.on_disk())).collect())
}
