//! The store: one redb table of JSON rows, behind a buffer of writes that are not yet on disk.

pub mod copies;
mod open;
mod table;

pub use table::Table;

use crate::hub::lock;
use jkz_proto::{Failure, Result};
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use serde::{Serialize, de::DeserializeOwned};
use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

const ROWS: TableDefinition<&str, &[u8]> = TableDefinition::new("rows");

/// None deletes the row.
type Pending = BTreeMap<String, Option<Arc<[u8]>>>;

pub struct Store {
    file: PathBuf,
    /// None between a failed write and a successful reopening.
    database: Mutex<Option<Arc<Database>>>,
    pending: Mutex<Pending>,
    /// Held through a commit.
    committing: Mutex<()>,
}

impl Store {
    pub fn put(&self, key: String, value: &impl Serialize) {
        let bytes = serde_json::to_vec(value).expect("records have string keys");
        lock(&self.pending).insert(key, Some(bytes.into()));
    }

    pub fn delete(&self, key: String) {
        lock(&self.pending).insert(key, None);
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        if let Some(row) = lock(&self.pending).get(key).cloned() {
            return decode(key, &row?);
        }
        let read = || -> std::result::Result<Option<T>, redb::Error> {
            let table = self.database()?.begin_read()?.open_table(ROWS)?;
            Ok(table.get(key)?.and_then(|row| decode(key, row.value())))
        };
        read().unwrap_or_else(|cause| {
            crate::log(format_args!("cannot read {key}: {cause}"));
            None
        })
    }

    /// Visits each row whose key starts with `prefix`, in no set order, by the rest of its key.
    pub fn scan(&self, prefix: &str, mut visit: impl FnMut(&str, &[u8])) -> Result<()> {
        let newer: Pending = {
            let pending = lock(&self.pending);
            let from = pending.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
            from.take_while(|(key, _)| key.starts_with(prefix)).map(|(key, row)| (key.clone(), row.clone())).collect()
        };
        let mut read = || -> std::result::Result<(), redb::Error> {
            let table = self.database()?.begin_read()?.open_table(ROWS)?;
            for row in table.range(prefix..)? {
                let (key, value) = row?;
                let Some(rest) = key.value().strip_prefix(prefix) else { break };
                if !newer.contains_key(key.value()) {
                    visit(rest, value.value());
                }
            }
            Ok(())
        };
        read().map_err(|cause| Failure::new(format!("cannot read {}: {cause}", self.file.display())))?;
        for (key, row) in &newer {
            row.iter().for_each(|row| visit(&key[prefix.len()..], row));
        }
        Ok(())
    }

    /// The rows under `prefix`, by the rest of their keys.
    pub fn all<T: DeserializeOwned>(&self, prefix: &str) -> Result<BTreeMap<String, T>> {
        let mut rows = BTreeMap::new();
        self.scan(prefix, |key, row| rows.extend(decode(key, row).map(|value| (key.to_owned(), value))))?;
        Ok(rows)
    }

    pub fn delete_all(&self, prefix: &str) -> Result<()> {
        self.scan(prefix, |key, _| self.delete(format!("{prefix}{key}")))
    }

    /// Puts every write so far on disk. After a failure they stay buffered for the next try.
    pub fn commit(&self) -> Result<()> {
        self.commit_after(|| ())
    }

    /// Like [`Self::commit`]. The writes are gathered while what `prepare` returns is held, so that none is half there.
    pub fn commit_after<T>(&self, prepare: impl FnOnce() -> T) -> Result<()> {
        let _committing = lock(&self.committing);
        let held = prepare();
        let batch = lock(&self.pending).clone();
        drop(held);
        if batch.is_empty() {
            return Ok(());
        }
        if let Err(cause) = self.write(&batch) {
            // A handle that has failed once refuses every later write.
            lock(&self.database).take();
            return Err(unwritable(&self.file, cause));
        }
        lock(&self.pending).retain(|key, row| batch.get(key) != Some(row));
        Ok(())
    }

    pub fn has_pending(&self) -> bool {
        !lock(&self.pending).is_empty()
    }

    /// Closes the file cleanly.
    pub fn close(&self) {
        let _committing = lock(&self.committing);
        lock(&self.database).take();
    }

    fn write(&self, batch: &Pending) -> std::result::Result<(), redb::Error> {
        let mut transaction = self.database()?.begin_write()?;
        transaction.set_quick_repair(true);
        let mut table = transaction.open_table(ROWS)?;
        for (key, row) in batch {
            match row {
                Some(row) => table.insert(key.as_str(), &**row)?,
                None => table.remove(key.as_str())?,
            };
        }
        drop(table);
        Ok(transaction.commit()?)
    }

    fn database(&self) -> std::result::Result<Arc<Database>, redb::Error> {
        let mut database = lock(&self.database);
        match &*database {
            Some(open) => Ok(open.clone()),
            None => Ok(database.insert(Arc::new(open::builder().open(&self.file)?)).clone()),
        }
    }
}

pub fn unwritable(file: &std::path::Path, cause: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot write {}: {cause}", file.display()))
        .hint("free some space or make the folder writable, then try again; nothing stored before is lost")
}

pub fn decode<T: DeserializeOwned>(key: &str, row: &[u8]) -> Option<T> {
    serde_json::from_slice(row).inspect_err(|cause| crate::log(format_args!("cannot read {key}: {cause}"))).ok()
}
