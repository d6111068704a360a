//! Committing to the branch that is checked out.

use super::committing::{Attempt, CommitContext};
use crate::operations::index;
use crate::operations::move_head::refuse_mid_operation;
use crate::view::tree::own_tree;
use jkz_git::{Entry, IndexLock};
use jkz_proto::Result;
use jkz_proto::request::Cause;

pub fn commit(committing: &mut CommitContext, branch: Option<&str>) -> Result<Attempt> {
    let (reader, work) = (committing.reader, committing.work);
    let git = reader.git();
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

    let lock = IndexLock::take(git)?;
    refuse_mid_operation(git, "nothing was committed")?;
    let head = git.head();
    if head.commit != work.head || head.branch.as_deref() != branch {
        return Ok(Attempt::Overtaken);
    }
    let is_shared = |entry: &Entry| work.foreign.iter().any(|path| path.as_str() == entry.path);
    let (shared, own): (Vec<Entry>, Vec<Entry>) =
        draft.changes.iter().cloned().partition(is_shared);
    let index = git.copy_index()?;
    index.update(
        &[
            own,
            index::following(reader, work.head.as_deref(), &shared)?,
        ]
        .concat(),
    )?;
    lock.fill(&index)?;
    let expected = work.head.as_deref().unwrap_or_default();
    if let Err(failure) = git
        .as_user(&[
            "update-ref",
            "-m",
            &committing.reflog_reason(),
            "HEAD",
            &draft.commit,
            expected,
        ])
        .run()
    {
        return if git.head().commit == work.head {
            Err(failure)
        } else {
            Ok(Attempt::Overtaken)
        };
    }
    lock.commit()?;

    let made = draft.finish()?;
    let with = work.with.iter().map(|chat| chat.session.clone()).collect();
    committing.lease.report(
        made.paths.clone(),
        Cause::CommittedAs {
            commit: made.commit.clone(),
            with,
        },
    );
    Ok(Attempt::Made(made))
}
