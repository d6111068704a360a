//! Codex's hook payloads, narrowed to events.

use super::patch;
use crate::hosts::fields::{self, journaled, text, text_on_disk};
use crate::hosts::other_tools;
use jkz_proto::event::{
    Abilities, Action, Change, DoneEdit, Effect, Event, EventKind, Host, PlannedEdit, Source,
};
use jkz_proto::names::path_text;
use jkz_proto::record::Ending;
use jkz_proto::{AgentId, CallId, HostName, RepoFile, Result};
use jkz_system::files::resolve;
use jkz_system::project::{Project, home};
use serde::Deserialize;
use serde_json::Value;
use std::path::{Path, PathBuf};

pub const OWN_TOOLS: &str = "mcp__jkz__";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: Value,
    session_id: Value,
    agent_id: Value,
    pub cwd: Value,
    source: Value,
    prompt: Value,
    last_assistant_message: Value,
    tool_use_id: Value,
    pub tool_name: Value,
    tool_input: Value,
    pub tool_response: Value,
}

pub fn config_dir() -> PathBuf {
    std::env::var_os("CODEX_HOME").map_or_else(|| home().join(".codex"), PathBuf::from)
}

impl Payload {
    pub fn takes_context(&self) -> bool {
        matches!(
            text(&self.hook_event_name),
            "SessionStart" | "UserPromptSubmit" | "PreToolUse" | "PostToolUse"
        )
    }

    /// The command of jkz's that the prompt begins with.
    pub fn typed_command(&self) -> Option<&str> {
        text(&self.prompt)
            .split_whitespace()
            .next()?
            .strip_prefix("$jkz:")
    }

    pub fn event(&self, project: &Project) -> Result<Option<Event>> {
        let Some(what) = self.what(project) else {
            return Ok(None);
        };
        let can = Abilities {
            ask: false,
            add_context: self.takes_context(),
            be_signalled: false,
        };
        let host = Host {
            name: HostName::parse("codex")?,
            can,
            shares_process: true,
            omits_reports: true,
        };
        let lock = matches!(what, EventKind::Prompted { .. }).then(|| {
            config_dir().join(format!(
                "thread-writer-locks/{}.lock",
                text(&self.session_id)
            ))
        });
        Ok(
            fields::event(host, &self.session_id, project, what)?.map(|event| Event {
                process: fields::parent(),
                state_file: lock.filter(|lock| lock.is_file()).as_deref().map(path_text),
                agent: AgentId::parse(text(&self.agent_id)).ok(),
                call: CallId::parse(text(&self.tool_use_id)).ok(),
                ..event
            }),
        )
    }

    fn what(&self, project: &Project) -> Option<EventKind> {
        Some(match text(&self.hook_event_name) {
            "SessionStart" => EventKind::Started {
                source: Source::deserialize(&self.source).unwrap_or(Source::Startup),
                dir: path_text(&resolve(Path::new(text(&self.cwd)))),
            },
            "SessionEnd" => EventKind::Ended {
                how: Ending::Closed,
            },
            // A subagent's prompt is its parent's words.
            "UserPromptSubmit" if self.agent_id.is_null() => {
                fields::prompted(text(&self.prompt), self.typed_command())
            }
            "Stop" => EventKind::Answered {
                text: journaled(text(&self.last_assistant_message)),
                crons: None,
                background: None,
            },
            "Interrupt" => EventKind::Halted {
                rate_limited: false,
            },
            "PermissionRequest" => fields::asked(text(&self.tool_name), &self.tool_input),
            "SubagentStop" => EventKind::AgentStopped,
            "PreToolUse" => self.before_tool(project).unwrap_or(EventKind::Worked),
            "PostToolUse" => self.after_tool(project).unwrap_or(EventKind::Worked),
            _ => return None,
        })
    }

    fn command(&self) -> &str {
        text(&self.tool_input["command"])
    }

    /// Codex takes such a command for a patch, which has hooks of its own.
    fn is_only_a_patch(&self) -> bool {
        let first = self.command().lines().next().unwrap_or_default();
        let call = match first.split_once("&&") {
            Some((_, call)) if first.starts_with("cd ") => call,
            _ => first,
        };
        let Some(mark) = call
            .trim()
            .strip_prefix("apply_patch")
            .and_then(|rest| rest.trim_start().strip_prefix("<<"))
        else {
            return false;
        };
        let mut after_the_patch = self
            .command()
            .trim_end()
            .lines()
            .skip_while(|row| row.trim() != "*** End Patch")
            .skip(1);
        after_the_patch.next() == Some(mark.trim().trim_matches(['\'', '"']))
            && after_the_patch.next().is_none()
    }

    fn may_change_files(&self) -> bool {
        let tool = text(&self.tool_name);
        tool.starts_with("mcp__")
            && !tool.starts_with(OWN_TOOLS)
            && tool
                .rsplit("__")
                .next()
                .is_some_and(other_tools::may_change_files)
    }

    fn before_tool(&self, project: &Project) -> Option<EventKind> {
        let cwd = text(&self.cwd);
        match text(&self.tool_name) {
            "Bash" if self.is_only_a_patch() => None,
            "Bash" => Some(EventKind::WillRun {
                command: journaled(self.command()),
                cwd: cwd.into(),
                effects: self.patches_within(project),
                reads_only: false,
            }),
            "apply_patch" => Some(EventKind::WillEdit {
                edits: self.planned(project, self.command())?,
            }),
            tool if self.may_change_files() => {
                Some(other_tools::will_run(tool, &self.tool_input, cwd))
            }
            tool => tool.starts_with(OWN_TOOLS).then_some(EventKind::WillAsk),
        }
    }

    fn after_tool(&self, project: &Project) -> Option<EventKind> {
        let ran = |command| EventKind::Ran {
            command,
            failure: None,
            millis: None,
            background: false,
            reads_only: false,
            is_outcome_unknown: true,
            output: Default::default(),
        };
        match text(&self.tool_name) {
            "Bash" => Some(ran(journaled(self.command()))),
            "apply_patch" => Some(EventKind::Edited {
                edits: self.done(project),
            }),
            "update_plan" => fields::todos(&self.tool_input["plan"], "step"),
            tool => self
                .may_change_files()
                .then(|| ran(other_tools::command(tool, &self.tool_input))),
        }
    }

    fn locate(&self, project: &Project, path: &str) -> Option<RepoFile> {
        project.locate(&Path::new(text(&self.cwd)).join(path))
    }

    /// A patch within a longer command gets no hooks of its own.
    fn patches_within(&self, project: &Project) -> Vec<Effect> {
        let edits = self
            .command()
            .split("\n*** Begin Patch")
            .skip(1)
            .filter_map(|patch| self.planned(project, patch))
            .flatten();
        let effect = |PlannedEdit { file, change }| Effect {
            dir: file.worktree.to_string(),
            words: "apply_patch".into(),
            action: Action::Overwrite(change.apply("")),
            paths: vec![format!(":(literal){}", file.path)],
            certain: true,
        };
        edits.map(effect).collect()
    }

    /// None if the patch does not fit: it then changes nothing.
    fn planned(&self, project: &Project, patch: &str) -> Option<Vec<PlannedEdit>> {
        let mut edits: Vec<PlannedEdit> = Vec::new();
        for part in patch::parts(patch) {
            let file = Path::new(text(&self.cwd)).join(part.path);
            let earlier = edits
                .iter()
                .find(|edit| edit.file.on_disk() == file)
                .and_then(|edit| edit.change.apply(""));
            let before = earlier.or_else(|| text_on_disk(&file));
            let after = if part.deletes() {
                Some(String::new())
            } else {
                part.apply(before.as_deref())
            };
            let after = Some(after)
                .filter(|after| after.is_some() || (before.is_none() && file.exists()))?;
            let results = match part.moved_to {
                Some(target) => vec![(target, after), (part.path, Some(String::new()))],
                None => vec![(part.path, after)],
            };
            for (path, after) in results {
                let Some(file) = self.locate(project, path) else {
                    continue;
                };
                let change = match (text_on_disk(&file.on_disk()), after) {
                    (None, Some(content)) if file.on_disk().exists() => Change::Write { content },
                    (before, Some(after)) => Change::Rewrite { before, after },
                    (_, None) => Change::Unknown,
                };
                edits.retain(|edit| edit.file != file);
                edits.push(PlannedEdit { file, change });
            }
        }
        Some(edits)
    }

    /// The payload has no content, so the files are read now. The coordinator has kept what they were.
    fn done(&self, project: &Project) -> Vec<DoneEdit> {
        let paths = patch::parts(self.command())
            .into_iter()
            .flat_map(|part| [Some(part.path), part.moved_to])
            .flatten();
        let files: std::collections::BTreeSet<RepoFile> = paths
            .filter_map(|path| self.locate(project, path))
            .collect();
        files
            .into_iter()
            .map(|file| DoneEdit {
                after: text_on_disk(&file.on_disk()),
                file,
                marks: None,
                created: false,
                before: None,
            })
            .collect()
    }
}
