//! Removing the views that nobody needs. The next command that wants one makes it again.

use crate::hub::Hub;
use jkz_git::Git;
use jkz_proto::names::text_path;
use jkz_proto::{Result, SessionId};
use jkz_system::files::append;
use jkz_system::project::CHECKOUT_FILE;
use jkz_system::views::{self, CHAT_FILE};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

fn size(path: &Path) -> u64 {
    let Ok(found) = path.symlink_metadata() else {
        return 0;
    };
    let inner = found
        .is_dir()
        .then(|| fs::read_dir(path).ok())
        .flatten()
        .into_iter()
        .flatten()
        .flatten();
    found.blocks() * 512 + inner.map(|entry| size(&entry.path())).sum::<u64>()
}

/// True if it has gone. One that is in use stays, and so does one in which git has stopped.
fn remove(view: &Path) -> bool {
    let lock = append(&views::lock_file(view))
        .ok()
        .filter(|lock| lock.try_lock().is_ok());
    // Without this file, what a kill leaves of it is not taken for a view.
    let begin = || fs::remove_file(view.join(".git").join(CHECKOUT_FILE));
    lock.is_some()
        && !views::is_waiting(view)
        && begin().and_then(|()| fs::remove_dir_all(view)).is_ok()
}

fn list(hub: &Hub) -> Vec<PathBuf> {
    let entries = fs::read_dir(views::folder(&hub.project))
        .into_iter()
        .flatten()
        .flatten();
    entries
        .map(|entry| entry.path())
        .filter(|view| view.is_dir())
        .collect()
}

/// Gives every view the files of this filter as git stores them.
pub fn check_out_unfiltered(hub: &Hub, filter: &str) -> Result<()> {
    let settings = ["smudge=", "process=", "required=false"]
        .map(|setting| format!("filter.{filter}.{setting}"));
    for view in list(hub) {
        let Some(git) = Git::of(&hub.project).map(|project| Git::exactly(&view, &project)) else {
            continue;
        };
        let on_files = |args: &[&str]| {
            git.call_with(&settings.each_ref().map(String::as_str), args)
                .env("GIT_INDEX_FILE", view.join(".git/files"))
        };
        // What a kill has left of a view may be no repository.
        let Ok(paths) = on_files(&["ls-files", "-z", &format!(":(attr:filter={filter})")]).fields()
        else {
            continue;
        };
        for path in &paths {
            let _ = fs::remove_file(view.join(text_path(path)));
        }
        on_files(&["checkout-index", "-fq", "--"])
            .args(&paths)
            .run()?;
    }
    Ok(())
}

/// Removes those of ended chats, and then the user's and spare ones while all are over `cap` bytes.
pub fn remove_finished(hub: &Hub, cap: Option<u64>) {
    let mut all = list(hub);
    let chat_of = |view: &Path| {
        SessionId::try_from(fs::read_to_string(view.join(".git").join(CHAT_FILE)).ok()?).ok()
    };
    all.retain(|view| {
        chat_of(view).is_none_or(|chat| hub.with(|state| state.chats.is_live(&chat)))
            || !remove(view)
    });
    let Some(cap) = cap else { return };
    let mut total: u64 = all.iter().map(|view| size(view)).sum();
    for view in all.iter().filter(|view| !views::has_place(view)) {
        let bytes = if total > cap { size(view) } else { 0 };
        if bytes > 0 && remove(view) {
            total = total.saturating_sub(bytes);
        }
    }
}

/// Release 0.2.0 kept its views among git's worktrees.
pub fn remove_scratch_worktrees(git: &Git) {
    for linked in fs::read_dir(git.dirs.common.join("worktrees"))
        .into_iter()
        .flatten()
        .flatten()
    {
        let read = |name: &str| fs::read_to_string(linked.path().join(name)).unwrap_or_default();
        if read("locked").trim() == jkz_git::Worktree::SCRATCH {
            let _ = git
                .call(&[
                    "worktree",
                    "remove",
                    "-f",
                    "-f",
                    read("gitdir").trim().trim_end_matches("/.git"),
                ])
                .run();
        }
    }
}
