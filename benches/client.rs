//! What a user feels: tool calls in the real Claude Code client, against a model that answers at once.

use crate::report::{self, Unit};
use crate::scene::{self, path};
use crate::support::claude::Claude;
use crate::support::model::{Step, call};
use crate::support::{Project, json};
use crate::timing::Samples;
use std::time::Instant;

const TURNS: usize = 30;
const ROUNDS_IN_A_TURN: usize = 4;
const TARGET: f64 = 1.05;

pub fn run() {
    report::group("A turn of 12 tool calls in Claude Code");
    turns(false);
    report::group("The same, with each edit an inline Python script");
    turns(true);
}

fn turns(by_script: bool) {
    let projects = [(); 3].map(|()| scene::project(scene::FILES).with_claude());
    let [with_jkz, with_empty_hooks, bare] = &projects;
    let mut clients = [
        with_jkz.claude(&[]),
        open_with_empty_hooks(with_empty_hooks),
        Claude::open(bare.command("claude")),
    ];
    let mut times = <[Samples; 3]>::default();
    // The first turn starts the clients, and is not timed.
    for turn in 0..=TURNS {
        for at in (0..3).map(|place| (place + turn) % 3) {
            let began = Instant::now();
            clients[at].send("Go on", steps(&projects[at], turn, by_script));
            if turn > 0 {
                times[at].add(began.elapsed());
            }
        }
    }
    assert!(
        projects
            .iter()
            .all(|project| project.read(path(TURNS)).contains("round(3)"))
    );
    assert_eq!(with_jkz.owner_names(&path(TURNS)).len(), 1);
    let [jkz, empty, none] = times.map(|samples| samples.median());
    report::ratio(
        "with jkz, against two empty hooks",
        Unit::Millis,
        jkz,
        empty,
        Some(TARGET),
    );
    report::ratio("with jkz, against no hooks", Unit::Millis, jkz, none, None);
    report::ratio(
        "with two empty hooks, against no hooks",
        Unit::Millis,
        empty,
        none,
        None,
    );
    crate::calls::report_failed_open(scene::failed_open(with_jkz));
}

/// `/bin/true` before and after every tool call, started as jkz's hooks are: with no shell.
fn open_with_empty_hooks(project: &Project) -> Claude {
    let hook = json!([{ "matcher": "", "hooks": [{ "type": "command", "command": "/bin/true", "args": ["hook"] }] }]);
    let mut command = project.command("claude");
    command
        .arg("--settings")
        .arg(json!({ "hooks": { "PreToolUse": hook, "PostToolUse": hook } }).to_string());
    Claude::open(command)
}

/// Each round reads a file, edits it and runs a command.
fn steps(project: &Project, turn: usize, by_script: bool) -> Vec<Step> {
    let file = project.dir.join(path(turn));
    let round = |round: usize| {
        let (old, new) = (format!("total + {round}_0"), format!("round({round})"));
        let script = format!(
            "python3 - <<'E'\nfrom pathlib import Path\nfile = Path({:?})\nfile.write_text(file.read_text().replace({old:?}, {new:?}))\nE",
            path(turn)
        );
        [
            call(
                "Read",
                json!({ "file_path": file, "offset": 1 + round, "limit": 20 }),
            ),
            if by_script {
                call("Bash", json!({ "command": script }))
            } else {
                call(
                    "Edit",
                    json!({ "file_path": file, "old_string": old, "new_string": new }),
                )
            },
            call(
                "Bash",
                json!({ "command": format!("grep -c round {}", path(turn)) }),
            ),
        ]
    };
    (0..ROUNDS_IN_A_TURN).flat_map(round).collect()
}
