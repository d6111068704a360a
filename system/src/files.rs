//! Careful file access: private folders, whole-or-nothing writes, paths that stay where they should.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

/// Makes `dir` with mode 0700, and refuses one that is a link or another user's.
pub fn private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let found = fs::symlink_metadata(dir)?;
    if !found.is_dir() || found.uid() != jkz_proto::process::user_id() {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "it is a link, or another user owns it",
        ));
    }
    Ok(())
}

/// Opens a private file for appending, creating it if need be.
pub fn append(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
}

/// Replaces `path` whole. A link at `path` is replaced, not followed.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_with(path, bytes, |_| Ok(()))
}

/// Like [`replace`], and on disk when it returns.
pub fn replace_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_with(path, bytes, File::sync_data)?;
    File::open(path.parent().unwrap_or(path))?.sync_all()
}

/// Like [`replace`], calling `finish` on the new file before it takes the name.
pub fn replace_with(
    path: &Path,
    bytes: &[u8],
    finish: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    let draft = draft_of(path);
    let _ = fs::remove_file(&draft);
    let written = File::create_new(&draft).and_then(|mut file| {
        file.write_all(bytes)?;
        finish(&file)?;
        fs::rename(&draft, path)
    });
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// The name under which the next content of `path` is written.
pub fn draft_of(path: &Path) -> PathBuf {
    let writer = format!("{}{:?}", std::process::id(), std::thread::current().id());
    path.with_file_name(format!(
        "{DRAFT_PREFIX}{:08x}",
        jkz_proto::text::fingerprint(writer.as_bytes()) as u32
    ))
}

pub const DRAFT_PREFIX: &str = ".jkz-draft-";

/// Reads a regular file of at most `most` bytes. Never waits on a pipe or a device.
pub fn read_regular(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    let found = file.metadata()?;
    if !found.is_file() {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "it is not a regular file",
        ));
    }
    if found.len() > most {
        return Err(too_large(most));
    }
    let mut bytes = Vec::with_capacity(found.len() as usize + 1);
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a stream to its end, unless that lies past `most` bytes.
pub fn read_stream(from: impl Read, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(1 << 13);
    if from.take(most + 1).read_to_end(&mut bytes)? as u64 > most {
        return Err(too_large(most));
    }
    Ok(bytes)
}

fn too_large(most: u64) -> io::Error {
    io::Error::new(
        io::ErrorKind::FileTooLarge,
        format!("it is over the limit of {} MiB", most >> 20),
    )
}

/// `path` with links and dots resolved as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    if let Ok(real) = fs::canonicalize(path) {
        return real;
    }
    match (path.parent(), path.components().next_back()) {
        (Some(parent), Some(Component::Normal(name))) => resolve(parent).join(name),
        (Some(parent), Some(Component::ParentDir)) => resolve(parent)
            .parent()
            .unwrap_or(Path::new("/"))
            .to_owned(),
        _ => path.to_owned(),
    }
}

/// Where `path` leads from `root`, if that is inside `root` once links are resolved.
pub fn inside(root: &Path, path: impl AsRef<Path>) -> Option<PathBuf> {
    Some(resolve(&root.join(path))).filter(|real| real.starts_with(root))
}

/// Whether `path` goes only downwards from wherever it starts.
pub fn is_plain_relative(path: &str) -> bool {
    !path.is_empty()
        && Path::new(path)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Whether any process has this file open for writing. Only Linux tells, by refusing a lease.
#[cfg(target_os = "linux")]
pub fn has_a_writer(file: &std::fs::File) -> bool {
    const F_SETSIG: libc::c_int = 10;
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
    // SAFETY: the descriptor is open, and these calls take no pointer.
    unsafe {
        // Whoever opens the file during the lease sends a signal, which must be one that is ignored.
        libc::fcntl(descriptor, F_SETSIG, libc::SIGURG);
        if libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_RDLCK) != 0 {
            return std::io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN);
        }
        libc::fcntl(descriptor, libc::F_SETLEASE, libc::F_UNLCK);
    }
    false
}

#[cfg(not(target_os = "linux"))]
pub fn has_a_writer(_: &std::fs::File) -> bool {
    false
}
