//! Changing a tree without an index, at a cost that depends on the change alone.

use super::batch::Batch;
use crate::{Entry, Reader};
use bstr::ByteSlice;
use gix_index::validate::path::component;
use jkz_proto::names::text_to_name;
use jkz_proto::{Context, FileMode, Result};

/// The tree that `base` becomes with `entries`, as `git update-index --index-info` would set them.
///
/// It fails for a tree that cannot be read in this process, and for a name that git might refuse.
pub(super) fn with_entries(
    reader: &Reader,
    batch: &mut Batch<'_>,
    base: &str,
    entries: &[Entry],
) -> Result<String> {
    for entry in entries {
        check_path(&text_to_name(&entry.path), entry.mode)?;
    }
    reader.edit_tree(Some(base), entries, |tree| batch.add_tree(tree))
}

fn check_path(path: &[u8], mode: FileMode) -> Result<()> {
    let options = component::Options {
        protect_windows: false,
        protect_hfs: true,
        protect_ntfs: true,
    };
    let kind = (mode == FileMode::Link).then_some(component::Mode::Symlink);
    // Git also looks for `.git` between backslashes.
    for name in path.split(|byte| b"/\\".contains(byte)) {
        component(name.as_bstr(), kind, options).context(path.as_bstr())?;
    }
    Ok(())
}
