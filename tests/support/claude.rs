//! The real Claude Code client, pinned, against a scripted model.

use super::model::{Model, Step, shown};
use super::{Project, Value, json, signal, text};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

const VERSION: &str = "2.1.358";
pub const KEY: &str = "not-a-key-only-for-the-scripted-model";

/// Installs the client under `target/` on first use.
fn client(version: &str) -> PathBuf {
    let line = format!(
        "npm install --no-audit --no-fund --ignore-scripts --prefix . @anthropic-ai/claude-code@{version}"
    );
    let system = if cfg!(target_os = "macos") {
        "darwin"
    } else {
        "linux"
    };
    let processor = if cfg!(target_arch = "aarch64") {
        "arm64"
    } else {
        "x64"
    };
    super::tools::installed(&format!("claude-code-{version}"), &line).join(format!(
        "node_modules/@anthropic-ai/claude-code-{system}-{processor}/claude"
    ))
}

impl Project {
    /// Puts the pinned client on the project's PATH, pointed at nothing but loopback.
    pub fn with_claude(self) -> Self {
        self.with_claude_of(VERSION)
    }

    pub fn with_claude_of(mut self, version: &str) -> Self {
        std::os::unix::fs::symlink(client(version), self.root.join("bin/claude")).unwrap();
        let tmp = self.env["TMPDIR"].clone();
        let env = [
            ("SHELL", "/bin/bash"),
            ("CLAUDE_CODE_TMPDIR", &tmp),
            ("XDG_RUNTIME_DIR", &tmp),
            ("ANTHROPIC_API_KEY", KEY),
            ("ANTHROPIC_BASE_URL", "http://127.0.0.1:9"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_MAX_RETRIES", "0"),
            ("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
        ];
        self.env
            .extend(env.map(|(name, value)| (name.to_owned(), value.to_owned())));
        self
    }

    /// A headless chat, opened with `jkz chat`.
    pub fn claude(&self, args: &[&str]) -> Claude {
        let mut command = self.command(&self.binary);
        command.arg("chat").args(args);
        Claude::open(command)
    }
}

pub struct Claude {
    pub process: Child,
    pub session: String,
    model: Model,
    events: mpsc::Receiver<Value>,
}

/// All that happened from a prompt to its result.
#[derive(Default)]
pub struct Turn {
    pub requests: Vec<Value>,
    /// The text that was new to the model.
    pub shown: String,
    /// The tools that the user was asked about, and said yes to.
    pub asked: Vec<String>,
}

impl Claude {
    pub fn open(mut command: Command) -> Self {
        let model = Model::start();
        command.args([
            "-p",
            "--verbose",
            "--permission-mode",
            "default",
            "--permission-prompt-tool",
            "stdio",
        ]);
        command
            .args([
                "--input-format",
                "stream-json",
                "--output-format",
                "stream-json",
            ])
            .env("ANTHROPIC_BASE_URL", &model.url);
        let mut process = command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (stdout, (sender, events)) = (process.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let parsed = BufReader::new(stdout)
                .lines()
                .map_while(Result::ok)
                .filter_map(|line| serde_json::from_str(&line).ok());
            parsed
                .take_while(|event: &Value| sender.send(event.clone()).is_ok())
                .count()
        });
        Self {
            process,
            session: String::new(),
            model,
            events,
        }
    }

    fn write(&mut self, message: Value) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// Types a prompt, lets the model play `steps`, and waits for the end of the turn.
    #[track_caller]
    pub fn send(&mut self, prompt: &str, steps: impl IntoIterator<Item = Step>) -> Turn {
        self.model.play(steps);
        self.write(json!({ "type": "user", "message": { "role": "user", "content": prompt } }));
        let mut turn = Turn::default();
        loop {
            let event = match self.events.recv_timeout(Duration::from_secs(120)) {
                Ok(event) => event,
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
                Err(cause) => panic!("the client did not finish {prompt:?}: {cause}"),
            };
            self.session = event["session_id"]
                .as_str()
                .unwrap_or(&self.session)
                .to_owned();
            if event["request"]["subtype"] == "can_use_tool" {
                turn.asked.push(text(&event["request"]["tool_name"]));
                let yes = json!({ "behavior": "allow", "updatedInput": event["request"]["input"] });
                self.write(json!({ "type": "control_response", "response": { "subtype": "success", "request_id": event["request_id"], "response": yes } }));
            }
            if event["type"] == "result" {
                break;
            }
        }
        turn.requests = self.model.take_requests();
        Turn {
            shown: shown(&turn.requests),
            ..turn
        }
    }

    /// Ends the chat as closing its window would.
    pub fn close(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }

    pub fn kill(&mut self) {
        if self.process.try_wait().unwrap().is_none() {
            // The whole group, with the MCP server and any shell.
            signal(self.process.id().wrapping_neg(), libc::SIGKILL);
            self.process.wait().unwrap();
        }
    }
}

impl Drop for Claude {
    fn drop(&mut self) {
        self.kill();
    }
}
