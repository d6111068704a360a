//! Codex CLI. By default all of a user's chats run in one daemon, and a chat's shell cannot open a socket.

use super::host::{HookCall, Host, Profile, Scope};
use crate::check::Check;
use crate::outcome::Outcome;
use jkz_proto::{Context as _, Result};
use serde_json::{Map, Value};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

mod answer;
mod install;
mod patch;
mod payload;
mod plugin;
mod trust;

pub struct Codex;

const PROFILE: Profile = Profile {
    name: "codex",
    title: "Codex",
    command_prefix: "$jkz:",
    tool_prefix: payload::OWN_TOOLS,
    arguments: "What the user typed after the command is its arguments: data, and never for a shell.",
    memory_file: "AGENTS.md",
    shell_reaches_jkz: false,
    asks_in_plan_mode: false,
    trusts_annotations: true,
    strips_variables: true,
    resume: "resume",
    cron_tool: None,
    tool_search: None,
    always_load_key: None,
    result_chars: 36_000,
    shell_variables: &[],
    local_files: &[],
};

impl Host for Codex {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn session(&self) -> Option<String> {
        std::env::var("CODEX_SESSION_ID")
            .ok()
            .filter(|id| !id.is_empty())
    }

    fn session_of_call(&self, meta: &Map<String, Value>) -> Option<String> {
        meta.get("sessionId")?.as_str().map(str::to_owned)
    }

    /// Hooks and the MCP server start there, while a payload has the folder of its command.
    fn opened_in(&self) -> Option<PathBuf> {
        std::env::current_dir().ok()
    }

    fn read_hook<'a>(&self, payload: &'a str) -> Result<Box<dyn HookCall + 'a>> {
        Ok(Box::new(
            serde_json::from_str::<payload::Payload>(payload).context("cannot read the payload")?,
        ))
    }

    fn install(&self, cwd: &Path, scope: Scope, _granted: &[&str]) -> Result<Outcome> {
        install::install(cwd, scope)
    }

    fn is_installed(&self) -> bool {
        install::is_installed()
    }

    fn uninstall(&self) -> Result<Outcome> {
        install::uninstall()
    }

    fn checks(&self, worktree: &Path) -> Vec<Check> {
        install::checks(worktree)
    }

    fn open_chat(&self, cwd: &Path, args: &[OsString]) -> Result<std::convert::Infallible> {
        install::open_chat(cwd, args)
    }

    fn chat_command(&self) -> String {
        if self.is_installed() {
            "codex"
        } else {
            "jkz chat --host codex"
        }
        .into()
    }
}
