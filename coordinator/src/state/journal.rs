//! What hooks have reported of a chat, boiled down to what a snapshot needs.

use super::State;
use jkz_proto::Time;
use jkz_proto::body::{Status, Task};
use jkz_proto::event::{Event, File, What};
use jkz_proto::record::{Command, GitState, Kept, Turn};
use jkz_proto::text::{clip, line};
use jkz_proto::view::Notice;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

const COMMANDS: usize = 10;
const FILES: usize = 200;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Journal {
    pub goal: String,
    /// The turns themselves are rows of their own.
    pub turns: u32,
    /// The number of the last turn, if it has no answer yet.
    open_turn: Option<u32>,
    pub tasks: Vec<Task>,
    /// Oldest first, each with its worktree.
    pub edited: VecDeque<(String, Kept)>,
    pub commands: VecDeque<Command>,
    pub last_test: Option<Command>,
    pub background: Vec<String>,
    pub compaction: String,
    /// When it last worked or saved, and where HEAD was then. What has changed since is drift.
    pub as_of: Option<(Time, Option<GitState>)>,
    /// Whether anything has happened since its newest snapshot.
    pub stirred: bool,
    /// Fingerprints of the files that it has read or edited.
    read: VecDeque<u32>,
    pub notices: VecDeque<Notice>,
    /// Fingerprints of what it has been told, or refused, once.
    told: VecDeque<u32>,
    recent_events: VecDeque<u32>,
}

pub fn turn_key(session: &str, number: u32) -> String {
    format!("{}{number:08}", turns_prefix(session))
}

pub fn turns_prefix(session: &str) -> String {
    format!("turn/{session}\0")
}

/// Adds `mark` to a bounded memory. False if it was there.
fn remember(memory: &mut VecDeque<u32>, most: usize, mark: u64) -> bool {
    let new = !memory.contains(&(mark as u32));
    if new {
        push_bounded(memory, most, mark as u32);
    }
    new
}

pub(super) fn push_bounded<T>(queue: &mut VecDeque<T>, most: usize, item: T) {
    queue.drain(..(queue.len() + 1).saturating_sub(most));
    queue.push_back(item);
}

/// "yes" and "go on" say nothing of the work.
fn is_telling(prompt: &str) -> bool {
    prompt.len() >= 16
}

fn file_mark(file: &File) -> u64 {
    jkz_proto::text::fingerprint(super::file_key(file).as_bytes())
}

impl Journal {
    pub fn is_new(&mut self, event: u64) -> bool {
        remember(&mut self.recent_events, 64, event)
    }

    /// True the first time that it is asked about `subject`.
    pub fn first_time(&mut self, subject: &str) -> bool {
        remember(&mut self.told, 512, jkz_proto::text::fingerprint(subject.as_bytes()))
    }

    /// An event that comes late knows no HEAD, and keeps the last that was known.
    pub fn note_time(&mut self, at: Time, head: Option<GitState>) {
        self.as_of = Some((at, head.or(self.as_of.take().and_then(|(_, head)| head))));
    }

    pub fn has_goal(&self) -> bool {
        is_telling(&self.goal)
    }

    pub fn has_read(&self, file: &File) -> bool {
        self.read.contains(&(file_mark(file) as u32))
    }

    /// The record of `file`, now the most recently edited.
    pub fn edit_of(&mut self, file: &File) -> &mut Kept {
        let known =
            self.edited.iter().position(|(worktree, kept)| *worktree == file.worktree && kept.path == file.path);
        let new = || (file.worktree.clone(), Kept { path: file.path.clone(), ..Kept::default() });
        let entry = known.and_then(|at| self.edited.remove(at)).unwrap_or_else(new);
        push_bounded(&mut self.edited, FILES, entry);
        &mut self.edited.back_mut().expect("it was just put there").1
    }

    fn change_task(&mut self, id: &str, content: Option<&String>, status: Option<Status>) {
        let known = self.tasks.iter().position(|task| task.id == id);
        let at = known.unwrap_or_else(|| {
            self.tasks.push(Task { id: id.to_owned(), content: format!("task {id}"), status: Status::Pending });
            self.tasks.len() - 1
        });
        let task = &mut self.tasks[at];
        task.content = content.map_or(std::mem::take(&mut task.content), |content| clip(content, 500));
        task.status = status.unwrap_or(task.status);
    }
}

/// Whether a shell command looks like a run of tests.
fn runs_tests(command: &str) -> bool {
    const RUNNERS: [&str; 10] =
        ["pytest", "jest", "vitest", "mocha", "rspec", "phpunit", "ctest", "tox", "nextest", "unittest"];
    const NOT_RUNNERS: [&str; 14] =
        ["cd", "ls", "cat", "git", "grep", "rg", "find", "mkdir", "rm", "echo", "sed", "touch", "which", "pip"];
    command.split(['&', ';', '|', '\n']).any(|part| {
        let words: Vec<&str> = part.split_whitespace().filter(|word| !word.contains('=')).take(6).collect();
        let is_runner = |(at, word): (usize, &&str)| {
            let name = word.rsplit('/').next().unwrap_or(word);
            RUNNERS.contains(&name)
                || (at > 0 && name == "test")
                || name.starts_with("test:")
                || name.ends_with("test.sh")
                || name.ends_with("tests.sh")
        };
        words.first().is_some_and(|first| !NOT_RUNNERS.contains(first))
            && !words.contains(&"install")
            && words.iter().enumerate().any(is_runner)
    })
}

impl State {
    pub fn journal(&mut self, session: &str) -> &mut Journal {
        self.journals.fetch(&self.store, session)
    }

    pub(super) fn head_of(&self, worktree: &str) -> Option<GitState> {
        let head = self.heads.get(worktree)?.clone();
        Some(GitState { branch: head.branch, commit: head.commit, ..GitState::default() })
    }

    pub(super) fn record(&mut self, event: &Event) {
        let session = &event.session;
        match &event.what {
            What::Prompted { text, from_peer } => self.record_prompt(event, text, *from_peer),
            What::Answered { text, background, .. } => self.record_answer(event, text, background.as_ref()),
            What::Edited { file, .. } => self.announce("edited", session, &file.path),
            _ => {}
        }
        let head = self.head_of(&event.worktree);
        let journal = self.journal(session);
        match &event.what {
            What::Compacted { summary } => {
                journal.compaction = summary.replace("<summary>", "").replace("</summary>", "")
            }
            What::Read { file } => {
                remember(&mut journal.read, 1000, file_mark(file));
                return;
            }
            What::Edited { file, .. } => {
                remember(&mut journal.read, 1000, file_mark(file));
                journal.edit_of(file).sha256 = None;
            }
            What::Ran { command, failure, background, .. } => {
                let program = command.split_whitespace().next().and_then(|word| word.rsplit('/').next());
                let ran = Command { command: clip(command, 300), ok: failure.is_none(), at: event.at };
                if *background {
                    journal.background.push(ran.command.clone());
                } else if runs_tests(command) {
                    journal.last_test = Some(ran.clone());
                } else if program == Some("jkz") {
                    return;
                }
                push_bounded(&mut journal.commands, COMMANDS, ran);
            }
            What::TaskChanged { id, deleted: true, .. } => journal.tasks.retain(|task| task.id != *id),
            What::TaskChanged { id, content, status, .. } => journal.change_task(id, content.as_ref(), *status),
            What::TasksListed { tasks } if *tasks != journal.tasks => journal.tasks.clone_from(tasks),
            What::CronCreated { .. } | What::CronDeleted { .. } => {}
            _ => return,
        }
        journal.stirred = true;
        journal.note_time(event.at, head);
        if matches!(event.what, What::TaskChanged { .. } | What::TasksListed { .. }) {
            let tasks = &journal.tasks;
            let counts = (tasks.iter().filter(|task| !task.is_open()).count(), tasks.len());
            let current =
                tasks.iter().find(|task| task.status == Status::InProgress).map(|task| line(&task.content, 100));
            let chat = self.chat_mut(session);
            chat.tasks = counts;
            chat.doing = current.unwrap_or(std::mem::take(&mut chat.doing));
        }
    }

    fn record_prompt(&mut self, event: &Event, text: &str, from_peer: bool) {
        let session = &event.session;
        // Talking to jkz is not part of the work.
        if text.starts_with("/jkz:") {
            self.journal(session).open_turn = None;
            return;
        }
        let typed = !from_peer && self.is_typed(event, text);
        let (head, has_saved) = (self.head_of(&event.worktree), self.chats[session].last_save.is_some());
        let journal = self.journal(session);
        // Talk alone does not bring a save or an edit up to date.
        if !has_saved && journal.edited.is_empty() {
            journal.note_time(event.at, head);
        }
        journal.turns += 1;
        journal.open_turn = Some(journal.turns);
        journal.stirred |= typed;
        let on_task = journal.tasks.iter().any(|task| task.status == Status::InProgress);
        if typed && (journal.goal.is_empty() || (!journal.has_goal() && is_telling(text))) {
            journal.goal = clip(text.trim(), 2000);
        }
        let key = turn_key(session, journal.turns);
        self.store.put(key, &Turn { at: event.at, prompt: text.to_owned(), ..Turn::default() });
        if typed && !on_task && (is_telling(text) || self.chats[session].doing.is_empty()) {
            self.chat_mut(session).doing = line(text, 100);
        }
        self.announce("prompted", session, text);
    }

    fn record_answer(&mut self, event: &Event, text: &str, background: Option<&Vec<String>>) {
        let journal = self.journal(&event.session);
        if let Some(background) = background {
            journal.background.clone_from(background);
        }
        if let Some(key) = journal.open_turn.take().map(|number| turn_key(&event.session, number)) {
            let turn = Turn { answer: text.to_owned(), ..self.store.get(&key).unwrap_or_default() };
            self.store.put(key, &turn);
        }
    }
}

#[test]
fn test_runs_are_told_from_other_commands() {
    for command in
        ["cargo test --workspace", "cd web && CI=1 npm run test:unit", "python -m pytest -x", "./run-tests.sh"]
    {
        assert!(runs_tests(command), "{command}");
    }
    for command in ["test -f x", "mkdir test", "git commit -m test", "pip install pytest", "cargo build"] {
        assert!(!runs_tests(command), "{command}");
    }
}
