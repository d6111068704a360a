//! Who holds what.

use super::patterns::Pattern;
use crate::model::table::{Row, RowKey, Rows, Single, Stored, Table, row_key};
use jkz_proto::record::{ClaimKind, Resource};
use jkz_proto::{RepoPath, SessionId};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Held {
    pub resource: Resource,
    pub session: SessionId,
    /// The resource is a path that was a folder when it was claimed.
    #[serde(default)]
    pub is_folder: bool,
}

impl Row for Held {
    const KEY: &str = "claim/";
}

impl Held {
    pub fn new(session: &SessionId, resource: Resource) -> Self {
        Self {
            resource,
            session: session.clone(),
            is_folder: false,
        }
    }

    fn pattern(&self) -> Pattern<'_> {
        Pattern {
            text: &self.resource.value,
            is_folder: self.is_folder,
        }
    }
}

impl RowKey for Resource {
    fn spell(&self) -> String {
        self.to_string()
    }

    fn read(text: &str) -> Option<Self> {
        let (word, value) = text.split_once(' ')?;
        let kind = ClaimKind::ALL
            .into_iter()
            .find(|kind| kind.word() == word)?;
        Some(Self {
            kind,
            value: value.to_owned(),
        })
    }
}

/// What a chat held when it ended, to be taken again if it is still free.
#[derive(Serialize, Deserialize)]
struct Lapsed(Vec<Resource>);

impl Row for Lapsed {
    const KEY: &str = "lapsed/";
}

/// The last number that was handed out for each folder.
#[derive(Default, Serialize, Deserialize)]
struct Numbers(BTreeMap<String, u64>);

impl Row for Numbers {
    const KEY: &str = "numbers";
}

#[derive(Default)]
pub struct Claims {
    held: Table<Resource, Held>,
    lapsed: Table<SessionId, Lapsed>,
    numbers: Single<Numbers>,
}

impl Claims {
    pub fn tables(&mut self) -> [&mut dyn Stored; 3] {
        [&mut self.held, &mut self.lapsed, &mut self.numbers]
    }

    pub fn all(&self) -> impl Iterator<Item = &Held> {
        self.held.values()
    }

    fn of_kind(&self, kind: ClaimKind) -> impl Iterator<Item = &Held> {
        let from_first = self.held.range(
            Resource {
                kind,
                value: String::new(),
            }..,
        );
        from_first
            .map(|(_, held)| held)
            .take_while(move |held| held.resource.kind == kind)
    }

    pub fn is_claimed(&self, resource: &Resource) -> bool {
        self.held.contains_key(resource)
    }

    /// Another chat's claim that stands in the way of `wanted`.
    pub fn rival(&self, wanted: &Held) -> Option<&Held> {
        let is_anothers = |held: &&Held| held.session != wanted.session;
        if wanted.resource.kind != ClaimKind::Path {
            return self.held.get(&wanted.resource).filter(is_anothers);
        }
        self.of_kind(ClaimKind::Path)
            .filter(is_anothers)
            .find(|held| held.pattern().overlaps(wanted.pattern()))
    }

    /// Grants `wanted`, or returns the claim in its way.
    pub fn claim(&mut self, wanted: Held) -> Result<(), Held> {
        if let Some(rival) = self.rival(&wanted) {
            return Err(rival.clone());
        }
        self.held.insert(wanted.resource.clone(), wanted);
        Ok(())
    }

    /// The next number for `folder`: above `highest`, and above every one handed out before.
    pub fn next_number(&mut self, folder: &RepoPath, highest: u64) -> u64 {
        let last = self
            .numbers
            .get_mut()
            .0
            .entry(folder.to_string())
            .or_default();
        *last = highest.max(*last).saturating_add(1);
        *last
    }

    /// Gives up one claim, or all of the chat's.
    pub fn release(&mut self, session: &SessionId, which: Option<&Resource>) -> Vec<Resource> {
        let is_meant =
            |held: &Held| held.session == *session && which.is_none_or(|one| *one == held.resource);
        self.held
            .remove_where(is_meant)
            .into_iter()
            .map(|held| held.resource)
            .collect()
    }

    pub fn pass(&mut self, from: &SessionId, to: &SessionId) {
        self.held.update_where(
            |held| held.session == *from,
            |held| held.session = to.clone(),
        );
    }

    pub fn held_by(&self, session: &SessionId) -> Vec<Resource> {
        self.all()
            .filter(|held| held.session == *session)
            .map(|held| held.resource.clone())
            .collect()
    }

    fn lapsed_of(&self, session: &SessionId) -> &[Resource] {
        self.lapsed.get(session).map_or(&[], |lapsed| &lapsed.0)
    }

    /// What the chat holds, or held when it ended.
    pub fn held_or_lapsed(&self, session: &SessionId) -> Vec<Resource> {
        [&self.held_by(session), self.lapsed_of(session)].concat()
    }

    pub fn set_lapsed(&mut self, session: &SessionId, resources: Vec<Resource>) {
        if !resources.is_empty() {
            self.lapsed.insert(session.clone(), Lapsed(resources));
        }
    }

    pub fn take_lapsed(&mut self, session: &SessionId) -> Vec<Resource> {
        self.lapsed
            .remove(session)
            .map(|lapsed| lapsed.0)
            .unwrap_or_default()
    }

    /// The issues that the chat holds, or held when it ended.
    pub fn issues_of(&self, session: &SessionId) -> Vec<u64> {
        let held = self
            .of_kind(ClaimKind::Issue)
            .filter(|held| held.session == *session)
            .map(|held| &held.resource);
        held.chain(self.lapsed_of(session))
            .filter_map(Resource::issue_number)
            .collect()
    }

    pub fn covering<'a>(&'a self, path: &'a RepoPath) -> impl Iterator<Item = &'a Held> {
        self.of_kind(ClaimKind::Path)
            .filter(|held| held.pattern().covers(path))
    }

    /// The claims that cover `path`, or that name something under it.
    pub fn reaching_into<'a>(&'a self, path: &'a RepoPath) -> impl Iterator<Item = &'a Held> {
        let lies_under = |held: &Held| {
            held.resource
                .value
                .strip_prefix(path.as_str())
                .is_some_and(|rest| rest.starts_with('/'))
        };
        self.of_kind(ClaimKind::Path)
            .filter(move |held| held.pattern().covers(path) || lies_under(held))
    }

    /// Adds every claim, and the lapsed ones of `ended`. Returns the chats that those rows name.
    pub fn back_up<'a>(
        &'a self,
        ended: impl Iterator<Item = &'a SessionId>,
        rows: &mut Rows,
    ) -> BTreeSet<&'a SessionId> {
        let mut sessions = BTreeSet::new();
        for held in self.all() {
            rows.insert(row_key::<Held>(&held.resource), json!(held));
            sessions.insert(&held.session);
        }
        for (session, lapsed) in ended.filter_map(|session| self.lapsed.get_key_value(session)) {
            rows.insert(row_key::<Lapsed>(session), json!(lapsed));
            sessions.insert(session);
        }
        rows.insert(Numbers::KEY.into(), json!(*self.numbers));
        sessions
    }
}

/// The numbers in `#42`, `issue 42`, `GH-42` and `…/issues/42`.
pub fn issues_named(prompt: &str) -> Vec<u64> {
    let lower = prompt.to_ascii_lowercase();
    let cues = [
        "#", "issue ", "issues ", "issue: ", "issue-", "issues/", "gh-",
    ];
    let after_cues = cues
        .iter()
        .flat_map(|cue| lower.match_indices(cue))
        .map(|(at, cue)| &lower[at + cue.len()..]);
    after_cues
        .filter_map(|rest| {
            rest.split(|c: char| !c.is_ascii_alphanumeric())
                .next()?
                .parse()
                .ok()
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::examples::{path, session};

    fn wants(chat: &str, resource: &str) -> Held {
        Held::new(&session(chat), Resource::read(resource).unwrap())
    }

    #[test]
    fn a_resource_has_one_holder_until_that_gives_it_up() {
        let mut claims = Claims::default();
        for (held, wanted) in [("issue 42", "issue 42"), ("path src/**", "path src/a.rs")] {
            claims.claim(wants("ann", held)).unwrap();
            claims.claim(wants("ann", wanted)).unwrap();
            assert_eq!(
                claims.claim(wants("bob", wanted)).unwrap_err().session,
                session("ann")
            );
        }
        assert!(
            claims
                .release(&session("bob"), Some(&Resource::issue(42)))
                .is_empty()
        );
        assert_eq!(claims.release(&session("ann"), None).len(), 3);
        claims.claim(wants("bob", "issue 42")).unwrap();
    }

    #[test]
    fn no_number_is_handed_out_twice() {
        let mut claims = Claims::default();
        assert_eq!(
            [7, 7, 20].map(|on_disk| claims.next_number(&path("db"), on_disk)),
            [8, 9, 21]
        );
    }

    #[test]
    fn issues_are_found_in_their_usual_spellings() {
        assert_eq!(
            issues_named("Fix #1, issue 2 and GH-3, not #4th"),
            [1, 2, 3]
        );
    }
}
