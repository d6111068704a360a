//! Turning a worktree's files into a tree, without touching its index.

mod batch;
mod sizes;
mod to_rehash;
mod tree;

use crate::run::LONG_DEADLINE;
use crate::{Entry, Git, Reader, ScratchIndex, Status, disk};
use batch::Batch;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::names::text_path;
use jkz_proto::{Context, FileMode, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;
use to_rehash::FilesToRehash;

/// A file that vanishes between the listing and the hashing fails an attempt.
const ATTEMPTS: usize = 3;

/// Git reads a larger file itself, so that it is never in this process's memory.
const MOST_BATCHED_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Byte for byte as on disk.
    Raw,
    /// As `git add` would store them.
    Committed,
}

#[derive(Clone, Debug)]
pub struct Capture {
    pub status: Status,
    pub work: String,
    pub staged: String,
    pub left_out: Vec<String>,
    /// The files that stand in `work` as git stores them, since a filter makes their content.
    pub filtered: Vec<String>,
    /// The size of the files that had to be hashed.
    pub bytes: u64,
}

/// Paths to read from disk, each with whether git tracks it.
type Wanted<'a> = BTreeMap<&'a str, bool>;

/// What was found on disk.
#[derive(Default)]
struct Hashed {
    entries: Vec<Entry>,
    left_out: Vec<String>,
    through_filters: Vec<String>,
    bytes: u64,
}

impl Git {
    /// Captures every file that git does not ignore, and those in `also` even if it does.
    pub fn capture(&self, form: Form, also: &[String]) -> Result<Capture> {
        let start = Instant::now();
        for _ in 1..ATTEMPTS {
            let capture = self.capture_once(form, also);
            // A git that has hung once is not waited for again.
            if capture.is_ok() || start.elapsed() >= LONG_DEADLINE {
                return capture;
            }
        }
        self.capture_once(form, also)
    }

    fn capture_once(&self, form: Form, also: &[String]) -> Result<Capture> {
        let reader = Reader::new(self.clone());
        let index = self.copy_index()?;
        let staged_index = index.twin()?;
        let (status, (staged, to_rehash)) = std::thread::scope(|scope| {
            let beside = scope.spawn(|| {
                let to_rehash = match form {
                    Form::Raw => FilesToRehash::find(&reader, &index),
                    Form::Committed => Ok(FilesToRehash::default()),
                };
                (staged_index.write_tree(), to_rehash)
            });
            let status = self.status_by(|call| {
                call.env("GIT_INDEX_FILE", index.file())
                    .args(&["--ignored=matching"])
            });
            (
                status,
                beside.join().expect("the thread returns its errors"),
            )
        });
        let status = status?;
        let FilesToRehash {
            paths,
            mut filtered,
        } = to_rehash?;

        let mut wanted: Wanted<'_> = also
            .iter()
            .chain(&paths)
            .map(|path| (path.as_str(), true))
            .collect();
        for dirty in status.dirty.iter().filter(|dirty| dirty.differs_on_disk()) {
            *wanted.entry(&dirty.path).or_default() |= !dirty.is_untracked();
        }
        filtered.retain(|path| !wanted.contains_key(path.as_str()));
        let mut batch = Batch::new(self, reader.hash()?);
        let Hashed {
            entries,
            left_out,
            through_filters,
            bytes,
        } = self.hash(&reader, &wanted, form, &mut batch)?;
        filtered.extend(through_filters);

        // Git writes no tree of an index with conflicts, so those files count as staged the way they are on disk.
        let staged = staged
            .or_else(|_| tree_by_git(&staged_index, &mut batch, &unmerged(&status, &entries)))?;
        let work = if entries.is_empty() {
            staged.clone()
        } else {
            match tree::with_entries(&reader, &mut batch, &staged, &entries) {
                Ok(work) => work,
                Err(_) => tree_by_git(&staged_index, &mut batch, &entries)?,
            }
        };
        batch.store()?;
        Ok(Capture {
            work,
            staged,
            left_out,
            filtered,
            bytes,
            status,
        })
    }

    fn hash(
        &self,
        reader: &Reader,
        wanted: &Wanted<'_>,
        form: Form,
        batch: &mut Batch<'_>,
    ) -> Result<Hashed> {
        let mut hashed = Hashed::default();
        let mut for_git = Vec::new();
        for (&path, &tracked) in wanted {
            let found = disk::inspect(&self.top, path);
            let mode = disk::mode_of(found.as_ref());
            let size = found.map_or(0, |found| found.len());
            let entry = Entry {
                path: path.to_owned(),
                mode,
                id: String::new(),
            };
            let is_file = matches!(mode, FileMode::File | FileMode::Executable);
            let is_too_large = !tracked && size > FILE_BYTES;
            let is_unreadable = || std::fs::File::open(self.top.join(text_path(path))).is_err();
            // Git lists a nested repository as a folder.
            if path.ends_with('/') || (is_file && (is_too_large || is_unreadable())) {
                hashed.left_out.push(entry.path);
                continue;
            }
            if is_file {
                hashed.bytes += size;
            }
            if mode == FileMode::Absent {
                hashed.entries.push(entry);
            } else if is_file && form == Form::Raw && reader.has_filter(path)? {
                let stored = match disk::read(&self.top, path, mode, FILE_BYTES) {
                    Ok(content) if size <= FILE_BYTES => reader.store_for(path, &content),
                    _ => self
                        .store_files(&[path], false)
                        .map(|ids| (ids.concat(), true)),
                };
                match stored {
                    Ok((id, is_filtered)) => {
                        hashed
                            .through_filters
                            .extend(is_filtered.then(|| entry.path.clone()));
                        hashed.entries.push(Entry { id, ..entry });
                    }
                    // Its filter is missing or locked.
                    Err(_) => hashed.left_out.push(entry.path),
                }
            } else if is_file && (form == Form::Committed || size > MOST_BATCHED_BYTES) {
                for_git.push(entry);
            } else {
                let content = disk::read(&self.top, path, mode, FILE_BYTES).context(path)?;
                hashed.entries.push(Entry {
                    id: batch.add_blob(&content)?.to_string(),
                    ..entry
                });
            }
        }
        let paths: Vec<&str> = for_git.iter().map(|entry| entry.path.as_str()).collect();
        let ids = self.store_files(&paths, form == Form::Raw)?;
        hashed.entries.extend(
            for_git
                .into_iter()
                .zip(ids)
                .map(|(entry, id)| Entry { id, ..entry }),
        );
        Ok(hashed)
    }
}

fn unmerged(status: &Status, entries: &[Entry]) -> Vec<Entry> {
    let paths: BTreeSet<&String> = status
        .dirty
        .iter()
        .filter(|dirty| dirty.unmerged)
        .map(|dirty| &dirty.path)
        .collect();
    entries
        .iter()
        .filter(|entry| paths.contains(&entry.path))
        .cloned()
        .collect()
}

/// The tree of `index` once it has `entries`. Git refuses to write it if one of their blobs is missing.
fn tree_by_git(
    index: &ScratchIndex<'_>,
    batch: &mut Batch<'_>,
    entries: &[Entry],
) -> Result<String> {
    batch.store()?;
    index.update(entries)?;
    index.write_tree()
}
