//! Claims: one chat at a time holds an issue, a path, a name or a port.

use super::{State, patterns};
use jkz_proto::record::{ClaimKind, Resource};
use jkz_proto::view::{Claim, Claimed, Notice};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Held {
    pub resource: Resource,
    pub session: String,
}

impl State {
    /// Another chat's claim that stands in the way of `wanted`.
    pub fn rival(&self, session: &str, wanted: &Resource) -> Option<&Held> {
        let others = |held: &&Held| held.session != session;
        match wanted.kind {
            ClaimKind::Path => self
                .claims
                .under("path ".into())
                .filter(others)
                .find(|held| patterns::overlap(&held.resource.value, &wanted.value)),
            _ => self.claims.get(&wanted.to_string()).filter(others),
        }
    }

    pub fn claim_count(&self) -> usize {
        self.claims.len()
    }

    pub fn is_claimed(&self, resource: &Resource) -> bool {
        self.claims.contains_key(&resource.to_string())
    }

    pub fn claim(&mut self, session: &str, resource: Resource) -> Claimed {
        if let Some(held) = self.rival(session, &resource) {
            return Claimed {
                granted: false,
                owner: self.chat_ref(&held.session),
                held: held.resource.value.clone(),
                resource,
            };
        }
        self.announce("claimed", session, &resource.to_string());
        self.claims.insert(resource.to_string(), Held { resource: resource.clone(), session: session.to_owned() });
        Claimed { granted: true, owner: self.chat_ref(session), held: resource.value.clone(), resource }
    }

    /// The next number for `folder`: above `highest`, and above every one handed out before.
    pub fn next_in(&mut self, folder: &str, highest: u64) -> u64 {
        let last = self.meta.numbers.entry(folder.to_owned()).or_default();
        *last = highest.max(*last).saturating_add(1);
        *last
    }

    /// Gives up one claim, or all of the chat's.
    pub fn release(&mut self, session: &str, which: Option<&Resource>) -> Vec<Resource> {
        let released =
            self.claims.remove_where(|held| held.session == session && which.is_none_or(|one| *one == held.resource));
        released.iter().for_each(|held| self.announce("released", session, &held.resource.to_string()));
        released.into_iter().map(|held| held.resource).collect()
    }

    pub(super) fn lapse_claims(&mut self, session: &str) {
        let released = self.release(session, None);
        if !released.is_empty() {
            self.chat_mut(session).lapsed = released;
        }
    }

    /// Gives `to` what `from` held when it ended, where that is still free. Returns what it got.
    pub(super) fn retake_claims(&mut self, from: &str, to: &str) -> Vec<Resource> {
        let mut granted = Vec::new();
        for resource in std::mem::take(&mut self.chat_mut(from).lapsed) {
            match self.claim(to, resource) {
                Claimed { granted: true, resource, .. } => granted.push(resource),
                Claimed { owner, resource, .. } => self.tell(to, Notice::ClaimLost { by: owner, resource }),
            }
        }
        granted
    }

    pub(super) fn claims_of(&self, session: &str) -> Vec<Resource> {
        self.claims.values().filter(|held| held.session == session).map(|held| held.resource.clone()).collect()
    }

    /// The issues that the chat holds, or held when it ended.
    pub fn issues_of(&self, session: &str) -> Vec<u64> {
        let held = self.claims.under("issue ".into()).filter(|held| held.session == session).map(|held| &held.resource);
        let lapsed = self.chats.get(session).into_iter().flat_map(|chat| &chat.lapsed);
        held.chain(lapsed).filter_map(Resource::issue_number).collect()
    }

    /// Each chat that has claimed `path`, with its pattern.
    pub fn claims_on(&self, path: &str) -> Vec<(String, String)> {
        let covering = self.claims.under("path ".into()).filter(|held| patterns::covers(&held.resource.value, path));
        covering.map(|held| (held.session.clone(), held.resource.value.clone())).collect()
    }

    pub(super) fn all_claims(&self) -> Vec<Claim> {
        self.claims
            .values()
            .map(|held| Claim { resource: held.resource.clone(), owner: self.chat_ref(&held.session) })
            .collect()
    }

    pub(super) fn warn_of_held_issues(&mut self, session: &str, prompt: &str) {
        for issue in issues_named(prompt) {
            if let Some(other) = self.rival(session, &Resource::issue(issue)).map(|held| held.session.clone()) {
                let notice = Notice::IssueHeld { by: self.chat_ref(&other), issue };
                self.tell_once(session, &format!("issue {issue} {other}"), notice);
            }
        }
    }
}

/// The numbers in `#42`, `issue 42`, `GH-42` and `…/issues/42`.
fn issues_named(prompt: &str) -> Vec<u64> {
    let lower = prompt.to_ascii_lowercase();
    let cues = ["#", "issue ", "issues ", "issue: ", "issue-", "issues/", "gh-"];
    let after_cues = cues.iter().flat_map(|cue| lower.match_indices(cue)).map(|(at, cue)| &lower[at + cue.len()..]);
    after_cues.filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric()).next()?.parse().ok()).collect()
}
