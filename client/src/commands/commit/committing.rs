//! What committing to HEAD and to another branch have in common: the hooks, and the commit itself.

use crate::context::Context;
use crate::history;
use crate::view::commit::{Committed, commit};
use crate::words::operations::reworked;
use jkz_git::{Entry, Reader};
use jkz_proto::reply::{OwnWork, Reworked};
use jkz_proto::{CommitId, Failure, RepoPath, Result, request};

pub struct CommitContext<'a> {
    pub context: &'a Context,
    pub reader: &'a Reader,
    /// The command that commits, for the log.
    pub command: &'static str,
    pub work: &'a OwnWork,
    pub message: &'a str,
    /// What else the result is to say.
    pub notes: Vec<String>,
}

pub enum Attempt {
    Made(Made),
    Nothing,
    /// The work needs that which the chat has on this other branch of its own.
    BuildsOn(String),
    /// The branch has moved meanwhile.
    Overtaken,
}

pub fn no_message() -> Failure {
    Failure::usage("nothing was committed, since there is no message for the commit")
        .hint("give one with -m. It will be published")
}

pub struct Made {
    pub commit: CommitId,
    pub paths: Vec<RepoPath>,
}

/// A commit that no ref names yet.
pub struct Draft {
    pub commit: CommitId,
    pub tree: String,
    pub changes: Vec<Entry>,
    committed: Committed,
}

impl Draft {
    /// The branch has the commit now.
    pub fn finish(self) -> Result<Made> {
        self.committed.finish()?;
        let paths = self
            .changes
            .into_iter()
            .map(|entry| RepoPath::try_from(entry.path))
            .collect::<Result<_>>()?;
        Ok(Made {
            commit: self.commit,
            paths,
        })
    }
}

impl CommitContext<'_> {
    /// Commits `tree` as the user's hooks leave it. None if it is no different from the first parent's.
    pub fn draft(
        &mut self,
        branch: Option<&str>,
        parents: &[&str],
        tree: &str,
        message: &str,
    ) -> Result<Option<Draft>> {
        let (reader, parent) = (self.reader, parents.first().copied());
        let before = reader.tree_with(parent, &[])?;
        if tree == before && parents.len() < 2 {
            return Ok(None);
        }
        if message.trim().is_empty() {
            return Err(no_message());
        }
        let mut committed = commit(self.context, branch, parents, tree, message)?;
        let came_back = self.bring_back(std::mem::take(&mut committed.reworked))?;
        let made = committed
            .verdict
            .clone()
            .map_err(|refusal| match &came_back[..] {
                [] => refusal,
                notes => refusal.hint(format!(
                    "{} Look at them, and commit again",
                    notes.join(" ")
                )),
            })?;
        self.notes.extend(came_back);
        let Some(commit) = made else { return Ok(None) };
        let changes = reader
            .git()
            .differences(&before, &commit)?
            .into_iter()
            .map(|change| change.new)
            .collect();
        Ok(Some(Draft {
            tree: history::tree_of(reader, &commit)?,
            commit,
            changes,
            committed,
        }))
    }

    /// Makes a hook's changes in the shared files too, as this chat's. Returns what there is to say of that.
    fn bring_back(&self, files: Vec<Reworked>) -> Result<Vec<String>> {
        const SOURCE: &str = "A git hook";
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let request = request::Rework {
            command: self.command.to_owned(),
            source: SOURCE.to_owned(),
            files,
            sent: None,
        };
        Ok(reworked(SOURCE, &self.context.operate(request)?))
    }

    pub fn subject(&self) -> String {
        self.message
            .trim_start()
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned()
    }
}
