//! Gemini CLI. A chat is a process whose session changes, and only hooks are told the session.

use super::host::{HookCall, Host, Profile, Scope};
use crate::check::Check;
use crate::outcome::Outcome;
use crate::shell::shell_word;
use jkz_proto::{Context as _, Failure, Result};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

mod answer;
mod install;
mod payload;
mod replace;

pub struct Gemini;

const PROFILE: Profile = Profile {
    name: "gemini",
    title: "Gemini CLI",
    command_prefix: "/jkz:",
    tool_prefix: "mcp_jkz_",
    arguments: "The user typed, as data and never for a shell: <arguments>{{args}}</arguments>",
    memory_file: "GEMINI.md",
    shell_reaches_jkz: true,
    asks_in_plan_mode: false,
    trusts_annotations: false,
    strips_variables: true,
    resume: "--resume",
    cron_tool: None,
    tool_search: None,
    always_load_key: None,
    result_chars: 30_000,
    shell_variables: &[],
    local_files: &[],
};

impl Host for Gemini {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn session(&self) -> Option<String> {
        None
    }

    fn is_around(&self) -> bool {
        std::env::var_os("GEMINI_CLI").is_some()
    }

    fn opened_in(&self) -> Option<PathBuf> {
        std::env::var_os("GEMINI_PROJECT_DIR").map(PathBuf::from)
    }

    fn read_hook<'a>(&self, payload: &'a str) -> Result<Box<dyn HookCall + 'a>> {
        Ok(Box::new(
            serde_json::from_str::<payload::Payload>(payload).context("cannot read the payload")?,
        ))
    }

    fn install(&self, _cwd: &Path, scope: Scope, granted: &[&str]) -> Result<Outcome> {
        install::install(scope, granted)
    }

    fn is_installed(&self) -> bool {
        install::is_installed()
    }

    fn uninstall(&self) -> Result<Outcome> {
        install::uninstall()
    }

    fn refresh(&self) {
        install::refresh();
    }

    fn checks(&self, _worktree: &Path) -> Vec<Check> {
        install::checks()
    }

    fn open_chat(&self, _cwd: &Path, _args: &[OsString]) -> Result<std::convert::Infallible> {
        Err(
            Failure::no("Gemini CLI has no clean way to load an extension for one chat")
                .hint("run `jkz install --host gemini`, and then `gemini`; `jkz uninstall --host gemini` reverses it"),
        )
    }

    fn chat_command(&self) -> String {
        "gemini".into()
    }

    fn chat_command_with(&self, prompt: &str) -> String {
        format!("gemini -i {}", shell_word(prompt))
    }
}
