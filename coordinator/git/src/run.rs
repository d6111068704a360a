//! Running git: with no hooks, no prompts and no optional locks unless asked.

use jkz_proto::names::{name_to_text, text_path};
use jkz_proto::{CommitId, Failure, Result};
use jkz_system::child::Group;
use jkz_system::project::{GitDirs, Project};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// One worktree of a repository.
#[derive(Clone, Debug)]
pub struct Git {
    pub top: PathBuf,
    pub dirs: GitDirs,
    /// Where throwaway files go.
    pub(crate) scratch: PathBuf,
}

/// Set inside git's own hooks; they would point a command at another repository or index.
const REDIRECTIONS: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

const QUIET: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "gc.auto=0",
];

/// For the commands in [`SHORT`].
const SHORT_DEADLINE: Duration = Duration::from_secs(60);
/// For work that grows with the worktree or the history.
pub(crate) const LONG_DEADLINE: Duration = Duration::from_secs(10 * 60);
/// For the user's hooks, which may run a test suite, and for signing, which may wait for a person.
const USER_DEADLINE: Duration = Duration::from_secs(2 * 60 * 60);

/// The commands whose work is small in any repository.
const SHORT: [&str; 6] = [
    "config",
    "rev-parse",
    "symbolic-ref",
    "remote",
    "mktree",
    "commit-tree",
];

static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| std::fs::File::open("/dev/tty").is_ok());

impl Git {
    pub fn of(project: &Project) -> Option<Self> {
        Some(Self {
            top: project.worktree.clone(),
            dirs: project.git.clone()?,
            scratch: project.state.join("tmp"),
        })
    }

    /// The worktree whose top is exactly `worktree`.
    pub fn at(worktree: &str) -> Option<Self> {
        let top = text_path(worktree);
        Self::of(&Project::repository(&top).filter(|project| project.worktree == top)?)
    }

    /// The repository at `top`, whose `.git` is a folder. Its throwaway files go with those of `other`.
    pub fn exactly(top: &Path, other: &Self) -> Self {
        let (own, common) = (top.join(".git"), top.join(".git"));
        Self {
            top: top.to_owned(),
            dirs: GitDirs { own, common },
            scratch: other.scratch.clone(),
        }
    }

    /// A command that runs none of the user's hooks.
    pub fn call(&self, args: &[&str]) -> Call {
        self.call_with(&[], args)
    }

    /// Like [`Self::call`], with more settings.
    pub fn call_with(&self, settings: &[&str], args: &[&str]) -> Call {
        let mut call = self.plain_call();
        call.command.args(
            QUIET
                .iter()
                .chain(settings)
                .flat_map(|setting| ["-c", setting]),
        );
        call.command
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("LC_ALL", "C");
        // In a partial clone, git would otherwise fetch each missing object that it is asked about.
        call.command.env("GIT_NO_LAZY_FETCH", "1");
        call.args(args)
    }

    /// A command as the user would run it, hooks and all.
    pub fn as_user(&self, args: &[&str]) -> Call {
        Call {
            as_user: true,
            ..self.plain_call()
        }
        .args(args)
    }

    pub(crate) fn plain_call(&self) -> Call {
        let mut command = Command::new("git");
        command.current_dir(&self.top);
        Self::undirect(&mut command);
        Call {
            command,
            name: String::new(),
            input: Vec::new(),
            as_user: false,
            group: None,
            deadline: None,
        }
    }

    /// Makes `command` find its repository from its folder alone.
    pub fn undirect(command: &mut Command) {
        for name in REDIRECTIONS
            .iter()
            .filter(|name| std::env::var_os(name).is_some())
        {
            command.env_remove(name);
        }
    }

    /// A folder for throwaway files, removed when dropped.
    pub fn scratch_dir(&self) -> Result<tempfile::TempDir> {
        let made = jkz_system::files::private_dir(&self.scratch)
            .and_then(|()| tempfile::tempdir_in(&self.scratch));
        jkz_proto::Context::context(
            made,
            format_args!("cannot write in {}", self.scratch.display()),
        )
    }
}

pub struct Call {
    command: Command,
    name: String,
    input: Vec<u8>,
    as_user: bool,
    group: Option<Group>,
    deadline: Option<Duration>,
}

impl Call {
    pub fn args(mut self, args: &[impl AsRef<str>]) -> Self {
        if self.name.is_empty()
            && let Some(first) = args.first()
        {
            self.name = first.as_ref().to_owned();
        }
        self.command
            .args(args.iter().map(|arg| text_path(arg.as_ref())));
        self
    }

    /// Ends the arguments with these paths, taken literally.
    pub fn paths(self, paths: &[impl AsRef<str>]) -> Self {
        self.env("GIT_LITERAL_PATHSPECS", "1")
            .args(&["--"])
            .args(paths)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self {
            input: input.into(),
            ..self
        }
    }

    /// Stops git after this long, in place of the usual time for its kind of command.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self {
            deadline: Some(deadline),
            ..self
        }
    }

    /// A person is at the terminal, and may be asked for a password.
    pub fn attended(mut self) -> Self {
        self.command.env_remove("GIT_TERMINAL_PROMPT");
        Self {
            group: Some(Group::Shared),
            ..self
        }
    }

    /// Nobody could answer, so neither git nor ssh gets a terminal to ask on.
    pub fn unattended(self) -> Self {
        let call = self
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("SSH_ASKPASS_REQUIRE", "never")
            .env("GCM_INTERACTIVE", "never");
        Self {
            group: Some(Group::Detached),
            ..call
        }
    }

    fn usual_deadline(&self) -> Duration {
        if self.as_user {
            USER_DEADLINE
        } else if SHORT.contains(&self.name.as_str()) {
            SHORT_DEADLINE
        } else {
            LONG_DEADLINE
        }
    }

    /// Runs it, whatever its exit code.
    pub fn output(mut self) -> Result<Output> {
        let allowed = self.deadline.unwrap_or_else(|| self.usual_deadline());
        // In a group of its own, git would miss Ctrl-C, and neither it nor a hook could ask for a passphrase.
        let group = self.group.unwrap_or(if self.as_user || *HAS_TERMINAL {
            Group::Shared
        } else {
            Group::Own
        });
        match jkz_system::child::run(
            &mut self.command,
            &self.input,
            group,
            Instant::now() + allowed,
        ) {
            Ok(Some(output)) => Ok(output),
            Ok(None) => Err(self.overdue(allowed)),
            Err(cause) => Err(Failure::new(format!("cannot run git: {cause}"))
                .hint("jkz needs git 2.38 or later on the PATH")),
        }
    }

    fn overdue(&self, allowed: Duration) -> Failure {
        let dir = self
            .command
            .get_current_dir()
            .unwrap_or(Path::new("."))
            .display();
        let hint = if self.as_user {
            format!(
                "see whether a git hook or the signing program of {dir} waits for input, then try again"
            )
        } else {
            format!(
                "run `git status` in {dir} to see what git waits for, such as a disk or a filter, then try again"
            )
        };
        Failure::new(format!(
            "git {} did not finish in {allowed:?}, so it was stopped",
            self.name
        ))
        .hint(hint)
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        let name = self.name.clone();
        let output = self.output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(if output.stderr.is_empty() {
            &output.stdout
        } else {
            &output.stderr
        });
        Err(Failure::new(format!(
            "git {name} failed: {}",
            jkz_proto::text::clip(said.trim(), 2000)
        )))
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub fn succeeds(self) -> bool {
        self.run().is_ok()
    }

    /// The output without its last newline.
    pub fn line(self) -> Result<String> {
        self.bytes()
            .map(|bytes| name_to_text(bytes.strip_suffix(b"\n").unwrap_or(&bytes)))
    }

    pub fn lines(self) -> Result<Vec<String>> {
        Ok(self.line()?.lines().map(str::to_owned).collect())
    }

    pub fn commit(self) -> Result<CommitId> {
        CommitId::try_from(self.line()?)
    }

    /// One from each line.
    pub fn commits(self) -> Result<Vec<CommitId>> {
        self.lines()?.into_iter().map(CommitId::try_from).collect()
    }

    /// The fields of `-z` output.
    pub fn fields(self) -> Result<Vec<String>> {
        self.bytes().map(|bytes| split_fields(&bytes))
    }
}

pub(crate) fn split_fields(bytes: &[u8]) -> Vec<String> {
    bytes
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
        .map(name_to_text)
        .collect()
}

pub(crate) fn join_fields(fields: &[impl AsRef<str>]) -> Vec<u8> {
    fields
        .iter()
        .flat_map(|field| {
            jkz_proto::names::text_to_name(field.as_ref())
                .into_iter()
                .chain([0])
        })
        .collect()
}
