//! From the files that the last coordinator left to a hub that is ready to serve.

use super::instance::InstanceLock;
use super::spool;
use crate::checkpoints;
use crate::handlers::handoffs::save;
use crate::hub::Hub;
use crate::log::log;
use crate::model::client::Client;
use crate::model::outbox::Chore;
use crate::model::state::State;
use crate::model::{events, lifecycle};
use crate::operations::{interrupted, parked};
use crate::record::head;
use crate::record::locking;
use crate::store::migrate::migrate;
use crate::store::{Mishap, PLACE, Store};
use jkz_proto::Result;
use jkz_proto::names::{path_text, text_path};
use jkz_proto::process::{boot_id, pid_namespace};
use jkz_proto::record::Ending;
use jkz_proto::reply::{Alert, State as Doing};
use jkz_system::project::Project;
use tokio::sync::mpsc::UnboundedSender;

const NAMESPACE: &str = "pid-namespace";

/// What the stored process ids mean to this coordinator.
#[derive(Clone, Copy, PartialEq)]
enum StoredProcesses {
    Visible,
    /// They are of another PID namespace, and may well be running.
    OutOfSight,
    /// This is a copy of the project that they work in.
    Elsewhere,
    /// The machine has been restarted.
    Gone,
}

pub fn open_hub(
    project: Project,
    client: Client,
    instance: &InstanceLock,
    chores: UnboundedSender<Chore>,
) -> Result<Hub> {
    let store = Store::open(&project)?;
    migrate(&project, &store)?;
    let processes = settle_in(&project, &store)?;
    let hub = Hub::load(project, client, store, instance.socket.clone(), chores)?;
    let (saves, checkpoints) = (
        save::restore_copies(&hub),
        checkpoints::restore_copies(&hub),
    );
    let mishap = hub.store.take_mishap();
    hub.with(|state| suspect_chats(state, mishap.is_some()));
    if let Some(mishap) = mishap {
        parked::restore_copies(&hub);
        let set_aside = match mishap {
            Mishap::Missing => None,
            Mishap::SetAside(file) => Some(file),
        };
        log(format_args!(
            "the store was lost; {saves} saves and {checkpoints} checkpoints came back from their copies"
        ));
        hub.with(|state| {
            state.notices.raise(Alert::StoreLost {
                set_aside,
                claims: state.claims.all().count(),
                saves,
                checkpoints,
            });
        });
    }
    interrupted::settle_at_start(&hub);
    spool::drain(&hub);
    locking::follow_filters(&hub).unwrap_or_else(log);
    hub.with(|state| find_processes(state, processes));
    for worktree in hub.with(|state| state.chats.live_worktrees()) {
        head::check_head(&hub, &worktree);
        hub.with(|state| {
            events::want_watched(state, &worktree);
            state.outbox.ask(Chore::WatchWorktree(worktree));
        });
    }
    hub.with(|state| {
        let dirs: Vec<_> = state
            .chats
            .live()
            .filter_map(|(_, chat)| chat.opened_in.as_deref().map(text_path))
            .collect();
        for dir in dirs {
            state.outbox.ask(Chore::WatchCrons(dir));
        }
    });
    Ok(hub)
}

/// A chat that was at work has had calls open which this coordinator knows nothing of. If the record `is_lost`, any
/// chat may have made any change since it began.
fn suspect_chats(state: &mut State, is_lost: bool) {
    let at_work = state
        .chats
        .live()
        .filter(|(_, chat)| is_lost || chat.state != Doing::Idle);
    let suspects: Vec<_> = at_work
        .map(|(session, chat)| {
            (
                session.clone(),
                chat.worktree.clone(),
                if is_lost {
                    chat.started_at
                } else {
                    chat.seen_at
                },
            )
        })
        .collect();
    for (session, worktree, since) in suspects {
        events::suspect_unseen_calls(state, &session, &worktree, since);
    }
}

/// Follows a project that has moved, and notes where the store is used from now on.
fn settle_in(project: &Project, store: &Store) -> Result<StoredProcesses> {
    let here = path_text(project.git.as_ref().map_or(&project.worktree, |git| {
        git.common.parent().unwrap_or(&git.common)
    }));
    let (was, boot): (String, String) = store
        .get(PLACE)
        .unwrap_or_else(|| (here.clone(), boot_id()));
    let namespace: Option<u64> = store.get(NAMESPACE).unwrap_or_else(pid_namespace);
    if was != here {
        store.relocate(project, &was, &here)?;
    }
    let is_copy = was != here && text_path(&was).exists();
    store.put(PLACE.into(), &(here, boot_id()));
    store.put(NAMESPACE.into(), &pid_namespace());
    Ok(if boot != boot_id() {
        StoredProcesses::Gone
    } else if is_copy {
        StoredProcesses::Elsewhere
    } else if namespace != pid_namespace() {
        StoredProcesses::OutOfSight
    } else {
        StoredProcesses::Visible
    })
}

fn find_processes(state: &mut State, stored: StoredProcesses) {
    for process in state.bindings.processes() {
        match stored {
            // Their chats stay until they fall silent, as do those whose process was never known.
            StoredProcesses::OutOfSight => drop(state.bindings.unbind(process)),
            StoredProcesses::Visible if process.is_alive() => {
                state.outbox.ask(Chore::WatchProcess(process))
            }
            StoredProcesses::Elsewhere if process.is_alive() => {
                lifecycle::process_died(state, process, Ending::Deregistered)
            }
            _ => lifecycle::process_died(state, process, Ending::Lost),
        }
    }
}
