//! How the user overrules the guard in a host that cannot ask: by sending a code that only the user was shown.

use jkz_proto::SessionId;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

/// So many of a chat's refusals can still be overruled.
const KEPT: usize = 8;

struct Refused {
    /// The fingerprint of the call.
    call: u64,
    code: u32,
    is_allowed: bool,
}

#[derive(Default)]
pub struct Overrules(BTreeMap<SessionId, Vec<Refused>>);

impl Overrules {
    pub fn code_for(&mut self, session: &SessionId, call: u64) -> u32 {
        let refused = self.0.entry(session.clone()).or_default();
        if let Some(known) = refused.iter().find(|known| known.call == call) {
            return known.code;
        }
        let code = 100_000 + (RandomState::new().hash_one(call) % 900_000) as u32;
        refused.push(Refused {
            call,
            code,
            is_allowed: false,
        });
        refused.drain(..refused.len().saturating_sub(KEPT));
        code
    }

    /// False if no refusal of this chat's has that code.
    pub fn allow(&mut self, session: &SessionId, code: u32) -> bool {
        let refused = self
            .0
            .get_mut(session)
            .into_iter()
            .flatten()
            .find(|refused| refused.code == code);
        refused.map(|refused| refused.is_allowed = true).is_some()
    }

    /// Whether the user has allowed this call. That holds once.
    pub fn take(&mut self, session: &SessionId, call: u64) -> bool {
        self.0.get_mut(session).is_some_and(|refused| {
            refused
                .extract_if(.., |one| one.call == call && one.is_allowed)
                .count()
                > 0
        })
    }

    pub fn forget(&mut self, session: &SessionId) {
        self.0.remove(session);
    }
}
