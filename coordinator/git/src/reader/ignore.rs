//! Which paths git ignores.

use super::config::Config;
use super::staged::{entries_at, has_files_in};
use super::{Reader, as_path, folders_of, read_patterns};
use bstr::ByteSlice;
use gix_glob::pattern::Case;
use gix_ignore::search::{Ignore, pattern_matching_relative_path};
use gix_index::entry::Flags;
use jkz_proto::names::text_to_name;
use jkz_proto::{Context, Result};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) type List = gix_glob::search::pattern::List<Ignore>;

/// A file of patterns, and whether it is a folder's `.gitignore`.
pub(super) type Key = (PathBuf, bool);

/// The patterns in force in one folder. Those of a later file win.
#[derive(Clone)]
pub(super) struct Rules {
    lists: Vec<Arc<List>>,
    case: Case,
}

impl Rules {
    /// Whether they ignore `path`, which lies directly in their folder.
    pub fn ignore(&self, path: &[u8], is_folder: bool) -> bool {
        let name_start = path.rfind_byte(b'/').map(|slash| slash + 1);
        let mut matches = self.lists.iter().rev().filter_map(|list| {
            pattern_matching_relative_path(
                list,
                path.as_bstr(),
                name_start,
                Some(is_folder),
                self.case,
            )
        });
        matches
            .next()
            .is_some_and(|found| !found.pattern.is_negative())
    }
}

impl Reader {
    /// As `git check-ignore`: a tracked file never is, nor a folder that holds one.
    pub fn is_ignored(&self, path: &str) -> Result<bool> {
        let path = text_to_name(path);
        if !self.matches_ignore_pattern(&path)? {
            return Ok(false);
        }
        let index = self.index()?;
        let path = path.strip_suffix(b"/").unwrap_or(&path);
        Ok(entries_at(&index, path).is_empty() && !has_files_in(&index, path))
    }

    pub fn matches_ignore_pattern(&self, path: &[u8]) -> Result<bool> {
        let config = self.config()?;
        let mut rules = self.outer_rules(&config)?;
        for folder in folders_of(path) {
            // No pattern can bring back what lies in an ignored folder.
            if folder
                .strip_suffix(b"/")
                .is_some_and(|folder| rules.ignore(folder, true))
            {
                return Ok(true);
            }
            self.enter_folder(&config, &mut rules, folder)?;
        }
        if path.is_empty() || path.ends_with(b"/") {
            return Ok(false);
        }
        let is_folder = self
            .git
            .top
            .join(as_path(path))
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir());
        Ok(rules.ignore(path, is_folder))
    }

    /// The patterns that are not in the worktree.
    pub(super) fn outer_rules(&self, config: &Config) -> Result<Rules> {
        let files = [
            config.excludes_file.clone(),
            self.git.dirs.common.join("info/exclude"),
        ];
        let lists = files
            .iter()
            .map(|file| self.ignore_file(file, false))
            .collect::<Result<_>>()?;
        Ok(Rules {
            lists,
            case: config.case,
        })
    }

    /// Adds the `.gitignore` of `folder`, which is empty or ends in a slash.
    pub(super) fn enter_folder(
        &self,
        config: &Config,
        rules: &mut Rules,
        folder: &[u8],
    ) -> Result<()> {
        let path = [folder, b".gitignore"].concat();
        let file = self.git.top.join(as_path(&path));
        if file.exists() {
            rules.lists.push(self.ignore_file(&file, true)?);
        } else if config.sparse {
            // The file counts even where a sparse checkout leaves it out.
            if let [entry] = entries_at(&*self.index()?, &path)
                && entry.flags.contains(Flags::SKIP_WORKTREE)
            {
                let bytes = self.blob(&entry.id.to_string())?;
                rules
                    .lists
                    .push(Arc::new(parse(&bytes, &file, Some(&self.git.top))?));
            }
        }
        Ok(())
    }

    fn ignore_file(&self, file: &Path, in_worktree: bool) -> Result<Arc<List>> {
        self.ignore_files
            .get((file.to_owned(), in_worktree), |sources| {
                sources.add(file);
                let bytes = read_patterns(file, in_worktree).unwrap_or_default();
                parse(&bytes, file, in_worktree.then_some(&self.git.top))
            })
    }
}

fn parse(bytes: &[u8], file: &Path, top: Option<&Path>) -> Result<List> {
    List::from_bytes(bytes, file.to_owned(), top, Ignore::default()).context(file.display())
}
