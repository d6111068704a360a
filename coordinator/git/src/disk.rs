//! A worktree's files as git sees them: never through a symbolic link.

use jkz_proto::FileMode;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::names::{path_text, text_path};
use jkz_proto::text::fingerprint;
use jkz_system::files::read_regular;
use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The first of `path`'s folders that is something else, such as a file or a link.
pub fn obstacle(top: &Path, path: &str) -> Option<PathBuf> {
    let relative = text_path(path);
    let mut folders: Vec<&Path> = relative
        .ancestors()
        .skip(1)
        .filter(|folder| !folder.as_os_str().is_empty())
        .collect();
    folders.reverse();
    let blocks =
        |folder: &&Path| fs::symlink_metadata(top.join(folder)).is_ok_and(|found| !found.is_dir());
    folders.into_iter().find(blocks).map(Path::to_owned)
}

/// What lies at `path`, of any kind.
pub fn inspect(top: &Path, path: &str) -> Option<Metadata> {
    let found = fs::symlink_metadata(top.join(text_path(path))).ok()?;
    if obstacle(top, path).is_some() {
        None
    } else {
        Some(found)
    }
}

/// False if the disk is seen to tell this file's name from the same in another case.
pub fn may_fold(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    let other = Some(name.to_ascii_uppercase())
        .filter(|upper| upper != name)
        .unwrap_or_else(|| name.to_ascii_lowercase());
    fs::symlink_metadata(file.with_file_name(other)).is_ok()
}

/// `path` as the listings of its folders spell it.
pub fn spelling(top: &Path, path: &str) -> Option<String> {
    let inode = |file: PathBuf| fs::symlink_metadata(file).ok().map(|found| found.ino());
    let mut spelt = PathBuf::new();
    for name in &text_path(path) {
        let folder = top.join(&spelt);
        let listed = || Some(fs::read_dir(&folder).ok()?.flatten());
        let wanted = inode(folder.join(name))?;
        let entry = listed()?
            .find(|entry| entry.file_name() == name)
            .or_else(|| listed()?.find(|entry| inode(entry.path()) == Some(wanted)))?;
        spelt.push(entry.file_name());
    }
    Some(path_text(&spelt))
}

/// Absent for a folder, a pipe and all else that git does not store.
pub fn mode_of(found: Option<&Metadata>) -> FileMode {
    match found {
        Some(found) if found.is_symlink() => FileMode::Link,
        Some(found) if found.is_file() && found.mode() & 0o100 != 0 => FileMode::Executable,
        Some(found) if found.is_file() => FileMode::File,
        _ => FileMode::Absent,
    }
}

/// A file's bytes, a link's target, or nothing for what is absent.
pub fn read(top: &Path, path: &str, mode: FileMode, most: u64) -> io::Result<Vec<u8>> {
    let file = top.join(text_path(path));
    match mode {
        FileMode::Absent => Ok(Vec::new()),
        FileMode::Link => Ok(fs::read_link(file)?.into_os_string().into_encoded_bytes()),
        _ => read_regular(&file, most),
    }
}

/// The [`mark`] of what is no file.
pub const NO_FILE: u64 = 0;

/// A number that changes with the content of the file, with its mode, or with its being one at all. A large file is not read.
pub fn mark(file: &Path) -> u64 {
    let found = fs::symlink_metadata(file).ok();
    let mode = mode_of(found.as_ref());
    let content = match (mode, found) {
        (FileMode::Link, _) => {
            fs::read_link(file).map(|target| target.into_os_string().into_encoded_bytes())
        }
        (FileMode::Absent, _) | (_, None) => return NO_FILE,
        (_, Some(found)) if found.len() > FILE_BYTES => {
            Ok(format!("{} {:?}", found.len(), found.modified()).into())
        }
        _ => read_regular(file, FILE_BYTES),
    };
    content.map_or(1, |bytes| fingerprint(&bytes) ^ u64::from(u32::from(mode)))
}

/// What lies at `name` under `top`, and is missing or different under `other`. A large folder is not looked into.
pub fn lacking_in(top: &Path, other: &Path, name: &str) -> Vec<String> {
    const MOST_ENTRIES: usize = 100;
    const INSTALLED: [&str; 6] = [
        "node_modules",
        "target",
        "__pycache__",
        ".venv",
        "venv",
        "vendor",
    ];
    let [here, there] = [top, other].map(|top| top.join(text_path(name)));
    let size = |file: &Path| std::fs::metadata(file).map(|found| found.len()).ok();
    if !there.exists()
        || (here.is_file()
            && (size(&here) != size(&there)
                || std::fs::read(&here).ok() != std::fs::read(&there).ok()))
    {
        return vec![name.to_owned()];
    }
    let entries: Vec<_> = std::fs::read_dir(&here)
        .into_iter()
        .flatten()
        .flatten()
        .take(MOST_ENTRIES + 1)
        .collect();
    if entries.len() > MOST_ENTRIES
        || here.is_symlink()
        || INSTALLED.iter().any(|folder| here.ends_with(folder))
    {
        return Vec::new();
    }
    let inner = |entry: &std::fs::DirEntry| {
        let own = jkz_proto::names::path_text(entry.file_name().as_ref());
        format!(
            "{name}{own}{}",
            if entry.path().is_dir() { "/" } else { "" }
        )
    };
    entries
        .iter()
        .flat_map(|entry| lacking_in(top, other, &inner(entry)))
        .collect()
}

/// Whether something that is not to be `removed` stands at `path`, above it or under it.
pub fn is_blocked(top: &Path, path: &str, removed: &BTreeSet<String>) -> bool {
    if let Some(obstacle) = obstacle(top, path) {
        return !removed.contains(&path_text(&obstacle));
    }
    match inspect(top, path) {
        Some(found) if found.is_dir() => {
            let Ok(mut entries) = std::fs::read_dir(top.join(text_path(path))) else {
                return true;
            };
            entries.any(|entry| match entry {
                Ok(entry) => is_blocked(
                    top,
                    &format!("{path}/{}", path_text(entry.file_name().as_ref())),
                    removed,
                ),
                Err(_) => true,
            })
        }
        found => found.is_some() && !removed.contains(path),
    }
}

/// Whether it is a file that only its owner may read, which git's modes do not tell.
pub fn is_private(top: &Path, path: &str) -> bool {
    inspect(top, path).is_some_and(|found| found.is_file() && found.mode() & 0o077 == 0)
}
