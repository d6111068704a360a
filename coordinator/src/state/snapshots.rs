//! Making and listing snapshots. Their listings stay in memory; the snapshots themselves stay in the store.

use super::{ANONYMOUS, Round, State, tokens};
use jkz_proto::body::Draft;
use jkz_proto::record::{Ending, GitState, Kept, Resource, Snapshot, SnapshotKind};
use jkz_proto::time::MINUTE;
use jkz_proto::view::SnapshotRef;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub sequence: u64,
    #[serde(flatten)]
    pub view: SnapshotRef,
    pub parent: Option<String>,
    pub issues: Vec<u64>,
    /// Loaded with `--clear`: only its token or a search finds it now.
    pub retired: bool,
}

pub fn snapshot_key(token: &str) -> String {
    format!("snapshot/{token}")
}

impl State {
    pub(super) fn index_snapshots(&mut self) {
        let waiting = self.snapshots.iter().filter(|(_, listing)| listing.view.waiting);
        self.waiting = waiting.map(|(token, listing)| (listing.sequence, token.clone())).collect();
    }

    pub fn listing(&self, token: &str) -> Option<&Listing> {
        self.snapshots.get(token)
    }

    pub fn snapshot_count(&self) -> usize {
        self.snapshots.len()
    }

    /// Newest first. Those of checkpoints are found through their checkpoints.
    pub fn listings_where(&self, wanted: impl Fn(&Listing) -> bool) -> Vec<&Listing> {
        let mut all: Vec<&Listing> =
            self.snapshots.values().filter(|l| l.view.kind != SnapshotKind::Checkpoint && wanted(l)).collect();
        // An import is as old as it says; all else is in the order in which it happened.
        let imported = all.iter().any(|listing| listing.view.kind == SnapshotKind::Imported);
        all.sort_by_key(|listing| std::cmp::Reverse((imported.then_some(listing.view.saved_at), listing.sequence)));
        all
    }

    /// Newest first.
    pub fn waiting_snapshots(&self) -> impl Iterator<Item = &SnapshotRef> {
        self.waiting.values().rev().map(|token| &self.snapshots[token].view)
    }

    pub fn snapshot(&self, token: &str) -> Option<Snapshot> {
        let ended = self.snapshots.get(token)?.view.ended;
        Some(Snapshot { ended, ..self.store.get(&snapshot_key(token))? })
    }

    pub fn latest_of(&self, session: &str) -> Option<String> {
        self.chats.get(session)?.latest.clone()
    }

    pub fn parent_of(&self, session: &str) -> Option<String> {
        self.chats.get(session)?.parent.clone()
    }

    pub fn free_token(&self, snapshot: &Snapshot) -> String {
        let task = Some(snapshot.headline()).filter(|headline| headline != "(no summary)").unwrap_or_default();
        tokens::tokens(&task, fastrand::u64(..))
            .find(|token| !self.snapshots.contains_key(token))
            .expect("they never run out")
    }

    /// What the chat last had to say: its own save, with any snapshot that it has picked up since on top.
    pub(super) fn earlier_save(&self, session: &str) -> Option<Snapshot> {
        let chat = self.chats.get(session).filter(|_| session != ANONYMOUS)?;
        let own = chat.last_save.as_ref().and_then(|token| self.snapshot(token));
        let loaded = chat.parent.as_ref().filter(|_| chat.parent_unsaved).and_then(|token| self.snapshot(token));
        match (own, loaded.filter(|loaded| loaded.kind != SnapshotKind::Imported)) {
            (Some(own), Some(loaded)) => Some(Snapshot {
                body: Draft { body: loaded.body.clone(), ..Draft::default() }.over(own.body),
                ..loaded
            }),
            (own, loaded) => own.or(loaded),
        }
    }

    /// A snapshot of the chat as it stands, with no token and no look at the disk yet.
    pub fn draft_snapshot(&mut self, session: &str, worktree: &str, draft: Draft, kind: SnapshotKind) -> Snapshot {
        let mut earlier = self.earlier_save(session).unwrap_or_default();
        // Another chat's summary stands for this one's work only until this one has words of its own for it.
        let own_words =
            !draft.body.summary.is_empty() || !draft.body.note.is_empty() || self.journal(session).has_goal();
        if earlier.session != session && own_words {
            let summary = [std::mem::take(&mut earlier.body.summary), std::mem::take(&mut earlier.body.note)];
            earlier.body.keep_unknown("carried on from", summary.into());
        }
        let keeps_paths =
            draft.body.paths_to_keep.is_empty() && !draft.emptied.iter().any(|list| list == "paths_to_keep");
        // The journal's tasks are newer than the last save's, and the model's word now is newer still.
        let journal = self.journal(session);
        journal.tasks.iter().for_each(|task| task.clone().put_in(&mut earlier.body.tasks));
        earlier.body.tasks.retain(|task| {
            task.id.is_empty() || earlier.session != session || journal.tasks.iter().any(|t| t.content == task.content)
        });
        earlier.body.background.clear();
        let mut body = draft.over(earlier.body);
        let running: Vec<String> =
            journal.background.iter().filter(|work| !body.background.contains(work)).cloned().collect();
        body.background.extend(running);
        let mut edited: Vec<Kept> =
            journal.edited.iter().rev().filter(|(at, _)| at == worktree).map(|(_, kept)| kept.clone()).collect();
        let from_journal = Snapshot {
            goal: if journal.goal.is_empty() { earlier.goal } else { journal.goal.clone() },
            commands: journal.commands.iter().cloned().collect(),
            last_test: journal.last_test.clone(),
            compaction: journal.compaction.clone(),
            turns: journal.turns,
            ..Snapshot::default()
        };
        for path in self.files_of(session) {
            if edited.iter().all(|kept| kept.path != path) && edited.len() < 200 {
                let inherited = earlier.edited.iter().find(|kept| kept.path == path).cloned();
                edited.push(inherited.unwrap_or(Kept { path, ..Kept::default() }));
            }
        }
        let chat = &self.chats[session];
        let git = self.head_of(worktree);
        Snapshot {
            session: session.to_owned(),
            chat: chat.name.clone(),
            saved_at: self.now,
            worktree: worktree.to_owned(),
            parent: chat.parent.clone(),
            goal: if from_journal.goal.is_empty() { chat.described.clone() } else { from_journal.goal.clone() },
            kept: if keeps_paths { earlier.kept } else { Vec::new() },
            crons: self.jobs_of(session),
            claims: [self.claims_of(session), chat.lapsed.clone()].concat(),
            kind,
            body,
            git,
            edited,
            ..from_journal
        }
    }

    /// The chat's last save, if it is under five minutes old, still waits, and says all that `new` would.
    pub fn reusable_save(&mut self, new: &Snapshot) -> Option<Snapshot> {
        let token = self.chats[&new.session].last_save.clone()?;
        let last = self.snapshot(&token).filter(|_| self.snapshots[&token].view.waiting)?;
        let recent = last.saved_at <= self.now && self.now.since(last.saved_at) < 5 * MINUTE;
        let same = last.body == new.body && last.git == new.git && last.claims == new.claims;
        (recent && same && !self.journal(&new.session).stirred).then_some(last)
    }

    /// Stores a snapshot. One that `waits` takes the place of its chat's last.
    pub fn add_snapshot(&mut self, snapshot: &Snapshot, waits: bool) {
        let (token, session) = (&snapshot.token, &snapshot.session);
        let issues = snapshot.claims.iter().filter_map(Resource::issue_number);
        let view = SnapshotRef {
            token: token.clone(),
            session: session.clone(),
            chat: snapshot.chat.clone(),
            saved_at: snapshot.saved_at,
            kind: snapshot.kind,
            ended: snapshot.ended,
            worktree: snapshot.worktree.clone(),
            branch: snapshot.git.as_ref().and_then(|git| git.branch.clone()),
            preview: snapshot.headline(),
            ..SnapshotRef::default()
        };
        let sequence = self.next_number();
        self.snapshots.insert(
            token,
            Listing { sequence, view, parent: snapshot.parent.clone(), issues: issues.collect(), retired: false },
        );
        self.store.put(snapshot_key(token), snapshot);
        if waits {
            let earlier: Vec<String> = self
                .waiting_snapshots()
                .filter(|view| view.session == *session)
                .map(|view| view.token.clone())
                .collect();
            earlier.iter().for_each(|token| self.set_waiting(token, false));
            self.set_waiting(token, true);
        }
        let own = matches!(snapshot.kind, SnapshotKind::Saved | SnapshotKind::Automatic);
        if let Some(chat) = self.chats.get_mut(session).filter(|_| own) {
            if waits || chat.latest.is_none() {
                chat.latest = Some(token.clone());
            }
            if snapshot.kind == SnapshotKind::Saved {
                (chat.last_save, chat.parent_unsaved) = (Some(token.clone()), false);
                let head = snapshot.git.clone().map(|git| GitState { uncommitted: Vec::new(), ..git });
                self.journal(session).note_time(snapshot.saved_at, head);
                self.announce("saved", session, token);
            }
            if waits || snapshot.ended.is_some() {
                self.journal(session).stirred = false;
            }
        }
    }

    pub(super) fn set_waiting(&mut self, token: &str, waiting: bool) {
        let Some(listing) = self.snapshots.get_mut(token) else { return };
        listing.view.waiting = waiting;
        if waiting {
            self.waiting.insert(listing.sequence, token.to_owned())
        } else {
            self.waiting.remove(&listing.sequence)
        };
        self.redraw();
    }

    /// A chat that is back speaks for itself.
    pub(super) fn stop_waiting_if_automatic(&mut self, session: &str) {
        if let Some(token) = self
            .latest_of(session)
            .filter(|token| self.listing(token).is_some_and(|l| l.view.kind == SnapshotKind::Automatic))
        {
            self.set_waiting(&token, false);
        }
    }

    /// The chat has ended: unless a waiting snapshot already says everything, makes one from its journal.
    pub(super) fn leave_snapshot(&mut self, session: &str, how: Ending) {
        let stirred = self.journal(session).stirred;
        let latest =
            self.latest_of(session).filter(|token| self.listing(token).is_some_and(|listing| listing.view.waiting));
        if let Some(listing) =
            latest.filter(|_| !stirred || how == Ending::Quit).and_then(|token| self.snapshots.get_mut(&token))
        {
            listing.view.ended = Some(how);
            return;
        }
        if self.chats[session].heir.is_some() {
            return;
        }
        let worktree = self.chats[session].worktree.clone();
        let mut snapshot = self.draft_snapshot(session, &worktree, Draft::default(), SnapshotKind::Automatic);
        let journal = self.journal(session);
        let own_tasks = journal.tasks.iter().any(|task| task.is_open());
        let edits = !journal.edited.is_empty() || !self.files_of(session).is_empty();
        let waits = edits || own_tasks || snapshot.crons.iter().any(|job| !job.durable);
        if !waits {
            self.give_back_parent(session);
        }
        if waits || stirred {
            snapshot.ended = Some(how);
            // It is true as of the chat's last work, which may be long before its end.
            if let Some((at, head)) = self.journal(session).as_of.clone() {
                let saved = self.chats[session].last_save.as_ref().and_then(|token| self.snapshot(token)?.git);
                let uncommitted = saved.map(|git| git.uncommitted).unwrap_or_default();
                (snapshot.saved_at, snapshot.git) = (at, head.map(|head| GitState { uncommitted, ..head }));
            }
            snapshot.token = self.free_token(&snapshot);
            self.add_snapshot(&snapshot, waits);
            self.unfinished.insert(snapshot.token);
            self.ask(Round::FinishSnapshots);
        }
    }

    /// A chat that picked work up and ends with nothing to show lets it wait for the next.
    fn give_back_parent(&mut self, session: &str) {
        let chat = &self.chats[session];
        let picked = |token: &String| {
            self.listing(token).is_some_and(|l| !l.retired && l.view.picked_up_by.as_ref() == Some(&chat.name))
        };
        let Some(token) = chat.parent.clone().filter(|token| chat.last_save.is_none() && picked(token)) else { return };
        let SnapshotRef { session: author, kind, .. } = self.snapshots[&token].view.clone();
        self.snapshots.get_mut(&token).into_iter().for_each(|listing| listing.view.picked_up_by = None);
        if kind != SnapshotKind::Imported && self.latest_of(&author).as_ref() == Some(&token) {
            self.set_waiting(&token, true);
            let claims = [self.claims_of(session), self.chats[session].lapsed.clone()].concat();
            let chat = self.chat_mut(&author);
            if chat.heir.take_if(|heir| heir == session).is_some() {
                chat.lapsed = claims;
            }
        }
    }

    /// Ends the chat, whose save is made. With `exit`, its process is to end after its last answer.
    pub fn quit(&mut self, session: &str, exit: bool) -> bool {
        self.end(session, Ending::Quit);
        let exiting = exit && self.process_of(session).is_some();
        self.chat_mut(session).exit_wanted = exiting;
        exiting
    }
}
