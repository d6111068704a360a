//! Starting a coordinator: one for any number of racing clients, and detached from all of them.

use super::connection::{Link, left, stuck};
use jkz_proto::failure::Kind;
use jkz_proto::text::line;
use jkz_proto::{Context as _, Failure, Result};
use jkz_system::child::{self, Group};
use jkz_system::files::{append, private_dir, replace};
use jkz_system::project::Project;
use std::fs;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// All of its starter's environment that a coordinator keeps.
const KEPT_VARIABLES: [&str; 12] = [
    "PATH",
    "HOME",
    "TZ",
    "TMPDIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "DEVELOPER_DIR",
    jkz_proto::time::CLOCK_VARIABLE,
];

/// After a failed start, hooks do not try again for this long.
const PAUSE: Duration = Duration::from_secs(5);

/// So many coordinators in a row may die while they start. The first may simply have been killed.
const ATTEMPTS: u32 = 3;

/// Why a request got no answer.
pub struct Unanswered {
    pub failure: Failure,
    /// No coordinator could be started.
    pub unstartable: bool,
}

impl Unanswered {
    fn unstartable(failure: Failure) -> Self {
        Self {
            failure,
            unstartable: true,
        }
    }
}

impl From<Failure> for Unanswered {
    fn from(failure: Failure) -> Self {
        Self {
            failure,
            unstartable: false,
        }
    }
}

impl From<Unanswered> for Failure {
    fn from(unanswered: Unanswered) -> Self {
        unanswered.failure
    }
}

/// The path of this binary, or of the one that has replaced it.
pub fn own_binary() -> Result<PathBuf> {
    let path = std::env::current_exe().context("cannot find jkz's own binary")?;
    // Linux adds this to the name of a binary that has been replaced.
    match path
        .to_str()
        .and_then(|text| text.strip_suffix(" (deleted)"))
    {
        Some(replaced) => Ok(replaced.into()),
        None => Ok(path),
    }
}

/// Whether another file has taken the place of this binary. Only Linux tells.
pub fn is_replaced() -> bool {
    std::env::current_exe().is_ok_and(|path| !path.exists())
}

pub fn is_running(project: &Project) -> bool {
    File::open(project.lifetime_lock())
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// A link to the coordinator, and whether this very call started it.
pub fn start(
    project: &Project,
    deadline: Instant,
    for_hook: bool,
) -> std::result::Result<(Link, bool), Unanswered> {
    let unwritable = |cause: std::io::Error| {
        let message = format!(
            "cannot start the coordinator: cannot write in {}: {cause}",
            project.state.display()
        );
        let hint =
            "make that folder writable; in a sandboxed shell, use jkz's slash commands instead";
        Unanswered::unstartable(Failure::new(message).hint(hint))
    };
    private_dir(&project.state).map_err(unwritable)?;
    let start_lock = append(&project.state.join("start.lock")).map_err(unwritable)?;
    let failed = project.state.join("start.failed");
    let mut deaths = 0;
    loop {
        let holds_lock = !matches!(start_lock.try_lock(), Err(TryLockError::WouldBlock));
        if let Some(link) = Link::connect(project, deadline)? {
            return Ok((link, false));
        }
        if holds_lock && !is_running(project) {
            if for_hook && is_recent(&failed) {
                return Err(Unanswered::unstartable(Failure::new(
                    fs::read_to_string(&failed).unwrap_or_default(),
                )));
            }
            let mut started = spawn(project, deadline);
            let listens = matches!(started, Ok(Start::Listens));
            if let Ok(Start::Died { last_words }) = &started {
                deaths += 1;
                if deaths == ATTEMPTS {
                    let failure =
                        Failure::new(format!("cannot start the coordinator: {last_words}"));
                    started = Err(failure.hint(format!("see {}", project.log_file().display())));
                }
            }
            match started {
                Ok(_) => drop(fs::remove_file(&failed)),
                // Someone ran one by hand just now.
                Err(failure) if failure.kind == Kind::No => {}
                Err(failure) => {
                    let _ = replace(&failed, failure.message.as_bytes());
                    return Err(Unanswered::unstartable(failure));
                }
            }
            if let Some(link) = Link::connect(project, deadline)? {
                return Ok((link, listens));
            }
        }
        std::thread::sleep(Duration::from_millis(2));
        if Instant::now() >= deadline {
            return Err(stuck(project).into());
        }
    }
}

/// Whether the note of a failed start is younger than [`PAUSE`].
fn is_recent(failed: &Path) -> bool {
    let Ok(written) = fs::metadata(failed).and_then(|found| found.modified()) else {
        return false;
    };
    written.elapsed().is_ok_and(|age| age < PAUSE)
}

enum Start {
    Listens,
    /// It was not ready by the deadline, and goes on starting.
    Slow,
    Died {
        last_words: String,
    },
}

fn spawn(project: &Project, deadline: Instant) -> Result<Start> {
    let logged = fs::metadata(project.log_file()).map_or(0, |log| log.len() as usize);
    let (ours, theirs) = UnixStream::pair().context("cannot start the coordinator")?;
    let mut command = coordinator_command(project)?;
    command
        .stdin(Stdio::null())
        .stdout(OwnedFd::from(theirs))
        .stderr(append(&project.log_file()).map_or(Stdio::null(), Stdio::from));
    detach(&mut command);
    command
        .spawn()
        .and_then(|mut parent| parent.wait())
        .context("cannot start the coordinator")?;
    drop(command);
    let mut said = String::new();
    let heard = ours
        .set_read_timeout(Some(left(deadline)))
        .and_then(|()| BufReader::new(&ours).read_line(&mut said));
    match serde_json::from_str::<Option<Failure>>(&said) {
        Ok(Some(failure)) => Err(Failure {
            message: format!("cannot start the coordinator: {}", failure.message),
            ..failure
        }),
        Ok(None) => Ok(Start::Listens),
        Err(_) if heard.is_err() => Ok(Start::Slow),
        Err(_) => Ok(Start::Died {
            last_words: last_words(project, logged),
        }),
    }
}

fn coordinator_command(project: &Project) -> Result<Command> {
    let mut command = Command::new(own_binary()?);
    command
        .arg("-C")
        .arg(&project.worktree)
        .args(["coordinator", "run", "--detached"])
        .current_dir("/")
        .env_clear();
    command.envs(
        KEPT_VARIABLES
            .iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?))),
    );
    command.envs(safe_directories());
    Ok(command)
}

fn detach(command: &mut Command) {
    // SAFETY: between fork and exec this calls only functions that are safe there.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            // Whatever the chat left open to this process must not stay open for hours.
            for descriptor in 3..256 {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            // After a second fork the coordinator's parent is init, so no client has to reap it.
            match libc::fork() {
                0 => Ok(()),
                -1 => Err(std::io::Error::last_os_error()),
                _ => libc::_exit(0),
            }
        });
    }
}

/// What the log has gained since it was `logged` bytes long.
fn last_words(project: &Project, logged: usize) -> String {
    let log = fs::read(project.log_file()).unwrap_or_default();
    let words = line(
        &String::from_utf8_lossy(log.get(logged..).unwrap_or(&log)),
        250,
    );
    if words.is_empty() {
        return "it died without a word".into();
    }
    words
}

/// The coordinator's side of a start: one line to its starter, and then no more output.
pub fn report_start(outcome: Result<()>) {
    let _ = writeln!(std::io::stdout(), "{}", serde_json::json!(outcome.err()));
    let _ = File::options()
        .write(true)
        .open("/dev/null")
        .map(rustix::stdio::dup2_stdout);
}

/// The variables that give git the `safe.directory` settings which this process has from its environment.
fn safe_directories() -> Vec<(String, String)> {
    if ["GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"]
        .iter()
        .all(|name| std::env::var_os(name).is_none())
    {
        return Vec::new();
    }
    let folders = safe_directories_of_environment();
    let mut variables = vec![("GIT_CONFIG_COUNT".into(), folders.len().to_string())];
    for (at, folder) in folders.into_iter().enumerate() {
        variables.push((format!("GIT_CONFIG_KEY_{at}"), "safe.directory".into()));
        variables.push((format!("GIT_CONFIG_VALUE_{at}"), folder));
    }
    variables
}

fn safe_directories_of_environment() -> Vec<String> {
    const PATIENCE: Duration = Duration::from_secs(10);
    let mut command = Command::new("git");
    command
        .args(["config", "--show-scope", "--get-all", "safe.directory"])
        .current_dir("/");
    let Ok(Some(output)) = child::run(&mut command, &[], Group::Shared, Instant::now() + PATIENCE)
    else {
        return Vec::new();
    };
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|row| row.strip_prefix("command\t"))
        .map(str::to_owned)
        .collect()
}
