//! Rows that a later release wrote: those that cannot be decoded, and those that are only partly understood.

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

/// The text of each JSON object in the store's file that holds `part`. Freed pages may hold earlier copies of a row.
fn stored_with(project: &Project, part: &str) -> Vec<String> {
    let file = String::from_utf8_lossy(&fs::read(project.state().join("store.redb")).unwrap()).into_owned();
    let object_at = |(at, _): (usize, &str)| {
        let mut values = serde_json::Deserializer::from_str(&file[at..]).into_iter::<Value>();
        values.next()?.ok()?;
        Some(file[at..at + values.byte_offset()].to_owned())
    };
    file.match_indices("{\"").filter_map(object_at).filter(|row| row.contains(part)).collect()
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
    for key in ["chat/ann-id", "journal/ann-id", "inbox/ann-id", "authors/ann-id", "numbers", "posts"] {
        let project = Project::new();
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.jkz(&["claim", "issue", "42"]).ok();
        // No type of row takes a bare string.
        let stored = if key.starts_with("chat/") { row.clone() } else { json!(row.to_string()) };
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
        let (file, bytes) = (fs::read(project.state().join("store.redb")).unwrap(), stored.to_string().into_bytes());
        assert!(file.windows(bytes.len()).any(|window| window == bytes), "{key} is no longer in the store");
        assert_eq!(owners(&project, "new.txt"), ["ann 1-1"], "{key}");
        assert_eq!(ann.jkz(&["claim", "number", "migrations"]).ok(), "3\n", "{key}");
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
    assert_has(bob.edit("cart.py", "return 10", "return 11").refused(), &["ann"]);
    assert_named_by_doctor(&project, "cart.py");
    assert_lacks(&project.jkz(&["doctor"]).stdout, &["\0"]);
}

#[test]
fn an_unknown_field_in_an_item_of_a_list_survives_a_change_to_that_item() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.jkz(&["claim", "issue", "42"]).ok();
    ann.task("1", "Round the tax", "pending");
    project.stop_coordinator();
    let journal = stored_with(&project, "Round the tax").into_iter().max_by_key(String::len).unwrap();
    let mut journal: Value = serde_json::from_str(&journal).unwrap();
    journal["tasks"][0]["priority"] = json!("urgent");
    plant(&project, |rows| rows["journal/ann-id"] = journal);

    ann.tool("TaskUpdate", json!({ "taskId": "1", "status": "in_progress" }), json!({ "success": true }));
    project.stop_coordinator();
    let rewritten = stored_with(&project, r#""status":"in_progress""#);
    assert!(!rewritten.is_empty());
    for row in rewritten {
        assert_has(&row, &[r#""priority":"urgent""#]);
    }
}

#[test]
fn a_claim_of_an_unknown_kind_is_kept_and_blocks_no_other() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.jkz(&["claim", "issue", "42"]).ok();
    plant(&project, |rows| rows["claim/gpu"] = json!({ "resource": { "kind": "gpu", "value": 0 } }));
    assert_named_by_doctor(&project, "claim/gpu");
    assert_has(&project.chat("bob").jkz(&["claim", "issue", "42"]).exits(1), &["ann"]);
    ann.jkz(&["release"]).ok();
    project.stop_coordinator();
    assert_named_by_doctor(&project, "claim/gpu");
}

#[test]
fn unknown_fields_and_variants_survive_a_rewrite_of_their_row() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.jkz(&["claim", "issue", "42"]).ok();
    plant(&project, |rows| {
        let chat = &mut rows["chat/ann-id"];
        chat["colour"] = json!({ "shade": "teal" });
        chat["host"] = json!({ "name": "later", "can": { "sing": true }, "shares_process": false });
        chat["state"] = json!("dreaming");
    });
    for description in ["Described first", "Described again"] {
        ann.jkz(&["register", "--description", description]).ok();
        let (is_sound, detail) = project.diagnosis("store");
        assert!(is_sound, "{detail}");
        project.stop_coordinator();
        // Only a row that this release wrote can hold the description.
        let rewritten = stored_with(&project, &format!(r#""described":"{description}""#));
        assert!(!rewritten.is_empty());
        for row in rewritten {
            assert_has(&row, &[r#""colour":{"shade":"teal"}"#, r#""sing":true"#, r#""state":"dreaming""#]);
        }
    }
}
