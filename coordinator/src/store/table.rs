//! Rows that are kept in memory, and remember which of them the store has yet to see.

use super::Store;
use jkz_proto::Result;
use serde::{Serialize, de::DeserializeOwned};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Bound, Deref};

pub struct Table<V> {
    prefix: &'static str,
    rows: BTreeMap<String, V>,
    changed: BTreeSet<String>,
}

impl<V> Deref for Table<V> {
    type Target = BTreeMap<String, V>;

    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

impl<V: Serialize + DeserializeOwned> Table<V> {
    pub fn load(store: &Store, prefix: &'static str) -> Result<Self> {
        Ok(Self { rows: store.all(prefix)?, ..Self::unloaded(prefix) })
    }

    /// A table whose rows come into memory one at a time, through [`Self::fetch`].
    pub fn unloaded(prefix: &'static str) -> Self {
        Self { prefix, rows: BTreeMap::new(), changed: BTreeSet::new() }
    }

    /// The row, from memory, from the store or new.
    pub fn fetch(&mut self, store: &Store, key: &str) -> &mut V
    where
        V: Default,
    {
        if !self.rows.contains_key(key) {
            // A blank row in place of one that could not be read must never reach the disk.
            let stored = store.try_get(&self.row_key(key));
            let row = stored.inspect_err(|failure| store.file.abandon(&failure.message)).unwrap_or_default();
            self.rows.insert(key.to_owned(), row.unwrap_or_default());
        }
        self.get_mut(key).expect("it was just put there")
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut V> {
        let row = self.rows.get_mut(key)?;
        if !self.changed.contains(key) {
            self.changed.insert(key.to_owned());
        }
        Some(row)
    }

    pub fn insert(&mut self, key: impl Into<String>, row: V) {
        let key = key.into();
        self.changed.insert(key.clone());
        self.rows.insert(key, row);
    }

    pub fn remove(&mut self, key: &str) -> Option<V> {
        self.changed.insert(key.to_owned());
        self.rows.remove(key)
    }

    pub fn keys_where(&self, test: impl Fn(&V) -> bool) -> Vec<String> {
        self.rows.iter().filter(|(_, row)| test(row)).map(|(key, _)| key.clone()).collect()
    }

    pub fn remove_where(&mut self, test: impl Fn(&V) -> bool) -> Vec<V> {
        self.keys_where(test).iter().filter_map(|key| self.remove(key)).collect()
    }

    pub fn update_where(&mut self, test: impl Fn(&V) -> bool, mut change: impl FnMut(&mut V)) {
        for key in self.keys_where(test) {
            self.get_mut(&key).into_iter().for_each(&mut change);
        }
    }

    /// The rows whose key starts with `prefix`.
    pub fn under(&self, prefix: String) -> impl Iterator<Item = &V> {
        let from = self.rows.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from.take_while(move |(key, _)| key.starts_with(&prefix)).map(|(_, row)| row)
    }

    /// The row's key in the store.
    pub fn row_key(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    pub fn is_changed(&self) -> bool {
        !self.changed.is_empty()
    }

    pub fn flush(&mut self, store: &Store) {
        for key in std::mem::take(&mut self.changed) {
            let stored = self.row_key(&key);
            match self.rows.get(&key) {
                Some(row) => store.put(stored, row),
                None => store.delete(stored),
            }
        }
    }

    /// Lets flushed rows go from memory.
    pub fn unload(&mut self, keep: impl Fn(&str) -> bool) {
        self.rows.retain(|key, _| keep(key) || self.changed.contains(key));
    }
}
