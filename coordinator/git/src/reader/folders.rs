//! What lies in a folder: on disk, as far as git looks, and in a commit.

use super::staged::{entries_at, has_files_in};
use super::{Reader, as_path, folders_of};
use gix_hash::ObjectId;
use jkz_proto::names::{name_to_text, text_to_name};
use jkz_proto::{FileMode, Result};
use jkz_system::project::Project;
use std::fs;
use std::os::unix::ffi::OsStrExt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Found {
    File,
    Folder,
    /// A submodule, or another repository in which this one tracks nothing. It is not entered.
    Repository,
}

impl Reader {
    /// Visits `folder`, which is empty for the top, and all under it that git does not ignore. A folder is visited
    /// before it is listed.
    pub fn walk(&self, folder: &str, visit: &mut dyn FnMut(&str, Found)) -> Result<()> {
        if !folder.is_empty() && self.is_ignored(folder)? {
            return Ok(());
        }
        let config = self.config()?;
        let mut start = text_to_name(folder).to_vec();
        start.extend((!folder.is_empty()).then_some(b'/'));
        let mut rules = self.outer_rules(&config)?;
        for above in folders_of(&start).filter(|above| *above != start) {
            self.enter_folder(&config, &mut rules, above)?;
        }
        // Each with whether it is ignored, and is entered only for the sake of its tracked files.
        let mut folders = vec![(start, rules, false)];
        while let Some((folder, mut rules, is_ignored)) = folders.pop() {
            let name = folder.strip_suffix(b"/").unwrap_or(&folder);
            if !name.is_empty() && self.is_repository(name)? {
                visit(&name_to_text(name), Found::Repository);
                continue;
            }
            visit(&name_to_text(name), Found::Folder);
            // Git too passes over a folder that has vanished or cannot be read.
            let Ok(children) = fs::read_dir(self.git.top.join(as_path(&folder))) else {
                continue;
            };
            self.enter_folder(&config, &mut rules, &folder)?;
            for child in children
                .flatten()
                .filter(|child| child.file_name() != ".git")
            {
                let path = [&folder, child.file_name().as_bytes()].concat();
                let is_folder = child.file_type().is_ok_and(|kind| kind.is_dir());
                let is_ignored = is_ignored || rules.ignore(&path, is_folder);
                if is_ignored && !self.tracks_at_or_under(&path)? {
                    continue;
                }
                if is_folder {
                    folders.push(([&path[..], b"/"].concat(), rules.clone(), is_ignored));
                } else {
                    visit(&name_to_text(&path), Found::File);
                }
            }
        }
        Ok(())
    }

    fn tracks_at_or_under(&self, path: &[u8]) -> Result<bool> {
        let index = self.index()?;
        Ok(!entries_at(&index, path).is_empty() || has_files_in(&index, path))
    }

    fn is_repository(&self, folder: &[u8]) -> Result<bool> {
        let top = self.git.top.join(as_path(folder));
        Ok(top.join(".git").exists()
            && Project::repository(&top).is_some_and(|found| found.worktree == top)
            && !has_files_in(&*self.index()?, folder))
    }

    /// The files that HEAD has under `folder`.
    pub fn committed_under(&self, folder: &str) -> Result<Vec<String>> {
        let wanted = [&text_to_name(folder)[..], b"/"].concat();
        let head = self.head().commit;
        let top = head.and_then(|commit| ObjectId::from_hex(commit.as_bytes()).ok());
        let mut folders = Vec::from_iter(top.map(|commit| (Vec::new(), commit)));
        let mut files = Vec::new();
        while let Some((folder, tree)) = folders.pop() {
            for (name, &(kind, id)) in self.listing(tree)?.iter() {
                let mut path = [&folder[..], name].concat();
                if kind == FileMode::Tree {
                    path.push(b'/');
                    if wanted.starts_with(&path) || path.starts_with(&wanted) {
                        folders.push((path, id));
                    }
                } else if kind != FileMode::Submodule && path.starts_with(&wanted) {
                    files.push(name_to_text(&path));
                }
            }
        }
        Ok(files)
    }
}
