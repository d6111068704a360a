//! Tool calls as chats make them, with their hooks timed and then checked.

use crate::report::{self, Unit};
use crate::scene;
use crate::support::{Answer, Chat, Project, Value, json, wait_until};
use crate::timing::{PAUSE, Pair, Samples, nothing, think};
use crate::wire::Wire;
use jkz_proto::reply::Detail;
use jkz_proto::request;
use std::process::Command;
use std::time::Duration;

/// A hook that took longer may have been ended by its alarm, which leaves no record.
const ALARM_MILLIS: f64 = 240.0;
/// The file that every chat edits, past those that are each chat's own.
const SHARED_FILE: usize = 99;

/// Makes the baseline's process for the hook of this chat, by its number, and this event.
type Baseline<'a> = Box<dyn Fn(usize, &str) -> Command + 'a>;

pub struct Calls<'a> {
    project: &'a Project,
    chats: &'a [Chat<'a>],
    baseline: Baseline<'a>,
    /// By the name of the hook, in the order of their first use.
    pub times: Vec<(String, Pair)>,
    /// The characters that hooks printed although they had nothing to tell.
    pub printed: usize,
    /// Between two rounds.
    pub pause: Duration,
    rounds: usize,
}

/// The command of this round. It names a file, which the coordinator reads before the command runs.
pub fn command_line(round: usize, chat: usize) -> String {
    format!(
        "cd src && python -m pytest -q ../{} -k case_{round} 2>&1 | tail -n 20",
        scene::path(chat)
    )
}

impl<'a> Calls<'a> {
    pub fn new(project: &'a Project, chats: &'a [Chat<'a>]) -> Self {
        Self::against(project, chats, Box::new(|_, _| nothing(project)))
    }

    pub fn against(project: &'a Project, chats: &'a [Chat<'a>], baseline: Baseline<'a>) -> Self {
        Self {
            project,
            chats,
            baseline,
            times: Vec::new(),
            printed: 0,
            pause: PAUSE,
            rounds: 0,
        }
    }

    /// Each round is a Bash call and an Edit of its own file, by the next chat in turn.
    pub fn run(&mut self, rounds: usize) {
        for round in self.rounds..self.rounds + rounds {
            let chat = round % self.chats.len();
            self.printed += self.bash(chat, round);
            self.printed += self.edit("Edit", chat, chat, round);
            think(self.project, self.pause);
        }
        self.rounds += rounds;
    }

    /// Each round is an Edit of a file in which the other chats have uncommitted lines elsewhere.
    pub fn run_in_one_file(&mut self, rounds: usize) {
        for round in 0..rounds {
            self.edit(
                "Edit of a shared file",
                round % self.chats.len(),
                SHARED_FILE,
                round,
            );
            think(self.project, self.pause);
        }
    }

    /// Times one hook, and returns the number of characters that it printed.
    fn hook(&mut self, name: &str, number: usize, event: &str, fields: &Value) -> usize {
        let name = format!(
            "{} {name}",
            if event == "PreToolUse" {
                "before"
            } else {
                "after"
            }
        );
        let known = self.times.iter().position(|(known, _)| *known == name);
        let at = known.unwrap_or_else(|| {
            self.times.push((name, Pair::default()));
            self.times.len() - 1
        });
        let chat = &self.chats[number];
        let payload = scene::payload(self.project, chat, event, fields.clone());
        let (hook, baseline) = (
            scene::jkz(self.project, chat, &["hook"]),
            (self.baseline)(number, event),
        );
        let output = self.times[at].1.run(hook, baseline, &payload);
        Answer::of(&output).passed();
        output.stdout.chars().count() + output.stderr.chars().count()
    }

    fn bash(&mut self, chat: usize, round: usize) -> usize {
        let input = json!({ "command": command_line(round, chat), "description": "Run the module's tests" });
        let mut call = json!({ "tool_name": "Bash", "tool_input": input, "tool_use_id": format!("toolu_b{round:023}") });
        let printed = self.hook("Bash", chat, "PreToolUse", &call);
        let stdout: String = (0..20)
            .map(|case| format!("tests/test_prices.py::test_discount[{case}] PASSED\n"))
            .collect();
        call["tool_response"] =
            json!({ "stdout": stdout, "stderr": "", "interrupted": false, "isImage": false });
        call["duration_ms"] = json!(1);
        printed + self.hook("Bash", chat, "PostToolUse", &call)
    }

    /// Changes the last line of the chat's own function in `file`.
    fn edit(&mut self, name: &str, chat: usize, file: usize, round: usize) -> usize {
        let path = self.project.dir.join(scene::path(file));
        let original = self.project.read(&path);
        let line = chat % 60 * 5 + 2;
        let old = original.lines().nth(line).unwrap();
        let new = format!("    return total + {chat}_{:06}", round + 1);
        let input = json!({ "file_path": path, "old_string": old, "new_string": new, "replace_all": false });
        let mut call = json!({ "tool_name": "Edit", "tool_input": input, "tool_use_id": format!("toolu_e{round:023}") });
        let printed = self.hook(name, chat, "PreToolUse", &call);
        self.project.write(&path, original.replacen(old, &new, 1));
        let patch = json!({
            "oldStart": line + 1, "oldLines": 1, "newStart": line + 1, "newLines": 1,
            "lines": [format!("-{old}"), format!("+{new}")],
        });
        call["tool_response"] = json!({
            "filePath": path, "oldString": old, "newString": new, "originalFile": original,
            "structuredPatch": [patch], "userModified": false, "replaceAll": false,
        });
        call["duration_ms"] = json!(1);
        printed + self.hook(name, chat, "PostToolUse", &call)
    }

    /// Each chat's last round, with the chat's number.
    pub fn last_rounds(&self) -> impl Iterator<Item = (usize, usize)> {
        (self.rounds - self.chats.len()..self.rounds).map(|round| (round, round % self.chats.len()))
    }

    /// Panics unless each chat is live with its last command and its edit on record. Counts hooks that failed open.
    pub fn verify(&self) -> usize {
        let mut wire = Wire::open(self.project);
        for (round, number) in self.last_rounds() {
            let chat = &self.chats[number];
            wait_until(&format!("the work of {} is on record", chat.name), || {
                let shown: Detail = wire.op(
                    &chat.session,
                    request::Show {
                        chat: chat.session.clone(),
                    },
                );
                assert_eq!(
                    (shown.chat.pid, shown.chat.ended),
                    (Some(chat.process.id() as i32), None)
                );
                shown
                    .commands
                    .iter()
                    .any(|ran| ran.command == command_line(round, number))
                    && shown
                        .chat
                        .files
                        .iter()
                        .any(|file| file.as_str() == scene::path(number))
            });
        }
        scene::failed_open(self.project).max(self.pooled().work.count_over(ALARM_MILLIS))
    }

    pub fn pooled(&self) -> Pair {
        Pair {
            work: Samples::pooled(self.times.iter().map(|(_, pair)| &pair.work)),
            baseline: Samples::pooled(self.times.iter().map(|(_, pair)| &pair.baseline)),
        }
    }

    pub fn report_medians(&self, most: Option<f64>) {
        for (name, pair) in &self.times {
            report::medians(&format!("hook {name}"), pair, most);
        }
    }
}

pub fn report_failed_open(count: usize) {
    report::amount(
        "hooks that failed open",
        Unit::Count,
        count as f64,
        Some(0.0),
    );
}
