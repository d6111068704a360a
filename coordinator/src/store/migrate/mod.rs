//! Bringing a store of an earlier format up to this release's.
//!
//! The new rows and the new format number are one commit, so a migration that is cut short has not happened.
//! Rows are handled as plain JSON: what is not named here stays as it is, and so does a row that cannot be read.

mod ledgers;
mod rows;
mod spool;
mod undo_points;

pub use spool::decode_event;

use super::{Store, peek};
use jkz_git::Git;
use jkz_proto::Result;
use jkz_system::context_file;
use jkz_system::project::Project;
use serde::de::DeserializeOwned;

/// This row is there for as long as the pin `edits`, under which format 1 kept its recorded versions, may be.
const OLD_BLOBS: &str = "has-edits-ref";

pub fn migrate(project: &Project, store: &Store) -> Result<()> {
    if store.format() == Some(1) {
        rows::split_meta(store)?;
        rows::name_readers(store)?;
        rows::split_chats(store)?;
        rows::split_journals(store)?;
        if let Some(git) = Git::of(project) {
            rows::list_stashed_paths(store, &git)?;
            ledgers::move_versions_out_of_git(project, store, git)?;
            store.put(OLD_BLOBS.into(), &true);
        }
    }
    if matches!(store.format(), Some(1 | 2)) {
        let git = Git::of(project);
        undo_points::log_them(store, git.as_ref())?;
        git.as_ref().map_or(Ok(()), close_side_doors)?;
    }
    store.mark_current()
}

/// Earlier releases left refs that `git push --mirror` sends, and a file that `npm pack` takes.
fn close_side_doors(git: &Git) -> Result<()> {
    for worktree in git
        .worktrees()?
        .iter()
        .filter_map(|found| Git::at(&found.path))
    {
        worktree.pin_refs_in("")?;
        for (_, inner) in worktree.submodules() {
            inner.pin_refs_in("")?;
        }
        if worktree.top.join(context_file::PATH).exists()
            && !worktree.is_tracked(context_file::PATH)
        {
            // The next save tries again.
            let _ = context_file::ignore(&worktree.top);
        }
    }
    Ok(())
}

/// Lets git collect the blobs of format 1, once no row names them.
pub fn release_old_blobs(store: &Store, git: &Git) -> Result<()> {
    if store.has(OLD_BLOBS) && store.unreadable().is_empty() {
        git.pin(&[("edits".into(), None)])?;
        store.delete(OLD_BLOBS.into());
    }
    Ok(())
}

/// The rows under `prefix` that are a `T`, each with the rest of its key.
fn read_all<T: DeserializeOwned>(store: &Store, prefix: &str) -> Result<Vec<(String, T)>> {
    let mut rows = Vec::new();
    store.scan(prefix, |key, bytes| {
        rows.extend(peek(key, bytes).map(|row| (key.to_owned(), row)))
    })?;
    Ok(rows)
}
