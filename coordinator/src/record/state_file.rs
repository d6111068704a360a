//! The host's own word on what a chat is doing. No hook fires when the user presses Esc or grants a permission.

use crate::hub::Hub;
use crate::model::stamp::Stamp;
use crate::model::{events, lifecycle};
use jkz_proto::SessionId;
use jkz_proto::names::text_path;
use jkz_proto::record::Ending;
use jkz_proto::reply::State as Doing;
use jkz_system::files::{read_regular, read_stream};
use std::fs::File;

const FILE_BYTES: u64 = 64 << 10;

/// Corrects the chats that are in one of these states by their hooks.
pub fn correct(hub: &Hub, states: &[Doing]) {
    let doubtful: Vec<_> = hub.with(|state| {
        let chats = state
            .chats
            .live()
            .filter(|(_, chat)| states.contains(&chat.state));
        chats
            .filter_map(|(session, chat)| Some((session.clone(), chat.state_file.clone()?)))
            .collect()
    });
    for (session, path) in doubtful {
        let Ok(file) = File::open(text_path(&path)) else {
            continue;
        };
        let (Ok(found), Ok(bytes)) = (file.metadata(), read_stream(file, FILE_BYTES)) else {
            continue;
        };
        let Some(doing) = (hub.client.read_state_file)(&bytes, &session) else {
            continue;
        };
        hub.with(|state| {
            events::hear_from_host(state, &session, doing, Stamp::changed(&found).time())
        });
    }
}

/// Learns the names that their host has given the live chats: of those that have none yet, and of this one.
pub fn read_names(hub: &Hub, renewed: &SessionId) {
    let wanted: Vec<_> = hub.with(|state| {
        let chats = state
            .chats
            .live()
            .filter(|(session, chat)| chat.host_name.is_none() || *session == renewed);
        chats
            .filter_map(|(session, chat)| Some((session.clone(), chat.state_file.clone()?)))
            .collect()
    });
    for (session, path) in wanted {
        let bytes = read_regular(&text_path(&path), FILE_BYTES).unwrap_or_default();
        if let Some(name) = (hub.client.read_name)(&bytes, &session) {
            hub.with(|state| state.chats.set_host_name(&session, name));
        }
    }
}

/// Ends the chats that a shared process has let go of. Its own life says nothing of theirs.
pub fn end_released(hub: &Hub) {
    let shared: Vec<_> = hub.with(|state| {
        let chats = state
            .chats
            .live()
            .filter(|(_, chat)| chat.host.as_ref().is_some_and(|host| host.shares_process));
        chats
            .filter_map(|(session, chat)| Some((session.clone(), chat.state_file.clone()?)))
            .collect()
    });
    for (session, path) in shared {
        let is_released = match File::open(text_path(&path)) {
            Ok(lock) => lock.try_lock_shared().is_ok(),
            Err(cause) => cause.kind() == std::io::ErrorKind::NotFound,
        };
        if is_released {
            hub.recall(&session);
            hub.with(|state| {
                lifecycle::leave(
                    state,
                    &session,
                    state.bindings.process_of(&session),
                    Ending::Closed,
                )
            });
        }
    }
}
