//! Finding a file that has been renamed since, by commits or in the shared folder.

use super::planner::{Current, Planner};
use crate::model::ownership::{Committed, Opened};
use crate::record::disk::look;
use jkz_git::{Entry, disk};
use jkz_proto::{CommitId, RepoPath, Result};
use jkz_weave::lines::{AuthorId, difference_of_alike};
use std::collections::BTreeMap;

/// So many new files are compared with one that is gone, to find where it went.
const COMPARED_FILES: usize = 200;
/// A file is followed through so many renames.
const RENAMES: usize = 16;

impl Planner<'_> {
    /// The present name of the file that held `text` at `path`, when HEAD was at `since`. It is `path` if the file is
    /// still there, or nowhere. `author` had lines in it.
    pub fn follow_file(
        &self,
        path: &RepoPath,
        text: &[u8],
        author: AuthorId,
        since: Option<&CommitId>,
    ) -> Result<RepoPath> {
        let mut name = path.clone();
        for _ in 0..RENAMES {
            if self.exists(&name) {
                return Ok(name);
            }
            if self.committed(&name)?.is_some() {
                let moved = self.moved_to(&self.open(&name)?, text)?;
                return Ok(moved.map_or(name, |found| found.path));
            }
            let Some(new) = self.reader.git().renamed_to(name.as_str(), since) else {
                break;
            };
            name = RepoPath::try_from(new)?;
        }
        // A commit has deleted it.
        if since.is_some_and(|commit| {
            self.entry_in(Some(commit), path)
                .is_ok_and(|entry| entry.is_some())
        }) {
            return Ok(name);
        }
        // It was never committed. Lines keep their owners through a move.
        let found = self.new_file_like(text, |known| {
            known
                .authors()
                .into_iter()
                .any(|other| self.is_same_chat(other, author))
        })?;
        Ok(found.map_or(name, |found| found.path))
    }

    /// Where a committed file that held `text` has been moved: to a like file that whoever deleted it has made.
    pub fn moved_to(&self, deleted: &Current, text: &[u8]) -> Result<Option<Current>> {
        let Some(mover) = deleted.known.ledger.mode_by else {
            return Ok(None);
        };
        self.new_file_like(text, |known| {
            known
                .ledger
                .mode_by
                .is_some_and(|maker| self.is_same_chat(maker.author, mover.author))
        })
    }

    /// Where the disk ignores case, git knows of a rename in case alone only by its index.
    pub fn stage_respellings(&mut self) -> Result<()> {
        let (mut gone, mut made) = (BTreeMap::new(), Vec::new());
        for step in self.part.writes() {
            if !step.after.mode.exists() {
                gone.insert(step.path.as_str().to_lowercase(), step.path.clone());
            } else if !step.before.mode.exists() {
                made.push(step.path.to_string());
            }
        }
        for new in made {
            if let Some(old) = gone.get(&new.to_lowercase())
                && disk::may_fold(&self.file(old).on_disk())
                && self.part.index.iter().all(|step| step.path != *old)
                && let Some(staged) = self.reader.staged(old.as_str())?
            {
                self.stage(&Committed::entry(None, old))?;
                self.stage(&Entry {
                    path: new,
                    ..staged.entry
                })?;
            }
        }
        Ok(())
    }

    fn is_same_chat(&self, one: AuthorId, other: AuthorId) -> bool {
        self.hub.with(|state| {
            state.ownership.authors.current(one) == state.ownership.authors.current(other)
        })
    }

    /// Where a new file belongs now, if commits have renamed one of its folders since.
    pub fn follow_folder(&self, path: &RepoPath, since: Option<&CommitId>) -> Result<RepoPath> {
        let mut name = path.clone();
        if since.is_none() || since == self.part.head.commit.as_ref() {
            return Ok(name);
        }
        for _ in 0..RENAMES {
            let Some(new) = self.in_renamed_folder(name.as_str(), since) else {
                break;
            };
            name = RepoPath::try_from(new)?;
        }
        Ok(name)
    }

    fn in_renamed_folder(&self, path: &str, since: Option<&CommitId>) -> Option<String> {
        let git = self.reader.git();
        // The folder itself may stay on disk for the sake of ignored files.
        let is_committed = |folder: &str| {
            git.call(&["cat-file", "-e", &format!("HEAD:{folder}")])
                .succeeds()
        };
        for (slash, _) in path.rmatch_indices('/') {
            let (folder, rest) = path.split_at(slash);
            if is_committed(folder) {
                return None;
            }
            if let Some(new) = git.folder_renamed_to(folder, since) {
                return Some(format!("{new}{rest}"));
            }
        }
        None
    }

    /// The uncommitted new file that shares the most lines with `text`, if that is over half of them. Likeness alone
    /// proves no move, so the caller says which files may be it.
    fn new_file_like(
        &self,
        text: &[u8],
        may_be_it: impl Fn(&Opened) -> bool,
    ) -> Result<Option<Current>> {
        let new_files: Vec<RepoPath> = self.hub.with(|state| {
            let ledgers = state.ownership.ledgers.in_worktree(&self.part.worktree);
            let new = ledgers
                .filter(|(_, ledger)| ledger.committed.is_none() && ledger.present.mode.exists());
            new.map(|(file, _)| file.path.clone())
                .take(COMPARED_FILES)
                .collect()
        });

        let mut best: Option<(usize, Current)> = None;
        for path in new_files
            .iter()
            .filter(|path| !self.expected.contains_key(path))
        {
            let candidate = self.open(path)?;
            if let Some(differing) = difference_of_alike(text, &candidate.known.present)
                && may_be_it(&candidate.known)
                && best.as_ref().is_none_or(|(least, _)| differing < *least)
            {
                best = Some((differing, candidate));
            }
        }
        Ok(best.map(|(_, found)| found))
    }

    fn exists(&self, path: &RepoPath) -> bool {
        look(self.hub, &self.file(path), 0).is_some_and(|found| found.mode.exists())
    }
}
