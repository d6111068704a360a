//! Who is asking and from where, and the way from there to the coordinator.

use crate::hosts;
use crate::hosts::host::Host;
use crate::link::{self, Link};
use jkz_git::Git;
use jkz_proto::files::{path_text, resolve};
use jkz_proto::process::Process;
use jkz_proto::project::Project;
use jkz_proto::request::{Ask, Caller, Changed, Op};
use jkz_proto::{Failure, Result};
use serde::de::DeserializeOwned;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

#[derive(Clone)]
pub struct Context {
    pub project: Project,
    pub cwd: PathBuf,
    pub caller: Caller,
    /// The host whose chat will read the answer.
    pub host: &'static dyn Host,
}

/// How long the coordinator may take over `op`.
fn deadline(op: &Op) -> Instant {
    let seconds = match op {
        Op::List { .. }
        | Op::Holder { .. }
        | Op::ChatsIn { .. }
        | Op::Health
        | Op::Stop
        | Op::Subscribe
        | Op::Show { .. } => 5,
        Op::Register { .. } | Op::Deregister | Op::Claim { .. } | Op::Release { .. } | Op::Share { .. } | Op::Crons => {
            15
        }
        Op::Save { .. } | Op::Load(_) | Op::Snapshots { .. } | Op::Overview | Op::Checkpoints | Op::Turns { .. } => 60,
        _ => 1800,
    };
    Instant::now() + Duration::from_secs(seconds)
}

impl Context {
    /// With no `session`, the caller is the chat that holds the nearest process above this one.
    pub fn new(dir: &Path, session: Option<String>) -> Result<Self> {
        let project = Project::find(dir)?;
        let cwd = resolve(dir);
        let host = hosts::current();
        let is_own_chat = session.is_some() && session == host.session();
        let caller = Caller {
            process: if is_own_chat { host.process() } else { None },
            ancestors: if session.is_none() { Process::ancestors() } else { Vec::new() },
            worktree: path_text(&project.worktree),
            cwd: path_text(&cwd),
            fallback: None,
            session,
        };
        Ok(Self { project, cwd, caller, host })
    }

    pub fn ask<T: DeserializeOwned>(&self, op: Op) -> Result<T> {
        self.open(op).map(|(answer, _)| answer)
    }

    /// Asks, and keeps the connection.
    pub fn open<T: DeserializeOwned>(&self, op: Op) -> Result<(T, Link)> {
        let deadline = deadline(&op);
        Ok(link::ask(&self.project, &Ask::Op { caller: self.caller.clone(), op }, deadline)?)
    }

    /// Waits until no other jkz is changing this worktree, and keeps them out while the lease lasts.
    pub fn lease(&self) -> Result<Lease<'_>> {
        let ((), link) = self.open(Op::Lease)?;
        Ok(Lease { context: self, link })
    }

    pub fn git(&self) -> Result<Git> {
        Git::of(&self.project).ok_or_else(|| {
            Failure::no(format!("{} is not a git repository", self.project.worktree.display()))
                .hint("run `git init` there")
        })
    }

    /// A path or a pattern as typed, made relative to the worktree.
    pub fn relative(&self, typed: &str) -> Result<String> {
        let outside = || {
            Failure::usage(format!("`{typed}` lies outside this project"))
                .hint("give a path inside one of its worktrees")
        };
        let path = self.cwd.join(typed);
        // A link is itself a file to git, so only the folders above it are resolved.
        if path.is_symlink()
            && let (Some(folder), Some(name)) = (path.parent(), path.file_name())
        {
            let (_, folder) = self.project.locate(folder).ok_or_else(outside)?;
            return Ok(path_text(&Path::new(&folder).join(name)));
        }
        let (_, relative) = self.project.locate(&path).ok_or_else(outside)?;
        Ok(relative)
    }
}

pub struct Lease<'a> {
    context: &'a Context,
    link: Link,
}

impl Drop for Lease<'_> {
    /// Waits for the coordinator to end the lease, so that it does not take a later change for this command's.
    fn drop(&mut self) {
        self.link.hang_up();
    }
}

impl Lease<'_> {
    pub fn ask<T: DeserializeOwned>(&mut self, op: Op) -> Result<T> {
        let deadline = deadline(&op);
        self.link.ask_here(&Ask::Op { caller: self.context.caller.clone(), op }, deadline)
    }

    /// Tells the coordinator what was done. If it cannot hear, its next scan finds out.
    pub fn report(mut self, paths: Vec<String>, why: Changed) {
        let _ = self.ask::<()>(Op::Changed { paths, why });
    }
}
