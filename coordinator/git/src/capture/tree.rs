//! Changing a tree without an index, at a cost that depends on the change alone.

use super::batch::Batch;
use crate::{Entry, Reader};
use bstr::ByteSlice;
use gix_hash::ObjectId;
use gix_index::validate::path::component;
use gix_object::WriteTo;
use gix_object::tree::EntryMode;
use jkz_proto::names::text_to_name;
use jkz_proto::{Context, Failure, FileMode, Result};
use std::collections::BTreeMap;

/// What is to be at a path below the folder in question; None to remove the file there.
type Change<'a> = (&'a [u8], Option<(FileMode, ObjectId)>);

/// The tree that `base` becomes with `entries`, as `git update-index --index-info` would set them.
///
/// It fails for a tree that cannot be read in this process, and for a name that git might refuse.
pub(super) fn with_entries(
    reader: &Reader,
    batch: &mut Batch<'_>,
    base: &str,
    entries: &[Entry],
) -> Result<String> {
    let paths: Vec<Vec<u8>> = entries
        .iter()
        .map(|entry| text_to_name(&entry.path))
        .collect();
    let mut changes = Vec::new();
    for (path, entry) in paths.iter().zip(entries) {
        check_path(path, entry.mode)?;
        let content = if entry.mode == FileMode::Absent {
            None
        } else {
            Some((entry.mode, parse_id(&entry.id)?))
        };
        changes.push((path.as_slice(), content));
    }
    let id = match change_folder(reader, batch, Some(parse_id(base)?), changes)? {
        Some(id) => id,
        None => batch.add_tree(&[])?,
    };
    Ok(id.to_string())
}

fn parse_id(id: &str) -> Result<ObjectId> {
    ObjectId::from_hex(id.as_bytes()).context(id)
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

/// None if nothing is left in the folder.
fn change_folder(
    reader: &Reader,
    batch: &mut Batch<'_>,
    base: Option<ObjectId>,
    changes: Vec<Change<'_>>,
) -> Result<Option<ObjectId>> {
    let old = base
        .map(|id| reader.listing(id))
        .transpose()?
        .unwrap_or_default();
    let mut children: BTreeMap<&[u8], (FileMode, ObjectId)> = old
        .iter()
        .map(|(name, child)| (&name[..], *child))
        .collect();
    let old_folder = |name: &[u8]| match old.get(name) {
        Some(&(FileMode::Tree, id)) => Some(id),
        _ => None,
    };

    let mut files = Vec::new();
    let mut folders: BTreeMap<&[u8], Vec<Change<'_>>> = BTreeMap::new();
    for (path, content) in changes {
        match (path.split_once_str("/"), content) {
            (Some((folder, rest)), _) => folders.entry(folder).or_default().push((rest, content)),
            (None, Some(content)) => files.push((path, content)),
            (None, None) if old_folder(path).is_none() => drop(children.remove(path)),
            (None, None) => {}
        }
    }
    for (name, changes) in folders {
        if let Some(id) = change_folder(reader, batch, old_folder(name), changes)? {
            children.insert(name, (FileMode::Tree, id));
        } else if old_folder(name).is_some() {
            children.remove(name);
        }
    }
    children.extend(files);

    if children.is_empty() {
        return Ok(None);
    }
    batch.add_tree(&encode(children)?).map(Some)
}

fn encode(children: BTreeMap<&[u8], (FileMode, ObjectId)>) -> Result<Vec<u8>> {
    let mut tree = gix_object::Tree::empty();
    for (name, (mode, oid)) in children {
        let mode = EntryMode::try_from(u32::from(mode))
            .map_err(|_| Failure::new(format!("git has no mode {mode:o}")))?;
        tree.entries.push(gix_object::tree::Entry {
            mode,
            filename: name.into(),
            oid,
        });
    }
    tree.entries.sort();
    let mut bytes = Vec::new();
    tree.write_to(&mut bytes).context("cannot encode a tree")?;
    Ok(bytes)
}
