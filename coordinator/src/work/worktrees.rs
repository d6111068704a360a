//! The project's worktrees, and which of them nobody needs any more.

use crate::hub::Hub;
use jkz_git::Git;
use jkz_proto::Result;
use jkz_proto::request::Caller;
use jkz_proto::text::{count, some_of};
use jkz_proto::view::Worktree;

/// All of them, or the caller's alone.
pub fn worktrees(hub: &Hub, caller: &Caller, only_own: bool) -> Result<Vec<Worktree>> {
    let Some(git) = Git::at(&caller.worktree) else { return Ok(Vec::new()) };
    let default = std::cell::LazyCell::new(|| git.default_branch());
    let judge = |found: jkz_git::Worktree| {
        let chats: Vec<String> = hub.with(|state| {
            let session = state.identify(caller);
            let here = state
                .chats_under(&found.path)
                .into_iter()
                .filter(|chat| state.worktree_of(&chat.session).as_ref() == Some(&found.path));
            // A chat that has just quit may ask about its own worktree.
            here.filter(|chat| chat.live || chat.session != session).map(|chat| chat.name).collect()
        });
        let own = Git::at(&found.path);
        let main = own.as_ref().is_none_or(|own| own.dirs.own == own.dirs.common);
        let unfinished =
            || match (own.as_ref().and_then(|own| own.status().ok()), &found.head.commit, default.as_deref()) {
                (Some(status), ..) if !status.dirty.is_empty() => Some(count(status.dirty.len(), "uncommitted file")),
                (Some(_), Some(commit), Some(default)) => {
                    let local = default.split_once('/').map_or(default, |(_, name)| name);
                    let merged = git.is_ancestor(commit, default)
                        || (found.head.branch.as_deref() != Some(local) && git.is_ancestor(commit, local));
                    (!merged).then(|| format!("not merged into {default}"))
                }
                _ => Some("git cannot tell".into()),
            };
        let reason = match &found.lock {
            _ if main => Some("the main worktree".into()),
            _ if !chats.is_empty() => Some(format!("in use by {}", some_of(&chats, 4))),
            Some(_) => Some("locked".into()),
            None => unfinished(),
        };
        Worktree { path: found.path, branch: found.head.branch, main, chats, safe_to_remove: reason.is_none(), reason }
    };
    Ok(git.worktrees()?.into_iter().filter(|found| !only_own || found.path == caller.worktree).map(judge).collect())
}
