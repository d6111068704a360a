//! All that an operation changes, each thing as it was before and after. That is enough to apply it or to reverse it.

use crate::model::branches::SentChange;
use crate::model::ownership::{Committed, Owners};
use crate::model::table::Row;
use jkz_git::{Entry, Head};
use jkz_proto::{CommitId, FileMode, RepoPath, SessionId, Time, WorktreePath};
use jkz_weave::lines::AuthorId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Steps {
    /// They are applied in this order. Those that move a ref come last.
    pub parts: Vec<Part>,
    /// What chats have on branches.
    pub sent: Vec<SentChange>,
    /// The commits that it gives to chats.
    pub commits: Vec<(CommitId, AuthorId)>,
    pub parked_before: Option<ParkedWork>,
    pub parked_after: Option<ParkedWork>,
    /// The checkpoints whose refs keep its blobs from `git gc`.
    pub checkpoints: Vec<String>,
}

/// The steps in one worktree, in the order of their fields.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    pub worktree: WorktreePath,
    /// HEAD when they were planned.
    pub head: Head,
    /// Removals first.
    pub files: Vec<FileStep>,
    pub index: Vec<IndexStep>,
    pub branch: Option<RefStep>,
    pub switch: Option<HeadSwitch>,
}

impl Part {
    pub fn new(worktree: WorktreePath, head: Head) -> Self {
        Self {
            worktree,
            head,
            files: Vec::new(),
            index: Vec::new(),
            branch: None,
            switch: None,
        }
    }

    pub fn writes(&self) -> impl DoubleEndedIterator<Item = &FileStep> {
        self.files.iter().filter(|step| step.writes())
    }

    /// Where HEAD is once the part is applied.
    pub fn head_after(&self) -> Head {
        match (&self.switch, &self.branch) {
            (Some(switch), _) => switch.to.clone(),
            (None, Some(step)) if step.name == self.head.ref_name() => Head {
                commit: step.to.clone(),
                ..self.head.clone()
            },
            _ => self.head.clone(),
        }
    }

    pub fn moves_head(&self) -> bool {
        self.head_after() != self.head
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FileStep {
    pub path: RepoPath,
    pub before: FileState,
    pub after: FileState,
}

impl FileStep {
    /// If not, only the owners of its lines change.
    pub fn writes(&self) -> bool {
        !self.before.has_content_of(&self.after)
    }
}

/// A file on disk.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FileState {
    pub mode: FileMode,
    /// Empty for no file.
    pub blob: String,
    /// The blob goes through git's filters on its way to the disk.
    pub is_filtered: bool,
    /// Only its owner may read it.
    pub is_private: bool,
    pub owners: Option<Owners>,
}

impl FileState {
    /// The file as git would check this entry out.
    pub fn of_entry(entry: &Entry) -> Self {
        Self::of_blob(entry, entry.mode != FileMode::Link)
    }

    pub fn of_blob(entry: &Entry, is_filtered: bool) -> Self {
        if !entry.mode.exists() {
            return Self::default();
        }
        Self {
            mode: entry.mode,
            blob: entry.id.clone(),
            is_filtered,
            ..Self::default()
        }
    }

    pub fn entry(&self, path: &RepoPath) -> Entry {
        Entry {
            path: path.to_string(),
            mode: self.mode,
            id: self.blob.clone(),
        }
    }

    pub fn has_content_of(&self, other: &Self) -> bool {
        self.mode == other.mode && self.blob == other.blob
    }
}

/// None stands for no entry.
#[derive(Clone, Serialize, Deserialize)]
pub struct IndexStep {
    pub path: RepoPath,
    pub before: Option<Committed>,
    pub after: Option<Committed>,
}

/// None stands for no ref.
#[derive(Clone, Serialize, Deserialize)]
pub struct RefStep {
    /// In full, such as `refs/heads/main`.
    pub name: String,
    pub from: Option<CommitId>,
    pub to: Option<CommitId>,
    /// The commits between the two were made here, so a remote has them only if they have been pushed.
    pub is_own: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct HeadSwitch {
    pub to: Head,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ParkedWork {
    pub id: String,
    pub name: String,
    pub sequence: u64,
    pub at: Time,
    /// It follows a handoff, as lines do.
    pub author: AuthorId,
    /// The chat that parked it.
    pub session: SessionId,
    pub worktree: WorktreePath,
    pub files: Vec<ParkedFile>,
    /// What parking it did to the record of the chat's branches.
    pub sent: Vec<SentChange>,
}

impl Row for ParkedWork {
    const KEY: &str = "parked/";
}

/// Merging the step from `without` to `with` brings the changes back.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ParkedFile {
    /// The folder of its submodule, or the top.
    pub repository: RepoPath,
    /// That repository's commit then.
    pub commit: Option<CommitId>,
    pub path: RepoPath,
    pub without: FileState,
    pub with: FileState,
}
