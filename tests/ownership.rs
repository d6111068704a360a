//! Whose a change is when the day is messy, and putting that right.

use crate::awareness::owners;
use crate::support::*;

/// The hooks of a call by one of the chat's subagents.
fn as_agent(chat: &Chat, agent: &str, event: &str, tool: &str, input: Value) -> Answer {
    chat.hook(
        event,
        json!({ "agent_id": agent, "tool_name": tool, "tool_input": input, "tool_response": { "originalFile": CART } }),
    )
}

#[test]
fn what_a_command_says_it_writes_outweighs_a_neighbours_running() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    for (number, running) in ["pytest cart.py", "make all"].into_iter().enumerate() {
        ann.propose(running);
        bob.bash(&format!(
            "cp README.md copy{number}; echo x | tee tee{number}; node -e 'fs.writeFileSync(\"script{number}.txt\", \"1\")'"
        ));
        for name in [
            format!("copy{number}"),
            format!("tee{number}"),
            format!("script{number}.txt"),
        ] {
            assert_eq!(
                project.owner_names(&name),
                ["bob"],
                "{name} beside {running}"
            );
        }
        ann.answer("Done");
    }
}

#[test]
fn commands_that_overlap_in_one_file_each_get_the_hunk_that_they_spell_out() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    let commands = [
        "sed -i 's/return 1/return sum(items)/' cart.py",
        "sed -i 's/return 2/return rate * net/' cart.py",
    ];
    ann.propose(commands[0]).passed();
    bob.propose(commands[1]).passed();
    project.sh(&format!(
        "{}; {}; sed -i 's/def tax/def levy/' README.md; echo unsaid >> README.md",
        commands[0], commands[1]
    ));
    for (chat, command) in [&ann, &bob].into_iter().zip(commands) {
        chat.tool("Bash", json!({ "command": command }), json!({}));
    }
    assert_eq!(
        owners(&project, "."),
        ["ann 2-2?", "bob 2-2?", "ann 2-2~", "bob 6-6~"]
    );
    let said = ann.jkz(&["commit", "-m", "Sum", "--only-sure"]).ok();
    assert_has(
        said.lines().next().unwrap(),
        &["README.md", "jkz own README.md"],
    );
    assert_eq!(
        project.at("HEAD", "cart.py"),
        CART.replace("return 1", "return sum(items)")
    );
}

#[test]
fn a_chat_takes_what_is_nobodys_and_gives_away_its_own_and_only_the_user_takes_a_live_chats() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    project.write(
        "cart.py",
        CART.replace("return 1", "return 10")
            .replace("return 2", "return 20"),
    );
    ann.jkz(&["own", "cart.py", "--lines", "1-3"]).ok();
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2"]);
    assert_has(
        &bob.jkz(&["own", "cart.py", "--lines", "2"]).exits(1),
        &["ann"],
    );
    bob.jkz(&["own", "cart.py"]).ok();
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2", "bob 6-6"]);
    bob.jkz(&["own", "cart.py", "--to", "nobody"]).ok();
    project
        .jkz(&["own", "cart.py", "--lines", "2", "--to", "bob"])
        .ok();
    assert_eq!(owners(&project, "cart.py"), ["bob 2-2"]);
    assert_has(
        &bob.jkz(&["own", "cart.py", "--lines", "x"]).exits(2),
        &["10-40"],
    );
}

#[test]
fn a_persons_lines_stay_the_persons_through_a_round_trip() {
    for steps in [
        &["git stash", "git stash pop"][..],
        &["JKZ restore start --code", "JKZ undo"],
        &["git mv README.md READ.md"],
        &["git mv README.md READ.md && echo more >> READ.md"],
        &[
            "git commit -qm All README.md cart.py",
            "git reset -q HEAD~1",
        ],
    ] {
        let project = Project::new();
        let ann = project.chat("ann");
        ann.jkz(&["checkpoint", "start"]).ok();
        project.write("README.md", "shop\nby hand\n");
        ann.edit("cart.py", "return 1", "return 10");
        project.owner_names(".");
        for step in steps {
            ann.bash(&step.replace("JKZ", project.binary.to_str().unwrap()))
                .passed();
        }
        ann.jkz(&["commit", "-m", "Ten"]).ok();
        let commit = project.git(&["show"]);
        assert!(
            commit.contains("return 10") && !commit.contains("by hand"),
            "{steps:?}: {commit}"
        );
    }
}

#[test]
fn a_sandboxs_placeholders_are_in_no_commit_and_no_checkpoint() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.bash("touch .bashrc .mcp.json; chmod 444 .bashrc .mcp.json; touch __init__.py");
    ann.jkz(&["checkpoint", "now"]).ok();
    ann.jkz(&["commit", "-m", "Package"]).ok();
    let reached = project.git(&["rev-list", "--objects", "--all"])
        + &project.sh("git rev-list --all | xargs -n1 git ls-tree -r");
    assert_has(&reached, &["__init__.py"]);
    assert_lacks(&reached, &[".bashrc", ".mcp.json"]);
}

#[test]
fn another_servers_tool_is_inferred_like_a_command() {
    let project = Project::new();
    let ann = project.chat("ann");
    let input = json!({ "path": "cart.py", "edits": [] });
    ann.before("mcp__files__edit_file", &input).assert_silent();
    project.write("cart.py", CART.replace("return 1", "return 10"));
    ann.tool("mcp__files__edit_file", input, json!({}));
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2~"]);
}

#[test]
fn a_restore_with_mine_takes_back_only_this_chats_changes_since_the_checkpoint() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "def total", "def sum_up");
    ann.jkz(&["checkpoint", "before"]).ok();
    ann.edit("cart.py", "return 1", "return 10");
    ann.write("new.py", "x = 1\n");
    bob.edit("cart.py", "return 2", "return 20");
    project.write("TODO.txt", "by hand\n");
    let preview = ann.jkz(&["restore", "before"]).ok();
    assert_has(&preview, &["may hold a person's work: TODO.txt.", "--mine"]);

    ann.jkz(&["restore", "before", "--code", "--mine"]).ok();
    assert_eq!(
        project.read("cart.py"),
        CART.replace("def total", "def sum_up")
            .replace("return 2", "return 20")
    );
    assert_eq!(project.changes(), " M cart.py\n?? TODO.txt");
    assert_eq!(owners(&project, "."), ["ann 1-1", "bob 6-6"]);
}

#[test]
fn agents_of_one_chat_are_guarded_from_each_other_while_they_run() {
    let project = Project::new();
    let ann = project.chat("ann");
    let edit = |old: &str, new: &str| json!({ "file_path": project.dir.join("cart.py"), "old_string": old, "new_string": new });
    as_agent(
        &ann,
        "one",
        "PreToolUse",
        "Edit",
        edit("return 1", "return total"),
    )
    .passed();
    project.write("cart.py", CART.replace("return 1", "return total"));
    as_agent(
        &ann,
        "one",
        "PostToolUse",
        "Edit",
        edit("return 1", "return total"),
    );

    assert_has(
        as_agent(
            &ann,
            "two",
            "PreToolUse",
            "Bash",
            json!({ "command": "git stash" }),
        )
        .refused(),
        &["another running agent"],
    );
    as_agent(
        &ann,
        "two",
        "PreToolUse",
        "Edit",
        edit("return total", "return 0"),
    )
    .refused();
    as_agent(
        &ann,
        "two",
        "PreToolUse",
        "Edit",
        edit("return 2", "return 20"),
    )
    .passed();
    as_agent(
        &ann,
        "two",
        "PreToolUse",
        "Bash",
        json!({ "command": "jkz discard" }),
    );
    assert_has(&ann.jkz(&["discard"]).exits(1), &["another running agent"]);
    as_agent(
        &ann,
        "one",
        "PreToolUse",
        "Bash",
        json!({ "command": "git stash" }),
    )
    .passed();
    as_agent(
        &ann,
        "two",
        "PreToolUse",
        "Bash",
        json!({ "command": "git stash drop" }),
    )
    .refused();
    ann.hook("SubagentStop", json!({ "agent_id": "one" }));
    ann.edit("cart.py", "return total", "return 11").passed();
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2"]);
}

#[test]
fn an_undone_commits_lines_are_its_chats_again_and_a_dropped_one_is_recovered() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 10");
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    project.git(&["reset", "-q", "HEAD~1"]);
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2"]);
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    ann.edit("cart.py", "return 10", "return 777");
    ann.jkz(&["commit", "-m", "More"]).ok();
    project.git(&["reset", "-q", "--hard", "HEAD~2"]);
    ann.jkz(&["recover"]).ok();
    assert_has(&project.read("cart.py"), &["return 777"]);
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2"]);
}

#[test]
fn a_chat_whose_command_destroyed_others_changes_is_told_at_once_how_to_put_them_back() {
    let project = Project::new();
    project.program("tidy", "git checkout -q .");
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    project.write("README.md", "by hand\n");
    ann.edit("cart.py", "return 1", "return 10");
    project.owner_names(".");
    let said = bob.bash("tidy").context + &bob.notices();
    assert_has(
        &said,
        &[
            "cart.py in the worktree",
            "shop that ann made",
            ">     return 10",
            "README.md in the worktree",
            "shop that no chat made",
            "`jkz recover --caused`",
        ],
    );
    bob.jkz(&["recover", "--caused"]).ok();
    assert_eq!(
        (owners(&project, "."), project.read("README.md")),
        (vec!["ann 2-2".into()], "by hand\n".into())
    );
    assert_lacks(&ann.notices(), &["no longer there"]);
}

#[test]
fn a_claim_binds_shell_commands_and_covers_ignored_files() {
    let project = Project::new();
    project.sh("echo cache > .gitignore; mkdir cache; echo rows > cache/db");
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    for path in ["cache", "*.py"] {
        ann.jkz(&["claim", "path", path]).ok();
    }
    for command in [
        "git clean -fdX",
        "rm -rf cache",
        "sed -i s/2/3/ cart.py",
        "echo x >> cart.py",
    ] {
        assert_has(bob.propose(command).refused(), &["has claimed"]);
        ann.propose(command).passed();
    }
    bob.propose("cp cart.py ../copy").passed();
    ann.answer("Not now");
    project.program("gen", "echo x >> cart.py");
    let said = bob.bash("gen").context;
    project.owner_names(".");
    assert_has(
        &(said + &bob.notices()),
        &["your command may have changed cart.py, which ann"],
    );
}

#[test]
fn the_hosts_removal_of_a_worktree_is_guarded() {
    let project = Project::new();
    let side = project.worktree("side");
    let (ann, bob) = (project.chat_in("ann", &side), project.chat_in("bob", &side));
    ann.write("new.py", "x = 1\n");
    bob.before("ExitWorktree", &json!({ "action": "keep" }))
        .passed();
    assert_has(
        bob.before("ExitWorktree", &json!({ "action": "remove" }))
            .refused(),
        &["ann", "new.py"],
    );
}

#[test]
fn recover_writes_into_no_link_and_minds_line_endings() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 10");
    ann.edit("README.md", "shop", "the shop");
    project.owner_names(".");
    project.sh("ln -sf cart.py README.md");
    project.write("cart.py", CART.replace('\n', "\r\n"));
    assert_has(&ann.jkz(&["recover"]).exits(1), &["README.md"]);
    assert_eq!(project.sh("readlink README.md"), "cart.py\n");
    assert_eq!(
        project.read("cart.py"),
        CART.replace("return 1", "return 10").replace('\n', "\r\n")
    );
}

#[test]
fn a_files_name_forges_no_line_of_output() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.jkz(&["checkpoint", "start"]).ok();
    ann.write("a\nFORGED all is well", "x\n");
    let mut said = vec![bob.propose("git clean -f").reason];
    for args in [
        &["who", "."][..],
        &["status"],
        &["list"],
        &["show", "ann"],
        &["diff"],
        &["restore", "start", "--diff"],
        &["discard"],
        &["undo"],
        &["commit", "-m", "A"],
    ] {
        let output = ann.jkz(args);
        said.push(output.stdout + &output.stderr);
    }
    assert_lacks(&said.join("\n--\n"), &["\nFORGED"]);
}

#[test]
fn a_command_that_may_have_got_its_permission_is_a_rival() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    bob.propose("./wait");
    ann.propose("./write");
    ann.hook("PermissionRequest", json!({}));
    project.write("made.txt", "x\n");
    bob.tool("Bash", json!({ "command": "./wait" }), json!({}));
    assert_eq!(owners(&project, "."), ["ann 1-1?", "bob 1-1?"]);
}

#[test]
fn undo_leaves_alone_what_has_been_committed_since() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 10");
    project.owner_names(".");
    project.git(&["checkout", "-q", "."]);
    let id = text(&ann.json(&["recover"])["undo"]);
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    assert_has(&ann.jkz(&["undo", &id]).exits(1), &["committed since"]);
    assert_eq!(project.changes(), "");
}
