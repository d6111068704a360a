//! Opening the store: making it, checking it, setting a damaged one aside, following a project that moved.

use super::{Store, unwritable};
use jkz_proto::project::Project;
use jkz_proto::{Failure, Result, Time};
use redb::{Builder, Database, DatabaseError, StorageError};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// Raised when an older release could no longer write the store without harm.
const FORMAT: u32 = 1;

pub(super) fn builder() -> Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(2 << 20);
    builder
}

impl Store {
    /// Opens the project's store. If the file was damaged, also returns where it now lies.
    pub fn open(project: &Project) -> Result<(Self, Option<PathBuf>)> {
        let file = project.store_file();
        let mut set_aside = None;
        if file.exists() {
            match open_checked(&file)?.map(|database| Self::over(&file, database)) {
                Some(store) => match store.get::<u32>("format") {
                    Some(format) if format > FORMAT => return Err(too_new(&file)),
                    Some(_) => return Ok((store, None)),
                    None => {}
                },
                None => crate::log("the store is damaged"),
            }
            set_aside = Some(move_aside(&file)?);
        }
        // It takes its name only when whole, so that a kill now is not later taken for damage.
        let draft = file.with_extension("new");
        let _ = fs::remove_file(&draft);
        let mut store = Self::over(&draft, builder().create(&draft).map_err(|cause| unwritable(&file, cause))?);
        store.put("format".into(), &FORMAT);
        store.commit()?;
        fs::rename(&draft, &file).map_err(|cause| unwritable(&file, cause))?;
        store.file = file;
        Ok((store, set_aside))
    }

    fn over(file: &Path, database: Database) -> Self {
        let database = Mutex::new(Some(Arc::new(database)));
        Self { file: file.to_owned(), database, pending: Mutex::default(), committing: Mutex::default() }
    }

    /// Rewrites every stored path under `from` to lie under `to`.
    pub fn relocate(&self, from: &str, to: &str) -> Result<()> {
        let moved = |text: &str| {
            let rest = text.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with(['/', '\0']))?;
            Some(format!("{to}{rest}"))
        };
        self.scan("", |key, row| {
            let Some(before) = super::decode::<serde_json::Value>(key, row) else { return };
            let mut after = before.clone();
            jkz_proto::json::each_string(&mut after, &mut |text| *text = moved(text).unwrap_or(std::mem::take(text)));
            match key.split_once('/').and_then(|(table, name)| Some(format!("{table}/{}", moved(name)?))) {
                Some(new_key) => {
                    self.delete(key.to_owned());
                    self.put(new_key, &after);
                }
                None if after != before => self.put(key.to_owned(), &after),
                None => {}
            }
        })
    }
}

/// None if the file is damaged.
fn open_checked(file: &Path) -> Result<Option<Database>> {
    // Without the check, redb reads flipped bits as data. With it, it may still panic on them.
    match std::panic::catch_unwind(|| builder().set_check_integrity_on_open(true).open(file)) {
        Ok(Ok(database)) => Ok(Some(database)),
        Ok(Err(DatabaseError::Storage(StorageError::Io(cause))))
            if !matches!(cause.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof | ErrorKind::InvalidInput) =>
        {
            Err(unwritable(file, cause))
        }
        Ok(Err(cause @ DatabaseError::DatabaseAlreadyOpen)) => Err(unwritable(file, cause)),
        Ok(Err(_)) | Err(_) => Ok(None),
    }
}

fn move_aside(file: &Path) -> Result<PathBuf> {
    let stamp = Time::now().utc().format("%Y%m%d-%H%M%S");
    let mut names = (1..).map(|n| file.with_extension(format!("redb.damaged-{stamp}-{n}")));
    let aside = names.find(|name| !name.exists()).expect("the names never run out");
    fs::rename(file, &aside).map_err(|cause| unwritable(file, cause))?;
    Ok(aside)
}

fn too_new(file: &Path) -> Failure {
    Failure::new(format!("{} was written by a newer jkz, and this one leaves it alone", file.display()))
        .hint("install the newer jkz again")
}
