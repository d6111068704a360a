//! What the person who runs the chats is shown: who needs them, what happened, and what jkz keeps.

use crate::support::terminal::Terminal;
use crate::support::*;

fn needs(project: &Project) -> Vec<String> {
    let chats = project.json(&["list"])["chats"].clone();
    let row = |chat: &Value| format!("{} {}", text(&chat["name"]), text(&chat["needs"]));
    chats.as_array().unwrap().iter().map(row).collect()
}

fn status_line(project: &Project, chat: &Chat, used: u8) -> String {
    let input = json!({ "session_id": chat.session, "cwd": project.dir, "context_window": { "used_percentage": used } });
    project
        .jkz_with(&["statusline"], input.to_string().as_bytes())
        .ok()
}

#[test]
fn the_chats_that_need_the_user_come_first_with_why_and_for_how_long() {
    let project = Project::new();
    let [ann, bob, cy, dan] =
        ["ann", "bob", "cy", "dan"].map(|name| project.chat_for(name, "Work on the cart"));
    ann.answer("It is done.");
    dan.answer("I can round up or down. Which do you want?");
    dan.hook(
        "Notification",
        json!({ "notification_type": "idle_prompt" }),
    );
    project.shift_clock(300);
    let deploy = json!({ "tool_name": "Bash", "tool_input": { "command": "API_KEY=Kf4hTq9ZbN2xVw7s ./deploy" } });
    cy.hook("PermissionRequest", deploy);
    cy.hook(
        "Notification",
        json!({ "notification_type": "permission_prompt" }),
    );
    assert_has(
        &status_line(&project, &bob, 85),
        &["save due", "dan needs an answer (5m): Which do", "1 more"],
    );
    project.stop_coordinator();
    assert_eq!(
        needs(&project),
        ["dan answer", "cy permission", "bob save", "ann null"]
    );
    for command in ["list", "status"] {
        let said = project.jkz(&[command]).ok();
        assert_has(
            &said,
            &[
                "dan needs an answer (5m): Which do you want?",
                "./deploy",
                "nearly full",
            ],
        );
        assert_lacks(&said, &["Kf4h"]);
    }

    dan.prompt("Down");
    cy.bash("true");
    bob.save(json!({ "summary": "Cart" }));
    assert_eq!(
        needs(&project),
        ["ann null", "bob null", "cy null", "dan null"]
    );
    let asked = json!({ "questions": [{ "question": "Which database?" }] });
    cy.hook(
        "PermissionRequest",
        json!({ "tool_name": "AskUserQuestion", "tool_input": asked }),
    );
    assert_has(
        &project.jkz(&["list"]).ok(),
        &["cy needs an answer (0s): Which database?"],
    );
}

#[test]
fn a_crashed_chat_stays_in_sight_until_its_work_is_picked_up() {
    let project = Project::new();
    let (mut ann, bob) = (
        project.chat_for("ann", "Make the total ten"),
        project.chat("bob"),
    );
    ann.edit("cart.py", "return 1", "return 10");
    ann.crash();
    for command in ["list", "status"] {
        assert_has(
            &project.jkz(&[command]).ok(),
            &["ann crashed", "/jkz:load ann"],
        );
    }
    assert_has(&status_line(&project, &bob, 5), &["1 crashed"]);
    bob.jkz(&["load", "ann"]).ok();
    assert_lacks(&project.jkz(&["list"]).ok(), &["ann"]);
}

#[test]
fn the_log_tells_the_day_by_line_of_work() {
    let project = Project::new().with_gh();
    project.other_clone();
    project.program("pytest", "grep -q 'return 10' cart.py");
    let (mut ann, bob) = (
        project.chat_for("ann", "Make the total ten"),
        project.chat_for("bob", "Raise the tax"),
    );
    ann.bash("pytest");
    ann.edit("cart.py", "return 1", "return 10");
    ann.bash("pytest");
    bob.bash("git reset --hard").refused();
    let token = ann.save(json!({ "summary": "Ten", "next_steps": ["Send it"] }));
    ann.close();
    let cy = project.chat("cy");
    cy.jkz(&["load", &token]).ok();
    cy.jkz(&["pr", "-m", "A round ten"]).ok();
    bob.bash("echo more >> README.md && git commit -qm 'Say more' README.md");
    bob.jkz(&["list"]).ok();

    let said = project.jkz(&["log"]).ok();
    let (of_ann, of_bob) = said
        .split_once("bob (\"Raise the tax\")")
        .unwrap_or_else(|| panic!("{said}"));
    let id = column(&project.operations(&[]), "id").remove(0);
    assert_has(
        of_ann,
        &[
            "ann, then cy (\"Make the total ten\")",
            "test passed",
            "2 runs, 1 failed",
            &token,
            "A round ten",
            &id,
            "opened pull request 1",
        ],
    );
    assert_has(of_bob, &["refusal", "git reset --hard", "Say more"]);
    let kinds = |args: &[&str]| column(&project.json(args)["entries"], "kind");
    assert_eq!(
        kinds(&["log", "--chat", "bob"]),
        ["task", "refusal", "commit"]
    );
    println!("{said}");

    project.jkz(&["forget", "ann"]).ok();
    assert_lacks(
        &project.jkz(&["log"]).ok(),
        &["pytest", &format!("{token}:")],
    );
    project.shift_clock(3 * 86_400);
    bob.prompt("Rename the user");
    assert_eq!(kinds(&["log", "--since", "1h"]), ["task"]);
    assert_lacks(&project.jkz(&["log"]).ok(), &["Say more"]);
}

#[test]
fn the_help_fits_one_screen_and_says_how_to_see_the_rest() {
    let help = Project::new().jkz(&["--help"]).ok();
    assert!(
        help.lines().count() <= 23 && help.lines().all(|row| row.len() <= 80),
        "{help}"
    );
    assert_has(&help, &["watch", "jkz help --all"]);
}

#[test]
fn diff_takes_paths_and_stat_and_uses_gits_pager_and_colours() {
    let project = Project::new();
    project.sh("sed -i s/1/10/ cart.py; printf 'more\\033[2J\\n' >> README.md");
    assert_lacks(&project.jkz(&["diff", "cart.py"]).ok(), &["README"]);
    assert_has(
        &project.jkz(&["diff", "--stat"]).ok(),
        &["cart.py   | 2 +-", "2 files changed"],
    );
    project.git(&[
        "config",
        "core.pager",
        "cat > ../paged; echo through the pager",
    ]);
    project.git(&["config", "color.diff.new", "blue"]);
    let terminal = Terminal::open(
        &project,
        (80, 24),
        &format!("{} diff; cat", project.binary.display()),
    );
    terminal.showing(&["through the pager"]);
    assert_has(&project.read("../paged"), &["\x1b[34m+    return 10"]);
    assert_lacks(&project.read("../paged"), &["\x1b[2J"]);
}

#[test]
fn forgetting_the_project_names_parked_work_asks_and_leaves_only_what_is_the_users() {
    let project = Project::new();
    let rules = project.read(".git/info/exclude");
    let mut ann = project.chat("ann");
    ann.write("draft.txt", "a draft\n");
    ann.jkz(&["park", "draft"]).ok();
    ann.edit("cart.py", "return 1", "return 10");
    for command in [
        &["checkpoint", "before"][..],
        &["check", "--", "true"],
        &["save"],
    ] {
        ann.jkz(command).ok();
    }
    assert_has(
        &project.jkz(&["forget", "--project", "--yes"]).exits(1),
        &["live: ann"],
    );
    ann.close();
    let listed = project.jkz(&["forget", "--project"]).exits(1);
    assert!(listed.starts_with("Parked work"), "{listed}");

    let line = format!(
        "{} forget --project; echo ended $?; cat",
        project.binary.display()
    );
    for (answer, outcome) in [("\n", "ended 1"), ("y\n", "ended 0")] {
        assert!(project.state().exists());
        let terminal = Terminal::open(&project, (200, 40), &line);
        terminal.showing(&["draft.txt", "[y/N]"]);
        terminal.type_text(answer);
        terminal.showing(&[outcome]);
    }
    assert_eq!(
        project.sh(
            "find . ~/.cache -ipath '*jkz*' -type f -o -name .claude; git for-each-ref 'refs/jkz*'"
        ),
        ""
    );
    assert_eq!(project.read(".git/info/exclude"), rules);
    assert_eq!(project.git(&["status", "--short"]).trim(), "M cart.py");
    assert_has(
        &project.jkz(&["forget", "--project"]).ok(),
        &["has nothing"],
    );
    assert!(!project.state().exists());
}

#[test]
fn a_need_outlasts_a_subagents_step_and_a_turn_that_the_user_did_not_begin() {
    let project = Project::new();
    let (ann, bob) = (
        project.chat_for("ann", "Deploy it"),
        project.chat_for("bob", "Build it"),
    );
    ann.hook(
        "PermissionRequest",
        json!({ "tool_name": "Bash", "tool_input": { "command": "./deploy" } }),
    );
    ann.hook(
        "PostToolUse",
        json!({ "tool_name": "WebSearch", "agent_id": "a1" }),
    );
    bob.answer("Shall I push?");
    bob.prompt("<task-notification>done</task-notification>");
    bob.answer("The build has finished.");
    assert_eq!(needs(&project), ["ann permission", "bob answer"]);
}

#[test]
fn the_log_keeps_quick_commits_in_order_and_gives_a_scripts_commit_to_nobody_for_sure() {
    let project = Project::new();
    let ann = project.chat("ann");
    project.program("release", "git commit -q --allow-empty -m Release");
    ann.bash("for n in 1 2 3; do git commit -q --allow-empty -m C$n; done");
    project.jkz(&["log"]).ok();
    ann.bash("release");
    let details = column(&project.json(&["log"])["entries"], "detail");
    assert_eq!(details, ["C1", "C2", "C3", "(perhaps a chat's) Release"]);
}

#[test]
fn diff_refuses_what_is_no_path_and_finds_one_in_another_worktree() {
    let project = Project::new();
    let ann = project.chat_in("ann", &project.worktree("side"));
    ann.edit("cart.py", "return 1", "return 10");
    assert_has(
        &project
            .jkz(&["--session", "ann", "diff", "../side/cart.py"])
            .ok(),
        &["+    return 10"],
    );
    for word in ["HEAD", "crat.py"] {
        assert_has(
            &project.jkz(&["diff", word]).exits(2),
            &["no file or folder"],
        );
    }
}
