//! The state and its rules. Nothing here runs git, reads the user's files or asks the time.

mod chats;
mod chores;
mod claims;
mod crons;
mod events;
mod handoff;
mod holdings;
mod journal;
mod notices;
mod owners;
mod patterns;
mod retention;
mod snapshots;
mod stamp;
mod tokens;
mod views;
mod windows;

pub use chats::ANONYMOUS;
pub use chores::{Chore, Round};
pub use handoff::Choice;
pub use journal::{turn_key, turns_prefix};
pub use owners::{Content, Edit, Ledger, Loss, Share, Stat, Version, file_key};
pub use snapshots::snapshot_key;
pub use stamp::Stamp;
pub use windows::{Cause, LEASE};

use crate::lines::Hand;
use crate::store::{Store, Table};
use jkz_git::Head;
use jkz_proto::event::File;
use jkz_proto::view::{Conflict, Moment};
use jkz_proto::{Result, Time};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

pub struct State {
    pub store: Arc<Store>,
    pub now: Time,
    pub meta: Meta,
    stored_meta: Meta,
    chats: Table<chats::Chat>,
    journals: Table<journal::Journal>,
    seats: Table<chats::Seat>,
    claims: Table<claims::Held>,
    crons: Table<crons::Row>,
    snapshots: Table<snapshots::Listing>,
    pub ledgers: Table<Ledger>,
    /// Who has changed each file, committed or not, and when last.
    touches: Table<Vec<(Hand, Time)>>,
    /// Whose work each stash commit holds.
    pub stashes: Table<Vec<Hand>>,

    live: BTreeMap<String, Presence>,
    holders: HashMap<Hand, String>,
    /// Tokens of waiting snapshots, oldest first.
    waiting: BTreeMap<u64, String>,
    pub heads: HashMap<String, Head>,
    durable: BTreeMap<String, Vec<crons::Durable>>,
    windows: windows::Windows,
    /// Edits that the tracker has yet to work in.
    pub edits: VecDeque<Edit>,
    /// Edits, by file and chat, whose result was recorded before their own report came.
    overtaken: BTreeSet<(File, String)>,
    /// Automatic snapshots that have no git state yet.
    pub unfinished: BTreeSet<String>,
    chores: Vec<Chore>,
    /// Whether a flush has been asked for and has not happened.
    flush_due: bool,
    pub subscribers: usize,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Meta {
    /// Orders records whatever the clock does.
    sequence: u64,
    /// How many spooled events are already applied, and the id of the last.
    spooled: (usize, u64),
    /// Something that the user has yet to be told.
    pub alert: Option<String>,
    /// The last number handed out for each folder.
    numbers: BTreeMap<String, u64>,
    shared: VecDeque<notices::Post>,
    pub conflicts: Vec<Conflict>,
    /// The snapshot that awaits the first chat in a forked worktree.
    pub forks: Vec<(String, String)>,
}

/// What is known of a live chat only while this coordinator runs.
struct Presence {
    /// Monotonic, so that neither a suspend nor a change of the clock makes a chat stale.
    heard: Instant,
    checked_files: Option<Instant>,
    /// Events by minute, oldest first.
    activity: VecDeque<(i64, u16)>,
}

impl State {
    pub fn load(store: Arc<Store>) -> Result<Self> {
        let meta: Meta = store.get("meta").unwrap_or_default();
        let mut state = Self {
            now: Time::now(),
            stored_meta: meta.clone(),
            meta,
            chats: Table::load(&store, "chat/")?,
            journals: Table::unloaded("journal/"),
            seats: Table::load(&store, "seat/")?,
            claims: Table::load(&store, "claim/")?,
            crons: Table::load(&store, "cron/")?,
            snapshots: Table::load(&store, "listing/")?,
            ledgers: Table::load(&store, "ledger/")?,
            touches: Table::load(&store, "touch/")?,
            stashes: Table::load(&store, "stash/")?,
            live: BTreeMap::new(),
            holders: HashMap::new(),
            waiting: BTreeMap::new(),
            heads: HashMap::new(),
            durable: BTreeMap::new(),
            windows: windows::Windows::default(),
            edits: VecDeque::new(),
            overtaken: BTreeSet::new(),
            unfinished: BTreeSet::new(),
            chores: Vec::new(),
            flush_due: false,
            subscribers: 0,
            store,
        };
        state.index_chats();
        state.index_snapshots();
        Ok(state)
    }

    pub fn next_number(&mut self) -> u64 {
        self.meta.sequence += 1;
        self.meta.sequence
    }

    pub fn ask(&mut self, chore: impl Into<Chore>) {
        self.chores.push(chore.into());
    }

    pub fn take_chores(&mut self) -> Vec<Chore> {
        if !self.flush_due && self.is_changed() {
            self.flush_due = true;
            self.ask(Round::Flush);
        }
        std::mem::take(&mut self.chores)
    }

    fn is_changed(&self) -> bool {
        let tables = [self.chats.is_changed(), self.journals.is_changed(), self.seats.is_changed()];
        let more = [self.claims.is_changed(), self.crons.is_changed(), self.snapshots.is_changed()];
        let files = [self.ledgers.is_changed(), self.touches.is_changed(), self.stashes.is_changed()];
        [tables, more, files].as_flattened().contains(&true)
            || self.meta != self.stored_meta
            || self.store.has_pending()
    }

    /// Hands every change to the store, whose next commit then holds all of them or none.
    pub fn flush(&mut self) {
        let store = &*self.store;
        if self.meta != self.stored_meta {
            store.put("meta".into(), &self.meta);
            self.stored_meta = self.meta.clone();
        }
        self.chats.flush(store);
        self.journals.flush(store);
        self.seats.flush(store);
        self.claims.flush(store);
        self.crons.flush(store);
        self.snapshots.flush(store);
        self.ledgers.flush(store);
        self.touches.flush(store);
        self.stashes.flush(store);
        self.journals.unload(|session| self.live.contains_key(session));
        self.flush_due = false;
    }

    /// Tells those who watch that something happened.
    pub fn announce(&mut self, event: &str, session: &str, detail: &str) {
        if self.subscribers > 0 {
            let (chat, detail) = (self.name_of(session), jkz_proto::text::line(detail, 200));
            let moment = Moment { at: self.now, event: event.to_owned(), session: session.to_owned(), chat, detail };
            self.ask(Chore::Publish(Some(moment)));
        }
    }

    /// Tells those who watch that the picture has changed.
    pub fn redraw(&mut self) {
        if self.subscribers > 0 {
            self.ask(Chore::Publish(None));
        }
    }
}
