//! The store: one redb table of JSON rows, behind a buffer of writes that are not yet on disk.

pub mod copies;
mod file;
mod open;
mod table;

pub use open::Mishap;
pub use table::Table;

use crate::hub::lock;
use file::StoreFile;
use jkz_proto::{Failure, Result};
use redb::{ReadableDatabase, ReadableTable, TableDefinition};
use serde::{Serialize, de::DeserializeOwned};
use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Mutex};

const ROWS: TableDefinition<&str, &[u8]> = TableDefinition::new("rows");

/// The row that tells in which folder, and since which boot, the store has been in use.
pub const PLACE: &str = "place";

/// None deletes the row.
type Pending = BTreeMap<String, Option<Arc<[u8]>>>;

pub struct Store {
    file: StoreFile,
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
        self.try_get(key).inspect_err(|failure| crate::log(&failure.message)).ok()?
    }

    /// Tells a row that is not there from one that cannot be read just now.
    fn try_get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        if let Some(row) = lock(&self.pending).get(key).cloned() {
            return Ok(row.and_then(|row| decode(key, &row)));
        }
        let read = |database: &redb::Database| {
            Ok(database.begin_read()?.open_table(ROWS)?.get(key)?.and_then(|row| decode(key, row.value())))
        };
        self.file.with(read).map_err(|cause| self.unreadable(cause))
    }

    fn unreadable(&self, cause: redb::Error) -> Failure {
        Failure::new(format!("cannot read {}: {cause}", self.file.path.display()))
    }

    /// Visits each row whose key starts with `prefix`, in no set order, by the rest of its key.
    pub fn scan(&self, prefix: &str, mut visit: impl FnMut(&str, &[u8])) -> Result<()> {
        let newer: Pending = {
            let pending = lock(&self.pending);
            let from = pending.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
            from.take_while(|(key, _)| key.starts_with(prefix)).map(|(key, row)| (key.clone(), row.clone())).collect()
        };
        let read = || -> std::result::Result<(), redb::Error> {
            let table = self.file.with(|database| Ok(database.begin_read()?.open_table(ROWS)?))?;
            for row in table.range(prefix..)? {
                let (key, value) = row?;
                let Some(rest) = key.value().strip_prefix(prefix) else { break };
                if !newer.contains_key(key.value()) {
                    visit(rest, value.value());
                }
            }
            Ok(())
        };
        self.file.guard(read).map_err(|cause| self.unreadable(cause))?;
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
        self.file.write(|database| write(database, &batch)).map_err(|cause| unwritable(&self.file.path, cause))?;
        lock(&self.pending).retain(|key, row| batch.get(key) != Some(row));
        Ok(())
    }

    pub fn has_pending(&self) -> bool {
        !lock(&self.pending).is_empty()
    }

    /// False once the file has been moved, deleted or damaged. It is then for the next coordinator to look at.
    pub fn is_sound(&self) -> bool {
        self.file.is_sound()
    }

    /// Closes the file cleanly, and for good.
    pub fn close(&self) {
        let _committing = lock(&self.committing);
        self.file.close();
    }
}

fn write(database: &redb::Database, batch: &Pending) -> std::result::Result<(), redb::Error> {
    let mut transaction = database.begin_write()?;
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

pub fn unwritable(file: &std::path::Path, cause: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot write {}: {cause}", file.display()))
        .hint("free some space or make the folder writable, then try again; nothing stored before is lost")
}

pub fn decode<T: DeserializeOwned>(key: &str, row: &[u8]) -> Option<T> {
    serde_json::from_slice(row).inspect_err(|cause| crate::log(format_args!("cannot read {key}: {cause}"))).ok()
}
