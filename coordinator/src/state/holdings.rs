//! What chats hold, as the rows with which a new store begins when the last one is lost.

use super::chats::Chat;
use super::{Meta, State};
use crate::store::copies::Rows;
use serde_json::json;
use std::collections::BTreeSet;

/// Claims that await an heir are kept for so many of the newest snapshots.
const WAITING: usize = 200;

impl State {
    /// Claims and crons, with their chats and those chats' processes. What changes at every step is left out.
    pub fn holdings(&self) -> Rows {
        let claimants = self.claims.values().map(|held| &held.session);
        let waiting = self.waiting_snapshots().take(WAITING).map(|view| &view.session);
        let to_hand_on = waiting.filter(|session| self.chats.get(*session).is_some_and(|chat| !chat.lapsed.is_empty()));
        let sessions: BTreeSet<&String> =
            claimants.chain(to_hand_on).chain(self.crons.values().map(|cron| &cron.session)).collect();
        let mut rows = Rows::new();
        rows.extend(self.claims.iter().map(|(key, held)| (self.claims.row_key(key), json!(held))));
        rows.extend(self.crons.iter().map(|(key, cron)| (self.crons.row_key(key), json!(cron))));
        let seats = self.seats.iter().filter(|(_, seat)| sessions.contains(&seat.session));
        rows.extend(seats.map(|(key, seat)| (self.seats.row_key(key), json!(seat))));

        // The numbers that these rows have must not be given out again.
        let mut sequence = self.crons.keys().filter_map(|key| key.parse().ok()).max().unwrap_or(0);
        for (session, chat) in sessions.into_iter().filter_map(|session| self.chats.get_key_value(session)) {
            let Chat { name, worktree, started_at, ended, hands, heir, lapsed, .. } = chat.clone();
            sequence = hands.iter().fold(sequence, |highest, &hand| highest.max(u64::from(hand)));
            let seen_at = started_at;
            let lasting = Chat { name, worktree, started_at, seen_at, ended, hands, heir, lapsed, ..Chat::default() };
            rows.insert(self.chats.row_key(session), json!(lasting));
        }
        rows.insert("meta".into(), json!(Meta { sequence, numbers: self.meta.numbers.clone(), ..Meta::default() }));
        rows
    }
}
