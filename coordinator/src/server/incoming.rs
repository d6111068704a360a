//! Reading what a client has sent, whatever its release and its PID namespace.

use interprocess::local_socket::tokio::prelude::*;
use jkz_proto::earlier;
use jkz_proto::message::{Ask, Message};
use jkz_proto::request::Op;
use jkz_proto::version::{PROTOCOL, is_newer, release};
use serde_json::Value;
use std::os::fd::AsFd;

pub fn is_from_this_user(stream: &LocalSocketStream) -> bool {
    let LocalSocketStream::UdSocket(socket) = stream;
    jkz_proto::process::peer_user(socket.as_fd()) == Some(jkz_proto::process::user_id())
}

/// The message's `ask` is None if this release cannot read it.
pub fn read(bytes: &[u8], stream: &LocalSocketStream) -> serde_json::Result<Message<Option<Ask>>> {
    let mut message: Message<Option<Ask>> = serde_json::from_slice(bytes).or_else(|_| read_earlier(bytes))?;
    message.ask.take_if(|_| message.protocol != PROTOCOL);
    if let Some(ask) = &mut message.ask
        && message.pid.is_some_and(|pid| is_in_another_namespace(pid, stream))
    {
        forget_processes(ask);
    }
    Ok(message)
}

fn read_earlier(bytes: &[u8]) -> serde_json::Result<Message<Option<Ask>>> {
    let Message::<Value> { protocol, release: theirs, pid, ask } = serde_json::from_slice(bytes)?;
    let ask = is_newer(release(), &theirs).then(|| earlier::read_ask(ask)).flatten();
    Ok(Message { protocol, release: theirs, pid, ask })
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
        Ask::Op { caller, op } => {
            caller.process = None;
            caller.ancestors.clear();
            if let Op::Register(register) = op {
                register.process = None;
            }
        }
    }
}
