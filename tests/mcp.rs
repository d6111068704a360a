//! The MCP tools that a chat looks up when it needs them.

use crate::support::*;

fn server(project: &Project, chat: &Chat) -> Mcp {
    let mut command = project.command(&project.binary);
    command.env("CLAUDE_CODE_SESSION_ID", &chat.session);
    Mcp::start(command)
}

#[test]
fn files_are_restored_and_recovered() {
    let project = Project::new();
    let chat = project.chat("ann");
    let mut mcp = server(&project, &chat);
    mcp.call("checkpoint", json!({ "name": "clean" })).unwrap();
    chat.edit("cart.py", "return 1", "return 10");
    let edited = project.read("cart.py");

    assert_has(
        &mcp.call("restore", json!({ "mode": "all" })).unwrap_err(),
        &["code, branch and undo"],
    );
    mcp.call("restore", json!({ "mode": "code", "nth": 1 }))
        .unwrap();
    assert_eq!(project.read("cart.py"), CART);
    mcp.call("restore", json!({ "mode": "undo" })).unwrap();
    assert_eq!(project.read("cart.py"), edited);

    project.git(&["checkout", "cart.py"]);
    assert_has(
        &mcp.call("recover", json!({})).unwrap(),
        &["Recovered", "cart.py"],
    );
    assert_eq!(project.read("cart.py"), edited);
}

#[test]
fn a_handoff_is_paged_exported_forked_and_read_from_another_project() {
    let project = Project::new();
    let ann = project.chat("ann");
    for turn in 1..=30 {
        ann.prompt(&format!("question {turn}."));
        ann.answer(&format!("answer {turn}."));
    }
    let token = ann.save(json!({ "summary": "Tax is rounded once" }));

    let bob = project.chat("bob");
    let mut mcp = server(&project, &bob);
    assert_lacks(
        &mcp.call("load_handoff", json!({ "load_token": token }))
            .unwrap(),
        &["question 2."],
    );
    let page = mcp.call("turn_page", json!({ "before": "S1:4" })).unwrap();
    assert_has(&page, &["question 2.", "answer 3."]);
    assert_lacks(&page, &["question 4."]);

    mcp.call("export", json!({ "token": token })).unwrap();
    assert_has(
        &project.sh("cat state/session-snapshots/*"),
        &["Tax is rounded once"],
    );

    assert_has(
        &mcp.call("new_chat", json!({})).unwrap_err(),
        &["`slug` is missing"],
    );
    mcp.call("new_chat", json!({ "slug": "refunds" })).unwrap();
    mcp.call("new_chat", json!({ "slug": "other-way", "fork": true }))
        .unwrap();
    assert_has(
        &project.git(&["worktree", "list"]),
        &["refunds", "other-way"],
    );

    let other = project.root.join("other");
    project.sh("git init -q ../other");
    let mut elsewhere = project.command(&project.binary);
    elsewhere.current_dir(other);
    let read = Mcp::start(elsewhere).call(
        "load_project",
        json!({ "dir": project.dir, "load_token": token }),
    );
    assert_has(&read.unwrap(), &["Tax is rounded once"]);
}

#[test]
fn work_is_looked_at_claimed_shared_committed_published_and_pulled() {
    let project = Project::new().with_gh();
    project.other_clone();
    let (ann, bob) = crate::commits::two_chats(&project);
    let mut mcp = server(&project, &bob);
    let mut call = |tool: &str, arguments: Value| mcp.call(tool, arguments).unwrap();
    call("checkpoint", json!({ "name": "both" }));
    call("save", json!({ "summary": "The tax" }));
    bob.cron("c1", "0 9 * * *", "Check the build");
    for (at, target, part) in [
        ("chats", "", "ann"),
        ("chat", "ann", "cart.py"),
        ("status", "", "main"),
        ("crons", "", "Check the build"),
        ("who", "cart.py", "line 6"),
        ("diff", "", "return 20"),
        ("conflicts", "", "conflict"),
        ("snapshots", "tax", "The tax"),
        ("checkpoints", "", "both"),
        ("checkpoint", "both", "both"),
        ("checkpoint_diff", "both", "both"),
    ] {
        assert_has(
            &call("look", json!({ "at": at, "target": target })),
            &[part],
        );
    }
    assert_has(
        &call("why", json!({ "path": "cart.py:2" })),
        &["ann wrote line 2"],
    );
    call("claim", json!({ "kind": "issue", "value": 7 }));
    ann.jkz(&["claim", "issue", "7"]).exits(1);
    call("claim", json!({ "release": true }));
    ann.jkz(&["claim", "issue", "7"]).ok();
    call(
        "share",
        json!({ "text": "Prices are strings", "to": "ann" }),
    );
    assert_has(&ann.notices(), &["Prices are strings"]);

    assert_has(&call("pr", json!({ "message": "Tax" })), &["/pull/1"]);
    project.upstream("git merge -q --squash origin/tax");
    call("pull", json!({}));
    assert_eq!(project.owner_names("."), ["ann"]);
    bob.write("one.txt", "1\n");
    bob.write("two.txt", "2\n");
    call("discard", json!({ "path": "two.txt" }));
    assert_has(
        &call("commit", json!({ "message": "One" })),
        &["1 file", "one.txt"],
    );

    project.worktree("side");
    project.sh("cd ../side; echo 3 > three.txt; git add .; git commit -qm Three");
    call(
        "land",
        json!({ "_jkz_worktree": project.root.join("side") }),
    );
    assert_eq!(project.read("three.txt"), "3\n");
    call("quit", json!({ "summary": "Done" }));
    assert_eq!(project.live_names(), ["ann"]);
}

#[test]
fn only_the_tool_that_takes_nothing_over_says_that_it_is_read_only() {
    let project = Project::new();
    let mut ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 10");
    ann.close();
    let bob = project.chat("bob");
    let mut mcp = server(&project, &bob);
    let tools = mcp.ask("tools/list", json!({}))["tools"].take();
    for (name, is_read_only, owner) in [
        ("read_handoff", true, "ann"),
        ("load_handoff", false, "bob"),
    ] {
        let tool = tools
            .as_array()
            .unwrap()
            .iter()
            .find(|tool| tool["name"] == name)
            .unwrap();
        assert_eq!(tool["annotations"]["readOnlyHint"] == true, is_read_only);
        assert_has(&mcp.call(name, json!({})).unwrap(), &["cart.py"]);
        assert_eq!(project.owner_names("cart.py"), [owner]);
    }
}
