//! Where handoffs and turns lie in the store.

use jkz_proto::record::{Snapshot, SnapshotKind};
use jkz_proto::{SessionId, Token};

pub const SNAPSHOTS: &str = "snapshot/";
pub const TURNS: &str = "turn/";

pub fn snapshot_key(token: &Token) -> String {
    format!("{SNAPSHOTS}{token}")
}

/// Under whose name turns are stored.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TurnOwner {
    Chat(SessionId),
    /// An import's session id is not to be trusted with that.
    Import(Token),
}

impl TurnOwner {
    pub fn of(snapshot: &Snapshot) -> Option<Self> {
        match snapshot.kind {
            SnapshotKind::Imported => snapshot.token.clone().map(Self::Import),
            _ => snapshot.session.clone().map(Self::Chat),
        }
    }

    /// No session id has a control character, so these never meet.
    pub fn prefix(&self) -> String {
        match self {
            Self::Chat(session) => format!("{TURNS}{session}\0"),
            Self::Import(token) => format!("{TURNS}\n{token}\0"),
        }
    }

    pub fn key(&self, number: u32) -> String {
        format!("{}{number:08}", self.prefix())
    }

    /// The owner and the number in what follows [`TURNS`] in a key.
    pub fn read(name: &str) -> Option<(Self, u32)> {
        let (owner, number) = name.split_once('\0')?;
        let owner = match owner.strip_prefix('\n') {
            Some(token) => Self::Import(Token::parse(token).ok()?),
            None => Self::Chat(SessionId::parse(owner).ok()?),
        };
        Some((owner, number.parse().ok()?))
    }
}
