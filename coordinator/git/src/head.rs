//! Where HEAD points, and which worktrees and branches there are.

use crate::Git;
use crate::refs::parse_name;
use jkz_proto::names::{name_to_text, path_text, text_path};
use jkz_proto::{CommitId, Result};
use jkz_system::files::resolve;
use std::fs;
use std::path::Path;

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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

    /// The HEAD of the worktree whose git directory is `own`.
    fn head_in(&self, own: &Path) -> Head {
        let head = parse_name("HEAD").expect("the name is valid");
        let (last, commit) = self.follow(own, head);
        let last = name_to_text(last.as_bstr());
        Head {
            branch: (last != "HEAD").then(|| branch_of(&last)),
            commit,
        }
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
        ["refs/", "refs/tags/", "refs/heads/", "refs/remotes/"]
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

    pub fn branch_in_rebase(&self) -> Option<String> {
        let name_in = |folder: &&str| read_trimmed(&self.dirs.own.join(folder).join("head-name"));
        ["rebase-merge", "rebase-apply"]
            .iter()
            .find_map(name_in)
            .map(|name| branch_of(&name))
    }

    /// The operation that git is in the middle of.
    pub fn operation(&self) -> Option<&'static str> {
        let marks = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        marks
            .into_iter()
            .find(|(file, _)| self.dirs.own.join(file).exists())
            .map(|(_, name)| name)
    }
}

fn branch_of(name: &str) -> String {
    name.strip_prefix("refs/heads/").unwrap_or(name).to_owned()
}

fn read_trimmed(file: &Path) -> Option<String> {
    Some(name_to_text(fs::read(file).ok()?.trim_ascii()))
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
