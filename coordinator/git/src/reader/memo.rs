//! Values worked out from files, kept for as long as those files stay the same.

use jkz_proto::Result;
use std::collections::HashMap;
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

const SECOND: i64 = 1_000_000_000;
const MOST_VALUES: usize = 256;

pub(super) fn ctime(found: &std::fs::Metadata) -> i64 {
    found
        .ctime()
        .saturating_mul(SECOND)
        .saturating_add(found.ctime_nsec())
}

/// Every lock here guards a cache, which is whole between any two statements.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(PartialEq, Eq)]
struct Stamp {
    inode: u64,
    size: u64,
    ctime: i64,
}

impl Stamp {
    fn of(file: &Path) -> Option<Self> {
        let found = std::fs::metadata(file).ok()?;
        Some(Self {
            inode: found.ino(),
            size: found.len(),
            ctime: ctime(&found),
        })
    }

    /// Whether the file could change again within the same tick of the file system's clock, and keep this stamp.
    fn is_recent(&self) -> bool {
        let tick = if self.ctime % SECOND == 0 {
            2 * SECOND
        } else {
            SECOND / 50
        };
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map_or(0, |since| since.as_nanos() as i64);
        now.abs_diff(self.ctime) < tick as u64
    }
}

/// The files that a value was worked out from.
#[derive(Default)]
pub(super) struct Sources {
    files: Vec<(PathBuf, Option<Stamp>)>,
    unsettled: bool,
}

impl Sources {
    /// Call it before reading `file`, whether or not that exists.
    pub fn add(&mut self, file: &Path) {
        let stamp = Stamp::of(file);
        self.unsettled |= stamp.as_ref().is_some_and(Stamp::is_recent);
        self.files.push((file.to_owned(), stamp));
    }

    /// The value rests on something that cannot be watched, so it is not kept.
    pub fn add_unknown(&mut self) {
        self.unsettled = true;
    }

    fn are_unchanged(&self) -> bool {
        self.files
            .iter()
            .all(|(file, stamp)| Stamp::of(file) == *stamp)
    }
}

type Kept<V> = (Arc<Sources>, Arc<V>);

pub(super) struct Memo<K, V> {
    values: Mutex<HashMap<K, Kept<V>>>,
    /// A value is kept whatever becomes of its files.
    is_frozen: bool,
}

impl<K: Hash + Eq, V> Memo<K, V> {
    pub fn new(is_frozen: bool) -> Self {
        Self {
            values: Mutex::default(),
            is_frozen,
        }
    }

    /// No lock is held while `load` runs, so no caller waits for another.
    pub fn get(&self, key: K, load: impl FnOnce(&mut Sources) -> Result<V>) -> Result<Arc<V>> {
        let kept = lock(&self.values).get(&key).cloned();
        if let Some((sources, value)) = kept
            && (self.is_frozen || sources.are_unchanged())
        {
            return Ok(value);
        }
        // The old value goes first, so that two large ones are not in memory together.
        lock(&self.values).remove(&key);
        let mut sources = Sources::default();
        let value = Arc::new(load(&mut sources)?);
        if self.is_frozen || !sources.unsettled {
            let mut values = lock(&self.values);
            if values.len() >= MOST_VALUES {
                values.clear();
            }
            values.insert(key, (Arc::new(sources), value.clone()));
        }
        Ok(value)
    }
}
