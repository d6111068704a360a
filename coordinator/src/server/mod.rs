//! The coordinator's process: its start, its loop and its end.

mod boundary;
mod chores;
mod connection;
mod hooks;
mod incoming;
mod instance;
mod named_files;
mod neighbours;
mod requests;
mod spool;
mod start;
mod sweep;
mod system;
mod watch;
mod watch_files;

use crate::handlers::handoffs::save;
use crate::hub::Hub;
use crate::log::log;
use crate::model::client::Client;
use crate::model::lifecycle;
use crate::model::outbox::Chore;
use crate::record::changes;
use crate::record::locking;
use instance::InstanceLock;
use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::{GenericFilePath, ListenerOptions};
use jkz_proto::reply::Moment;
use jkz_proto::{Context, Result};
use jkz_system::project::Project;
use jkz_system::settings::Settings;
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, broadcast, mpsc};

/// What the loop's tasks share.
struct Server {
    hub: Arc<Hub>,
    instance: InstanceLock,
    moments: broadcast::Sender<Option<Moment>>,
    /// Requests being answered.
    busy: Cell<usize>,
    last_needed: Cell<Instant>,
    leaving: Cell<bool>,
    leave: Notify,
    /// Held while an operation whose client has gone is being finished or reversed.
    orphan: tokio::sync::Mutex<()>,
}

/// Serves `project` until it is idle or told to stop. `ready` hears once whether the start succeeded.
pub fn run(project: Project, client: Client, ready: impl FnOnce(Result<()>)) -> Result<()> {
    system::prepare();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_keep_alive(Duration::from_secs(2))
        .build();
    let runtime = runtime.context("cannot start the coordinator")?;
    let outcome = tokio::task::LocalSet::new().block_on(&runtime, async {
        let started = start(project, client);
        ready(started.as_ref().map(drop).map_err(Clone::clone));
        let (server, listener, chores) = started?;
        serve(Rc::new(server), listener, chores).await
    });
    runtime.shutdown_background();
    outcome
}

fn start(
    project: Project,
    client: Client,
) -> Result<(Server, LocalSocketListener, mpsc::UnboundedReceiver<Chore>)> {
    let mut instance = InstanceLock::take(&project)?;
    let (sender, chores) = mpsc::unbounded_channel();
    let hub = Arc::new(start::open_hub(project, client, &instance, sender)?);
    let name = instance.socket.as_path().to_fs_name::<GenericFilePath>();
    let listener = name.and_then(|name| {
        ListenerOptions::new()
            .name(name)
            .reclaim_name(false)
            .try_overwrite(true)
            .create_tokio()
    });
    let listener = listener.context(format_args!(
        "cannot listen on {}",
        instance.socket.display()
    ))?;
    instance.announce(&hub.project)?;
    let (busy, leaving, leave, orphan) = Default::default();
    let server = Server {
        hub,
        instance,
        moments: broadcast::Sender::new(256),
        busy,
        last_needed: Cell::new(Instant::now()),
        leaving,
        leave,
        orphan,
    };
    Ok((server, listener, chores))
}

async fn serve(
    server: Rc<Server>,
    listener: LocalSocketListener,
    chores: mpsc::UnboundedReceiver<Chore>,
) -> Result<()> {
    let mut terminated = signal(SignalKind::terminate()).context("cannot listen for signals")?;
    tokio::task::spawn_local(chores::run(server.clone(), chores));
    tokio::task::spawn_local(keep_house(server.clone()));
    let accepting = server.clone();
    tokio::task::spawn_local(async move {
        loop {
            match listener.accept().await {
                Ok(stream) => drop(tokio::task::spawn_local(connection::serve(
                    accepting.clone(),
                    stream,
                ))),
                // Out of descriptors, most likely; stalled connections time out and free some.
                Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    });
    tokio::select! {
        () = server.leave.notified() => {}
        _ = terminated.recv() => server.leaving.set(true),
    }

    server.instance.withdraw();
    let patience = Instant::now() + Duration::from_secs(3);
    while server.busy.get() > 0 && Instant::now() < patience {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    let hub = &server.hub;
    if hub.store.is_sound() {
        changes::record_all(hub);
        save::finish_automatic(hub);
        locking::follow_filters(hub).unwrap_or_else(log);
    }
    let committed = hub.commit();
    hub.store.close();
    committed
}

/// Each second, on the monotonic clock: is the coordinator still where it should be, and still needed?
async fn keep_house(server: Rc<Server>) {
    let hub = &server.hub;
    let mut settings = Settings::load(&hub.project.worktree);
    // No heartbeat gets through while this process is stopped, so that time makes no chat stale.
    let (mut stopped_for, mut woke) = (Duration::ZERO, Instant::now());
    let mut ticked = Instant::now();
    for second in 1u64.. {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let stale_after = Duration::from_secs(settings.stale_seconds as u64);
        let tick = std::mem::replace(&mut ticked, Instant::now()).elapsed();
        if tick > Duration::from_secs(2) {
            (stopped_for, woke) = (stopped_for + tick, ticked);
        } else if woke.elapsed() > stale_after {
            stopped_for = Duration::ZERO;
        }
        if second % 60 == 0 {
            settings = Settings::load(&hub.project.worktree);
        }
        if spool::has_events(hub) {
            server.off_loop(spool::drain).await;
        }
        if hub.drop_idle_readers() {
            system::trim_memory();
        }
        let deserted = hub.with(|state| {
            lifecycle::end_stale(state, stale_after + stopped_for);
            lifecycle::is_deserted(state) && state.outbox.subscribers == 0
        });
        // What a full disk keeps out of the store exists only here.
        if !deserted || server.busy.get() > 0 || hub.store.has_pending() {
            server.last_needed.set(Instant::now());
        }
        if !server.is_in_place()
            || server.last_needed.get().elapsed().as_secs() >= settings.idle_seconds as u64
        {
            return server.begin_leaving();
        }
    }
}

impl Server {
    fn is_in_place(&self) -> bool {
        self.instance.holds() && self.hub.store.is_sound()
    }

    fn begin_leaving(&self) {
        self.leaving.set(true);
        self.leave.notify_one();
    }

    /// Starts `work` on a thread of its own. The result is None if it panicked.
    fn off_loop<T, F>(&self, work: F) -> impl Future<Output = Option<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&Hub) -> T + Send + 'static,
    {
        let hub = self.hub.clone();
        let running = tokio::task::spawn_blocking(move || work(&hub));
        async { running.await.ok() }
    }
}
