//! Gemini CLI's hook payloads, narrowed to events.

use super::replace;
use crate::hosts::fields::{self, file_text, journaled, tail, text, text_on_disk};
use crate::hosts::other_tools;
use jkz_git::Git;
use jkz_proto::event::{Abilities, Change, DoneEdit, Event, EventKind, Host, PlannedEdit, Source};
use jkz_proto::names::path_text;
use jkz_proto::record::Ending;
use jkz_proto::text::fingerprint;
use jkz_proto::{CallId, HostName, RepoFile, Result};
use jkz_system::files::resolve;
use jkz_system::project::Project;
use serde::Deserialize;
use serde_json::Value;
use std::path::Path;

/// A hook sees a command only as its expanded prompt, which therefore begins with this and the command's name.
pub const COMMAND_MARK: &str = "The user ran /jkz:";
/// The answer after the model's service has failed.
const NO_ANSWER: &str = "[no response text]";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    hook_event_name: Value,
    session_id: Value,
    pub cwd: Value,
    source: Value,
    reason: Value,
    prompt: Value,
    prompt_response: Value,
    notification_type: Value,
    pub tool_name: Value,
    tool_input: Value,
    pub tool_response: Value,
    mcp_context: Value,
}

impl Payload {
    pub fn takes_context(&self) -> bool {
        match text(&self.hook_event_name) {
            "SessionStart" => self.source != "clear",
            name => matches!(name, "BeforeAgent" | "AfterTool"),
        }
    }

    pub fn event(&self, project: &Project) -> Result<Option<Event>> {
        let Some(what) = self.what(project) else {
            return Ok(None);
        };
        // It could ask, but no payload says whether anyone is there, and a headless run would hang.
        let can = Abilities {
            ask: false,
            add_context: self.takes_context(),
            be_signalled: false,
        };
        let host = Host {
            name: HostName::parse("gemini")?,
            can,
            shares_process: false,
            omits_reports: false,
        };
        let event = fields::event(host, &self.session_id, project, what)?;
        Ok(event.map(|event| Event {
            process: fields::parent(),
            call: self.call(),
            ..event
        }))
    }

    /// Calls have no ids, and may run side by side. Both hooks of one have the same tool and the same subject.
    fn call(&self) -> Option<CallId> {
        let subject = self.tool_input.get("file_path").unwrap_or(&self.tool_input);
        CallId::parse(&format!(
            "{:x}",
            fingerprint(format!("{} {subject}", self.tool_name.as_str()?).as_bytes())
        ))
        .ok()
    }

    fn what(&self, project: &Project) -> Option<EventKind> {
        Some(match text(&self.hook_event_name) {
            "SessionStart" => EventKind::Started {
                source: Source::deserialize(&self.source).unwrap_or(Source::Startup),
                dir: path_text(&resolve(Path::new(text(&self.cwd)))),
            },
            "SessionEnd" => EventKind::Ended {
                how: if self.reason == "clear" {
                    Ending::Cleared
                } else {
                    Ending::Closed
                },
            },
            "BeforeAgent" => {
                // A headless run puts the context of its start ahead of the prompt.
                let mut prompt = text(&self.prompt);
                if prompt.starts_with("<hook_context>")
                    && let Some((_, rest)) = prompt.split_once("</hook_context>")
                {
                    prompt = rest.trim_start();
                }
                fields::prompted(
                    prompt,
                    prompt
                        .strip_prefix(COMMAND_MARK)
                        .and_then(|rest| rest.split('.').next()),
                )
            }
            "AfterAgent" if self.prompt_response == NO_ANSWER => EventKind::Halted {
                rate_limited: false,
            },
            "AfterAgent" => EventKind::Answered {
                text: journaled(text(&self.prompt_response)),
                crons: None,
                background: None,
            },
            "Notification" if self.notification_type == "ToolPermission" => {
                EventKind::AskedPermission
            }
            "BeforeTool" => self.before_tool(project).unwrap_or(EventKind::Worked),
            "AfterTool" => self.after_tool(project).unwrap_or(EventKind::Worked),
            _ => return None,
        })
    }

    /// Gemini takes an `@` off the front of a path, and `replace` looks for a missing file by the end of its path.
    fn file(&self, project: &Project) -> Option<RepoFile> {
        let cwd = Path::new(text(&self.cwd));
        let given = self.tool_input["file_path"].as_str()?;
        if let Some(real) = self.tool_response["returnDisplay"]["filePath"].as_str() {
            return project.locate(Path::new(real));
        }
        let path = match given.strip_prefix('@') {
            Some(path) if !cwd.join(given).exists() => path,
            _ => given,
        };
        let is_missing = self.tool_name == "replace"
            && self.tool_input["old_string"] != ""
            && !cwd.join(path).exists();
        if is_missing && let Some(found) = only_file_ending_with(project, cwd, path) {
            return project.locate(&cwd.join(found));
        }
        project.locate(&cwd.join(path))
    }

    fn is_own_tool(&self) -> bool {
        self.mcp_context["server_name"] == "jkz"
    }

    fn may_change_files(&self) -> bool {
        !self.is_own_tool()
            && self.mcp_context["tool_name"]
                .as_str()
                .is_some_and(other_tools::may_change_files)
    }

    fn replacement(&self, file: &RepoFile) -> Option<Change> {
        let (old, new) = (
            file_text(&self.tool_input["old_string"])?,
            file_text(&self.tool_input["new_string"])?,
        );
        let all = self.tool_input["allow_multiple"] == true;
        match text_on_disk(&file.on_disk()).filter(|now| !now.contains(&old)) {
            Some(now) => {
                replace::loosely(&now, &old, &new, all).map(|content| Change::Write { content })
            }
            None => Some(Change::Replace { old, new, all }),
        }
    }

    fn before_tool(&self, project: &Project) -> Option<EventKind> {
        let (input, cwd) = (&self.tool_input, text(&self.cwd));
        match text(&self.tool_name) {
            "run_shell_command" => Some(EventKind::WillRun {
                command: journaled(text(&input["command"])),
                cwd: path_text(&resolve(&Path::new(cwd).join(text(&input["dir_path"])))),
                effects: Vec::new(),
                reads_only: false,
            }),
            tool @ ("write_file" | "replace") => {
                let file = self.file(project)?;
                let change = if tool == "replace" {
                    self.replacement(&file)
                } else {
                    file_text(&input["content"]).map(|content| Change::Write { content })
                };
                Some(EventKind::WillEdit {
                    edits: vec![PlannedEdit {
                        file,
                        change: change.unwrap_or(Change::Unknown),
                    }],
                })
            }
            tool if self.may_change_files() => Some(other_tools::will_run(tool, input, cwd)),
            _ => self.is_own_tool().then_some(EventKind::WillAsk),
        }
    }

    fn after_tool(&self, project: &Project) -> Option<EventKind> {
        let (input, response) = (&self.tool_input, &self.tool_response);
        let output = text(&response["llmContent"]);
        let ran = |command, has_failed: bool| EventKind::Ran {
            command,
            failure: (has_failed || !response["error"].is_null()).then(|| tail(output)),
            millis: None,
            background: input["is_background"] == true,
            reads_only: false,
            is_outcome_unknown: false,
            output: Default::default(),
        };
        match text(&self.tool_name) {
            "run_shell_command" => {
                let has_failed = output
                    .lines()
                    .rev()
                    .take(5)
                    .any(|row| row.starts_with("Exit Code: ") && row != "Exit Code: 0");
                Some(ran(journaled(text(&input["command"])), has_failed))
            }
            tool if self.may_change_files() => Some(ran(other_tools::command(tool, input), false)),
            _ if !response["error"].is_null() => Some(EventKind::ToolFailed),
            "write_file" | "replace" => {
                let shown = &response["returnDisplay"];
                let (before, after) = (
                    file_text(&shown["originalContent"]),
                    file_text(&shown["newContent"]),
                );
                Some(EventKind::Edited {
                    edits: vec![DoneEdit {
                        file: self.file(project)?,
                        created: shown["isNewFile"] == true,
                        before,
                        after,
                        marks: None,
                    }],
                })
            }
            "read_file" => Some(EventKind::Read {
                files: vec![self.file(project)?],
            }),
            "write_todos" => fields::todos(&input["todos"], "description"),
            _ => None,
        }
    }
}

/// The file under `cwd` whose path ends with `path`. None if there are several.
fn only_file_ending_with(project: &Project, cwd: &Path, path: &str) -> Option<String> {
    let listing = Git::of(project)?.call(&[
        "ls-files",
        "-z",
        "--cached",
        "--others",
        "--exclude-standard",
    ]);
    let mut found = listing.dir(cwd).fields().ok()?;
    found.retain(|other| {
        other.ends_with(path) && Path::new(other).file_name() == Path::new(path).file_name()
    });
    if found.len() == 1 { found.pop() } else { None }
}
