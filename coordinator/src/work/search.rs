//! Finding snapshots by words. There is no index: each row is looked at, and few are decoded.

use super::turns;
use crate::hub::Hub;
use crate::store::{Store, decode};
use jkz_proto::record::{Snapshot, Turn};
use jkz_proto::view::SnapshotRef;
use jkz_proto::{Failure, Result};
use memchr::memmem::Finder;
use std::collections::{BTreeSet, HashMap};
use unicode_normalization::UnicodeNormalization;

const MOST_WORDS: usize = 32;

/// The words of a search. A set of them is a mask with one bit for each.
struct Words {
    finders: Vec<Finder<'static>>,
    /// Those that JSON spells otherwise, so that a stored row may have them unseen.
    escaped: u64,
}

impl Words {
    fn new(text: &str) -> Result<Self> {
        let text = folded(text);
        if text.split_whitespace().nth(MOST_WORDS).is_some() {
            let failure = Failure::usage(format!("a search has at most {MOST_WORDS} words"));
            return Err(failure.hint("every word must be found, so give a few telling ones"));
        }
        let finders = text.split_whitespace().map(|word| Finder::new(word).into_owned()).collect();
        let words = Self { finders, escaped: 0 };
        Ok(Self { escaped: words.mask(|word| word.needle().iter().any(|byte| b"\"\\".contains(byte))), ..words })
    }

    fn mask(&self, test: impl Fn(&Finder) -> bool) -> u64 {
        self.finders.iter().enumerate().filter(|(_, word)| test(word)).fold(0, |mask, (at, _)| mask | 1 << at)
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
    let lower = text.nfkc().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    lower.collect::<String>().replace("i\u{307}", "i")
}

/// The snapshots that have all of `words` in their text or their chat's turns, newest first.
pub fn search(hub: &Hub, words: Option<&str>) -> Result<Vec<SnapshotRef>> {
    let words = Words::new(words.unwrap_or_default())?;
    let matches = (!words.finders.is_empty()).then(|| matching_tokens(&hub.store, &words)).transpose()?;
    Ok(hub.with(|state| {
        let found =
            state.listings_where(|listing| matches.as_ref().is_none_or(|all| all.contains(&listing.view.token)));
        found.into_iter().map(|listing| listing.view.clone()).collect()
    }))
}

fn matching_tokens(store: &Store, words: &Words) -> Result<BTreeSet<String>> {
    // For each chat, the turns that have some of the words.
    let (mut said, mut said_by_any): (HashMap<String, Vec<(u32, u64)>>, u64) = Default::default();
    store.scan("turn/", |key, row| {
        let turn = (words.maybe_in(row) != 0).then(|| decode::<Turn>(key, row)).flatten();
        let Some(((owner, number), turn)) = key.split_once('\0').zip(turn) else { return };
        let found = words.found_in(&turn.prompt) | words.found_in(&turn.answer);
        said.entry(owner.to_owned()).or_default().push((number.parse().unwrap_or(0), found));
        said_by_any |= found;
    })?;
    let (all, mut tokens) = (words.mask(|_| true), BTreeSet::new());
    store.scan("snapshot/", |token, row| {
        let snapshot = (said_by_any | words.maybe_in(row) == all).then(|| decode::<Snapshot>(token, row)).flatten();
        let Some(snapshot) = snapshot else { return };
        let turns = said.get(&turns::owner(&snapshot)).into_iter().flatten();
        let before_it = turns.filter(|(number, _)| *number <= snapshot.turns);
        if before_it.fold(words.found_in(&searchable(&snapshot)), |found, (_, more)| found | more) == all {
            tokens.insert(token.to_owned());
        }
    })?;
    Ok(tokens)
}

fn searchable(snapshot: &Snapshot) -> String {
    let mut texts =
        vec![snapshot.token.clone(), snapshot.chat.clone(), snapshot.goal.clone(), snapshot.compaction.clone()];
    let mut body = serde_json::to_value(&snapshot.body).unwrap_or_default();
    jkz_proto::json::each_string(&mut body, &mut |text| texts.push(std::mem::take(text)));
    texts.extend(snapshot.kept.iter().chain(&snapshot.edited).map(|kept| kept.path.clone()));
    if let Some(git) = &snapshot.git {
        texts.extend(git.uncommitted.iter().map(|file| file.path.clone()).chain(git.branch.clone()));
    }
    texts.join("\n")
}
