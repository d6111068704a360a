//! Committing to the branch that is checked out.

use super::making::{Attempt, Making};
use crate::commands::shared::index;
use crate::commands::shared::move_head::refuse_mid_operation;
use crate::commands::shared::own_work::own_tree;
use jkz_git::{Entry, IndexLock};
use jkz_proto::Result;
use jkz_proto::request::Cause;

pub fn commit(making: &mut Making, branch: Option<&str>) -> Result<Attempt> {
    let (reader, work) = (making.reader, making.work);
    let git = reader.git();
    let parents = Vec::from_iter(work.head.as_deref());
    let Some(draft) = making.draft(branch, &parents, &own_tree(reader, work)?, making.message)?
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
            &making.reflog_reason(),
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
    making.lease.report(
        made.paths.clone(),
        Cause::CommittedAs {
            commit: made.commit.clone(),
            with,
        },
    );
    Ok(Attempt::Made(made))
}
