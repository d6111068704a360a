//! Claude Code's hook payloads, narrowed to events. An unknown field or event is passed over.

use super::environment;
use crate::hosts::fields::{self, file_text, journaled, tail, text};
use crate::hosts::other_tools;
use jkz_proto::body::{Status, Task};
use jkz_proto::event::{
    Abilities, Action, Change, DoneEdit, Effect, Event, EventKind, Host, Origin, PlannedEdit,
    Source,
};
use jkz_proto::json::words;
use jkz_proto::names::path_text;
use jkz_proto::record::{Ending, Job};
use jkz_proto::text::line;
use jkz_proto::{AgentId, CallId, HostName, RepoFile, Result, Time};
use jkz_system::files::resolve;
use jkz_system::project::Project;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use std::path::Path;

pub const OWN_TOOLS: &str = "mcp__plugin_jkz_jkz__";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Payload<'a> {
    hook_event_name: Value,
    session_id: Value,
    session_title: Value,
    agent_id: Value,
    cwd: Value,
    source: Value,
    reason: Value,
    prompt: Value,
    error: Value,
    notification_type: Value,
    compact_summary: Value,
    last_assistant_message: Value,
    session_crons: Value,
    background_tasks: Value,
    duration_ms: Value,
    tool_use_id: Value,
    tool_name: Value,
    tool_input: Value,
    /// Often large, and read only for a few tools.
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
}

fn time(value: &Value) -> Option<Time> {
    value.as_f64().map(|millis| Time(millis as i64))
}

impl Payload<'_> {
    pub fn name(&self) -> &str {
        text(&self.hook_event_name)
    }

    pub fn cwd(&self) -> &str {
        text(&self.cwd)
    }

    /// The name and the arguments of a call to one of jkz's MCP tools.
    pub fn own_tool(&self) -> Option<(&str, Map<String, Value>)> {
        let name = text(&self.tool_name).strip_prefix(OWN_TOOLS)?;
        Some((
            name,
            self.tool_input.as_object().cloned().unwrap_or_default(),
        ))
    }

    pub fn event(&self, project: &Project) -> Result<Option<Event>> {
        let Some(what) = self.what(project) else {
            return Ok(None);
        };
        // Version 2.1.196 does not name its process, but starts a plugin's hooks itself.
        let process = environment::process()
            .or_else(|| std::env::var_os("CLAUDE_PLUGIN_ROOT").and_then(|_| fields::parent()));
        let state_file = match (process, &what) {
            (
                Some(process),
                EventKind::Started { .. }
                | EventKind::Prompted { .. }
                | EventKind::AskedPermission
                | EventKind::Asked { .. },
            ) => {
                let file = format!("sessions/{}.json", process.pid);
                Some(path_text(&environment::config_dir().join(file)))
            }
            _ => None,
        };
        Ok(
            fields::event(self.host()?, &self.session_id, project, what)?.map(|event| Event {
                process,
                state_file,
                agent: AgentId::parse(text(&self.agent_id)).ok(),
                call: CallId::parse(text(&self.tool_use_id)).ok(),
                title: self.session_title.as_str().map(str::to_owned),
                ..event
            }),
        )
    }

    fn host(&self) -> Result<Host> {
        let add_context = matches!(
            self.name(),
            "SessionStart"
                | "UserPromptSubmit"
                | "PreToolUse"
                | "PostToolUse"
                | "PostToolUseFailure"
        );
        let can = Abilities {
            ask: true,
            add_context,
            be_signalled: true,
        };
        Ok(Host {
            name: HostName::parse("claude")?,
            can,
            shares_process: false,
            omits_reports: false,
        })
    }

    fn what(&self, project: &Project) -> Option<EventKind> {
        Some(match self.name() {
            "SessionStart" => {
                let opened = environment::project_dir().unwrap_or_else(|| self.cwd().into());
                let dir = path_text(&resolve(&opened));
                EventKind::Started {
                    source: Source::deserialize(&self.source).unwrap_or(Source::Startup),
                    dir,
                }
            }
            "SessionEnd" => EventKind::Ended {
                how: ending(text(&self.reason)),
            },
            "UserPromptSubmit" => {
                let prompt = text(&self.prompt);
                EventKind::Prompted {
                    text: journaled(prompt),
                    origin: origin(prompt),
                }
            }
            "Stop" => EventKind::Answered {
                text: journaled(text(&self.last_assistant_message)),
                crons: self
                    .session_crons
                    .as_array()
                    .map(|jobs| jobs.iter().map(listed_job).collect()),
                background: self
                    .background_tasks
                    .as_array()
                    .map(|tasks| tasks.iter().map(background).collect()),
            },
            "StopFailure" => EventKind::Halted {
                rate_limited: self.error == "rate_limit",
            },
            "PermissionRequest" => fields::asked(text(&self.tool_name), &self.tool_input),
            "Notification" if self.notification_type == "permission_prompt" => {
                EventKind::AskedPermission
            }
            "Notification" if self.notification_type == "idle_prompt" => EventKind::Idled,
            "PostCompact" => {
                let summary = journaled(text(&self.compact_summary));
                EventKind::Compacted {
                    summary: summary.replace("<summary>", "").replace("</summary>", ""),
                }
            }
            "PreToolUse" => self.before_tool(project).unwrap_or(EventKind::Worked),
            "PostToolUse" => self.after_tool(project).unwrap_or(EventKind::Worked),
            "SubagentStop" => EventKind::AgentStopped,
            "PostToolUseFailure" if self.runs_a_shell() || self.may_change_files() => {
                self.ran(Some(tail(text(&self.error))), false)
            }
            "PostToolUseFailure" => EventKind::ToolFailed,
            _ => return None,
        })
    }

    /// The file that the tool names, if it lies in the project.
    fn file(&self, project: &Project) -> Option<RepoFile> {
        let path = self.tool_input["file_path"]
            .as_str()
            .or(self.tool_input["notebook_path"].as_str())?;
        project.locate(&Path::new(self.cwd()).join(path))
    }

    fn change(&self) -> Change {
        let input = &self.tool_input;
        let field = |name: &str| file_text(&input[name]);
        let change = match text(&self.tool_name) {
            "Write" => field("content").map(|content| Change::Write { content }),
            "Edit" => field("old_string")
                .zip(field("new_string"))
                .map(|(old, new)| Change::Replace {
                    old,
                    new,
                    all: input["replace_all"] == true,
                }),
            _ if input["edit_mode"] == "insert" => None,
            _ => field("cell_id").map(|id| Change::Cell { id }),
        };
        change.unwrap_or(Change::Unknown)
    }

    fn before_tool(&self, project: &Project) -> Option<EventKind> {
        match text(&self.tool_name) {
            "Bash" | "PowerShell" => {
                let command = text(&self.tool_input["command"]);
                Some(EventKind::WillRun {
                    command: journaled(command),
                    cwd: self.cwd().to_owned(),
                    effects: Vec::new(),
                    reads_only: false,
                })
            }
            "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => Some(EventKind::WillEdit {
                edits: vec![PlannedEdit {
                    file: self.file(project)?,
                    change: self.change(),
                }],
            }),
            "ExitWorktree" if self.may_change_files() => {
                let is_linked = project
                    .git
                    .as_ref()
                    .is_some_and(|git| git.own != git.common);
                let (dir, words) = (path_text(&project.worktree), "ExitWorktree".into());
                let removal = Effect {
                    dir,
                    words,
                    action: Action::RemoveWorktree,
                    paths: Vec::new(),
                    certain: true,
                };
                let effects = Vec::from_iter(is_linked.then_some(removal));
                Some(EventKind::WillRun {
                    command: self.command(),
                    cwd: self.cwd().into(),
                    effects,
                    reads_only: false,
                })
            }
            tool if self.may_change_files() => {
                Some(other_tools::will_run(tool, &self.tool_input, self.cwd()))
            }
            tool => tool.starts_with(OWN_TOOLS).then_some(EventKind::WillAsk),
        }
    }

    pub fn runs_a_shell(&self) -> bool {
        self.tool_name == "Bash" || self.runs_powershell()
    }

    pub fn runs_powershell(&self) -> bool {
        self.tool_name == "PowerShell"
    }

    fn may_change_files(&self) -> bool {
        let tool = text(&self.tool_name);
        match tool
            .strip_prefix("mcp__")
            .and_then(|rest| rest.rsplit("__").next())
        {
            Some(name) => !tool.starts_with(OWN_TOOLS) && other_tools::may_change_files(name),
            None => tool == "ExitWorktree" && self.tool_input["action"] == "remove",
        }
    }

    /// A shell's command line, or any other tool's name and arguments.
    fn command(&self) -> String {
        if self.runs_a_shell() {
            journaled(text(&self.tool_input["command"]))
        } else {
            other_tools::command(text(&self.tool_name), &self.tool_input)
        }
    }

    pub fn output(&self) -> String {
        format!(
            "{}{}",
            text(&self.error),
            self.tool_response.map_or("", |raw| raw.get())
        )
    }

    fn ran(&self, failure: Option<String>, background: bool) -> EventKind {
        EventKind::Ran {
            command: self.command(),
            failure,
            millis: time(&self.duration_ms).map(|time| time.0),
            background,
            reads_only: false,
            is_outcome_unknown: false,
            output: Default::default(),
        }
    }

    fn response(&self) -> Value {
        self.tool_response
            .and_then(|raw| serde_json::from_str(raw.get()).ok())
            .unwrap_or_default()
    }

    fn after_tool(&self, project: &Project) -> Option<EventKind> {
        let input = &self.tool_input;
        match text(&self.tool_name) {
            "Bash" | "PowerShell" => Some(self.ran(None, input["run_in_background"] == true)),
            "Read" => Some(EventKind::Read {
                files: vec![self.file(project)?],
            }),
            "Grep" => Some(EventKind::Read {
                files: crate::hosts::output::found_files(
                    project,
                    std::path::Path::new(text(&self.cwd)),
                    &format!("{}\n{}", text(&input["path"]), self.output()),
                ),
            }),
            "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => {
                Some(self.edited(self.file(project)?, &self.response()))
            }
            "CronCreate" => cron_created(input, &self.response()),
            "ScheduleWakeup" => wakeup_scheduled(input, &self.response()),
            "CronDelete" => Some(EventKind::CronDeleted {
                id: words(&self.response()["id"]),
            }),
            "CronList" => crons_listed(&self.response()["jobs"]),
            "TaskCreate" => task_created(&self.response()["task"]),
            "TaskUpdate" if self.response()["success"] != false => Some(task_updated(input)),
            "TaskList" => tasks_listed(&self.response()["tasks"]),
            "TodoWrite" => tasks_listed(&input["todos"]),
            _ if self.may_change_files() => Some(self.ran(None, false)),
            _ => None,
        }
    }

    fn edited(&self, file: RepoFile, response: &Value) -> EventKind {
        let before =
            file_text(&response["originalFile"]).or_else(|| file_text(&response["original_file"]));
        // Where the user changed the edit in the permission dialog, only the disk knows the result.
        let change = if response["userModified"] == true {
            Change::Unknown
        } else {
            self.change()
        };
        let after = file_text(&response["updated_file"])
            .or_else(|| change.apply(before.as_deref().unwrap_or_default()));
        let made_by_edit = matches!(&change, Change::Replace { old, .. } if old.is_empty());
        let created = response["type"] == "create" || made_by_edit;
        EventKind::Edited {
            edits: vec![DoneEdit {
                file,
                created,
                before,
                after,
                marks: None,
            }],
        }
    }
}

fn cron_created(input: &Value, response: &Value) -> Option<EventKind> {
    let job = Job {
        schedule: words(&input["cron"]),
        prompt: journaled(text(&input["prompt"])),
        durable: response["durable"] == true,
        ..listed_job(response)
    };
    (!job.id.is_empty()).then_some(EventKind::CronCreated { job })
}

fn wakeup_scheduled(input: &Value, response: &Value) -> Option<EventKind> {
    let job = Job {
        id: "wakeup".into(),
        prompt: journaled(text(&input["prompt"])),
        wakeup: true,
        next: Some(time(&response["scheduledFor"])?),
        ..Job::default()
    };
    Some(EventKind::CronCreated { job })
}

fn crons_listed(list: &Value) -> Option<EventKind> {
    let mut jobs = Vec::new();
    for job in list.as_array()? {
        // In this listing a job is durable unless it says otherwise.
        jobs.push(Job {
            durable: job["durable"] != false,
            ..listed_job(job)
        });
    }
    Some(EventKind::CronsListed { jobs })
}

fn task_created(task: &Value) -> Option<EventKind> {
    let task = listed_task(task)?;
    Some(EventKind::TaskChanged {
        id: task.id,
        content: Some(task.content),
        status: Some(Status::Pending),
        deleted: false,
    })
}

fn task_updated(input: &Value) -> EventKind {
    EventKind::TaskChanged {
        id: words(&input["taskId"]),
        content: input["subject"].as_str().map(str::to_owned),
        status: Status::read(text(&input["status"])),
        deleted: input["status"] == "deleted",
    }
}

fn tasks_listed(list: &Value) -> Option<EventKind> {
    let tasks = list.as_array()?.iter().filter_map(listed_task).collect();
    Some(EventKind::TasksListed { tasks })
}

fn listed_job(job: &Value) -> Job {
    Job {
        id: words(&job["id"]),
        schedule: words(if job["cron"].is_null() {
            &job["schedule"]
        } else {
            &job["cron"]
        }),
        prompt: journaled(text(&job["prompt"])),
        recurring: job["recurring"] == true,
        durable: false,
        wakeup: job["loop"] == true,
        next: time(&job["nextFireAt"]).or(time(&job["next_fire_at"])),
    }
}

fn listed_task(task: &Value) -> Option<Task> {
    let content = task["subject"]
        .as_str()
        .or(task["content"].as_str())?
        .to_owned();
    let mut id = words(&task["id"]);
    if id.is_empty() {
        id = "todo".into();
    }
    Some(Task {
        id,
        content,
        status: Status::read(text(&task["status"])).unwrap_or_default(),
    })
}

fn background(task: &Value) -> String {
    let mut parts = vec![words(&task["description"]), words(&task["command"])];
    parts.retain(|part| !part.is_empty());
    line(&parts.join(": "), 300)
}

fn ending(reason: &str) -> Ending {
    match reason {
        "clear" => Ending::Cleared,
        "resume" => Ending::Switched,
        _ => Ending::Closed,
    }
}

fn origin(prompt: &str) -> Origin {
    if prompt.starts_with("/jkz:load") {
        Origin::JkzLoad
    } else if prompt.starts_with("/jkz:") {
        Origin::Jkz
    } else if prompt.starts_with("<cross-session-message")
        || prompt.starts_with("<task-notification")
    {
        Origin::Other
    } else {
        Origin::User
    }
}
