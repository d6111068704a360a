//! Where HEAD points, and which worktrees and branches there are.

use crate::Git;
use jkz_proto::names::{name_to_text, path_text, text_path};
use jkz_proto::{CommitId, Context, Result};
use jkz_system::files::resolve;
use std::fs;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

/// Git follows no longer a chain of symbolic refs.
const MOST_SYMBOLIC_REFS: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// None when detached.
    pub branch: Option<String>,
    /// None before the first commit.
    pub commit: Option<CommitId>,
}

#[derive(Clone, Debug, Default)]
pub struct Worktree {
    pub path: String,
    pub head: Head,
    /// The reason that it is locked with.
    pub lock: Option<String>,
}

/// A row of HEAD's reflog.
pub struct Move {
    pub commit: CommitId,
    pub seconds: i64,
    /// HEAD went there because that commit was made.
    pub is_commit: bool,
}

impl Worktree {
    /// The lock reason that marks the scratch worktrees of `jkz check`.
    pub const SCRATCH: &str = "scratch worktree of jkz check";
}

impl Git {
    /// Reads git's files, and runs git only for a repository that keeps its refs in a reftable.
    pub fn head(&self) -> Head {
        if self.has_reftable() {
            let name = self.call(&["symbolic-ref", "-q", "HEAD"]).line().ok();
            return Head {
                branch: name.as_deref().map(branch_of),
                commit: self.commit_of("HEAD"),
            };
        }
        self.head_in(&self.dirs.own)
    }

    fn has_reftable(&self) -> bool {
        self.dirs.common.join("reftable").is_dir()
    }

    /// The HEAD of the worktree whose git directory is `own`.
    fn head_in(&self, own: &Path) -> Head {
        let mut branch = None;
        let mut value = read_loose_ref(&own.join("HEAD"));
        for _ in 0..MOST_SYMBOLIC_REFS {
            let Some(name) = value
                .as_deref()
                .and_then(|value| value.strip_prefix("ref:"))
            else {
                return Head {
                    branch,
                    commit: value.and_then(|id| CommitId::try_from(id).ok()),
                };
            };
            branch = Some(branch_of(name.trim()));
            value = self.read_ref(name.trim());
        }
        Head {
            branch,
            commit: None,
        }
    }

    /// An id, or `ref:` and the name of another ref.
    fn read_ref(&self, name: &str) -> Option<String> {
        read_loose_ref(&self.dirs.common.join(text_path(name))).or_else(|| {
            let packed = BufReader::new(File::open(self.dirs.common.join("packed-refs")).ok()?);
            let ending = jkz_proto::names::text_to_name(&format!(" {name}"));
            let mut rows = packed.split(b'\n').map_while(std::io::Result::ok);
            rows.find_map(|row| row.strip_suffix(&ending[..]).map(name_to_text))
        })
    }

    /// Whether `git replace` has put another commit in this one's place.
    pub(crate) fn is_replaced(&self, commit: &str) -> bool {
        let name = format!("refs/replace/{commit}");
        if self.has_reftable() {
            self.commit_of(&name).is_some()
        } else {
            self.read_ref(&name).is_some()
        }
    }

    /// The commits that HEAD has been at since its reflog was `length` bytes long.
    pub fn visited_since(&self, length: u64) -> Vec<CommitId> {
        logged_commits(&self.reflog_from(length).unwrap_or_default())
    }

    /// The last moves of HEAD, newest first. There are none where git keeps no reflog in a file.
    pub fn last_moves(&self) -> Vec<Move> {
        const READ_BYTES: u64 = 8 << 10;
        let length = fs::metadata(self.dirs.own.join("logs/HEAD")).map_or(0, |log| log.len());
        let parse = |row: &str| {
            let (facts, message) = row.split_once('\t')?;
            let (commit, seconds) = (
                CommitId::parse(facts.split(' ').nth(1)?).ok()?,
                facts.rsplit(' ').nth(1)?.parse().ok()?,
            );
            Some(Move {
                commit,
                seconds,
                is_commit: message.starts_with("commit"),
            })
        };
        let log = self
            .reflog_from(length.saturating_sub(READ_BYTES))
            .unwrap_or_default();
        String::from_utf8_lossy(&log)
            .lines()
            .rev()
            .filter_map(parse)
            .collect()
    }

    fn reflog_from(&self, offset: u64) -> std::io::Result<Vec<u8>> {
        let mut log = File::open(self.dirs.own.join("logs/HEAD"))?;
        log.seek(SeekFrom::Start(offset))?;
        let mut rest = Vec::new();
        log.read_to_end(&mut rest)?;
        Ok(rest)
    }

    /// Whether `word` names a commit. Git is asked only if the word could be an id or an expression, or about a reftable.
    pub fn is_revision(&self, word: &str) -> bool {
        let could_be_id = word.len() >= 4 && jkz_proto::text::is_hex(word);
        if could_be_id
            || word.contains(['@', '^', '~', ':'])
            || word.ends_with("HEAD")
            || self.has_reftable()
        {
            return self.commit_of(word).is_some();
        }
        let is_ref_name = !word
            .split('/')
            .any(|part| part.is_empty() || part.starts_with('.'));
        let places = ["refs/", "refs/tags/", "refs/heads/", "refs/remotes/"];
        is_ref_name
            && places
                .iter()
                .any(|place| self.read_ref(&format!("{place}{word}")).is_some())
    }

    /// The commit that `revision` names, if this repository has it.
    pub fn commit_of(&self, revision: &str) -> Option<CommitId> {
        self.call(&[
            "rev-parse",
            "-q",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
        .commit()
        .ok()
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        self.call(&["merge-base", "--is-ancestor", older, newer])
            .succeeds()
    }

    /// The worktrees that exist and that people work in, the main one first.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let mut all = if self.has_reftable() {
            self.list_worktrees()?
        } else {
            self.read_worktrees()
        };
        all.retain(|found| {
            found.lock.as_deref() != Some(Worktree::SCRATCH) && Self::at(&found.path).is_some()
        });
        Ok(all)
    }

    fn read_worktrees(&self) -> Vec<Worktree> {
        let common = &self.dirs.common;
        let head = if is_bare(self) {
            Head::default()
        } else {
            self.head_in(common)
        };
        let mut all = vec![Worktree {
            path: self.worktree_path(without_dot_git(common)),
            head,
            lock: None,
        }];
        for linked in fs::read_dir(common.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten()
        {
            let own = linked.path();
            let Some(dot_git) = read_trimmed(&own.join("gitdir")) else {
                continue;
            };
            let path = self.worktree_path(without_dot_git(&own.join(text_path(&dot_git))));
            all.push(Worktree {
                path,
                head: self.head_in(&own),
                lock: read_trimmed(&own.join("locked")),
            });
        }
        all[1..].sort_by(|one, other| one.path.cmp(&other.path));
        all
    }

    fn list_worktrees(&self) -> Result<Vec<Worktree>> {
        let mut all: Vec<Worktree> = Vec::new();
        for row in self
            .call(&["worktree", "list", "--porcelain", "-z"])
            .fields()?
        {
            let (key, value) = row.split_once(' ').unwrap_or((&row, ""));
            if key == "worktree" {
                all.push(Worktree {
                    path: self.worktree_path(&text_path(value)),
                    ..Worktree::default()
                });
            }
            let Some(last) = all.last_mut() else { continue };
            match key {
                "HEAD" if value.bytes().any(|digit| digit != b'0') => {
                    last.head.commit = CommitId::parse(value).ok()
                }
                "branch" => last.head.branch = Some(branch_of(value)),
                "locked" => last.lock = Some(value.to_owned()),
                _ => {}
            }
        }
        Ok(all)
    }

    fn worktree_path(&self, listed: &Path) -> String {
        let path = resolve(listed);
        // Git names a submodule's main worktree by its git directory.
        path_text(if path == self.dirs.own {
            &self.top
        } else {
            &path
        })
    }

    /// The remote's default branch as last fetched, or else the local one.
    pub fn default_branch(&self) -> Option<String> {
        let mut remotes = self.call(&["remote"]).lines().unwrap_or_default();
        remotes.sort_by_key(|remote| remote != "origin");
        let mut names: Vec<String> = self.config(&["init.defaultBranch"]).into_iter().collect();
        names.extend(["main", "master", "trunk"].map(String::from));
        let mut choices = Vec::new();
        if let Some(remote) = remotes.first() {
            let remote_head = format!("refs/remotes/{remote}/HEAD");
            if let Ok(name) = self
                .call(&["symbolic-ref", "-q", "--short", &remote_head])
                .line()
            {
                choices.push(name);
            }
            choices.extend(names.iter().map(|name| format!("{remote}/{name}")));
        }
        choices.extend(names);
        if let Some(main) = self.worktrees().unwrap_or_default().first() {
            choices.extend(main.head.branch.clone());
        }
        choices
            .into_iter()
            .find(|name| self.commit_of(name).is_some())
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
        marks
            .into_iter()
            .find(|(file, _)| self.dirs.own.join(file).exists())
            .map(|(_, name)| name)
    }

    /// The commits of the stash, newest first.
    pub fn stashes(&self) -> Vec<CommitId> {
        self.read_stashes().unwrap_or_default()
    }

    pub(crate) fn read_stashes(&self) -> Result<Vec<CommitId>> {
        if self.has_reftable() {
            return self
                .call(&["rev-list", "-g", "--ignore-missing", "refs/stash", "--"])
                .commits();
        }
        match fs::read(self.dirs.common.join("logs/refs/stash")) {
            Ok(log) => Ok(logged_commits(&log).into_iter().rev().collect()),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(cause) => Err(cause).context("cannot read git's stash"),
        }
    }
}

/// The commit that each row of a reflog moved to, oldest first.
fn logged_commits(log: &[u8]) -> Vec<CommitId> {
    let rows = String::from_utf8_lossy(log);
    let ids = rows.lines().filter_map(|row| row.split(' ').nth(1));
    ids.filter_map(|id| CommitId::parse(id).ok()).collect()
}

fn branch_of(name: &str) -> String {
    name.strip_prefix("refs/heads/").unwrap_or(name).to_owned()
}

fn read_trimmed(file: &Path) -> Option<String> {
    Some(name_to_text(fs::read(file).ok()?.trim_ascii()))
}

fn read_loose_ref(file: &Path) -> Option<String> {
    match fs::read_link(file) {
        // The form of a symbolic ref under `core.preferSymlinkRefs`.
        Ok(target) if target.starts_with("refs") => Some(format!("ref: {}", path_text(&target))),
        _ => read_trimmed(file).filter(|value| !value.is_empty()),
    }
}

fn without_dot_git(path: &Path) -> &Path {
    match path.parent() {
        Some(top) if path.ends_with(".git") => top,
        _ => path,
    }
}

/// Whether the repository has no main worktree.
fn is_bare(git: &Git) -> bool {
    let says = |name: &str| {
        let file = gix_config::File::from_path_no_includes(
            git.dirs.common.join(name),
            gix_config::Source::Local,
        )
        .ok()?;
        file.boolean("core.bare").ok()?
    };
    says("config.worktree")
        .or_else(|| says("config"))
        .unwrap_or(false)
}
