//! Which recorded texts are still named by a ledger, and which of them have yet to reach the disk.

use super::ledger::Ledger;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// Names a text by its content, so that each is stored once. It is safe as a file's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TextId(String);

impl TextId {
    /// None for the empty text, which needs no storing.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let first_half = Sha256::digest(bytes)
            .iter()
            .take(16)
            .fold(0, |half, &byte| half << 8 | u128::from(byte));
        (!bytes.is_empty()).then(|| Self(format!("{first_half:032x}")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for TextId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if jkz_proto::text::is_hex(&text) {
            Ok(Self(text))
        } else {
            Err("a text's id is hexadecimal")
        }
    }
}

pub type TextsById = BTreeMap<TextId, Arc<[u8]>>;

#[derive(Default)]
pub struct Texts {
    uses: HashMap<TextId, usize>,
    unwritten: TextsById,
    unwritten_bytes: usize,
    /// The texts of new losses. They exist nowhere else, so they must outlast a power cut.
    unsynced: BTreeSet<TextId>,
    /// No longer named, and perhaps still on disk.
    unused: BTreeSet<TextId>,
}

/// What one commit does to the files of versions.
#[derive(Default)]
pub struct TextChanges {
    pub write: TextsById,
    pub sync: BTreeSet<TextId>,
    pub remove: BTreeSet<TextId>,
}

impl Texts {
    /// Counts the texts of a ledger that was loaded.
    pub fn count(&mut self, ledger: &Ledger) {
        for id in ledger.texts() {
            *self.uses.entry(id.clone()).or_default() += 1;
        }
    }

    /// `new` takes the place of `old`. `fresh` has every text of `new` that `old` lacks.
    pub fn replace(&mut self, old: Option<&Ledger>, new: Option<&Ledger>, fresh: TextsById) {
        if let Some(new) = new {
            self.count(new);
            let is_known = |loss| old.is_some_and(|old| old.losses.contains(loss));
            let news = new
                .losses
                .iter()
                .filter(|loss| !loss.quiet && !is_known(loss));
            self.unsynced
                .extend(news.flat_map(|loss| loss.texts()).cloned());
        }
        for (id, bytes) in fresh
            .into_iter()
            .filter(|(id, _)| self.uses.contains_key(id))
        {
            self.unused.remove(&id);
            self.unwritten_bytes += bytes.len();
            self.unwritten_bytes -= self
                .unwritten
                .insert(id, bytes)
                .map_or(0, |same| same.len());
        }
        for id in old.into_iter().flat_map(Ledger::texts) {
            self.release(id);
        }
    }

    fn release(&mut self, id: &TextId) {
        let Some(uses) = self.uses.get_mut(id) else {
            return;
        };
        *uses -= 1;
        if *uses == 0 {
            self.uses.remove(id);
            self.unsynced.remove(id);
            self.drop_unwritten(id);
            self.unused.insert(id.clone());
        }
    }

    fn drop_unwritten(&mut self, id: &TextId) {
        self.unwritten_bytes -= self.unwritten.remove(id).map_or(0, |bytes| bytes.len());
    }

    /// Whether a ledger names it, in memory or as last stored.
    pub fn is_used(&self, id: &TextId) -> bool {
        self.uses.contains_key(id) || self.unused.contains(id)
    }

    pub fn unwritten(&self, id: &TextId) -> Option<Arc<[u8]>> {
        self.unwritten.get(id).cloned()
    }

    pub fn unwritten_bytes(&self) -> usize {
        self.unwritten_bytes
    }

    pub fn changes(&self) -> TextChanges {
        TextChanges {
            write: self.unwritten.clone(),
            sync: self.unsynced.clone(),
            remove: self.unused.clone(),
        }
    }

    /// These changes have been made on disk.
    pub fn done(&mut self, changes: &TextChanges) {
        for id in changes.write.keys() {
            self.drop_unwritten(id);
        }
        self.unsynced.retain(|id| !changes.sync.contains(id));
        self.unused.retain(|id| !changes.remove.contains(id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ownership::Version;

    fn holding(text: &str) -> (Ledger, TextsById) {
        let id = TextId::of(text.as_bytes()).unwrap();
        let ledger = Ledger {
            present: Version {
                mode: jkz_proto::FileMode::File,
                text: Some(id.clone()),
            },
            ..Ledger::default()
        };
        (ledger, [(id, text.as_bytes().into())].into())
    }

    #[test]
    fn only_the_last_of_many_versions_is_written_and_a_shared_one_stays_while_it_is_named() {
        let mut texts = Texts::default();
        let [(one, one_text), (two, two_text)] = ["one", "two"].map(holding);
        texts.replace(None, Some(&one), one_text);
        texts.replace(Some(&one), Some(&two), two_text.clone());
        texts.replace(None, Some(&two), two_text.clone());
        let changes = texts.changes();
        assert_eq!((&changes.write, texts.unwritten_bytes()), (&two_text, 3));
        texts.done(&changes);

        texts.replace(Some(&two), None, TextsById::new());
        assert!(texts.changes().remove.is_empty());
        texts.replace(Some(&two), None, TextsById::new());
        assert!(texts.changes().remove.iter().eq(two_text.keys()));
    }

    #[test]
    fn a_text_that_comes_back_while_its_file_is_being_removed_is_written_again() {
        let mut texts = Texts::default();
        let (ledger, text) = holding("one");
        texts.count(&ledger);
        texts.replace(Some(&ledger), None, TextsById::new());
        let removing = texts.changes();
        texts.replace(None, Some(&ledger), text.clone());
        texts.done(&removing);
        assert_eq!(texts.changes().write, text);
    }
}
