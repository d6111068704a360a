//! Choosing the snapshot that a load means, and what passes to the chat that picks it up.

use super::{ANONYMOUS, State};
use jkz_proto::limits::FRESH_DAYS;
use jkz_proto::record::{Resource, Snapshot, SnapshotKind};
use jkz_proto::request::LoadOptions;
use jkz_proto::time::DAY;
use jkz_proto::view::{Load, Notice, SnapshotRef};

pub enum Choice {
    /// It was asked for by its token.
    Token(String),
    /// The best guess, and others that could be meant as well.
    Likeliest(String, Vec<SnapshotRef>),
    LiveChat(String),
    /// Tokens that are spelled nearly like the target.
    NearMisses(Vec<SnapshotRef>),
    Nothing,
}

const CANDIDATES: usize = 10;

impl State {
    pub fn is_fresh(&self, saved_at: jkz_proto::Time) -> bool {
        self.now.since(saved_at) <= FRESH_DAYS * DAY
    }

    pub fn choose(&self, session: &str, worktree: &str, target: Option<&str>) -> Choice {
        let Some(target) = target else { return self.choose_unnamed(session, worktree) };
        let spoken = target.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-");
        if self.snapshots.contains_key(&spoken) {
            return Choice::Token(spoken);
        }
        if let Some(chat) = self.find_chat(target) {
            match self.latest_of(&chat).filter(|token| self.snapshots.contains_key(token)) {
                _ if self.is_live(&chat) => return Choice::LiveChat(chat),
                Some(token) => return Choice::Likeliest(token, Vec::new()),
                None => {}
            }
        }
        let stem = |token: &str| token.rsplit_once('-').map(|(stem, _)| stem.to_owned());
        let distance = |token: &String| strsim::damerau_levenshtein(token, &spoken);
        let near = self.snapshots.iter().filter(|(token, _)| {
            target.contains('-') && spoken.len() < 64 && (distance(token) <= 3 || stem(token) == stem(&spoken))
        });
        let mut near: Vec<_> = near.collect();
        near.sort_by_cached_key(|(token, listing)| (distance(token), std::cmp::Reverse(listing.sequence)));
        match near.into_iter().take(3).map(|(_, listing)| listing.view.clone()).collect::<Vec<_>>() {
            near if near.is_empty() => Choice::Nothing,
            near => Choice::NearMisses(near),
        }
    }

    fn choose_unnamed(&self, session: &str, worktree: &str) -> Choice {
        if let Some(token) = self.handed_to(worktree) {
            return Choice::Token(token.token.clone());
        }
        let own = |view: &SnapshotRef| view.session == session && session != ANONYMOUS;
        let unretired = || self.listings_where(|listing| !listing.retired).into_iter().map(|listing| &listing.view);
        let mut pool: Vec<&SnapshotRef> = self.waiting_snapshots().collect();
        if pool.iter().any(|view| self.is_fresh(view.saved_at)) {
            pool.retain(|view| self.is_fresh(view.saved_at));
        }
        if pool.is_empty() {
            let newer_than_any_save = unretired().take_while(|view| view.kind != SnapshotKind::Saved);
            pool.extend(
                newer_than_any_save.filter(|view| view.kind == SnapshotKind::Imported && view.picked_up_by.is_none()),
            );
        }
        if pool.is_empty() {
            let worth = |view: &&SnapshotRef| view.kind != SnapshotKind::Automatic || view.picked_up_by.is_some();
            pool.extend(unretired().filter(worth).min_by_key(|view| (view.worktree != worktree, own(view))));
        }
        if pool.iter().any(|view| !own(view)) {
            pool.retain(|view| !own(view));
        }
        pool.sort_by_key(|view| view.worktree != worktree);
        match pool.split_first() {
            Some((first, others)) => {
                Choice::Likeliest(first.token.clone(), others.iter().take(CANDIDATES).copied().cloned().collect())
            }
            None => Choice::Nothing,
        }
    }

    /// The snapshot that a fork left for the first chat in `worktree`.
    pub(super) fn handed_to(&self, worktree: &str) -> Option<&SnapshotRef> {
        let (_, token) = self.meta.forks.iter().find(|(fork, _)| fork == worktree)?;
        self.listing(token).map(|listing| &listing.view)
    }

    /// Settles what `session` gets from loading `snapshot`. Only with `commit` does anything change.
    pub fn pick_up(
        &mut self,
        session: &str,
        snapshot: &Snapshot,
        options: &LoadOptions,
        commit: bool,
        load: &mut Load,
    ) {
        let (token, author) = (&snapshot.token, &snapshot.session);
        let listing = self.listing(token).cloned().unwrap_or_default();
        let name = self.name_of(session);
        if let Some(other) = listing.view.picked_up_by.as_ref().filter(|other| **other != name) {
            load.warnings
                .push(format!("the chat {other} has already picked this snapshot up, and keeps what it took over"));
        }
        let imported = snapshot.kind == SnapshotKind::Imported;
        let newer = self
            .latest_of(author)
            .filter(|latest| !imported && self.listing(latest).is_some_and(|l| l.sequence > listing.sequence));
        if let Some(newer) =
            newer.filter(|_| !token.is_empty() && author != ANONYMOUS && snapshot.kind != SnapshotKind::Checkpoint)
        {
            load.warnings.push(format!("its chat has a newer snapshot, {newer}"));
        }
        if commit && options.clear {
            self.snapshots.get_mut(token).into_iter().for_each(|listing| listing.retired = true);
            self.set_waiting(token, false);
        }
        load.picked_up = commit && session != ANONYMOUS && (session != author || imported);
        if load.picked_up {
            self.meta.forks.retain(|(_, handed)| handed != token);
            let chat = self.chat_mut(session);
            (chat.parent, chat.parent_unsaved) = (Some(token.clone()), true);
            if self.chats[session].doing.is_empty() {
                self.chat_mut(session).doing = snapshot.headline();
            }
            if let Some(listing) = self.snapshots.get_mut(token) {
                listing.view.picked_up_by.get_or_insert(name);
            }
            self.set_waiting(token, false);
            self.announce("loaded", session, token);
        }
        if imported {
            load.other_crons.extend(
                snapshot.crons.iter().map(|job| (job.clone(), "imported, so ask the user before you create it".into())),
            );
            return;
        }
        let free = self.chats.get(author).is_some_and(|chat| chat.ended.is_some() && chat.heir.is_none());
        let takes_over = load.picked_up && free && snapshot.kind != SnapshotKind::Checkpoint;
        if takes_over {
            (load.inherited, load.claims) = self.take_over(author, session);
        }
        // The answer to the load that took over may have been lost with its coordinator.
        let is_heir =
            load.picked_up && self.chats.get(author).is_some_and(|chat| chat.heir.as_deref() == Some(session));
        self.hand_on_crons(&snapshot.crons, author, (session, is_heir), load);
    }

    /// What the ended chat `from` held becomes `to`'s. Returns its files, and the claims that were still free.
    fn take_over(&mut self, from: &str, to: &str) -> (Vec<String>, Vec<Resource>) {
        self.chat_mut(from).heir = Some(to.to_owned());
        self.latest_of(from).iter().for_each(|latest| self.set_waiting(latest, false));
        // If it is resumed, this work is no longer its to hand on.
        let journal = self.journal(from);
        (journal.edited, journal.tasks) = Default::default();
        let files = self.files_of(from);
        self.pass_hands(from, to);
        (files, self.retake_claims(from, to))
    }

    /// A chat that ends with nothing new since a live chat loaded its save leaves what it held to that one.
    pub(super) fn pass_to_reader(&mut self, session: &str) {
        let stirred = self.journal(session).stirred;
        let Some(token) = self.chats[session].last_save.clone().filter(|_| !stirred) else { return };
        let reader =
            self.live_chats().find(|(_, chat)| chat.parent.as_ref() == Some(&token)).map(|(reader, _)| reader.clone());
        let Some(reader) = reader else { return };
        let (paths, claims) = self.take_over(session, &reader);
        self.crons
            .update_where(|row| row.session == session && !row.job.durable, |row| row.heir = Some(reader.clone()));
        if !paths.is_empty() || !claims.is_empty() {
            self.tell(&reader, Notice::Inherited { of: self.chat_ref(session), paths, claims });
        }
    }
}
