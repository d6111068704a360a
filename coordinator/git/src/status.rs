//! `git status`, read without taking the index's lock.

use crate::run::{join_fields, split_fields};
use crate::{Call, Git, Head};
use jkz_proto::{CommitId, Result};
use jkz_system::rebuilt::{self, Folder};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default)]
pub struct Status {
    pub head: Head,
    pub dirty: Vec<Dirty>,
    /// Filled only for a capture. A folder ends in a slash.
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Dirty {
    pub path: String,
    /// The two columns of `git status --short`.
    pub code: String,
    pub unmerged: bool,
}

impl Dirty {
    pub fn is_untracked(&self) -> bool {
        self.code == "??"
    }

    pub fn is_staged(&self) -> bool {
        !self.code.starts_with([' ', '?'])
    }

    /// Whether the file on disk may differ from the index.
    pub fn differs_on_disk(&self) -> bool {
        !self.code.ends_with(' ')
    }
}

impl Git {
    /// A sandbox keeps a command from making certain hidden files by putting empty, read-only ones in their place.
    pub fn is_placeholder(&self, path: &str) -> bool {
        let is_blank = |found: std::fs::Metadata| {
            found.is_file() && found.len() == 0 && found.permissions().readonly()
        };
        (path.starts_with('.') || !path.contains('/') || path.contains("/."))
            && crate::disk::inspect(&self.top, path).is_some_and(is_blank)
    }

    /// The ignored files and folders that the worktree `other` does not have as they are here. Folders come last.
    pub fn ignored_only_here(&self, other: &std::path::Path) -> Vec<String> {
        let ignored = self.ignored().unwrap_or_default();
        let mut names: Vec<String> = ignored
            .iter()
            .flat_map(|name| crate::disk::lacking_in(&self.top, other, name))
            .collect();

        names.retain(|name| !jkz_system::context_file::leads_to(name));
        names.sort_by(|one, other| (one.ends_with('/'), one).cmp(&(other.ends_with('/'), other)));
        names.dedup();
        names
    }

    /// Whether a tool makes this ignored file or folder again, as it does a cache.
    pub fn is_rebuilt(&self, name: &str) -> bool {
        match name.strip_suffix('/') {
            Some(folder) => rebuilt::folder(&self.top.join(folder)) != Folder::Other,
            None => rebuilt::is_file(name.rsplit('/').next().unwrap_or(name)),
        }
    }

    /// The ignored files. A folder ends in a slash. One that merely holds nothing else is listed ahead of its files.
    pub fn ignored(&self) -> Result<Vec<String>> {
        self.call(&[
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ])
        .fields()
    }

    pub fn status(&self) -> Result<Status> {
        self.status_by(|call| call)
    }

    /// The status that git gives once `adjust` has added its options, folder or pathspecs.
    pub fn status_by(&self, adjust: impl FnOnce(Call) -> Call) -> Result<Status> {
        let options = [
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
        ];
        let call = self
            .call(&["status", "--ignore-submodules=all"])
            .args(&options);
        let mut status = Status::default();
        for row in adjust(call).fields()? {
            let Some((kind, rest)) = row.split_once(' ') else {
                continue;
            };
            let changed = |columns: usize| {
                let (code, path) = (rest.get(..2)?, rest.splitn(columns, ' ').nth(columns - 1)?);
                Some(Dirty {
                    path: path.to_owned(),
                    code: code.replace('.', " "),
                    unmerged: kind == "u",
                })
            };
            match (kind, rest.split_once(' ')) {
                ("#", Some(("branch.oid", commit))) if commit != "(initial)" => {
                    status.head.commit = CommitId::parse(commit).ok()
                }
                ("#", Some(("branch.head", name))) if name != "(detached)" => {
                    status.head.branch = Some(name.into())
                }
                ("1", _) => status.dirty.extend(changed(8)),
                ("u", _) => status.dirty.extend(changed(10)),
                ("?", _) if self.is_placeholder(rest) => {}
                ("?", _) => status.dirty.push(Dirty {
                    path: rest.to_owned(),
                    code: "??".into(),
                    unmerged: false,
                }),
                ("!", _) => status.ignored.push(rest.to_owned()),
                _ => {}
            }
        }
        Ok(status)
    }

    pub fn is_ignored(&self, path: &str) -> bool {
        self.ignored_of(&[path.to_owned()].into())
            .is_ok_and(|ignored| !ignored.is_empty())
    }

    /// Those of `paths` that git ignores. A tracked file never is.
    pub fn ignored_of(&self, paths: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        if paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        // The prefix keeps a leading colon from being read as pathspec magic.
        let asked: Vec<String> = paths.iter().map(|path| format!("./{path}")).collect();
        let output = self
            .call(&["check-ignore", "-z", "--stdin"])
            .input(join_fields(&asked))
            .output()?;
        Ok(split_fields(&output.stdout)
            .iter()
            .filter_map(|path| Some(path.strip_prefix("./")?.to_owned()))
            .collect())
    }

    pub fn is_tracked(&self, path: &str) -> bool {
        self.call(&["ls-files", "--error-unmatch"])
            .paths(&[path])
            .succeeds()
    }
}
