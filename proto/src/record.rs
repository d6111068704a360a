//! Records that are stored, exported and shown. Fields are only ever added, each with a default.

use crate::CommitId;
use crate::RepoPath;
use crate::body::{Body, KeptPath, Status};
use crate::ids::{blank, if_valid};
use crate::text::line;
use crate::{ChatName, SessionId, Time, Token, WorktreePath};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A handoff. It has a token once it is stored. An imported one has no worktree, and may have no session or chat.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    #[serde(with = "blank")]
    pub token: Option<Token>,
    #[serde(with = "blank")]
    pub session: Option<SessionId>,
    #[serde(with = "blank")]
    pub chat: Option<ChatName>,
    pub saved_at: Time,
    pub kind: SnapshotKind,
    /// How the chat ended, if this was its last.
    pub ended: Option<Ending>,
    /// The tool and the file that an imported snapshot came from.
    pub source: Option<String>,
    #[serde(with = "blank")]
    pub worktree: Option<WorktreePath>,
    /// The snapshot that the chat had loaded.
    #[serde(deserialize_with = "if_valid")]
    pub parent: Option<Token>,
    pub goal: String,
    #[serde(flatten)]
    pub body: Body,
    pub git: Option<GitState>,
    pub kept: Vec<Kept>,
    pub edited: Vec<Kept>,
    pub commands: Vec<Command>,
    pub last_test: Option<Command>,
    pub crons: Vec<Job>,
    pub claims: Vec<Resource>,
    pub compaction: String,
    /// How many turns the chat had had.
    pub turns: u32,
    /// The task or the step that the newest word on it put first.
    pub suggested: Option<String>,
    /// Its source gave no time, so `saved_at` is only that of the file.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_undated: bool,
    /// Set on an import that came through a remote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fetched: Option<Fetched>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fetched {
    pub remote: String,
    /// Its full name there.
    pub name: String,
    /// The handoffs that it descends from, oldest first.
    pub lineage: Vec<Forebear>,
    /// Those that its code changes.
    pub files: Vec<String>,
}

/// All that travels of an earlier handoff.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Forebear {
    #[serde(deserialize_with = "if_valid")]
    pub token: Option<Token>,
    pub headline: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SnapshotKind {
    #[default]
    Saved,
    Automatic,
    /// Belongs to a checkpoint, and never waits.
    Checkpoint,
    /// Came from a file, and is not trusted.
    #[serde(other)]
    Imported,
}

impl Snapshot {
    /// What the work is, in one line.
    pub fn headline(&self) -> String {
        line(self.topic().unwrap_or("(no summary)"), 100)
    }

    /// It with none of the user's words. A token that was made of those keeps only its last word.
    pub fn without_prompts(&self) -> Self {
        let is_named_by_goal = self.topic() == Some(&self.goal);
        let plain = |token: &Token| {
            Token::parse(&format!("handoff-{}", token.as_str().rsplit('-').next()?)).ok()
        };
        Self {
            token: if is_named_by_goal {
                self.token.as_ref().and_then(plain)
            } else {
                self.token.clone()
            },
            goal: String::new(),
            compaction: String::new(),
            ..self.clone()
        }
    }

    /// The words that best say what the work is, if it has any.
    pub fn topic(&self) -> Option<&str> {
        let body = &self.body;
        let summary = body
            .summary
            .lines()
            .find(|row| !row.trim().is_empty() && !row.starts_with('#'));
        let decision = body
            .decisions
            .first()
            .map(|decision| decision.what.as_str());
        let choices = [
            summary,
            Some(&body.note),
            Some(&self.goal),
            self.next_task(),
            body.done.last().map(String::as_str),
            decision,
        ];
        choices.into_iter().flatten().find(|text| !text.is_empty())
    }

    pub fn next_task(&self) -> Option<&str> {
        let with = |status: Status| {
            self.body
                .tasks
                .iter()
                .find(|task| task.status == status)
                .map(|task| &task.content)
        };
        let is_open = |text: &&String| {
            self.body.next_steps.contains(text)
                || self
                    .body
                    .tasks
                    .iter()
                    .any(|task| task.is_open() && task.content == **text)
        };
        let newest = self.suggested.as_ref().filter(is_open);
        newest
            .or(with(Status::InProgress))
            .or(self.body.next_steps.first())
            .or(with(Status::Pending))
            .map(String::as_str)
    }

    pub fn names_more_to_do(&self) -> bool {
        // A step that ends in a commit is done once the changes are committed.
        let is_commit = |word: Option<&str>| {
            word.is_some_and(|word| word.trim_matches('.').eq_ignore_ascii_case("commit"))
        };
        let is_more = |step: &String| {
            !is_commit(step.split(' ').next_back())
                && (!is_commit(step.split(' ').next())
                    || step.contains([',', ';'])
                    || step.contains(" and "))
        };
        let open_tasks = self
            .body
            .tasks
            .iter()
            .filter(|task| task.is_open())
            .map(|task| &task.content);
        self.body.next_steps.iter().chain(open_tasks).any(is_more)
            || !self.body.blockers.is_empty()
            || self.crons.iter().any(|job| !job.durable)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Quit,
    Cleared,
    /// Its process went on to another chat.
    Switched,
    Killed,
    /// Its process was gone when a coordinator started, as after a reboot.
    Lost,
    Stale,
    Deregistered,
    #[serde(other)]
    Closed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GitState {
    /// None on a detached HEAD.
    pub branch: Option<String>,
    /// None before the first commit. An import has what its file said, which may be the start of an id.
    pub commit: Option<String>,
    pub uncommitted: Vec<Uncommitted>,
    /// Uncommitted files beyond those listed.
    pub more: usize,
}

impl GitState {
    pub fn commit_id(&self) -> Option<CommitId> {
        CommitId::parse(self.commit.as_deref()?).ok()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Uncommitted {
    pub path: String,
    /// The two columns of `git status --short`.
    pub status: String,
    /// None where it is not known; empty for a deleted file.
    pub sha256: Option<String>,
}

/// Places in a file, recorded so that they can be found again after the file has changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    pub path: String,
    pub sha256: Option<String>,
    pub anchors: Vec<Anchor>,
}

impl Kept {
    /// The places that `wanted` names, in a file that could not be looked at.
    pub fn unverified(wanted: &KeptPath) -> Self {
        let lines = wanted.lines.iter().map(|&lines| Anchor {
            lines: Some(lines),
            ..Anchor::default()
        });
        let symbols = wanted.symbols.iter().map(|name| Anchor {
            symbol: Some(name.clone()),
            ..Anchor::default()
        });
        Self {
            path: wanted.path.clone(),
            sha256: None,
            anchors: lines.chain(symbols).collect(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Anchor {
    pub symbol: Option<String>,
    /// None for a symbol that was not found.
    pub lines: Option<(u32, u32)>,
    /// Four hex digits for each line. They find the text again without holding it.
    pub marks: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Command {
    pub command: String,
    pub ok: bool,
    /// Its host does not tell whether a command has failed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_outcome_unknown: bool,
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// `S2:14` is the fourteenth turn of the second chat in a lineage.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub address: String,
    pub at: Time,
    pub prompt: String,
    pub answer: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimKind {
    Issue,
    Path,
    Name,
    Port,
    Number,
}

impl ClaimKind {
    pub const ALL: [Self; 5] = [
        Self::Issue,
        Self::Path,
        Self::Name,
        Self::Port,
        Self::Number,
    ];

    pub fn word(self) -> &'static str {
        ["issue", "path", "name", "port", "number"][self as usize]
    }
}

/// Something that one chat at a time can hold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Resource {
    pub kind: ClaimKind,
    pub value: String,
}

impl Resource {
    pub fn issue(number: u64) -> Self {
        Self {
            kind: ClaimKind::Issue,
            value: number.to_string(),
        }
    }

    pub fn issue_number(&self) -> Option<u64> {
        if self.kind == ClaimKind::Issue {
            self.value.parse().ok()
        } else {
            None
        }
    }
}

impl std::fmt::Display for Resource {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.kind.word(), self.value)
    }
}

/// A named state of a worktree's files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub id: String,
    pub name: String,
    pub created_at: Time,
    pub automatic: bool,
    /// The command that it was taken before may have begun before it was done.
    pub incomplete: bool,
    pub source: Option<String>,
    #[serde(with = "blank")]
    pub session: Option<SessionId>,
    #[serde(with = "blank")]
    pub chat: Option<ChatName>,
    pub summary: String,
    pub notes: String,
    #[serde(with = "blank")]
    pub worktree: Option<WorktreePath>,
    pub directory: String,
    pub git: Option<GitState>,
    /// None outside git and for an import: then it is context only.
    pub files: Option<Trees>,
    /// The files of each submodule, however deep, by its folder. Their objects are in its own repository.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub submodules: BTreeMap<RepoPath, Submodule>,
    /// The snapshot that was taken with it.
    pub token: Option<Token>,
    pub issues: Vec<u64>,
    /// Set on the checkpoint before an operation.
    pub undo: Option<Undo>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trees {
    /// Every file as its bytes were on disk.
    pub work: String,
    pub staged: String,
    /// Large untracked files and nested repositories.
    pub left_out: Vec<String>,
    /// Changed files that only their owner could read, which git's modes do not tell.
    pub private: Vec<String>,
    /// A blob of the paths that were ignored, each ending in NUL.
    pub ignored: Option<String>,
    /// A blob of the unchanged paths whose content a git filter makes (as Git LFS does).
    pub filtered: Option<String>,
    /// The size of its uncommitted files.
    pub bytes: u64,
    /// A blob that says whose their changes were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owners: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Undo {
    /// The paths that were about to change.
    pub paths: Vec<String>,
    /// Whether the branch was about to change too.
    pub switched: bool,
}

/// A cron or a wake-up as the host reported it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    pub id: String,
    pub schedule: String,
    pub prompt: String,
    pub recurring: bool,
    pub durable: bool,
    pub wakeup: bool,
    pub next: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submodule {
    pub commit: Option<CommitId>,
    pub files: Trees,
}
