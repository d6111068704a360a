//! Where HEAD points, and which worktrees and branches there are.

use crate::Git;
use jkz_proto::Result;
use std::fs;
use std::io::{Read, Seek, SeekFrom};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// None when detached.
    pub branch: Option<String>,
    /// None before the first commit.
    pub commit: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Worktree {
    pub path: String,
    pub head: Head,
    /// The reason that it is locked with.
    pub lock: Option<String>,
}

impl Worktree {
    /// The lock reason that marks the scratch worktrees of `jkz check`.
    pub const SCRATCH: &str = "scratch worktree of jkz check";
}

impl Git {
    /// Reads git's files, and runs git only for a repository that keeps its refs another way.
    pub fn head(&self) -> Head {
        let text = fs::read_to_string(self.dirs.own.join("HEAD")).unwrap_or_default();
        let Some(name) = text.trim().strip_prefix("ref: ") else {
            return Head { branch: None, commit: Some(text.trim().to_owned()).filter(|commit| !commit.is_empty()) };
        };
        let loose = fs::read_to_string(self.dirs.common.join(name)).ok().map(|commit| commit.trim().to_owned());
        if name == "refs/heads/.invalid" || loose.as_ref().is_some_and(|commit| commit.starts_with("ref:")) {
            let branch = self.call(&["symbolic-ref", "-q", "--short", "HEAD"]).line().ok();
            return Head { branch, commit: self.commit_of("HEAD") };
        }
        let packed = || {
            let refs = fs::read_to_string(self.dirs.common.join("packed-refs")).ok()?;
            refs.lines().find_map(|row| Some(row.strip_suffix(name)?.strip_suffix(' ')?.to_owned()))
        };
        Head { branch: Some(name.trim_start_matches("refs/heads/").to_owned()), commit: loose.or_else(packed) }
    }

    /// The commits that HEAD has been at since its reflog was `length` bytes long, and that log's length now.
    pub fn visited_since(&self, length: u64) -> (Vec<String>, u64) {
        let read = || -> std::io::Result<(Vec<String>, u64)> {
            let (mut log, mut rest) = (fs::File::open(self.dirs.own.join("logs/HEAD"))?, Vec::new());
            let now = log.metadata()?.len();
            log.seek(SeekFrom::Start(length.min(now)))?;
            log.read_to_end(&mut rest)?;
            let rows = String::from_utf8_lossy(&rest);
            let commits = rows
                .lines()
                .filter_map(|row| row.split(' ').nth(1))
                .filter(|id| id.len() >= 40 && jkz_proto::text::is_hex(id));
            Ok((commits.map(str::to_owned).collect(), now))
        };
        read().unwrap_or_default()
    }

    /// The commit that `revision` names, if this repository has it.
    pub fn commit_of(&self, revision: &str) -> Option<String> {
        self.call(&["rev-parse", "-q", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).line().ok()
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        self.call(&["merge-base", "--is-ancestor", older, newer]).succeeds()
    }

    /// The worktrees that exist and that people work in, the main one first.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let mut all = self.all_worktrees()?;
        all.retain(|found| found.lock.as_deref() != Some(Worktree::SCRATCH) && Self::at(&found.path).is_some());
        Ok(all)
    }

    fn all_worktrees(&self) -> Result<Vec<Worktree>> {
        let mut all: Vec<Worktree> = Vec::new();
        for row in self.call(&["worktree", "list", "--porcelain", "-z"]).fields()? {
            match (row.split_once(' ').unwrap_or((&row, "")), all.last_mut()) {
                (("worktree", path), _) => {
                    let path = jkz_proto::files::resolve(&jkz_proto::files::text_path(path));
                    // Git names a submodule's main worktree by its git directory.
                    let path = if path == self.dirs.own { &self.top } else { &path };
                    all.push(Worktree { path: jkz_proto::files::path_text(path), ..Worktree::default() });
                }
                (("HEAD", commit), Some(last)) if commit.bytes().any(|digit| digit != b'0') => {
                    last.head.commit = Some(commit.to_owned());
                }
                (("branch", name), Some(last)) => {
                    last.head.branch = Some(name.trim_start_matches("refs/heads/").into())
                }
                (("locked", reason), Some(last)) => last.lock = Some(reason.to_owned()),
                _ => {}
            }
        }
        Ok(all)
    }

    /// The remote's default branch as last fetched, or else the local one.
    pub fn default_branch(&self) -> Option<String> {
        let mut remotes = self.call(&["remote"]).lines().unwrap_or_default();
        remotes.sort_by_key(|remote| remote != "origin");
        let mut names: Vec<String> = self.config(&["init.defaultBranch"]).into_iter().collect();
        names.extend(["main", "master", "trunk"].map(String::from));
        let mut choices = Vec::new();
        if let Some(remote) = remotes.first() {
            choices
                .extend(self.call(&["symbolic-ref", "-q", "--short", &format!("refs/remotes/{remote}/HEAD")]).line());
            choices.extend(names.iter().map(|name| format!("{remote}/{name}")));
        }
        choices.extend(names);
        choices.extend(self.worktrees().ok().and_then(|all| all.into_iter().next()?.head.branch));
        choices.into_iter().find(|name| self.commit_of(name).is_some())
    }

    /// The operation that git is in the middle of.
    pub fn operation(&self) -> Option<&'static str> {
        let marks = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        marks.into_iter().find(|(file, _)| self.dirs.own.join(file).exists()).map(|(_, name)| name)
    }

    /// The commits of the stash, newest first.
    pub fn stashes(&self) -> Vec<String> {
        self.call(&["rev-list", "-g", "refs/stash", "--"]).lines().unwrap_or_default()
    }
}
