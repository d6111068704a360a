//! The store: one redb table of JSON rows, behind a buffer of writes that are not yet on disk.
//!
//! It knows nothing of what the rows mean. A row that cannot be decoded is never written over: what is put under its
//! key goes to a stand-in row, which is read in its place.

pub mod copies;
mod file;
pub mod migrate;
mod open;
pub mod operations;
pub mod versions;

pub use open::Mishap;

use crate::log::log;
use crate::model::table::{Keys, Stored, Write, encode};
use crate::sync::lock;
use file::StoreFile;
use jkz_proto::{Failure, Result};
use redb::{ReadableDatabase, ReadableTable, TableDefinition};
use serde::{Serialize, de::DeserializeOwned};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::Bound;
use std::sync::{Arc, Mutex};

const ROWS: TableDefinition<&str, &[u8]> = TableDefinition::new("rows");
const STAND_IN: &str = "stand-in/";

/// The row that holds the store's format.
pub const FORMAT: &str = "format";
/// The row that tells in which folder, and since which boot, the store has been in use.
pub const PLACE: &str = "place";

/// Writes that go to the disk together.
pub type Batch = BTreeMap<String, Option<Arc<[u8]>>>;

pub struct Store {
    file: StoreFile,
    buffer: Mutex<Buffer>,
}

#[derive(Default)]
struct Buffer {
    pending: Batch,
    unreadable: BTreeSet<String>,
}

impl Store {
    pub fn put(&self, key: String, row: &impl Serialize) {
        self.write((key, Some(encode(row))));
    }

    pub fn delete(&self, key: String) {
        self.write((key, None));
    }

    pub fn write(&self, (mut key, row): Write) {
        let mut buffer = lock(&self.buffer);
        if buffer.unreadable.contains(&key) {
            key.insert_str(0, STAND_IN);
        }
        buffer.pending.insert(key, row);
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.try_get(key)
            .inspect_err(|failure| log(&failure.message))
            .ok()?
    }

    /// Tells a row that is not there from a store that cannot be read just now.
    pub fn try_get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let Some(bytes) = self.bytes(key)? else {
            return Ok(None);
        };
        match self.decode(key, &bytes) {
            Some(row) => Ok(Some(row)),
            None => self.try_get(&format!("{STAND_IN}{key}")),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.bytes(key).is_ok_and(|row| row.is_some())
    }

    fn bytes(&self, key: &str) -> Result<Option<Arc<[u8]>>> {
        if let Some(row) = lock(&self.buffer).pending.get(key) {
            return Ok(row.clone());
        }
        let read = |database: &redb::Database| {
            Ok(database
                .begin_read()?
                .open_table(ROWS)?
                .get(key)?
                .map(|row| Arc::from(row.value())))
        };
        self.file
            .with(read)
            .map_err(|cause| self.cannot_read(cause))
    }

    fn decode<T: DeserializeOwned>(&self, key: &str, bytes: &[u8]) -> Option<T> {
        serde_json::from_slice(bytes)
            .inspect_err(|cause| self.note_unreadable(key, cause))
            .ok()
    }

    fn note_unreadable(&self, key: &str, cause: impl Display) {
        if lock(&self.buffer).unreadable.insert(key.to_owned()) {
            log(format_args!(
                "cannot read the row {key:?}, which is kept as it is: {cause}"
            ));
        }
    }

    /// The keys of the rows that this process has found it cannot decode.
    pub fn unreadable(&self) -> Vec<String> {
        lock(&self.buffer).unreadable.iter().cloned().collect()
    }

    fn cannot_read(&self, cause: redb::Error) -> Failure {
        Failure::new(format!("cannot read {}: {cause}", self.file.path.display()))
    }

    /// Visits each row whose key starts with `prefix`, in no set order, by the rest of its key.
    pub fn scan(&self, prefix: &str, mut visit: impl FnMut(&str, &[u8])) -> Result<()> {
        let newer: Batch = {
            let buffer = lock(&self.buffer);
            let from = buffer
                .pending
                .range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
            from.take_while(|(key, _)| key.starts_with(prefix))
                .map(|(key, row)| (key.clone(), row.clone()))
                .collect()
        };
        let read = || -> std::result::Result<(), redb::Error> {
            let table = self
                .file
                .with(|database| Ok(database.begin_read()?.open_table(ROWS)?))?;
            for row in table.range(prefix..)? {
                let (key, value) = row?;
                let Some(rest) = key.value().strip_prefix(prefix) else {
                    break;
                };
                if !newer.contains_key(key.value()) {
                    visit(rest, value.value());
                }
            }
            Ok(())
        };
        self.file
            .guard(read)
            .map_err(|cause| self.cannot_read(cause))?;
        for (key, row) in &newer {
            if let Some(row) = row {
                visit(&key[prefix.len()..], row);
            }
        }
        Ok(())
    }

    /// The rows under `prefix`, by the rest of their keys.
    pub fn all<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<(String, T)>> {
        let mut rows = Vec::new();
        self.scan(prefix, |name, bytes| {
            let key = format!("{prefix}{name}");
            if let Some(row) = self
                .decode(&key, bytes)
                .or_else(|| self.get(&format!("{STAND_IN}{key}")))
            {
                rows.push((name.to_owned(), row));
            }
        })?;
        Ok(rows)
    }

    /// Fills `table` from its rows.
    pub fn load(&self, table: &mut dyn Stored) -> Result<()> {
        let keys = table.keys_to_load();
        let mut undecoded = Vec::new();
        let mut offer = |key: &str, name: &str, bytes: &[u8]| {
            if let Err(cause) = table.load_row(name, bytes) {
                self.note_unreadable(&format!("{key}{name}"), cause);
                undecoded.push((format!("{STAND_IN}{key}{name}"), name.to_owned()));
            }
        };
        match keys {
            Keys::None => {}
            Keys::Under(prefix) => self.scan(prefix, |name, bytes| offer(prefix, name, bytes))?,
            Keys::One(key) => {
                if let Some(bytes) = self.bytes(key)? {
                    offer(key, "", &bytes);
                }
            }
        }
        for (stand_in, name) in undecoded {
            if let Some(bytes) = self.bytes(&stand_in)? {
                table.load_row(&name, &bytes).unwrap_or_else(log);
            }
        }
        Ok(())
    }

    pub fn delete_all(&self, prefix: &str) -> Result<()> {
        self.scan(prefix, |key, _| self.delete(format!("{prefix}{key}")))
    }

    /// Every write so far that is not on disk.
    pub fn batch(&self) -> Batch {
        lock(&self.buffer).pending.clone()
    }

    /// Puts `batch` on disk, all of it or none. After a failure it stays buffered. One caller at a time.
    pub fn commit(&self, batch: &Batch) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        self.file
            .write(|database| write(database, batch))
            .map_err(|cause| unwritable(&self.file.path, cause))?;
        lock(&self.buffer)
            .pending
            .retain(|key, row| batch.get(key) != Some(row));
        Ok(())
    }

    /// Copies the rows to a new file, since deleted ones linger in the old one's free pages. Nobody may commit meanwhile.
    pub fn rewrite(&self) -> Result<()> {
        let draft = self.file.path.with_extension("new");
        let _ = std::fs::remove_file(&draft);
        let copy = |old: &redb::Database| {
            let new = file::builder().create(&draft)?;
            let mut transaction = new.begin_write()?;
            transaction.set_quick_repair(true);
            let mut table = transaction.open_table(ROWS)?;
            for row in old.begin_read()?.open_table(ROWS)?.iter()? {
                let (key, value) = row?;
                table.insert(key.value(), value.value())?;
            }
            drop(table);
            transaction.commit()?;
            Ok(new)
        };
        let new = self
            .file
            .with(copy)
            .map_err(|cause| unwritable(&draft, cause))?;
        self.file
            .replace(&draft, new)
            .map_err(|cause| unwritable(&draft, cause))
    }

    pub fn has_pending(&self) -> bool {
        !lock(&self.buffer).pending.is_empty()
    }

    /// False once the file has been moved, deleted or damaged. It is then for the next coordinator to look at.
    pub fn is_sound(&self) -> bool {
        self.file.is_sound()
    }

    /// Writes nothing more to the file.
    pub fn abandon(&self, why: impl Display) {
        self.file.abandon(why);
    }

    /// Closes the file cleanly, and for good.
    pub fn close(&self) {
        self.file.close();
    }
}

fn write(database: &redb::Database, batch: &Batch) -> std::result::Result<(), redb::Error> {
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

pub fn unwritable(file: &std::path::Path, cause: impl Display) -> Failure {
    Failure::new(format!("cannot write {}: {cause}", file.display()))
        .hint("free some space or make the folder writable, then try again; nothing stored before is lost")
}

/// Decodes something that is only read, and never written back.
pub fn peek<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Option<T> {
    serde_json::from_slice(bytes)
        .inspect_err(|cause| log(format_args!("cannot read {name}: {cause}")))
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use jkz_proto::record::Ending;
    use jkz_system::project::Project;
    use serde_json::{Value, json};

    #[derive(Debug, PartialEq, Serialize, serde::Deserialize)]
    struct Chat {
        turns: u32,
        ended: Ending,
    }

    /// Puts `stored` in a store, lets `work` use that, and returns the store as the next coordinator finds it.
    fn after(dir: &tempfile::TempDir, stored: Value, work: impl FnOnce(&Store)) -> Store {
        let project = Project {
            worktree: dir.path().into(),
            git: None,
            state: dir.path().into(),
        };
        let store = Store::open(&project).unwrap();
        store.put("chat/a".into(), &stored);
        work(&store);
        store.commit(&store.batch()).unwrap();
        drop(store);
        Store::open(&project).unwrap()
    }

    #[test]
    fn a_row_that_cannot_be_decoded_is_kept_and_reported_and_a_stand_in_takes_the_writes() {
        let (dir, blank) = (
            tempfile::tempdir().unwrap(),
            Chat {
                turns: 0,
                ended: Ending::Quit,
            },
        );
        let store = after(&dir, json!({ "turns": "many" }), |store| {
            assert_eq!(store.get::<Chat>("chat/a"), None);
            store.delete("chat/a".into());
            store.put("chat/a".into(), &blank);
        });
        assert_eq!(
            store.get::<Value>("chat/a"),
            Some(json!({ "turns": "many" }))
        );
        assert_eq!(
            store.all::<Chat>("chat/").unwrap(),
            [("a".to_owned(), blank)]
        );
        assert_eq!(store.unreadable(), ["chat/a"]);
    }
}
