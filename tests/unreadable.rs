//! Stored rows that cannot be decoded.

use crate::awareness::owners;
use crate::support::*;
use std::fs;

/// Has the next coordinator build its store from the second copy of the claims and their chats, changed by `change`.
fn plant(project: &Project, change: impl FnOnce(&mut Value)) {
    project.stop_coordinator();
    let mut rows: Value = serde_json::from_str(&project.read(".git/jkz/holdings.json")).unwrap();
    change(&mut rows);
    project.write(".git/jkz/holdings.json", rows.to_string());
    fs::remove_file(project.state().join("store.redb")).unwrap();
    project.stop_coordinator();
}

#[track_caller]
fn assert_named_by_doctor(project: &Project, key: &str) {
    let (is_sound, detail) = project.diagnosis("store");
    assert!(!is_sound, "{detail}");
    assert_has(&detail, &["cannot be read", key]);
}

#[test]
fn a_row_that_cannot_be_decoded_is_kept_across_restarts_and_named_by_doctor() {
    let row = json!({ "from_the_future": [1, "é"], "name": { "first": "ann" }, "turns": "many" });
    for key in [
        "chat/ann-id",
        "journal/ann-id",
        "inbox/ann-id",
        "authors/ann-id",
        "numbers",
        "posts",
    ] {
        let project = Project::new();
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.jkz(&["claim", "issue", "42"]).ok();
        // No type of row takes a bare string.
        let stored = if key.starts_with("chat/") {
            row.clone()
        } else {
            json!(row.to_string())
        };
        plant(&project, |rows| rows[key] = stored.clone());
        for round in 0..2 {
            ann.start("resume");
            ann.prompt("Carry on");
            ann.write("new.txt", &format!("{round}\n"));
            ann.jkz(&["claim", "number", "migrations"]).ok();
            bob.jkz(&["share", &format!("Round {round}")]).ok();
            assert_named_by_doctor(&project, key);
            project.stop_coordinator();
        }
        let (file, bytes) = (
            fs::read(project.state().join("store.redb")).unwrap(),
            stored.to_string().into_bytes(),
        );
        assert!(
            file.windows(bytes.len()).any(|window| window == bytes),
            "{key} is no longer in the store"
        );
        assert_eq!(owners(&project, "new.txt"), ["ann 1-1"], "{key}");
        assert_eq!(
            ann.jkz(&["claim", "number", "migrations"]).ok(),
            "3\n",
            "{key}"
        );
    }
}

#[test]
fn a_file_whose_ledger_cannot_be_decoded_is_guarded_afresh() {
    let project = Project::new();
    let key = format!("ledger/{}\0cart.py", project.dir.display());
    plant(&project, |rows| rows[&key] = json!({ "runs": "by word" }));
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10").passed();
    project.stop_coordinator();
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2"]);
    assert_has(
        bob.edit("cart.py", "return 10", "return 11").refused(),
        &["ann"],
    );
    assert_named_by_doctor(&project, "cart.py");
    assert_lacks(&project.jkz(&["doctor"]).stdout, &["\0"]);
}

#[test]
fn a_claim_of_an_unknown_kind_is_kept_and_blocks_no_other() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.jkz(&["claim", "issue", "42"]).ok();
    plant(&project, |rows| {
        rows["claim/gpu"] = json!({ "resource": { "kind": "gpu", "value": 0 } })
    });
    assert_named_by_doctor(&project, "claim/gpu");
    assert_has(
        &project.chat("bob").jkz(&["claim", "issue", "42"]).exits(1),
        &["ann"],
    );
    ann.jkz(&["release"]).ok();
    project.stop_coordinator();
    assert_named_by_doctor(&project, "claim/gpu");
}
