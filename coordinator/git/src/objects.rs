//! Blobs, trees, and the refs that keep them from `git gc`.

use crate::Git;
use crate::run::{join_fields, split_fields};
use jkz_proto::names::{path_text, text_to_name};
use jkz_proto::{Context, FileMode, RepoPath, Result};

/// What a tree or an index holds at a path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    pub mode: FileMode,
    pub id: String,
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub old_mode: FileMode,
    pub old_id: String,
    pub new: Entry,
}

/// Git leaves loose objects and refs unsynced by default.
pub(crate) const DURABLE: [&str; 2] = [
    "core.fsync=loose-object,reference",
    "core.fsyncMethod=batch",
];

impl Git {
    /// Stores exactly these bytes.
    pub fn store(&self, bytes: &[u8]) -> Result<String> {
        self.call_with(&DURABLE, &["hash-object", "-w", "--stdin", "--no-filters"])
            .input(bytes)
            .line()
    }

    /// Stores these bytes as `git add` would if they were the file at `path`.
    pub fn store_as(&self, path: &str, bytes: &[u8]) -> Result<String> {
        self.call(&["hash-object", "-w", "--stdin", &format!("--path={path}")])
            .input(bytes)
            .line()
    }

    /// Stores regular files, as they are on disk or else as `git add` would.
    pub(crate) fn store_files(&self, paths: &[&str], raw: bool) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // Git reads this list by lines and unquotes them, so each goes in C quotes.
        let quoted = |path: &&str| {
            let escaped = path
                .replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('\n', "\\n")
                .replace('\r', "\\r");
            text_to_name(&format!("\"{escaped}\"\n"))
        };
        let filters = if raw { "--no-filters" } else { "--filters" };
        let call = self.call_with(&DURABLE, &["hash-object", "-w", "--stdin-paths", filters]);
        call.input(paths.iter().flat_map(quoted).collect::<Vec<u8>>())
            .lines()
    }

    pub fn blob(&self, id: &str) -> Result<Vec<u8>> {
        self.call(&["cat-file", "blob", id]).bytes()
    }

    /// Those of `ids` that the repository has.
    pub fn existing(&self, ids: impl IntoIterator<Item = String>) -> Result<Vec<String>> {
        let asked: String = ids.into_iter().map(|id| id + "\n").collect();
        let mut found = self
            .call(&["cat-file", "--batch-check=%(objectname)"])
            .input(asked)
            .lines()?;
        found.retain(|row| !row.ends_with(" missing"));
        Ok(found)
    }

    /// A blob as a checkout would write it at `path`.
    pub fn blob_as(&self, path: &str, id: &str) -> Result<Vec<u8>> {
        self.call(&["cat-file", "--filters", &format!("--path={path}"), id])
            .bytes()
    }

    /// Stores a list of paths as one blob; an empty list needs none.
    pub fn store_list(&self, paths: &[String]) -> Result<Option<String>> {
        if paths.is_empty() {
            return Ok(None);
        }
        self.store(&join_fields(paths)).map(Some)
    }

    pub fn list(&self, id: Option<&str>) -> Result<Vec<String>> {
        let Some(id) = id else { return Ok(Vec::new()) };
        Ok(split_fields(&self.blob(id)?))
    }

    /// What `tree` has at these paths, each with its size. Folders and submodules are passed over.
    pub fn entries(&self, tree: &str, paths: &[impl AsRef<str>]) -> Result<Vec<(Entry, u64)>> {
        let parse = |row: &String| {
            let (facts, path) = row.split_once('\t')?;
            let [mode, "blob", id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            Some((
                Entry {
                    path: path.to_owned(),
                    mode: FileMode::from_octal(mode),
                    id: id.to_owned(),
                },
                size.parse().ok()?,
            ))
        };
        let mut found = Vec::new();
        for some in paths.chunks(500) {
            found.extend(
                self.call(&["ls-tree", "-z", "-l", tree])
                    .paths(some)
                    .fields()?
                    .iter()
                    .filter_map(parse),
            );
        }
        Ok(found)
    }

    /// What must change to turn tree `from` into tree `to`.
    pub fn differences(&self, from: &str, to: &str) -> Result<Vec<Difference>> {
        let fields = self
            .call(&[
                "diff-tree",
                "-r",
                "-z",
                "--no-renames",
                "--no-abbrev",
                from,
                to,
            ])
            .fields()?;
        let parse = |pair: &[String]| {
            let [old, new, old_id, id, _] =
                pair[0].strip_prefix(':')?.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some(Difference {
                old_mode: FileMode::from_octal(old),
                old_id: old_id.into(),
                new: Entry {
                    path: pair[1].clone(),
                    mode: FileMode::from_octal(new),
                    id: id.into(),
                },
            })
        };
        Ok(fields.chunks_exact(2).filter_map(parse).collect())
    }

    /// The patch from one tree to another.
    pub fn patch(&self, from: &str, to: &str) -> Result<String> {
        self.patch_under(&RepoPath::top(), from, to)
    }

    /// The patch as it applies in a worktree that has this repository in `folder`.
    pub fn patch_under(&self, folder: &RepoPath, from: &str, to: &str) -> Result<String> {
        let prefix = if folder.is_top() {
            String::new()
        } else {
            format!("{folder}/")
        };
        let patch = self
            .call(&[
                "diff-tree",
                "-r",
                "-p",
                "--no-color",
                "--no-ext-diff",
                &format!("--src-prefix=a/{prefix}"),
                &format!("--dst-prefix=b/{prefix}"),
                from,
                to,
            ])
            .bytes()?;
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }

    /// A tree of these entries, whose paths are plain names.
    pub fn make_tree(&self, entries: &[Entry]) -> Result<String> {
        let row = |entry: &Entry| {
            let kind = if entry.mode == FileMode::Tree {
                "tree"
            } else {
                "blob"
            };
            format!("{:06o} {kind} {}\t{}", entry.mode, entry.id, entry.path)
        };
        let rows: Vec<String> = entries.iter().map(row).collect();
        self.call_with(&DURABLE, &["mktree", "-z"])
            .input(join_fields(&rows))
            .line()
    }

    /// The tree of `commit`, or the empty one before the first commit.
    pub fn tree_or_empty(&self, commit: Option<&str>) -> Result<String> {
        match commit {
            Some(commit) => Ok(format!("{commit}^{{tree}}")),
            None => self.make_tree(&[]),
        }
    }

    /// Merges the change from `base` to `theirs` into `ours`. The flag tells whether markers were left.
    pub fn merge_text(
        &self,
        [ours, base, theirs]: [&[u8]; 3],
        options: &[&str],
    ) -> Result<(Vec<u8>, bool)> {
        let dir = self.scratch_dir()?;
        let mut files = Vec::new();
        for (name, bytes) in [("ours", ours), ("base", base), ("theirs", theirs)] {
            let file = dir.path().join(name);
            std::fs::write(&file, bytes).context("cannot write a scratch file")?;
            files.push(path_text(&file));
        }
        let output = self
            .call(&["merge-file", "-p", "-q"])
            .args(options)
            .args(&files)
            .output()?;
        match output.status.code() {
            Some(conflicts @ 0..=127) => Ok((output.stdout, conflicts > 0)),
            _ => Err(jkz_proto::Failure::new(
                "it is a binary file, which cannot be merged",
            )),
        }
    }
}
