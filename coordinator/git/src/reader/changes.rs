//! Finding the files that may have changed, by their times alone.

use super::ignore::Rules;
use super::memo::ctime;
use super::staged::{entries_at, has_files_in};
use super::{Reader, as_path};
use crate::{Pathspec, disk};
use gix_hash::ObjectId;
use gix_index::State;
use gix_index::entry::Flags;
use jkz_proto::names::name_to_text;
use jkz_proto::{FileMode, Result};
use jkz_system::project::Project;
use std::fs;
use std::os::unix::ffi::OsStrExt;

impl Reader {
    /// The paths within `spec` that may have changed at or after `since`, in nanoseconds since the epoch; sorted.
    ///
    /// Those are the tracked files that have such a ctime or are missing, unless a sparse checkout leaves them
    /// out, and with `untracked` also the files with such a ctime that git neither tracks nor ignores.
    /// If the index has changed since, they include the files of HEAD that it lacks.
    pub fn changed_since(
        &self,
        since: i64,
        spec: &Pathspec,
        untracked: bool,
    ) -> Result<Vec<String>> {
        let index = self.index()?;
        let mut paths = self.changed_tracked(&index, since, spec);
        if fs::metadata(self.git.dirs.own.join("index")).is_ok_and(|found| ctime(&found) >= since) {
            paths.extend(self.removed_from(&index, spec)?);
        }
        if untracked {
            paths.extend(self.changed_untracked(&index, since, spec)?);
        }
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    fn changed_tracked(&self, index: &State, since: i64, spec: &Pathspec) -> Vec<String> {
        let mut changed = Vec::new();
        let mut folder = None;
        let mut is_reachable = true;
        for entry in index.entries() {
            let path = entry.path(index);
            if FileMode::from_bits(entry.mode.bits()) == FileMode::Submodule
                || !spec.matches_name(path)
            {
                continue;
            }
            // To git, a file behind a link is missing.
            if folder != as_path(path).parent() {
                folder = as_path(path).parent();
                is_reachable = disk::obstacle(&self.git.top, &name_to_text(path)).is_none();
            }
            let has_changed = match fs::symlink_metadata(self.git.top.join(as_path(path))) {
                Ok(found) if is_reachable && !found.is_dir() => ctime(&found) >= since,
                _ => !entry.flags.contains(Flags::SKIP_WORKTREE),
            };
            if has_changed {
                changed.push(name_to_text(path));
            }
        }
        changed
    }

    fn removed_from(&self, index: &State, spec: &Pathspec) -> Result<Vec<String>> {
        let head = self
            .git
            .head()
            .commit
            .and_then(|commit| ObjectId::from_hex(commit.as_bytes()).ok());
        let mut folders: Vec<(Vec<u8>, ObjectId)> = head
            .map(|commit| (Vec::new(), commit))
            .into_iter()
            .collect();
        let mut removed = Vec::new();
        while let Some((folder, tree)) = folders.pop() {
            for (name, &(kind, id)) in self.listing(tree)?.iter() {
                let mut path = [&folder[..], name].concat();
                if kind == FileMode::Tree {
                    path.push(b'/');
                    if spec.may_match_in(&path) {
                        folders.push((path, id));
                    }
                } else if kind != FileMode::Submodule
                    && entries_at(index, &path).is_empty()
                    && spec.matches_name(&path)
                {
                    removed.push(name_to_text(&path));
                }
            }
        }
        Ok(removed)
    }

    fn changed_untracked(&self, index: &State, since: i64, spec: &Pathspec) -> Result<Vec<String>> {
        let config = self.config()?;
        let mut changed = Vec::new();
        let mut folders: Vec<(Vec<u8>, Rules)> = vec![(Vec::new(), self.outer_rules(&config)?)];
        while let Some((folder, mut rules)) = folders.pop() {
            // Git too passes over a folder that has vanished or cannot be read.
            let Ok(children) = fs::read_dir(self.git.top.join(as_path(&folder))) else {
                continue;
            };
            self.enter_folder(&config, &mut rules, &folder)?;
            for child in children.flatten() {
                let name = child.file_name();
                let Ok(kind) = child.file_type() else {
                    continue;
                };
                if name == ".git" {
                    continue;
                }
                let path = [&folder, name.as_bytes()].concat();
                if kind.is_dir() {
                    let inner = [&path[..], b"/"].concat();
                    if spec.may_match_in(&inner)
                        && !rules.ignore(&path, true)
                        && !self.is_repository(index, &path)
                    {
                        folders.push((inner, rules.clone()));
                    }
                } else if (kind.is_file() || kind.is_symlink())
                    && entries_at(index, &path).is_empty()
                    && spec.matches_name(&path)
                    && !rules.ignore(&path, false)
                    && child.metadata().is_ok_and(|found| ctime(&found) >= since)
                {
                    changed.push(name_to_text(&path));
                }
            }
        }
        Ok(changed)
    }

    /// Whether `folder` is a submodule, or another repository in which this one tracks nothing.
    fn is_repository(&self, index: &State, folder: &[u8]) -> bool {
        if has_files_in(index, folder) {
            return false;
        }
        if entries_at(index, folder)
            .iter()
            .any(|entry| FileMode::from_bits(entry.mode.bits()) == FileMode::Submodule)
        {
            return true;
        }
        let top = self.git.top.join(as_path(folder));
        top.join(".git").exists()
            && Project::repository(&top).is_some_and(|found| found.worktree == top)
    }
}
