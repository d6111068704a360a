//! Blobs and trees, read from git's packs and loose objects.

use super::{Reader, lock};
use crate::{Entry, Git};
use gix_hash::ObjectId;
use gix_object::{CommitRefIter, Find, Kind, TreeRef, TreeRefIter};
use gix_odb::{Header, Store};
use jkz_proto::names::text_to_name;
use jkz_proto::{Context, Failure, FileMode, Result};
use std::collections::HashMap;
use std::sync::Arc;

/// About 2 MiB of decoded trees.
const MOST_TREE_ENTRIES: usize = 20_000;
/// Zlib packs no more bytes into one.
const BEST_COMPRESSION: u64 = 1032;

pub(super) type Objects = gix_odb::store::Handle<Arc<Store>>;

/// A tree's modes and ids, by name.
pub(super) type Tree = HashMap<Box<[u8]>, (FileMode, ObjectId)>;

/// Decoded trees by their id, or by that of their commit.
#[derive(Default)]
pub(super) struct Trees {
    by_id: HashMap<ObjectId, Arc<Tree>>,
    entries: usize,
}

impl Trees {
    fn keep(&mut self, id: ObjectId, tree: Arc<Tree>) {
        if self.entries > MOST_TREE_ENTRIES {
            *self = Self::default();
        }
        // One folder may be larger than the limit, and must not push out the trees that lead to it.
        self.entries += (tree.len() + 1).min(MOST_TREE_ENTRIES / 4);
        self.by_id.insert(id, tree);
    }
}

/// The libraries cannot read it, so git must be asked.
struct Unreadable;

impl Reader {
    /// What `commit` has at `path`. None for a folder, a submodule or nothing.
    pub fn entry(&self, commit: &str, path: &str) -> Result<Option<Entry>> {
        self.read_entry(commit, path).or_else(|Unreadable| {
            let listed = self.git.entries(commit, &[path])?;
            Ok(listed
                .into_iter()
                .map(|(entry, _)| entry)
                .find(|entry| entry.path == path))
        })
    }

    /// Whether the blob has more than `limit` bytes, without reading it whole.
    pub fn is_larger(&self, id: &str, limit: u64) -> Result<bool> {
        let loose = id
            .split_at_checked(2)
            .map(|(first, rest)| self.git.dirs.common.join("objects").join(first).join(rest));
        if loose
            .and_then(|file| file.metadata().ok())
            .is_some_and(|file| file.len() <= limit / BEST_COMPRESSION)
        {
            return Ok(false);
        }
        let read = || {
            size_of(
                &self.objects().ok()?,
                ObjectId::from_hex(id.as_bytes()).ok()?,
            )
        };
        let size = match read() {
            Some(size) => size,
            None => self
                .git
                .call(&["cat-file", "-s", id])
                .line()?
                .parse()
                .context("cannot read a blob's size")?,
        };
        Ok(size > limit)
    }

    pub fn blob(&self, id: &str) -> Result<Vec<u8>> {
        let read = || {
            read_object(
                &self.objects().ok()?,
                ObjectId::from_hex(id.as_bytes()).ok()?,
            )
        };
        match read() {
            Some((Kind::Blob, bytes)) => Ok(bytes),
            _ => self.git.blob(id),
        }
    }

    pub(super) fn listing(&self, tree: ObjectId) -> Result<Arc<Tree>> {
        self.tree(&self.objects()?, tree)
            .ok_or_else(|| Failure::new(format!("cannot read the tree {tree}")))
    }

    pub(super) fn objects(&self) -> Result<Objects> {
        let store = self.store.get((), |sources| {
            let folder = self.git.dirs.common.join("objects");
            // The store finds new packs by itself, but it has only so many slots, and keeps deleted packs mapped.
            sources.add(&folder.join("pack"));
            sources.add(&folder.join("info/alternates"));
            let options = gix_odb::store::init::Options {
                current_dir: Some(self.git.top.clone()),
                ..Default::default()
            };
            let store = Store::at_opts(
                folder,
                self.config()?.hash,
                &mut std::iter::empty(),
                options,
            );
            store.map(Arc::new).context("cannot open git's objects")
        })?;
        Ok(store.to_handle_arc())
    }

    fn read_entry(
        &self,
        commit: &str,
        path: &str,
    ) -> std::result::Result<Option<Entry>, Unreadable> {
        let objects = self.objects().map_err(|_| Unreadable)?;
        let mut id = ObjectId::from_hex(commit.as_bytes()).map_err(|_| Unreadable)?;
        let mut mode = FileMode::Tree;
        for name in text_to_name(path).split(|&byte| byte == b'/') {
            if mode != FileMode::Tree {
                return Ok(None);
            }
            let tree = self.tree(&objects, id).ok_or(Unreadable)?;
            let Some(&(child_mode, child_id)) = tree.get(name) else {
                return Ok(None);
            };
            mode = child_mode;
            id = child_id;
        }
        if matches!(mode, FileMode::Tree | FileMode::Submodule) {
            return Ok(None);
        }
        Ok(Some(Entry {
            path: path.to_owned(),
            mode,
            id: id.to_string(),
        }))
    }

    /// The tree with this id, or that of the commit with it.
    fn tree(&self, objects: &Objects, id: ObjectId) -> Option<Arc<Tree>> {
        if let Some(tree) = lock(&self.trees).by_id.get(&id) {
            return Some(tree.clone());
        }
        let tree = match read_object(objects, id)? {
            (Kind::Tree, bytes) => Arc::new(decode_tree(&bytes, id.kind())?),
            (Kind::Commit, bytes) => self.tree(objects, tree_of_commit(&self.git, id, &bytes)?)?,
            _ => return None,
        };
        lock(&self.trees).keep(id, tree.clone());
        Some(tree)
    }
}

/// The tree with this id, or that of the commit with it, in the form that the editor takes.
pub(super) fn root_tree(git: &Git, objects: &Objects, id: ObjectId) -> Option<gix_object::Tree> {
    match read_object(objects, id)? {
        (Kind::Tree, bytes) => Some(TreeRef::from_bytes(&bytes, id.kind()).ok()?.into()),
        (Kind::Commit, bytes) => root_tree(git, objects, tree_of_commit(git, id, &bytes)?),
        _ => None,
    }
}

/// None for a commit that has been replaced.
fn tree_of_commit(git: &Git, id: ObjectId, bytes: &[u8]) -> Option<ObjectId> {
    if git.is_replaced(&id.to_string()) {
        return None;
    }
    CommitRefIter::from_bytes(bytes, id.kind()).tree_id().ok()
}

fn is_of_store(objects: &Objects, id: ObjectId) -> bool {
    id.kind() == objects.store_ref().object_hash()
}

fn size_of(objects: &Objects, id: ObjectId) -> Option<u64> {
    Some(objects.try_header(&id).ok()??.size())
}

fn read_object(objects: &Objects, id: ObjectId) -> Option<(Kind, Vec<u8>)> {
    if !is_of_store(objects, id) {
        return None;
    }
    // Git has the empty tree without storing it.
    if id.is_empty_tree() {
        return Some((Kind::Tree, Vec::new()));
    }
    let mut buffer = Vec::new();
    let object = objects.try_find(&id, &mut buffer).ok()??;
    let (kind, length) = (object.kind, object.data.len());
    // The object fills the start of the buffer; resolving deltas takes more room than that.
    buffer.truncate(length);
    buffer.shrink_to_fit();
    Some((kind, buffer))
}

fn decode_tree(bytes: &[u8], hash: gix_hash::Kind) -> Option<Tree> {
    let mut tree = Tree::new();
    for entry in TreeRefIter::from_bytes(bytes, hash) {
        let entry = entry.ok()?;
        tree.insert(
            entry.filename.to_vec().into(),
            (
                FileMode::from_bits(entry.mode.kind() as u32),
                entry.oid.to_owned(),
            ),
        );
    }
    Some(tree)
}
