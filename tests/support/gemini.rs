//! The real Gemini CLI, pinned, in a terminal and against a scripted model.

use super::claude::{KEY, Turn};
use super::model::{Model, Stage, Step, call, say};
use super::terminal::Terminal;
use super::{Project, Value, json, text, tools, wait_until};

const VERSION: &str = "0.72.0";
const READY: &str = "Type your message";

impl Project {
    /// Puts the pinned client on the project's PATH, with nothing to reach but loopback.
    pub fn with_gemini(mut self) -> Self {
        let line = format!(
            "npm install --no-audit --no-fund --ignore-scripts --prefix . @google/gemini-cli@{VERSION}"
        );
        let binary = tools::installed(&format!("gemini-cli-{VERSION}"), &line)
            .join("node_modules/.bin/gemini");
        std::os::unix::fs::symlink(binary, self.root.join("bin/gemini")).unwrap();
        let settings = json!({
            "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1 },
            "privacy": { "usageStatisticsEnabled": false },
            "model": { "name": "gemini-2.5-pro" },
            "security": { "auth": { "selectedType": "gemini-api-key" } },
        });
        self.write(
            self.home.join(".gemini/settings.json"),
            settings.to_string(),
        );
        self.write(
            self.home.join(".gemini/trustedFolders.json"),
            json!({ self.dir.to_str().unwrap(): "TRUST_FOLDER" }).to_string(),
        );
        // It looks for this file in every folder above the project.
        self.write(self.root.join(".env"), "");
        let env = [
            ("GEMINI_API_KEY", KEY),
            ("GEMINI_TELEMETRY_ENABLED", "false"),
            ("GOOGLE_GEMINI_BASE_URL", "http://127.0.0.1:9"),
            ("GEMINI_FORCE_FILE_STORAGE", "true"),
        ];
        self.env
            .extend(env.map(|(name, value)| (name.to_owned(), value.to_owned())));
        self.with_node()
    }

    /// A chat that edits and runs commands without a question, and asks about anything else.
    pub fn gemini(&self) -> Gemini {
        let model = Model::start();
        self.write(
            self.home.join(".gemini/policies/test.toml"),
            "[[rule]]\ntoolName = \"run_shell_command\"\ndecision = \"allow\"\npriority = 100\n",
        );
        let line = format!(
            "GOOGLE_GEMINI_BASE_URL={} exec gemini --approval-mode auto_edit",
            model.url
        );
        let chat = Gemini {
            terminal: Terminal::open(self, (200, 80), &line),
            model,
        };
        chat.terminal.showing(&[READY]);
        chat
    }
}

pub fn shell(command: &str) -> Step {
    call("run_shell_command", json!({ "command": command }))
}

pub fn replace(path: &str, old: &str, new: &str) -> Step {
    call(
        "replace",
        json!({ "file_path": path, "instruction": "Change it.", "old_string": old, "new_string": new }),
    )
}

pub fn tool(name: &str, input: Value) -> Step {
    call(&format!("mcp_jkz_{name}"), input)
}

pub struct Gemini {
    pub terminal: Terminal,
    model: Model,
}

impl Gemini {
    /// An Enter that comes too soon after the text is taken for a part of a paste, so it is pressed until it counts.
    pub fn enter(&self, line: &str) {
        let first = line.split(' ').next().unwrap();
        self.terminal.type_text(first);
        // Commands are loaded after the prompt appears. Until then, one would go to the model as text.
        if first.starts_with("/jkz:") {
            wait_until("the command is offered", || {
                let screen = self.terminal.screen();
                screen
                    .lines()
                    .any(|row| row.trim_start().starts_with(&first[1..]))
            });
        }
        self.terminal
            .type_text(&format!("{} ", &line[first.len()..]));
        wait_until("the line is typed", || {
            self.input().is_some_and(|input| !input.contains(READY))
        });
        let mut polls = 0;
        wait_until("the line is taken", || {
            polls += 1;
            if polls % 10 == 0 {
                self.terminal.press("Enter");
            }
            self.input().is_some_and(|input| input.contains(READY))
        });
    }

    /// The line that is being typed. None while the screen is being redrawn.
    fn input(&self) -> Option<String> {
        let screen = self.terminal.screen();
        let (above_footer, _) = screen.rsplit_once("workspace (")?;
        Some(above_footer.trim_end().lines().last()?.to_owned())
    }

    /// A question would stop the turn, and so fail the test.
    pub fn send(&self, prompt: &str, steps: impl IntoIterator<Item = Step>) -> Turn {
        let answer = format!("Answer {}.", fastrand::u32(..));
        self.model.play(steps.into_iter().chain([say(&answer)]));
        self.enter(prompt);
        self.finish(&answer)
    }

    fn finish(&self, answer: &str) -> Turn {
        self.terminal.showing(&[answer]);
        // A redraw can leave an old status line standing further up.
        wait_until("the turn is over", || {
            let screen = self.terminal.screen();
            screen.rsplit_once(answer).is_some_and(|(_, below)| {
                below.contains(READY)
                    && !below.contains("esc to cancel")
                    && !below.contains("Executing Hook")
            })
        });
        let requests = self.model.take_requests();
        Turn {
            shown: requests.iter().map(fresh_text).collect(),
            requests,
            asked: Vec::new(),
        }
    }
}

/// The text that was added since the model last spoke.
fn fresh_text(request: &Value) -> String {
    let messages = request["contents"].as_array().unwrap();
    let fresh = &messages[messages
        .iter()
        .rposition(|message| message["role"] == "model")
        .map_or(0, |at| at + 1)..];
    let parts = fresh
        .iter()
        .flat_map(|message| message["parts"].as_array().unwrap());
    let words = |part: &Value| match part["functionResponse"]["response"].as_object() {
        Some(response) => response.values().map(text).collect(),
        None => text(&part["text"]),
    };
    parts.map(|part| words(part) + "\n").collect()
}

/// The generateContent API. A request that offers no tools is a chore of the client's.
pub(super) fn reply(stage: &mut Stage, url: &str, body: Value) -> (u16, &'static str, String) {
    let is_turn = body["tools"][0]["functionDeclarations"][0].is_object();
    stage.requests.extend(is_turn.then_some(body));
    let part = match is_turn
        .then(|| stage.script.pop_front())
        .flatten()
        .unwrap_or(say("{}"))
    {
        Step::Say(words) => json!({ "text": words }),
        Step::Call(name, args) => {
            json!({ "functionCall": { "name": name, "args": args }, "thoughtSignature": "eA==" })
        }
        Step::Fail(status) => return (status, "application/json", "{}".into()),
    };
    let answer = json!({ "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }], "totalTokens": 1 });
    if url.contains("alt=sse") {
        (200, "text/event-stream", format!("data: {answer}\n\n"))
    } else {
        (200, "application/json", answer.to_string())
    }
}
