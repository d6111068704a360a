//! What hooks have reported of a chat, boiled down to what a handoff needs.

use super::test_runs::{runs_tests, test_runs};
use super::work::is_telling;
use crate::model::recent::{Recent, push_bounded};
use crate::model::table::{Row, RowKey, Stored, Table};
use jkz_proto::body::{Status, Task};
use jkz_proto::event::EventKind;
use jkz_proto::record::{Command, GitState, Kept, Turn};
use jkz_proto::text::clip;
use jkz_proto::{RepoFile, SessionId, Time, WorktreePath};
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
    pub open_turn: Option<u32>,
    /// That turn, so that its answer can be added without a read of the store.
    #[serde(skip)]
    pub unanswered: Option<Turn>,
    pub tasks: Vec<Task>,
    /// Oldest first.
    edited: VecDeque<(WorktreePath, Kept)>,
    pub commands: VecDeque<Command>,
    pub last_test: Option<Command>,
    pub background: Vec<String>,
    pub compaction: String,
    /// When it last worked or saved, and where HEAD was then. What has changed since is drift.
    pub as_of: Option<(Time, Option<GitState>)>,
    /// Whether anything has happened since its newest handoff.
    pub has_unsaved_work: bool,
    /// Its last answer ended with a question, which the next prompt answers.
    pub has_asked: bool,
    /// The user has asked for a load before anything else, so a first prompt may only choose the handoff.
    pub began_with_a_load: bool,
    /// The files that it has read or edited.
    read: Recent<1000>,
    recent_events: Recent<64>,
}

impl Row for Journal {
    const KEY: &str = "journal/";
    const LAZY: bool = true;
}

pub struct Prompt<'a> {
    pub text: &'a str,
    pub at: Time,
    /// A person typed it to go on working.
    pub typed: bool,
}

impl Prompt<'_> {
    pub fn is_telling(&self) -> bool {
        is_telling(self.text)
    }
}

impl Journal {
    /// False for an event that it has had, as one that was both answered and spooled.
    pub fn is_new(&mut self, event: u64) -> bool {
        self.recent_events.add_number(event)
    }

    pub fn has_goal(&self) -> bool {
        is_telling(&self.goal)
    }

    pub fn has_read(&self, file: &RepoFile) -> bool {
        self.read.has(&file.spell())
    }

    pub fn note_read(&mut self, file: &RepoFile) {
        self.read.add(&file.spell());
    }

    pub fn has_edits(&self) -> bool {
        !self.edited.is_empty()
    }

    /// What it has edited in `worktree`, the latest first.
    pub fn edited_in(&self, worktree: &WorktreePath) -> Vec<Kept> {
        self.edited
            .iter()
            .rev()
            .filter(|(at, _)| at == worktree)
            .map(|(_, kept)| kept.clone())
            .collect()
    }

    pub fn task_in_progress(&self) -> Option<&Task> {
        self.tasks
            .iter()
            .find(|task| task.status == Status::InProgress)
    }

    /// An event that comes late knows no HEAD, and keeps the last that was known.
    pub fn note_time(&mut self, at: Time, head: Option<GitState>) {
        let last_head = self.as_of.take().and_then(|(_, head)| head);
        self.as_of = Some((at, head.or(last_head)));
    }

    /// The record of `file`, now the most recently edited.
    pub fn edit_of(&mut self, file: &RepoFile) -> &mut Kept {
        let is_it = |(worktree, kept): &(WorktreePath, Kept)| {
            kept.path == file.path.as_str() && *worktree == file.worktree
        };
        let known = self
            .edited
            .iter()
            .position(is_it)
            .and_then(|at| self.edited.remove(at));
        let new = || {
            (
                file.worktree.clone(),
                Kept {
                    path: file.path.to_string(),
                    ..Kept::default()
                },
            )
        };
        push_bounded(&mut self.edited, FILES, known.unwrap_or_else(new));
        &mut self.edited.back_mut().expect("it was just put there").1
    }

    /// Another chat has taken its work over, so that work is no longer its to hand on if it is resumed.
    pub fn give_up_work(&mut self) {
        self.edited.clear();
        self.tasks.clear();
    }

    /// Begins a turn. Returns its number and its row.
    pub fn begin_turn(&mut self, prompt: &Prompt) -> (u32, Turn) {
        self.turns += 1;
        self.open_turn = Some(self.turns);
        self.has_unsaved_work |= prompt.typed;
        if prompt.typed && (self.goal.is_empty() || (!self.has_goal() && prompt.is_telling())) {
            self.goal = clip(prompt.text.trim(), 2000);
        }
        let turn = Turn {
            at: prompt.at,
            prompt: prompt.text.to_owned(),
            ..Turn::default()
        };
        self.unanswered = Some(turn.clone());
        (self.turns, turn)
    }

    /// Ends the open turn, if there is one. Returns its number and its row, which has no answer yet.
    pub fn end_turn(&mut self) -> Option<(u32, Turn)> {
        Some((
            self.open_turn.take()?,
            self.unanswered.take().unwrap_or_default(),
        ))
    }

    /// Records what a tool did. `head` is where HEAD is.
    pub fn record(&mut self, what: &EventKind, at: Time, head: Option<GitState>) {
        match what {
            EventKind::Edited { edits } => {
                for edit in edits {
                    self.note_read(&edit.file);
                    self.edit_of(&edit.file).sha256 = None;
                }
            }
            EventKind::Ran {
                command,
                failure,
                background,
                is_outcome_unknown,
                output,
                ..
            } => {
                let has_failures = output.has_failures && runs_tests(command);
                let ran = Command {
                    command: clip(command, 300),
                    ok: failure.is_none() && !has_failures,
                    is_outcome_unknown: *is_outcome_unknown && !has_failures,
                    at,
                };
                if *background {
                    self.background.push(ran.command.clone());
                } else if runs_tests(command) {
                    // Of a long command line, its start would not show the test.
                    let shown = match test_runs(command) {
                        _ if command.len() <= 60 => ran.command.clone(),
                        (runs, is_last) if is_last || output.has_passes => runs.join(" && "),
                        (runs, _) => format!("{}; …", runs.join(" && ")),
                    };
                    let test = Command {
                        command: clip(&shown, 300),
                        ..ran.clone()
                    };
                    self.last_test = (!ran.is_outcome_unknown).then_some(test);
                } else if runs_jkz(command) {
                    return;
                }
                push_bounded(&mut self.commands, COMMANDS, ran);
            }
            EventKind::Compacted { summary } => self.compaction.clone_from(summary),
            EventKind::TaskChanged {
                id, deleted: true, ..
            } => self.tasks.retain(|task| task.id != *id),
            EventKind::TaskChanged {
                id,
                content,
                status,
                ..
            } => self.change_task(id, content.as_deref(), *status),
            EventKind::TasksListed { tasks } if *tasks != self.tasks => {
                self.tasks.clone_from(tasks)
            }
            EventKind::CronCreated { .. } | EventKind::CronDeleted { .. } => {}
            _ => return,
        }
        self.has_unsaved_work = true;
        self.note_time(at, head);
    }

    fn change_task(&mut self, id: &str, content: Option<&str>, status: Option<Status>) {
        if self.tasks.iter().all(|task| task.id != id) {
            self.tasks.push(Task {
                id: id.to_owned(),
                content: format!("task {id}"),
                status: Status::Pending,
            });
        }
        let Some(task) = self.tasks.iter_mut().find(|task| task.id == id) else {
            return;
        };
        if let Some(content) = content {
            task.content = clip(content, 500);
        }
        task.status = status.unwrap_or(task.status);
    }
}

fn runs_jkz(command: &str) -> bool {
    command
        .split_whitespace()
        .next()
        .and_then(|program| program.rsplit('/').next())
        == Some("jkz")
}

/// The journals that are in memory. `Hub::recall` brings one there before a rule needs it.
#[derive(Default)]
pub struct Journals {
    journals: Table<SessionId, Journal>,
    /// Stands in for one that was not recalled, so that a blank journal never replaces a stored one.
    discarded: Journal,
}

impl Journals {
    pub fn table(&mut self) -> &mut dyn Stored {
        &mut self.journals
    }

    pub fn get(&self, session: &SessionId) -> &Journal {
        debug_assert!(
            self.journals.contains_key(session),
            "the journal of {session} was not recalled"
        );
        self.journals.get(session).unwrap_or(&self.discarded)
    }

    pub fn get_mut(&mut self, session: &SessionId) -> &mut Journal {
        debug_assert!(
            self.journals.contains_key(session),
            "the journal of {session} was not recalled"
        );
        self.journals.get_mut(session).unwrap_or_else(|| {
            self.discarded = Journal::default();
            &mut self.discarded
        })
    }

    pub fn offer(&mut self, session: &SessionId, journal: Journal) {
        self.journals.offer(session, journal);
    }

    pub fn unload(&mut self, session: &SessionId) {
        self.journals.unload(session);
    }

    pub fn forget(&mut self, session: &SessionId) {
        self.journals.remove(session);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_goal_is_the_first_typed_prompt_that_says_something() {
        let mut journal = Journal::default();
        let prompts = [
            ("hi", true),
            ("Check the CI run again", false),
            ("Round the tax only once", true),
        ];
        for (text, typed) in prompts
            .into_iter()
            .chain([("What does this flag mean?", true)])
        {
            journal.begin_turn(&Prompt {
                text,
                at: Time(1),
                typed,
            });
        }
        assert_eq!(journal.goal, "Round the tax only once");
        assert_eq!(journal.end_turn().map(|(number, _)| number), Some(4));
        assert!(journal.end_turn().is_none());
    }
}
