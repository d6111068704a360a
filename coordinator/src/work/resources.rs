//! Granting claims, and finding the ports and numbers that some of them hand out.

use crate::hub::Hub;
use crate::state::State;
use jkz_git::Git;
use jkz_proto::files::file_in;
use jkz_proto::limits::NAME_BYTES;
use jkz_proto::record::{ClaimKind, Resource};
use jkz_proto::request::Caller;
use jkz_proto::view::Claimed;
use jkz_proto::{Failure, Result};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

/// Below the range from which systems pick the ports of outgoing connections.
const PORTS: std::ops::Range<u16> = 20_000..32_000;

pub fn claim(hub: &Hub, caller: &Caller, kind: ClaimKind, value: String) -> Result<Claimed> {
    if value.len() > NAME_BYTES || value.chars().any(char::is_control) {
        return Err(Failure::usage(format!("a claim has at most {NAME_BYTES} bytes, and no control characters")));
    }
    let highest = (kind == ClaimKind::Number).then(|| highest_number(&caller.worktree, &value)).transpose()?;
    durably(hub, |state| {
        let session = state.enrol(caller)?;
        if let Some((highest, width)) = highest {
            let resource = Resource { kind, value: format!("{:0width$}", state.next_in(&value, highest)) };
            return Ok((Claimed { resource, granted: true, owner: state.chat_ref(&session), held: value }, false));
        }
        // A claim ends with its chat, so only a live one can hold it.
        if !state.is_live(&session) {
            state.register(&session, &caller.worktree, caller.process)?;
        }
        let resource = if kind == ClaimKind::Port { free_port(state)? } else { Resource { kind, value } };
        let new = !state.is_claimed(&resource);
        Ok((state.claim(&session, resource), new))
    })
}

/// Answers only once the claim is on disk. One that is new and could not be written is taken back.
fn durably(hub: &Hub, decide: impl FnOnce(&mut State) -> Result<(Claimed, bool)>) -> Result<Claimed> {
    let (claimed, new) = hub.with(decide)?;
    if let Some(Err(cause)) = claimed.granted.then(|| hub.commit()) {
        if new {
            hub.with(|state| state.release(&claimed.owner.session, Some(&claimed.resource)));
        }
        return Err(cause);
    }
    Ok(claimed)
}

fn free_port(state: &State) -> Result<Resource> {
    // Binding without listening opens nothing to the network.
    let in_use = |address: SocketAddr| {
        let socket = if address.is_ipv4() { tokio::net::TcpSocket::new_v4() } else { tokio::net::TcpSocket::new_v6() };
        socket.and_then(|socket| socket.bind(address)).is_err_and(|cause| cause.kind() == std::io::ErrorKind::AddrInUse)
    };
    let unused =
        |port: &u16| !in_use((Ipv4Addr::UNSPECIFIED, *port).into()) && !in_use((Ipv6Addr::UNSPECIFIED, *port).into());
    let mut ports = (0..1000)
        .map(|_| fastrand::u16(PORTS))
        .filter(unused)
        .map(|port| Resource { kind: ClaimKind::Port, value: port.to_string() });
    ports
        .find(|port| !state.is_claimed(port))
        .ok_or_else(|| Failure::no("no free port was found between 20000 and 31999"))
}

/// The highest number that a name in `folder` starts with, in any worktree, and how many digits it has.
fn highest_number(worktree: &str, folder: &str) -> Result<(u64, usize)> {
    let mut worktrees = vec![worktree.to_owned()];
    if let Some(git) = Git::at(worktree) {
        worktrees.extend(git.worktrees()?.into_iter().map(|found| found.path));
    }
    let names =
        worktrees.iter().filter_map(|worktree| std::fs::read_dir(file_in(worktree, folder)).ok()).flatten().flatten();
    let number = |name: &str| {
        // Flyway puts a V in front, and decision records their three letters.
        let rest = name.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '-');
        let digits = rest.split(|c: char| !c.is_ascii_digit()).next().filter(|_| name.len() - rest.len() <= 4)?;
        Some((digits.parse().ok()?, digits.len()))
    };
    Ok(names.filter_map(|entry| number(entry.file_name().to_str()?)).max().unwrap_or((0, 1)))
}
