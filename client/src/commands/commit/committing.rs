//! What committing to HEAD and to another branch have in common: the hooks, and the commit itself.

use crate::context::{Context, Lease};
use crate::history;
use crate::operations::rework::bring_back;
use crate::view::hooks::{Hooks, has_commit_hooks};
use jkz_git::{Entry, Reader};
use jkz_proto::reply::OwnWork;
use jkz_proto::{CommitId, RepoPath, Result};

pub struct CommitContext<'a, 'c> {
    pub context: &'c Context,
    pub reader: &'a Reader,
    pub lease: &'a mut Lease<'c>,
    pub work: &'a OwnWork,
    pub message: &'a str,
    /// What else the result is to say.
    pub notes: Vec<String>,
}

pub enum Attempt {
    Made(Made),
    Nothing,
    /// The branch has moved meanwhile.
    Overtaken,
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
    pub hooks: Option<Hooks>,
}

impl Draft {
    /// The branch has the commit now.
    pub fn finish(self) -> Result<Made> {
        if let Some(hooks) = &self.hooks {
            hooks.after_commit();
        }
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

impl CommitContext<'_, '_> {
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
        let (mut tree, mut message, mut hooks) = (tree.to_owned(), message.to_owned(), None);
        if tree != before && has_commit_hooks(reader)? {
            let checked = hooks
                .insert(Hooks::on(self.context, branch, parent, &tree)?)
                .before_commit(&message)?;
            let came_back = bring_back(reader, self.lease, checked.reworked, "A git hook")?.note;
            (tree, message) = checked.verdict.map_err(|refusal| match &came_back {
                Some(note) => refusal.hint(format!("{note} Look at them, and commit again")),
                None => refusal,
            })?;
            self.notes.extend(came_back);
        }
        if tree == before {
            return Ok(None);
        }
        if message.trim_end().contains('\n') {
            message = reader.git().call(&["stripspace"]).input(message).line()?;
        }
        let message = format!("{}\n", message.trim_end());
        let (commit, differences) = std::thread::scope(|scope| {
            let comparing = scope.spawn(|| reader.git().differences(&before, &tree));
            (
                history::commit(reader, &tree, parents, &message),
                comparing.join().expect("git's output is only split"),
            )
        });
        let changes = differences?.into_iter().map(|change| change.new).collect();
        Ok(Some(Draft {
            commit: commit?,
            tree,
            changes,
            hooks,
        }))
    }

    pub fn reflog_reason(&self) -> String {
        format!(
            "commit (jkz): {}",
            self.message.lines().next().unwrap_or_default()
        )
    }
}
