//! The main jobs, in the real Claude Code client against a scripted model.

use crate::support::claude::Claude;
use crate::support::model::{Step, call, jkz_tool, say};
use crate::support::*;

fn edit(project: &Project, old: &str, new: &str) -> [Step; 2] {
    let file = project.dir.join("cart.py");
    [
        call("Read", json!({ "file_path": file })),
        call(
            "Edit",
            json!({ "file_path": file, "old_string": old, "new_string": new }),
        ),
    ]
}

fn cron() -> Step {
    call(
        "CronCreate",
        json!({ "cron": "0 3 1 1 *", "prompt": "Check the CI run" }),
    )
}

fn bash(command: &str) -> Step {
    call("Bash", json!({ "command": command }))
}

fn sessions(project: &Project) -> Vec<String> {
    column(&project.json(&["list"])["chats"], "session")
}

#[test]
fn the_main_job_a_chat_quits_and_another_picks_its_work_up() {
    main_job(&Project::new().with_claude());
}

#[test]
fn the_oldest_client_does_it_too() {
    let project = Project::new().with_claude_of("2.1.196");
    main_job(&project);
    assert!(project.diagnosis("claude").0);
    wait_until("the killed chats have left", || {
        project.live_names().is_empty()
    });
}

fn main_job(project: &Project) {
    let mut first = project.claude(&["--name", "taxes"]);
    assert_lacks(
        &first.send("Round the tax half up", []).shown,
        &["this chat is called"],
    );
    let mut second = project.claude(&[]);
    assert_has(
        &second.send("Look around", []).shown,
        &["1 other live chat", "taxes", "Round the tax half up"],
    );

    first.send(
        "Go on",
        edit(project, "return 2", "return 3")
            .into_iter()
            .chain([cron()]),
    );
    let body = json!({ "decisions": [{ "what": "Keep money in cents", "why": "floats drifted" }], "next_steps": ["Test two coupons"] });
    let quit = first.send("/jkz:quit", [jkz_tool("quit", body), say("Safe to close.")]);
    assert_has(
        &quit.shown,
        &["Check the CI run", "cart.py", "safe to close"],
    );
    assert_eq!(sessions(project), [second.session.clone()]);

    let mut third = project.claude(&[]);
    let load = third.send("/jkz:load", [jkz_tool("load_handoff", json!({}))]);
    assert_has(
        &load.shown,
        &[
            "Keep money in cents",
            "floats drifted",
            "Test two coupons",
            "uncommitted cart.py",
            "Check the CI run",
        ],
    );
    assert_eq!([quit.asked, load.asked].concat(), [""; 0]);
    assert_eq!(
        project.git(&["status", "--porcelain", "-uall"]),
        " M cart.py"
    );

    first.close();
    wait_until("the heir is told to recreate the cron", || {
        third
            .send("Anything new?", [])
            .shown
            .contains("Recreate its cron once")
    });
}

#[test]
fn a_killed_chat_is_loaded_with_its_task_its_moved_code_the_new_commit_and_its_cron() {
    let project = Project::new().with_claude();
    let mut first = project.claude(&[]);
    let task = call(
        "TaskCreate",
        json!({ "subject": "Fix tax rounding", "description": "Half up" }),
    );
    first.send(
        "Fix the tax",
        [task, cron()]
            .into_iter()
            .chain(edit(&project, "return 2", "return round(2.5)")),
    );
    first.kill();
    wait_until("the chat is gone", || sessions(&project).is_empty());
    project.write(
        "cart.py",
        format!("import math\nimport os\n\n{}", project.read("cart.py")),
    );
    project.sh("echo more >> README.md && git commit -qm 'Extend the readme' README.md");

    let load = project
        .claude(&[])
        .send("/jkz:load", [jkz_tool("load_handoff", json!({}))]);
    let recreate =
        r#"CronCreate {"cron":"0 3 1 1 *","prompt":"Check the CI run","recurring":true}"#;
    assert_has(
        &load.shown,
        &[
            "automatic",
            "killed",
            "[pending] Fix tax rounding",
            "cart.py lines 8-9",
            "Extend the readme",
            recreate,
        ],
    );
}

#[test]
fn two_chats_share_a_file_are_kept_off_each_others_lines_and_commit_alone() {
    let project = Project::new().with_claude();
    let (mut first, mut second) = (
        project.claude(&["--name", "totals"]),
        project.claude(&["--name", "taxes"]),
    );
    first.send(
        "Make the total ten",
        edit(&project, "return 1", "return 10"),
    );

    let overwrite = call(
        "Write",
        json!({ "file_path": project.dir.join("cart.py"), "content": "pass\n" }),
    );
    let [read, _] = edit(&project, "", "");
    let stopped = second.send("Rewrite the cart", [read, overwrite]);
    assert_has(
        &stopped.shown,
        &[
            "has uncommitted changes in cart.py (`total`)",
            "jkz stopped this edit",
            "totals",
            "Make the total ten",
        ],
    );
    let passed = second.send(
        "Change the tax only",
        edit(&project, "return 2", "return 20"),
    );
    assert_lacks(
        &passed.shown,
        &["uncommitted changes in cart.py", "jkz stopped"],
    );

    assert_has(
        &second.send("Stash", [bash("git stash")]).shown,
        &["jkz stopped `git stash`", "totals", "cart.py"],
    );
    let by_tool = second.send(
        "/jkz:commit Raise the tax",
        [jkz_tool("commit", json!({ "message": "Raise the tax" }))],
    );
    assert_eq!(by_tool.asked, [""; 0], "the user has typed the command");
    assert_eq!(
        project.git(&["show", "HEAD:cart.py"]) + "\n",
        CART.replace("return 2", "return 20")
    );
    first.send("Commit", [bash("jkz commit -m 'Raise the total'")]);
    assert_eq!(
        project
            .git(&["show", "--format=%s", "-U0", "HEAD"])
            .lines()
            .filter(|row| row.starts_with("+ "))
            .collect::<Vec<_>>(),
        ["+    return 10"]
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn clear_compact_subagents_worktrees_resume_and_fork_leave_no_ghost_and_no_twin() {
    let project = Project::new().with_claude();
    let mut chat = project.claude(&[]);
    chat.send("Schedule it", [cron()]);
    chat.send("/clear", []);
    chat.send(
        "/jkz:save it's $(touch pwned) *",
        [jkz_tool("save", json!({ "decisions": "Use cents" }))],
    );
    assert_eq!(
        column(
            &project.json(&["snapshots", "cents"])["snapshots"],
            "session"
        ),
        [chat.session.clone()]
    );
    assert!(!project.dir.join("pwned").exists());
    chat.send("/compact", []);
    let agent = json!({ "description": "Look", "prompt": "Look", "subagent_type": "general-purpose", "run_in_background": false });
    assert_has(
        &chat
            .send("Delegate", [call("Agent", agent), bash("ls"), say("Seen.")])
            .shown,
        &["Your last decisions", "Use cents"],
    );
    chat.send("Move", [call("EnterWorktree", json!({ "name": "tax" }))]);
    assert_eq!(
        column(&project.json(&["list"])["chats"], "branch"),
        ["worktree-tax"]
    );
    chat.send(
        "Come back",
        [
            call("ExitWorktree", json!({ "action": "keep" })),
            call(
                "CronCreate",
                json!({ "cron": "0 4 1 1 *", "prompt": "Second" }),
            ),
        ],
    );
    assert_eq!(sessions(&project), [chat.session.clone()]);
    assert_eq!(
        column(&project.json(&["crons"])["crons"], "state"),
        ["live", "live"]
    );

    chat.close();
    wait_until("its crons are orphans", || {
        column(&project.json(&["crons"])["crons"], "state") == ["orphaned", "orphaned"]
    });
    let mut resumed = project.claude(&["--resume", &chat.session]);
    resumed.send("Again", [Step::Fail(429)]);
    wait_until("it is rate-limited", || {
        column(&project.json(&["list"])["chats"], "state") == ["rate_limited"]
    });
    resumed.send("And again", []);
    assert_eq!(sessions(&project), [chat.session.clone()]);
    let crons = project.json(&["crons"])["crons"].clone();
    assert_eq!(
        column(&crons, "prompt")
            .iter()
            .filter(|prompt| *prompt == "Second")
            .count(),
        1,
        "{crons}"
    );

    resumed.close();
    let mut fork = project.claude(&["--resume", &chat.session, "--fork-session"]);
    let listed = fork.send("Branch off", [call("CronList", json!({}))]).shown;
    assert_eq!(sessions(&project), [fork.session.clone()]);
    // Whether the client copies a cron or not, it is here once, and live exactly if it was copied.
    let second = if listed.contains("No scheduled jobs") {
        "orphaned"
    } else {
        "live"
    };
    assert_eq!(
        column(&project.json(&["crons"])["crons"], "state"),
        ["orphaned", second]
    );
}

#[test]
fn quit_with_exit_ends_the_process_after_the_last_answer() {
    let project = Project::new().with_claude();
    let mut chat = project.claude(&[]);
    let turn = chat.send(
        "/jkz:quit --exit",
        [
            jkz_tool("quit", json!({ "summary": "All done", "exit": true })),
            say("Goodbye."),
        ],
    );
    assert_eq!(turn.asked, [""; 0]);
    assert_has(&turn.shown, &["the window will do so"]);
    wait_until("the client has ended", || {
        chat.process.try_wait().unwrap().is_some()
    });
    assert_eq!(
        column(&project.json(&["list", "--all"])["chats"], "ended"),
        ["quit"]
    );
}

#[test]
fn the_other_slash_commands_raise_no_prompt_and_the_start_stays_within_its_budget() {
    let project = Project::new().with_claude();
    let crowd: Vec<Chat> = (0..12).map(|n| project.chat(&format!("chat{n}"))).collect();
    crowd.iter().for_each(|chat| {
        drop((
            chat.prompt(&"A long description of the work. ".repeat(9)),
            chat.write(&format!("{}.py", chat.name), "x\n"),
        ))
    });
    let mut chat = project.claude(&[]);
    let start = chat.send("Hello", []);
    let tools = start.requests[0]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|tool| text(&tool["name"]).contains("jkz") && tool["defer_loading"] != true);
    let (names, schemas): (Vec<String>, String) = tools
        .map(|tool| {
            (
                text(&tool["name"]).replace("mcp__plugin_jkz_jkz__", ""),
                tool.to_string(),
            )
        })
        .unzip();
    assert_eq!(names.len(), 3, "{names:?}");
    let banner = project.chat("probe").banner.context.chars().count();
    assert!(
        banner <= 1500 && banner + schemas.len() + 300 <= 4000,
        "{banner} + {}",
        schemas.len()
    );

    for (command, tool, input, expected) in [
        ("/jkz:chats", "look", json!({ "at": "chats" }), "(you)"),
        ("/jkz:status", "look", json!({ "at": "status" }), "chat11"),
        (
            "/jkz:crons",
            "look",
            json!({ "at": "crons" }),
            "No chat here has a cron",
        ),
        (
            "/jkz:checkpoint calm",
            "checkpoint",
            json!({ "name": "calm" }),
            "Checkpoint \"calm\"",
        ),
        (
            "/jkz:checkpoints",
            "look",
            json!({ "at": "checkpoints" }),
            "12 changed",
        ),
        (
            "/jkz:restore calm",
            "look",
            json!({ "at": "checkpoint", "target": "calm" }),
            "would change no file",
        ),
        (
            "/jkz:rewind 1",
            "look",
            json!({ "at": "checkpoint", "nth": 1 }),
            "would change no file",
        ),
        (
            "/jkz:claim issue 42",
            "claim",
            json!({ "kind": "issue", "value": "42" }),
            "holds issue 42",
        ),
        (
            "/jkz:share cents",
            "share",
            json!({ "text": "cents" }),
            "12 chats will see it",
        ),
    ] {
        let turn = chat.send(command, [jkz_tool(tool, input)]);
        assert_has(
            &turn.shown,
            &[&format!("mcp__plugin_jkz_jkz__{tool}"), expected],
        );
        assert_eq!(turn.asked, [""; 0], "{command}");
    }
}

#[test]
fn install_can_be_repeated_and_uninstall_leaves_the_settings_as_they_were() {
    let project = Project::new().with_claude();
    let (settings, before) = (
        project.home.join(".claude/settings.json"),
        "{\n\t\"theme\": \"dark\"\n}\n",
    );
    project.write(&settings, before);
    assert_has(
        &project.jkz(&["doctor"]).exits(1),
        &["FAULT plugin", "jkz install"],
    );
    for args in [
        &["install"][..],
        &["install"],
        &["install", "--scope", "local"],
    ] {
        project.jkz(args).ok();
    }
    project.jkz(&["doctor"]).ok();

    let plugin = project.home.join(".local/share/jkz/marketplace/plugin");
    project.write(
        plugin.join(".jkz-stamp"),
        project
            .read(plugin.join(".jkz-stamp"))
            .replacen('0', "old", 1),
    );
    project.write(plugin.join("commands/crons.md"), "From an older jkz");
    let mut plain = Claude::open(project.command("claude"));
    assert_has(
        &plain
            .send(
                "/jkz:save",
                [jkz_tool("save", json!({ "summary": "Installed" }))],
            )
            .shown,
        &["Saved as installed-"],
    );
    assert_has(
        &project.read(plugin.join("commands/crons.md")),
        &["jkz crons"],
    );
    let mut both = project.claude(&[]);
    assert_eq!(
        both.send("Hello", [])
            .shown
            .matches("this chat is called")
            .count(),
        1,
        "`jkz chat` beside an install runs each hook once"
    );
    plain.close();
    both.close();

    project.jkz(&["uninstall"]).ok();
    assert_eq!(project.read(&settings), before);
    assert!(!project.dir.join(".claude/settings.local.json").exists());
    assert_has(&project.jkz(&["uninstall"]).ok(), &["not installed"]);
}

#[test]
fn two_chats_each_open_a_pull_request_and_a_pull_after_one_merge_leaves_the_others_changes() {
    let project = Project::new().with_claude().with_gh();
    project.write("cart.py", format!("import os\n\n\n{CART}"));
    project.write("CHANGES.md", "- Open the shop\n");
    project.commit_all("Keep a log");
    project.other_clone();
    let (mut first, mut second) = (
        project.claude(&["--name", "coupons"]),
        project.claude(&["--name", "receipts"]),
    );
    let append = |file: &str, after: &str, new: &str| {
        let file = project.dir.join(file);
        let edit = json!({ "file_path": file, "old_string": after, "new_string": format!("{after}{new}") });
        [
            call("Read", json!({ "file_path": file })),
            call("Edit", edit),
        ]
    };
    let coupon = [
        "import re\n",
        "\n\ndef coupon(code):\n    return re.escape(code)\n",
        "- Add coupons\n",
    ];
    let receipt = [
        "import sys\n",
        "\n\ndef receipt():\n    sys.exit(total())\n",
        "- Add receipts\n",
    ];
    let start = ["import os\n", "    return 2\n", "- Open the shop\n"];
    for (chat, goal, after, new) in [
        (&mut first, "Add coupons", start, coupon),
        (&mut second, "Add receipts", coupon, receipt),
    ] {
        let steps = ["cart.py", "cart.py", "CHANGES.md"]
            .into_iter()
            .enumerate()
            .flat_map(|(at, file)| append(file, after[at], new[at]));
        assert_lacks(&chat.send(goal, steps).shown, &["jkz stopped"]);
    }
    for (chat, title, number, own) in [
        (&mut first, "Coupons", 1, coupon),
        (&mut second, "Receipts", 2, receipt),
    ] {
        let turn = chat.send(
            &format!("/jkz:pr {title}"),
            [jkz_tool("pr", json!({ "message": title }))],
        );
        assert_has(&turn.shown, &[&format!("/pull/{number}")]);
        assert_eq!(turn.asked, [""; 0]);
        let branch = format!("origin/{}", title.to_lowercase());
        assert_eq!(
            project.at(&branch, "cart.py"),
            format!("import os\n{}\n\n{CART}{}", own[0], own[1])
        );
        assert_eq!(
            project.at(&branch, "CHANGES.md"),
            format!("- Open the shop\n{}", own[2])
        );
    }

    let files = || ["cart.py", "CHANGES.md"].map(|file| project.read(file));
    let before = files();
    project.upstream("git merge -q --squash origin/receipts");
    assert_has(
        &first.send("Pull", [bash("git pull --rebase")]).shown,
        &["jkz pull --rebase"],
    );
    assert_eq!(
        first.send("/jkz:pull", [jkz_tool("pull", json!({}))]).asked,
        [""; 0]
    );
    assert_eq!(
        (files(), project.git(&["rev-parse", "HEAD"])),
        (before, project.git(&["rev-parse", "origin/main"]))
    );
    assert_eq!(project.owner_names("."), ["coupons"]);
    assert_eq!(
        project
            .jkz(&["--session", "coupons", "diff"])
            .ok()
            .lines()
            .filter(|row| row.starts_with('+'))
            .count(),
        8
    );
    assert_has(
        &project
            .jkz(&["--session", "coupons", "commit", "-m", "Coupons"])
            .exits(1),
        &["are all in pull request 1"],
    );
}
