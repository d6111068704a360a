//! The log of operations, as rows. Each has an entry, and beside it the steps, which only an undo needs.

use super::Store;
use crate::model::operations::{LogEntry, Steps};
use jkz_proto::Result;

const ENTRIES: &str = "operation/";
const STEPS: &str = "steps/";

pub fn entry_key(id: &str) -> String {
    format!("{ENTRIES}{id}")
}

pub fn steps_key(id: &str) -> String {
    format!("{STEPS}{id}")
}

impl Store {
    /// Oldest first.
    pub fn log(&self) -> Result<Vec<LogEntry>> {
        let mut log: Vec<LogEntry> = self
            .all(ENTRIES)?
            .into_iter()
            .map(|(_, entry)| entry)
            .collect();
        log.sort_by_key(|entry| entry.sequence);
        Ok(log)
    }

    pub fn log_entry(&self, id: &str) -> Result<Option<LogEntry>> {
        self.try_get(&entry_key(id))
    }

    /// None once the operation is too old to undo.
    pub fn steps(&self, id: &str) -> Result<Option<Steps>> {
        self.try_get(&steps_key(id))
    }
}
