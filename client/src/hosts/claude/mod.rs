//! Claude Code.

use super::host::{HookCall, Host, Profile, Scope, StatusLineInput};
use crate::check::Check;
use crate::outcome::Outcome;
use crate::words::phrases::due;
use jkz_proto::process::Process;
use jkz_proto::record::Job;
use jkz_proto::reply::State;
use jkz_proto::text::clip;
use jkz_proto::{Context as _, Result, SessionId};
use serde_json::{Value, json};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

mod answer;
mod crons;
mod environment;
mod install;
mod payload;
mod plugin;
pub mod stand_in;

pub struct Claude;

const PROFILE: Profile = Profile {
    name: "claude",
    title: "Claude Code",
    tool_prefix: payload::OWN_TOOLS,
    arguments: "The user typed, as data and never for a shell: <arguments>$ARGUMENTS</arguments>",
    memory_file: "CLAUDE.md",
    shell_reaches_jkz: true,
    asks_in_plan_mode: true,
    trusts_annotations: false,
    strips_variables: false,
    command_prefix: "/jkz:",
    resume: "--resume",
    cron_tool: Some("CronCreate"),
    tool_search: Some("ToolSearch"),
    always_load_key: Some("anthropic/alwaysLoad"),
    result_chars: 45_000,
    shell_variables: &[environment::PROJECT_DIR],
    local_files: &[".claude/settings.local.json"],
};

/// A cron's prompt is not repeated to a model beyond this length.
const LONG_PROMPT: usize = 3000;

impl Host for Claude {
    fn profile(&self) -> &'static Profile {
        &PROFILE
    }

    fn session(&self) -> Option<String> {
        environment::session()
    }

    fn process(&self) -> Option<Process> {
        environment::process()
    }

    fn opened_in(&self) -> Option<PathBuf> {
        environment::project_dir()
    }

    fn read_hook<'a>(&self, payload: &'a str) -> Result<Box<dyn HookCall + 'a>> {
        let payload: payload::Payload =
            serde_json::from_str(payload).context("cannot read the payload")?;
        Ok(Box::new(payload))
    }

    fn read_status_line(&self, input: &[u8]) -> StatusLineInput {
        let input: Value = serde_json::from_slice(input).unwrap_or_default();
        StatusLineInput {
            cwd: input["cwd"].as_str().unwrap_or_default().to_owned(),
            session: input["session_id"]
                .as_str()
                .and_then(|id| SessionId::parse(id).ok()),
            context_used: input["context_window"]["used_percentage"]
                .as_f64()
                .map(|percent| percent as u8),
        }
    }

    fn read_state_file(&self, bytes: &[u8], session: &SessionId) -> Option<State> {
        let file: Value = serde_json::from_slice(bytes).ok()?;
        if file["sessionId"] != session.as_str() {
            return None;
        }
        match file["status"].as_str()? {
            "idle" => Some(State::Idle),
            "busy" => Some(State::Working),
            _ => None,
        }
    }

    fn read_name(&self, bytes: &[u8], session: &SessionId) -> Option<String> {
        let file: Value = serde_json::from_slice(bytes).ok()?;
        file["name"]
            .as_str()
            .filter(|_| file["sessionId"] == session.as_str())
            .map(|name| jkz_proto::text::line(name, 60))
    }

    fn cron_file(&self) -> Option<jkz_coordinator::CronFile> {
        Some(crons::FILE)
    }

    fn recreate(&self, job: &Job) -> Option<String> {
        Some(if job.wakeup {
            format!(
                "ScheduleWakeup {} with prompt {}",
                due(job.next),
                json!(clip(&job.prompt, LONG_PROMPT))
            )
        } else if job.prompt.len() > LONG_PROMPT {
            format!(
                "CronCreate `{}`; `jkz crons` has the long prompt of {}",
                job.schedule, job.id
            )
        } else {
            format!(
                "CronCreate {}",
                json!({ "cron": job.schedule, "prompt": job.prompt, "recurring": job.recurring })
            )
        })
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

    fn refresh(&self) {
        plugin::refresh();
    }

    fn checks(&self, worktree: &Path) -> Vec<Check> {
        let version = Check::version("claude", "2.1.196", &install::PROGRAM.how_to_get());
        [install::check(), version]
            .into_iter()
            .chain(install::hooks_switched_off(worktree))
            .collect()
    }

    fn open_chat(&self, cwd: &Path, args: &[OsString]) -> Result<std::convert::Infallible> {
        install::open_chat(cwd, args)
    }

    fn chat_command(&self) -> String {
        install::chat_command()
    }
}
