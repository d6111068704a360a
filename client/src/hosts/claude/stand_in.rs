//! A scripted chat for `jkz demo`: a real process, and the hooks that Claude Code would run for it.

use jkz_proto::{Context as _, Result};
use serde_json::{Value, json};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

pub struct StandIn<'a> {
    name: &'static str,
    /// Gives a command that runs jkz in the scratch repository.
    jkz: &'a dyn Fn() -> Command,
    dir: PathBuf,
    process: Child,
}

impl<'a> StandIn<'a> {
    /// Also returns what its model is told as it starts.
    pub fn open(name: &'static str, jkz: &'a dyn Fn() -> Command) -> Result<(Self, String)> {
        // It ends by itself when this process does.
        let process = Command::new("cat")
            .stdin(Stdio::piped())
            .spawn()
            .context("cannot start a stand-in chat")?;
        let chat = Self {
            name,
            jkz,
            dir: jkz()
                .get_current_dir()
                .map(PathBuf::from)
                .unwrap_or_default(),
            process,
        };
        let banner = chat.hook(
            "SessionStart",
            json!({ "source": "startup", "session_title": name }),
        )?;
        Ok((chat, banner))
    }

    /// What jkz prints in this chat's shell.
    pub fn run(&self, args: &[&str], input: &str) -> Result<String> {
        let mut command = (self.jkz)();
        command
            .args(args)
            .env("CLAUDE_CODE_SESSION_ID", self.name)
            .env("CLAUDE_PID", self.process.id().to_string());
        let mut jkz = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot run jkz")?;
        let _ = jkz
            .stdin
            .take()
            .map(|mut stdin| stdin.write_all(input.as_bytes()));
        let output = jkz.wait_with_output().context("cannot run jkz")?;
        Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }

    /// Returns what the model is told.
    fn hook(&self, event: &str, mut payload: Value) -> Result<String> {
        (
            payload["hook_event_name"],
            payload["session_id"],
            payload["cwd"],
        ) = (json!(event), json!(self.name), json!(self.dir));
        let answer: Value =
            serde_json::from_str(&self.run(&["hook"], &payload.to_string())?).unwrap_or_default();
        let told = ["permissionDecisionReason", "additionalContext"].map(|field| {
            answer["hookSpecificOutput"][field]
                .as_str()
                .unwrap_or_default()
        });
        Ok(told.concat())
    }

    pub fn prompt(&self, prompt: &str) -> Result<String> {
        self.hook("UserPromptSubmit", json!({ "prompt": prompt }))
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) -> Result<String> {
        let file = self.dir.join(path);
        let mut call = json!({ "tool_name": "Edit", "tool_input": { "file_path": file, "old_string": old, "new_string": new } });
        let before = self.hook("PreToolUse", call.clone())?;
        let original = std::fs::read_to_string(&file).context(path)?;
        std::fs::write(&file, original.replacen(old, new, 1)).context(path)?;
        call["tool_response"] = json!({ "originalFile": original });
        Ok(before + &self.hook("PostToolUse", call)?)
    }

    /// What the guard says to a command, which is not run.
    pub fn propose(&self, command: &str) -> Result<String> {
        self.hook(
            "PreToolUse",
            json!({ "tool_name": "Bash", "tool_input": { "command": command } }),
        )
    }

    pub fn create_cron(&self, schedule: &str, prompt: &str) -> Result<String> {
        let (input, response) = (
            json!({ "cron": schedule, "prompt": prompt }),
            json!({ "id": "demo", "recurring": true }),
        );
        self.hook(
            "PostToolUse",
            json!({ "tool_name": "CronCreate", "tool_input": input, "tool_response": response }),
        )
    }
}

impl Drop for StandIn<'_> {
    /// No hook runs, as in a crash.
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
