//! The operations behind both the command line and the MCP tools.

pub mod apply;
pub mod check;
pub mod checkpoints;
pub mod claims;
pub mod commit;
mod context_file;
pub mod doctor;
pub mod handoff;
pub mod portable;
pub mod registry;
pub mod worktrees;

use crate::link::Link;
use jkz_git::Git;
use jkz_proto::files::{path_text, resolve};
use jkz_proto::process::Process;
use jkz_proto::project::Project;
use jkz_proto::request::{Ask, Caller, Op};
use jkz_proto::{Failure, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Who is asking, and from where.
#[derive(Clone)]
pub struct Scene {
    pub project: Project,
    pub cwd: PathBuf,
    pub caller: Caller,
}

/// What an operation has to say, to a reader and to a program.
#[derive(Default)]
pub struct Outcome {
    pub text: String,
    pub json: Value,
    /// The answer is no, or a choice is needed: exit code 1.
    pub no: bool,
    /// For standard error.
    pub warnings: Vec<String>,
}

impl Outcome {
    pub fn new(text: impl Into<String>, json: Value) -> Self {
        Self { text: text.into(), json, ..Self::default() }
    }

    pub fn no_if(self, no: bool) -> Self {
        Self { no, ..self }
    }
}

pub fn session_from_environment() -> Option<String> {
    ["CLAUDE_CODE_SESSION_ID", "CLAUDE_SESSION_ID"]
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|id| !id.is_empty())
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

impl Scene {
    /// With no `session`, the caller is the chat that holds the nearest process above this one.
    pub fn new(dir: &Path, session: Option<String>) -> Result<Self> {
        let (project, cwd) = (Project::find(dir)?, resolve(dir));
        let own_chat = session.is_some() && session == session_from_environment();
        let caller = Caller {
            process: own_chat.then(Process::of_chat).flatten(),
            ancestors: if session.is_none() { Process::ancestors() } else { Vec::new() },
            worktree: path_text(&project.worktree),
            cwd: path_text(&cwd),
            fallback: None,
            session,
        };
        Ok(Self { project, cwd, caller })
    }

    pub fn ask<T: DeserializeOwned>(&self, op: Op) -> Result<T> {
        self.open(op).map(|(answer, _)| answer)
    }

    /// Asks, and keeps the connection.
    pub fn open<T: DeserializeOwned>(&self, op: Op) -> Result<(T, Link)> {
        let deadline = deadline(&op);
        Link::ask(&self.project, &Ask::Op { caller: self.caller.clone(), op }, deadline)
    }

    /// Waits until no other jkz is changing this worktree, and keeps them out while the lease lasts.
    pub fn lease(&self) -> Result<Lease<'_>> {
        self.open::<()>(Op::Lease).map(|((), link)| Lease { scene: self, link })
    }

    pub fn git(&self) -> Result<Git> {
        let plain = || {
            Failure::no(format!("{} is not a git repository", self.project.worktree.display()))
                .hint("run `git init` there")
        };
        Git::of(&self.project).ok_or_else(plain)
    }

    /// A path or a pattern as typed, made relative to the worktree.
    pub fn relative(&self, typed: &str) -> Result<String> {
        let outside = || {
            Failure::usage(format!("`{typed}` lies outside this project"))
                .hint("give a path inside one of its worktrees")
        };
        let path = self.cwd.join(typed);
        // A link is itself a file to git, so only the folders above it are resolved.
        let located = match path.parent().zip(path.file_name()).filter(|_| path.is_symlink()) {
            Some((folder, name)) => {
                self.project.locate(folder).map(|(_, folder)| path_text(&Path::new(&folder).join(name)))
            }
            None => self.project.locate(&path).map(|(_, path)| path),
        };
        located.ok_or_else(outside)
    }
}

pub struct Lease<'a> {
    scene: &'a Scene,
    link: Link,
}

impl Drop for Lease<'_> {
    /// Whatever changes once the command has returned must not pass for its work, even if it failed before its report.
    fn drop(&mut self) {
        self.link.hang_up();
    }
}

impl Lease<'_> {
    pub fn ask<T: DeserializeOwned>(&mut self, op: Op) -> Result<T> {
        let deadline = deadline(&op);
        self.link.ask_here(&Ask::Op { caller: self.scene.caller.clone(), op }, deadline)
    }

    /// Tells the coordinator what was done. If it cannot hear, its next scan finds out.
    pub fn report(mut self, paths: Vec<String>, why: jkz_proto::request::Changed) {
        let _ = self.ask::<()>(Op::Changed { paths, why });
    }
}
