//! Choosing the handoff that a load means.

use super::listings::{Handoffs, is_fresh};
use jkz_proto::record::SnapshotKind;
use jkz_proto::reply::SnapshotRef;
use jkz_proto::{SessionId, Time, Token, WorktreePath};
use std::cmp::Reverse;

pub const CANDIDATES: usize = 10;
const NEAR_MISSES: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Choice {
    /// It was asked for by its token.
    Token(Token),
    /// The best guess, and others that could be meant as well.
    Likeliest(Token, Vec<SnapshotRef>),
    LiveChat(SessionId),
    /// Tokens that are spelled nearly like the target.
    NearMisses(Vec<SnapshotRef>),
    Nothing,
}

/// A token as someone would say it: `Round Coupon heron` is `round-coupon-heron`.
fn as_spoken(target: &str) -> String {
    target
        .to_lowercase()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join("-")
}

impl Handoffs {
    pub fn by_token(&self, target: &str) -> Option<Token> {
        Token::try_from(as_spoken(target))
            .ok()
            .filter(|token| self.listing(token).is_some())
    }

    pub fn near_misses(&self, target: &str) -> Choice {
        let spoken = as_spoken(target);
        if !target.contains('-') || spoken.len() >= 64 {
            return Choice::Nothing;
        }
        fn stem(token: &str) -> Option<&str> {
            token.rsplit_once('-').map(|(stem, _)| stem)
        }
        let mut near = Vec::new();
        for listing in self.listings() {
            let token = listing.brief.token.as_str();
            let distance = strsim::damerau_levenshtein(token, &spoken);
            if distance <= 3 || stem(token) == stem(&spoken) {
                near.push((distance, listing));
            }
        }
        near.sort_by_key(|(distance, listing)| (*distance, Reverse(listing.sequence)));
        if near.is_empty() {
            return Choice::Nothing;
        }
        Choice::NearMisses(
            near.into_iter()
                .take(NEAR_MISSES)
                .map(|(_, listing)| listing.brief.clone())
                .collect(),
        )
    }

    /// For a load that names nothing.
    pub fn likeliest(&self, reader: &SessionId, worktree: &WorktreePath, now: Time) -> Choice {
        if let Some(handed) = self.handed_to(worktree) {
            return Choice::Token(handed.token.clone());
        }
        if let Some(own) = self
            .of_window(reader)
            .filter(|own| is_fresh(own.saved_at, now))
        {
            return Choice::Likeliest(own.token.clone(), Vec::new());
        }
        let is_own =
            |brief: &SnapshotRef| brief.session.as_ref() == Some(reader) && !reader.is_anonymous();
        let is_elsewhere = |brief: &SnapshotRef| brief.worktree.as_ref() != Some(worktree);
        let unretired = || {
            self.listings_where(|listing| !listing.retired)
                .into_iter()
                .map(|listing| &listing.brief)
        };

        let mut pool: Vec<&SnapshotRef> = self.waiting().collect();
        prefer(&mut pool, |brief| is_fresh(brief.saved_at, now));
        if pool.is_empty() {
            let newer_than_any_save =
                unretired().take_while(|brief| brief.kind != SnapshotKind::Saved);
            pool.extend(newer_than_any_save.filter(|brief| {
                brief.kind == SnapshotKind::Imported && brief.picked_up_by.is_none()
            }));
        }
        if pool.is_empty() {
            let worth_loading = unretired().filter(|brief| {
                brief.kind != SnapshotKind::Automatic || brief.picked_up_by.is_some()
            });
            pool.extend(worth_loading.min_by_key(|brief| (is_elsewhere(brief), is_own(brief))));
        }
        prefer(&mut pool, |brief| !is_own(brief));
        pool.sort_by_key(|brief| is_elsewhere(brief));
        match pool.split_first() {
            Some((first, others)) => Choice::Likeliest(
                first.token.clone(),
                others.iter().take(CANDIDATES).copied().cloned().collect(),
            ),
            None => Choice::Nothing,
        }
    }
}

/// Keeps only those that are `better`, if any is.
fn prefer(pool: &mut Vec<&SnapshotRef>, better: impl Fn(&SnapshotRef) -> bool) {
    if pool.iter().any(|brief| better(brief)) {
        pool.retain(|brief| better(brief));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::examples::{session, shop, token};
    use jkz_proto::ChatName;
    use jkz_proto::record::Snapshot;
    use jkz_proto::reply::Caution;

    fn leave(
        handoffs: &mut Handoffs,
        chat: &str,
        name: &str,
        kind: SnapshotKind,
        parent: Option<&str>,
    ) -> Snapshot {
        let snapshot = Snapshot {
            session: Some(session(chat)),
            kind,
            parent: parent.map(token),
            ..Snapshot::default()
        };
        handoffs.list(&token(name), &snapshot, true);
        handoffs.note_own(&session(chat), &token(name), &snapshot, true);
        snapshot
    }

    #[test]
    fn a_bare_load_means_another_chats_newest_and_a_typo_is_only_offered() {
        let mut handoffs = Handoffs::default();
        for (chat, name) in [
            ("ann", "old-tax-elm"),
            ("ann", "new-tax-oak"),
            ("bob", "own-work-ivy"),
        ] {
            leave(&mut handoffs, chat, name, SnapshotKind::Saved, None);
        }
        assert_eq!(
            handoffs.likeliest(&session("bob"), &shop(), Time(1)),
            Choice::Likeliest(token("new-tax-oak"), Vec::new())
        );
        assert_eq!(handoffs.by_token("New Tax oak"), Some(token("new-tax-oak")));
        assert!(
            matches!(handoffs.near_misses("new-tax-oka"), Choice::NearMisses(near) if near[0].token == token("new-tax-oak"))
        );
    }

    #[test]
    fn a_chat_is_known_by_its_session_and_not_by_its_name() {
        let (mut handoffs, name) = (Handoffs::default(), ChatName::parse("fix").unwrap());
        let snapshot = leave(&mut handoffs, "ann", "tax", SnapshotKind::Saved, None);
        for reader in ["first", "namesake"] {
            handoffs.pick_up(&token("tax"), &snapshot, &session(reader), name.clone());
        }
        assert_eq!(handoffs.cautions(&token("tax"), &session("first")), []);
        assert_eq!(
            handoffs.cautions(&token("tax"), &session("namesake")),
            [Caution::PickedUpBy { chat: name }]
        );
        handoffs.give_back_parent(&session("namesake"));
        assert_eq!(handoffs.waiting().count(), 0);
        handoffs.give_back_parent(&session("first"));
        assert_eq!(handoffs.waiting().count(), 1);
    }

    #[test]
    fn an_old_automatic_handoff_expires_unless_a_save_descends_from_it() {
        let mut handoffs = Handoffs::default();
        leave(
            &mut handoffs,
            "ann",
            "ancestor",
            SnapshotKind::Automatic,
            None,
        );
        leave(
            &mut handoffs,
            "bob",
            "save",
            SnapshotKind::Saved,
            Some("ancestor"),
        );
        leave(&mut handoffs, "cy", "stray", SnapshotKind::Automatic, None);
        assert_eq!(handoffs.expired(Time(1), [].iter()), [token("stray")]);
    }
}
