//! The files that imports come from.

use jkz_proto::limits::IMPORT_BYTES;
use jkz_proto::{Failure, Result, Time};
use jkz_system::files::read_regular;
use std::path::{Path, PathBuf};

/// A file that is being read.
pub struct Origin {
    /// Its last two names, which say enough and give nothing of this machine away.
    pub label: String,
    pub stem: String,
    pub modified: Time,
}

impl Origin {
    pub fn of(file: &Path) -> Self {
        let name = |path: Option<&Path>| {
            path.and_then(Path::file_name)
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let modified = std::fs::metadata(file)
            .and_then(|found| found.modified())
            .map_or_else(|_| Time::now(), Time::from);
        let stem = file
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Self {
            label: format!("{}/{}", name(file.parent()), name(Some(file))),
            stem,
            modified,
        }
    }
}

pub fn read(file: &Path) -> Result<Vec<u8>> {
    read_regular(file, IMPORT_BYTES as u64).map_err(|cause| Failure::usage(cause.to_string()))
}

/// The entries of `dir`, in order.
pub fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> = std::fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    entries.sort();
    entries
}
