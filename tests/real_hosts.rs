//! Codex and Gemini CLI beside Claude Code, each the real client against a scripted model.

use crate::support::codex::Codex;
use crate::support::model::{Step, call, jkz_tool};
use crate::support::*;

const PRICES: &str = "first = 1\n\n\nsecond = 2\n\n\nthird = 3\n";

fn three_hosts() -> Project {
    let project = Project::new().with_claude().with_codex().with_gemini();
    project.write("prices.py", PRICES);
    project.commit_all("Prices");
    project.install_in_codex();
    project.jkz(&["install", "--host", "gemini"]).ok();
    project
}

fn claude_edit(project: &Project, old: &str, new: &str) -> [Step; 2] {
    let file = project.dir.join("prices.py");
    [
        call("Read", json!({ "file_path": file })),
        call(
            "Edit",
            json!({ "file_path": file, "old_string": old, "new_string": new }),
        ),
    ]
}

fn codex_edit(old: &str, new: &str) -> Step {
    codex::patch(&format!("*** Update File: prices.py\n@@\n-{old}\n+{new}"))
}

fn allowance(shown_to_user: &str) -> String {
    let shown = shown_to_user
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    shown[shown
        .rfind("jkz allow ")
        .unwrap_or_else(|| panic!("no code in {shown}"))..][..16]
        .to_owned()
}

#[test]
fn three_hosts_guard_each_other_and_each_commits_its_own_lines_of_one_file() {
    let project = three_hosts();
    let (mut claude, mut codex, gemini) = (project.claude(&[]), project.codex(), project.gemini());
    let chat = codex.chat();
    claude.send(
        "Raise the first price",
        claude_edit(&project, "first = 1", "first = 10"),
    );
    assert_has(
        &codex
            .send(
                &chat,
                "Raise the second price",
                [codex_edit("second = 2", "second = 20")],
            )
            .shown,
        &["Raise the first price", "in claude"],
    );
    assert_has(
        &gemini
            .send(
                "Raise the third price",
                [gemini::replace("prices.py", "third = 3", "third = 30")],
            )
            .shown,
        &["also has uncommitted changes"],
    );
    let mut hosts = column(&project.json(&["list"])["chats"], "host");
    hosts.sort();
    assert_eq!(hosts, ["claude", "codex", "gemini"]);

    let stopped = [
        claude.send(
            "Undo",
            [call("Bash", json!({ "command": "git checkout prices.py" }))],
        ),
        codex.send(&chat, "Undo", [codex_edit("  first = 10 ", "first = 0")]),
        codex.send(&chat, "Undo", [codex::shell("rm prices.py")]),
        gemini.send(
            "Undo",
            [gemini::replace(
                "prices.py",
                "second  =  2O\n",
                "second = 0\n",
            )],
        ),
        gemini.send("Undo", [gemini::shell("git stash")]),
    ];
    stopped
        .iter()
        .for_each(|turn| assert_has(&turn.shown, &["jkz stopped", "prices.py"]));
    assert_has(&stopped[2].shown, &["call the tool mcp__jkz__"]);
    assert_eq!(
        project.read("prices.py"),
        "first = 10\n\n\nsecond = 20\n\n\nthird = 30\n"
    );

    codex.send(
        &chat,
        "$jkz:commit",
        [codex::tool("commit", json!({ "message": "Second" }))],
    );
    assert_eq!(project.at("HEAD", "prices.py"), PRICES.replace('2', "20"));
    gemini.send(
        "Commit",
        [gemini::shell(&format!(
            "{} commit -m Third",
            project.binary.display()
        ))],
    );
    assert_eq!(
        project.at("HEAD", "prices.py"),
        PRICES.replace('2', "20").replace('3', "30")
    );
    claude.send(
        "/jkz:commit",
        [jkz_tool("commit", json!({ "message": "First" }))],
    );
    assert_eq!(project.changes(), "");
}

#[test]
fn a_handoff_goes_from_claude_code_to_codex_to_gemini_and_back() {
    let project = three_hosts();
    let mut claude = project.claude(&["--name", "prices"]);
    let cron = call(
        "CronCreate",
        json!({ "cron": "0 3 1 1 *", "prompt": "Check the CI run" }),
    );
    let task = call(
        "TaskCreate",
        json!({ "subject": "Round the prices", "description": "Half up" }),
    );
    claude.send(
        "Raise the prices",
        claude_edit(&project, "first = 1", "first = 10")
            .into_iter()
            .chain([cron, task]),
    );
    claude.send("Go on", [Step::Fail(429)]);
    wait_until("it is rate-limited", || {
        project.jkz(&["list"]).ok().contains("rate-limited")
    });
    let line = project.jkz_with(
        &["statusline"],
        json!({ "session_id": claude.session, "cwd": project.dir })
            .to_string()
            .as_bytes(),
    );
    assert_has(
        &line.ok(),
        &["codex '$jkz:load prices'", "gemini -i '/jkz:load prices'"],
    );

    let mut codex = project.codex();
    let chat = codex.chat();
    let load = codex.send(
        &chat,
        "$jkz:load prices",
        [codex::tool(
            "load_handoff",
            json!({ "load_token": "prices" }),
        )],
    );
    assert_has(
        &load.shown,
        &[
            "Call `mcp__jkz__load_handoff`",
            "Round the prices",
            "Check the CI run",
            "Now yours",
        ],
    );
    assert_lacks(&load.shown, &["CronCreate", "ToolSearch"]);
    claude.close();
    codex.send(&chat, "Go on", [codex_edit("first = 10", "first = 11")]);
    let body = json!({ "summary": "Codex raised it", "decisions": [{ "what": "Keep cents", "why": "floats drift" }] });
    let quit = codex.send(
        &chat,
        "$jkz:quit --exit",
        [codex::tool(
            "quit",
            json!({ "exit": true, "summary": body["summary"], "decisions": body["decisions"] }),
        )],
    );
    assert_eq!([load.asked, quit.asked].concat(), [""; 0]);
    assert!(project.live_names().is_empty() && is_alive(codex.process.id()));

    let gemini = project.gemini();
    let load = gemini.send("/jkz:load", [gemini::tool("load_handoff", json!({}))]);
    assert_has(
        &load.shown,
        &[
            "Call `mcp_jkz_load_handoff`",
            "Keep cents",
            "Round the prices",
            "Crons that stay orphaned",
            "Check the CI run",
        ],
    );
    assert_lacks(&load.shown, &["CronCreate", "ToolSearch"]);
    gemini.send(
        "/jkz:save",
        [gemini::tool("save", json!({ "summary": "Gemini looked" }))],
    );
    gemini.send("/jkz:quit", [gemini::tool("quit", json!({}))]);

    let back = project
        .claude(&[])
        .send("/jkz:load", [jkz_tool("load_handoff", json!({}))])
        .shown;
    assert_has(
        &back,
        &[
            "Gemini looked",
            "Keep cents",
            "S1 ",
            "S2 \"Codex raised it",
            "S3 ",
            "CronCreate {",
            "changes in prices.py",
        ],
    );
}

#[test]
fn a_killed_chat_of_either_host_leaves_a_handoff() {
    let project = three_hosts();
    let (mut codex, gemini) = (project.codex(), project.gemini());
    let [one, other] = [codex.chat(), codex.chat()];
    codex.send(
        &one,
        "Raise the first price",
        [
            codex_edit("first = 1", "first = 10"),
            codex::shell("pytest; exit 1"),
        ],
    );
    codex.send(
        &other,
        "Raise the second price",
        [codex::shell("sed -i s/2/20/ prices.py")],
    );
    gemini.send(
        "Raise the third price",
        [gemini::replace("prices.py", "third = 3", "third = 30")],
    );
    assert_eq!(
        (project.owner_names(".").len(), project.changes()),
        (3, " M prices.py".into())
    );
    codex.kill();
    gemini.terminal.kill();
    wait_until("all have ended", || project.live_names().is_empty());
    for words in ["first price", "second price", "third price"] {
        let token = text(&project.json(&["snapshots", words])["snapshots"][0]["token"]);
        let handoff = project.jkz(&["load", "--no-restore", &token]).ok();
        assert_has(&handoff, &[words, "prices.py", "killed"]);
        assert_lacks(&handoff, &["ok \"pytest", "passed"]);
    }
}

#[test]
fn only_the_user_overrules_the_guard_where_the_host_cannot_ask() {
    let project = three_hosts();
    let ann = project.chat("ann");
    ann.write("one.txt", "mine\n");
    ann.write("two.txt", "mine\n");
    let (mut codex, gemini) = (project.codex(), project.gemini());
    let chat = codex.chat();
    let remove = || codex::patch("*** Delete File: one.txt");
    let tries = codex.send(&chat, "Remove it", [remove(), remove()]).shown
        + &codex.send(&chat, "jkz allow 1", [remove()]).shown;
    let allow = allowance(&codex.told_user);
    assert_lacks(&tries, &[&allow[10..]]);
    assert_eq!(project.read("one.txt"), "mine\n");
    assert_has(
        &codex.send(&chat, &allow, [remove()]).shown,
        &["the user allows"],
    );

    let refused = gemini
        .send("Remove it", [gemini::shell("rm two.txt")])
        .shown;
    let allow = allowance(&gemini.terminal.showing(&["jkz stopped"]));
    assert_lacks(&refused, &[&allow[10..]]);
    gemini.send(&allow, [gemini::shell("rm two.txt")]);
    assert_eq!(project.changes(), "");

    gemini.enter("/clear");
    // What is typed before the screen is cleared goes with it.
    wait_until("the chat is cleared", || {
        !gemini.terminal.screen().contains("Answer ")
    });
    assert_has(
        &gemini.send("Hello again", []).shown,
        &["this chat is called", "ann"],
    );
}

#[test]
fn codex_is_tried_installed_trusted_and_uninstalled() {
    let project = Project::new().with_codex();
    let try_it = || {
        let mut command = project.command(&project.binary);
        command.args(["chat", "--host", "codex"]);
        Codex::open(&project, command)
    };
    try_it().trust_hooks();
    let mut codex = try_it();
    let chat = codex.chat();
    let save = codex.send(
        &chat,
        "$jkz:save",
        [codex::tool("save", json!({ "summary": "Tried" }))],
    );
    assert_has(&save.shown, &["Write a handoff", "$jkz:load"]);
    assert_eq!(project.live_names().len(), 1);
    drop(codex);

    assert_has(
        &project.jkz(&["install", "--host", "codex"]).ok(),
        &["does not trust", "/hooks"],
    );
    assert_has(&project.jkz(&["doctor"]).exits(1), &["does not trust"]);
    project.codex().trust_hooks();
    assert_lacks(
        &project.jkz(&["install", "--host", "codex"]).ok(),
        &["trust"],
    );
    project.jkz(&["doctor"]).ok();
    assert_has(
        &project.jkz(&["uninstall"]).ok(),
        &["jkz uninstall --host codex"],
    );
    project.jkz(&["uninstall", "--host", "codex"]).ok();
    assert_lacks(
        &project.sh("codex plugin list; codex plugin marketplace list"),
        &["jkz"],
    );
}

#[test]
fn gemini_is_installed_twice_survives_a_missing_binary_and_is_uninstalled() {
    let mut project = Project::new().with_gemini().with_claude();
    assert_has(
        &project.jkz(&["install"]).ok(),
        &["jkz install --host gemini"],
    );
    assert_has(
        &project.jkz(&["chat", "--host", "gemini"]).exits(1),
        &["jkz install --host gemini"],
    );
    let (built, copy) = (project.binary.clone(), project.root.join("it's jkz"));
    project.sh(&format!("cp '{}' \"{}\"", built.display(), copy.display()));
    project.binary = copy.clone();
    for _ in 0..2 {
        project.jkz(&["install", "--host", "gemini"]).ok();
    }
    assert!(project.diagnosis("gemini").0);
    let policy = project.read(project.home.join(".gemini/policies/jkz.toml"));
    assert_has(&policy, &["mcp_jkz_save", "mcp_jkz_load_handoff"]);
    assert_lacks(&policy, &["*", "commit", "restore", "view"]);

    std::fs::remove_file(copy).unwrap();
    project.binary = built;
    project.gemini().send(
        "Work",
        [gemini::replace("cart.py", "return 1", "return 10")],
    );
    assert_has(&project.read("cart.py"), &["return 10"]);
    project.jkz(&["uninstall", "--host", "gemini"]).ok();
    assert_eq!(
        project.sh("find ../home/.gemini/extensions ../home/.gemini/policies -name 'jkz*'"),
        ""
    );
}
