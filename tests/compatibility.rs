//! What later releases must keep: the store that 0.1.0 wrote, and the shape of every command's JSON.

use crate::support::*;
use std::collections::BTreeSet;
use std::path::Path;

#[test]
fn the_state_that_the_first_release_wrote_opens_whole() {
    let project = Project::plain("shop");
    let fixture =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/state-0.1.0.tar.gz");
    project.sh(&format!("tar -xzf '{}' --no-same-owner", fixture.display()));
    // The store alone must have it all, and at its own time, before retention takes any of it.
    project.sh("rm -r .git/jkz/saves .git/jkz/checkpoints");
    project.shift_clock(1_767_268_800 - jkz_proto::Time::now().0 / 1000);

    assert_eq!(
        column(&project.json(&["list", "--all"])["chats"], "name")
            .into_iter()
            .collect::<BTreeSet<_>>(),
        ["receipts".into(), "taxes".into()].into()
    );
    let snapshots = project.json(&["snapshots"])["snapshots"].clone();
    assert_eq!(column(&snapshots, "kind"), ["automatic", "saved"]);
    assert_eq!(
        column(&project.json(&["crons"])["crons"], "prompt"),
        ["Check the CI run"]
    );
    assert_eq!(
        project.json(&["who", "cart.py"])["chats"][0]["lines"],
        json!([[6, 6]])
    );
    assert_eq!(project.jkz(&["claim", "number", "migrations"]).ok(), "2\n");

    let heir = project.chat("heir");
    let shown = heir.jkz(&["load", "taxes"]).ok();
    assert_has(
        &shown,
        &[
            "Round the tax",
            "Use cents (why: floats drift)",
            "[in_progress] Test it",
            "matches: branch main",
            "uncommitted cart.py, kept cart.py:5-6",
            "S1:1 | U: Raise the tax",
            "issue 42",
            "CronCreate",
        ],
    );
    assert_has(&heir.jkz(&["diff"]).ok(), &["+    return 20"]);
    heir.jkz(&["restore", "calm", "--code"]).ok();
    assert_eq!(project.read("cart.py"), CART);
}

/// Each field of `value`, with its type.
fn shape(path: &str, value: &Value, into: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Object(fields) => {
            return fields
                .iter()
                .for_each(|(key, field)| shape(&format!("{path}.{key}"), field, into));
        }
        Value::Array(items) if !items.is_empty() => {
            return items
                .iter()
                .for_each(|item| shape(&format!("{path}[]"), item, into));
        }
        Value::Array(_) => "list",
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(text) if chrono::DateTime::parse_from_rfc3339(text).is_ok() => "time",
        Value::String(_) => "string",
    };
    into.insert(format!("{path}: {kind}"));
}

#[test]
fn every_commands_json_keeps_its_shape() {
    let project = Project::new().with_claude();
    let (ann, bob, far) = (
        project.chat("ann"),
        project.chat("bob"),
        project.chat_in("far", &project.worktree("side")),
    );
    ann.prompt("Raise the total");
    ann.task("1", "Test it", "in_progress");
    ann.cron("c1", "0 3 1 1 *", "Check CI");
    ann.bash("pytest() { true; }; pytest");
    for (chat, old, new) in [
        (&ann, "return 1", "return 10"),
        (&bob, "return 2", "return 20"),
        (&far, "return 1", "return 11"),
    ] {
        chat.edit("cart.py", old, new);
    }
    let token = ann.save(json!({ "summary": "Totals", "decisions": "Cents", "paths_to_keep": { "path": "cart.py", "symbols": "total" } }));
    project.program(
        "gh",
        r#"echo '[{"number": 1, "headRefName": "main", "state": "OPEN"}]'"#,
    );
    project.write("../other.json", json!({ "pending": ["Ship"] }).to_string());

    let mut report = String::new();
    let mut record = |chat: &Chat, line: &str| {
        let args = line.replace("TOKEN", &token);
        let output = chat.jkz(
            &["--json"]
                .into_iter()
                .chain(args.split(' '))
                .collect::<Vec<_>>(),
        );
        let mut fields = BTreeSet::new();
        shape("", &output.json(), &mut fields);
        report += &format!(
            "{line} (exit {})\n{}",
            output.code,
            fields
                .iter()
                .map(|field| format!("  {field}\n"))
                .collect::<String>()
        );
    };
    let by_ann = "install, doctor, uninstall, register --issue 42, heartbeat, claim port, claim number db, release name x, conflicts, \
        checkpoint calm, list, show ann, status, status 42, crons, is-worktree-active --path ., who cart.py, why cart.py, share hello, diff, \
        check -- true, checkpoints, restore calm, restore calm --diff, snapshots, turns TOKEN, coordinator status, commit -m Ten";
    by_ann.split(", ").for_each(|line| record(&ann, line));
    [
        "check-issue --issue 42",
        "claim issue 42",
        "load TOKEN",
        "load Totals",
        "load nothing",
    ]
    .into_iter()
    .for_each(|line| record(&bob, line));
    project.git(&["checkout", "-q", "."]);
    record(&bob, "recover");
    ann.write("new.txt", "x\n");
    let last = "rewind 1 --code, undo, restore calm --branch, new-chat a, fork b, export, import ../other.json, save note, quit, forget TOKEN";
    last.split(", ").for_each(|line| record(&ann, line));
    project.other_clone();
    project.upstream("echo up >> README.md");
    far.write("far.txt", "x\n");
    [
        "park",
        "log",
        "unpark",
        "commit -m Far --branch far",
        "pr",
        "discard cart.py",
        "commit -m Far",
        "land",
    ]
    .into_iter()
    .for_each(|line| record(&far, line));
    record(&bob, "pull");
    ["deregister", "list --no-such-flag", "coordinator stop"]
        .into_iter()
        .for_each(|line| record(&bob, line));
    // The macro looks for snapshots from the workspace's root, which this file's path leaves.
    insta::with_settings!({ snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/snapshots"), prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("json", report);
    });
}
