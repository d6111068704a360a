//! A stand-in for a chat: a real process that can be killed, and the hooks that Claude Code would run for it.

use super::{Output, Project, Value, json, text, wait_until};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

/// How often a call is tried while jkz says that it could not check it. Few, so that a guard which waits still fails.
const TRIES: usize = 4;

pub struct Chat<'a> {
    project: &'a Project,
    pub name: String,
    pub session: String,
    pub dir: PathBuf,
    pub process: Child,
    pub banner: Answer,
    /// What the answer to its last call said.
    last_said: std::sync::Mutex<String>,
}

/// What one or more hooks said.
#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    /// For the model.
    pub context: String,
    pub to_user: String,
    /// `deny`, `ask`, `allow` or empty.
    pub decision: String,
    pub reason: String,
}

impl Answer {
    pub fn of(output: &Output) -> Self {
        let printed = output.ok();
        let json = if printed.is_empty() {
            json!({})
        } else {
            output.json()
        };
        let field = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let specific = &json["hookSpecificOutput"];
        Self {
            context: field(&specific["additionalContext"]),
            to_user: field(&json["systemMessage"]),
            decision: field(&specific["permissionDecision"]),
            reason: field(&specific["permissionDecisionReason"]),
        }
    }

    fn and(self, later: Self) -> Self {
        Self {
            context: self.context + &later.context,
            ..self
        }
    }

    /// Whether the call was let through with the warning that jkz could not check it.
    pub fn is_unchecked(&self) -> bool {
        self.decision.is_empty() && self.context.contains("jkz could not check this call")
    }

    #[track_caller]
    pub fn assert_silent(&self) {
        assert_eq!(*self, Self::default());
    }

    #[track_caller]
    pub fn refused(&self) -> &str {
        assert_eq!(self.decision, "deny", "{self:?}");
        &self.reason
    }

    #[track_caller]
    pub fn asked(&self) -> &str {
        assert_eq!(self.decision, "ask", "{self:?}");
        &self.reason
    }

    #[track_caller]
    pub fn passed(&self) -> &str {
        assert_eq!(self.decision, "", "{self:?}");
        &self.context
    }
}

impl<'a> Chat<'a> {
    pub fn unstarted(project: &'a Project, name: &str, dir: &Path) -> Self {
        // It ends by itself when the test's process does.
        let process = project
            .command("cat")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self {
            project,
            name: name.into(),
            session: format!("{name}-id"),
            dir: dir.into(),
            process,
            banner: Answer::default(),
            last_said: Default::default(),
        }
    }

    fn command(&self, program: &Path) -> std::process::Command {
        let mut command = self.project.command(program);
        command
            .current_dir(&self.dir)
            .env("CLAUDE_PID", self.process.id().to_string())
            .env("CLAUDE_CODE_SESSION_ID", &self.session);
        command
    }

    fn run(&self, program: &Path, args: &[&str], stdin: &[u8]) -> Output {
        Output::of(self.command(program).args(args), stdin)
    }

    /// Starts jkz as the chat's shell would, in a process group of its own, with standard error in a pipe.
    pub fn spawn_jkz(&self, args: &[&str]) -> std::process::Child {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;
        let mut command = self.command(&self.project.binary);
        command.args(args).process_group(0);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    /// Runs jkz as the chat's shell would.
    pub fn jkz(&self, args: &[&str]) -> Output {
        self.run(&self.project.binary, args, b"")
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.jkz(&[&["--json"], args].concat()).json()
    }

    /// Saves `body`, and returns the token.
    #[track_caller]
    pub fn save(&self, body: Value) -> String {
        let output = self.run(
            &self.project.binary,
            &["--json", "save", "--input", "-"],
            body.to_string().as_bytes(),
        );
        output.ok();
        text(&output.json()["token"])
    }

    pub fn raw_hook(&self, payload: &[u8]) -> Output {
        self.run(&self.project.binary, &["hook"], payload)
    }

    pub fn payload(&self, event: &str, mut fields: Value) -> Vec<u8> {
        (
            fields["hook_event_name"],
            fields["session_id"],
            fields["cwd"],
        ) = (json!(event), json!(self.session), json!(self.dir));
        fields.to_string().into_bytes()
    }

    #[track_caller]
    pub fn hook(&self, event: &str, fields: Value) -> Answer {
        let answer = Answer::of(&self.raw_hook(&self.payload(event, fields)));
        *self.last_said.lock().unwrap() = if event == "PostToolUse" {
            answer.context.clone()
        } else {
            String::new()
        };
        answer
    }

    pub fn start(&self, source: &str) -> Answer {
        self.hook(
            "SessionStart",
            json!({ "source": source, "session_title": self.name }),
        )
    }

    pub fn prompt(&self, prompt: &str) -> Answer {
        self.hook("UserPromptSubmit", json!({ "prompt": prompt }))
    }

    pub fn answer(&self, answer: &str) -> Answer {
        self.hook("Stop", json!({ "last_assistant_message": answer }))
    }

    /// The notices that the chat's next hook brings.
    pub fn notices(&self) -> String {
        self.prompt("go on").context
    }

    /// Takes hooks until `part` has been said, and returns all that was. It may have come with the last call already.
    #[track_caller]
    pub fn await_notice(&self, part: &str) -> String {
        let mut said = self.last_said.lock().unwrap().clone();
        wait_until(&format!("{} is told of {part:?}", self.name), || {
            said += &self.tool("Glob", json!({}), json!({})).context;
            said.contains(part)
        });
        said
    }

    /// A tool that has run.
    pub fn tool(&self, name: &str, input: Value, response: Value) -> Answer {
        self.hook(
            "PostToolUse",
            json!({ "tool_name": name, "tool_input": input, "tool_response": response }),
        )
    }

    /// A tool that is about to run.
    pub fn before(&self, name: &str, input: &Value) -> Answer {
        let ask = || {
            self.hook(
                "PreToolUse",
                json!({ "tool_name": name, "tool_input": input }),
            )
        };
        let (mut answer, mut tries) = (ask(), 1);
        while self.project.retries_unchecked && answer.is_unchecked() && tries < TRIES {
            (answer, tries) = (ask(), tries + 1);
        }
        answer
    }

    pub fn cron(&self, id: &str, schedule: &str, prompt: &str) -> Answer {
        self.tool(
            "CronCreate",
            json!({ "cron": schedule, "prompt": prompt }),
            json!({ "id": id, "recurring": true, "durable": false }),
        )
    }

    pub fn task(&self, id: &str, subject: &str, status: &str) {
        self.tool(
            "TaskCreate",
            json!({ "subject": subject }),
            json!({ "task": { "id": id, "subject": subject } }),
        );
        self.tool(
            "TaskUpdate",
            json!({ "taskId": id, "status": status }),
            json!({ "success": true }),
        );
    }

    /// Changes a file with an edit tool, unless the hook refuses. When it asks, the user says yes.
    fn change(
        &self,
        tool: &str,
        path: &str,
        mut input: Value,
        change: impl Fn(&str) -> String,
    ) -> Answer {
        let file = self.dir.join(path);
        input["file_path"] = json!(file);
        let before = self.before(tool, &input);
        if before.decision == "deny" {
            return before;
        }
        let original = fs::read_to_string(&file).ok();
        self.project
            .write(&file, change(original.as_deref().unwrap_or_default()));
        let kind = if original.is_some() {
            "update"
        } else {
            "create"
        };
        before.and(self.tool(
            tool,
            input,
            json!({ "type": kind, "originalFile": original.map(|text| text.replace("\r\n", "\n")) }),
        ))
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) -> Answer {
        self.change(
            "Edit",
            path,
            json!({ "old_string": old, "new_string": new }),
            |text| {
                assert!(text.contains(old), "{old:?} is not in {path}:\n{text}");
                text.replacen(old, new, 1)
            },
        )
    }

    pub fn write(&self, path: &str, content: &str) -> Answer {
        self.change("Write", path, json!({ "content": content }), |_| {
            content.to_owned()
        })
    }

    /// What the guard says to a command that is then not run.
    pub fn propose(&self, command: &str) -> Answer {
        self.before("Bash", &json!({ "command": command }))
    }

    /// A command that is reported but not run, and during which `meanwhile` happens.
    pub fn during(&self, command: &str, meanwhile: impl FnOnce()) -> Answer {
        self.propose(command).passed();
        meanwhile();
        self.tool("Bash", json!({ "command": command }), json!({}))
    }

    /// Runs a shell command between its hooks, unless the first refuses. When it asks, the user says yes.
    pub fn bash(&self, command: &str) -> Answer {
        let before = self.propose(command);
        if before.decision == "deny" {
            return before;
        }
        let (output, input) = (
            self.run(Path::new("bash"), &["-c", command], b""),
            json!({ "command": command }),
        );
        before.and(match output.code {
            0 => self.tool("Bash", input, json!({ "stdout": output.stdout })),
            code => self.hook("PostToolUseFailure", json!({ "tool_name": "Bash", "tool_input": input, "error": format!("Exit code {code}\n{}{}", output.stdout, output.stderr) })),
        })
    }

    /// Ends the process with no hook at all.
    pub fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    /// Closes the window.
    pub fn close(&mut self) {
        self.hook("SessionEnd", json!({ "reason": "prompt_input_exit" }));
        self.kill();
    }

    pub fn read(&self, path: &str) -> Answer {
        self.tool(
            "Read",
            json!({ "file_path": self.dir.join(path) }),
            json!({}),
        )
    }

    /// Kills it, and waits until jkz has noticed.
    pub fn crash(&mut self) {
        self.kill();
        wait_until(&format!("{} leaves the list", self.name), || {
            !self.project.live_names().contains(&self.name)
        });
    }

    /// `/clear`: the process goes on to a new chat.
    pub fn clear(&mut self, name: &str) -> Answer {
        self.hook("SessionEnd", json!({ "reason": "clear" }));
        (self.name, self.session) = (name.into(), format!("{name}-id"));
        self.start("clear")
    }
}

impl Drop for Chat<'_> {
    fn drop(&mut self) {
        self.kill();
    }
}
