//! What a hook reports, in jkz's own terms, and what it is told in return.

use crate::Time;
use crate::body::{Status, Task};
use crate::limits::TURN_BYTES;
use crate::process::Process;
use crate::view::{Banner, Notice, Objection};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// The same when a hook that got no answer spools this event.
    pub id: u64,
    pub at: Time,
    pub session: String,
    pub process: Option<Process>,
    /// The subagent that acted; empty for the chat itself.
    pub agent: String,
    pub worktree: String,
    /// The name that the user gave the chat.
    pub title: Option<String>,
    pub what: What,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum What {
    /// `dir` is the folder that the chat was opened in.
    Started {
        source: Source,
        dir: String,
    },
    Ended {
        reason: String,
    },
    Prompted {
        text: String,
        from_peer: bool,
    },
    Answered {
        text: String,
        crons: Option<Vec<Job>>,
        background: Option<Vec<String>>,
    },
    /// The model's service refused the turn.
    Halted {
        rate_limited: bool,
    },
    AskedPermission,
    Idled,
    Compacted {
        summary: String,
    },
    WillEdit {
        file: File,
        change: Change,
    },
    /// The file's text before and after, where the client gave enough to know them.
    Edited {
        file: File,
        created: bool,
        before: Option<String>,
        after: Option<String>,
    },
    Read {
        file: File,
    },
    WillRun {
        command: String,
        cwd: String,
        effects: Vec<Effect>,
    },
    /// `failure` is the end of what a failed command printed.
    Ran {
        command: String,
        failure: Option<String>,
        millis: Option<i64>,
        background: bool,
    },
    CronCreated {
        job: Job,
    },
    CronDeleted {
        id: String,
    },
    CronsListed {
        jobs: Vec<Job>,
    },
    TaskChanged {
        id: String,
        content: Option<String>,
        status: Option<Status>,
        deleted: bool,
    },
    TasksListed {
        tasks: Vec<Task>,
    },
    /// Any other tool finished.
    Worked,
    /// A tool failed, so nothing that it meant to do happened.
    ToolFailed,
    /// One of jkz's own tools is about to run.
    WillAsk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Clear,
    Compact,
    Resume,
    Fork,
    #[serde(other)]
    Startup,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct File {
    pub worktree: String,
    pub path: String,
}

impl File {
    pub fn new(worktree: &str, path: &str) -> Self {
        Self { worktree: worktree.to_owned(), path: path.to_owned() }
    }

    pub fn on_disk(&self) -> std::path::PathBuf {
        crate::files::file_in(&self.worktree, &self.path)
    }
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Write {
        content: String,
    },
    Replace {
        old: String,
        new: String,
        all: bool,
    },
    /// A notebook cell, by its id, is replaced or deleted.
    Cell {
        id: String,
    },
    Unknown,
}

impl Change {
    /// The text that `before` would become.
    pub fn apply(&self, before: &str) -> Option<String> {
        match self {
            Self::Write { content } => Some(content.clone()),
            Self::Replace { old, new, .. } if old.is_empty() => before.is_empty().then(|| new.clone()),
            Self::Replace { old, .. } if !before.contains(old) => None,
            Self::Replace { old, new, all } => Some(before.replacen(old, new, if *all { usize::MAX } else { 1 })),
            Self::Cell { .. } | Self::Unknown => None,
        }
    }
}

/// A cron or a wake-up as the client reported it.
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

/// What one part of a shell command would do to uncommitted work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    /// The folder that it runs in.
    pub dir: String,
    /// Its own words, such as `git reset --hard`.
    pub words: String,
    pub action: Action,
    /// Git pathspecs from `dir`. None means the whole worktree.
    pub paths: Vec<String>,
    /// False where the shell works out the paths as it runs. Such a command gets a checkpoint, never a refusal.
    pub certain: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Discard(Scope),
    Stash(Scope),
    Stage(Scope),
    Commit(Scope),
    /// Pops or drops this stash, or all of them.
    TakeStash(Option<String>),
    /// Moves the worktree to this branch or commit.
    Switch(String),
    /// Removes the folder `dir`, and any worktree at or under it.
    RemoveWorktree,
}

/// Which of the uncommitted files an action reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Staged,
    Unstaged,
    Tracked,
    Untracked,
    All,
}

impl Event {
    /// Takes out secrets and cuts what is too long to journal.
    pub fn redact(&mut self) {
        let clean = |text: &mut String| {
            crate::text::cut(text, TURN_BYTES);
            crate::redact::text(text);
        };
        self.title.iter_mut().for_each(clean);
        match &mut self.what {
            What::Prompted { text, .. } | What::Compacted { summary: text } => clean(text),
            What::Answered { text, crons, background } => {
                clean(text);
                crons.iter_mut().flatten().for_each(|job| clean(&mut job.prompt));
                background.iter_mut().flatten().for_each(clean);
            }
            What::WillRun { command, effects, .. } => {
                clean(command);
                effects.iter_mut().for_each(|effect| clean(&mut effect.words));
            }
            What::Ran { command, failure, .. } => std::iter::once(command).chain(failure).for_each(clean),
            What::CronCreated { job } => clean(&mut job.prompt),
            What::CronsListed { jobs } => jobs.iter_mut().for_each(|job| clean(&mut job.prompt)),
            What::TaskChanged { content, .. } => content.iter_mut().for_each(clean),
            What::TasksListed { tasks } => tasks.iter_mut().for_each(|task| clean(&mut task.content)),
            _ => {}
        }
    }

    /// Forgets the file contents in this event, which may be those of an ignored file.
    pub fn drop_contents(&mut self) {
        match &mut self.what {
            What::WillEdit { change, .. } => *change = Change::Unknown,
            What::Edited { before, after, .. } => (*before, *after) = (None, None),
            _ => {}
        }
    }

    /// Whether the hook for this event can put words in front of the model without costing it a turn.
    pub fn carries_notices(&self) -> bool {
        let silent = matches!(
            self.what,
            What::Ended { .. }
                | What::Answered { .. }
                | What::Halted { .. }
                | What::AskedPermission
                | What::Idled
                | What::Compacted { .. }
        );
        // A subagent's context ends with it, and its chat would never hear.
        !silent && self.agent.is_empty()
    }

    /// Whether the hook may take the longer of its two deadlines.
    pub fn may_take_long(&self) -> bool {
        match &self.what {
            What::WillRun { effects, .. } => !effects.is_empty(),
            other => matches!(other, What::Started { .. }),
        }
    }
}

/// The coordinator's answer to an event. Nearly always it is empty.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub banner: Option<Box<Banner>>,
    /// The hook answers with one byte: how many of them it printed. The rest wait again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objection: Option<Objection>,
    /// For the user alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alert: Option<String>,
    /// The chat quit with `--exit` and has given its last answer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exit: bool,
}
