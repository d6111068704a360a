//! A second copy of what cannot be rebuilt, one JSON file each. A start puts back any that the store lacks.

use jkz_proto::Result;
use jkz_proto::files::{private_dir, replace_durably};
use jkz_proto::project::Project;
use serde::{Serialize, de::DeserializeOwned};
use std::fs;
use std::path::PathBuf;

pub struct Copies(PathBuf);

impl Copies {
    pub fn of_saves(project: &Project) -> Self {
        Self(project.state.join("saves"))
    }

    pub fn of_checkpoints(project: &Project) -> Self {
        Self(project.state.join("checkpoints"))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.json"))
    }

    pub fn write(&self, name: &str, record: &impl Serialize) -> Result<()> {
        let bytes = serde_json::to_vec(record).expect("records have string keys");
        let file = self.file(name);
        private_dir(&self.0)
            .and_then(|()| replace_durably(&file, &bytes))
            .map_err(|cause| super::unwritable(&file, cause))
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.file(name)) {
            Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                Err(super::unwritable(&self.file(name), cause))
            }
            _ => Ok(()),
        }
    }

    pub fn names(&self) -> Vec<String> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned())).collect()
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        super::decode(name, &fs::read(self.file(name)).ok()?)
    }
}
