//! Finding a project and its state by reading files alone: the hook has no time to run git.

use crate::files::resolve;
use jkz_proto::names::{name_to_text, path_text, text_path};
use jkz_proto::text::fingerprint;
use jkz_proto::{Failure, RepoFile, RepoPath, Result, WorktreePath};
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// The top of the worktree that was asked about, or the plain folder.
    pub worktree: PathBuf,
    pub git: Option<GitDirs>,
    /// The coordinator's folder, the same from every worktree.
    pub state: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitDirs {
    /// Holds this worktree's HEAD and index.
    pub own: PathBuf,
    pub common: PathBuf,
}

impl Project {
    /// The project that `dir` lies in. Outside git that is the nearest folder in which jkz has been used.
    pub fn find(dir: &Path) -> Result<Self> {
        let dir = existing_dir(dir)?;
        let below_home = |folder: &&Path| folder.parent().is_some() && *folder != home();
        let used = || {
            dir.ancestors()
                .take_while(below_home)
                .map(Self::plain)
                .find(|project| project.state.is_dir())
        };
        Ok(Self::repository(&dir)
            .or_else(used)
            .unwrap_or_else(|| Self::plain(&dir)))
    }

    /// The project of a chat that was opened in `dir`.
    pub fn opened_in(dir: &Path) -> Result<Self> {
        let dir = existing_dir(dir)?;
        Ok(Self::repository(&dir).unwrap_or_else(|| Self::plain(&dir)))
    }

    /// The repository around `path`, which must already be resolved.
    pub fn repository(path: &Path) -> Option<Self> {
        path.ancestors().find_map(|top| {
            let git = GitDirs::of(top)?;
            Some(Self {
                worktree: top.to_owned(),
                state: git.common.join("jkz"),
                git: Some(git),
            })
        })
    }

    fn plain(dir: &Path) -> Self {
        let key = fingerprint(dir.as_os_str().as_encoded_bytes());
        let state = user_dir("XDG_STATE_HOME", ".local/state").join(format!("{key:016x}"));
        Self {
            worktree: dir.to_owned(),
            git: None,
            state,
        }
    }

    /// The worktree, as messages name it.
    pub fn top(&self) -> WorktreePath {
        WorktreePath::of(&self.worktree)
    }

    /// Whether a coordinator has ever served it.
    pub fn is_in_use(&self) -> bool {
        self.store_file().exists()
    }

    /// The repository that this one lies in, as a submodule does.
    pub fn outer(&self) -> Option<Self> {
        Self::repository(self.worktree.parent()?)
    }

    /// Whether `other` is a worktree of this project, or a repository inside one.
    pub fn holds(&self, other: &Self) -> bool {
        other.state == self.state
            || std::iter::successors(other.outer(), Self::outer)
                .any(|outer| outer.state == self.state)
    }

    /// The worktree of this project that holds `path`, and the path within it.
    pub fn locate(&self, path: &Path) -> Option<RepoFile> {
        let real = resolve(path);
        let worktree = match self.git {
            Some(_) => {
                Self::repository(&real)
                    .filter(|found| self.holds(found))?
                    .worktree
            }
            None => self.worktree.clone(),
        };
        let relative = real
            .strip_prefix(&worktree)
            .ok()
            .filter(|relative| !relative.starts_with(".git"))?;
        Some(WorktreePath::of(&worktree).file(RepoPath::try_from(path_text(relative)).ok()?))
    }

    /// A short name for this project at this place. A copy or a move of it has another.
    pub fn key(&self) -> String {
        format!(
            "{:016x}",
            fingerprint(self.state.as_os_str().as_encoded_bytes())
        )
    }

    /// Holds the path of the coordinator's socket.
    pub fn address_file(&self) -> PathBuf {
        self.state.join("address")
    }

    /// The socket that the last coordinator announced, unless that one served a copy or an earlier place.
    pub fn address(&self) -> Option<PathBuf> {
        let socket = text_path(&fs::read_to_string(self.address_file()).ok()?);
        socket
            .file_name()?
            .to_str()?
            .starts_with(&self.key())
            .then_some(socket)
    }

    /// The process id of the last coordinator. A socket's name is the project's key, a hyphen and that id.
    pub fn coordinator_pid(&self) -> Option<u32> {
        let socket = self.address()?;
        socket.to_str()?.rsplit_once('-')?.1.parse().ok()
    }

    /// Locked by the coordinator for as long as it lives.
    pub fn lifetime_lock(&self) -> PathBuf {
        self.state.join("lock")
    }

    pub fn store_file(&self) -> PathBuf {
        self.state.join("store.redb")
    }

    pub fn log_file(&self) -> PathBuf {
        self.state.join("log")
    }
}

impl GitDirs {
    fn of(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let own = if fs::metadata(&dot_git).ok()?.is_dir() {
            fs::canonicalize(dot_git).ok()?
        } else {
            follow(top, &dot_git, "gitdir: ")?
        };
        let common = follow(&own, &own.join("commondir"), "").unwrap_or_else(|| own.clone());
        own.join("HEAD").is_file().then_some(Self { own, common })
    }
}

/// The folder that `file` names after `prefix`, from `base`.
fn follow(base: &Path, file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = jkz_proto::names::name_to_text(&fs::read(file).ok()?);
    fs::canonicalize(base.join(text_path(
        text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']),
    )))
    .ok()
}

fn existing_dir(dir: &Path) -> Result<PathBuf> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Failure::usage(format!(
            "cannot use {} as a project: {cause}",
            dir.display()
        ))
        .hint("name a folder with -C DIR")
    };
    let real = fs::canonicalize(dir).map_err(|cause| refuse(&cause))?;
    if real.is_dir() {
        Ok(in_checkout(real))
    } else {
        Err(refuse(&"it is not a folder"))
    }
}

pub fn home() -> PathBuf {
    absolute_variable("HOME").unwrap_or_else(runtime_dir)
}

/// jkz's folder under one of the XDG base directories.
pub fn user_dir(variable: &str, in_home: &str) -> PathBuf {
    absolute_variable(variable)
        .unwrap_or_else(|| home().join(in_home))
        .join("jkz")
}

/// A folder of this user's whose path is short enough to hold a socket.
pub fn runtime_dir() -> PathBuf {
    let usable = |dir: &PathBuf| {
        dir.as_os_str().len() <= 56 && rustix::fs::access(dir, rustix::fs::Access::WRITE_OK).is_ok()
    };
    let base = ["XDG_RUNTIME_DIR", "TMPDIR"]
        .into_iter()
        .filter_map(absolute_variable)
        .find(usable);
    base.unwrap_or_else(|| "/tmp".into())
        .join(format!("jkz-{}", jkz_proto::process::user_id()))
}

fn absolute_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
}

/// For a folder in a view, the same one of its checkout. Any other stays as it is.
pub fn in_checkout(dir: PathBuf) -> PathBuf {
    let counterpart = || {
        let view = Project::repository(&dir)?.worktree;
        let checkout = text_path(&name_to_text(
            &fs::read(view.join(".git").join(CHECKOUT_FILE)).ok()?,
        ));
        let inner = dir
            .strip_prefix(&view)
            .ok()?
            .ancestors()
            .map(|inner| checkout.join(inner));
        inner
            .map(|inner| inner.components().collect::<PathBuf>())
            .find(|inner| inner.is_dir())
    };
    let may_be_in_one = dir.components().any(|part| part.as_os_str() == "views");
    may_be_in_one.then(counterpart).flatten().unwrap_or(dir)
}

/// In a view's `.git`, this file holds the path of its checkout.
pub const CHECKOUT_FILE: &str = "jkz-checkout";
