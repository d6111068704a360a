//! Who is asking and from where, and the way from there to the coordinator.

use crate::hosts;
use crate::hosts::host::Host;
use crate::link::{self, Link};
use jkz_git::{Git, Reader};
use jkz_proto::message::{Ask, Identity};
use jkz_proto::names::path_text;
use jkz_proto::process::Process;
use jkz_proto::request::{self, Change, Op, Request};
use jkz_proto::{Failure, RepoFile, RepoPath, Result, SessionId, WorktreePath};
use jkz_system::files::resolve;
use jkz_system::project::Project;
use jkz_system::project::in_checkout;
use std::path::{Path, PathBuf};
use std::time::Instant;

#[derive(Clone)]
pub struct Context {
    pub project: Project,
    pub cwd: PathBuf,
    pub caller: Identity,
    /// The host whose chat will read the answer.
    pub host: &'static dyn Host,
    /// A model has called an MCP tool, so the caller is never the user.
    pub is_a_tool_call: bool,
}

impl Context {
    /// With no `session`, the caller is the chat that holds the nearest process above this one.
    pub fn new(dir: &Path, session: Option<SessionId>) -> Result<Self> {
        let (found, cwd) = (Project::find(dir)?, in_checkout(resolve(dir)));
        let (worktree, project) = (found.top(), serving(found));
        let host = hosts::current();
        let is_own_chat = session
            .as_ref()
            .is_some_and(|id| host.session().as_deref() == Some(id.as_str()));
        let caller = Identity {
            process: if is_own_chat { host.process() } else { None },
            ancestors: if session.is_none() {
                Process::ancestors()
            } else {
                Vec::new()
            },
            worktree,
            cwd: path_text(&cwd),
            fallback: None,
            is_named: false,
            session,
        };
        Ok(Self {
            project,
            cwd,
            caller,
            host,
            is_a_tool_call: false,
        })
    }

    /// For the chat that `--session` names. Whoever runs the command stays known as its actor.
    pub fn naming(dir: &Path, session: SessionId) -> Result<Self> {
        let mut context = Self::new(dir, Some(session))?;
        context.caller.is_named = true;
        context.caller.ancestors = Process::ancestors();
        context.caller.fallback = context
            .host
            .session()
            .and_then(|id| SessionId::try_from(id).ok());
        Ok(context)
    }

    /// As someone who is no chat of the project in `dir`.
    pub fn anonymous(dir: &Path) -> Result<Self> {
        let project = Project::find(dir)?;
        Ok(Self {
            caller: Identity::anonymous(project.top()),
            cwd: resolve(dir),
            host: hosts::current(),
            is_a_tool_call: false,
            project,
        })
    }

    pub fn ask<R: Request + Into<Op>>(&self, request: R) -> Result<R::Reply> {
        self.open(request).map(|(reply, _)| reply)
    }

    /// Asks, and keeps the connection.
    pub fn open<R: Request + Into<Op>>(&self, request: R) -> Result<(R::Reply, Link)> {
        let ask = Ask::Op {
            caller: self.caller.clone(),
            op: request.into(),
        };
        Ok(link::ask(
            &self.project,
            &ask,
            Instant::now() + R::PATIENCE,
        )?)
    }

    /// Has the coordinator change files, the index or a branch, once it is this command's turn.
    pub fn operate<R: Request + Into<Change>>(&self, request: R) -> Result<R::Reply> {
        self.change(request, &mut || {})
    }

    /// Does `work` while the coordinator holds what `request` asks for.
    pub fn holding<R, T>(&self, request: R, work: impl FnOnce() -> Result<T>) -> Result<T>
    where
        R: Request<Reply = ()> + Into<Change>,
    {
        let (mut work, mut outcome) = (Some(work), None);
        let held = self.change(request, &mut || outcome = work.take().map(|work| work()));
        // Work that is done stays done, whatever has become of the coordinator.
        outcome.unwrap_or_else(|| held.and(Err(Failure::new("the coordinator gave no turn"))))
    }

    /// Runs `fetch` while no other command fetches, since git's fetches fail on each other's locks.
    pub fn fetching<T>(&self, command: &str, fetch: impl FnOnce() -> Result<T>) -> Result<T> {
        self.holding(
            request::Fetch {
                command: command.to_owned(),
            },
            fetch,
        )
    }

    fn change<R: Request + Into<Change>>(
        &self,
        request: R,
        proceed: &mut dyn FnMut(),
    ) -> Result<R::Reply> {
        let ask = Ask::Change {
            caller: self.caller.clone(),
            change: request.into(),
        };
        link::change(&self.project, &ask, R::PATIENCE, proceed)
    }

    /// The same caller, acting in another worktree of the project.
    pub fn in_worktree(&self, dir: &Path) -> Result<Self> {
        let found = Project::find(dir)?;
        let worktree = found.top();
        let project = if found.state == self.project.state {
            found
        } else {
            self.project.clone()
        };
        let caller = Identity {
            worktree,
            cwd: path_text(dir),
            ..self.caller.clone()
        };
        Ok(Self {
            is_a_tool_call: self.is_a_tool_call,
            project,
            cwd: dir.to_owned(),
            caller,
            host: self.host,
        })
    }

    pub fn reader(&self) -> Result<Reader> {
        self.git().map(Reader::new)
    }

    pub fn git(&self) -> Result<Git> {
        let is_nested = self.caller.worktree != self.project.top();
        let git = if is_nested {
            Git::at(self.caller.worktree.as_str())
        } else {
            Git::of(&self.project)
        };
        git.ok_or_else(|| {
            Failure::no(format!(
                "{} is not a git repository",
                self.project.worktree.display()
            ))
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
            let folder = self.path_of(self.project.locate(folder).ok_or_else(outside)?)?;
            return RepoPath::try_from(path_text(&Path::new(folder.as_str()).join(name)));
        }
        self.path_of(self.project.locate(&path).ok_or_else(outside)?)
    }

    /// A file of a submodule goes by its path from the caller's worktree.
    fn path_of(&self, file: RepoFile) -> Result<RepoPath> {
        match file.on_disk().strip_prefix(self.caller.worktree.on_disk()) {
            Ok(path) if self.is_nested(&file.worktree) => RepoPath::try_from(path_text(path)),
            _ => Ok(file.path),
        }
    }

    fn is_nested(&self, worktree: &WorktreePath) -> bool {
        Project::repository(&worktree.on_disk())
            .is_some_and(|found| found.state != self.project.state)
    }

    /// The caller in the repository that holds the typed path, and that path from there.
    pub fn at_path(&self, typed: &str) -> Result<(Self, RepoPath)> {
        match self
            .project
            .locate(&self.cwd.join(typed))
            .filter(|file| self.is_nested(&file.worktree))
        {
            Some(file) => Ok((self.in_worktree(&file.worktree.on_disk())?, file.path)),
            None => Ok((self.clone(), self.relative(typed)?)),
        }
    }
}

/// A submodule is served by the coordinator of the project around it, unless jkz has been used in it alone.
fn serving(found: Project) -> Project {
    let outer = std::iter::successors(found.outer(), Project::outer)
        .find(|outer| outer.is_in_use() && outer.worktree != jkz_system::project::home());
    outer
        .filter(|outer| outer.state != found.state && !found.is_in_use())
        .unwrap_or(found)
}
