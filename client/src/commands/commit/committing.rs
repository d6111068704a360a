//! What committing to HEAD and to another branch have in common: the hooks, and the commit itself.

use crate::context::Context;
use crate::history;
use crate::view::hooks::{Hooks, has_commit_hooks};
use crate::words::operations::reworked;
use jkz_git::{Entry, Reader};
use jkz_proto::reply::{OwnWork, Reworked};
use jkz_proto::{CommitId, RepoPath, Result, request};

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
        let (mut tree, mut message, mut hooks) = (tree.to_owned(), message.to_owned(), None);
        if tree != before && has_commit_hooks(reader)? {
            let checked = hooks
                .insert(Hooks::on(self.context, branch, parent, &tree)?)
                .before_commit(&message)?;
            let came_back = self.bring_back(checked.reworked)?;
            (tree, message) = checked.verdict.map_err(|refusal| match &came_back[..] {
                [] => refusal,
                notes => refusal.hint(format!(
                    "{} Look at them, and commit again",
                    notes.join(" ")
                )),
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
