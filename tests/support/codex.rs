//! The real Codex CLI, pinned, against a scripted model. One `app-server` holds several chats, as the daemon does.

use super::claude::{KEY, Turn};
use super::model::{Model, Stage, Step, call, say};
use super::{Project, Value, json, signal, text, tools};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

const VERSION: &str = "0.177.3";

impl Project {
    /// Puts the pinned client on the project's PATH, with nothing to reach but loopback.
    pub fn with_codex(mut self) -> Self {
        self.env.extend([
            ("HTTPS_PROXY".into(), "http://127.0.0.1:9".into()),
            ("NO_PROXY".into(), "127.0.0.1".into()),
        ]);
        let line = format!(
            "npm install --no-audit --no-fund --ignore-scripts --prefix . @openai/codex@{VERSION}"
        );
        let modules = tools::installed(&format!("codex-{VERSION}"), &line).join("node_modules");
        let binary = self.sh(&format!(
            "ls '{}'/@openai/codex-*/vendor/*/bin/codex",
            modules.display()
        ));
        std::os::unix::fs::symlink(binary.trim(), self.root.join("bin/codex")).unwrap();
        let config = format!(
            r#"model_provider = "scripted"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
mcp_oauth_credentials_store = "file"
web_search = "disabled"
analytics.enabled = false
otel.metrics_exporter = "none"
features = {{ apps = false, remote_plugin = false, daemon_auto_start = false }}
projects."{}".trust_level = "trusted"

[model_providers.scripted]
name = "scripted"
base_url = "http://127.0.0.1:9/v1"
experimental_bearer_token = "{KEY}"
request_max_retries = 0
stream_max_retries = 0
"#,
            self.dir.display()
        );
        self.write(self.home.join(".codex/config.toml"), config);
        self
    }

    /// Installs jkz, and trusts its hooks as a user would.
    pub fn install_in_codex(&self) {
        self.jkz(&["install", "--host", "codex"]).ok();
        self.codex().trust_hooks();
    }

    pub fn codex(&self) -> Codex {
        Codex::open(self, self.command("codex"))
    }
}

pub fn shell(command: &str) -> Step {
    call("exec_command", json!({ "cmd": command }))
}

pub fn patch(body: &str) -> Step {
    call(
        "apply_patch",
        json!(format!("*** Begin Patch\n{body}\n*** End Patch\n")),
    )
}

pub fn tool(name: &str, input: Value) -> Step {
    call(&format!("mcp__jkz__{name}"), input)
}

pub struct Codex {
    pub process: Child,
    /// All that hooks have shown the user.
    pub told_user: String,
    dir: Value,
    model: Model,
    messages: mpsc::Receiver<Value>,
}

impl Codex {
    pub fn open(project: &Project, mut command: Command) -> Self {
        let model = Model::start();
        command.args([
            "-c",
            &format!("model_providers.scripted.base_url=\"{}/v1\"", model.url),
            "app-server",
        ]);
        let mut process = command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (stdout, (sender, messages)) = (process.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(stdout)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut codex = Self {
            process,
            told_user: String::new(),
            dir: json!(project.dir),
            model,
            messages,
        };
        codex.ask(
            "initialize",
            json!({ "clientInfo": { "name": "test", "version": "1" }, "capabilities": { "experimentalApi": true } }),
        );
        codex.write(json!({ "method": "initialized" }));
        codex
    }

    fn write(&mut self, message: Value) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn next(&self) -> Value {
        self.messages
            .recv_timeout(Duration::from_secs(120))
            .expect("Codex answers")
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.write(json!({ "id": method, "method": method, "params": params }));
        let mut answer = std::iter::repeat_with(|| self.next())
            .find(|message| message["id"] == method)
            .unwrap();
        assert!(answer["error"].is_null(), "{answer}");
        answer["result"].take()
    }

    pub fn trust_hooks(&mut self) {
        let listed = self.ask("hooks/list", json!({ "cwds": [self.dir] }));
        let hooks = listed["data"][0]["hooks"].as_array().unwrap().iter();
        let state: Value = hooks
            .map(|hook| {
                (
                    text(&hook["key"]),
                    json!({ "trusted_hash": hook["currentHash"] }),
                )
            })
            .collect();
        self.ask(
            "config/batchWrite",
            json!({ "edits": [{ "keyPath": "hooks.state", "mergeStrategy": "upsert", "value": state }] }),
        );
    }

    /// Opens a chat, and returns its session.
    pub fn chat(&mut self) -> String {
        text(&self.ask("thread/start", json!({ "cwd": self.dir }))["thread"]["id"])
    }

    /// Types a prompt, lets the model play `steps`, and says yes to every question.
    pub fn send(
        &mut self,
        chat: &str,
        prompt: &str,
        steps: impl IntoIterator<Item = Step>,
    ) -> Turn {
        self.model.play(steps);
        self.ask(
            "turn/start",
            json!({ "threadId": chat, "input": [{ "type": "text", "text": prompt }] }),
        );
        let mut turn = Turn::default();
        loop {
            let message = self.next();
            match text(&message["method"]).as_str() {
                method if !message["id"].is_null() => {
                    turn.asked.push(method.into());
                    self.write(json!({ "id": message["id"], "result": { "decision": "accept", "action": "accept" } }));
                }
                "hook/completed" => {
                    let run = &message["params"]["run"];
                    assert_ne!(run["status"], "failed", "{run}");
                    let shown = run["entries"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .filter(|entry| entry["kind"] != "context");
                    self.told_user
                        .extend(shown.map(|entry| text(&entry["text"]) + "\n"));
                }
                "turn/completed" => break,
                _ => {}
            }
        }
        turn.requests = self.model.take_requests();
        Turn {
            shown: turn.requests.iter().map(fresh_text).collect(),
            ..turn
        }
    }

    pub fn kill(&mut self) {
        if self.process.try_wait().unwrap().is_none() {
            signal(self.process.id().wrapping_neg(), libc::SIGKILL);
            self.process.wait().unwrap();
        }
    }
}

impl Drop for Codex {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The text that was added since the model last spoke.
fn fresh_text(request: &Value) -> String {
    let items = request["input"].as_array().unwrap();
    let spoke = items
        .iter()
        .rposition(|item| item["role"] == "assistant" || text(&item["type"]).ends_with("_call"));
    let parts = items[spoke.map_or(0, |at| at + 1)..]
        .iter()
        .filter_map(|item| item.get("content").or(item.get("output")));
    parts
        .flat_map(|part| {
            part.as_array().map_or(vec![part], |list| {
                list.iter().map(|one| &one["text"]).collect()
            })
        })
        .map(|words| text(words) + "\n")
        .collect()
}

/// The Responses API. The model calls each tool from a script, as Codex's default one does.
pub(super) fn reply(stage: &mut Stage, body: Value) -> (u16, &'static str, String) {
    let about: Value =
        serde_json::from_str(&text(&body["client_metadata"]["x-codex-turn-metadata"]))
            .unwrap_or_default();
    let is_turn = about["request_kind"] == "turn" && body["text"]["format"].is_null();
    stage.requests.extend(is_turn.then_some(body));
    let id = format!("{:016x}", fastrand::u64(..));
    let item = match is_turn
        .then(|| stage.script.pop_front())
        .flatten()
        .unwrap_or(say("ok"))
    {
        Step::Say(words) => {
            json!({ "type": "message", "id": id, "role": "assistant", "content": [{ "type": "output_text", "text": words }] })
        }
        Step::Call(name, input) => {
            json!({ "type": "custom_tool_call", "call_id": id, "name": "exec", "input": format!("try {{ text(await tools.{name}({input})); }} catch {{ text('It failed.'); }}") })
        }
        Step::Fail(status) => return (status, "application/json", "{}".into()),
    };
    let events = [
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id } }),
    ];
    (
        200,
        "text/event-stream",
        events
            .iter()
            .map(|event| format!("data: {event}\n\n"))
            .collect(),
    )
}
