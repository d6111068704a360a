//! One chat after another: going on with what the last one left, and handoffs that wait only while work is open.

use crate::support::*;

/// A chat changes two files, and is closed.
fn yesterday(project: &Project) {
    let mut ann = project.chat_for("ann", "Make the total ten");
    ann.edit("cart.py", "return 1", "return 10");
    ann.edit("README.md", "shop", "A shop");
    ann.close();
}

fn waiting(project: &Project) -> Vec<String> {
    let mut all = project.json(&["snapshots"])["snapshots"].take();
    all.as_array_mut()
        .unwrap()
        .retain(|one| one["waiting"] == true);
    column(&all, "token")
}

#[test]
fn the_next_chat_edits_and_commits_with_one_notice_and_no_load() {
    for (old, new) in [("return 10", "return 11"), ("total():", "total(items):")] {
        let project = Project::new();
        yesterday(&project);
        let bob = project.chat("bob");
        let token = &waiting(&project)[0];
        assert_has(
            bob.edit("cart.py", old, new).passed(),
            &["continuing", "Make the total ten", token],
        );
        assert_eq!(
            [
                project.owner_names("cart.py"),
                project.owner_names("README.md")
            ],
            [["bob"], ["ann"]]
        );
        assert_has(
            &bob.jkz(&["commit", "-m", "Go on"]).ok(),
            &["`--with ann` takes them"],
        );
        assert_eq!(project.changes(), " M README.md");
        bob.propose("git reset --hard").refused();
        bob.bash("sed -i s/A/The/ README.md").assert_silent();
        bob.jkz(&["commit", "-m", "The rest"]).ok();
        assert_eq!(
            (project.changes(), waiting(&project), bob.notices()),
            (String::new(), vec![], String::new())
        );
    }
}

#[test]
fn a_chat_that_worked_beside_it_takes_only_what_it_edits() {
    let project = Project::new();
    let bob = project.chat("bob");
    yesterday(&project);
    bob.edit("cart.py", "return 2", "return 20").assert_silent();
    assert_eq!(project.owner_names("cart.py"), ["ann", "bob"]);
    bob.edit("cart.py", "return 10", "return 11").passed();
    assert_eq!(project.owner_names("cart.py"), ["bob"]);
}

#[test]
fn a_blanket_add_takes_them_only_alone_or_after_going_on_with_them() {
    let project = Project::new();
    yesterday(&project);
    assert_has(
        project.chat("bob").propose("git add -A").passed(),
        &["continuing"],
    );
    let (cat, dan) = (project.chat("cat"), project.chat("dan"));
    cat.propose("git add -A").refused();
    cat.propose("git commit -am All").refused();
    cat.bash("git add cart.py").passed();
    dan.propose("git commit -m Staged").refused();
    cat.bash("git add -A && git commit -qm All").passed();
    assert_eq!(project.changes(), "");
}

#[test]
fn a_handoff_waits_only_while_something_is_open() {
    let project = Project::new();
    let mut ann = project.chat_for("ann", "Make the total ten");
    ann.edit("cart.py", "return 1", "return 10");
    ann.bash("git commit -qam Ten");
    ann.close();
    let mut bob = project.chat_for("bob", "Explain the tax");
    bob.banner.assert_silent();
    bob.save(json!({ "summary": "Explained", "next_steps": [] }));
    bob.close();
    assert_eq!(
        (
            waiting(&project).len(),
            column(&project.json(&["snapshots"])["snapshots"], "chat")
        ),
        (0, vec!["bob".into(), "ann".into()])
    );

    for (name, next_steps) in [("cat", json!([])), ("dan", json!(["Test it"]))] {
        let mut chat = project.chat(name);
        chat.write(name, "work\n");
        chat.save(json!({ "summary": name, "next_steps": next_steps }));
        chat.close();
    }
    project.sh("git stash -qu");
    assert_eq!(waiting(&project).len(), 2, "a stash is no commit");
    project.sh("git stash pop -q");
    project.stop_coordinator();
    project.commit_all("By hand");
    let banner = project.chat("eve").banner.context.clone();
    assert!(
        banner.contains("\"dan\"") && !banner.contains("\"cat\""),
        "{banner}"
    );
}

#[test]
fn after_clear_a_bare_load_is_the_windows_own_and_a_wrong_load_is_given_back() {
    let project = Project::new();
    let (mut ann, mut bob, mut cat) = (
        project.chat("ann"),
        project.chat("bob"),
        project.chat("cat"),
    );
    let own = ann.save(json!({ "summary": "The total" }));
    bob.edit("cart.py", "return 2", "return 20");
    bob.jkz(&["claim", "issue", "7"]).ok();
    let [wrong, right] = [&bob, &cat]
        .map(|chat| chat.save(json!({ "summary": chat.name, "next_steps": ["Go on"] })));
    bob.close();
    cat.close();
    ann.clear("between");
    ann.clear("dan");
    assert_eq!(ann.json(&["load"])["snapshot"]["token"], own);

    ann.jkz(&["load", &wrong]).ok();
    project.write("cart.py", format!("# by hand\n{}", project.read("cart.py")));
    assert_eq!(project.owner_names("cart.py"), ["dan"]);
    assert_has(
        &ann.jkz(&["load", &right]).ok(),
        &[&format!(
            "{wrong}, which this chat loaded before, waits again"
        )],
    );
    assert_eq!(
        (project.owner_names("cart.py"), waiting(&project)),
        (vec!["bob".into()], vec![wrong.clone()])
    );
    assert_has(
        &project.chat("eve").jkz(&["load", &wrong]).ok(),
        &["issue 7", "changes in cart.py"],
    );
}

#[test]
fn the_newest_save_names_the_next_action_and_its_own_decisions_come_first() {
    let project = Project::new();
    let decisions = |name: &str, count| {
        Value::from_iter(
            (0..count).map(|n| json!({ "what": format!("{name} {n} {}", "long ".repeat(30)) })),
        )
    };
    let tasks = json!([{ "content": "Old task", "status": "in_progress" }]);
    let first = project
        .chat("ann")
        .save(json!({ "tasks": tasks, "decisions": decisions("early", 90) }));
    let bob = project.chat("bob");
    bob.jkz(&["load", &first]).ok();
    bob.task("1", "Old task", "in_progress");
    bob.save(json!({ "next_steps": ["New step"], "decisions": decisions("own", 12) }));
    let token = bob.save(json!({ "summary": "Later" }));
    let said = project.jkz(&["load", &token]).ok();
    assert_has(
        &said,
        &[
            "next action: \"New step",
            "Decisions:\n  > own 0 ",
            "> own 11 ",
            "Decisions of earlier chats, which still hold:",
        ],
    );
}

#[test]
fn the_user_hears_once_that_a_save_is_due() {
    let project = Project::new();
    let ann = project.chat_for("ann", "Make the total ten");
    let to_user_at = |percent: u32| {
        let input = json!({ "session_id": ann.session, "cwd": ann.dir, "context_window": { "used_percentage": percent } });
        project
            .jkz_with(&["statusline"], input.to_string().as_bytes())
            .ok();
        let answer = ann.prompt("go on");
        assert_eq!(answer.context, "");
        answer.to_user
    };
    assert_eq!(
        [50, 85, 95].map(to_user_at),
        [
            "",
            "jkz: this chat's context is 85% full, so /jkz:save is due.",
            ""
        ]
    );
}

#[test]
fn the_hosts_own_file_ends_a_wait_that_no_hook_ends() {
    let project = Project::new();
    let ann = project.chat_for("ann", "Make the total ten");
    ann.hook("PermissionRequest", json!({ "tool_name": "Bash" }));
    let state_after = |session: &str, status: &str| {
        let file = project
            .home
            .join(format!(".claude/sessions/{}.json", ann.process.id()));
        project.write(
            file,
            json!({ "sessionId": session, "status": status }).to_string(),
        );
        text(&project.json(&["list"])["chats"][0]["state"])
    };
    assert_eq!(
        [
            state_after("ann-id", "waiting"),
            state_after("other", "idle"),
            state_after("ann-id", "idle")
        ],
        ["waiting", "waiting", "idle"]
    );
}

#[test]
fn ignored_files_are_copied_by_the_list_or_named() {
    let project = Project::new();
    project.write(".gitignore", ".env*\nbuild/\n*.db\n");
    project.write(".worktreeinclude", "\u{feff}.env*\r\nnotes.txt\r\n");
    project.commit_all("Lists");
    for name in [".env.local", "api/.env", "build/out", "dev.db", "notes.txt"] {
        project.write(name, "1\n");
    }
    let made = project.json(&["new-chat", "tax"]);
    assert_eq!(
        (&made["copied"], &made["left_behind"]),
        (
            &json!([".env.local", "api/.env"]),
            &json!(["dev.db", "build/"])
        )
    );
    assert_lacks(&project.jkz(&["status"]).ok(), &["only there"]);
    let dir = std::path::PathBuf::from(text(&made["path"]));
    project.write(dir.join("api/.env"), "2\n");
    assert_has(
        &project.chat_in("ann", &dir).jkz(&["quit"]).ok(),
        &["exist only there (api/.env)"],
    );
}

#[test]
fn a_chain_of_chats_that_each_close_at_once_leaves_nothing_waiting() {
    let project = Project::new();
    for number in 1..5 {
        let mut chat = project.chat(&format!("chat{number}"));
        chat.write("README.md", &format!("version {number}\n"))
            .passed();
        if number == 2 {
            chat.save(json!({ "next_steps": ["Test it and commit"] }));
        }
        chat.close();
    }
    project.commit_all("By hand");
    assert_eq!(waiting(&project), [""; 0]);
}

#[test]
fn a_chat_that_began_beside_an_idle_one_does_not_inherit_its_lines_when_that_crashes() {
    let project = Project::new();
    let mut ann = project.chat("ann");
    ann.edit("README.md", "shop\n", "shop\nof ann\n");
    let bob = project.chat("bob");
    bob.prompt("Add a line");
    ann.crash();
    bob.edit("README.md", "of ann\n", "of ann\nof bob\n");
    bob.jkz(&["commit", "-m", "Line"]).ok();
    assert_eq!(project.at("HEAD", "README.md"), "shop\nof bob\n");
}
