//! Opening the store: making it, checking it, setting a damaged one aside, following a project that moved.

use super::copies::{Copies, Holdings, Rows};
use super::file::{StoreFile, builder, is_damage, without_panic};
use super::{ROWS, Store, unwritable};
use jkz_proto::files::{path_text, replace_durably};
use jkz_proto::project::Project;
use jkz_proto::version::store_format;
use jkz_proto::{Failure, Result, Time};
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
    /// Opens the project's store, or a new one in place of one that is missing or damaged.
    pub fn open(project: &Project) -> Result<Self> {
        let file = project.store_file();
        // The format stands beside the store too: opening it writes to it, and a newer one may look like damage.
        let label = file.with_extension("format");
        let labelled: Option<u32> = fs::read_to_string(&label).ok().and_then(|text| text.trim().parse().ok());
        let exists = file.try_exists().map_err(|cause| unwritable(&file, cause))?;
        if exists && labelled.or_else(|| peek_at_format(&file)).is_some_and(|format| format > store_format()) {
            return Err(too_new(&file));
        }
        let store = match exists.then(|| open_checked(&file)) {
            Some(Ok((_, format))) if format > store_format() => return Err(too_new(&file)),
            Some(Ok((database, _))) => Self::over(&file, database)?,
            Some(Err(cause)) if !is_damage(&cause) => return Err(unwritable(&file, cause)),
            Some(Err(cause)) => {
                crate::log(format_args!("the store is damaged: {cause}"));
                Self::create(
                    &file,
                    Some(Mishap::SetAside(path_text(&name_aside(&file)))),
                    Holdings::of(project).read(),
                )?
            }
            None => {
                let held = Holdings::of(project).read();
                Self::create(&file, (labelled.is_some() || held.is_some()).then_some(Mishap::Missing), held)?
            }
        };
        if labelled != Some(store_format()) {
            store.put("format".into(), &store_format());
            replace_durably(&label, store_format().to_string().as_bytes())
                .map_err(|cause| unwritable(&label, cause))?;
        }
        Ok(store)
    }

    /// The new store takes its name only when whole, so that neither a kill nor a full disk hides what happened.
    fn create(file: &Path, mishap: Option<Mishap>, held: Option<Rows>) -> Result<Self> {
        let draft = file.with_extension("new");
        let _ = fs::remove_file(&draft);
        let mut store = Self::over(&draft, builder().create(&draft).map_err(|cause| unwritable(file, cause))?)?;
        held.into_iter().flatten().for_each(|(key, row)| store.put(key, &row));
        store.put("format".into(), &store_format());
        mishap.iter().for_each(|mishap| store.put("mishap".into(), mishap));
        store.commit()?;
        if let Some(Mishap::SetAside(aside)) = &mishap {
            let aside = jkz_proto::files::text_path(aside);
            fs::rename(file, &aside).map_err(|cause| unwritable(file, cause))?;
        }
        fs::rename(&draft, file).map_err(|cause| unwritable(file, cause))?;
        store.file.path = file.to_owned();
        let folder = file.parent().unwrap_or(file);
        fs::File::open(folder).and_then(|folder| folder.sync_all()).map_err(|cause| unwritable(folder, cause))?;
        Ok(store)
    }

    fn over(file: &Path, database: Database) -> Result<Self> {
        let file = StoreFile::new(file, database).map_err(|cause| unwritable(file, cause))?;
        Ok(Self { file, pending: Mutex::default(), committing: Mutex::default() })
    }

    pub fn take_mishap(&self) -> Option<Mishap> {
        self.get("mishap").inspect(|_| self.delete("mishap".into()))
    }

    /// Rewrites every stored path under `from` to lie under `to`, in the copies too.
    pub fn relocate(&self, project: &Project, from: &str, to: &str) -> Result<()> {
        let moved = |text: &str| {
            let rest = text.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with(['/', '\0']))?;
            Some(format!("{to}{rest}"))
        };
        let rewritten = |before: &serde_json::Value| {
            let mut after = before.clone();
            jkz_proto::json::each_string(&mut after, &mut |text| *text = moved(text).unwrap_or(std::mem::take(text)));
            after
        };
        for copies in Copies::all(project) {
            for name in copies.names() {
                let Some(before) = copies.read(&name) else { continue };
                let after = rewritten(&before);
                // After a move to a folder below the old place, a second pass would move it again.
                if after != before && !(to.starts_with(from) && before.to_string().contains(to)) {
                    copies.write(&name, &after)?;
                }
            }
        }
        self.scan("", |key, row| {
            let Some(before) = super::decode::<serde_json::Value>(key, row) else { return };
            let after = rewritten(&before);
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

fn format_of(database: &impl ReadableDatabase) -> std::result::Result<u32, redb::Error> {
    let table = database.begin_read()?.open_table(ROWS)?;
    let row = table.get("format")?;
    row.and_then(|row| super::decode("format", row.value()))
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
    names.find(|name| !name.exists()).expect("the names never run out")
}

fn too_new(file: &Path) -> Failure {
    Failure::new(format!("{} was written by a newer jkz, and this one leaves it alone", file.display()))
        .hint("install the newer jkz again")
}
