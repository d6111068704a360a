//! Running a child process to its end, or to a deadline.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

/// How long a git that is told to stop has for removing its lock files.
const GRACE: Duration = Duration::from_secs(2);

/// How often [`run_to_exit`] looks whether a child has ended whose pipes are still open.
const EXIT_CHECK: Duration = Duration::from_millis(50);

/// The process group of a child. In one of its own, whatever it has started can be stopped with it.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Shared,
    Own,
    /// It has no terminal at all.
    Detached,
}

/// When a child's output is complete.
#[derive(Clone, Copy, PartialEq)]
enum End {
    PipesClosed,
    Exit,
}

/// Runs `command`, and returns None if it had to be stopped at `deadline`.
///
/// It reads for as long as anything holds the child's pipes, so that what a git hook leaves running can still write.
pub fn run(
    command: &mut Command,
    input: &[u8],
    group: Group,
    deadline: Instant,
) -> io::Result<Option<Output>> {
    run_until(End::PipesClosed, command, input, group, deadline)
}

/// Like [`run`] with no input, but it does not wait for what the child leaves running.
pub fn run_to_exit(
    command: &mut Command,
    group: Group,
    deadline: Instant,
) -> io::Result<Option<Output>> {
    run_until(End::Exit, command, &[], group, deadline)
}

fn run_until(
    end: End,
    command: &mut Command,
    input: &[u8],
    group: Group,
    deadline: Instant,
) -> io::Result<Option<Output>> {
    match group {
        Group::Shared => {}
        Group::Own => {
            command.process_group(0);
        }
        // SAFETY: `setsid` is safe between fork and exec.
        Group::Detached => unsafe {
            command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
        },
    }
    let stdin = if input.is_empty() {
        Stdio::null()
    } else {
        Stdio::piped()
    };
    let mut child = command
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let output = finish(&mut child, input, end, deadline);
    if !matches!(output, Ok(Some(_))) {
        stop(child, group != Group::Shared);
    }
    output
}

fn finish(
    child: &mut Child,
    input: &[u8],
    end: End,
    deadline: Instant,
) -> io::Result<Option<Output>> {
    let mut stdin = Sink {
        pipe: without_blocking(child.stdin.take())?,
        rest: input,
    };
    let mut stdout = Source {
        pipe: without_blocking(child.stdout.take())?,
        bytes: Vec::new(),
    };
    let mut stderr = Source {
        pipe: without_blocking(child.stderr.take())?,
        bytes: Vec::new(),
    };
    while (stdout.pipe.is_some() || stderr.pipe.is_some()) && Instant::now() < deadline {
        let pipes = [
            (&stdin.pipe, PollFlags::OUT),
            (&stdout.pipe, PollFlags::IN),
            (&stderr.pipe, PollFlags::IN),
        ];
        let wake_at = match end {
            End::PipesClosed => deadline,
            End::Exit if await_exit(child, Instant::now()) => break,
            End::Exit => deadline.min(Instant::now() + EXIT_CHECK),
        };
        await_any(pipes, wake_at)?;
        stdin.feed();
        stdout.drain()?;
        stderr.drain()?;
    }
    drop(stdin);
    if !await_exit(child, deadline) {
        return Ok(None);
    }
    // The pipes may still be open, held by something that the child has left running.
    stdout.drain()?;
    stderr.drain()?;
    Ok(Some(Output {
        status: child.wait()?,
        stdout: stdout.bytes,
        stderr: stderr.bytes,
    }))
}

fn without_blocking(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<File>> {
    let Some(pipe) = pipe else { return Ok(None) };
    let pipe = File::from(pipe.into());
    rustix::io::ioctl_fionbio(&pipe, true)?;
    Ok(Some(pipe))
}

fn await_any(pipes: [(&Option<File>, PollFlags); 3], deadline: Instant) -> io::Result<()> {
    let open = pipes
        .into_iter()
        .filter_map(|(pipe, event)| Some(PollFd::new(pipe.as_ref()?, event)));
    let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now()))
        .map_err(io::Error::other)?;
    match poll(&mut open.collect::<Vec<_>>(), Some(&left)) {
        Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
        Err(cause) => Err(cause.into()),
    }
}

/// The child's input. The pipe is closed once all is written.
struct Sink<'a> {
    pipe: Option<File>,
    rest: &'a [u8],
}

impl Sink<'_> {
    fn feed(&mut self) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.write(self.rest) {
            Ok(written) => self.rest = &self.rest[written..],
            Err(cause)
                if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            // A git that stops reading says why on stderr, so a broken pipe needs no words here.
            Err(_) => self.rest = &[],
        }
        if self.rest.is_empty() {
            self.pipe = None;
        }
    }
}

/// One of the child's outputs. The pipe is closed at its end.
struct Source {
    pipe: Option<File>,
    bytes: Vec<u8>,
}

impl Source {
    /// Reads a bounded amount, so that a child that never stops writing still meets its deadline.
    fn drain(&mut self) -> io::Result<()> {
        const AT_ONCE: usize = 1 << 20;
        let Some(pipe) = &mut self.pipe else {
            return Ok(());
        };
        match pipe.take(AT_ONCE as u64).read_to_end(&mut self.bytes) {
            Ok(AT_ONCE) => {}
            Ok(_) => self.pipe = None,
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {}
            Err(cause) => return Err(cause),
        }
        Ok(())
    }
}

/// Whether the child has ended by `deadline`. It is not reaped, so its id and its group's stay its own.
fn await_exit(child: &Child, deadline: Instant) -> bool {
    use rustix::process::{WaitId, WaitIdOptions, waitid};
    let pid = Pid::from_child(child);
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let mut pause = Duration::from_micros(50);
    while matches!(waitid(WaitId::Pid(pid), options), Ok(None)) {
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return false;
        }
        let told = waitpid_any::WaitHandle::open(pid.as_raw_pid())
            .and_then(|mut handle| handle.wait_timeout(left));
        // Only where the system will not tell of the end is it asked again and again.
        if told.is_err() {
            std::thread::sleep(pause.min(left));
            pause = (pause * 2).min(Duration::from_millis(100));
        }
    }
    true
}

fn stop(mut child: Child, own_group: bool) {
    let pid = Pid::from_child(&child);
    for signal in [Signal::TERM, Signal::KILL] {
        let _ = if own_group {
            kill_process_group(pid, signal)
        } else {
            kill_process(pid, signal)
        };
        await_exit(&child, Instant::now() + GRACE);
    }
    // A process that waits for a dead disk outlives even that, and must not hold up the caller.
    if matches!(child.try_wait(), Ok(None)) {
        let _ = std::thread::Builder::new().spawn(move || child.wait());
    }
}

#[test]
fn a_stray_process_that_holds_the_pipes_does_not_delay_the_answer() {
    let mut command = Command::new("sh");
    command.args(["-c", "sleep 60 & echo $!"]);
    let deadline = Instant::now() + Duration::from_secs(30);
    let output = run_to_exit(&mut command, Group::Own, deadline)
        .unwrap()
        .unwrap();
    let stray = String::from_utf8_lossy(&output.stdout)
        .trim()
        .parse()
        .unwrap();
    kill_process(Pid::from_raw(stray).unwrap(), Signal::KILL).unwrap();
    assert!(Instant::now() < deadline);
}
