//! What it costs to record who changed what, where changes are many, long or frequent.

use crate::calls::report_failed_open;
use crate::processes::{await_rest, processor_time, whole_processor_time};
use crate::report::{self, Unit};
use crate::scene::{self, CHATS, FILES, MANY_FILES};
use crate::support::{Answer, Chat, Output, Project, assert_has, json};
use crate::timing::{PAUSE, Pair, Samples, nothing, think};
use std::time::{Duration, Instant};

const REFORMATTED: usize = 2_000;
const REFORMATS: usize = 5;
const SMALL_EDITS: usize = 15;
/// Longer than the coordinator puts off recording or a write of its store.
const REST: Duration = Duration::from_millis(1200);

pub fn run() {
    report::group("The record and the guard");
    reformat();
    touching_edits();
    long_line();
    many_edits();
}

pub fn scaling() {
    report::group("The record, as projects and files grow");
    let [small, large] = [FILES, MANY_FILES].map(small_shell_edit);
    report::ratio(
        "a small shell edit at 50,000 files: CPU, against 5,000",
        Unit::Millis,
        large,
        small,
        Some(1.5),
    );
    let [short, long] = [50_000, 200_000].map(lock_file);
    report::ratio(
        "an installer changes a lock file of 200,000 lines: CPU, against 50,000",
        Unit::Millis,
        long,
        short,
        Some(5.0),
    );
}

/// The processor time for one `sed -i` of one line, in a project of so many files.
fn small_shell_edit(files: usize) -> f64 {
    let project = scene::project(files);
    let (chats, path) = (scene::chats(&project, 2), scene::path(0));
    let mut costs = Samples::default();
    for round in 0..SMALL_EDITS {
        let command = format!("sed -i 's/total + {round}_0/total - {round}_0/' {path}");
        costs.add(cost_of(&project, || {
            chats[0].bash(&command).assert_silent()
        }));
    }
    assert_has(
        &chats[0].jkz(&["diff"]).ok(),
        &["total - 0_0", &format!("total - {}_0", SMALL_EDITS - 1)],
    );
    costs.median()
}

/// The processor time for an installer's change to one package in twenty, after another chat's.
fn lock_file(lines: usize) -> f64 {
    let text = |round: usize| -> String {
        let package = |at: usize| {
            let minor = if at % 20 < round { at % 20 + 1 } else { 0 };
            let hash = fastrand::Rng::with_seed((at * 20 + minor) as u64).u128(..);
            format!(
                "  \"node_modules/p{at}\": {{\n    \"version\": \"1.{minor}.0\",\n    \"integrity\": \"{hash:x}\",\n    \"dev\": true\n  }},\n"
            )
        };
        (0..lines / 5).map(package).collect()
    };
    let project = scene::project(100);
    project.write("package-lock.json", text(0));
    project.commit_all("Lock");
    let (chats, mut costs) = (scene::chats(&project, 2), Samples::default());
    for round in 1..=5 {
        let install = || {
            drop(chats[round % 2].during("npm update", || {
                project.write("package-lock.json", text(round))
            }))
        };
        costs.add(cost_of(&project, install));
    }
    assert_eq!(project.owner_names("package-lock.json").len(), 2);
    costs.median()
}

/// Adds the files that the formatter changes, of 100 lines each.
fn project_to_reformat() -> Project {
    let project = scene::project(FILES - REFORMATTED);
    for file in 0..REFORMATTED {
        project.write(formatted(file), scene::source(file, 20));
    }
    project.commit_all("Add the library");
    project
}

fn formatted(file: usize) -> String {
    format!("lib/part{}/file{file}.py", file / 50)
}

/// Runs a formatter that changes two lines in five of every file, differently in each round.
fn run_formatter(project: &Project, chat: &Chat, round: usize) {
    let input = json!({ "command": "make format" });
    chat.before("Bash", &input).passed();
    for file in 0..REFORMATTED {
        let indent = format!("\n{}", " ".repeat(5 + round));
        project.write(
            formatted(file),
            scene::source(file, 20).replace("\n    ", &indent),
        );
    }
    chat.tool("Bash", input, json!({ "stdout": "" }));
}

fn assert_owns(project: &Project, chat: &Chat, path: &str) {
    assert_has(&project.jkz(&["who", path]).ok(), &[&chat.name]);
}

/// The processor time that the coordinator and its children spend on `work`, until they rest.
fn cost_of(project: &Project, work: impl FnOnce()) -> Duration {
    let coordinator = project.coordinator();
    await_rest(coordinator, REST);
    let before = whole_processor_time(coordinator);
    work();
    await_rest(coordinator, REST);
    whole_processor_time(coordinator) - before
}

fn reformat() {
    let project = project_to_reformat();
    let chats = scene::chats(&project, CHATS);
    let mut times = Pair::default();
    for round in 0..REFORMATS {
        times.work.add(cost_of(&project, || {
            run_formatter(&project, &chats[0], round)
        }));
        // Asking scans, so what is asked must be cheap: otherwise the recording would have been left until now.
        let asking = cost_of(&project, || {
            assert_owns(&project, &chats[0], &formatted(REFORMATTED - 1))
        });
        assert!(
            asking.as_secs_f64() * 1e3 < times.work.median(),
            "the reformat was not yet on record"
        );
        assert_eq!(
            chats[0].json(&["diff"])["files"].as_array().unwrap().len(),
            REFORMATTED
        );

        let before = whole_processor_time(std::process::id()) - processor_time(std::process::id());
        project.git(&["add", "-A"]);
        times.baseline.add(
            whole_processor_time(std::process::id()) - processor_time(std::process::id()) - before,
        );
        project.git(&["-c", "gc.auto=0", "commit", "--quiet", "-m", "Format"]);
    }
    report::medians(
        "recording a reformat of 2,000 files: CPU, against `git add -A`",
        &times,
        5.0,
    );
}

/// Times the hook before an edit of a neighbour's line, which must be refused.
fn touch(project: &Project, chats: &[Chat], attempt: usize, times: &mut Pair) {
    let input = json!({
        "file_path": project.dir.join(scene::path(1)), "replace_all": false,
        "old_string": "return round(total, 2)", "new_string": format!("return total + {attempt}"),
    });
    let call = json!({ "tool_name": "Edit", "tool_input": input, "tool_use_id": format!("toolu_t{attempt:023}") });
    let payload = scene::payload(project, &chats[2], "PreToolUse", call);
    let output: Output = times.run(
        scene::jkz(project, &chats[2], &["hook"]),
        nothing(project),
        &payload,
    );
    assert_has(Answer::of(&output).refused(), &[&chats[1].name]);
}

fn touching_edits() {
    let project = project_to_reformat();
    let chats = scene::working_chats(&project);
    let coordinator = project.coordinator();
    await_rest(coordinator, REST);
    let (mut calm, mut attempts) = (Pair::default(), 0..);
    for attempt in attempts.by_ref().take(200) {
        touch(&project, &chats, attempt, &mut calm);
        think(&project, PAUSE);
    }
    report::medians(
        "hook before an edit of a neighbour's line, against `/bin/true`",
        &calm,
        None,
    );

    // A sample counts if the coordinator is at work for most of the pause before it.
    let is_recording = || {
        let before = processor_time(coordinator);
        think(&project, PAUSE / 10);
        processor_time(coordinator) - before > PAUSE / 20
    };
    let mut busy = Pair::default();
    for round in 0..REFORMATS {
        run_formatter(&project, &chats[0], round);
        let mut last_seen = Instant::now();
        while last_seen.elapsed() < REST {
            if is_recording() {
                touch(&project, &chats, attempts.next().unwrap(), &mut busy);
                last_seen = Instant::now();
            }
        }
        assert_owns(&project, &chats[0], &formatted(REFORMATTED - 1));
        project.git(&[
            "-c",
            "gc.auto=0",
            "commit",
            "--quiet",
            "-m",
            "Format",
            "lib",
        ]);
        await_rest(coordinator, REST);
    }
    assert!(
        busy.work.count_over(0.0) >= 20,
        "too few hooks ran during the recording"
    );
    report::medians(
        "the same while that reformat is being recorded",
        &busy,
        None,
    );
    report_failed_open(scene::failed_open(&project));
}

/// The processor time for a second chat's build of a minified file of `bytes`, after a first chat's.
fn second_build(bytes: usize) -> f64 {
    let project = scene::project(100);
    let mut dice = fastrand::Rng::with_seed(1);
    let statement = |_| {
        format!(
            "var a{:06}=f{:06}(x);",
            dice.u32(..1_000_000),
            dice.u32(..1_000_000)
        )
    };
    let line: String = (0..bytes / 23).map(statement).collect();
    project.write("app.min.js", format!("{line}\n"));
    project.commit_all("Build");
    let chats = scene::chats(&project, 2);
    let build = |chat: &Chat, text: String| {
        let input = json!({ "command": "npm run build" });
        chat.before("Bash", &input).passed();
        project.write("app.min.js", text);
        chat.tool("Bash", input, json!({ "stdout": "" }));
        assert_has(&project.jkz(&["who", "app.min.js"]).ok(), &[&chat.name]);
    };
    let mut costs = Samples::default();
    for round in 0..3 {
        build(&chats[0], format!("var first{round};{line}\n"));
        costs.add(cost_of(&project, || {
            build(&chats[1], format!("var second{round};{line}var last;\n"))
        }));
    }
    costs.median()
}

fn long_line() {
    let (one, two) = (second_build(1_000_000), second_build(2_000_000));
    report::amount(
        "a second chat changes a line of 1 MB: CPU",
        Unit::Millis,
        one,
        Some(1000.0),
    );
    report::ratio(
        "the same at 2 MB, against 1 MB",
        Unit::Millis,
        two,
        one,
        Some(2.5),
    );
}

fn many_edits() {
    let project = scene::project(100);
    let mut dice = fastrand::Rng::with_seed(1);
    let line = |at| {
        format!(
            "price_{at:04} = {:016x}_{:08x}\n",
            dice.u64(..),
            dice.u32(..)
        )
    };
    project.write("prices.py", (0..3080).map(line).collect::<String>());
    project.commit_all("Add the prices");
    let chat = scene::chat(&project, 0);
    let size = || {
        await_rest(project.coordinator(), REST);
        project
            .sh("du -sk .git")
            .split_whitespace()
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
            / 1024.0
    };
    let before = size();
    for at in 0..500 {
        chat.edit(
            "prices.py",
            &format!("price_{at:04} = "),
            &format!("price_{at:04} = 1 + "),
        )
        .assert_silent();
        think(&project, PAUSE);
    }
    assert_has(
        &project.jkz(&["who", "prices.py"]).ok(),
        &[&chat.name, "1-500"],
    );
    report::amount(
        "500 edits of a 120 kB file: growth of `.git`",
        Unit::Mebibytes,
        size() - before,
        Some(3e6 / 1048576.0),
    );
}
