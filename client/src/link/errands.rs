//! Asking for a change, and doing the parts of it that need the user's terminal and environment.

use super::ask::first_reply;
use super::connection::settle;
use crate::terminal::{progress, write_err};
use crate::words::phrases::who;
use crate::words::reader;
use jkz_git::{Entry, Git, PreparedMove, Reader};
use jkz_proto::message::{Ask, Errand, Reply};
use jkz_proto::names::text_path;
use jkz_proto::{Context as _, Failure, FileMode, Result, WorktreePath, frame};
use jkz_system::project::Project;
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// Returns the change's reply. `patience` counts from each errand, and `proceed` is for [`Errand::Proceed`].
pub fn change<T: DeserializeOwned>(
    project: &Project,
    ask: &Ask,
    patience: Duration,
    proceed: &mut dyn FnMut(),
) -> Result<T> {
    let (mut reply, mut link) = first_reply(project, ask, Instant::now() + patience)?;
    let mut runner = Runner {
        readers: HashMap::new(),
        prepared: None,
        proceed,
    };
    while let Reply::Errand(errand) = reply {
        let outcome =
            frame::encode(&runner.run(errand)).context("cannot answer the coordinator")?;
        reply = link
            .exchange(&outcome, Instant::now() + patience)
            .map_err(|cause| {
                Failure::new(format!(
                    "the coordinator went away in the middle of the command: {cause}"
                ))
                .hint("the next command finishes or reverses it, and `jkz log` shows which")
            })?;
    }
    settle(Ok(reply))
}

struct Runner<'a> {
    readers: HashMap<WorktreePath, Reader>,
    prepared: Option<PreparedMove>,
    proceed: &'a mut dyn FnMut(),
}

impl Runner<'_> {
    fn run(&mut self, errand: Errand) -> Result<()> {
        match errand {
            Errand::Wait { chat, command } => {
                let whose = chat.as_ref().map_or(reader::user().to_owned(), who);
                progress::suspend(|| {
                    write_err(&format!("jkz: waiting for `jkz {command}` of {whose}"))
                });
            }
            Errand::Begin => {}
            Errand::Progress { done, total } => progress::show_files(done, total),
            Errand::Proceed => (self.proceed)(),
            Errand::CheckOut {
                worktree,
                path,
                blob,
                into,
            } => {
                let entry = Entry {
                    path: path.to_string(),
                    mode: FileMode::File,
                    id: blob,
                };
                let bytes = self.reader(worktree)?.checked_out(&entry)?;
                std::fs::write(text_path(&into), bytes)
                    .context(format_args!("cannot check out {path}"))?;
            }
            Errand::PrepareRef {
                worktree,
                name,
                from,
                to,
                reason,
            } => {
                let git = self.reader(worktree)?.git();
                self.prepared =
                    Some(git.prepare_move(&name, from.as_ref(), to.as_ref(), &reason)?);
            }
            Errand::CommitRef => self
                .prepared
                .take()
                .ok_or_else(|| Failure::new("no move was prepared"))?
                .commit()?,
            Errand::AbandonRef => self.prepared = None,
        }
        Ok(())
    }

    fn reader(&mut self, worktree: WorktreePath) -> Result<&Reader> {
        let git = Git::at(worktree.as_str())
            .ok_or_else(|| Failure::new(format!("{worktree} is gone")))?;
        Ok(self
            .readers
            .entry(worktree)
            .or_insert_with(|| Reader::new(git)))
    }
}
