//! Keeping git's index in step with an operation, while whatever else is staged stays staged.

use crate::model::ownership::Committed;
use crate::model::ownership::encoding::{to_disk, to_record};
use jkz_git::{Entry, Reader};
use jkz_proto::{FileMode, RepoPath, Result};
use jkz_weave::merge_file;

/// What is staged at `path`. A file that is only announced, by `git add -N`, is not.
pub fn staged(reader: &Reader, path: &RepoPath) -> Result<Option<Committed>> {
    let staged = reader
        .staged(path.as_str())?
        .filter(|staged| !staged.intent_to_add);
    Ok(staged.and_then(|staged| Committed::of(&staged.entry)))
}

/// The entry that makes the change from `old` to `new` to what is staged. None if the two conflict.
pub fn merged(reader: &Reader, old: &Entry, new: &Entry) -> Result<Option<Entry>> {
    let path = RepoPath::parse(&new.path)?;
    let now = staged(reader, &path)?;
    if now == Committed::of(old) || now == Committed::of(new) {
        return Ok(Some(new.clone()));
    }
    let now = Committed::entry(now.as_ref(), &path);
    let has_lines = |entry: &&Entry| matches!(entry.mode, FileMode::File | FileMode::Executable);
    if ![new, old, &now].iter().all(has_lines) {
        return Ok(None);
    }
    // Where both add at one place, the new lines come first, as they do on disk.
    let [ours, base, theirs] = [new, old, &now].map(|entry| reader.blob(&entry.id).map(to_record));
    let Some(merged) = merge_file(&new.path, [&ours?, &base?, &theirs?]) else {
        return Ok(None);
    };
    let mode = if new.mode == old.mode {
        now.mode
    } else {
        new.mode
    };
    Ok(Some(Entry {
        mode,
        id: reader.store(&to_disk(&merged))?,
        ..now
    }))
}
