//! From a file's content to the state that the log keeps of it, and back, and merging such contents.

use crate::model::operations::FileState;
use crate::model::ownership::encoding::with_endings_of;
use crate::model::ownership::encoding::{to_disk, to_record};
use crate::model::ownership::{Committed, Content, Opened, Owners};
use crate::record::file::checked_out;
use jkz_git::Reader;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::{FileMode, RepoPath, Result};
use jkz_weave::merge_file;

/// Stores `content` in git. One that is too large to have been read is taken from the disk.
pub fn store(reader: &Reader, path: &RepoPath, content: &Content) -> Result<FileState> {
    let (blob, is_filtered) = match content.mode {
        FileMode::Absent => return Ok(FileState::default()),
        FileMode::Link => (reader.store(&content.bytes)?, false),
        _ if content.large => reader.store_large(path.as_str())?,
        _ => reader.store_for(path.as_str(), &to_disk(&content.bytes))?,
    };
    Ok(FileState {
        mode: content.mode,
        blob,
        is_filtered,
        ..FileState::default()
    })
}

/// The content of `state`. `on_disk` is what the file has now, which tells the line endings that git would leave it.
pub fn read(
    reader: &Reader,
    path: &RepoPath,
    state: &FileState,
    on_disk: &[u8],
) -> Result<Content> {
    if !state.mode.exists() {
        return Ok(Content::default());
    }
    if state.is_filtered || reader.is_larger(&state.blob, FILE_BYTES)? {
        return checked_out(reader, Some(&state.entry(path)), on_disk);
    }
    Ok(Content::new(
        state.mode,
        to_record(reader.blob(&state.blob)?),
    ))
}

/// Whether the file, which was just found to be `now`, is as `state` has it.
pub fn holds(reader: &Reader, path: &RepoPath, now: &Content, state: &FileState) -> Result<bool> {
    if now.mode != state.mode {
        return Ok(false);
    }
    if now.large {
        return Ok(store(reader, path, now)?.blob == state.blob);
    }
    Ok(read(reader, path, state, &now.bytes)?.bytes == now.bytes)
}

/// The file's record when it was `content`. None if that had no owners, or if they cannot be told any more.
pub fn with_owners(
    reader: &Reader,
    path: &RepoPath,
    content: &Content,
    owners: Option<&Owners>,
) -> Option<Opened> {
    let owners = owners?;
    let committed = owners
        .committed
        .as_ref()
        .or(owners.moved.as_ref().map(|moved| &moved.committed));
    let entry = committed.map(|committed| Committed::entry(Some(committed), path));
    // Git may have pruned that commit by now.
    let base = checked_out(reader, entry.as_ref(), &content.bytes).ok()?;
    Opened::with_owners(owners, base.bytes, content.bytes.clone())
}

/// The change from `base` to `theirs`, made to `ours`. None if they conflict.
pub fn merge(path: &RepoPath, [ours, base, theirs]: [&Content; 3]) -> Option<Content> {
    if ours.is_same(base) {
        return Some(theirs.clone());
    }
    if ours.is_same(theirs) || base.is_same(theirs) {
        return Some(ours.clone());
    }
    // What is made, deleted, a link or too large to read merges with nothing but the same.
    let has_lines =
        |side: &&Content| matches!(side.mode, FileMode::File | FileMode::Executable) && !side.large;
    if ![ours, base, theirs].iter().all(has_lines) {
        return None;
    }
    let [old, new] = [base, theirs].map(|side| with_endings_of(&ours.bytes, side.bytes.clone()));
    let bytes = merge_file(path.as_str(), [&ours.bytes, &old, &new])?;
    Some(Content::new(
        if base.mode == theirs.mode {
            ours.mode
        } else {
            theirs.mode
        },
        bytes,
    ))
}

/// All of the bytes that the disk is to get for `state`, however many.
pub fn bytes_of(reader: &Reader, path: &RepoPath, state: &FileState) -> Result<Vec<u8>> {
    match state.mode {
        FileMode::Absent => Ok(Vec::new()),
        _ if state.is_filtered => reader.checked_out(&state.entry(path)),
        _ => reader.blob(&state.blob),
    }
}
