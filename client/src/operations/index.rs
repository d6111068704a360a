//! Keeping git's index in step with a change that jkz makes, while whatever else is staged stays staged.

use jkz_git::{Entry, Reader};
use jkz_proto::{FileMode, Result};
use jkz_weave::merge_file;

/// The entries that make the index follow, where a file goes from what `old` has to each of `changes`.
/// Staged content that does not merge with that gives way; it is on disk, or in a checkpoint.
pub fn following(reader: &Reader, old: Option<&str>, changes: &[Entry]) -> Result<Vec<Entry>> {
    let follow = |new: &Entry| {
        let before = old.map_or(Ok(None), |old| reader.entry(old, &new.path))?;
        let staged = reader.staged(&new.path)?.map(|staged| staged.entry);
        let (Some(before), Some(staged)) = (before, staged) else {
            return Ok(new.clone());
        };
        if staged == before
            || staged == *new
            || [new.mode, staged.mode]
                .iter()
                .any(|mode| matches!(*mode, FileMode::Absent | FileMode::Submodule))
        {
            return Ok(new.clone());
        }
        let [ours, base, theirs] = [&new.id, &before.id, &staged.id].map(|id| reader.blob(id));
        let id = merge_file(&new.path, [&ours?, &base?, &theirs?])
            .map_or(Ok(new.id.clone()), |merged| reader.store(&merged))?;
        Ok(Entry {
            id,
            mode: if new.mode == before.mode {
                staged.mode
            } else {
                new.mode
            },
            path: staged.path,
        })
    };
    changes.iter().map(follow).collect()
}
