//! A second copy of what cannot be rebuilt, one JSON file each. A start puts back any that the store lacks.

use crate::model::table::Rows;
use jkz_proto::Result;
use jkz_system::files::{DRAFT_PREFIX, replace, replace_durably};
use jkz_system::project::Project;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::{fs, io};

pub struct Copies(PathBuf);

impl Copies {
    pub fn of_saves(project: &Project) -> Self {
        Self(project.state.join("saves"))
    }

    pub fn of_checkpoints(project: &Project) -> Self {
        Self(project.state.join("checkpoints"))
    }

    pub fn of_parked(project: &Project) -> Self {
        Self(project.state.join("parked"))
    }

    pub fn all(project: &Project) -> [Self; 3] {
        [
            Self::of_saves(project),
            Self::of_checkpoints(project),
            Self::of_parked(project),
        ]
    }

    /// Makes no folder above it: in a project that has moved away, nobody would look there.
    fn make_folder(&self) -> io::Result<()> {
        match fs::DirBuilder::new().mode(0o700).create(&self.0) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            made => made.and_then(|()| fs::File::open(self.0.join(".."))?.sync_all()),
        }
    }

    /// Removes what a coordinator that was killed had half written.
    pub fn remove_drafts(&self) {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        for draft in
            files.filter(|file| file.file_name().to_string_lossy().starts_with(DRAFT_PREFIX))
        {
            let _ = fs::remove_file(draft.path());
        }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.json"))
    }

    pub fn write(&self, name: &str, record: &impl Serialize) -> Result<()> {
        let bytes = super::encode(record);
        let file = self.file(name);
        self.make_folder()
            .and_then(|()| replace_durably(&file, &bytes))
            .map_err(|cause| super::unwritable(&file, cause))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.file(name)) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(super::unwritable(&self.file(name), cause))
            }
            _ => Ok(()),
        }
    }

    pub fn names(&self) -> Vec<String> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
            .collect()
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        super::peek(name, &fs::read(self.file(name)).ok()?)
    }
}

/// The claims and crons, as the rows that a new store begins with. They are not synced: they end with the machine anyway.
pub struct ClaimsBackup(PathBuf);

impl ClaimsBackup {
    pub fn of(project: &Project) -> Self {
        Self(project.state.join("holdings.json"))
    }

    pub fn read(&self) -> Option<Rows> {
        super::peek("the copy of the claims", &fs::read(&self.0).ok()?)
    }

    pub fn write(&self, rows: &Rows) -> Result<()> {
        let bytes = super::encode(rows);
        if fs::read(&self.0).is_ok_and(|written| written == *bytes) {
            return Ok(());
        }
        replace(&self.0, &bytes).map_err(|cause| super::unwritable(&self.0, cause))
    }
}
