//! One client's connection: frames in, frames out, and patience for neither to stall.

use super::{Server, hooks, operations};
use crate::state::{LEASE, Round};
use interprocess::local_socket::tokio::prelude::*;
use jkz_proto::request::{Ask, Caller, Op, Reply, Request};
use jkz_proto::version::{PROTOCOL, is_newer, release};
use jkz_proto::view::Update;
use jkz_proto::{Failure, Result, Time, frame};
use serde::Serialize;
use serde::de::IgnoredAny;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::OwnedMutexGuard;
use tokio::time::timeout;

const STALL: Duration = Duration::from_secs(10);

struct Connection {
    server: Rc<Server>,
    stream: BufReader<LocalSocketStream>,
    lease: Option<(Caller, OwnedMutexGuard<()>, Busy)>,
}

/// Keeps the coordinator from leaving while it lasts.
struct Busy(Rc<Server>);

impl Busy {
    fn new(server: &Rc<Server>) -> Self {
        server.busy.set(server.busy.get() + 1);
        Self(server.clone())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.busy.set(self.0.busy.get() - 1);
        self.0.last_needed.set(Instant::now());
    }
}

pub async fn serve(server: Rc<Server>, stream: LocalSocketStream) {
    if stream.peer_creds().ok().and_then(|peer| peer.euid()) != Some(jkz_proto::process::user_id()) {
        return;
    }
    let mut connection = Connection { server, stream: BufReader::new(stream), lease: None };
    while connection.answer_one().await.is_ok() {}
    if let Some((caller, ..)) = &connection.lease {
        connection.close_lease_window();
        connection.server.hub.with(|state| state.ask(Round::Scan(caller.worktree.clone())));
    }
}

impl Connection {
    async fn read(&mut self) -> io::Result<Vec<u8>> {
        // The holder of a lease may take its time, as when the user's git hooks run.
        if self.lease.is_some() {
            self.stream.fill_buf().await?;
        }
        let whole = async {
            let length = frame::length(self.stream.read_u32().await?.to_be_bytes())?;
            let mut body = Vec::with_capacity(length.min(1 << 16));
            let read = (&mut self.stream).take(length as u64).read_to_end(&mut body).await?;
            if read < length { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(body) }
        };
        timeout(STALL, whole).await?
    }

    async fn write<T: Serialize>(&mut self, reply: &Reply<T>) -> io::Result<()> {
        let too_large =
            |cause: io::Error| frame::encode(&Reply::<()>::Failed(Failure::new(format!("cannot answer: {cause}"))));
        timeout(STALL, self.stream.write_all(&frame::encode(reply).or_else(too_large)?)).await?
    }

    async fn answer<T: Serialize>(&mut self, outcome: Result<T>) -> io::Result<()> {
        self.write(&outcome.map_or_else(Reply::Failed, Reply::Done)).await
    }

    async fn answer_one(&mut self) -> io::Result<()> {
        let bytes = self.read().await?;
        let server = self.server.clone();
        let _busy = Busy::new(&server);
        let parsed = serde_json::from_slice::<Request<Ask>>(&bytes)
            .map(|request| (request.protocol, request.release, Some(request.ask)));
        let header = |_| {
            serde_json::from_slice::<Request<IgnoredAny>>(&bytes)
                .map(|request| (request.protocol, request.release, None))
        };
        let (protocol, client, ask) = parsed.or_else(header)?;
        drop(bytes);
        // What is acknowledged must be where the next coordinator will look.
        let displaced = matches!(ask, Some(Ask::Op { .. })) && !server.is_in_place();
        if displaced || (client != release() && is_newer(&client, release())) {
            server.begin_leaving();
        }
        if server.leaving.get() && self.lease.is_none() {
            return self.write(&Reply::<()>::Leaving).await;
        }
        match ask.filter(|_| protocol == PROTOCOL) {
            Some(Ask::Event { event, patience }) => self.report(event, patience).await,
            Some(Ask::Op { caller, op: Op::Lease }) => self.lease(caller).await,
            Some(Ask::Op { caller, op: Op::Subscribe }) => self.subscribe(&caller, _busy).await,
            Some(Ask::Op { caller, op }) => {
                if matches!(op, Op::Changed { .. }) {
                    self.close_lease_window();
                }
                let outcome = operations::answer(&server, caller, op).await;
                self.answer(outcome).await
            }
            None => {
                let failure = Failure::new(format!(
                    "the coordinator is jkz {}, and cannot read this request from jkz {client}",
                    release()
                ));
                self.answer::<()>(Err(failure.hint("use the newer jkz, or run `jkz coordinator stop` with it"))).await
            }
        }
    }

    async fn report(&mut self, mut event: jkz_proto::event::Event, patience: u64) -> io::Result<()> {
        // An event looks old after a suspend or a jump of the clock too, but then its hook still waits.
        let now = Time::now();
        if now.since(event.at) > patience as i64 && timeout(Duration::ZERO, self.stream.fill_buf()).await.is_err() {
            event.at = now;
        }
        let session = event.session.clone();
        let mut verdict = hooks::answer(&self.server, event, Duration::from_millis(patience)).await;
        let written = self.write(&Reply::Done(&verdict)).await;
        if !verdict.notices.is_empty() || verdict.alert.is_some() {
            let confirmed = if written.is_ok() {
                timeout(STALL, self.stream.read_u8()).await.ok().and_then(io::Result::ok)
            } else {
                None
            };
            let unshown = verdict.notices.split_off(verdict.notices.len().min(confirmed.unwrap_or(0).into()));
            self.server.hub.with(|state| {
                state.return_notices(&session, unshown);
                state.meta.alert = state.meta.alert.take().or(verdict.alert.filter(|_| confirmed.is_none()));
            });
        }
        written
    }

    async fn lease(&mut self, caller: Caller) -> io::Result<()> {
        if self.lease.is_none() {
            let lock = self.server.leases.borrow_mut().entry(caller.worktree.clone()).or_default().clone();
            let held = lock.lock_owned().await;
            let stamp = self.server.footing.stamp();
            self.server.hub.with(|state| {
                let session = state.identify(&caller);
                state.resume_windows(&session);
                state.open_command_window(&session, LEASE, &caller.worktree, "jkz", stamp);
            });
            self.lease = Some((caller, held, Busy::new(&self.server)));
        }
        self.answer(Ok(())).await
    }

    /// From now on, no change to a file is taken for the work of this connection's lease.
    fn close_lease_window(&self) {
        let Some((caller, ..)) = &self.lease else { return };
        let stamp = self.server.footing.stamp();
        self.server.hub.with(|state| state.close_command_window(&state.identify(caller), LEASE, stamp, None));
    }

    /// Sends the picture now and after every change, at most ten times a second, until the client goes.
    async fn subscribe(&mut self, caller: &Caller, busy: Busy) -> io::Result<()> {
        drop(busy);
        let (hub, mut moments) = (self.server.hub.clone(), self.server.moments.subscribe());
        hub.with(|state| state.subscribers += 1);
        let mut events = Vec::new();
        let ended = loop {
            let overview = hub.with(|state| state.overview(&state.identify(caller)));
            if let Err(cause) = self.answer(Ok(Update { events: std::mem::take(&mut events), overview })).await {
                break cause;
            }
            tokio::select! {
                moment = moments.recv() => events.extend(moment.ok().flatten()),
                // The activity timeline moves on by itself.
                () = tokio::time::sleep(Duration::from_secs(60)) => {}
                _ = self.stream.fill_buf() => break io::ErrorKind::UnexpectedEof.into(),
            }
            let gather = async {
                loop {
                    events.extend(moments.recv().await.ok().flatten());
                }
            };
            let _: std::result::Result<(), _> = timeout(Duration::from_millis(100), gather).await;
        };
        hub.with(|state| state.subscribers -= 1);
        Err(ended)
    }
}
