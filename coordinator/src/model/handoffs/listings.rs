//! Which handoffs there are, which of them wait, and how each chat descends from them.

use super::lineages::{Lineage, NO_LINEAGE};
use super::tokens::tokens;
use crate::model::table::{Row, Rows, Single, Stored, Table, row_key};
use jkz_proto::body::Draft;
use jkz_proto::limits::FRESH_DAYS;
use jkz_proto::record::{Ending, Resource, Snapshot, SnapshotKind};
use jkz_proto::reply::{Caution, SnapshotRef};
use jkz_proto::time::DAY;
use jkz_proto::{ChatName, SessionId, Time, Token, WorktreePath};
use jkz_weave::lines::AuthorId;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A chat that starts is told of fresh handoffs among so many of the newest.
const CONSIDERED_AT_START: usize = 200;

#[derive(Clone, Serialize, Deserialize)]
pub struct Listing {
    /// Orders handoffs whatever the clock does.
    pub sequence: u64,
    #[serde(flatten)]
    #[serde(rename = "view")]
    pub brief: SnapshotRef,
    pub parent: Option<Token>,
    pub issues: Vec<u64>,
    /// Loaded with `--clear`: only its token or a search finds it now.
    pub retired: bool,
    /// The chat that picked it up. `brief` has that chat's name.
    pub(super) reader: Option<SessionId>,
    /// Set if it names nothing more to do, and so waits only for its chat's changes.
    #[serde(default)]
    pub waits_for: Option<Changes>,
}

/// A chat's uncommitted changes, whoever holds them now.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Changes {
    pub author: AuthorId,
    /// Whether there were any as the handoff was made.
    pub existed: bool,
}

impl Row for Listing {
    const KEY: &str = "listing/";
}

/// The handoff that awaits the first chat in each forked worktree.
impl Row for Vec<(WorktreePath, Token)> {
    const KEY: &str = "forks";
}

#[derive(Default)]
pub struct Handoffs {
    pub(super) listings: Table<Token, Listing>,
    pub(super) lineages: Table<SessionId, Lineage>,
    forks: Single<Vec<(WorktreePath, Token)>>,
    /// By their sequence numbers.
    waiting: BTreeMap<u64, Token>,
    last_sequence: u64,
    /// Automatic handoffs that have no git state yet.
    unfinished: BTreeSet<Token>,
    /// The handoffs that recalled chats build on. None for one that the store does not have.
    recalled: HashMap<Token, Option<Snapshot>>,
}

pub fn is_fresh(saved_at: Time, now: Time) -> bool {
    now.since(saved_at) <= FRESH_DAYS * DAY
}

impl Handoffs {
    pub fn tables(&mut self) -> [&mut dyn Stored; 3] {
        [&mut self.listings, &mut self.lineages, &mut self.forks]
    }

    pub fn reindex(&mut self) {
        let waiting = self
            .listings
            .iter()
            .filter(|(_, listing)| listing.brief.waiting);
        self.waiting = waiting
            .map(|(token, listing)| (listing.sequence, token.clone()))
            .collect();
        self.last_sequence = self
            .listings
            .values()
            .map(|listing| listing.sequence)
            .max()
            .unwrap_or(0);
    }

    pub fn count(&self) -> usize {
        self.listings.len()
    }

    pub fn listing(&self, token: &Token) -> Option<&Listing> {
        self.listings.get(token)
    }

    pub(super) fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.listings.values()
    }

    /// Newest first. Those of checkpoints are found through their checkpoints.
    pub fn listings_where(&self, wanted: impl Fn(&Listing) -> bool) -> Vec<&Listing> {
        let mut found: Vec<&Listing> = self
            .listings()
            .filter(|listing| listing.brief.kind != SnapshotKind::Checkpoint && wanted(listing))
            .collect();
        // An import is as old as it says; all else is in the order in which it happened.
        let by_date = found
            .iter()
            .any(|listing| listing.brief.kind == SnapshotKind::Imported);
        found.sort_by_key(|listing| {
            Reverse((by_date.then_some(listing.brief.saved_at), listing.sequence))
        });
        found
    }

    /// The chats that have handoffs, once for each.
    pub fn sessions(&self) -> impl Iterator<Item = &SessionId> {
        self.listings()
            .filter_map(|listing| listing.brief.session.as_ref())
    }

    /// Those of checkpoints too.
    pub fn all_tokens(&self) -> Vec<Token> {
        self.listings.keys_where(|_| true)
    }

    pub fn tokens_of(&self, session: &SessionId) -> Vec<Token> {
        self.listings
            .keys_where(|listing| listing.brief.session.as_ref() == Some(session))
    }

    pub fn lineage(&self, session: &SessionId) -> &Lineage {
        self.lineages.get(session).unwrap_or(&NO_LINEAGE)
    }

    /// Newest first.
    pub fn waiting(&self) -> impl Iterator<Item = &SnapshotRef> {
        self.waiting
            .values()
            .rev()
            .map(|token| &self.listings[token].brief)
    }

    /// The chat's newest handoff, if that waits.
    pub fn waiting_of(&self, session: &SessionId) -> Option<&Token> {
        let latest = self.lineage(session).latest.as_ref()?;
        self.listing(latest)?.brief.waiting.then_some(latest)
    }

    /// The waiting handoffs that a starting chat hears of, newest first.
    pub fn to_announce(&self, reader: &SessionId, now: Time) -> impl Iterator<Item = &SnapshotRef> {
        let newest = self.waiting().take(CONSIDERED_AT_START);
        newest.filter(move |brief| {
            brief.session.as_ref() != Some(reader) && is_fresh(brief.saved_at, now)
        })
    }

    pub fn hand_to(&mut self, worktree: WorktreePath, token: Token) {
        self.forks.get_mut().push((worktree, token));
    }

    /// The handoff that a fork left for the first chat in `worktree`.
    pub fn handed_to(&self, worktree: &WorktreePath) -> Option<&SnapshotRef> {
        let (_, token) = self.forks.iter().find(|(fork, _)| fork == worktree)?;
        self.listing(token).map(|listing| &listing.brief)
    }

    /// Gives the handoff a token that no other has.
    pub fn give_token(&self, snapshot: &mut Snapshot) -> Token {
        let topic = jkz_proto::text::line(snapshot.topic().unwrap_or_default(), 100);
        let mut choices = tokens(&topic, fastrand::u64(..));
        let token = choices
            .find(|token| !self.listings.contains_key(token))
            .expect("they never run out");
        snapshot.token = Some(token.clone());
        token
    }

    /// Lists a new handoff. One that `waits` takes the place of those of its chat that wait.
    pub fn list(&mut self, token: &Token, snapshot: &Snapshot, waits: bool) {
        let brief = SnapshotRef {
            token: token.clone(),
            session: snapshot.session.clone(),
            chat: snapshot.chat.clone(),
            saved_at: snapshot.saved_at,
            kind: snapshot.kind,
            ended: snapshot.ended,
            worktree: snapshot.worktree.clone(),
            branch: snapshot.git.as_ref().and_then(|git| git.branch.clone()),
            preview: snapshot.headline(),
            is_undated: snapshot.is_undated,
            waiting: false,
            picked_up_by: None,
        };
        self.last_sequence += 1;
        let (sequence, parent) = (self.last_sequence, snapshot.parent.clone());
        let issues = snapshot
            .claims
            .iter()
            .filter_map(Resource::issue_number)
            .collect();
        let listing = Listing {
            sequence,
            brief,
            parent,
            issues,
            retired: false,
            reader: None,
            waits_for: None,
        };
        self.listings.insert(token.clone(), listing);
        if waits {
            let earlier = self
                .waiting()
                .filter(|brief| brief.session == snapshot.session)
                .map(|brief| brief.token.clone());
            for earlier in earlier.collect::<Vec<_>>() {
                self.set_waiting(&earlier, false);
            }
            self.set_waiting(token, true);
        }
    }

    /// The chat has saved this handoff, or left it.
    pub fn note_own(
        &mut self,
        session: &SessionId,
        token: &Token,
        snapshot: &Snapshot,
        waits: bool,
    ) {
        let lineage = self.lineages.or_default(session);
        if waits || lineage.latest.is_none() {
            lineage.latest = Some(token.clone());
        }
        if snapshot.kind == SnapshotKind::Saved {
            lineage.last_save = Some(token.clone());
            lineage.parent_unsaved = false;
            self.remember(token.clone(), Some(snapshot.clone()));
        }
    }

    pub fn wait_only_for(&mut self, token: &Token, changes: Changes) {
        if let Some(listing) = self.listings.get_mut(token) {
            listing.waits_for = Some(changes);
        }
    }

    /// Of the newest that wait, those that wait only for changes.
    pub fn waiting_for_changes(&self) -> impl Iterator<Item = (&SnapshotRef, Changes)> {
        let newest = self
            .waiting
            .values()
            .rev()
            .take(CONSIDERED_AT_START)
            .map(|token| &self.listings[token]);
        newest.filter_map(|listing| Some((&listing.brief, listing.waits_for?)))
    }

    pub fn set_waiting(&mut self, token: &Token, waiting: bool) {
        let Some(listing) = self.listings.get_mut(token) else {
            return;
        };
        listing.brief.waiting = waiting;
        if waiting {
            self.waiting.insert(listing.sequence, token.clone());
        } else {
            self.waiting.remove(&listing.sequence);
        }
    }

    /// Notes on the chat's waiting handoff how the chat ended. False if it has none.
    pub fn end_waiting(&mut self, session: &SessionId, how: Ending) -> bool {
        let waiting = self.waiting_of(session).cloned();
        let Some(listing) = waiting.and_then(|token| self.listings.get_mut(&token)) else {
            return false;
        };
        listing.brief.ended = Some(how);
        true
    }

    /// A resumed chat is live again, so its automatic handoff stops waiting and it has no heir.
    pub fn note_resumed(&mut self, session: &SessionId) {
        let Some(lineage) = self.lineages.get_mut(session) else {
            return;
        };
        lineage.heir = None;
        if let Some(latest) = lineage.latest.clone()
            && self
                .listing(&latest)
                .is_some_and(|listing| listing.brief.kind == SnapshotKind::Automatic)
        {
            self.set_waiting(&latest, false);
        }
    }

    /// What `reader` should know before it builds on this handoff.
    pub fn cautions(&self, token: &Token, reader: &SessionId) -> Vec<Caution> {
        let Some(listing) = self.listing(token) else {
            return Vec::new();
        };
        let mut cautions = Vec::new();
        if let Some(chat) = &listing.brief.picked_up_by
            && listing.reader.as_ref() != Some(reader)
        {
            cautions.push(Caution::PickedUpBy { chat: chat.clone() });
        }
        if let (SnapshotKind::Saved | SnapshotKind::Automatic, Some(author)) =
            (listing.brief.kind, &listing.brief.session)
            && !author.is_anonymous()
            && let Some(latest) = &self.lineage(author).latest
            && self
                .listing(latest)
                .is_some_and(|newer| newer.sequence > listing.sequence)
        {
            cautions.push(Caution::Newer {
                token: latest.clone(),
            });
        }
        cautions
    }

    pub fn retire(&mut self, token: &Token) {
        self.set_waiting(token, false);
        if let Some(listing) = self.listings.get_mut(token) {
            listing.retired = true;
        }
    }

    pub fn pick_up(
        &mut self,
        token: &Token,
        snapshot: &Snapshot,
        reader: &SessionId,
        name: ChatName,
    ) {
        self.forks.get_mut().retain(|(_, handed)| handed != token);
        let lineage = self.lineages.or_default(reader);
        lineage.parent = Some(token.clone());
        lineage.parent_unsaved = true;
        self.remember(token.clone(), Some(snapshot.clone()));
        self.set_waiting(token, false);
        if let Some(listing) = self
            .listings
            .get_mut(token)
            .filter(|listing| listing.brief.picked_up_by.is_none())
        {
            listing.brief.picked_up_by = Some(name);
            listing.reader = Some(reader.clone());
        }
    }

    /// A chat on another machine has picked it up.
    pub fn note_picked_up(&mut self, token: &Token, name: ChatName) {
        if self
            .listing(token)
            .is_some_and(|listing| listing.brief.picked_up_by.is_none())
        {
            self.set_waiting(token, false);
            self.listings
                .get_mut(token)
                .into_iter()
                .for_each(|listing| listing.brief.picked_up_by = Some(name.clone()));
        }
    }

    /// The handoffs that the chat builds on and that are not in memory.
    pub fn missing_for(&self, session: &SessionId) -> Vec<Token> {
        self.lineage(session)
            .sources()
            .filter(|token| !self.recalled.contains_key(token))
            .cloned()
            .collect()
    }

    pub fn remember(&mut self, token: Token, snapshot: Option<Snapshot>) {
        self.recalled.insert(token, snapshot);
    }

    /// Its words have changed, and nothing else.
    pub fn reword(&mut self, token: &Token, snapshot: Snapshot) {
        if let Some(listing) = self.listings.get_mut(token) {
            listing.brief.preview = snapshot.headline();
        }
        self.remember(token.clone(), Some(snapshot));
    }

    pub fn recalled(&self, token: &Token) -> Option<&Snapshot> {
        self.recalled.get(token)?.as_ref()
    }

    pub fn unload_except<'a>(&mut self, chats: impl Iterator<Item = &'a SessionId>) {
        let needed: BTreeSet<&Token> = chats
            .filter_map(|chat| self.lineages.get(chat))
            .flat_map(Lineage::sources)
            .collect();
        self.recalled.retain(|token, _| needed.contains(token));
    }

    /// What the chat last had to say: its own save, with any handoff that it has picked up since on top.
    pub fn earlier_save(&self, session: &SessionId) -> Option<Snapshot> {
        if session.is_anonymous() {
            return None;
        }
        let sources = self
            .lineage(session)
            .sources()
            .filter_map(|token| self.recalled(token));
        let marked = |source: &Snapshot| {
            let (mut source, is_anothers) =
                (source.clone(), source.session.as_ref() != Some(session));
            source
                .body
                .decisions
                .iter_mut()
                .for_each(|decision| decision.inherited |= is_anothers);
            source
        };
        sources
            .filter(|source| source.kind != SnapshotKind::Imported)
            .map(marked)
            .reduce(|own, loaded| Snapshot {
                body: Draft {
                    body: loaded.body.clone(),
                    ..Draft::default()
                }
                .over(own.body),
                ..loaded
            })
    }

    pub fn note_unfinished(&mut self, token: Token) {
        self.unfinished.insert(token);
    }

    pub fn first_unfinished(&self) -> Option<Token> {
        self.unfinished.first().cloned()
    }

    /// False if the handoff has been forgotten meanwhile.
    pub fn note_finished(&mut self, token: &Token) -> bool {
        self.unfinished.remove(token);
        self.listings.contains_key(token)
    }

    /// False if there was no such handoff.
    pub fn forget(&mut self, token: &Token) -> bool {
        self.set_waiting(token, false);
        self.recalled.remove(token);
        let Some(listing) = self.listings.remove(token) else {
            return false;
        };
        let Some(session) = listing.brief.session else {
            return true;
        };
        let lineage = self.lineage(&session);
        if lineage.latest.as_ref() == Some(token) || lineage.last_save.as_ref() == Some(token) {
            let latest = self.newest_of(&session, &[SnapshotKind::Saved, SnapshotKind::Automatic]);
            let last_save = self.newest_of(&session, &[SnapshotKind::Saved]);
            let lineage = self.lineages.or_default(&session);
            lineage.latest = latest;
            lineage.last_save = last_save;
        }
        true
    }

    fn newest_of(&self, session: &SessionId, kinds: &[SnapshotKind]) -> Option<Token> {
        let own = self
            .listings()
            .filter(|listing| listing.brief.session.as_ref() == Some(session));
        let newest = own
            .filter(|listing| kinds.contains(&listing.brief.kind))
            .max_by_key(|listing| listing.sequence)?;
        Some(newest.brief.token.clone())
    }

    pub fn forget_lineage(&mut self, session: &SessionId) {
        self.lineages.remove(session);
    }

    /// The automatic handoffs from before `cutoff` from which neither a handoff that stays nor a `live` chat descends.
    pub fn expired<'a>(
        &self,
        cutoff: Time,
        live: impl Iterator<Item = &'a SessionId>,
    ) -> Vec<Token> {
        let stays = |listing: &&Listing| {
            listing.brief.kind != SnapshotKind::Automatic || listing.brief.saved_at >= cutoff
        };
        let mut to_keep: Vec<&Token> = self
            .listings()
            .filter(stays)
            .map(|listing| &listing.brief.token)
            .collect();
        to_keep.extend(live.filter_map(|session| self.lineage(session).parent.as_ref()));
        let mut kept = BTreeSet::new();
        while let Some(token) = to_keep.pop() {
            if kept.insert(token) {
                to_keep.extend(
                    self.listing(token)
                        .and_then(|listing| listing.parent.as_ref()),
                );
            }
        }
        self.listings
            .keys()
            .filter(|token| !kept.contains(token))
            .cloned()
            .collect()
    }

    /// Adds who took the chat's work over. The rest of a lineage comes back with the copies of its saves.
    pub fn back_up(&self, session: &SessionId, rows: &mut Rows) {
        if let Some(heir) = self.lineage(session).heir.clone() {
            rows.insert(
                row_key::<Lineage>(session),
                serde_json::json!(Lineage::of_heir(heir)),
            );
        }
    }
}
