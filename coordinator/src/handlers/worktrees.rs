//! The project's worktrees, and which of them nobody needs any more.

use crate::hub::RequestContext;
use crate::model::reports;
use crate::record::merged::is_merged;
use jkz_git::{Git, Head, Reader};
use jkz_proto::names::text_path;
use jkz_proto::reply::{StillNeeded, Worktree};
use jkz_proto::request::{Answer, Worktrees};
use jkz_proto::{ChatName, Result, WorktreePath};
use std::cell::LazyCell;

impl Answer<Worktrees> for RequestContext<'_> {
    fn answer(&self, Worktrees { only_own }: Worktrees) -> Result<Vec<Worktree>> {
        let Some(git) = Git::at(self.caller.worktree.as_str()) else {
            return Ok(Vec::new());
        };
        let default_branch = LazyCell::new(|| git.default_branch());
        let mut worktrees = Vec::new();
        let all = git.worktrees()?;
        let main_folder = all.first().map(|main| text_path(&main.path));
        for found in all {
            let path = WorktreePath::try_from(found.path)?;
            if only_own && path != self.caller.worktree {
                continue;
            }
            let (own, chats) = (Git::at(path.as_str()), self.chats_in(&path));
            let needed = match own.filter(|own| own.dirs.own != own.dirs.common) {
                None => Some(StillNeeded::Main),
                Some(_) if !chats.is_empty() => Some(StillNeeded::InUse),
                Some(_) if found.lock.is_some() => Some(StillNeeded::Locked),
                Some(own) => unfinished(&own, &found.head, default_branch.as_deref()),
            };
            let (main, safe_to_remove) = (needed == Some(StillNeeded::Main), needed.is_none());
            let ignored_only_here = match main_folder.as_ref().zip(Git::at(path.as_str())) {
                Some((main, own)) if safe_to_remove => own
                    .ignored_only_here(main)
                    .into_iter()
                    .filter(|name| !own.is_rebuilt(name))
                    .collect(),
                _ => Vec::new(),
            };
            let branch = found.head.branch;
            worktrees.push(Worktree {
                path,
                branch,
                main,
                chats,
                safe_to_remove,
                needed,
                ignored_only_here,
            });
        }
        Ok(worktrees)
    }
}

impl RequestContext<'_> {
    fn chats_in(&self, worktree: &WorktreePath) -> Vec<ChatName> {
        self.hub.with(|state| {
            let mut chats = reports::chats_under(state, &worktree.on_disk());
            chats.retain(|chat| state.chats.worktree_of(&chat.session) == Some(worktree));
            // A chat that has just quit may ask about its own worktree.
            chats
                .into_iter()
                .filter(|chat| chat.live || chat.session != self.caller.session)
                .map(|chat| chat.name)
                .collect()
        })
    }
}

fn unfinished(git: &Git, head: &Head, default_branch: Option<&str>) -> Option<StillNeeded> {
    let Ok(status) = git.status() else {
        return Some(StillNeeded::GitCannotTell);
    };
    if !status.dirty.is_empty() {
        return Some(StillNeeded::Uncommitted {
            files: status.dirty.len(),
        });
    }
    let (Some(commit), Some(default)) = (&head.commit, default_branch) else {
        return Some(StillNeeded::GitCannotTell);
    };
    let reader = Reader::new(git.clone());
    let local = default.split_once('/').map_or(default, |(_, name)| name);
    let has_arrived = is_merged(&reader, commit, default)
        || (head.branch.as_deref() != Some(local) && is_merged(&reader, commit, local));
    (!has_arrived).then(|| StillNeeded::NotMerged {
        into: default.to_owned(),
    })
}
