//! A chat's view as a folder: a scratch worktree that is kept, so that builds stay warm.

pub mod hooks;
mod tools;
pub mod tree;

use crate::context::Context;
use jkz_git::{Git, Reader, Worktree};
use jkz_proto::names::path_text;
use jkz_proto::text::fingerprint;
use jkz_proto::{Context as _, Failure, Result, SessionId};
use jkz_system::files::{append, private_dir, replace, resolve};
use jkz_system::project::{GitDirs, user_dir};
use std::ffi::OsString;
use std::fs;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

const SLOTS: usize = 64;
/// A view whose path a chat has been given is left alone for this long.
pub const RESERVED: Duration = Duration::from_secs(2 * 60 * 60);

pub struct View {
    pub git: Git,
    /// What a command needs in its environment to find the view's code, and not the shared folder's.
    pub env: Vec<(&'static str, OsString)>,
    _lock: File,
}

impl View {
    /// A folder that holds exactly `tree`, staged, on top of `head`.
    pub fn of(context: &Context, head: Option<&str>, tree: &str) -> Result<Self> {
        Self::in_slot(context, None, head, tree)
    }

    /// Likewise, and it stays as it is after this process has ended, until the chat asks again.
    pub fn reserved(
        context: &Context,
        chat: &SessionId,
        head: Option<&str>,
        tree: &str,
    ) -> Result<Self> {
        Self::in_slot(context, Some(chat), head, tree)
    }

    fn in_slot(
        context: &Context,
        chat: Option<&SessionId>,
        head: Option<&str>,
        tree: &str,
    ) -> Result<Self> {
        let shared = context.reader()?;
        // It lies outside the project, so that a tool which searches parent folders does not find the shared files.
        let name = format!(
            "check/{:016x}",
            fingerprint(context.caller.worktree.as_str().as_bytes())
        );
        let root = user_dir("XDG_CACHE_HOME", ".cache").join(name);
        let (dir, lock) = free_slot(&root, chat)?;
        let head = match head {
            Some(head) => head.to_owned(),
            None => shared
                .git()
                .probe_commit(&shared.tree_with(None, &[])?, None)?
                .to_string(),
        };
        let git = prepare(shared.git(), &dir, &head, tree)?;
        let env = tools::provide(&shared, &git, &resolve(&root))?;
        Ok(Self {
            git,
            env,
            _lock: lock,
        })
    }

    pub fn reader(&self) -> Reader {
        Reader::new(self.git.clone())
    }

    /// The view's counterpart of the folder that the caller is in.
    pub fn folder_for(&self, context: &Context) -> PathBuf {
        let here = self.git.top.join(
            context
                .cwd
                .strip_prefix(&context.project.worktree)
                .unwrap_or(Path::new("")),
        );
        if here.is_dir() {
            here
        } else {
            self.git.top.clone()
        }
    }
}

/// The first folder under `root` that nothing is using. With a `chat`, it is then reserved for that one.
fn free_slot(root: &Path, chat: Option<&SessionId>) -> Result<(PathBuf, File)> {
    let unwritable = format!("cannot write in {}", root.display());
    private_dir(root).context(&unwritable)?;
    let reservation = |slot: usize| root.join(format!("{slot}.chat"));
    let holder = |slot: usize| {
        let age = fs::metadata(reservation(slot))
            .ok()?
            .modified()
            .ok()?
            .elapsed()
            .unwrap_or_default();
        if age >= RESERVED {
            return None;
        }
        fs::read_to_string(reservation(slot)).ok()
    };
    let is_own =
        |slot: &usize| chat.is_some_and(|chat| holder(*slot).as_deref() == Some(chat.as_str()));
    for slot in (1..=SLOTS).find(is_own).into_iter().chain(1..=SLOTS) {
        let lock = append(&root.join(format!("{slot}.lock"))).context(&unwritable)?;
        if lock.try_lock().is_ok() && (is_own(&slot) || holder(slot).is_none()) {
            if let Some(chat) = chat {
                replace(&reservation(slot), chat.as_str().as_bytes()).context(&unwritable)?;
            }
            return Ok((resolve(root).join(slot.to_string()), lock));
        }
    }
    Err(Failure::no(format!(
        "{SLOTS} views are in use already, which is the limit"
    ))
    .hint("wait for a check to finish"))
}

/// Makes the scratch worktree hold exactly `tree`. Unchanged and ignored files are not touched.
fn prepare(git: &Git, dir: &Path, head: &str, tree: &str) -> Result<Git> {
    let path = path_text(dir);
    let ours = || Git::at(&path).filter(|scratch| scratch.dirs.common == git.dirs.common);
    if ours().is_none() {
        let _ = fs::remove_dir_all(dir);
        let options = [
            "-f",
            "-f",
            "--quiet",
            "--detach",
            "--no-checkout",
            "--lock",
            "--reason",
            Worktree::SCRATCH,
        ];
        git.call(&["worktree", "add"])
            .args(&options)
            .args(&[&path, head])
            .run()?;
    }
    let made = || ours().ok_or_else(|| Failure::new(format!("git made no worktree at {path}")));
    unlist(&made()?).context(format_args!("cannot set {path} up"))?;
    let scratch = made()?;
    // git-crypt keeps its keys with the worktree that was unlocked.
    if git.dirs.own.join("git-crypt").is_dir() {
        let _ = std::os::unix::fs::symlink(
            git.dirs.own.join("git-crypt"),
            scratch.dirs.own.join("git-crypt"),
        );
    }
    // Whoever had this slot is gone, and may have been killed within git.
    let _ = fs::remove_file(scratch.dirs.own.join("index.lock"));
    scratch
        .call(&["update-ref", "--no-deref", "HEAD", head])
        .run()?;
    // Without a refresh, a file whose stats are stale would be written again and then built again.
    let _ = scratch.call(&["update-index", "-q", "--refresh"]).run();
    scratch
        .call(&[
            "read-tree",
            "--reset",
            "-u",
            "--no-recurse-submodules",
            tree,
        ])
        .run()?;
    scratch.call(&["clean", "-fdq"]).run()?;
    Ok(scratch)
}

/// Moves the view's git folder out of git's list of worktrees. Its HEAD can then name any branch, and git never takes
/// that branch for checked out.
fn unlist(view: &Git) -> std::io::Result<()> {
    let GitDirs { own, common } = &view.dirs;
    if !own.starts_with(common.join("worktrees")) {
        return Ok(());
    }
    let name = format!("{:016x}", fingerprint(path_text(&view.top).as_bytes()));
    let (folder, moved) = (
        common.join("jkz/views"),
        common.join("jkz/views").join(name),
    );
    private_dir(&folder)?;
    let _ = fs::remove_dir_all(&moved);
    fs::rename(own, &moved)?;
    fs::write(moved.join("commondir"), "../../..\n")?;
    let pointer = [b"gitdir: ", moved.as_os_str().as_encoded_bytes(), b"\n"].concat();
    replace(&view.top.join(".git"), &pointer)
}
