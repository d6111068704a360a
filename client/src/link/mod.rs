//! The connection to a project's coordinator. It blocks, and needs no runtime.

mod start;

pub use start::{is_running, own_binary, report_start};

use interprocess::ConnectWaitMode;
use interprocess::local_socket::{ConnectOptions, GenericFilePath, Stream, prelude::*};
use jkz_proto::project::Project;
use jkz_proto::request::{Ask, Reply, Request};
use jkz_proto::{Context, Failure, Result, frame};
use serde::de::DeserializeOwned;
use std::io::{self, BufReader, ErrorKind, Write};
use std::time::{Duration, Instant};

pub struct Link(BufReader<Stream>);

/// The time left until `deadline`. Never zero, which sockets take for no limit.
fn left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1))
}

impl Link {
    /// None if no coordinator is listening.
    pub fn connect(project: &Project, deadline: Instant) -> Result<Option<Self>> {
        let Some(socket) = project.address() else { return Ok(None) };
        let options = socket.as_path().to_fs_name::<GenericFilePath>().map(|name| ConnectOptions::new().name(name));
        match options.and_then(|options| options.wait_mode(ConnectWaitMode::Timeout(left(deadline))).connect_sync()) {
            Ok(stream) => Ok(Some(Self(BufReader::new(stream)))),
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => Err(Failure::new(format!(
                "this shell may not connect to {}, so it is probably sandboxed",
                socket.display()
            ))
            .hint("in a chat, use jkz's slash commands or MCP tools; otherwise run it outside the sandbox")),
            Err(cause) if matches!(cause.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock) => Err(stuck(project)),
            Err(_) => Ok(None),
        }
    }

    /// Asks the project's coordinator, starting one if there is none or if it leaves or dies meanwhile.
    pub fn ask<T: DeserializeOwned>(project: &Project, ask: &Ask, deadline: Instant) -> Result<(T, Self)> {
        let request = encode(ask)?;
        let mut deaths = 0;
        while Instant::now() < deadline && deaths < 8 {
            let mut link = match Self::connect(project, deadline)? {
                Some(link) => link,
                None => start::start(project, deadline, matches!(ask, Ask::Event { .. }))?,
            };
            match link.exchange(&request, deadline) {
                Ok(Reply::Done(answer)) => return Ok((answer, link)),
                Ok(Reply::Failed(failure)) => return Err(failure),
                Ok(Reply::Leaving) => std::thread::sleep(Duration::from_millis(2)),
                Err(cause) if is_timeout(&cause) => break,
                Err(cause) if cause.kind() == ErrorKind::InvalidData => return Err(unreadable(cause)),
                Err(_) => deaths += 1,
            }
        }
        Err(stuck(project))
    }

    /// Asks on this very connection, as under a lease.
    pub fn ask_here<T: DeserializeOwned>(&mut self, ask: &Ask, deadline: Instant) -> Result<T> {
        settle(self.exchange(&encode(ask)?, deadline))
    }

    /// The next answer of a subscription.
    pub fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        settle(self.0.get_ref().set_recv_timeout(None).and_then(|()| self.read()))
    }

    /// Tells the coordinator how many of its notices were shown.
    pub fn confirm(&mut self, shown: usize) {
        let _ = self.0.get_mut().write_all(&[u8::try_from(shown).unwrap_or(u8::MAX)]);
    }

    fn exchange<T: DeserializeOwned>(&mut self, request: &[u8], deadline: Instant) -> io::Result<Reply<T>> {
        let stream = self.0.get_mut();
        stream.set_send_timeout(Some(left(deadline)))?;
        stream.write_all(request)?;
        stream.set_recv_timeout(Some(left(deadline)))?;
        self.read()
    }

    fn read<T: DeserializeOwned>(&mut self) -> io::Result<Reply<T>> {
        serde_json::from_slice(&frame::read(&mut self.0)?)
            .map_err(|cause| io::Error::new(ErrorKind::InvalidData, cause))
    }
}

fn encode(ask: &Ask) -> Result<Vec<u8>> {
    frame::encode(&Request::new(ask)).context("cannot send the request")
}

fn settle<T>(reply: io::Result<Reply<T>>) -> Result<T> {
    let gone = |cause: &dyn std::fmt::Display| {
        Failure::new(format!("the coordinator went away: {cause}")).hint("run the command again")
    };
    match reply {
        Ok(Reply::Done(answer)) => Ok(answer),
        Ok(Reply::Failed(failure)) => Err(failure),
        Ok(Reply::Leaving) => Err(gone(&"it is leaving")),
        Err(cause) => Err(gone(&cause)),
    }
}

/// A full backlog shows as a connection that was never made.
fn is_timeout(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::NotConnected)
}

fn unreadable(cause: io::Error) -> Failure {
    Failure::new(format!("cannot read the coordinator's answer: {cause}")).hint("it may be a newer jkz; use that one")
}

fn stuck(project: &Project) -> Failure {
    let pid = project.address().and_then(|socket| Some(socket.to_str()?.rsplit_once('-')?.1.to_owned()));
    let hint = pid.map(|pid| {
        format!(
            "if it is stopped, `kill -CONT {pid}`; `kill -9 {pid}` is safe too, and the next command starts another"
        )
    });
    Failure::new("the coordinator did not answer in time")
        .hint(hint.unwrap_or_else(|| format!("see {}", project.log_file().display())))
}
