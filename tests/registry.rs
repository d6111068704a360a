//! The coordinator's start and end, and who is on the list.

use crate::support::*;
use std::os::unix::fs::PermissionsExt;

#[test]
fn racing_clients_get_one_coordinator_and_an_issue_has_one_winner() {
    let project = Project::new();
    let outputs: Vec<Output> = std::thread::scope(|scope| {
        let project = &project;
        let racers: Vec<_> = (0..32)
            .map(|n| {
                scope.spawn(move || {
                    project.jkz(&[
                        "--json",
                        "--session",
                        &format!("s{n}"),
                        "register",
                        "--issue",
                        "42",
                    ])
                })
            })
            .collect();
        racers
            .into_iter()
            .map(|racer| racer.join().unwrap())
            .collect()
    });
    let (winners, losers): (Vec<&Output>, Vec<&Output>) =
        outputs.iter().partition(|output| output.code == 0);
    assert_eq!(
        (
            winners.len(),
            project.coordinators().len(),
            project.live_names().len()
        ),
        (1, 1, 32)
    );
    let winner = text(&winners[0].json()["chat"]["session"]);
    for loser in losers {
        loser.exits(1);
        assert_eq!(loser.json()["owner"]["session"], winner);
    }
    assert_has(
        &project.jkz(&["check-issue", "--issue", "42"]).exits(1),
        &[&winner],
    );
    project
        .jkz(&["--session", &winner, "check-issue", "--issue", "#42"])
        .ok();
    project.jkz(&["--session", &winner, "deregister"]).ok();
    project
        .jkz(&["--session", "late", "heartbeat", "--issue", "42"])
        .ok();
    assert_eq!(
        project.state().metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );
}

#[test]
fn it_works_in_every_kind_of_folder() {
    let detached = Project::new();
    detached.git(&["checkout", "-q", "--detach"]);
    let mut submodule = Project::new();
    submodule.sh(
        "git clone -q . ../lib && git -c protocol.file.allow=always submodule -q add ../lib lib",
    );
    submodule.dir.push("lib");
    let deep = Project::plain(&format!("my shop/Größe 店/{0}/{0}", "long".repeat(40)));
    deep.git(&["init", "-q"]);
    for project in [
        Project::plain("notes"),
        Project::empty(),
        detached,
        submodule,
        deep,
    ] {
        let chat = project.chat("ann");
        chat.write("sub/new.txt", "hello\n");
        let token = chat.save(json!({ "summary": "Anywhere at all" }));
        assert_eq!(
            column(&project.json(&["-C", "sub", "list"])["chats"], "name"),
            ["ann"]
        );
        assert_has(
            &project.jkz(&["load", &token]).ok(),
            &["Anywhere at all", "sub/new.txt"],
        );
        assert_eq!(project.coordinators().len(), 1);
    }
}

#[test]
fn worktrees_share_a_coordinator_and_only_a_sure_no_is_a_no() {
    let project = Project::new();
    let dir = project.worktree("side");
    let mut chat = project.chat_in("ann", &dir);
    assert_eq!(
        column(&project.json(&["list"])["chats"], "branch"),
        ["side"]
    );
    let active = |path: &str| project.jkz(&["is-worktree-active", "--path", path]);
    assert_has(&active("../side").ok(), &["active: ann"]);
    chat.jkz(&["quit"]).ok();
    active("../side/").ok();
    chat.kill();
    wait_until("the window is known to be closed", || {
        active("../side").code == 1
    });
    active("../home").ok();
    project.jkz(&["coordinator", "stop"]).ok();
    project.sh("rm .git/jkz/store.redb && mkdir .git/jkz/store.redb");
    assert_has(&active("../side").ok(), &["active, for all jkz can tell"]);
}

#[test]
fn hooks_keep_the_list_current() {
    let project = Project::new();
    let chat = project.chat("ann");
    let state = || column(&project.json(&["list"])["chats"], "state").concat();
    assert_eq!(state(), "idle");
    chat.prompt("Round the coupon totals");
    assert_eq!(state(), "working");
    chat.hook("PermissionRequest", json!({ "tool_name": "Bash" }));
    chat.jkz(&["claim", "issue", "7"]).ok();
    assert_has(
        &project.jkz(&["list"]).ok(),
        &[
            "ann",
            "waiting for permission",
            "main",
            "#7",
            "Round the coupon totals",
        ],
    );
    chat.task("1", "Write the test", "in_progress");
    chat.hook("StopFailure", json!({ "error": "rate_limit" }));
    assert_eq!(state(), "rate_limited");
    assert_has(
        &project.jkz(&["show", "ann"]).ok(),
        &[
            "Round the coupon totals",
            "[in_progress] Write the test",
            "issue 7",
        ],
    );
    assert_has(&project.jkz(&["show", "bob"]).exits(1), &["live now: ann"]);
}

#[test]
fn a_chat_lives_as_long_as_its_process_and_no_longer() {
    let project = Project::new();
    project.settings("stale_seconds = 1\nidle_seconds = 1\n");
    let mut chat = project.chat("ann");
    chat.jkz(&["claim", "issue", "7"]).ok();
    project.jkz(&["--session", "script", "register"]).ok();
    project.shift_clock(10 * 3600);
    wait_until("the chat with no process goes stale", || {
        project.live_names() == ["ann"]
    });

    let twin = project.chat("ann");
    chat.kill();
    assert_eq!(
        twin.json(&["list"])["chats"][0]["issues"],
        json!([7]),
        "a second process holds it still"
    );
    drop(twin);
    wait_until("it is gone", || project.live_names().is_empty());
    project.jkz(&["check-issue", "--issue", "7"]).ok();
    assert_eq!(
        column(&project.json(&["list", "--all"])["chats"], "ended"),
        ["killed", "stale"]
    );
    wait_until("the idle coordinator leaves", || {
        project.coordinators().is_empty()
    });
}

#[test]
fn the_banner_tells_of_others_and_of_three_recent_snapshots_or_is_silent() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.banner.assert_silent();
    ann.prompt("Fix the cart total");
    ann.edit("cart.py", "return 1", "return 3");
    project.write("../body.json", r#"{"next_steps": ["Go on"]}"#);
    let save = |session: &str| {
        text(&project.json(&["--session", session, "quit", "--input", "../body.json"])["token"])
    };
    let old = save("old");
    project.shift_clock(8 * 86_400);
    let tokens = ["a", "b", "c", "d"].map(save);
    let bob = project.chat("bob");
    assert_has(
        &bob.banner.context,
        &[
            "called bob",
            "ann",
            "Fix the cart total",
            "cart.py",
            &tokens[1],
            &tokens[2],
            &tokens[3],
        ],
    );
    assert_lacks(&bob.banner.context, &[&old, &tokens[0]]);
    assert_eq!(
        bob.banner.to_user,
        "jkz: this chat is bob; also here: ann; handoffs wait: /jkz:load"
    );
}

#[test]
fn clear_keeps_claims_edits_and_crons_with_the_process() {
    let project = Project::new();
    let mut chat = project.chat("ann");
    chat.jkz(&["claim", "issue", "7"]).ok();
    chat.edit("cart.py", "return 1", "return 3");
    chat.cron("c1", "0 3 1 1 *", "Check CI");
    chat.clear("bob");
    Answer::of(
        &chat.raw_hook(
            json!({ "hook_event_name": "Stop", "session_id": "ann-id", "cwd": chat.dir })
                .to_string()
                .as_bytes(),
        ),
    );
    let chats = project.json(&["list"])["chats"].clone();
    assert_eq!(
        (
            column(&chats, "name"),
            &chats[0]["issues"],
            &chats[0]["files"]
        ),
        (vec!["bob".into()], &json!([7]), &json!(["cart.py"]))
    );
    let load = chat.json(&["load"]);
    assert_eq!(
        (&load["snapshot"]["ended"], &load["recreate"]),
        (&json!("cleared"), &json!([]))
    );
}

#[test]
fn a_hook_given_anything_exits_zero_and_half_an_emoji_is_repaired() {
    let mut project = Project::new();
    let chat = project.chat("ann");
    let odd = [
        chat.payload("Invented", json!({})),
        chat.payload("PreToolUse", json!({ "tool_name": 3, "tool_input": [] })),
    ];
    for payload in [
        &b""[..],
        b"\xff\xfe\x00",
        b"[1]",
        b"{\"session_id\":",
        "[".repeat(9999).as_bytes(),
        &odd[0],
        &odd[1],
    ] {
        assert_eq!(chat.raw_hook(payload).exits(0), "");
    }
    project.jkz(&["hook", "--no-such-flag"]).ok();
    let half =
        String::from_utf8(chat.payload("UserPromptSubmit", json!({ "prompt": "party HALF time" })))
            .unwrap();
    chat.raw_hook(half.replace("HALF", r"\ud83c").as_bytes())
        .ok();
    assert_eq!(
        project.json(&["show", "ann"])["goal"],
        "party \u{fffd} time"
    );
    drop(chat);
    project.env.insert("JKZ_DISABLE".into(), "1".into());
    let _off = project.chat("off");
    assert!(!project.live_names().contains(&"off".into()));
}
