//! Opening the store: making it, checking it, setting a damaged one aside, following a project that moved.

use super::copies::{ClaimsBackup, Copies};
use super::file::{StoreFile, builder, is_damage, without_panic};
use super::{FORMAT, ROWS, Store, unwritable};
use crate::log::log;
use crate::model::table::Rows;
use jkz_proto::names::path_text;
use jkz_proto::version::store_format;
use jkz_proto::{Failure, Result, Time};
use jkz_system::files::replace_durably;
use jkz_system::project::Project;
use redb::{Database, ReadableDatabase, ReadableTable};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// What became of the store before this one. It is a row of the new store until the user's alert takes its place.
#[derive(Serialize, Deserialize)]
pub enum Mishap {
    Missing,
    SetAside(String),
}

impl Store {
    /// Opens the project's store, or a new one in place of one that is missing or damaged. It may be of an earlier format.
    pub fn open(project: &Project) -> Result<Self> {
        let file = project.store_file();
        // The format stands beside the store too: opening it writes to it, and a newer one may look like damage.
        let labelled = read_label(&file);
        let exists = file
            .try_exists()
            .map_err(|cause| unwritable(&file, cause))?;
        if exists
            && labelled
                .or_else(|| peek_at_format(&file))
                .is_some_and(|format| format > store_format())
        {
            return Err(too_new(&file));
        }
        if !exists {
            let backup = ClaimsBackup::of(project).read();
            let had_one = labelled.is_some() || backup.is_some();
            return Self::create(&file, had_one.then_some(Mishap::Missing), backup);
        }
        match open_checked(&file) {
            Ok((_, format)) if format > store_format() => Err(too_new(&file)),
            Ok((database, _)) => Self::over(&file, database),
            Err(cause) if !is_damage(&cause) => Err(unwritable(&file, cause)),
            Err(cause) => {
                log(format_args!("the store is damaged: {cause}"));
                let mishap = Mishap::SetAside(path_text(&name_aside(&file)));
                Self::create(&file, Some(mishap), ClaimsBackup::of(project).read())
            }
        }
    }

    pub fn format(&self) -> Option<u32> {
        self.get(FORMAT)
    }

    /// Says that the store is of this release's format, in one step with all that is buffered.
    pub fn mark_current(&self) -> Result<()> {
        if self.format() != Some(store_format()) {
            self.put(FORMAT.into(), &store_format());
            self.commit(&self.batch())?;
        }
        if read_label(&self.file.path) != Some(store_format()) {
            let label = label_of(&self.file.path);
            replace_durably(&label, store_format().to_string().as_bytes())
                .map_err(|cause| unwritable(&label, cause))?;
        }
        Ok(())
    }

    /// The new store takes its name only when whole, so that neither a kill nor a full disk hides what happened.
    fn create(file: &Path, mishap: Option<Mishap>, backup: Option<Rows>) -> Result<Self> {
        // Only the first format's backup does not name its format.
        let format = match &backup {
            Some(rows) => rows
                .get(FORMAT)
                .and_then(serde_json::Value::as_u64)
                .unwrap_or(1),
            None => store_format().into(),
        };
        if format > store_format().into() {
            return Err(too_new(file));
        }
        let draft = file.with_extension("new");
        let _ = fs::remove_file(&draft);
        let mut store = Self::over(
            &draft,
            builder()
                .create(&draft)
                .map_err(|cause| unwritable(file, cause))?,
        )?;
        for (key, row) in backup.unwrap_or_default() {
            store.put(key, &row);
        }
        store.put(FORMAT.into(), &format);
        if let Some(mishap) = &mishap {
            store.put("mishap".into(), mishap);
        }
        store.commit(&store.batch())?;
        if let Some(Mishap::SetAside(aside)) = &mishap {
            let aside = jkz_proto::names::text_path(aside);
            fs::rename(file, &aside).map_err(|cause| unwritable(file, cause))?;
        }
        fs::rename(&draft, file).map_err(|cause| unwritable(file, cause))?;
        store.file.path = file.to_owned();
        let folder = file.parent().unwrap_or(file);
        fs::File::open(folder)
            .and_then(|folder| folder.sync_all())
            .map_err(|cause| unwritable(folder, cause))?;
        Ok(store)
    }

    fn over(file: &Path, database: Database) -> Result<Self> {
        let file = StoreFile::new(file, database).map_err(|cause| unwritable(file, cause))?;
        Ok(Self {
            file,
            buffer: Mutex::default(),
        })
    }

    pub fn take_mishap(&self) -> Option<Mishap> {
        self.get("mishap").inspect(|_| self.delete("mishap".into()))
    }

    /// Rewrites every stored path under `from` to lie under `to`, in the copies too.
    pub fn relocate(&self, project: &Project, from: &str, to: &str) -> Result<()> {
        let moved = |text: &str| {
            let rest = text
                .strip_prefix(from)
                .filter(|rest| rest.is_empty() || rest.starts_with(['/', '\0']))?;
            Some(format!("{to}{rest}"))
        };
        let rewritten = |before: &serde_json::Value| {
            let mut after = before.clone();
            jkz_proto::json::each_string(&mut after, &mut |text| {
                if let Some(new) = moved(text) {
                    *text = new;
                }
            });
            after
        };
        for copies in Copies::all(project) {
            for name in copies.names() {
                let Some(before) = copies.read(&name) else {
                    continue;
                };
                let after = rewritten(&before);
                // After a move to a folder below the old place, a second pass would move it again.
                if after != before && !(to.starts_with(from) && before.to_string().contains(to)) {
                    copies.write(&name, &after)?;
                }
            }
        }
        self.scan("", |key, row| {
            let Some(before) = super::peek::<serde_json::Value>(key, row) else {
                return;
            };
            let after = rewritten(&before);
            match key
                .split_once('/')
                .and_then(|(table, name)| Some(format!("{table}/{}", moved(name)?)))
            {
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

fn label_of(file: &Path) -> PathBuf {
    file.with_extension("format")
}

fn read_label(file: &Path) -> Option<u32> {
    fs::read_to_string(label_of(file)).ok()?.trim().parse().ok()
}

fn format_of(database: &impl ReadableDatabase) -> std::result::Result<u32, redb::Error> {
    let table = database.begin_read()?.open_table(ROWS)?;
    let row = table.get(FORMAT)?;
    row.and_then(|row| super::peek(FORMAT, row.value()))
        .ok_or_else(|| redb::Error::Corrupted("it names no format".into()))
}

/// The format, if it can be read without a write.
fn peek_at_format(file: &Path) -> Option<u32> {
    without_panic(|| format_of(&builder().open_read_only(file)?)).ok()
}

/// The database and its format.
fn open_checked(file: &Path) -> std::result::Result<(Database, u32), redb::Error> {
    let open = || {
        // Without the check, redb reads flipped bits as data.
        let database = builder().set_check_integrity_on_open(true).open(file)?;
        format_of(&database).map(|format| (database, format))
    };
    // The last coordinator may let go of its lock a moment before it lets go of the store.
    let patience = Instant::now() + Duration::from_secs(5);
    loop {
        match without_panic(open) {
            Err(redb::Error::DatabaseAlreadyOpen) if Instant::now() < patience => {
                std::thread::sleep(Duration::from_millis(2))
            }
            opened => return opened,
        }
    }
}

fn name_aside(file: &Path) -> PathBuf {
    let stamp = Time::now().utc().format("%Y%m%d-%H%M%S");
    let mut names = (1..).map(|n| file.with_extension(format!("redb.damaged-{stamp}-{n}")));
    names
        .find(|name| !name.exists())
        .expect("the names never run out")
}

fn too_new(file: &Path) -> Failure {
    Failure::new(format!(
        "{} was written by a newer jkz, and this one leaves it alone",
        file.display()
    ))
    .hint("install the newer jkz again")
}
