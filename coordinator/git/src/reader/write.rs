//! New blobs and trees, written in this process.

use super::Reader;
use super::objects::{Objects, root_tree};
use crate::Entry;
use bstr::ByteSlice;
use gix_hash::ObjectId;
use gix_object::tree::{Editor, EntryKind};
use gix_object::{Exists, Kind, Tree, Write, WriteTo};
use jkz_proto::names::text_to_name;
use jkz_proto::{Context, Failure, FileMode, Result};
use std::fs::File;
use std::io::ErrorKind;
use std::time::SystemTime;

impl Reader {
    /// Stores exactly these bytes, unless git has them already.
    pub fn store(&self, bytes: &[u8]) -> Result<String> {
        Ok(self.write(Kind::Blob, bytes)?.to_string())
    }

    /// The tree of `base`, a commit or a tree, with these entries set. A file whose mode is absent is removed.
    pub fn tree_with(&self, base: Option<&str>, entries: &[Entry]) -> Result<String> {
        self.edit_tree(base, entries, |tree| self.write(Kind::Tree, tree))
    }

    /// Like [`Self::tree_with`], but hands each new tree to `store`.
    pub(crate) fn edit_tree(
        &self,
        base: Option<&str>,
        entries: &[Entry],
        mut store: impl FnMut(&[u8]) -> Result<ObjectId>,
    ) -> Result<String> {
        let objects = self.objects()?;
        let root = match base {
            Some(base) => self.tree_to_edit(&objects, base)?,
            None => Tree::empty(),
        };
        let mut editor = Editor::new(root, &objects, self.hash()?);
        for entry in entries {
            apply(&mut editor, entry)?;
        }
        let id = editor.write(|tree| {
            let mut bytes = Vec::new();
            tree.write_to(&mut bytes).context("cannot encode a tree")?;
            store(&bytes)
        })?;
        Ok(id.to_string())
    }

    fn tree_to_edit(&self, objects: &Objects, base: &str) -> Result<Tree> {
        if let Some(tree) = root_tree(&self.git, objects, parse_id(base)?) {
            return Ok(tree);
        }
        // Git reads what the libraries cannot, such as a commit that has been replaced.
        let id = self
            .git
            .call(&["rev-parse", &format!("{base}^{{tree}}")])
            .line()?;
        root_tree(&self.git, objects, parse_id(&id)?)
            .ok_or_else(|| Failure::new(format!("cannot read the tree {id}")))
    }

    fn write(&self, kind: Kind, bytes: &[u8]) -> Result<ObjectId> {
        const FAILED: &str = "cannot write one of git's objects";
        let (config, objects) = (self.config()?, self.objects()?);
        let id = gix_object::compute_hash(config.hash, kind, bytes).context(FAILED)?;
        if self.reuse(&objects, id) {
            return Ok(id);
        }
        if config.is_shared {
            let kind = kind.to_string();
            let args = ["hash-object", "-w", "--stdin", "--no-filters", "-t", &kind];
            return parse_id(&self.git.call(&args).input(bytes).line()?);
        }
        objects
            .write_buf_with_known_id(kind, bytes, id)
            .context(FAILED)
    }

    /// Whether the object is stored already. A loose one gets a new time, so that `git gc` does not prune it as old
    /// before a ref reaches it.
    fn reuse(&self, objects: &Objects, id: ObjectId) -> bool {
        let hex = id.to_string();
        let folder = self.git.dirs.common.join("objects").join(&hex[..2]);
        match File::open(folder.join(&hex[2..])) {
            // A crash can leave the file empty.
            Ok(loose) => {
                loose.metadata().is_ok_and(|found| found.len() > 0)
                    && loose.set_modified(SystemTime::now()).is_ok()
            }
            Err(cause) => cause.kind() == ErrorKind::NotFound && objects.exists(&id),
        }
    }
}

fn apply(editor: &mut Editor<'_>, entry: &Entry) -> Result<()> {
    let path = text_to_name(&entry.path);
    let names = path.split_str("/").map(ByteSlice::as_bstr);
    let edited = match kind_of(entry.mode) {
        Some(kind) => editor.upsert(names, kind, parse_id(&entry.id)?),
        // A folder may have taken the file's place.
        None => editor.remove_if_leaf(names),
    };
    edited.map(drop).context(&entry.path)
}

fn kind_of(mode: FileMode) -> Option<EntryKind> {
    match mode {
        FileMode::Absent => None,
        FileMode::File => Some(EntryKind::Blob),
        FileMode::Executable => Some(EntryKind::BlobExecutable),
        FileMode::Link => Some(EntryKind::Link),
        FileMode::Submodule => Some(EntryKind::Commit),
        FileMode::Tree => Some(EntryKind::Tree),
    }
}

fn parse_id(id: &str) -> Result<ObjectId> {
    ObjectId::from_hex(id.as_bytes()).context(format_args!("`{id}` is not the id of a git object"))
}
