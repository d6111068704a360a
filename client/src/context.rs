//! Who is asking and from where, and the way from there to the coordinator.

use crate::hosts;
use crate::hosts::host::Host;
use crate::link::{self, Link};
use jkz_git::{Git, Reader};
use jkz_proto::files::{path_text, resolve};
use jkz_proto::message::{Ask, Identity};
use jkz_proto::process::Process;
use jkz_proto::project::Project;
use jkz_proto::request::{self, Cause, Request};
use jkz_proto::{Failure, RepoPath, Result, SessionId};
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(Clone)]
pub struct Context {
    pub project: Project,
    pub cwd: PathBuf,
    pub caller: Identity,
    /// The host whose chat will read the answer.
    pub host: &'static dyn Host,
}

impl Context {
    /// With no `session`, the caller is the chat that holds the nearest process above this one.
    pub fn new(dir: &Path, session: Option<SessionId>) -> Result<Self> {
        let project = Project::find(dir)?;
        let cwd = resolve(dir);
        let host = hosts::current();
        let is_own_chat = session.as_ref().is_some_and(|id| host.session().as_deref() == Some(id.as_str()));
        let caller = Identity {
            process: if is_own_chat { host.process() } else { None },
            ancestors: if session.is_none() { Process::ancestors() } else { Vec::new() },
            worktree: project.top(),
            cwd: path_text(&cwd),
            fallback: None,
            session,
        };
        Ok(Self { project, cwd, caller, host })
    }

    /// As someone who is no chat of the project in `dir`.
    pub fn anonymous(dir: &Path) -> Result<Self> {
        let project = Project::find(dir)?;
        Ok(Self { caller: Identity::anonymous(project.top()), cwd: resolve(dir), host: hosts::current(), project })
    }

    pub fn ask<R: Request>(&self, request: R) -> Result<R::Reply> {
        self.open(request).map(|(reply, _)| reply)
    }

    /// Asks, and keeps the connection.
    pub fn open<R: Request>(&self, request: R) -> Result<(R::Reply, Link)> {
        let ask = Ask::Op { caller: self.caller.clone(), op: request.into() };
        Ok(link::ask(&self.project, &ask, Instant::now() + R::PATIENCE)?)
    }

    /// Waits until no other jkz is changing this worktree, and keeps them out while the lease lasts.
    /// Whatever changes there meanwhile is taken for the caller's work.
    pub fn lease(&self) -> Result<Lease<'_>> {
        let ((), link) = self.open(request::Lease { by_plan: false })?;
        Ok(Lease { context: self, link })
    }

    /// Like [`Self::lease`], for a command that writes only what the coordinator has planned.
    pub fn lease_for_plans(&self) -> Result<Lease<'_>> {
        let ((), link) = self.open(request::Lease { by_plan: true })?;
        Ok(Lease { context: self, link })
    }

    /// The same caller, acting in another worktree of the project.
    pub fn in_worktree(&self, dir: &Path) -> Result<Self> {
        let project = Project::find(dir)?;
        let caller = Identity { worktree: project.top(), cwd: path_text(dir), ..self.caller.clone() };
        Ok(Self { project, cwd: dir.to_owned(), caller, host: self.host })
    }

    pub fn reader(&self) -> Result<Reader> {
        self.git().map(Reader::new)
    }

    pub fn git(&self) -> Result<Git> {
        Git::of(&self.project).ok_or_else(|| {
            Failure::no(format!("{} is not a git repository", self.project.worktree.display()))
                .hint("run `git init` there")
        })
    }

    /// A path or a pattern as typed, made relative to the worktree.
    pub fn relative(&self, typed: &str) -> Result<RepoPath> {
        let outside = || {
            Failure::usage(format!("`{typed}` lies outside this project"))
                .hint("give a path inside one of its worktrees")
        };
        let path = self.cwd.join(typed);
        // A link is itself a file to git, so only the folders above it are resolved.
        if path.is_symlink()
            && let (Some(folder), Some(name)) = (path.parent(), path.file_name())
        {
            let folder = self.project.locate(folder).ok_or_else(outside)?.path;
            return RepoPath::try_from(path_text(&Path::new(folder.as_str()).join(name)));
        }
        Ok(self.project.locate(&path).ok_or_else(outside)?.path)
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
    pub fn ask<R: Request>(&mut self, request: R) -> Result<R::Reply> {
        let ask = Ask::Op { caller: self.context.caller.clone(), op: request.into() };
        self.link.ask_here(&ask, Instant::now() + R::PATIENCE)
    }

    /// Tells the coordinator what was done. If it cannot hear, its next scan finds out.
    pub fn report(&mut self, paths: Vec<RepoPath>, why: Cause) {
        let _ = self.ask(request::Changed { paths, why });
    }
}
