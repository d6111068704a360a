//! The store's file while it is open: reopened after a failed write, and left alone once it is damaged.

use crate::log::log;
use crate::sync::lock;
use redb::{Builder, Database, Error};
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

type Result<T> = std::result::Result<T, Error>;

pub struct StoreFile {
    pub path: PathBuf,
    inode: AtomicU64,
    held: Mutex<Held>,
}

struct Held {
    /// None between a failed write and a successful reopening.
    database: Option<Arc<Database>>,
    /// As the last write left it; zero while that is not known.
    length: u64,
    closed: bool,
}

pub fn builder() -> Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(2 << 20);
    builder
}

/// Whether the fault lies in what the file holds, and not in the disk or in another process.
pub fn is_damage(cause: &Error) -> bool {
    match cause {
        Error::Io(cause) => {
            matches!(
                cause.kind(),
                ErrorKind::InvalidData | ErrorKind::UnexpectedEof | ErrorKind::InvalidInput
            )
        }
        Error::PreviousIo
        | Error::DatabaseAlreadyOpen
        | Error::DatabaseClosed
        | Error::ValueTooLarge(_) => false,
        _ => true,
    }
}

/// redb may panic on flipped bits.
pub fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::Corrupted("its pages make no sense".into())))
}

impl StoreFile {
    pub fn new(path: &Path, database: Database) -> io::Result<Self> {
        let found = fs::metadata(path)?;
        let held = Held {
            database: Some(Arc::new(database)),
            length: found.len(),
            closed: false,
        };
        Ok(Self {
            path: path.to_owned(),
            inode: found.ino().into(),
            held: Mutex::new(held),
        })
    }

    /// None if the path no longer leads to this file.
    fn length(&self) -> Option<u64> {
        fs::metadata(&self.path)
            .ok()
            .filter(|found| found.ino() == self.inode.load(Relaxed))
            .map(|found| found.len())
    }

    pub fn is_sound(&self) -> bool {
        let held = lock(&self.held);
        let (length, least, closed) = (self.length(), held.length, held.closed);
        drop(held);
        if !closed && length.is_some_and(|length| length < least) {
            self.abandon("it has been cut short");
        }
        !closed && length.is_some_and(|length| length >= least)
    }

    /// Lets go of the file without the last write that closing it would make.
    pub fn abandon(&self, why: impl std::fmt::Display) {
        let mut held = lock(&self.held);
        if !std::mem::replace(&mut held.closed, true) {
            log(format_args!("giving up the store: {why}"));
        }
        std::mem::forget(held.database.take());
    }

    pub fn close(&self) {
        self.is_sound();
        let mut held = lock(&self.held);
        held.closed = true;
        held.database = None;
    }

    /// Runs `work`, and gives the file up if that finds it damaged.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        without_panic(work).inspect_err(|cause| {
            if is_damage(cause) {
                self.abandon(cause);
            }
        })
    }

    /// Runs `work` on the database; again, for a moment, while a handle that has failed is on its way out.
    pub fn with<T>(&self, work: impl Fn(&Database) -> Result<T>) -> Result<T> {
        for _ in 0..50 {
            match self.guard(|| work(&*self.database()?)) {
                Err(Error::PreviousIo | Error::DatabaseAlreadyOpen) => {
                    std::thread::sleep(Duration::from_millis(2))
                }
                outcome => return outcome,
            }
        }
        Err(Error::PreviousIo)
    }

    /// One writer at a time. A file that has only moved is still written, wherever it now lies.
    pub fn write(&self, work: impl FnOnce(&Database) -> Result<()>) -> Result<()> {
        self.is_sound();
        let database = self.with(|_| self.database())?;
        lock(&self.held).length = 0;
        let written = self.guard(|| work(&database));
        let mut held = lock(&self.held);
        match written {
            Ok(()) => held.length = self.length().unwrap_or(0),
            // A handle that has failed once refuses every later write.
            Err(_) => held.database = None,
        }
        drop(database);
        written
    }

    /// Puts the `database` at `draft` in this file's place.
    pub fn replace(&self, draft: &Path, database: Database) -> io::Result<()> {
        let (mut held, found) = (lock(&self.held), fs::metadata(draft)?);
        fs::rename(draft, &self.path)?;
        self.inode.store(found.ino(), Relaxed);
        (held.database, held.length) = (Some(Arc::new(database)), found.len());
        drop(held);
        fs::File::open(self.path.parent().unwrap_or(&self.path))?.sync_all()
    }

    fn database(&self) -> Result<Arc<Database>> {
        let mut held = lock(&self.held);
        match &held.database {
            Some(open) => Ok(open.clone()),
            None if held.closed || self.length().is_none() => {
                Err(io::Error::other("it has been moved, deleted or damaged").into())
            }
            None => Ok(held
                .database
                .insert(Arc::new(builder().open(&self.path)?))
                .clone()),
        }
    }
}
