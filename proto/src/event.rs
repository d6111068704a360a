//! What a hook reports, in jkz's own terms, and what it is told in return.

use crate::body::{Status, Task};
use crate::process::Process;
use crate::record::{Ending, Job};
use crate::reply::{Alert, Banner, Notice, Objection, Unjudged};
use crate::{AgentId, CallId, ChatName, HostName, RepoFile, SessionId, Time, WorktreePath};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// The same when a hook that got no answer spools this event.
    pub id: u64,
    pub at: Time,
    pub host: Host,
    pub session: SessionId,
    pub process: Option<Process>,
    /// The subagent that acted, if it was not the chat itself.
    pub agent: Option<AgentId>,
    /// Pairs a tool's two hooks, in a host that names its calls.
    pub call: Option<CallId>,
    pub worktree: WorktreePath,
    /// The name that the user gave the chat.
    pub title: Option<String>,
    /// The file in which the host says what the chat is doing, or which a shared process keeps locked while it holds
    /// the chat. Only some events name it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_file: Option<String>,
    pub what: EventKind,
}

/// The program that a chat runs in. Rules ask what it can do, never which it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub name: HostName,
    pub can: Abilities,
    /// Whether one process holds many chats at once. If not, a process that begins a chat has left its last.
    pub shares_process: bool,
    /// Whether a tool may run with no hook after it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub omits_reports: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Abilities {
    /// It can ask the user whether a tool may run.
    pub ask: bool,
    /// The answer to this very hook can put words in front of the model, without costing it a turn.
    pub add_context: bool,
    /// A signal to its process ends this chat cleanly, and no other.
    pub be_signalled: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// `dir` is the folder that the chat was opened in.
    Started {
        source: Source,
        dir: String,
    },
    Ended {
        how: Ending,
    },
    Prompted {
        text: String,
        origin: Origin,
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
    /// The host is asking its user, and does not say about what.
    AskedPermission,
    /// It is asking for leave to make this call, or putting this question of the model's.
    Asked {
        is_question: bool,
        text: String,
    },

    Idled,
    Compacted {
        summary: String,
    },
    WillEdit {
        edits: Vec<PlannedEdit>,
    },
    Edited {
        edits: Vec<DoneEdit>,
    },
    Read {
        files: Vec<RepoFile>,
    },
    WillRun {
        command: String,
        cwd: String,
        effects: Vec<Effect>,
        /// It plainly changes no file.
        #[serde(default)]
        reads_only: bool,
    },
    /// `failure` is the end of what a failed command printed.
    Ran {
        command: String,
        failure: Option<String>,
        millis: Option<i64>,
        background: bool,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_outcome_unknown: bool,
        #[serde(default)]
        reads_only: bool,
        #[serde(default)]
        output: Output,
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
    /// The subagent has finished.
    AgentStopped,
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

/// What a command's output shows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    /// Tests have failed, whatever the exit code says.
    pub has_failures: bool,
    /// A test runner has counted passes.
    pub has_passes: bool,
    /// The number of the pull request that `gh pr create` has opened.
    pub opened: Option<u64>,
    /// `gh pr merge` has said why it cannot.
    pub is_not_merged: bool,

    /// The files in which a search has found something.
    pub found: Vec<RepoFile>,
}

/// Where a prompt came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// It looks typed. The prompt of a cron does too.
    User,
    /// The user called jkz's load command, and so means to go on working.
    JkzLoad,
    /// The user called any other command of jkz's.
    Jkz,
    /// Another chat, or the host itself.
    Other,
}

/// The code in a prompt with which the user overrules a refusal.
pub fn allowed_code(prompt: &str) -> Option<u32> {
    let mut words = prompt
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    (words.next()? == "jkz" && words.next()? == "allow").then(|| words.next()?.parse().ok())?
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct PlannedEdit {
    pub file: RepoFile,
    pub change: Change,
}

/// The file's text before and after, where the host gave enough to know them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DoneEdit {
    pub file: RepoFile,
    pub created: bool,
    pub before: Option<String>,
    pub after: Option<String>,
    /// The fingerprints of those two texts, which stand for them in the spool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub marks: Option<[u64; 2]>,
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
    /// The whole file before, if it is there, and after, from a host whose report will have neither.
    Rewrite {
        before: Option<String>,
        after: String,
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
            Self::Write { content } | Self::Rewrite { after: content, .. } => Some(content.clone()),
            Self::Replace { old, new, .. } if old.is_empty() => {
                before.is_empty().then(|| new.clone())
            }
            Self::Replace { old, .. } if !before.contains(old) => None,
            Self::Replace { old, new, all } => {
                Some(before.replacen(old, new, if *all { usize::MAX } else { 1 }))
            }
            Self::Cell { .. } | Self::Unknown => None,
        }
    }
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
    /// Changes what the index has for files that it names, whatever the disk has. That is only evidence.
    Index,
    Commit(Scope),
    /// Pops or drops this stash, or all of them.
    TakeStash(Option<String>),
    /// Moves the worktree to this branch or commit.
    Switch(String),
    /// Runs a git hook that takes unstaged changes off the disk meanwhile.
    Shelve,
    /// Brings commits in. That harms nobody by itself, but tells what the rest of the command is for.
    Pull,
    /// Makes a branch of this name. That too only tells what the command is for.
    NewBranch(String),
    /// Replaces a file whole: with this text, if that is known.
    Overwrite(Option<String>),
    /// Changes files and keeps what they hold, as appending or `sed -i` does.
    Change,
    /// Adds to files what the command does not spell out, as `tool >> file` does.
    Produce,
    /// Copies or moves the file, folder or pattern at this whole path here. Like the next, that is only evidence.
    Bring(String),
    /// May change files, as a script that names them does. That is only evidence of whose a change is.
    Mention,
    /// Removes these files and folders, which git ignores, and with `true` also the repositories among them.
    Wipe(bool),
    /// The command goes past what can be read, and has the words of one that destroys work.
    Unread,
    /// Removes untracked files, but none in a folder that is untracked as a whole.
    Clean,
    /// Discards within the submodules and nested repositories that its paths reach.
    Descend(Scope),
    /// Takes these unpushed commits off the branch, or makes them anew.
    Rewrite(Vec<crate::CommitId>),
    /// Removes the folder `dir`, and any worktree at or under it.
    RemoveWorktree,
}

impl Action {
    /// Whether it takes work off the disk, or off the branch.
    pub fn destroys(&self) -> bool {
        matches!(
            self,
            Self::Discard(_)
                | Self::Stash(_)
                | Self::TakeStash(_)
                | Self::Overwrite(_)
                | Self::Wipe(_)
                | Self::Unread
                | Self::Clean
                | Self::Descend(_)
                | Self::Rewrite(_)
                | Self::RemoveWorktree
        )
    }

    /// Whether it puts something into the files that it names.
    pub fn writes(&self) -> bool {
        matches!(
            self,
            Self::Overwrite(_) | Self::Change | Self::Produce | Self::Bring(_) | Self::Mention
        )
    }
}

impl Effect {
    pub fn needs_a_verdict(&self) -> bool {
        !matches!(
            self.action,
            Action::Mention | Action::Bring(_) | Action::Index
        )
    }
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
    /// Every text in it that a person or a model wrote, file contents apart.
    pub fn texts(&mut self) -> Vec<&mut String> {
        let mut texts: Vec<&mut String> = self.title.iter_mut().collect();
        match &mut self.what {
            EventKind::Prompted { text, .. }
            | EventKind::Asked { text, .. }
            | EventKind::Compacted { summary: text } => texts.push(text),
            EventKind::Answered {
                text,
                crons,
                background,
            } => {
                texts.push(text);
                texts.extend(crons.iter_mut().flatten().map(|job| &mut job.prompt));
                texts.extend(background.iter_mut().flatten());
            }
            EventKind::WillRun {
                command, effects, ..
            } => {
                texts.push(command);
                texts.extend(effects.iter_mut().map(|effect| &mut effect.words));
            }
            EventKind::Ran {
                command, failure, ..
            } => {
                texts.push(command);
                texts.extend(failure);
            }
            EventKind::CronCreated { job } => texts.push(&mut job.prompt),
            EventKind::CronsListed { jobs } => {
                texts.extend(jobs.iter_mut().map(|job| &mut job.prompt))
            }
            EventKind::TaskChanged { content, .. } => texts.extend(content),
            EventKind::TasksListed { tasks } => {
                texts.extend(tasks.iter_mut().map(|task| &mut task.content))
            }
            _ => {}
        }
        texts
    }

    /// Forgets the file contents in this event, which may be those of an ignored file.
    pub fn drop_contents(&mut self) {
        match &mut self.what {
            EventKind::WillEdit { edits } => {
                for edit in edits {
                    edit.change = Change::Unknown;
                }
            }
            EventKind::WillRun { effects, .. } => {
                for effect in effects {
                    if let Action::Overwrite(text) = &mut effect.action {
                        *text = None;
                    }
                }
            }
            EventKind::Edited { edits } => {
                for edit in edits {
                    let before = edit.before.take().or(edit.created.then(String::new));
                    let texts = before.zip(edit.after.take());
                    edit.marks = texts.map(|(before, after)| {
                        [before, after].map(|text| crate::text::fingerprint(text.as_bytes()))
                    });
                }
            }
            _ => {}
        }
    }

    /// Whether notices may go out with the answer. A subagent's context ends with it, and its chat would never hear.
    pub fn carries_notices(&self) -> bool {
        self.host.can.add_context && self.agent.is_none()
    }

    /// Whether the hook may take the longer of its two deadlines.
    pub fn may_take_long(&self) -> bool {
        match &self.what {
            EventKind::WillRun { effects, .. } => effects.iter().any(Effect::needs_a_verdict),
            other => matches!(other, EventKind::Started { .. }),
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
    /// The guard could not judge the call, which goes ahead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unjudged: Option<Unjudged>,
    /// For the user alone.
    #[serde(rename = "trouble", skip_serializing_if = "Option::is_none")]
    pub alert: Option<Alert>,
    /// The chat's name, if it has met a rate limit and its user may want to go on elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_limited: Option<ChatName>,
    /// The chat quit with `--exit` and has given its last answer.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exit: bool,
}
