//! Faults: nothing acknowledged is lost, no claim has two owners, no hook fails a chat, and jkz recovers by itself.

mod crashes;
mod damage;
mod disk;
mod hooks;
mod limits;
mod load;
mod peers;
mod places;
mod time;
mod versions;

use crate::support::*;
use jkz_proto::message::{Ask, Identity, Message, Reply};
use jkz_proto::request::{self, Op};
use jkz_proto::{SessionId, Token, WorktreePath, frame};
use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;

/// One of each thing that jkz acknowledges.
struct Work {
    token: String,
    checkpoint: String,
}

impl Work {
    fn of(chat: &Chat) -> Self {
        chat.write("tax.py", "RATE = 19\n");
        let token = chat.save(json!({ "summary": "Tax is rounded once" }));
        let checkpoint = text(&chat.json(&["checkpoint", "rounded"])["id"]);
        chat.jkz(&["claim", "issue", "42"]).ok();
        Self { token, checkpoint }
    }

    #[track_caller]
    fn assert_stored(&self, project: &Project) {
        assert_has(
            &project
                .jkz(&["load", &self.token, "--no-restore", "--force"])
                .ok(),
            &["Tax is rounded once"],
        );
        assert!(
            column(&project.json(&["checkpoints"])["checkpoints"], "id").contains(&self.checkpoint)
        );
    }

    #[track_caller]
    fn assert_whole(&self, project: &Project, owner: &Chat) {
        self.assert_stored(project);
        assert_eq!(
            project.json(&["check-issue", "--issue", "42"])["owner"]["session"],
            owner.session
        );
    }
}

/// A project whose hooks have their real deadlines.
fn impatient() -> Project {
    let mut project = Project::new();
    project.env.remove("JKZ_HOOK_DEADLINE_MS");
    project
}

/// Makes every later run of jkz go through `prefix`, the start of a shell command.
fn run_through(project: &mut Project, prefix: &str) {
    let wrapper = project.root.join("bin/wrapped");
    project.script(
        &wrapper,
        &format!("{prefix} '{}' \"$@\"", project.binary.display()),
    );
    project.binary = wrapper;
}

fn is_root() -> bool {
    jkz_proto::process::user_id() == 0
}

const NOBODY: u32 = 65534;

fn socket(project: &Project) -> PathBuf {
    fs::read_to_string(project.state().join("address"))
        .unwrap()
        .into()
}

fn connect(project: &Project) -> UnixStream {
    let stream = UnixStream::connect(socket(project)).unwrap();
    stream
        .set_read_timeout(Some(std::time::Duration::from_secs(60)))
        .unwrap();
    stream
}

fn worktree(project: &Project) -> WorktreePath {
    WorktreePath::try_from(project.dir.display().to_string()).unwrap()
}

fn request(project: &Project, session: &str, op: impl Into<Op>) -> Vec<u8> {
    let caller = Identity {
        session: Some(SessionId::parse(session).unwrap()),
        ..Identity::anonymous(worktree(project))
    };
    frame::encode(&Message::new(Ask::Op {
        caller,
        op: op.into(),
    }))
    .unwrap()
}

#[track_caller]
fn exchange(stream: &mut UnixStream, request: &[u8]) -> Value {
    stream.write_all(request).unwrap();
    match serde_json::from_slice(&frame::read(stream).unwrap()).unwrap() {
        Reply::Done(answer) => answer,
        other => panic!("not done: {other:?}"),
    }
}

/// A hook of `chat`, for tests that set up its input or its process themselves.
fn hook_command(project: &Project, chat: &Chat) -> Command {
    let mut command = project.command(&project.binary);
    command
        .arg("hook")
        .env("CLAUDE_PID", chat.process.id().to_string());
    command
}

/// The number of prompts in the chat's journal.
fn turns(project: &Project, chat: &Chat) -> u64 {
    let token = chat.save(json!({}));
    project.json(&["load", &token, "--no-restore"])["snapshot"]["turns"]
        .as_u64()
        .unwrap()
}

/// The line of `jkz doctor` that `name` begins.
#[track_caller]
fn diagnosis(project: &Project, name: &str) -> (bool, String) {
    let report = project.json(&["doctor"]);
    let check = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["name"] == name);
    let check = check.unwrap_or_else(|| panic!("no check of {name} in {report}"));
    (check["ok"] == true, text(&check["detail"]))
}

#[track_caller]
fn assert_diagnosed(project: &Project, name: &str, parts: &[&str]) {
    let (ok, detail) = diagnosis(project, name);
    assert!(!ok, "{name}: {detail}");
    assert_has(&detail, parts);
}

fn stop(project: &Project) {
    project.jkz(&["coordinator", "stop"]).ok();
}

fn await_exit(pid: u32) {
    wait_until("the coordinator has gone", || !is_alive(pid));
}

/// Stops the process, and returns once it stands still.
fn freeze(pid: u32) {
    signal(pid, libc::SIGSTOP);
    wait_until("the process is stopped", || {
        let state = Command::new("ps")
            .args(["-o", "stat=", "-p", &pid.to_string()])
            .output()
            .unwrap()
            .stdout;
        state.trim_ascii().starts_with(b"T")
    });
}

/// Changes a soft limit of a running process.
fn set_limit(project: &Project, pid: u32, limit: &str) {
    project.sh(&format!("prlimit --pid {pid} --{limit}:"));
}
