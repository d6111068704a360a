//! Asking Codex whether the user has trusted jkz's hooks. Until then it skips them without a word.

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(20);

/// None if Codex does not say.
pub fn are_hooks_trusted(mut codex: Command, dir: &Path) -> Option<bool> {
    codex.arg("app-server").current_dir(dir).process_group(0);
    let mut server = codex
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let (mut input, output) = (server.stdin.take()?, server.stdout.take()?);
    let (sender, answer) = mpsc::channel();
    std::thread::spawn(move || {
        let mut messages = BufReader::new(output)
            .lines()
            .map_while(Result::ok)
            .flat_map(|line| serde_json::from_str::<Value>(&line));
        sender.send(messages.find(|message| message["id"] == "hooks"))
    });
    let greeting = json!({ "id": "hello", "method": "initialize", "params": { "clientInfo": { "name": "jkz", "version": "1" } } });
    let question = json!({ "id": "hooks", "method": "hooks/list", "params": { "cwds": [dir] } });
    let _ = writeln!(
        input,
        "{greeting}\n{}\n{question}",
        json!({ "method": "initialized" })
    );
    let answer = answer.recv_timeout(PATIENCE).ok().flatten();
    // The group has npm's launcher and Codex itself.
    let _ = rustix::process::kill_process_group(
        rustix::process::Pid::from_child(&server),
        rustix::process::Signal::TERM,
    );
    let _ = server.wait();

    let answer = answer?;
    let is_ours = |hook: &&Value| {
        hook["command"]
            .as_str()
            .is_some_and(|command| command.ends_with(" hook --host codex"))
    };
    let ours: Vec<&Value> = answer["result"]["data"][0]["hooks"]
        .as_array()?
        .iter()
        .filter(is_ours)
        .collect();
    Some(
        !ours.is_empty()
            && ours
                .iter()
                .all(|hook| hook["trustStatus"] == "trusted" && hook["enabled"] == true),
    )
}
