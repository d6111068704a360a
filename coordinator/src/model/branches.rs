//! The state of commits and branches. Both go by author, so that they follow a handoff.

use super::table::{Row, Stored, Table};
use jkz_proto::reply::Sent;
use jkz_proto::{CommitId, RepoPath, Time, WorktreePath};
use jkz_weave::lines::AuthorId;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Commit {
    author: AuthorId,
    at: Time,
}

impl Row for Commit {
    const KEY: &str = "commit/";
}

#[derive(Serialize, Deserialize)]
struct Branch {
    author: AuthorId,
    at: Time,
    worktree: WorktreePath,
    sent: Sent,
}

impl Row for Branch {
    const KEY: &str = "sent/";
}

#[derive(Default)]
pub struct Branches {
    commits: Table<CommitId, Commit>,
    /// By the author's number and the branch's name, since several chats may commit to one branch.
    branches: Table<String, Branch>,
}

impl Branches {
    pub fn tables(&mut self) -> [&mut dyn Stored; 2] {
        [&mut self.commits, &mut self.branches]
    }

    pub fn note_commit(&mut self, commit: &CommitId, author: AuthorId, at: Time) {
        self.commits
            .insert(commit.to_owned(), Commit { author, at });
    }

    pub fn note_rewritten(&mut self, old: &CommitId, new: &CommitId) {
        if let Some(&Commit { author, at }) = self.commits.get(old) {
            self.note_commit(new, author, at);
        }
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

    /// `authors` are a chat's ids, the one that it writes with first.
    pub fn note_sent(
        &mut self,
        authors: &[AuthorId],
        worktree: &WorktreePath,
        sent: Sent,
        at: Time,
    ) {
        let Some(&author) = authors.first() else {
            return;
        };
        self.branches.remove_where(|known| {
            known.sent.branch == sent.branch && authors.contains(&known.author)
        });
        self.branches.insert(
            format!("{}/{}", author.0, sent.branch),
            Branch {
                author,
                at,
                worktree: worktree.clone(),
                sent,
            },
        );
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

    /// The chat has taken its changes under these paths off the disk. If that is all of them, they stay on its branches,
    /// and later work is added to those.
    pub fn note_discarded(
        &mut self,
        authors: &[AuthorId],
        worktree: &WorktreePath,
        paths: &[RepoPath],
        all: bool,
    ) {
        let is_meant =
            |branch: &Branch| branch.worktree == *worktree && authors.contains(&branch.author);
        self.branches.update_where(is_meant, |Branch { sent, .. }| {
            sent.paths.retain(|path| !all && !paths.contains(path));
            if all {
                (sent.tree, sent.own_tree, sent.view) =
                    (sent.start.to_string(), None, sent.head.to_string());
            }
        });
    }

    pub fn forget_sent(
        &mut self,
        worktree: &WorktreePath,
        is_meant: impl Fn(AuthorId, &Sent) -> bool,
    ) {
        self.branches.remove_where(|branch| {
            branch.worktree == *worktree && is_meant(branch.author, &branch.sent)
        });
    }

    pub fn forget_before(&mut self, cutoff: Time) {
        self.commits.remove_where(|commit| commit.at < cutoff);
        self.branches.remove_where(|branch| branch.at < cutoff);
    }
}

#[test]
fn a_chat_keeps_one_record_of_a_branch_and_its_commits_through_a_rebase() {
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
    branches.note_sent(&ann, &shop, sent("first"), Time(1));
    branches.note_sent(&heir, &shop, sent("second"), Time(2));
    assert!(branches.sent_by(&heir, &shop).eq([&sent("second")]));

    let [old, new, a_persons, other] = ["1", "2", "3", "4"].map(commit);
    branches.note_commit(&old, ann[0], Time(1));
    branches.note_rewritten(&old, &new);
    branches.note_rewritten(&a_persons, &other);
    assert_eq!(branches.commits_of(&heir), [old, new]);
}
