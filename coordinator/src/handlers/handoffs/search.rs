//! Finding handoffs by words. There is no index: each row is looked at, and few are decoded.

use crate::hub::{Hub, RequestContext};
use crate::model::handoffs::{SNAPSHOTS, TURNS, TurnOwner};
use crate::store::{Store, peek};
use jkz_proto::limits::SEARCH_WORDS;
use jkz_proto::record::{Snapshot, Turn};
use jkz_proto::reply::SnapshotRef;
use jkz_proto::request::{Answer, Snapshots};
use jkz_proto::{Refusal, Result, Token};
use memchr::memmem::Finder;
use std::collections::{BTreeSet, HashMap};
use unicode_normalization::UnicodeNormalization;

impl Answer<Snapshots> for RequestContext<'_> {
    fn answer(&self, Snapshots { words }: Snapshots) -> Result<Vec<SnapshotRef>> {
        super::finished::look(self.hub);
        search(self.hub, words.as_deref().unwrap_or_default())
    }
}

/// The words of a search. A set of them is a mask with one bit for each.
struct Words {
    finders: Vec<Finder<'static>>,
    /// Those that JSON spells otherwise, so that a stored row may have them unseen.
    escaped: u64,
}

impl Words {
    fn new(text: &str) -> Result<Self> {
        let text = folded(text);
        if text.split_whitespace().nth(SEARCH_WORDS).is_some() {
            return Err(Refusal::TooManyWords.into());
        }
        let finders = text
            .split_whitespace()
            .map(|word| Finder::new(word).into_owned())
            .collect();
        let words = Self {
            finders,
            escaped: 0,
        };
        Ok(Self {
            escaped: words.mask(|word| word.needle().iter().any(|byte| b"\"\\".contains(byte))),
            ..words
        })
    }

    fn mask(&self, test: impl Fn(&Finder) -> bool) -> u64 {
        self.finders
            .iter()
            .enumerate()
            .filter(|(_, word)| test(word))
            .fold(0, |mask, (at, _)| mask | 1 << at)
    }

    fn found_in(&self, text: &str) -> u64 {
        let text = folded(text);
        self.mask(|word| word.find(text.as_bytes()).is_some())
    }

    fn maybe_in(&self, row: &[u8]) -> u64 {
        self.escaped | std::str::from_utf8(row).map_or(0, |row| self.found_in(row))
    }
}

/// Text in the one form in which searches compare it.
fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // By way of capitals, so that ß is ss, both sigmas are one, and so are the Turkish i's.
    let lower = text
        .nfkc()
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase);
    lower.collect::<String>().replace("i\u{307}", "i")
}

/// The handoffs that have all of `words` in their text or their chat's turns: the newest first, and superseded ones last.
pub fn search(hub: &Hub, words: &str) -> Result<Vec<SnapshotRef>> {
    let words = Words::new(words)?;
    let matches = if words.finders.is_empty() {
        None
    } else {
        Some(matching_tokens(&hub.store, &words)?)
    };
    let is_match = |token: &Token| matches.as_ref().is_none_or(|all| all.contains(token));
    Ok(hub.with(|state| {
        let mut found = state
            .handoffs
            .listings_where(|listing| is_match(&listing.brief.token));
        let is_superseded = |brief: &SnapshotRef| {
            let latest = brief
                .session
                .as_ref()
                .and_then(|session| state.handoffs.lineage(session).latest.as_ref());
            brief.picked_up_by.is_some() || latest.is_some_and(|latest| *latest != brief.token)
        };
        if matches.is_some() {
            found.sort_by_key(|listing| is_superseded(&listing.brief));
        }
        found
            .into_iter()
            .map(|listing| listing.brief.clone())
            .collect()
    }))
}

fn matching_tokens(store: &Store, words: &Words) -> Result<BTreeSet<Token>> {
    // For each chat, the numbers of the turns that have some of the words, and which words.
    let mut said: HashMap<TurnOwner, Vec<(u32, u64)>> = HashMap::new();
    let mut said_by_any = 0;
    store.scan(TURNS, |name, row| {
        if words.maybe_in(row) == 0 {
            return;
        }
        let (Some((owner, number)), Some(turn)) = (TurnOwner::read(name), peek::<Turn>(name, row))
        else {
            return;
        };
        let found = words.found_in(&turn.prompt) | words.found_in(&turn.answer);
        said.entry(owner).or_default().push((number, found));
        said_by_any |= found;
    })?;
    let (all, mut tokens) = (words.mask(|_| true), BTreeSet::new());
    store.scan(SNAPSHOTS, |name, row| {
        if said_by_any | words.maybe_in(row) != all {
            return;
        }
        let Some(snapshot) = peek::<Snapshot>(name, row) else {
            return;
        };
        let turns = TurnOwner::of(&snapshot)
            .and_then(|owner| said.get(&owner))
            .into_iter()
            .flatten();
        let before_it = turns.filter(|(number, _)| *number <= snapshot.turns);
        if before_it.fold(
            words.found_in(&searchable(&snapshot)),
            |found, (_, more)| found | more,
        ) == all
        {
            tokens.extend(snapshot.token);
        }
    })?;
    Ok(tokens)
}

fn searchable(snapshot: &Snapshot) -> String {
    let mut texts = vec![snapshot.goal.clone(), snapshot.compaction.clone()];
    texts.extend(snapshot.token.as_ref().map(ToString::to_string));
    texts.extend(snapshot.chat.as_ref().map(ToString::to_string));
    let mut body = serde_json::to_value(&snapshot.body).unwrap_or_default();
    jkz_proto::json::each_string(&mut body, &mut |text| texts.push(std::mem::take(text)));
    texts.extend(
        snapshot
            .kept
            .iter()
            .chain(&snapshot.edited)
            .map(|kept| kept.path.clone()),
    );
    if let Some(git) = &snapshot.git {
        texts.extend(
            git.uncommitted
                .iter()
                .map(|file| file.path.clone())
                .chain(git.branch.clone()),
        );
    }
    texts.join("\n")
}
