//! Forgetting, on request and by age.

use super::journal::turns_prefix;
use super::{State, snapshot_key};
use jkz_proto::record::SnapshotKind;
use jkz_proto::{Failure, Result, Time};
use std::collections::BTreeSet;

impl State {
    pub fn forget_snapshot(&mut self, token: &str) {
        self.set_waiting(token, false);
        let Some(listing) = self.snapshots.remove(token) else { return };
        self.store.delete(snapshot_key(token));
        let session = &listing.view.session;
        let newest = |kinds: &[SnapshotKind]| {
            let own = self
                .snapshots
                .values()
                .filter(|other| other.view.session == *session && kinds.contains(&other.view.kind));
            own.max_by_key(|other| other.sequence).map(|other| other.view.token.clone())
        };
        let names_it =
            |chat: &super::chats::Chat| [&chat.latest, &chat.last_save].iter().any(|own| own.as_deref() == Some(token));
        if self.chats.get(session).is_some_and(names_it) {
            let pointers = (newest(&[SnapshotKind::Saved, SnapshotKind::Automatic]), newest(&[SnapshotKind::Saved]));
            let chat = self.chat_mut(session);
            (chat.latest, chat.last_save) = pointers;
        }
    }

    /// The tokens of a chat that may be forgotten.
    pub fn tokens_to_forget(&self, session: &str) -> Result<Vec<String>> {
        if self.is_live(session) {
            return Err(Failure::no(format!("{} is live, so it cannot be forgotten", self.name_of(session)))
                .hint("quit or close that chat first"));
        }
        Ok(self.snapshots.keys_where(|listing| listing.view.session == session))
    }

    /// Removes the chat and its journal. Its uncommitted lines become nobody's.
    pub fn forget_chat(&mut self, session: &str) -> Result<()> {
        self.release(session, None);
        for hand in self.chats.remove(session).into_iter().flat_map(|chat| chat.hands) {
            self.holders.remove(&hand);
        }
        self.journals.remove(session);
        self.seats.remove_where(|seat| seat.session == session);
        self.crons.remove_where(|row| row.session == session);
        self.meta.shared.retain(|post| post.by.session != session);
        self.store.delete_all(&turns_prefix(session))
    }

    /// Removes journals and automatic snapshots from before `cutoff`, unless something that stays descends from them.
    pub fn sweep(&mut self, cutoff: Time) -> Result<()> {
        let stays = self
            .snapshots
            .values()
            .filter(|listing| listing.view.kind != SnapshotKind::Automatic || listing.view.saved_at >= cutoff);
        let loaded = self.live_chats().filter_map(|(_, chat)| chat.parent.as_ref());
        let mut kept: BTreeSet<String> = BTreeSet::new();
        for mut token in stays.map(|listing| &listing.view.token).chain(loaded) {
            while let Some(parent) =
                self.snapshots.get(token).filter(|_| kept.insert(token.clone())).and_then(|l| l.parent.as_ref())
            {
                token = parent;
            }
        }
        for token in self.snapshots.keys_where(|listing| !kept.contains(&listing.view.token)) {
            self.forget_snapshot(&token);
        }
        let mut needed: BTreeSet<String> =
            self.snapshots.values().map(|listing| listing.view.session.clone()).collect();
        needed.extend(self.files_by_chat().into_keys().map(str::to_owned));
        for session in self.chats.keys_where(|chat| chat.ended.is_some() && chat.seen_at < cutoff) {
            if !needed.contains(&session) {
                self.forget_chat(&session)?;
            }
        }
        self.crons.remove_where(|row| row.orphaned.is_some_and(|since| since < cutoff));
        self.touches.remove_where(|touches| touches.iter().all(|(_, at)| *at < cutoff));
        self.ledgers.update_where(
            |ledger| ledger.losses.iter().any(|loss| loss.at < cutoff),
            |ledger| ledger.losses.retain(|loss| loss.at >= cutoff),
        );
        Ok(())
    }
}
