//! The state of commits and branches. Both go by author, so that they follow a handoff.

use super::table::{Row, Stored, Table};
use jkz_proto::reply::{OnBranch, Published, Sent};
use jkz_proto::{CommitId, RepoPath, Time, WorktreePath};
use jkz_weave::lines::AuthorId;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Commit {
    author: AuthorId,
    at: Time,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_plain: bool,
}

impl Row for Commit {
    const KEY: &str = "commit/";
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Branch {
    author: AuthorId,
    at: Time,
    worktree: WorktreePath,
    sent: Sent,
}

impl Row for Branch {
    const KEY: &str = "sent/";
}

#[derive(Serialize, Deserialize)]
struct Pushed {
    at: Time,
    by: AuthorId,
    published: Published,
}

impl Row for Pushed {
    const KEY: &str = "published/";
}

/// A change to the record of what one chat has on one branch. An operation logs it, and so can reverse it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SentChange {
    key: String,
    before: Option<Branch>,
    after: Option<Branch>,
}

impl SentChange {
    pub fn reversed(&self) -> Self {
        Self {
            key: self.key.clone(),
            before: self.after.clone(),
            after: self.before.clone(),
        }
    }
}

#[derive(Default)]
pub struct Branches {
    commits: Table<CommitId, Commit>,
    /// By the author's number and the branch's name, since several chats may commit to one branch.
    branches: Table<String, Branch>,
    /// By the branch's name.
    pushed: Table<String, Pushed>,
}

impl Branches {
    pub fn tables(&mut self) -> [&mut dyn Stored; 3] {
        [&mut self.commits, &mut self.branches, &mut self.pushed]
    }

    pub fn note_published(&mut self, branch: String, published: Published, by: AuthorId, at: Time) {
        self.pushed.insert(branch, Pushed { at, by, published });
    }

    pub fn pushed_by(&self, authors: &[AuthorId]) -> Vec<String> {
        self.pushed
            .keys_where(|pushed| authors.contains(&pushed.by))
    }

    /// What an earlier branch of this name had is not the new one's.
    pub fn note_new(&mut self, branch: &String) {
        self.pushed.remove(branch);
    }

    pub fn published(&self) -> impl Iterator<Item = (&String, &Published)> {
        self.pushed
            .iter()
            .map(|(branch, pushed)| (branch, &pushed.published))
    }

    pub fn place_of(&self, sent: &Sent) -> OnBranch {
        OnBranch {
            branch: sent.branch.clone(),
            pull_request: self
                .pushed
                .get(&sent.branch)
                .and_then(|pushed| pushed.published.pull_request),
        }
    }

    pub fn note_commit(&mut self, commit: &CommitId, author: AuthorId, at: Time) {
        self.commits.insert(
            commit.to_owned(),
            Commit {
                author,
                at,
                is_plain: false,
            },
        );
    }

    /// The chat has made it with git itself, which takes whatever is staged.
    pub fn note_plain_commit(&mut self, commit: &CommitId, author: AuthorId, at: Time) {
        if !self.commits.contains_key(commit) {
            self.commits.insert(
                commit.to_owned(),
                Commit {
                    author,
                    at,
                    is_plain: true,
                },
            );
        }
    }

    pub fn is_plain(&self, commit: &CommitId) -> bool {
        self.commits
            .get(commit)
            .is_some_and(|commit| commit.is_plain)
    }

    pub fn has_commits(&self) -> bool {
        !self.commits.is_empty()
    }

    pub fn author_of(&self, commit: &CommitId) -> Option<AuthorId> {
        self.commits.get(commit).map(|commit| commit.author)
    }

    pub fn commits_of(&self, authors: &[AuthorId]) -> Vec<CommitId> {
        self.commits
            .keys_where(|commit| authors.contains(&commit.author))
    }

    /// What has been sent from this worktree, oldest first.
    pub fn sent_from(&self, worktree: &WorktreePath) -> Vec<(AuthorId, &Sent)> {
        let mut here: Vec<&Branch> = self
            .branches
            .values()
            .filter(|branch| branch.worktree == *worktree)
            .collect();
        here.sort_by_key(|branch| branch.at);
        here.into_iter()
            .map(|branch| (branch.author, &branch.sent))
            .collect()
    }

    /// When this was last sent to.
    pub fn sent_at(&self, sent: &Sent) -> Option<Time> {
        self.branches
            .values()
            .find(|branch| branch.sent == *sent)
            .map(|branch| branch.at)
    }

    pub fn sent_by(
        &self,
        authors: &[AuthorId],
        worktree: &WorktreePath,
    ) -> impl Iterator<Item = &Sent> {
        self.sent_from(worktree)
            .into_iter()
            .filter(|(author, _)| authors.contains(author))
            .map(|(_, sent)| sent)
    }

    /// The changes for a chat that has sent this. `authors` are its ids, the one that it writes with first.
    pub fn sending(
        &self,
        authors: &[AuthorId],
        worktree: &WorktreePath,
        sent: Sent,
        at: Time,
    ) -> Vec<SentChange> {
        let Some(&author) = authors.first() else {
            return Vec::new();
        };
        let key = format!("{}/{}", author.0, sent.branch);
        let mut changes = self.changes(
            |known| known.sent.branch == sent.branch && authors.contains(&known.author),
            |_| None,
        );
        changes.retain(|change| change.key != key);
        let after = Branch {
            author,
            at,
            worktree: worktree.clone(),
            sent,
        };
        changes.push(SentChange {
            before: self.branches.get(&key).cloned(),
            after: Some(after),
            key,
        });
        changes
    }

    /// The changes for a chat that takes its lines in these files off the disk. If that is `all` of them, they stay on
    /// its branches, and later work is added to those.
    pub fn discarding(
        &self,
        authors: &[AuthorId],
        worktree: &WorktreePath,
        paths: &[RepoPath],
        all: bool,
    ) -> Vec<SentChange> {
        let is_meant =
            |branch: &Branch| branch.worktree == *worktree && authors.contains(&branch.author);
        self.changes(is_meant, |mut branch| {
            let sent = &mut branch.sent;
            sent.paths.retain(|path| !all && !paths.contains(path));
            if all {
                sent.tree = sent.start.to_string();
                sent.own_tree = None;
                sent.view = sent.head.to_string();
            }
            Some(branch)
        })
    }

    /// The changes that forget these branches.
    pub fn forgetting(&self, worktree: &WorktreePath, names: &[String]) -> Vec<SentChange> {
        self.changes(
            |branch| branch.worktree == *worktree && names.contains(&branch.sent.branch),
            |_| None,
        )
    }

    fn changes(
        &self,
        is_meant: impl Fn(&Branch) -> bool,
        change: impl Fn(Branch) -> Option<Branch>,
    ) -> Vec<SentChange> {
        let meant = self.branches.iter().filter(|(_, branch)| is_meant(branch));
        meant
            .map(|(key, branch)| SentChange {
                key: key.clone(),
                before: Some(branch.clone()),
                after: change(branch.clone()),
            })
            .collect()
    }

    /// A record that has changed in another way since stays as it is.
    pub fn apply(&mut self, changes: &[SentChange]) {
        for SentChange { key, before, after } in changes {
            if self.branches.get(key) != before.as_ref() {
                continue;
            }
            match after {
                Some(branch) => self.branches.insert(key.clone(), branch.clone()),
                None => self.branches.remove(key),
            };
        }
    }

    pub fn forget_before(&mut self, cutoff: Time) {
        self.commits.remove_where(|commit| commit.at < cutoff);
        self.branches.remove_where(|branch| branch.at < cutoff);
        self.pushed.remove_where(|pushed| pushed.at < cutoff);
    }
}

#[test]
fn an_heir_keeps_one_record_of_a_branch_and_a_change_to_it_can_be_reversed() {
    use crate::model::examples::commit;
    let (mut branches, shop) = (Branches::default(), crate::model::examples::shop());
    let sent = |tree: &str| Sent {
        branch: "tax".into(),
        base: None,
        start: commit("0"),
        tree: tree.into(),
        own_tree: None,
        head: commit("0"),
        view: String::new(),
        paths: Vec::new(),
    };
    let (ann, heir) = ([AuthorId(1)], [AuthorId(2), AuthorId(1)]);
    branches.apply(&branches.sending(&ann, &shop, sent("first"), Time(1)));
    let second = branches.sending(&heir, &shop, sent("second"), Time(2));
    branches.apply(&second);
    assert!(branches.sent_by(&heir, &shop).eq([&sent("second")]));
    branches.apply(&second.iter().map(SentChange::reversed).collect::<Vec<_>>());
    assert!(branches.sent_by(&heir, &shop).eq([&sent("first")]));
}
