//! Watching the few folders that matter: git's own, and those that hold durable crons. Never the tree.

use crate::hub::{Hub, lock};
use crate::state::{Chore, Round};
use jkz_git::Git;
use jkz_proto::files::{path_text, text_path};
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub struct Watches {
    /// None if the system has no watches to spare. Hooks still notice changes, only later.
    watcher: Option<RecommendedWatcher>,
    /// Each watched folder with its inode, since a folder that was made anew needs a new watch.
    folders: BTreeMap<PathBuf, u64>,
    worktrees: Arc<Mutex<BTreeSet<String>>>,
}

impl Watches {
    pub fn new(hub: Arc<Hub>) -> Self {
        let worktrees: Arc<Mutex<BTreeSet<String>>> = Arc::default();
        let known = worktrees.clone();
        let changed = move |event: notify::Result<notify::Event>| {
            for path in event.map(|event| event.paths).unwrap_or_default() {
                let chores = chores_for(&hub, &path, &lock(&known));
                if !chores.is_empty() {
                    hub.with(|state| chores.into_iter().for_each(|chore| state.ask(chore)));
                }
            }
        };
        let watcher = RecommendedWatcher::new(changed, Config::default().with_event_kinds(EventKindMask::CORE));
        Self {
            watcher: watcher.inspect_err(|cause| crate::log(format_args!("cannot watch files: {cause}"))).ok(),
            folders: BTreeMap::new(),
            worktrees,
        }
    }

    /// True if the worktree is new here.
    pub fn worktree(&mut self, worktree: &str) -> bool {
        if let Some(git) = Git::at(worktree) {
            self.watch(&git.dirs.own, RecursiveMode::NonRecursive);
            self.watch(&git.dirs.common.join("refs/heads"), RecursiveMode::Recursive);
            self.watch(&git.dirs.common.join("reftable"), RecursiveMode::NonRecursive);
        }
        self.crons(worktree);
        lock(&self.worktrees).insert(worktree.to_owned())
    }

    /// The file is saved by a rename, so its folder is watched, and the one above for that folder's making.
    pub fn crons(&mut self, dir: &str) {
        self.watch(&text_path(dir), RecursiveMode::NonRecursive);
        self.watch(&text_path(dir).join(".claude"), RecursiveMode::NonRecursive);
    }

    fn watch(&mut self, folder: &Path, mode: RecursiveMode) {
        let Some((watcher, found)) = self.watcher.as_mut().zip(std::fs::metadata(folder).ok()) else { return };
        if self.folders.insert(folder.to_owned(), found.ino()) != Some(found.ino()) {
            watcher
                .watch(folder, mode)
                .unwrap_or_else(|cause| crate::log(format_args!("cannot watch {}: {cause}", folder.display())));
        }
    }
}

fn chores_for(hub: &Hub, path: &Path, worktrees: &BTreeSet<String>) -> Vec<Chore> {
    let cron_dir = if path.ends_with(crate::work::durable_crons::FILE) {
        path.ancestors().nth(2)
    } else {
        path.parent().filter(|_| path.ends_with(".claude"))
    };
    if let Some(dir) = cron_dir {
        return vec![Chore::WatchCrons(path_text(dir))];
    }
    let Some(in_git) = hub.project.git.as_ref().and_then(|git| path.strip_prefix(&git.common).ok()) else {
        return Vec::new();
    };
    let is_ref = (in_git.starts_with("refs") || in_git.starts_with("reftable"))
        && path.extension().is_none_or(|ending| ending != "lock");
    let relevant = is_ref || path.ends_with("HEAD") || path.ends_with("index");
    worktrees.iter().filter(|_| relevant).cloned().map(|worktree| Round::Refs(worktree).into()).collect()
}
