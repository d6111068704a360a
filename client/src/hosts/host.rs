//! What jkz needs of a host.

use crate::check::Check;
use crate::outcome::Outcome;
use jkz_proto::event::Event;
use jkz_proto::process::Process;
use jkz_proto::record::Job;
use jkz_proto::reply::State;
use jkz_proto::{Result, SessionId};
use jkz_system::project::Project;
use serde_json::{Map, Value};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub trait Host: Sync {
    fn profile(&self) -> &'static Profile;

    /// The session that the environment names.
    fn session(&self) -> Option<String>;
    /// Whether this process runs in the shell of one of its chats.
    fn is_around(&self) -> bool {
        self.session().is_some()
    }
    /// The session that an MCP call names in its `_meta`.
    fn session_of_call(&self, _meta: &Map<String, Value>) -> Option<String> {
        None
    }
    /// The chat's own process, if the environment names it.
    fn process(&self) -> Option<Process> {
        None
    }
    /// The folder that the chat was opened in, if the environment names it.
    fn opened_in(&self) -> Option<PathBuf>;

    fn read_hook<'a>(&self, payload: &'a str) -> Result<Box<dyn HookCall + 'a>>;
    fn read_status_line(&self, _input: &[u8]) -> StatusLineInput {
        StatusLineInput::default()
    }
    /// The file in which it keeps crons that outlive their chat.
    fn cron_file(&self) -> Option<jkz_coordinator::CronFile> {
        None
    }
    /// What the file that its events name says of this chat.
    fn read_state_file(&self, _bytes: &[u8], _session: &SessionId) -> Option<State> {
        None
    }

    /// The name by which the host's own messaging knows the chat, from that same file.
    fn read_name(&self, _bytes: &[u8], _session: &SessionId) -> Option<String> {
        None
    }

    /// Tells a model how to create `job` again. None if the host has no crons.
    fn recreate(&self, _job: &Job) -> Option<String> {
        None
    }

    /// `granted` are the tools that need no question.
    fn install(&self, cwd: &Path, scope: Scope, granted: &[&str]) -> Result<Outcome>;
    fn is_installed(&self) -> bool;
    fn uninstall(&self) -> Result<Outcome>;
    /// Brings the installation up to date with this binary. It runs when a chat starts.
    fn refresh(&self) {}
    /// What `jkz doctor` reports of the host and of the installation.
    fn checks(&self, worktree: &Path) -> Vec<Check>;
    /// Replaces this process with a chat that has jkz, and so returns only a failure.
    fn open_chat(&self, cwd: &Path, args: &[OsString]) -> Result<std::convert::Infallible>;
    /// The shell command that opens a chat with jkz on this machine.
    fn chat_command(&self) -> String;
    /// The same, with a first prompt.
    fn chat_command_with(&self, prompt: &str) -> String {
        format!(
            "{} {}",
            self.chat_command(),
            crate::shell::shell_word(prompt)
        )
    }
}

/// A host's names and limits.
pub struct Profile {
    /// Its name for `--host`, which is also that of its program.
    pub name: &'static str,
    /// Its name for people.
    pub title: &'static str,
    /// What a user types in a chat ahead of `save` or `load`.
    pub command_prefix: &'static str,
    /// What stands ahead of the name of one of jkz's MCP tools.
    pub tool_prefix: &'static str,
    /// Tells the model what the user typed after a command.
    pub arguments: &'static str,
    /// The file that its model reads in every chat.
    pub memory_file: &'static str,
    /// Whether a command in its shell can, by default, reach the coordinator.
    pub shell_reaches_jkz: bool,
    /// Whether it asks in plan mode before every tool that is not read-only.
    pub asks_in_plan_mode: bool,
    /// Whether a tool's annotations decide if it runs without a question.
    pub trusts_annotations: bool,
    /// It starts an MCP server without its own credentials and proxies.
    pub strips_variables: bool,
    /// Its argument that reopens the chat whose id follows.
    pub resume: &'static str,
    /// The tool that creates a cron.
    pub cron_tool: Option<&'static str>,
    /// The tool that loads further MCP tools.
    pub tool_search: Option<&'static str>,
    /// The `_meta` key that keeps an MCP tool loaded.
    pub always_load_key: Option<&'static str>,
    /// The longest MCP result that reaches the model whole.
    pub result_chars: usize,
    /// Variables that have the same value in a hook as in the chat's shell.
    pub shell_variables: &'static [&'static str],
    /// Untracked files of a worktree that a new worktree needs too.
    pub local_files: &'static [&'static str],
}

impl Profile {
    /// One of jkz's commands as a user types it in a chat.
    pub fn typed(&self, command: &str) -> String {
        format!("{}{command}", self.command_prefix)
    }

    /// What to add to a text for the model that advises jkz's command line, where that cannot work.
    pub fn shell_note(&self, text: &str) -> Option<String> {
        const OTHER_NAMES: [(&str, &str); 6] = [
            ("check", "view"),
            ("load", "load_handoff"),
            ("status", "look"),
            ("log", "look"),
            ("who", "look"),
            ("diff", "look"),
        ];
        (!self.shell_reaches_jkz && text.contains("`jkz ")).then(|| {
            let advised = OTHER_NAMES
                .iter()
                .filter(|(command, _)| text.contains(&format!("`jkz {command}")));
            let others: String = advised
                .map(|(command, tool)| {
                    format!(" For {command}, that is {}{tool}.", self.tool_prefix)
                })
                .collect();
            format!(
                "The sandbox stops `jkz NAME` in a shell, so call the tool {}NAME in its place.{others}",
                self.tool_prefix
            )
        })
    }
}

/// One hook's payload.
pub trait HookCall {
    /// The folder that the chat's shell is in; empty if the payload does not say.
    fn cwd(&self) -> &str;
    /// None if jkz has no use for the payload. What a shell command would do is left for the caller to fill in.
    fn event(&self, project: &Project) -> Result<Option<Event>>;
    /// The name and the arguments of a call to one of jkz's MCP tools, in a host whose hook is to stamp and allow it.
    fn own_tool(&self) -> Option<(&str, Map<String, Value>)> {
        None
    }
    /// Whether its command is a line for a shell. Any other tool that changes files comes with its effects.
    fn runs_a_shell(&self) -> bool;

    fn runs_powershell(&self) -> bool {
        false
    }

    /// What a shell command that has run printed.
    fn output(&self) -> String;
    /// What the hook prints for `answer`; None if there is nothing to say.
    fn render(&self, answer: Answer) -> Option<String>;
}

/// What a hook has to say.
#[derive(Default)]
pub struct Answer {
    /// The ruling on a tool call, and its reason.
    pub permission: Option<(Permission, String)>,
    /// Arguments that replace those of a tool call.
    pub arguments: Option<Map<String, Value>>,
    pub to_model: Vec<String>,
    pub to_user: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Permission {
    Allow,
    Ask,
    Deny,
}

#[derive(Default)]
pub struct StatusLineInput {
    /// Empty if the input does not say.
    pub cwd: String,
    pub session: Option<SessionId>,
    /// How much of the model's context is used, in percent.
    pub context_used: Option<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Scope {
    User,
    Project,
    Local,
}
