//! Granting claims, and finding the ports and numbers that some of them hand out.

use crate::hub::RequestContext;
use crate::model::claims::Held;
use crate::model::state::State;
use crate::model::{claiming, lifecycle};
use jkz_git::Git;
use jkz_proto::limits::{NAME_BYTES, PORTS};
use jkz_proto::names::text_path;
use jkz_proto::record::{ClaimKind, Resource};
use jkz_proto::reply::{ChatRef, Claimed};
use jkz_proto::request::{Answer, Claim, Holder, Release};
use jkz_proto::{Refusal, RepoPath, Result, WorktreePath};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

impl Answer<Claim> for RequestContext<'_> {
    /// Answers only once the claim is on disk.
    fn answer(&self, Claim { kind, value }: Claim) -> Result<Claimed> {
        if value.len() > NAME_BYTES || value.chars().any(char::is_control) {
            return Err(Refusal::BadClaim.into());
        }
        match kind {
            ClaimKind::Number => self.hand_out_number(&RepoPath::parse(&value)?),
            ClaimKind::Port => self.hand_out_port(),
            ClaimKind::Issue | ClaimKind::Path | ClaimKind::Name => {
                self.hold(Resource { kind, value })
            }
        }
    }
}

impl Answer<Release> for RequestContext<'_> {
    fn answer(&self, Release { resource }: Release) -> Result<Vec<Resource>> {
        let released = self
            .hub
            .with(|state| claiming::release(state, &self.caller.session, resource.as_ref()));
        self.hub.commit()?;
        Ok(released)
    }
}

impl Answer<Holder> for RequestContext<'_> {
    fn answer(&self, Holder { resource }: Holder) -> Result<Option<ChatRef>> {
        let wanted = Held::new(&self.caller.session, resource);
        Ok(self.hub.with(|state| {
            state
                .claims
                .rival(&wanted)
                .map(|held| state.chats.chat_ref(&held.session))
        }))
    }
}

impl RequestContext<'_> {
    fn hold(&self, resource: Resource) -> Result<Claimed> {
        let Self { hub, caller } = self;
        let is_folder = resource.kind == ClaimKind::Path
            && caller
                .worktree
                .on_disk()
                .join(text_path(&resource.value))
                .is_dir();
        let wanted = Held {
            is_folder,
            ..Held::new(&caller.session, resource)
        };
        let (is_new, claimed) = hub.with(|state: &mut State| -> Result<_> {
            lifecycle::enrol(state, caller)?;
            // A claim ends with its chat, so only a live one can hold it.
            if !state.chats.is_live(&caller.session) {
                lifecycle::register_caller(state, caller)?;
            }
            Ok((
                !state.claims.is_claimed(&wanted.resource),
                claiming::claim(state, wanted),
            ))
        })?;
        if claimed.granted
            && let Err(failure) = hub.commit()
        {
            if is_new {
                hub.with(|state| {
                    claiming::release(state, &caller.session, Some(&claimed.resource))
                });
            }
            return Err(failure);
        }
        Ok(claimed)
    }

    fn hand_out_port(&self) -> Result<Claimed> {
        for port in (0..1000)
            .map(|_| fastrand::u16(PORTS))
            .filter(|&port| is_unused(port))
        {
            let resource = Resource {
                kind: ClaimKind::Port,
                value: port.to_string(),
            };
            if self.hub.with(|state| state.claims.is_claimed(&resource)) {
                continue;
            }
            let claimed = self.hold(resource)?;
            if claimed.granted {
                return Ok(claimed);
            }
        }
        Err(Refusal::NoFreePort.into())
    }

    fn hand_out_number(&self, folder: &RepoPath) -> Result<Claimed> {
        let (highest, width) = highest_number(&self.caller.worktree, folder)?;
        let (number, owner) = self.hub.with(|state| -> Result<_> {
            lifecycle::enrol(state, self.caller)?;
            Ok((
                state.claims.next_number(folder, highest),
                state.chats.chat_ref(&self.caller.session),
            ))
        })?;
        self.hub.commit()?;
        let resource = Resource {
            kind: ClaimKind::Number,
            value: format!("{number:0width$}"),
        };
        Ok(Claimed {
            resource,
            granted: true,
            owner,
            held: folder.to_string(),
        })
    }
}

/// Binding without listening opens nothing to the network.
fn is_unused(port: u16) -> bool {
    let in_use = |address: SocketAddr| {
        let socket = if address.is_ipv4() {
            tokio::net::TcpSocket::new_v4()
        } else {
            tokio::net::TcpSocket::new_v6()
        };
        socket
            .and_then(|socket| socket.bind(address))
            .is_err_and(|cause| cause.kind() == std::io::ErrorKind::AddrInUse)
    };
    !in_use((Ipv4Addr::UNSPECIFIED, port).into()) && !in_use((Ipv6Addr::UNSPECIFIED, port).into())
}

/// The highest number that a name in `folder` starts with, in any worktree, and how many digits it has.
fn highest_number(worktree: &WorktreePath, folder: &RepoPath) -> Result<(u64, usize)> {
    let mut tops = vec![worktree.on_disk()];
    if let Some(git) = Git::at(worktree.as_str()) {
        tops.extend(git.worktrees()?.iter().map(|found| text_path(&found.path)));
    }
    let listings = tops
        .iter()
        .filter_map(|top| std::fs::read_dir(top.join(text_path(folder.as_str()))).ok());
    let number = |name: &str| {
        // Flyway puts a V in front, and decision records their three letters.
        let rest = name.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '-');
        if name.len() - rest.len() > 4 {
            return None;
        }
        let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        Some((digits.parse().ok()?, digits.len()))
    };
    Ok(listings
        .flatten()
        .flatten()
        .filter_map(|entry| number(entry.file_name().to_str()?))
        .max()
        .unwrap_or((0, 1)))
}
