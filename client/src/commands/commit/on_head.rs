//! Committing to the branch that is checked out.

use super::committing::{Attempt, CommitContext};
use crate::own_tree::own_tree;
use jkz_git::Entry;
use jkz_proto::reply::CommittedFile;
use jkz_proto::{RepoPath, Result, request};

pub fn commit(committing: &mut CommitContext, branch: Option<&str>) -> Result<Attempt> {
    let (reader, work) = (committing.reader, committing.work);
    let parents = Vec::from_iter(work.head.as_deref());
    let Some(draft) = committing.draft(
        branch,
        &parents,
        &own_tree(reader, work)?,
        committing.message,
    )?
    else {
        return Ok(Attempt::Nothing);
    };

    let committed = |entry: &Entry| {
        let path = RepoPath::parse(&entry.path)?;
        Ok(CommittedFile {
            is_shared: work.foreign.contains(&path),
            path,
            mode: entry.mode,
            blob: entry.id.clone(),
        })
    };
    let landed = committing.context.operate(request::Commit {
        command: committing.command.to_owned(),
        branch: branch.map(str::to_owned),
        parent: work.head.clone(),
        commit: draft.commit.clone(),
        subject: committing.subject(),
        files: draft.changes.iter().map(committed).collect::<Result<_>>()?,
        with: work.with.iter().map(|chat| chat.session.clone()).collect(),
    })?;
    match landed {
        Some(_) => Ok(Attempt::Made(draft.finish()?)),
        None => Ok(Attempt::Overtaken),
    }
}
