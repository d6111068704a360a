//! Watching git's own folders, and those that hold durable crons.

use crate::hub::Hub;
use crate::log::log;
use crate::model::outbox::{Chore, Round};
use crate::sync::lock;
use jkz_git::Git;
use jkz_proto::WorktreePath;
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
    cron_files: Vec<&'static Path>,
    worktrees: Arc<Mutex<BTreeSet<WorktreePath>>>,
}

impl Watches {
    pub fn new(hub: Arc<Hub>) -> Self {
        let worktrees: Arc<Mutex<BTreeSet<WorktreePath>>> = Arc::default();
        let known = worktrees.clone();
        let cron_files = hub
            .client
            .cron_files
            .iter()
            .map(|file| Path::new(file.path))
            .collect();
        let changed = move |event: notify::Result<notify::Event>| {
            for path in event.map(|event| event.paths).unwrap_or_default() {
                let chores = chores_for(&hub, &path, &lock(&known));
                if !chores.is_empty() {
                    hub.with(|state| {
                        for chore in chores {
                            state.forks.is_base_due |= matches!(chore, Chore::Run(Round::Base));
                            state.outbox.ask(chore);
                        }
                    });
                }
            }
        };
        let watcher = RecommendedWatcher::new(
            changed,
            Config::default().with_event_kinds(EventKindMask::CORE),
        );
        Self {
            watcher: watcher
                .inspect_err(|cause| log(format_args!("cannot watch files: {cause}")))
                .ok(),
            folders: BTreeMap::new(),
            cron_files,
            worktrees,
        }
    }

    /// True if the worktree is new here.
    pub fn worktree(&mut self, worktree: &WorktreePath) -> bool {
        if let Some(git) = Git::at(worktree.as_str()) {
            self.watch(&git.dirs.own, RecursiveMode::NonRecursive);
            self.watch(&git.dirs.common.join("refs"), RecursiveMode::Recursive);
            self.watch(
                &git.dirs.common.join("reftable"),
                RecursiveMode::NonRecursive,
            );
        }
        self.crons(&worktree.on_disk());
        lock(&self.worktrees).insert(worktree.clone())
    }

    /// A cron file is saved by a rename, so its folder is watched, and those above for that folder's making.
    pub fn crons(&mut self, dir: &Path) {
        for file in self.cron_files.clone() {
            for folder in file.ancestors().skip(1) {
                self.watch(&dir.join(folder), RecursiveMode::NonRecursive);
            }
        }
    }

    fn watch(&mut self, folder: &Path, mode: RecursiveMode) {
        let Some((watcher, found)) = self.watcher.as_mut().zip(std::fs::metadata(folder).ok())
        else {
            return;
        };
        if self.folders.insert(folder.to_owned(), found.ino()) != Some(found.ino()) {
            watcher.watch(folder, mode).unwrap_or_else(|cause| {
                log(format_args!("cannot watch {}: {cause}", folder.display()))
            });
        }
    }
}

fn chores_for(hub: &Hub, path: &Path, worktrees: &BTreeSet<WorktreePath>) -> Vec<Chore> {
    // The path may be a cron file, or a folder on the way to one.
    let on_the_way = hub
        .client
        .cron_files
        .iter()
        .flat_map(|file| Path::new(file.path).ancestors());
    for part in on_the_way.filter(|part| !part.as_os_str().is_empty() && path.ends_with(part)) {
        if let Some(dir) = path.ancestors().nth(part.components().count()) {
            return vec![Chore::WatchCrons(dir.to_owned())];
        }
    }
    let Some(in_git) = hub
        .project
        .git
        .as_ref()
        .and_then(|git| path.strip_prefix(&git.common).ok())
    else {
        return Vec::new();
    };
    if path.extension().is_some_and(|ending| ending == "lock") && !path.ends_with("index.lock") {
        return Vec::new();
    }
    let is_branch = in_git.starts_with("refs/heads") || in_git.starts_with("reftable");
    let moves_head = is_branch
        || ["HEAD", "index", "index.lock", "config"]
            .iter()
            .any(|name| path.ends_with(name));
    let heads = worktrees
        .iter()
        .filter(|_| moves_head)
        .cloned()
        .map(Round::Refs);
    let base = (is_branch || in_git.starts_with("refs/remotes")).then_some(Round::Base);
    heads.chain(base).map(Chore::from).collect()
}
