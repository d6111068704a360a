//! One client's connection: frames in, frames out, and patience for neither to stall.

use super::{Server, hooks, incoming, requests, spool};
use crate::hub::RequestContext;
use crate::model::caller::Caller;
use crate::model::lifecycle;
use crate::operations::{ChangeContext, Delivery, Requester};
use interprocess::local_socket::tokio::prelude::*;
use jkz_proto::event::{Event, EventKind, Verdict};
use jkz_proto::message::{Ask, Errand, Identity, Message, Reply};
use jkz_proto::reply::Update;
use jkz_proto::request::{Answer, Change, Op, Subscribe};
use jkz_proto::version::{is_newer, release};
use jkz_proto::{Failure, Refusal, Result, Time, frame};
use serde::Serialize;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;

const STALL: Duration = Duration::from_secs(10);

const SETTLING: Duration = Duration::from_secs(4);

struct Connection {
    server: Rc<Server>,
    stream: BufReader<LocalSocketStream>,
    /// Who is asking. A connection is one chat's from its first request to its last.
    caller: Option<(Identity, Caller)>,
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
    if !incoming::is_from_this_user(&stream) {
        return;
    }
    let mut connection = Connection {
        server,
        stream: BufReader::new(stream),
        caller: None,
    };
    while connection.answer_one().await.is_ok() {}
}

impl Connection {
    async fn read(&mut self) -> io::Result<Vec<u8>> {
        let whole = async {
            let length = frame::length(self.stream.read_u32().await?.to_be_bytes())?;
            let mut body = Vec::with_capacity(length.min(1 << 16));
            let read = (&mut self.stream)
                .take(length as u64)
                .read_to_end(&mut body)
                .await?;
            if read < length {
                Err(io::ErrorKind::UnexpectedEof.into())
            } else {
                Ok(body)
            }
        };
        timeout(STALL, whole).await?
    }

    async fn write<T: Serialize>(&mut self, reply: &Reply<T>) -> io::Result<()> {
        let too_large = |cause: io::Error| {
            frame::encode(&Reply::<()>::Failed(Failure::new(format!(
                "cannot answer: {cause}"
            ))))
        };
        timeout(
            STALL,
            self.stream
                .write_all(&frame::encode(reply).or_else(too_large)?),
        )
        .await?
    }

    async fn answer<T: Serialize>(&mut self, outcome: Result<T>) -> io::Result<()> {
        self.write(&outcome.map_or_else(Reply::Failed, Reply::Done))
            .await
    }

    async fn answer_one(&mut self) -> io::Result<()> {
        let bytes = self.read().await?;
        let server = self.server.clone();
        let busy = Busy::new(&server);
        let Message {
            release: client,
            ask,
            ..
        } = incoming::read(&bytes, self.stream.get_ref())?;
        drop(bytes);
        // What is acknowledged must be where the next coordinator will look.
        let displaced =
            matches!(ask, Some(Ask::Op { .. } | Ask::Change { .. })) && !server.is_in_place();
        if displaced || (client != release() && is_newer(&client, release())) {
            server.begin_leaving();
        }
        if server.leaving.get() {
            return self.write(&Reply::<()>::Leaving).await;
        }
        match ask {
            Some(Ask::Event { event, patience }) => self.report(event, patience).await,
            Some(Ask::Op { caller, op }) => self.carry_out(caller, op, busy).await,
            Some(Ask::Change { caller, change }) => self.change(caller, change).await,
            None => {
                let message = format!(
                    "the coordinator is jkz {}, and cannot read this request from jkz {client}",
                    release()
                );
                let failure = Failure::new(message)
                    .hint("use the newer jkz; in a chat that was open during the upgrade, ask the user to restart it");
                self.answer::<()>(Err(failure)).await
            }
        }
    }

    async fn carry_out(&mut self, identity: Identity, op: Op, busy: Busy) -> io::Result<()> {
        // The command after an interrupted one is to find that settled.
        drop(timeout(SETTLING, self.server.orphan.lock()).await);
        let caller = match self.identify(identity).await {
            Ok(caller) => caller,
            Err(failure) => return self.answer::<()>(Err(failure)).await,
        };
        match op {
            Op::Subscribe(_) => {
                drop(busy);
                return self.subscribe(&caller).await;
            }
            Op::Stop(_) => self.server.begin_leaving(),
            _ => {}
        }
        let outcome = requests::answer(&self.server, caller, op).await;
        self.answer(outcome).await
    }

    /// The change runs on a thread of its own, and goes on to its end if the client goes.
    async fn change(&mut self, identity: Identity, change: Change) -> io::Result<()> {
        let caller = match self.identify(identity).await {
            Ok(caller) => caller,
            Err(failure) => return self.answer::<()>(Err(failure)).await,
        };
        let (requester, deliveries) = Requester::new();
        let running = self.server.off_loop(move |hub| {
            hub.recall(&caller.session);
            change.dispatch(&ChangeContext {
                hub,
                caller: &caller,
                requester: &requester,
            })
        });
        let mut has_begun = false;
        let delivered = self.deliver_errands(deliveries, &mut has_begun).await;
        let server = self.server.clone();
        let _orphan = if has_begun && delivered.is_err() {
            server.orphan.try_lock().ok()
        } else {
            None
        };
        let outcome = running.await.unwrap_or_else(|| Err(Refusal::Bug.into()));
        delivered?;
        self.answer(outcome).await
    }

    /// Returns once the change has no more errands, or the client has gone.
    async fn deliver_errands(
        &mut self,
        mut deliveries: UnboundedReceiver<Delivery>,
        has_begun: &mut bool,
    ) -> io::Result<()> {
        loop {
            let delivery = tokio::select! {
                biased;
                delivery = deliveries.recv() => delivery,
                _ = self.stream.fill_buf() => return Err(io::ErrorKind::UnexpectedEof.into()),
            };
            let Some((errand, way_back)) = delivery else {
                return Ok(());
            };
            *has_begun |= matches!(errand, Errand::Begin);
            self.write(&Reply::<()>::Errand(errand)).await?;
            // The client may take its time, as when the user's git hooks run.
            self.stream.fill_buf().await?;
            let _ = way_back.send(serde_json::from_slice(&self.read().await?)?);
        }
    }

    /// What was spooled happened before this request, and may tell whose it is.
    async fn identify(&mut self, identity: Identity) -> Result<Caller> {
        if spool::has_events(&self.server.hub) {
            self.server.off_loop(spool::drain).await;
        }
        if let Some((_, caller)) = self.caller.as_ref().filter(|(known, _)| *known == identity) {
            return Ok(caller.clone());
        }
        let caller = self
            .server
            .hub
            .with(|state| lifecycle::identify(state, &identity))?;
        self.caller = Some((identity, caller.clone()));
        Ok(caller)
    }

    /// A busy coordinator must not let an edit through for want of time, as a frozen one has to. So it says that it is at work.
    async fn verdict_on(&mut self, event: Event, patience: Duration) -> Verdict {
        let server = self.server.clone();
        let is_edit = matches!(event.what, EventKind::WillEdit { .. });
        let mut answer = std::pin::pin!(hooks::answer(&server, event, patience));
        if is_edit {
            match timeout(patience / 8, &mut answer).await {
                Ok(verdict) => return verdict,
                Err(_) => drop(self.write(&Reply::<()>::Judging).await),
            }
        }
        answer.await
    }

    async fn report(&mut self, mut event: Event, patience: u64) -> io::Result<()> {
        // An event looks old after a suspend or a jump of the clock too, but then its hook still waits.
        let now = Time::now();
        if now.since(event.at) > patience as i64
            && timeout(Duration::ZERO, self.stream.fill_buf())
                .await
                .is_err()
        {
            event.at = now;
        }
        let session = event.session.clone();
        let mut verdict = self
            .verdict_on(event, Duration::from_millis(patience))
            .await;
        let written = self.write(&Reply::Done(&verdict)).await;
        if !verdict.notices.is_empty() || verdict.alert.is_some() {
            let confirmed = if written.is_ok() {
                timeout(STALL, self.stream.read_u8())
                    .await
                    .ok()
                    .and_then(io::Result::ok)
            } else {
                None
            };
            let unshown = verdict
                .notices
                .split_off(verdict.notices.len().min(confirmed.unwrap_or(0).into()));
            self.server.hub.with(|state| {
                state.notices.put_back(&session, unshown);
                if confirmed.is_none()
                    && let Some(alert) = verdict.alert
                {
                    state.notices.raise(alert);
                }
            });
        }
        written
    }

    /// Sends the picture now and after every change, at most ten times a second, until the client goes.
    async fn subscribe(&mut self, caller: &Caller) -> io::Result<()> {
        let (hub, mut moments) = (self.server.hub.clone(), self.server.moments.subscribe());
        hub.with(|state| state.outbox.subscribers += 1);
        let mut events = Vec::new();
        let ended = loop {
            let update = RequestContext { hub: &hub, caller }.answer(Subscribe {});
            let update = update.map(|update| Update {
                events: std::mem::take(&mut events),
                ..update
            });
            if let Err(cause) = self.answer(update).await {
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
        hub.with(|state| state.outbox.subscribers -= 1);
        Err(ended)
    }
}
