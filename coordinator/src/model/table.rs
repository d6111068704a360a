//! Rows in memory, which remember which of them the store has yet to see. They need no store to be used.

use jkz_proto::{CommitId, RepoFile, RepoPath, SessionId, Token, WorktreePath};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

/// A row's key and its new bytes. None deletes it.
pub type Write = (String, Option<Arc<[u8]>>);
/// Rows as plain JSON, by their keys.
pub type Rows = BTreeMap<String, serde_json::Value>;

pub fn encode(row: &impl Serialize) -> Arc<[u8]> {
    serde_json::to_vec(row)
        .expect("records have string keys")
        .into()
}

pub trait Row: Serialize + DeserializeOwned {
    /// What the keys of a table's rows begin with, or the whole key of a single row.
    const KEY: &str;
    /// Whether rows stay in the store until they are asked for.
    const LAZY: bool = false;
}

/// A key, and how the store spells it.
pub trait RowKey: Ord + Clone {
    fn spell(&self) -> String;
    fn read(text: &str) -> Option<Self>;
}

/// A part of the state that lasts.
pub trait Stored {
    fn keys_to_load(&self) -> Keys;
    /// Takes a row from the store. `name` is the rest of its key.
    fn load_row(&mut self, name: &str, bytes: &[u8]) -> serde_json::Result<()>;
    fn is_changed(&self) -> bool;
    fn take_writes(&mut self) -> Vec<Write>;
}

pub enum Keys {
    None,
    One(&'static str),
    Under(&'static str),
}

pub struct Table<K, V> {
    rows: BTreeMap<K, V>,
    changed: BTreeSet<K>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self {
            rows: BTreeMap::new(),
            changed: BTreeSet::new(),
        }
    }
}

impl<K, V> Deref for Table<K, V> {
    type Target = BTreeMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

/// The key in the store of the row of type `V` for `key`.
pub fn row_key<V: Row>(key: &impl RowKey) -> String {
    format!("{}{}", V::KEY, key.spell())
}

impl<K: RowKey, V: Row> Table<K, V> {
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        let row = self.rows.get_mut(key)?;
        if !self.changed.contains(key) {
            self.changed.insert(key.clone());
        }
        Some(row)
    }

    /// The row, made if there is none.
    pub fn or_default(&mut self, key: &K) -> &mut V
    where
        V: Default,
    {
        self.changed.insert(key.clone());
        self.rows.entry(key.clone()).or_default()
    }

    pub fn insert(&mut self, key: K, row: V) -> Option<V> {
        self.changed.insert(key.clone());
        self.rows.insert(key, row)
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let row = self.rows.remove(key);
        if row.is_some() || V::LAZY {
            self.changed.insert(key.clone());
        }
        row
    }

    pub fn keys_where(&self, test: impl Fn(&V) -> bool) -> Vec<K> {
        self.rows
            .iter()
            .filter(|(_, row)| test(row))
            .map(|(key, _)| key.clone())
            .collect()
    }

    pub fn remove_where(&mut self, test: impl Fn(&V) -> bool) -> Vec<V> {
        self.keys_where(test)
            .iter()
            .filter_map(|key| self.remove(key))
            .collect()
    }

    pub fn update_where(&mut self, test: impl Fn(&V) -> bool, mut change: impl FnMut(&mut V)) {
        for (key, row) in self.rows.iter_mut().filter(|(_, row)| test(row)) {
            change(row);
            self.changed.insert(key.clone());
        }
    }

    /// Takes a lazy row that was read from the store, unless memory has a newer one.
    pub fn offer(&mut self, key: &K, row: V) {
        self.rows.entry(key.clone()).or_insert(row);
    }

    /// Lets a lazy row go from memory. It must have been flushed.
    pub fn unload(&mut self, key: &K) {
        debug_assert!(!self.changed.contains(key));
        self.rows.remove(key);
    }
}

impl<K: RowKey, V: Row> Stored for Table<K, V> {
    fn keys_to_load(&self) -> Keys {
        if V::LAZY {
            Keys::None
        } else {
            Keys::Under(V::KEY)
        }
    }

    fn load_row(&mut self, name: &str, bytes: &[u8]) -> serde_json::Result<()> {
        let Some(key) = K::read(name) else {
            return Err(serde::de::Error::custom("its key is of an unknown kind"));
        };
        self.rows.insert(key, serde_json::from_slice(bytes)?);
        Ok(())
    }

    fn is_changed(&self) -> bool {
        !self.changed.is_empty()
    }

    fn take_writes(&mut self) -> Vec<Write> {
        let changed = std::mem::take(&mut self.changed);
        changed
            .iter()
            .map(|key| (row_key::<V>(key), self.rows.get(key).map(encode)))
            .collect()
    }
}

/// A row of which there is only one.
#[derive(Default)]
pub struct Single<V> {
    row: V,
    changed: bool,
}

impl<V> Deref for Single<V> {
    type Target = V;

    fn deref(&self) -> &V {
        &self.row
    }
}

impl<V> Single<V> {
    pub fn get_mut(&mut self) -> &mut V {
        self.changed = true;
        &mut self.row
    }
}

impl<V: Row> Stored for Single<V> {
    fn keys_to_load(&self) -> Keys {
        Keys::One(V::KEY)
    }

    fn load_row(&mut self, _: &str, bytes: &[u8]) -> serde_json::Result<()> {
        self.row = serde_json::from_slice(bytes)?;
        Ok(())
    }

    fn is_changed(&self) -> bool {
        self.changed
    }

    fn take_writes(&mut self) -> Vec<Write> {
        if !std::mem::take(&mut self.changed) {
            return Vec::new();
        }
        vec![(V::KEY.to_owned(), Some(encode(&self.row)))]
    }
}

impl RowKey for String {
    fn spell(&self) -> String {
        self.clone()
    }

    fn read(text: &str) -> Option<Self> {
        Some(text.to_owned())
    }
}

impl RowKey for u64 {
    fn spell(&self) -> String {
        format!("{self:012}")
    }

    fn read(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl RowKey for CommitId {
    fn spell(&self) -> String {
        self.to_string()
    }

    fn read(text: &str) -> Option<Self> {
        Self::parse(text).ok()
    }
}

impl RowKey for SessionId {
    fn spell(&self) -> String {
        self.to_string()
    }

    fn read(text: &str) -> Option<Self> {
        Self::parse(text).ok()
    }
}

impl RowKey for Token {
    fn spell(&self) -> String {
        self.to_string()
    }

    fn read(text: &str) -> Option<Self> {
        Self::parse(text).ok()
    }
}

impl RowKey for RepoFile {
    fn spell(&self) -> String {
        format!("{}\0{}", self.worktree, self.path)
    }

    fn read(text: &str) -> Option<Self> {
        let (worktree, path) = text.split_once('\0')?;
        Some(
            WorktreePath::parse(worktree)
                .ok()?
                .file(RepoPath::parse(path).ok()?),
        )
    }
}
