//! Reading what a client has sent, whatever its release and its PID namespace.

use interprocess::local_socket::tokio::prelude::*;
use jkz_proto::message::{Ask, Message};
use jkz_proto::request::Op;
use jkz_proto::version::PROTOCOL;
use serde::de::IgnoredAny;
use std::os::fd::AsFd;

pub fn is_from_this_user(stream: &LocalSocketStream) -> bool {
    let LocalSocketStream::UdSocket(socket) = stream;
    jkz_proto::process::peer_user(socket.as_fd()) == Some(jkz_proto::process::user_id())
}

/// The message's `ask` is None if this release cannot read it.
pub fn read(bytes: &[u8], stream: &LocalSocketStream) -> serde_json::Result<Message<Option<Ask>>> {
    let mut message: Message<Option<Ask>> =
        serde_json::from_slice(bytes).or_else(|_| read_envelope(bytes))?;
    message.ask.take_if(|_| message.protocol != PROTOCOL);
    if let Some(ask) = &mut message.ask
        && message
            .pid
            .is_some_and(|pid| is_in_another_namespace(pid, stream))
    {
        forget_processes(ask);
    }
    Ok(message)
}

/// Enough to tell which of the two releases is the newer.
fn read_envelope(bytes: &[u8]) -> serde_json::Result<Message<Option<Ask>>> {
    let Message::<IgnoredAny> {
        protocol,
        release,
        pid,
        ..
    } = serde_json::from_slice(bytes)?;
    Ok(Message {
        protocol,
        release,
        pid,
        ask: None,
    })
}

fn is_in_another_namespace(own_pid: i32, stream: &LocalSocketStream) -> bool {
    match stream.peer_creds() {
        Ok(peer) => peer.pid().is_some_and(|pid| pid != own_pid),
        // Its process has no id at all in this one.
        Err(_) => true,
    }
}

/// Its process ids would name other processes here, or none.
fn forget_processes(ask: &mut Ask) {
    match ask {
        Ask::Event { event, .. } => event.process = None,
        Ask::Change { caller, .. } => {
            caller.process = None;
            caller.ancestors.clear();
        }
        Ask::Op { caller, op } => {
            caller.process = None;
            caller.ancestors.clear();
            if let Op::Register(register) = op {
                register.process = None;
            }
        }
    }
}
