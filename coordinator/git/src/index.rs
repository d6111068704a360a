//! Git's index, and throwaway copies of it.

use crate::objects::DURABLE;
use crate::run::join_fields;
use crate::{Call, Entry, Git};
use jkz_proto::names::text_path;
use jkz_proto::{Context, FileMode, Result};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub struct ScratchIndex<'a> {
    git: &'a Git,
    dir: tempfile::TempDir,
    /// Only an index that may become the user's needs the checksum, which is most of the cost of writing one.
    checksum: bool,
}

/// Git's trust in an index's cached stats rests on the time of its file.
fn copy_with_time(mut from: &File, mut to: &File) -> io::Result<()> {
    io::copy(&mut from, &mut to)?;
    to.set_modified(from.metadata()?.modified()?)
}

impl Git {
    /// A copy of the real index.
    pub fn copy_index(&self) -> Result<ScratchIndex<'_>> {
        self.copy_index_at(&self.dirs.own.join("index"))
    }

    pub(crate) fn copy_index_at(&self, file: &Path) -> Result<ScratchIndex<'_>> {
        let index = ScratchIndex {
            git: self,
            dir: self.scratch_dir()?,
            checksum: true,
        };
        let copy = || copy_with_time(&File::open(file)?, &File::create(index.file())?);
        match copy() {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(cause).context("cannot copy git's index")
            }
            _ => Ok(index),
        }
    }

    /// The blob that `git add` would make of these bytes at `path`. Git converts no file that the index has with CRLF.
    pub fn store_as_added(&self, path: &str, bytes: &[u8]) -> Result<String> {
        let (index, folder) = (self.copy_index()?, self.scratch_dir()?);
        for name in Path::new(path)
            .ancestors()
            .skip(1)
            .map(|folder| folder.join(".gitattributes"))
            .chain([text_path(path)])
        {
            let content = if name == text_path(path) {
                Ok(bytes.to_vec())
            } else {
                std::fs::read(self.top.join(&name))
            };
            let Ok(content) = content else { continue };
            let file = folder.path().join(name);
            std::fs::create_dir_all(file.parent().unwrap_or(&file))
                .and_then(|()| std::fs::write(file, content))
                .context(path)?;
        }
        let add = index
            .call(&["update-index", "--add", "--replace"])
            .env("GIT_DIR", &self.dirs.own)
            .env("GIT_WORK_TREE", folder.path());
        add.dir(folder.path()).paths(&[path]).run()?;
        let added = index.entries(&[path])?.pop();
        added.map_or_else(|| self.store_as(path, bytes), |entry| Ok(entry.id))
    }

    /// Sets these entries in the real index; one whose mode is absent is removed.
    pub fn stage(&self, entries: &[Entry]) -> Result<()> {
        self.update_index(self.call(&["update-index"]), entries)
    }

    fn update_index(&self, call: Call, entries: &[Entry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let (gone, there): (Vec<&Entry>, Vec<&Entry>) = entries
            .iter()
            .partition(|entry| entry.mode == FileMode::Absent);
        // A removal needs an id too, of the length that this repository uses.
        let any_id = match there.first() {
            Some(entry) => entry.id.clone(),
            None => self.make_tree(&[])?,
        };
        let removals = gone
            .iter()
            .map(|entry| format!("0 {any_id}\t{}", entry.path));
        let additions = there
            .iter()
            .map(|entry| format!("{:o} {}\t{}", entry.mode, entry.id, entry.path));
        let rows: Vec<String> = removals.chain(additions).collect();
        call.args(&["-z", "--index-info"])
            .input(join_fields(&rows))
            .run()
    }
}

impl<'a> ScratchIndex<'a> {
    pub fn file(&self) -> PathBuf {
        self.dir.path().join("index")
    }

    /// Another index with the same content. Git replaces an index whole, so a hard link will do.
    pub(crate) fn twin(&self) -> Result<ScratchIndex<'a>> {
        let twin = Self {
            git: self.git,
            dir: self.git.scratch_dir()?,
            checksum: false,
        };
        if self.file().exists() && fs::hard_link(self.file(), twin.file()).is_err() {
            fs::copy(self.file(), twin.file()).context("cannot copy git's index")?;
        }
        Ok(twin)
    }

    pub fn call(&self, args: &[&str]) -> Call {
        self.call_with(&[], args)
    }

    fn call_with(&self, settings: &[&str], args: &[&str]) -> Call {
        let speed: &[&str] = if self.checksum {
            &[]
        } else {
            &["index.skipHash=true"]
        };
        self.git
            .call_with(
                &[&["core.splitIndex=false"], speed, settings].concat(),
                args,
            )
            .env("GIT_INDEX_FILE", self.file())
    }

    /// Has git write it again as one file, with an entry for every path.
    pub(crate) fn rewrite_plainly(&self) -> Result<()> {
        self.call_with(
            &["index.sparse=false"],
            &["update-index", "--force-write-index"],
        )
        .run()
    }

    /// Sets these entries; one whose mode is absent is removed.
    pub fn update(&self, entries: &[Entry]) -> Result<()> {
        self.git.update_index(self.call(&["update-index"]), entries)
    }

    pub fn write_tree(&self) -> Result<String> {
        self.call_with(&DURABLE, &["write-tree"]).line()
    }

    /// The entries at these paths, or all of them if none is given.
    pub fn entries(&self, paths: &[&str]) -> Result<Vec<Entry>> {
        let parse = |row: &String| {
            let (facts, path) = row.split_once('\t')?;
            let [mode, id, "0"] = facts.split(' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Entry {
                path: path.to_owned(),
                mode: FileMode::from_octal(mode),
                id: id.to_owned(),
            })
        };
        Ok(self
            .call(&["ls-files", "-s", "-z"])
            .paths(paths)
            .fields()?
            .iter()
            .filter_map(parse)
            .collect())
    }
}
