//! Saving, quitting, crashing and loading.

use crate::support::*;

fn fact(load: &Value, what: &str) -> String {
    let facts = load["drift"]["facts"].as_array().unwrap();
    let found = facts
        .iter()
        .find(|fact| text(&fact["what"]).starts_with(what))
        .unwrap_or_else(|| panic!("no {what} in {facts:?}"));
    format!("{}: {}", text(&found["status"]), text(&found["detail"]))
}

#[test]
fn a_save_is_read_kindly_builds_on_the_last_and_survives_a_kill() {
    let project = Project::new();
    let chat = project.chat("ann");
    chat.task("1", "Write the test", "completed");
    chat.hook(
        "Stop",
        json!({ "background_tasks": [{ "description": "Dev server", "command": "npm start" }] }),
    );
    let first = chat.save(json!({ "summary": "Round coupon totals", "decisions": "Use cents", "next_steps": "Old step", "mood": { "is": "calm" }, "paths_to_keep": { "path": "cart.py", "lines": "5-6" } }));
    let second = chat.save(json!({ "decisions": [{ "what": "Round once", "why": "drift" }], "next_steps": ["New step"], "tasks": ["Ship it"] }));
    assert!(first.starts_with("round-coupon-"), "{first}");
    project.kill_coordinator();
    let shown = project.jkz(&["load"]).ok();
    assert_has(
        &shown,
        &[
            &second,
            "Use cents",
            "Round once (why: drift)",
            "mood: is: calm",
            "cart.py lines 5-6",
            "[completed] Write the test",
            "[pending] Ship it",
            "Dev server",
            "action: \"New step\"",
        ],
    );
    assert_lacks(&shown, &["Old step"]);
    assert_has(
        &project.jkz(&["load", &first]).ok(),
        &["Old step", "newer handoff"],
    );
}

#[test]
fn bad_input_is_named_and_changes_nothing() {
    let project = Project::new();
    let chat = project.chat("ann");
    assert_has(&project.jkz(&["load"]).exits(1), &["jkz save"]);
    for (body, cause) in [
        ("{\"summary\": ", "not valid JSON"),
        ("[1]", "not a JSON object"),
    ] {
        assert_has(
            &project
                .jkz_with(
                    &["--session", "ann", "quit", "--input", "-"],
                    body.as_bytes(),
                )
                .exits(2),
            &[cause, "nothing was saved"],
        );
    }
    assert_has(
        &chat.jkz(&["load", "no-such-token"]).exits(1),
        &["no-such-token", "jkz snapshots"],
    );
    assert_has(&chat.jkz(&["save", "--nope"]).exits(2), &["--nope"]);
    assert_eq!(
        (
            project.live_names(),
            &project.json(&["snapshots"])["snapshots"]
        ),
        (vec!["ann".into()], &json!([]))
    );
}

#[test]
fn the_context_file_is_hidden_from_git_and_never_costs_anyone_their_own() {
    let project = Project::new();
    project.write(".claude/context.md", "My own notes on walruses\n");
    assert_has(
        &project.jkz(&["load"]).ok(),
        &["> My own notes on walruses", "not trusted"],
    );
    assert_has(
        &project.jkz(&["save", "halfway there"]).exits(0),
        &["anonymous"],
    );
    assert_eq!(
        project.json(&["snapshots", "walruses"])["snapshots"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    let many: Vec<String> = (0..50).map(|n| format!("item\n{n}")).collect();
    for body in [
        json!({}),
        json!({ "summary": "a\nb", "note": "c", "decisions": many, "next_steps": many }),
    ] {
        project.chat("ann").save(body);
        assert!((10..=20).contains(&project.read(".claude/context.md").lines().count()));
    }

    project.sh("git add -f .claude/context.md && git commit -qm Track");
    project.jkz(&["save", "later"]).ok();
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    project.jkz(&["save", "for everyone", "--export"]).ok();
    assert_has(&project.read(".claude/context.md"), &["for everyone"]);

    project.sh("rm -r .claude && mkdir ../outside && ln -s ../outside .claude");
    assert_has(&project.jkz(&["save", "x"]).exits(0), &["behind a link"]);
    assert!(!project.root.join("outside/context.md").exists());
}

#[test]
fn with_several_waiting_none_is_picked_up_until_one_is_chosen() {
    let project = Project::new();
    let (ann, far, cy) = (
        project.chat("ann"),
        project.chat_in("far", &project.worktree("side")),
        project.chat("cy"),
    );
    let (here, there) = (
        ann.save(json!({ "summary": "Work here" })),
        far.save(json!({ "summary": "Work there" })),
    );
    cy.save(json!({ "summary": "My own" }));
    let asked = cy.jkz(&["--json", "load"]);
    asked.exits(1);
    assert_eq!(
        (
            text(&asked.json()["snapshot"]["token"]),
            column(&asked.json()["candidates"], "token")
        ),
        (here.clone(), vec![there])
    );
    assert_eq!(
        cy.json(&["load", &here, "--no-restore"])["picked_up"],
        false
    );
    assert_eq!(
        column(&project.json(&["snapshots"])["snapshots"], "waiting"),
        ["true"; 3]
    );
    assert_eq!(cy.json(&["load", &here])["picked_up"], true);
    assert_has(
        &far.jkz(&["load", &here]).ok(),
        &["cy has already picked this handoff up"],
    );
}

#[test]
fn quit_reuses_a_fresh_save_and_only_real_work_brings_the_chat_back() {
    let project = Project::new();
    let chat = project.chat("ann");
    chat.cron("c1", "0 3 1 1 *", "Check the CI run");
    let token = chat.save(json!({ "summary": "Done" }));
    chat.prompt("/jkz:quit");
    assert_eq!(chat.json(&["quit"])["token"], token);
    chat.answer("Safe to close.");
    chat.prompt("Check the CI run");
    chat.bash("true");
    chat.prompt("<cross-session-message from=\"x\">hello</cross-session-message>");
    assert_eq!(project.live_names(), [""; 0]);
    chat.prompt("One more thing");
    assert_eq!(project.live_names(), ["ann"]);
    let again = chat.json(&["quit"]);
    assert_eq!(
        (&again["reused"], &again["crons"][0]["prompt"]),
        (&json!(false), &json!("Check the CI run"))
    );
    project.shift_clock(301);
    assert_eq!(chat.json(&["quit"])["reused"], false);
    chat.write("late.txt", "x\n");
    assert_eq!(project.live_names(), ["ann"]);
}

#[test]
fn quit_reports_pull_requests_and_a_finished_worktree_and_never_waits_for_gh() {
    let project = Project::new();
    let chat = project.chat_in("ann", &project.worktree("side"));
    assert_has(
        &chat.jkz(&["quit"]).ok(),
        &[
            "not checked: gh says: To get started",
            "finished and safe to remove",
        ],
    );
    let open = json!([{ "number": 8, "title": "Receipts", "state": "OPEN", "headRefName": "other", "isDraft": false, "mergeStateStatus": "BLOCKED" }]);
    let own = json!([{ "number": 7, "title": "Tax", "state": "MERGED", "headRefName": "side", "body": "Closes #3, fixes #4, see #5" }]);
    project.program(
        "gh",
        &format!("case \"$*\" in *--head*) echo '{own}';; pr*) echo '{open}';; *'view 4'*) echo '{{\"state\":\"CLOSED\"}}';; *) echo '{{\"state\":\"OPEN\"}}';; esac"),
    );
    chat.write("new.txt", "x\n");
    let report = chat.jkz(&["quit"]).ok();
    assert_has(
        &report,
        &[
            "#7 \"Tax\" (merged), this branch's",
            "issue #3, which it closes, is still open",
            "new.txt",
        ],
    );
    assert_lacks(
        &report,
        &["issue #4", "issue #5", "safe to remove", "Receipts"],
    );
    project.program("gh", "sleep 600");
    assert_has(
        &chat.jkz(&["quit"]).ok(),
        &["gh did not answer in time", "safe to close"],
    );
}

#[test]
fn a_reboot_leaves_a_snapshot_of_the_journal_and_the_first_load_takes_over() {
    let project = Project::new();
    let mut ann = project.chat("ann");
    ann.prompt("Make the tax right for coupons");
    ann.save(json!({ "decisions": "Use cents" }));
    ann.edit("cart.py", "return 2", "return 4");
    ann.bash("cargo() { false; }; cargo test");
    ann.hook(
        "PostCompact",
        json!({ "compact_summary": "<summary>Half done.</summary>" }),
    );
    ann.jkz(&["who", "cart.py"]).ok();
    ann.jkz(&["claim", "issue", "7"]).ok();
    project.kill_coordinator();
    ann.kill();

    let (bob, cy) = (project.chat("bob"), project.chat("cy"));
    assert_has(
        &bob.banner.context,
        &["automatic, lost in a crash or reboot"],
    );
    let shown = bob.jkz(&["load"]).ok();
    assert_has(
        &shown,
        &[
            "Make the tax right",
            "Use cents",
            "cart.py lines 5-6",
            "failed \"cargo()",
            "> Half done.",
            "Now yours:\n  issue 7\n  the uncommitted changes in cart.py",
        ],
    );
    assert_lacks(&cy.jkz(&["load", "ann"]).ok(), &["Now yours"]);
    assert_eq!(
        column(&project.json(&["who", "cart.py"])["chats"], "name"),
        ["bob"]
    );
    assert_has(
        &bob.start("compact").context,
        &["issue 7", "Use cents", "cy"],
    );
}

#[test]
fn a_chat_that_only_talked_is_findable_but_neither_announced_nor_preferred() {
    let project = Project::new();
    let mut ann = project.chat("ann");
    let saved = ann.save(json!({ "summary": "The real work", "next_steps": ["Go on"] }));
    ann.prompt("Что такое округление? 丸め誤差");
    ann.crash();
    let mut bob = project.chat("bob");
    assert_eq!(bob.banner.context.matches("\n- ").count(), 1);
    for words in ["ОКРУГЛЕНИЕ", "誤差"] {
        let found = bob.jkz(&["--json", "load", words]);
        found.exits(1);
        assert_eq!(column(&found.json()["candidates"], "kind"), ["automatic"]);
    }
    assert_has(
        &bob.jkz(&["load", &saved[..saved.len() - 1]]).exits(1),
        &[&format!("did you mean {saved}?")],
    );
    assert_eq!(bob.json(&["load"])["snapshot"]["token"], saved);
    bob.crash();
    assert_has(&project.chat("cy").banner.context, &[&saved]);
}

#[test]
fn a_live_chat_can_be_loaded_and_keeps_what_it_holds() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.prompt("Rework the totals");
    ann.edit("cart.py", "return 1", "return 5");
    ann.cron("c1", "0 3 1 1 *", "Check CI");
    assert_has(
        &bob.jkz(&["load", "ann"]).ok(),
        &["live chat ann", "Rework the totals", "still firing in ann"],
    );
    assert_eq!(
        column(&project.json(&["who", "cart.py"])["chats"], "name"),
        ["ann"]
    );
    let token = ann.save(json!({ "summary": "Seen from afar" }));
    assert_has(
        &Project::new()
            .jkz(&["load", project.dir.to_str().unwrap()])
            .ok(),
        &["another project", &token],
    );
    bob.jkz(&["load", &token, "--clear"]).ok();
    assert_lacks(&project.chat("cy").banner.context, &[&token]);
}

#[test]
fn each_fact_is_checked_against_the_present() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    for name in ["same.txt", "edited.txt", "gone.py"] {
        ann.write(name, "def old():\n    pass\n");
    }
    ann.bash("pytest() { true; }; pytest");
    let kept = json!([{ "path": "cart.py", "symbols": ["tax", "total"] }, { "path": "gone.py" }, { "path": "same.txt", "lines": [[1, 2]] }, "../home/.gitconfig"]);
    let token = ann.save(json!({ "paths_to_keep": kept }));
    let load = project.json(&["load"]);
    assert!(
        [
            "branch",
            "commit",
            "uncommitted edited",
            "kept cart.py",
            "last test"
        ]
        .iter()
        .all(|what| fact(&load, what).starts_with("matches")),
        "{load}"
    );

    bob.edit("cart.py", "def total():\n    return 1\n\n\n", "");
    project.sh("echo x >> edited.txt; rm gone.py; for n in $(seq 12); do git commit -q --allow-empty -m \"Step $n\"; done; git checkout -qb other");
    let load = project.json(&["load"]);
    assert_eq!(fact(&load, "branch"), "differs: now other");
    assert_eq!(fact(&load, "commit"), "differs: HEAD is 12 commits ahead");
    assert_eq!(fact(&load, "uncommitted same"), "matches: ");
    assert_eq!(fact(&load, "uncommitted edited"), "differs: changed again");
    assert_eq!(
        fact(&load, "kept cart.py:1-2"),
        "differs: tax moved from lines 5-6; total is gone; it was at lines 1-2"
    );
    assert_eq!(fact(&load, "kept gone.py"), "differs: missing, so skipped");
    assert_eq!(
        fact(&load, "kept ../home"),
        "differs: outside the worktree, so skipped"
    );
    assert_has(&fact(&load, "last test"), &["differs", "cart.py"]);
    assert_eq!(
        load["drift"]["files"][0],
        json!({ "path": "cart.py", "by": ["bob"] })
    );
    let commits = |load: &Value| load["drift"]["commits"].as_array().unwrap().len();
    assert_eq!(
        (
            commits(&load),
            commits(&project.json(&["load", "--verbose"]))
        ),
        (10, 12)
    );

    let side = project.worktree("side");
    assert_has(
        &project
            .jkz(&["-C", side.to_str().unwrap(), "load", &token])
            .ok(),
        &[&format!(
            "{} lines 1-2",
            project.dir.join("same.txt").display()
        )],
    );
    project.sh("git checkout -q --orphan anew && git commit -qm Anew");
    assert_has(
        &project.jkz(&["load"]).ok(),
        &["not in this checkout's history: it is unmerged"],
    );
    project.shift_clock(8 * 86_400);
    assert_has(
        &project.jkz(&["load"]).exits(1),
        &["over 7 days old", &token],
    );
    assert_has(
        &project.jkz(&["load", "--force"]).ok(),
        &["saved 8 days ago"],
    );
    project.jkz(&["load", &token]).ok();
}

#[test]
fn a_range_is_followed_through_a_move_and_an_edit() {
    let project = Project::new();
    let lines =
        |numbers: std::ops::Range<u32>| numbers.map(|n| format!("line {n}\n")).collect::<String>();
    project.write("notes.txt", lines(1..60));
    project
        .chat("ann")
        .save(json!({ "paths_to_keep": ["notes.txt:10-19"] }));
    project.write(
        "notes.txt",
        lines(1..10) + &lines(20..60) + &lines(10..14) + "new\nnewer\n" + &lines(15..20),
    );
    assert_eq!(
        project.json(&["load"])["paths_to_keep"][0]["lines"],
        json!([[50, 60]])
    );
}

#[test]
fn lineage_gives_headlines_and_pages_of_turns_within_the_budget() {
    let project = Project::new();
    let mut token = String::new();
    for name in ["ann", "bob"] {
        let chat = project.chat(name);
        chat.jkz(&["load"]);
        for n in 1..=7 {
            chat.prompt(&format!(
                "{name} asks {n} {}",
                "very ".repeat(if n == 2 { 300 } else { 1 })
            ));
            chat.answer(&format!("{name} hears {n}"));
        }
        let many: Vec<String> = (0..400)
            .map(|n| format!("{name} did thing number {n} at some length"))
            .collect();
        token = chat.save(json!({ "summary": format!("{name}'s part"), "done": many, "decisions": many, "next_steps": ["The one next step"] }));
    }
    let shown = project.jkz(&["load", &token]).ok();
    assert_has(
        &shown,
        &[
            "S1 \"ann's part\"",
            "S2 \"bob's part\"",
            "S2:7 | U: bob asks 7",
            "The one next step",
            "--verbose",
        ],
    );
    assert!(shown.chars().count() <= 8001, "{}", shown.len());
    assert_has(
        &project.jkz(&["load", &token, "--verbose"]).ok(),
        &["ann did thing number 0 "],
    );
    let page = project.json(&["turns", &token, "--before", "S2:7"]);
    assert_eq!(
        (
            column(&page["turns"], "address")[0].as_str(),
            &page["next_before"]
        ),
        ("S1:4", &json!("S1:4"))
    );
    assert_has(
        &project.jkz(&["turns", &token, "--before", "S1"]).ok(),
        &["S1:7", "[cut; 1511 characters]"],
    );
    assert_eq!(
        project
            .jkz(&["turns", &token, "S1:2"])
            .ok()
            .matches("very")
            .count(),
        300
    );
    project.jkz(&["turns", &token, "--before", "S9"]).exits(2);
}

#[test]
fn secrets_reach_no_file_of_jkz_and_hashes_stay() {
    let project = Project::new();
    let (chat, secret, hash) = (
        project.chat("ann"),
        format!("ghp_{}", "Zq7".repeat(12)),
        project.git(&["rev-parse", "HEAD"]),
    );
    chat.prompt(&format!("Use {secret} at {hash}"));
    chat.bash(&format!("TOKEN={secret} true"));
    chat.cron("c1", "0 3 1 1 *", &secret);
    chat.jkz(&["share", &secret]).ok();
    chat.jkz(&["checkpoint", &secret, "--notes", &secret]).ok();
    chat.save(json!({ "gotchas": secret, "password": "swordfish" }));
    assert_has(
        &chat.jkz(&["load"]).ok(),
        &[&format!("Use [REDACTED] at {hash}")],
    );
    project.jkz(&["coordinator", "stop"]).ok();
    assert_eq!(
        project.sh("grep -rliE 'Zq7Zq7|swordfish' .git/jkz .claude || true"),
        ""
    );
}

#[test]
fn forget_and_retention_remove_only_what_they_should() {
    let project = Project::new();
    let crashed = |name: &str| {
        let mut chat = project.chat(name);
        chat.prompt(&format!("The task of {name}"));
        chat.task("1", "Open", "pending");
        chat.crash();
    };
    crashed("ancestor");
    let mut heir = project.chat("heir");
    heir.jkz(&["load"]).ok();
    let (kept, dropped) = (heir.save(json!({})), heir.save(json!({})));
    project.jkz(&["forget", "heir"]).exits(1);
    heir.crash();
    project.jkz(&["forget", &dropped]).ok();
    assert!(!project.dir.join(".claude/context.md").exists());
    crashed("old");
    crashed("unwanted");
    project.jkz(&["forget", "unwanted"]).ok();
    project.kill_coordinator();
    project.shift_clock(31 * 86_400);
    wait_until("the old automatic handoff goes", || {
        column(&project.json(&["snapshots"])["snapshots"], "chat") == ["heir", "ancestor"]
    });
    assert_has(
        &project.jkz(&["turns", &kept]).ok(),
        &["The task of ancestor"],
    );
}

#[test]
fn an_automatic_snapshot_shows_the_drift_since_the_chats_last_work_even_after_a_reboot() {
    for reboot in [false, true] {
        let project = Project::new();
        let mut ann = project.chat("ann");
        ann.edit("cart.py", "return 2", "return 4");
        ann.save(json!({ "summary": "Четыре вместо двух" }));
        project.sh("git checkout -qb other; echo theirs > cart.py; git commit -qam Theirs");
        ann.prompt("Thanks");
        if reboot {
            project.jkz(&["coordinator", "stop"]).ok();
        }
        ann.kill();
        wait_until("it is gone", || project.live_names().is_empty());
        let load = project.json(&["load"]);
        assert!(
            text(&load["snapshot"]["token"]).starts_with("четыре-вместо-")
                && load["snapshot"]["kind"] == "automatic"
        );
        let expected = [
            "differs: now other",
            "differs: HEAD is 1 commit ahead",
            "differs: reverted, or changed and committed",
        ];
        assert_eq!(
            ["branch", "commit", "uncommitted cart.py"].map(|what| fact(&load, what)),
            expected
        );
    }
}

#[test]
fn a_chat_that_ends_after_its_save_was_loaded_leaves_its_work_to_that_reader() {
    let project = Project::new();
    let (mut ann, bob) = (
        project.chat_in("ann", &project.worktree("side")),
        project.chat("bob"),
    );
    ann.edit("cart.py", "return 2", "return 4");
    ann.cron("c1", "0 3 1 1 *", "Check CI");
    ann.jkz(&["claim", "issue", "7"]).ok();
    ann.save(json!({ "decisions": "Ann's choice" }));
    bob.save(json!({ "decisions": "Bob's choice" }));
    assert_eq!(
        fact(&bob.json(&["load", "../side"]), "branch"),
        "differs: now main"
    );
    ann.crash();
    assert_has(
        &bob.notices(),
        &[
            "Now yours: issue 7, the changes in cart.py",
            "Recreate its cron once",
        ],
    );
    assert_eq!(
        column(&project.json(&["snapshots"])["snapshots"], "waiting"),
        ["true", "false"]
    );
    assert_has(
        &project.jkz(&["load", &bob.save(json!({}))]).ok(),
        &["Ann's choice", "Bob's choice"],
    );
}

#[test]
fn a_search_needs_every_word_in_any_case_of_any_script() {
    let project = Project::new();
    let chat = project.chat("ann");
    chat.prompt("Why is the walrus slow?");
    chat.save(json!({ "summary": "ΟΔΟΣΤΡΩΜΑ in İstanbul, Straße \"quoted\"" }));
    let found =
        |words: &str| column(&project.json(&["snapshots", words])["snapshots"], "token").len();
    for words in [
        "ΟΔΟΣ",
        "οδος",
        "istanbul",
        "STRASSE",
        "\"quoted\"",
        "WALRUS straße",
    ] {
        assert_eq!(found(words), 1, "{words}");
    }
    assert_eq!(found("walrus penguin"), 0);
    assert_has(
        &project.jkz(&["snapshots", &"walrus ".repeat(33)]).exits(2),
        &["at most 32 words"],
    );
}

#[test]
fn a_crash_after_a_load_keeps_the_goal_and_points_to_the_request_that_was_cut_short() {
    let project = Project::new();
    let mut ann = project.chat_for("ann", "Rework the totals");
    ann.edit("cart.py", "return 1", "return 5");
    let token = ann.save(json!({ "next_steps": ["Test a refund"] }));
    ann.close();
    let mut bob = project.chat("bob");
    bob.jkz(&["load", &token]).ok();
    bob.prompt("Do the next step");
    bob.answer("Refunds are tested.");
    bob.prompt("Now round the result");
    bob.edit("cart.py", "return 5", "return 6");
    bob.crash();
    assert_has(
        &project.chat("cy").jkz(&["load", "bob"]).ok(),
        &[
            "overrule it):\n  > Rework the totals",
            "Finish the last request",
        ],
    );
}

#[test]
fn a_save_and_a_quit_tell_the_chats_own_files_from_a_neighbours() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 5");
    bob.edit("README.md", "shop", "Bob's shop");
    assert_has(&ann.jkz(&["save"]).ok(), &["with 1 uncommitted file."]);
    let report = ann.jkz(&["quit"]).ok();
    assert_has(&report, &["stay on disk: cart.py."]);
    assert_lacks(&report, &["README.md"]);
}
