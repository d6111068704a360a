//! A chat's view: a real checkout of its own work, in which git, its hooks and the project's tools run.
//!
//! It shares the project's objects, and has a copy of its refs. So what git does there changes nothing for anyone else
//! until an operation takes it over.

pub mod commit;
mod config;
mod copying;
mod following;
mod held_hooks;
pub mod joining;
pub mod own;
pub mod pushing;
pub mod refs;
mod staging;
mod submodules;
mod tools;

use crate::context::Context;
use config::Config;
use jkz_git::{Call, Git, Head, Reader};
use jkz_proto::names::{path_text, text_to_name};
use jkz_proto::text::fingerprint;
use jkz_proto::{Context as _, Failure, Result};
use jkz_system::files::{append, private_dir, resolve};
use jkz_system::project::CHECKOUT_FILE;
use jkz_system::views::{self, CHAT_FILE};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A chat has one view for `jkz git`, and up to so many more for the commits and tests that it runs at once.
const SLOTS: usize = 16;
const OWN_SLOT: usize = 0;
const PATIENCE: Duration = Duration::from_secs(10);

/// What a view shares with the project, apart from what its settings name.
const SHARED: [&str; 6] = [
    "objects",
    "hooks",
    "shallow",
    "rr-cache",
    "lfs",
    "info/attributes",
];
/// What it shares with its own checkout.
const OF_CHECKOUT: [&str; 2] = ["git-crypt", "info/sparse-checkout"];
/// What git leaves of an operation that has stopped, or of a process that was killed.
const LEFTOVERS: [&str; 12] = [
    "index.lock",
    "files.lock",
    "HEAD.lock",
    "packed-refs.lock",
    "MERGE_HEAD",
    "MERGE_MSG",
    "MERGE_MODE",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

pub struct View {
    pub git: Git,
    shared: Reader,
    config: Config,
    /// What a command needs in its environment to find the view's code and tools, and not the checkout's.
    pub env: Vec<(OsString, OsString)>,
    _lock: File,
}

impl View {
    /// A view that holds nothing of value between commands.
    pub fn free(context: &Context) -> Result<Self> {
        for slot in 1..=SLOTS {
            let dir = folder(context, slot);
            if let Some(lock) = lock(&dir)? {
                let view = Self::at(context, &dir, lock)?;
                view.clear();
                return Ok(view);
            }
        }
        Err(Failure::no(format!(
            "this chat has {SLOTS} views in use already, which is the limit"
        ))
        .hint("wait for a check to finish"))
    }

    /// The caller's own view, as git has left it.
    fn own(context: &Context) -> Result<Self> {
        let (dir, deadline) = (folder(context, OWN_SLOT), Instant::now() + PATIENCE);
        loop {
            match lock(&dir)? {
                Some(lock) => return Self::at(context, &dir, lock),
                None if Instant::now() < deadline => std::thread::sleep(PATIENCE / 500),
                None => {
                    return Err(Failure::no("another command is running in your view")
                        .hint("repeat this once that has finished"));
                }
            }
        }
    }

    fn at(context: &Context, dir: &Path, lock: File) -> Result<Self> {
        let shared = context.reader()?;
        let chat = context
            .caller
            .session
            .as_ref()
            .map_or("", |chat| chat.as_str());
        set_up(shared.git(), dir, chat).context(format_args!("cannot set {} up", dir.display()))?;
        let git = Git::exactly(dir, shared.git());
        let config = Config::pass_on(shared.git(), &git)?;
        Ok(Self {
            git,
            shared,
            config,
            env: Vec::new(),
            _lock: lock,
        })
    }

    fn file(&self, name: &str) -> PathBuf {
        self.git.dirs.own.join(name)
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        let file = self.file(name);
        let folder = file.parent().map_or(Ok(()), fs::create_dir_all);
        folder
            .and_then(|()| fs::write(&file, text_to_name(text)))
            .context(format_args!("cannot write {}", file.display()))
    }

    /// Forgets whatever git was in the middle of.
    pub fn clear(&self) {
        for name in LEFTOVERS.iter().chain([&own::SHOWN_FILE]) {
            let _ =
                fs::remove_file(self.file(name)).or_else(|_| fs::remove_dir_all(self.file(name)));
        }
    }

    /// Checks out `tree`, staged, on `head`, with the checkout's tools.
    pub fn check_out(&mut self, head: &Head, tree: &str) -> Result<()> {
        self.put_on(head)?;
        self.put_files(tree)?;
        self.link("files", "index")?;
        self.provide()
    }

    /// Gives it the project's refs as they are now, and this HEAD.
    fn put_on(&self, head: &Head) -> Result<()> {
        refs::copy(self, head)?;
        match (&head.branch, &head.commit) {
            (None, Some(commit)) => self.write("HEAD", &format!("{commit}\n")),
            _ => self.write("HEAD", &format!("ref: {}\n", head.ref_name())),
        }
    }

    /// A call on the index that says which files the view has, whatever is staged.
    fn on_files(&self, args: &[&str]) -> Call {
        self.git
            .call(args)
            .env("GIT_INDEX_FILE", self.file("files"))
    }

    /// Makes the files exactly `tree`. Unchanged and ignored files are not touched, so builds stay warm.
    fn put_files(&self, tree: &str) -> Result<()> {
        if self.file("files").exists() {
            // A file whose stats are stale would be written again.
            let _ = self.on_files(&["update-index", "-q", "--refresh"]).run();
        }
        self.on_files(&[
            "read-tree",
            "--reset",
            "-u",
            "--no-recurse-submodules",
            tree,
        ])
        .run()?;
        self.on_files(&["clean", "-fdq"]).run()
    }

    /// Git never writes into an index, so two can be one file. That keeps its time, by which git trusts its stats.
    fn link(&self, from: &str, to: &str) -> Result<()> {
        let _ = fs::remove_file(self.file(to));
        fs::hard_link(self.file(from), self.file(to)).context("cannot write the view's index")
    }

    fn stage(&self, tree: &str) -> Result<()> {
        self.git
            .call(&["read-tree", "--reset", "--no-recurse-submodules", tree])
            .run()
    }

    fn provide(&mut self) -> Result<()> {
        submodules::provide(self.shared.git(), &self.git)?;
        self.env = tools::provide(&self.shared, &self.git)?;
        Ok(())
    }

    /// A git command as the user would run it here, with nobody to edit a message.
    pub fn as_user(&self, args: &[&str]) -> Call {
        let call = self
            .git
            .as_user(args)
            .env("PWD", &self.git.top)
            .env("GIT_EDITOR", ":");
        self.env.iter().fold(call, |call, (name, value)| {
            call.env(&name.to_string_lossy(), value)
        })
    }

    /// The view's counterpart of the folder that the caller is in.
    pub fn folder_for(&self, context: &Context) -> PathBuf {
        let here = context
            .cwd
            .strip_prefix(&self.shared.git().top)
            .map(|inner| self.git.top.join(inner));
        // If only others have files there, `.` must not come to mean the whole project.
        here.ok()
            .filter(|here| fs::create_dir_all(here).is_ok())
            .unwrap_or_else(|| self.git.top.clone())
    }
}

fn folder(context: &Context, slot: usize) -> PathBuf {
    let chat = context
        .caller
        .session
        .as_ref()
        .map_or("", |chat| chat.as_str());
    let key = fingerprint(format!("{chat} {}", context.caller.worktree).as_bytes());
    resolve(&views::folder(&context.project)).join(format!("{:08x}-{slot}", key >> 32))
}

/// None if another command has it.
fn lock(view: &Path) -> Result<Option<File>> {
    let root = view.parent().unwrap_or(view);
    let lock = private_dir(root).and_then(|()| append(&views::lock_file(view)));
    let lock = lock.context(format_args!("cannot write in {}", root.display()))?;
    Ok(lock.try_lock().is_ok().then_some(lock))
}

fn set_up(shared: &Git, dir: &Path, chat: &str) -> io::Result<()> {
    let own = dir.join(".git");
    if own.join(CHECKOUT_FILE).exists() {
        return Ok(());
    }
    let _ = fs::remove_dir_all(dir);
    fs::create_dir_all(own.join("info"))?;
    fs::create_dir_all(own.join("refs"))?;
    for (names, from) in [
        (&SHARED[..], &shared.dirs.common),
        (&OF_CHECKOUT, &shared.dirs.own),
    ] {
        for name in names.iter().filter(|name| {
            from.join(name).exists() || name.starts_with("info") || **name == "hooks"
        }) {
            symlink(from.join(name), own.join(name))?;
        }
    }
    fs::write(own.join("HEAD"), "ref: refs/heads/view\n")?;
    fs::write(own.join(CHAT_FILE), chat)?;
    fs::write(
        own.join(CHECKOUT_FILE),
        text_to_name(&path_text(&shared.top)),
    )
}
