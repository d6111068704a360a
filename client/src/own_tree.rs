//! The tree of a commit with one chat's changes.

use jkz_git::{Entry, Reader, disk};
use jkz_proto::reply::{OwnFile, OwnWork};
use jkz_proto::{Context as _, FileMode, Result};

/// The tree of HEAD with this chat's changes.
pub fn own_tree(reader: &Reader, work: &OwnWork) -> Result<String> {
    reader.tree_with(
        work.head.as_deref(),
        &entries_of(reader, work, &work.files)?,
    )
}

/// These files of the work, as `git add` would stage them.
pub fn entries_of(reader: &Reader, work: &OwnWork, files: &[OwnFile]) -> Result<Vec<Entry>> {
    let trusts_modes = reader.flag("core.fileMode")? != Some(false);
    let mut entries = Vec::new();
    for file in files {
        let (path, mut mode) = (file.path.to_string(), file.mode);
        if !trusts_modes && !file.is_staged && !matches!(mode, FileMode::Absent | FileMode::Link) {
            let committed = work
                .head
                .as_ref()
                .map_or(Ok(None), |head| reader.entry(head, &path))?;
            mode = committed.map_or(FileMode::File, |known| known.mode);
        }
        let id = if mode == FileMode::Absent {
            String::new()
        } else {
            store(reader, file)?
        };
        entries.push(Entry { path, mode, id });
    }
    Ok(entries)
}

fn store(reader: &Reader, file: &OwnFile) -> Result<String> {
    let (git, path) = (reader.git(), file.path.as_str());
    let bytes = match &file.blob {
        Some(id) if file.is_filtered => return Ok(id.clone()),
        Some(id) => reader.blob(id)?,
        None => disk::read(&git.top, path, file.mode, u64::MAX >> 1).context(path)?,
    };
    if file.mode != FileMode::Link && !reader.is_stored_as_is(path, &bytes)? {
        return if bytes.contains(&b'\r') {
            git.store_as_added(path, &bytes)
        } else {
            git.store_as(path, &bytes)
        };
    }
    file.blob.clone().map_or_else(|| reader.store(&bytes), Ok)
}
