//! Starting a coordinator: one for any number of racing clients, and detached from all of them.

use super::{Link, left, stuck};
use jkz_proto::files::{append, private_dir, replace};
use jkz_proto::project::Project;
use jkz_proto::{Context, Failure, Result};
use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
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

/// The path of this binary, or of the one that has replaced it.
pub fn own_binary() -> Result<PathBuf> {
    let path = std::env::current_exe().context("cannot find jkz's own binary")?;
    Ok(path.to_str().and_then(|text| text.strip_suffix(" (deleted)")).map_or_else(|| path.clone(), PathBuf::from))
}

pub fn is_running(project: &Project) -> bool {
    File::open(project.lifetime_lock())
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn pause(project: &Project, deadline: Instant) -> Result<()> {
    std::thread::sleep(Duration::from_millis(2));
    if Instant::now() < deadline { Ok(()) } else { Err(stuck(project)) }
}

/// A link to the coordinator, and whether this very call started it.
pub(super) fn start(project: &Project, deadline: Instant, for_hook: bool) -> Result<(Link, bool)> {
    let unwritable = |cause: std::io::Error| {
        Failure::new(format!("cannot start the coordinator: cannot write in {}: {cause}", project.state.display()))
            .hint("make that folder writable; in a sandboxed shell, use jkz's slash commands instead")
    };
    private_dir(&project.state).map_err(unwritable)?;
    let starting = append(&project.state.join("start.lock")).map_err(unwritable)?;
    let failed = project.state.join("start.failed");
    let mut deaths = 0;
    loop {
        let mine = !matches!(starting.try_lock(), Err(TryLockError::WouldBlock));
        if let Some(link) = Link::connect(project, deadline)? {
            return Ok((link, false));
        }
        if mine && !is_running(project) {
            let recent = fs::metadata(&failed)
                .and_then(|found| found.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age < PAUSE));
            if for_hook && recent {
                return Err(Failure::new(fs::read_to_string(&failed).unwrap_or_default()));
            }
            let mut started = spawn(project, deadline);
            let listens = matches!(started, Ok(Start::Listens));
            if let Ok(Start::Died { last_words }) = &started {
                deaths += 1;
                // One that was killed may be followed by one that lives.
                if deaths == 3 {
                    let failure = Failure::new(format!("cannot start the coordinator: {last_words}"));
                    started = Err(failure.hint(format!("see {}", project.log_file().display())));
                }
            }
            match started {
                Ok(_) => drop(fs::remove_file(&failed)),
                // Someone ran one by hand just now.
                Err(failure) if failure.kind == jkz_proto::failure::Kind::No => {}
                Err(failure) => {
                    let _ = replace(&failed, failure.message.as_bytes());
                    return Err(failure);
                }
            }
            if let Some(link) = Link::connect(project, deadline)? {
                return Ok((link, listens));
            }
        }
        pause(project, deadline)?;
    }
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
    let mut command = Command::new(own_binary()?);
    command.arg("-C").arg(&project.worktree).args(["coordinator", "run", "--detached"]).current_dir("/").env_clear();
    command.envs(KEPT_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command
        .stdin(Stdio::null())
        .stdout(OwnedFd::from(theirs))
        .stderr(append(&project.log_file()).map_or(Stdio::null(), Stdio::from));
    // SAFETY: between fork and exec this calls only functions that are safe there.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            // Whatever the chat left open to this process must not stay open for hours.
            for descriptor in 3..256 {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            // A second fork leaves it nobody's child.
            match libc::fork() {
                0 => Ok(()),
                -1 => Err(std::io::Error::last_os_error()),
                _ => libc::_exit(0),
            }
        });
    }
    command.spawn().and_then(|mut parent| parent.wait()).context("cannot start the coordinator")?;
    drop(command);
    let mut said = String::new();
    let heard = ours.set_read_timeout(Some(left(deadline))).and_then(|()| BufReader::new(&ours).read_line(&mut said));
    match serde_json::from_str::<Option<Failure>>(&said) {
        Ok(Some(failure)) => {
            Err(Failure { message: format!("cannot start the coordinator: {}", failure.message), ..failure })
        }
        Ok(None) => Ok(Start::Listens),
        Err(_) if heard.is_err() => Ok(Start::Slow),
        Err(_) => {
            let log = fs::read(project.log_file()).unwrap_or_default();
            let words = jkz_proto::text::line(&String::from_utf8_lossy(log.get(logged..).unwrap_or(&log)), 250);
            Ok(Start::Died { last_words: if words.is_empty() { "it died without a word".into() } else { words } })
        }
    }
}

/// The coordinator's side of a start: one line to its starter, and then no more output.
pub fn report_start(outcome: Result<()>) {
    let _ = writeln!(std::io::stdout(), "{}", serde_json::json!(outcome.err()));
    let _ = File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);
}
