//! The tool hooks of Codex and Gemini CLI, without the shell that each runs them in.

use crate::calls::{command_line, report_failed_open};
use crate::report;
use crate::scene::{self, CHATS, FILES};
use crate::support::{Project, Value, json};
use crate::timing::{Pair, nothing, think};
use std::time::Duration;

const ROUNDS: usize = 150;

/// A host's name, its two events, its shell tool, and its edit of one line with the answer to that.
type Host = (
    &'static str,
    [&'static str; 2],
    &'static str,
    fn(&str, [&str; 2], [&str; 2]) -> Value,
);

const HOSTS: [Host; 2] = [
    (
        "codex",
        ["PreToolUse", "PostToolUse"],
        "Bash",
        |path, [old, new], _| {
            let patch = format!(
                "*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
            );
            json!({ "tool_name": "apply_patch", "tool_input": { "command": patch }, "tool_response": "Success." })
        },
    ),
    (
        "gemini",
        ["BeforeTool", "AfterTool"],
        "run_shell_command",
        |path, [old, new], [before, after]| {
            let shown =
                json!({ "returnDisplay": { "originalContent": before, "newContent": after } });
            json!({ "tool_name": "replace", "tool_input": { "file_path": path, "old_string": old, "new_string": new }, "tool_response": shown })
        },
    ),
];

pub fn run() {
    report::group("Hooks of the other hosts, against `/bin/true`");
    let project = scene::project(FILES);
    let _neighbours = scene::chats(&project, CHATS);
    for (number, (host, events, shell, edit)) in HOSTS.into_iter().enumerate() {
        let (path, mut times) = (scene::path(CHATS + 1 + number), <[[Pair; 2]; 2]>::default());
        for round in 0..ROUNDS {
            let command = json!({ "tool_name": shell, "tool_input": { "command": command_line(round, 0) }, "tool_response": "ok" });
            call(&project, host, events, command, &mut times[0], || {});
            let before = project.read(&path);
            let (old, new) = (
                before.lines().nth(2).unwrap(),
                format!("    return total + 7_{round:06}"),
            );
            let after = before.replacen(old, &new, 1);
            call(
                &project,
                host,
                events,
                edit(&path, [old, &new], [&before, &after]),
                &mut times[1],
                || project.write(&path, &after),
            );
            think(&project, Duration::from_millis(20));
        }
        assert_eq!(project.owner_names(&path).len(), 1);
        for (tool, [before, after]) in ["a command", "an edit"].iter().zip(&times) {
            report::medians(&format!("{host}: before {tool}"), before, None);
            report::medians(&format!("{host}: after {tool}"), after, None);
        }
    }
    report_failed_open(scene::failed_open(&project));
}

/// Times the hooks around one call, which `act` carries out.
fn call(
    project: &Project,
    host: &str,
    events: [&str; 2],
    mut payload: Value,
    times: &mut [Pair; 2],
    act: impl Fn(),
) {
    (
        payload["session_id"],
        payload["cwd"],
        payload["tool_use_id"],
    ) = (json!(host), json!(project.dir), json!("call"));
    let response = payload["tool_response"].take();
    for (at, event) in events.into_iter().enumerate() {
        if at == 1 {
            act();
            payload["tool_response"] = response.clone();
        }
        payload["hook_event_name"] = json!(event);
        let mut hook = project.command(&project.binary);
        hook.args(["hook", "--host", host])
            .env("GEMINI_PROJECT_DIR", &project.dir);
        assert!(
            !times[at]
                .run(hook, nothing(project), payload.to_string().as_bytes())
                .stdout
                .contains("deny")
        );
    }
}
