//! The terminal: conventions, the status line, and the README's example.

use crate::support::terminal::Terminal;
use crate::support::*;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

fn commands(project: &Project) -> Vec<String> {
    let help = project.jkz(&["help", "--all"]).ok();
    let listed = help
        .split_once("Every day:\n")
        .unwrap()
        .1
        .lines()
        .take_while(|row| *row != "Options:");
    listed
        .filter(|row| row.starts_with("  "))
        .filter_map(|row| row.split_whitespace().next())
        .map(str::to_owned)
        .collect()
}

#[test]
fn every_command_has_an_example_a_manual_entry_and_a_line_in_the_docs() {
    let project = Project::new();
    let (names, manual) = (commands(&project), project.jkz(&["man"]).ok());
    assert!(names.len() > 40, "{names:?}");
    for name in names {
        assert_has(
            &project.jkz(&[&name, "--help"]).ok(),
            &["Examples:\n  jkz "],
        );
        assert_has(&manual, &[&format!(".SS \"jkz {name}\"")]);
        assert_has(include_str!("../docs/commands.md"), &[&format!("`{name}")]);
    }
}

#[test]
fn the_readmes_example_runs_as_printed() {
    let (project, readme) = (Project::new(), include_str!("../README.md"));
    let (totals, taxes) = (project.chat("totals"), project.chat("taxes"));
    for (chat, prompt, old, new) in [
        (&totals, "Make the total ten", "return 1", "return 10"),
        (&taxes, "Raise the tax", "return 2", "return 20"),
    ] {
        chat.prompt(prompt);
        chat.edit("cart.py", old, new);
    }
    let block = |kind: &str| {
        readme
            .split_once(&format!("```{kind}\n"))
            .unwrap()
            .1
            .split_once("```")
            .unwrap()
            .0
    };
    assert_has(
        taxes.propose("git stash").refused(),
        &[block("text").trim()],
    );
    // Ages and hashes differ from run to run.
    let steady = |text: &str| -> Vec<String> {
        let varies = |word: &str| {
            word.len() == 8 && word.ends_with(':')
                || word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with(['s', 'm'])
        };
        text.split_whitespace()
            .filter(|word| !varies(word))
            .map(str::to_owned)
            .collect()
    };
    project.program("jkz", &format!("exec {} \"$@\"", project.binary.display()));
    for (command, printed) in block("console")
        .split("$ ")
        .skip(1)
        .map(|step| step.split_once('\n').unwrap())
    {
        assert_eq!(steady(&project.sh(command)), steady(printed), "{command}");
    }
}

#[test]
fn output_fits_is_plain_off_a_terminal_and_cannot_be_steered() {
    let mut project = Project::new();
    project.env.extend([("COLUMNS".into(), "60".into())]);
    let chat = project.chat("ann");
    let hostile = "\x1b]0;title\x07\x1b[31m\u{9b}1m 消費税の端数処理を直してテストを追加する then more and more";
    chat.prompt(hostile);
    chat.write("bad\x1b[2Jname", hostile);
    let token = chat.save(json!({ "summary": hostile }));
    chat.jkz(&["checkpoint", hostile]).ok();
    for args in [
        &["list"][..],
        &["show", "ann"],
        &["status"],
        &["load"],
        &["snapshots"],
        &["turns", &token],
        &["checkpoints"],
        &["diff"],
        &["--json", "list"],
        &["show", hostile],
    ] {
        let output = chat.jkz(args);
        assert_lacks(
            &(output.stdout + &output.stderr),
            &["\x1b", "\x07", "\u{9b}"],
        );
    }
    for args in [["list"], ["snapshots"], ["checkpoints"]] {
        let table = chat.jkz(&args).ok();
        assert!(
            table
                .lines()
                .all(|row| unicode_width::UnicodeWidthStr::width(row) <= 60),
            "{table}"
        );
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = project
        .command(&project.binary)
        .arg("list")
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!((closed.status.code(), closed.stderr), (Some(0), vec![]));

    for (setting, coloured) in [("", true), ("NO_COLOR=1", false)] {
        let terminal = Terminal::open(
            &project,
            (80, 24),
            &format!("{setting} {} list; cat", project.binary.display()),
        );
        terminal.showing(&["ann"]);
        assert_eq!(terminal.begins_in_bold(), coloured);
    }
}

#[test]
fn a_long_restore_shows_its_progress_and_then_clears_it() {
    let project = Project::new();
    project.filter_through_git("*.*[dy]");
    project.jkz(&["checkpoint", "clean"]).ok();
    project.sh("echo changed | tee cart.py README.md; mkfifo ../go");
    // Only the terminal has this git, which waits before it reads the second file.
    let (root, cart) = (
        project.root.display(),
        project.git(&["rev-parse", "HEAD:cart.py"]),
    );
    project.git_that(
        "../slow/git",
        &format!("*cat-file*{}", cart.trim()),
        &format!("read line < {root}/go"),
    );

    let line = format!(
        "PATH={root}/slow:$PATH {} restore clean --code; cat",
        project.binary.display()
    );
    let terminal = Terminal::open(&project, (80, 24), &line);
    terminal.showing(&["1/2 files"]);
    project.sh("echo > ../go");
    assert_lacks(&terminal.showing(&["Restored"]), &["/2 files"]);
}

#[test]
fn completion_knows_tokens_chats_and_checkpoints() {
    let project = Project::new();
    let chat = project.chat("ann");
    let token = chat.save(json!({ "summary": "Round coupon totals" }));
    chat.jkz(&["checkpoint", "before-migration"]).ok();
    for (command, typed, expected) in [
        ("load", "rou", token.as_str()),
        ("show", "a", "ann"),
        ("restore", "b", "before-migration"),
    ] {
        let offered = Output::of(
            project
                .command(&project.binary)
                .env("JKZ_COMPLETE", "fish")
                .args(["--", "jkz", command, typed]),
            b"",
        );
        assert_has(&offered.ok(), &[expected]);
    }
    assert_has(
        &project.jkz(&["completions", "bash"]).ok(),
        &["JKZ_COMPLETE", "complete "],
    );
}

#[test]
fn a_bad_setting_names_its_file_line_and_key() {
    let project = Project::new();
    for (toml, expected) in [
        (
            "\u{feff}guard = \"warn\"\r\nretention_days = \"ten\"\r\n",
            "config.toml:2: `retention_days`",
        ),
        ("\n\ngaurd = 1", "config.toml:3: `gaurd` is not a setting"),
        ("guard = block", "config.toml:1: `guard`"),
    ] {
        project.settings(toml);
        assert_has(&project.jkz(&["list"]).exits(0), &[expected]);
        assert_has(&project.jkz(&["doctor"]).exits(1), &[expected, "fix: "]);
    }
}

#[test]
fn status_and_the_status_line_give_the_picture() {
    let project = Project::new();
    assert_eq!(project.jkz(&["statusline"]).ok(), "");
    assert!(!project.state().exists(), "the status line starts nothing");
    let (ann, bob) = (
        project.chat("ann"),
        project.chat_in("bob", &project.worktree("busy")),
    );
    for name in ["done", "dirty", "ahead"] {
        project.worktree(name);
    }
    project.sh("touch ../dirty/x; git -C ../ahead commit -q --allow-empty -m Ahead");
    bob.hook("PermissionRequest", json!({}));
    ann.jkz(&["claim", "issue", "42"]).ok();
    ann.jkz(&["checkpoint", "calm"]).ok();
    ann.save(json!({ "summary": "Halfway" }));
    let status = project.json(&["status"]);
    assert_eq!(column(&status["chats"], "name"), ["bob", "ann"]);
    assert_eq!(
        column(&status["worktrees"], "reason"),
        [
            "the main worktree",
            "not merged into main",
            "in use by bob",
            "1 uncommitted file",
            "null"
        ]
    );
    assert_eq!(
        column(&project.json(&["status", "42"])["history"], "event"),
        ["chat", "checkpoint", "snapshot"]
    );
    let input = json!({ "session_id": ann.session, "cwd": project.dir }).to_string();
    assert_eq!(
        project.jkz_with(&["statusline"], input.as_bytes()).ok(),
        "jkz ann · bob needs permission (0s) · 1 other chat\n"
    );
}

#[test]
fn watch_streams_events_as_json_lines_across_a_restart() {
    let project = Project::new();
    let ann = project.chat("ann");
    let mut watch = project
        .command(&project.binary)
        .args(["watch", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    for issue in ["1", "2"] {
        assert_eq!(lines.next().unwrap()["overview"]["chats"][0]["name"], "ann");
        ann.jkz(&["claim", "issue", issue]).ok();
        let event = lines.next().unwrap();
        assert_eq!(
            [&event["event"], &event["chat"], &event["detail"]].map(text),
            ["claimed", "ann", &format!("issue {issue}")]
        );
        project.jkz(&["coordinator", "stop"]).ok();
    }
    watch.kill().unwrap();
    watch.wait().unwrap();
}
