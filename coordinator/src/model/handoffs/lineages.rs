//! How each chat descends from handoffs, and who goes on with its work.

use super::Handoffs;
use crate::model::table::Row;
use jkz_proto::record::SnapshotKind;
use jkz_proto::reply::SnapshotRef;
use jkz_proto::{SessionId, Token};
use jkz_weave::lines::AuthorId;
use serde::{Deserialize, Serialize};

/// A window's last handoff is looked for among so many of the chats that it has held.
const CLEARED_CHATS: usize = 8;

/// One chat's place among the handoffs.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lineage {
    /// Its newest handoff, and its newest that it saved itself.
    pub latest: Option<Token>,
    pub last_save: Option<Token>,
    /// The handoff that it loaded.
    pub parent: Option<Token>,
    /// Whether no save of its own holds that handoff's reasoning yet.
    pub(super) parent_unsaved: bool,
    /// The chat that took over what it held.
    pub heir: Option<SessionId>,
    /// The chats that have gone on with its changes without a load.
    continued_by: Vec<SessionId>,
    /// The chat that its window held until `/clear`.
    cleared: Option<SessionId>,
    /// The ids of the lines that it has from the handoff that it loaded.
    pub inherited: Vec<AuthorId>,
}

impl Row for Lineage {
    const KEY: &str = "lineage/";
}

pub(super) static NO_LINEAGE: Lineage = Lineage {
    latest: None,
    last_save: None,
    parent: None,
    parent_unsaved: false,
    heir: None,
    continued_by: Vec::new(),
    cleared: None,
    inherited: Vec::new(),
};

impl Lineage {
    pub(super) fn of_heir(heir: SessionId) -> Self {
        Self {
            heir: Some(heir),
            ..Self::default()
        }
    }

    /// The handoffs that the chat's next one is built on.
    pub(super) fn sources(&self) -> impl Iterator<Item = &Token> {
        let unsaved_parent = if self.parent_unsaved {
            self.parent.as_ref()
        } else {
            None
        };
        self.last_save.iter().chain(unsaved_parent)
    }
}

impl Handoffs {
    pub fn name_heir(&mut self, of: &SessionId, heir: &SessionId) {
        let lineage = self.lineages.or_default(of);
        lineage.heir = Some(heir.clone());
        if let Some(latest) = lineage.latest.clone() {
            self.set_waiting(&latest, false);
        }
    }

    /// Lets the handoff that `session` picked up and never saved over wait again. Returns its chat, if `session` was its heir.
    pub fn give_back_parent(&mut self, session: &SessionId) -> Option<SessionId> {
        let Lineage {
            parent: Some(token),
            last_save: None,
            ..
        } = self.lineage(session).clone()
        else {
            return None;
        };
        let listing = self.listings.get_mut(&token)?;
        if listing.retired || listing.reader.as_ref() != Some(session) {
            return None;
        }
        listing.brief.picked_up_by = None;
        listing.reader = None;
        let author = listing.brief.session.clone()?;
        if listing.brief.kind == SnapshotKind::Imported
            || self.lineage(&author).latest.as_ref() != Some(&token)
        {
            return None;
        }
        self.set_waiting(&token, true);
        self.lineages
            .or_default(&author)
            .heir
            .take_if(|heir| heir == session)?;
        Some(author)
    }

    /// The chat no longer descends from the handoff that it loaded.
    pub fn drop_parent(&mut self, session: &SessionId) -> Vec<AuthorId> {
        let lineage = self.lineages.or_default(session);
        lineage.parent = None;
        std::mem::take(&mut lineage.inherited)
    }

    pub fn note_inherited(&mut self, session: &SessionId, authors: Vec<AuthorId>) {
        self.lineages.or_default(session).inherited = authors;
    }

    pub fn has_continued(&self, session: &SessionId, ended: &SessionId) -> bool {
        self.lineage(ended).continued_by.contains(session)
    }

    /// False if that was known.
    pub fn note_continued(&mut self, session: &SessionId, ended: &SessionId) -> bool {
        let is_new = !self.has_continued(session, ended);
        if is_new {
            self.lineages
                .or_default(ended)
                .continued_by
                .push(session.clone());
        }
        is_new
    }

    /// Whether one window held these two chats, one after the other.
    pub fn was_cleared_for(&self, earlier: &SessionId, later: &SessionId) -> bool {
        self.lineage(later).cleared.as_ref() == Some(earlier)
    }

    pub fn note_cleared(&mut self, earlier: &SessionId, session: &SessionId) {
        self.lineages.or_default(session).cleared = Some(earlier.clone());
    }

    /// The last handoff that the chat's window left before `/clear`, until any chat has picked it up.
    pub fn of_window(&self, session: &SessionId) -> Option<&SnapshotRef> {
        let earlier = |chat: &SessionId| self.lineage(chat).cleared.as_ref();
        let mut chats =
            std::iter::successors(earlier(session), |chat| earlier(chat)).take(CLEARED_CHATS);
        let listing = chats.find_map(|chat| self.listing(self.lineage(chat).latest.as_ref()?))?;
        (!listing.retired && listing.reader.is_none()).then_some(&listing.brief)
    }
}
