//! New blobs and trees, written in this process.

use super::Reader;
use super::objects::Tree;
use crate::Entry;
use gix_hash::ObjectId;
use gix_object::{Kind, Write};
use jkz_proto::names::text_to_name;
use jkz_proto::{Context, FileMode, Result};
use std::collections::BTreeMap;

/// A path below some tree, and what it is to hold. None removes it.
type Edit<'a> = (&'a [u8], Option<(FileMode, ObjectId)>);

impl Reader {
    /// Stores exactly these bytes.
    pub fn store(&self, bytes: &[u8]) -> Result<String> {
        Ok(self.write(Kind::Blob, bytes)?.to_string())
    }

    /// The tree of `base`, a commit or a tree, with these entries set. One whose mode is absent is removed.
    pub fn tree_with(&self, base: Option<&str>, entries: &[Entry]) -> Result<String> {
        let paths: Vec<Vec<u8>> = entries
            .iter()
            .map(|entry| text_to_name(&entry.path))
            .collect();
        let mut edits: Vec<Edit> = Vec::new();
        for (path, entry) in paths.iter().zip(entries) {
            edits.push((
                path,
                if entry.mode == FileMode::Absent {
                    None
                } else {
                    Some((entry.mode, parse_id(&entry.id)?))
                },
            ));
        }
        let root = match base {
            // Git reads what the libraries cannot, such as a commit that has been replaced.
            Some(base) => self.listing(parse_id(base)?).or_else(|_| {
                self.listing(parse_id(
                    &self
                        .git
                        .call(&["rev-parse", &format!("{base}^{{tree}}")])
                        .line()?,
                )?)
            })?,
            None => Default::default(),
        };
        Ok(self.write_tree(&self.edited(&root, edits)?)?.to_string())
    }

    fn edited(&self, tree: &Tree, edits: Vec<Edit>) -> Result<Tree> {
        let (mut edited, mut folders) = (tree.clone(), BTreeMap::<&[u8], Vec<Edit>>::new());
        for (path, content) in edits {
            match (path.iter().position(|&byte| byte == b'/'), content) {
                (Some(slash), _) => folders
                    .entry(&path[..slash])
                    .or_default()
                    .push((&path[slash + 1..], content)),
                (None, Some(content)) => drop(edited.insert(path.into(), content)),
                (None, None) => drop(edited.remove(path)),
            }
        }
        for (name, edits) in folders {
            let inner = match tree.get(name) {
                Some(&(FileMode::Tree, id)) => self.edited(&*self.listing(id)?, edits)?,
                _ => self.edited(&Tree::new(), edits)?,
            };
            if !inner.is_empty() {
                edited.insert(name.into(), (FileMode::Tree, self.write_tree(&inner)?));
            } else if edited
                .get(name)
                .is_some_and(|(mode, _)| *mode == FileMode::Tree)
            {
                edited.remove(name);
            }
        }
        Ok(edited)
    }

    fn write_tree(&self, tree: &Tree) -> Result<ObjectId> {
        let mut entries: Vec<_> = tree.iter().collect();
        // Git sorts a folder as if its name ended in a slash.
        entries.sort_by_cached_key(|(name, (mode, _))| {
            [
                &name[..],
                if *mode == FileMode::Tree {
                    &b"/"[..]
                } else {
                    b""
                },
            ]
            .concat()
        });
        let mut bytes = Vec::new();
        for (name, (mode, id)) in entries {
            bytes.extend([format!("{mode:o} ").as_bytes(), name, b"\0", id.as_bytes()].concat());
        }
        self.write(Kind::Tree, &bytes)
    }

    fn write(&self, kind: Kind, bytes: &[u8]) -> Result<ObjectId> {
        let (config, objects) = (self.config()?, self.objects()?);
        if config.is_shared {
            let call = self.git.call(&[
                "hash-object",
                "-w",
                "--stdin",
                "--no-filters",
                "-t",
                &kind.to_string(),
            ]);
            return parse_id(&call.input(bytes).line()?);
        }
        objects
            .write_buf(kind, bytes)
            .context("cannot write one of git's objects")
    }
}

fn parse_id(id: &str) -> Result<ObjectId> {
    ObjectId::from_hex(id.as_bytes()).context(format_args!("`{id}` is not the id of a git object"))
}
