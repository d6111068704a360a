//! One connection to a coordinator.

use crate::words::refusals;
use interprocess::ConnectWaitMode;
use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{ConnectOptions, GenericFilePath, Stream};
use jkz_proto::message::{Ask, Message, Reply};
use jkz_proto::process::{Process, peer_user, user_id};
use jkz_proto::{Context as _, Failure, Result, frame};
use jkz_system::project::Project;
use serde::de::DeserializeOwned;
use std::io;
use std::io::{BufReader, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub struct Link {
    stream: BufReader<Timed>,
    /// The coordinator's log, which a failure may point to.
    log: PathBuf,
}

/// A stream on which all reads and writes together end by one deadline. A socket's own timeouts count for each alone.
struct Timed {
    stream: Stream,
    deadline: Option<Instant>,
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Some systems refuse the option once the peer has closed, though its answer is there to be read.
        let _ = self.stream.set_recv_timeout(self.deadline.map(left));
        self.stream.read(buffer)
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_send_timeout(self.deadline.map(left))?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The time left until `deadline`. Never zero, which sockets take for no limit.
pub fn left(deadline: Instant) -> Duration {
    deadline
        .saturating_duration_since(Instant::now())
        .max(Duration::from_millis(1))
}

impl Link {
    /// None if no coordinator is listening.
    pub fn connect(project: &Project, deadline: Instant) -> Result<Option<Self>> {
        let Some(socket) = project.address() else {
            return Ok(None);
        };
        let options = socket
            .as_path()
            .to_fs_name::<GenericFilePath>()
            .map(|name| ConnectOptions::new().name(name));
        match options.and_then(|options| {
            options
                .wait_mode(ConnectWaitMode::Timeout(left(deadline)))
                .connect_sync()
        }) {
            // Once the socket's folder has been cleared away, anyone could listen at the old address.
            Ok(stream) if !is_own_user(&stream) => Ok(None),
            Ok(stream) => {
                let stream = BufReader::new(Timed {
                    stream,
                    deadline: Some(deadline),
                });
                Ok(Some(Self {
                    stream,
                    log: project.log_file(),
                }))
            }
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                Err(Failure::new(format!(
                    "this shell may not connect to {}, so it is probably sandboxed",
                    socket.display()
                ))
                .hint("in a chat, use jkz's slash commands or MCP tools; otherwise run it outside the sandbox"))
            }
            Err(cause) if matches!(cause.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock) => {
                Err(stuck(project))
            }
            Err(_) => Ok(None),
        }
    }

    /// Asks on this very connection, and starts no coordinator.
    pub fn ask_here<T: DeserializeOwned>(&mut self, ask: &Ask, deadline: Instant) -> Result<T> {
        settle(self.exchange(&encode(ask)?, deadline))
    }

    /// The next answer of a subscription.
    pub fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.stream.get_mut().deadline = None;
        settle(self.read())
    }

    /// The coordinator's process, unless it cannot be seen from this one's namespace.
    pub fn peer(&self) -> Option<Process> {
        let pid = self.stream.get_ref().stream.peer_creds().ok()?.pid()?;
        Process::find(pid)
    }

    /// Tells the coordinator how many of its notices were shown.
    pub fn confirm(&mut self, shown: usize) {
        let _ = self
            .stream
            .get_mut()
            .write_all(&[u8::try_from(shown).unwrap_or(u8::MAX)]);
    }

    pub(super) fn exchange<T: DeserializeOwned>(
        &mut self,
        request: &[u8],
        deadline: Instant,
    ) -> io::Result<Reply<T>> {
        let stream = self.stream.get_mut();
        stream.deadline = Some(deadline);
        stream.write_all(request)?;
        self.read()
    }

    fn read<T: DeserializeOwned>(&mut self) -> io::Result<Reply<T>> {
        let frame = frame::read(&mut self.stream)?;
        match serde_json::from_slice(&frame) {
            Ok(Reply::Failed(failure)) => Ok(Reply::Failed(refusals::explain(failure, &self.log))),
            Ok(reply) => Ok(reply),
            Err(cause) => Err(io::Error::new(ErrorKind::InvalidData, cause)),
        }
    }
}

fn is_own_user(stream: &Stream) -> bool {
    let Stream::UdSocket(socket) = stream;
    peer_user(socket.inner().as_fd()) == Some(user_id())
}

pub fn encode(ask: &Ask) -> Result<Vec<u8>> {
    frame::encode(&Message::new(ask)).context("cannot send the request")
}

pub fn gone(cause: &dyn std::fmt::Display) -> Failure {
    Failure::new(format!("the coordinator went away: {cause}")).hint("run the command again")
}

pub(super) fn settle<T>(reply: io::Result<Reply<T>>) -> Result<T> {
    match reply {
        Ok(Reply::Done(answer)) => Ok(answer),
        Ok(Reply::Failed(failure)) => Err(failure),
        Ok(Reply::Leaving) => Err(gone(&"it is leaving")),
        Ok(Reply::Errand(_) | Reply::Judging) => {
            Err(Failure::new("the coordinator has answered out of turn"))
        }
        Err(cause) => Err(gone(&cause)),
    }
}

pub fn stuck(project: &Project) -> Failure {
    let hint = project
        .coordinator_pid()
        .map(|pid| format!("if it is stopped, `kill -CONT {pid}`; `kill -9 {pid}` is safe too, and the next command starts another"));
    Failure::new("the coordinator did not answer in time")
        .hint(hint.unwrap_or_else(|| format!("see {}", project.log_file().display())))
}
