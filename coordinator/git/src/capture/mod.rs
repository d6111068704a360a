//! Turning a worktree's files into a tree, without touching its index.

use crate::run::join_fields;
use crate::{Entry, Git, ScratchIndex, Status, disk, mode};
use jkz_proto::files::text_path;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::{Context, Result};
use std::collections::{BTreeMap, BTreeSet};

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
    /// Unchanged files that stand in `work` as git stores them, since a filter makes their content.
    pub filtered: Vec<String>,
    /// The size of the files that had to be hashed.
    pub bytes: u64,
}

/// Tracked files whose bytes on disk `git status` does not vouch for.
#[derive(Default)]
struct Unvouched {
    paths: Vec<String>,
    filtered: Vec<String>,
}

impl Git {
    /// Captures every file that git does not ignore, and those in `also` even if it does.
    pub fn capture(&self, form: Form, also: &[String]) -> Result<Capture> {
        // A file that vanishes between the listing and the hashing fails an attempt.
        let attempt = || self.capture_once(form, also);
        attempt().or_else(|_| attempt()).or_else(|_| attempt())
    }

    fn capture_once(&self, form: Form, also: &[String]) -> Result<Capture> {
        let index = self.copy_index()?;
        let staged_index = index.twin()?;
        let (status, (staged, unvouched)) = std::thread::scope(|scope| {
            let beside = scope.spawn(|| (staged_index.write_tree(), self.unvouched(&index, form)));
            let status = self.status_by(|call| call.env("GIT_INDEX_FILE", index.file()).args(&["--ignored=matching"]));
            (status, beside.join().expect("the thread returns its errors"))
        });
        let (status, mut unvouched) = (status?, unvouched?);

        // Each path, with whether git tracks it.
        let mut wanted: BTreeMap<&str, bool> = also.iter().map(|path| (path.as_str(), true)).collect();
        wanted.extend(unvouched.paths.iter().map(|path| (path.as_str(), true)));
        let changed = status.dirty.iter().filter(|dirty| dirty.differs_on_disk());
        for dirty in changed {
            *wanted.entry(&dirty.path).or_default() |= !dirty.is_untracked();
        }
        unvouched.filtered.retain(|path| !wanted.contains_key(path.as_str()));
        let (entries, left_out, bytes) = self.hash(&wanted, form)?;

        let staged = staged.or_else(|_| {
            let unmerged: BTreeSet<&String> = status.dirty.iter().filter(|d| d.unmerged).map(|d| &d.path).collect();
            staged_index.update(&entries.iter().filter(|e| unmerged.contains(&e.path)).cloned().collect::<Vec<_>>())?;
            staged_index.write_tree()
        })?;
        staged_index.update(&entries)?;
        let work = if entries.is_empty() { staged.clone() } else { staged_index.write_tree()? };
        Ok(Capture { work, staged, left_out, filtered: unvouched.filtered, bytes, status })
    }

    /// The entries for these paths as they are on disk, the paths left out, and the bytes hashed.
    fn hash(&self, wanted: &BTreeMap<&str, bool>, form: Form) -> Result<(Vec<Entry>, Vec<String>, u64)> {
        let (mut entries, mut files, mut left_out, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (&path, &tracked) in wanted {
            let found = disk::inspect(&self.top, path);
            let (mode, size) = (disk::mode_of(found.as_ref()), found.map_or(0, |found| found.len()));
            let entry = Entry { path: path.to_owned(), mode, id: String::new() };
            let unreadable = || std::fs::File::open(self.top.join(text_path(path))).is_err();
            match mode {
                // Git lists a nested repository as a folder.
                _ if path.ends_with('/') => left_out.push(entry.path),
                mode::ABSENT => entries.push(entry),
                mode::LINK => {
                    let target = disk::read(&self.top, path, mode, FILE_BYTES).context(path)?;
                    entries.push(Entry { id: self.store(&target)?, ..entry });
                }
                _ if (!tracked && size > FILE_BYTES) || unreadable() => left_out.push(entry.path),
                _ => {
                    bytes += size;
                    files.push(entry);
                }
            }
        }
        let paths: Vec<&str> = files.iter().map(|entry| entry.path.as_str()).collect();
        let ids = self.store_files(&paths, form == Form::Raw)?;
        entries.extend(files.into_iter().zip(ids).map(|(entry, id)| Entry { id, ..entry }));
        Ok((entries, left_out, bytes))
    }

    fn unvouched(&self, index: &ScratchIndex<'_>, form: Form) -> Result<Unvouched> {
        let mut found = Unvouched::default();
        if form == Form::Committed {
            return Ok(found);
        }
        let mut has_attributes = false;
        for row in index.call(&["ls-files", "-v", "-z"]).bytes()?.split(|&byte| byte == 0).filter(|row| row.len() > 2) {
            has_attributes |= row.ends_with(b".gitattributes");
            // Lowercase is assume-unchanged. S is skip-worktree, where a missing file is not a deleted one.
            if row[0].is_ascii_lowercase() || row[0] == b'S' {
                let path = jkz_proto::files::name_to_text(&row[2..]);
                if !row[0].eq_ignore_ascii_case(&b's') || disk::inspect(&self.top, &path).is_some() {
                    found.paths.push(path);
                }
            }
        }
        if has_attributes || self.may_convert() {
            self.add_converted(index, &mut found)?;
        }
        Ok(found)
    }

    /// Whether anything but a tracked `.gitattributes` could make a checkout differ from its blobs.
    fn may_convert(&self) -> bool {
        let user_attributes =
            jkz_proto::project::user_dir("XDG_CONFIG_HOME", ".config").with_file_name("git/attributes");
        let files = [self.top.join(".gitattributes"), self.dirs.common.join("info/attributes"), user_attributes];
        let settings = || self.config(&["--get-regexp", r"^core\.(autocrlf|attributesfile)$"]);
        files.iter().any(|file| file.exists())
            || settings().is_some_and(|all| all.lines().any(|row| !row.ends_with(" false")))
    }

    /// Adds the files that git calls unchanged although their size is not their blob's.
    fn add_converted(&self, index: &ScratchIndex<'_>, found: &mut Unvouched) -> Result<()> {
        let mut entries = index.entries(&[])?;
        entries.retain(|entry| matches!(entry.mode, mode::FILE | mode::EXECUTABLE));
        let ids: String = entries.iter().flat_map(|entry| [&entry.id, "\n"]).collect();
        let sizes = self.call(&["cat-file", "--buffer", "--batch-check=%(objectsize)"]).input(ids).lines()?;
        let differs = |entry: &Entry, size: &str| {
            std::fs::symlink_metadata(self.top.join(text_path(&entry.path)))
                .is_ok_and(|disk| size.parse() != Ok(disk.len()))
        };
        let converted: Vec<&String> =
            entries.iter().zip(&sizes).filter(|(e, size)| differs(e, size)).map(|(e, _)| &e.path).collect();
        if converted.is_empty() {
            return Ok(());
        }
        let answers = self.call(&["check-attr", "-z", "--stdin", "filter"]).input(join_fields(&converted)).fields()?;
        for answer in answers.chunks_exact(3) {
            let plain = matches!(answer[2].as_str(), "unspecified" | "unset");
            if plain { &mut found.paths } else { &mut found.filtered }.push(answer[0].clone());
        }
        Ok(())
    }
}
