//! Every subject's state, side by side. It needs no store, and nothing that works on it does I/O or asks the time.

use super::branches::Branches;
use super::chats::{Agents, Bindings, Chats, Journal, Journals};
use super::checkpoints::Checkpoints;
use super::claims::Claims;
use super::crons::Crons;
use super::handoffs::Handoffs;
use super::interfaces::Interfaces;
use super::notices::{Inbox, Notices};
use super::operations::Operations;
use super::outbox::{Chore, Outbox};
use super::ownership::{Epoch, Ownership};
use super::table::{Row, Single, Stored};
use super::worktrees::Worktrees;
use jkz_proto::WorktreePath;
use jkz_proto::reply::OnBranch;
use jkz_proto::reply::{ChatRef, Happening, Moment, Notice};
use jkz_proto::{RepoFile, SessionId, Time};
use jkz_weave::lines::AuthorId;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// What was recalled of an ended chat stays in memory this long.
const RECALLED_FOR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct State {
    /// The clock and the coordinator's uptime, as the rule in hand began.
    pub now: Time,
    pub uptime: Duration,
    /// The last cookie that had been sent by then.
    pub epoch: Epoch,

    pub chats: Chats,
    pub agents: Agents,
    pub overrules: crate::model::overrules::Overrules,
    pub bindings: Bindings,
    pub journals: Journals,
    pub claims: Claims,
    pub crons: Crons,
    pub handoffs: Handoffs,
    pub checkpoints: Checkpoints,
    pub ownership: Ownership,
    pub operations: Operations,
    pub branches: Branches,
    pub interfaces: Interfaces,
    /// The chats whose latest changes in a worktree have not been searched for needs.
    pub unlooked_at: BTreeSet<(SessionId, WorktreePath)>,
    pub notices: Notices,
    pub worktrees: Worktrees,
    pub forks: super::forks::Forks,

    pub spooled: Single<Spooled>,
    pub outbox: Outbox,
    /// The chats whose journals and inboxes are in memory, each with when it was last asked for.
    recalled: BTreeMap<SessionId, Duration>,
}

/// How many of the spool's events have been applied, and the id of the last.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spooled(pub usize, pub u64);

impl Row for Spooled {
    const KEY: &str = "spooled";
}

impl State {
    pub fn tables(&mut self) -> impl Iterator<Item = &mut dyn Stored> {
        let singles: [&mut dyn Stored; 8] = [
            self.forks.table(),
            self.chats.table(),
            self.bindings.table(),
            self.journals.table(),
            self.crons.table(),
            self.checkpoints.table(),
            self.worktrees.table(),
            &mut self.spooled,
        ];
        let tables = singles
            .into_iter()
            .chain(self.claims.tables())
            .chain(self.handoffs.tables());
        tables
            .chain(self.ownership.tables())
            .chain(self.branches.tables())
            .chain(self.operations.tables())
            .chain(self.notices.tables())
    }

    /// Builds what is derived from the tables, once they are loaded.
    pub fn reindex(&mut self) {
        self.chats.reindex();
        self.handoffs.reindex();
        self.ownership.reindex();
        for (session, _) in self.chats.all() {
            self.ownership.authors.admit(session);
        }
    }

    /// Whether the chat's journal and inbox are in memory. If so, they stay for a while.
    pub fn keep_recalled(&mut self, session: &SessionId) -> bool {
        self.recalled
            .get_mut(session)
            .map(|asked| *asked = self.uptime)
            .is_some()
    }

    pub fn recall(&mut self, session: &SessionId, journal: Journal, inbox: Inbox) {
        self.journals.offer(session, journal);
        self.notices.offer(session, inbox);
        self.recalled.insert(session.clone(), self.uptime);
    }

    pub fn forget_recalled(&mut self, session: &SessionId) {
        self.journals.forget(session);
        self.notices.forget(session);
        self.recalled.remove(session);
    }

    /// Lets go of what no rule can need without recalling it first. Everything must have been flushed.
    pub fn unload(&mut self) {
        let bound = self.bindings.sessions();
        let is_unused = |session: &SessionId, asked: &mut Duration| {
            !self.chats.is_live(session)
                && !bound.contains(session)
                && self.uptime.saturating_sub(*asked) > RECALLED_FOR
        };
        for (session, _) in self.recalled.extract_if(.., is_unused) {
            self.journals.unload(&session);
            self.notices.unload(&session);
        }
        self.handoffs.unload_except(self.recalled.keys());
    }

    /// Whether the chat's work is guarded: it is live, or its handoff waits.
    pub fn is_protected(&self, session: &SessionId) -> bool {
        self.chats.is_live(session) || self.handoffs.waiting_of(session).is_some()
    }

    /// Whether `other` is a chat whose work is guarded against `session`.
    pub fn is_neighbour(&self, other: &SessionId, session: &SessionId) -> bool {
        other != session && self.is_protected(other)
    }

    /// Whether the chat holds parked work.
    pub fn has_parked(&self, session: &SessionId) -> bool {
        let holder = |author| self.ownership.authors.holder(author);
        self.operations
            .parked
            .values()
            .any(|work| holder(work.author) == Some(session))
    }

    /// When the chat itself last changed the file.
    pub fn changed_at(&self, session: &SessionId, file: &RepoFile) -> Option<Time> {
        self.ownership
            .touches
            .last_by(file, self.ownership.authors.of(session))
    }

    /// The chat, described by the request that led to its changes in `file`.
    pub fn owner_ref(&self, session: &SessionId, file: &RepoFile) -> ChatRef {
        ChatRef {
            on_branch: self.branch_with(session, file),
            ..self
                .chats
                .chat_ref_at(session, self.changed_at(session, file))
        }
    }

    /// The branch that has the chat's changes in the file, unless it has made more since.
    pub fn branch_with(&self, session: &SessionId, file: &RepoFile) -> Option<OnBranch> {
        let sent = self
            .branches
            .sent_by(self.ownership.authors.all_of(session), &file.worktree);
        let sent = sent.filter(|sent| sent.paths.contains(&file.path)).last()?;
        (self.changed_at(session, file) <= self.branches.sent_at(sent))
            .then(|| self.branches.place_of(sent))
    }

    /// The chat that holds `author`, if its work is guarded.
    pub fn guarded_chat(&self, author: AuthorId) -> Option<ChatRef> {
        let holder = self.ownership.authors.holder(author)?;
        self.is_protected(holder)
            .then(|| self.chats.chat_ref(holder))
    }

    pub fn tell(&mut self, session: &SessionId, notice: Notice) {
        if self.chats.is_live(session) {
            self.notices.push(session, notice);
        }
    }

    pub fn tell_once(&mut self, session: &SessionId, subject: &str, notice: Notice) {
        if self.chats.is_live(session) && self.notices.first_time(session, subject) {
            self.notices.push(session, notice);
        }
    }

    /// Tells subscribers that something happened.
    pub fn announce(&mut self, event: Happening, session: &SessionId, detail: &str) {
        if self.outbox.subscribers > 0 {
            let moment = self.moment(self.now, event, session, jkz_proto::text::line(detail, 200));
            self.outbox.ask(Chore::Publish(Some(moment)));
        }
    }

    pub fn moment(
        &self,
        at: Time,
        event: Happening,
        session: &SessionId,
        detail: String,
    ) -> Moment {
        Moment {
            at,
            event,
            session: Some(session.clone()),
            chat: Some(self.chats.name_of(session)),
            detail,
        }
    }
}
