//! Merging commits and trees, with no worktree and no index.

use crate::run::split_fields;
use crate::{Entry, Git};
use jkz_proto::{CommitId, Failure, FileMode, Result};
use std::collections::BTreeMap;

pub struct Merged {
    /// Where there are conflicts, its files have markers.
    pub tree: String,
    pub unmerged: BTreeMap<String, Unmerged>,
}

/// A conflicting path's base, our side and their side.
pub type Unmerged = [Option<Entry>; 3];

impl Git {
    /// A commit that no ref names and that is the same whenever its tree and parent are.
    pub fn probe_commit(&self, tree: &str, parent: Option<&str>) -> Result<CommitId> {
        let mut call = self.call(&[
            "commit-tree",
            "--no-gpg-sign",
            "-m",
            "jkz",
            &format!("{tree}^{{tree}}"),
        ]);
        if let Some(parent) = parent {
            call = call.args(&["-p", parent]);
        }
        for role in ["AUTHOR", "COMMITTER"] {
            for (field, value) in [
                ("NAME", "jkz"),
                ("EMAIL", "jkz@localhost"),
                ("DATE", "2000-01-01T00:00:00Z"),
            ] {
                call = call.env(&format!("GIT_{role}_{field}"), value);
            }
        }
        call.commit()
    }

    /// Merges two commits that have an ancestor in common.
    pub fn merge_commits(&self, ours: &str, theirs: &str) -> Result<Merged> {
        let output = self
            .call(&[
                "merge-tree",
                "--write-tree",
                "--no-messages",
                "-z",
                ours,
                theirs,
            ])
            .output()?;
        let mut fields = split_fields(&output.stdout).into_iter();
        let Some(tree) = fields.next() else {
            return Err(Failure::new(format!(
                "git cannot merge: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            )));
        };
        let mut unmerged: BTreeMap<String, Unmerged> = BTreeMap::new();
        for row in fields {
            let Some((facts, path)) = row.split_once('\t') else {
                continue;
            };
            let [mode, id, stage] = facts.split(' ').collect::<Vec<_>>()[..] else {
                continue;
            };
            let Some(side) = ["1", "2", "3"].iter().position(|known| *known == stage) else {
                continue;
            };
            unmerged.entry(path.into()).or_default()[side] = Some(Entry {
                path: path.into(),
                mode: FileMode::from_octal(mode),
                id: id.into(),
            });
        }
        Ok(Merged { tree, unmerged })
    }

    /// Makes the change from `base` to `theirs` to `ours`. Each is a tree or a commit.
    pub fn merge_trees(&self, [ours, base, theirs]: [&str; 3]) -> Result<Merged> {
        // Before git 2.40 a merge cannot be given its base, so the three get a history of their own.
        let base = self.probe_commit(base, None)?;
        self.merge_commits(
            &self.probe_commit(ours, Some(&base))?,
            &self.probe_commit(theirs, Some(&base))?,
        )
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<CommitId> {
        self.call(&["merge-base", one, other]).commit().ok()
    }

    pub fn tree_of(&self, revision: &str) -> Result<String> {
        self.call(&[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{tree}}"),
        ])
        .line()
    }

    /// Whether `into` has all the work of `commit`, be it merged, squashed or rebased.
    pub fn is_merged(&self, commit: &str, into: &str) -> bool {
        let Some(base) = self.merge_base(commit, into) else {
            return false;
        };
        let adds_nothing = || {
            let merged = self.merge_commits(into, commit).ok()?;
            Some(merged.unmerged.is_empty() && merged.tree == self.tree_of(into).ok()?)
        };
        // Later commits may have changed those lines again. Git still knows a patch that it has seen.
        let was_applied = |tip: &str| {
            let rows = self.call(&["cherry", into, tip]).lines();
            rows.is_ok_and(|rows| !rows.is_empty() && rows.iter().all(|row| row.starts_with('-')))
        };
        // `git cherry` passes over merge commits, and one may hold work of its own.
        let has_merges = || {
            self.call(&["rev-list", "--merges", "-1", commit, "--not", into, "--"])
                .line()
                .map_or(true, |found| !found.is_empty())
        };
        if *base == *commit || self.tree_of(commit).ok() == self.tree_of(&base).ok() {
            return *base == *commit;
        }
        adds_nothing() == Some(true)
            || self
                .probe_commit(commit, Some(&base))
                .is_ok_and(|squashed| was_applied(&squashed))
            || (was_applied(commit) && !has_merges())
    }

    /// The files that were renamed from one commit to another, by their old paths.
    pub fn renames(&self, from: &str, to: &str) -> Result<BTreeMap<String, String>> {
        let fields = self
            .call(&[
                "diff-tree",
                "-r",
                "-z",
                "-M",
                "--diff-filter=R",
                "--name-status",
                from,
                to,
            ])
            .fields()?;
        Ok(fields
            .chunks_exact(3)
            .map(|row| (row[1].clone(), row[2].clone()))
            .collect())
    }
}

/// How a file's `merge` attribute lets two changes to it be joined.
#[derive(Clone, Copy, PartialEq)]
pub enum Merging {
    ByLines,
    Union,
    /// It is binary, or only its own driver knows how.
    Never,
}

impl crate::Reader {
    pub fn merging(&self, path: &str) -> Result<Merging> {
        let asked = self.git().call(&["check-attr", "-z", "merge", "--", path]);
        Ok(match asked.fields()?.pop().unwrap_or_default().as_str() {
            "union" => Merging::Union,
            "unset" | "binary" => Merging::Never,
            driver if self.setting(&format!("merge.{driver}.driver"))?.is_some() => Merging::Never,
            _ => Merging::ByLines,
        })
    }
}
