//! Session Watcher's JSON and its SQLite store.

use super::*;
use rusqlite::{Connection, params};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MILLIS: i64 = 1_747_215_000_000;
const SUMMARY: &str = "## Objective\n\nCharge the right tax.\n\n## Working state\n\nHalf done.";

fn row(paths: Value) -> String {
    json!({
        "handoff_id": 3, "session_id": "watched", "segment": 0, "load_token": "split-tax-otter", "created_at": MILLIS,
        "paths_to_keep": paths.to_string(), "summary": SUMMARY, "next_task": "Split the tax",
        "project_id": "/srv/shop", "delivered_at": null, "summary_tokens": 14,
    })
    .to_string()
}

#[test]
fn a_row_keeps_its_token_and_its_symbols_are_looked_up_again() {
    let project = Project::new();
    let paths = json!([{ "path": "/srv/shop/cart.py", "symbolRanges": { "tax": [[1, 2]] }, "hp": "AB".repeat(32) }]);
    let save = import(
        &project,
        "row.json",
        row(json!({ "paths": paths, "skills": ["ledger"] })),
    );
    assert_eq!(
        [&save["token"], &save["session"], &save["saved_at"]],
        ["split-tax-otter", "watched", PRINTED]
    );
    assert_eq!(
        [
            &save["summary"],
            &save["next_steps"][0],
            &save["skills_to_keep"][0]
        ],
        [SUMMARY, "Split the tax", "ledger"]
    );
    assert_eq!(
        (&save["kept"][0]["sha256"], &save["other"]),
        (&json!("ab".repeat(32)), &json!({}))
    );
    assert_has(
        &project.jkz(&["load", "split-tax-otter"]).ok(),
        &["Session Watcher", "cart.py lines 5-6", "from lines 1-2"],
    );
}

#[test]
fn a_rows_paths_may_be_a_bare_list_or_damaged() {
    let whole = row(json!([{ "path": "cart.py", "lines": [[1, 2], [5, 6]], "hp": null }]));
    let save = import(&Project::new(), "row.json", &whole);
    assert_eq!(
        save["paths_to_keep"],
        json!([{ "path": "cart.py", "lines": [[1, 2], [5, 6]], "symbols": [] }])
    );
    let odd = row(json!([{ "path": "cart.py", "lines": "the top", "total_line_count": 6 }]));
    let other = import(&Project::new(), "row.json", odd)["other"].take();
    assert_eq!(
        other,
        json!({ "paths_to_keep cart.py": { "lines": "the top" } })
    );
    let (save, warnings) = import_warned(&Project::new(), "row.json", whole.replace("}]", ""));
    assert_eq!(
        (&save["summary"], &save["kept"]),
        (&json!(SUMMARY), &json!([]))
    );
    assert_has(&warnings, &["row.json", "split-tax-otter", "left out"]);
}

#[test]
fn a_loaded_package_is_the_same_handoff_as_its_row() {
    let project = Project::new();
    let symbols = [
        "total (lines 1-2)",
        "rounds half up — no longer there; originally at lines 8-9",
    ];
    let package = json!({
        "found": true, "handoff_id": 3, "load_token": "split-tax-otter", "created_at": MILLIS, "summary": SUMMARY,
        "paths_to_keep": [{ "path": "cart.py", "resolvedSymbols": symbols }], "skills_to_keep": ["ledger"],
        "lineage": [{ "label": "S1", "headline": "Open the shop" }], "turn_page": "S1:4 | U: Which rate applies?",
    });
    let save = import(&project, "package.json", package.to_string());
    assert_eq!(
        column(&save["kept"][0]["anchors"], "symbol"),
        ["total", "rounds half up"]
    );
    assert_eq!(
        column(&save["kept"][0]["anchors"], "lines"),
        ["[1,2]", "[8,9]"]
    );
    assert_has(
        &project.jkz(&["load", "split-tax-otter"]).ok(),
        &["Open the shop", "Which rate applies?", "ledger"],
    );
    import(&project, "row.json", row(json!([])));
    assert_eq!(tokens(&project), ["split-tax-otter"]);
}

#[test]
fn the_arguments_of_a_prepare_are_a_handoff_and_other_answers_are_not() {
    let project = Project::new();
    let arguments =
        json!({ "summary": SUMMARY, "paths_to_keep": [{ "path": "cart.py", "symbols": ["tax"] }] });
    let token = text(&import(&project, "prepare.json", arguments.to_string())["token"]);
    assert_has(
        &project.jkz(&["load", &token]).ok(),
        &["Session Watcher", "cart.py lines 5-6"],
    );
    let answers = [
        json!({ "found": false, "ambiguous": true, "candidates": [{ "load_token": "split-tax-otter" }] }),
        json!({ "found": true, "mode": "search", "results": [{ "load_token": "split-tax-otter" }] }),
        json!({ "load_token": "split-tax-otter", "kept_paths": 1, "unknown_paths": [] }),
    ];
    for answer in answers {
        project.write("answer.json", answer.to_string());
        assert_has(
            &project.jkz(&["import", "answer.json"]).exits(2),
            &["no whole handoff", "store.sqlite"],
        );
    }
    assert_eq!(tokens(&project), [token]);
}

/// A store with two handoffs of `project` and one of another. With the connection open, a log is not yet merged.
fn store(project: &Project, journal: &str) -> (PathBuf, Connection) {
    let dir = project.home.join(".session-watcher");
    std::fs::create_dir_all(&dir).unwrap();
    let store = Connection::open(dir.join("store.sqlite")).unwrap();
    store.pragma_update(None, "journal_mode", journal).unwrap();
    let table = "CREATE TABLE handoff (handoff_id INTEGER PRIMARY KEY, session_id, segment, load_token UNIQUE,
        created_at, paths_to_keep, summary, next_task, project_id, delivered_at)";
    store.execute_batch(table).unwrap();
    let here = project.dir.to_str().unwrap();
    let rows = [
        ("one", "open-shop-wren", here),
        ("two", "split-tax-otter", here),
        ("far", "mend-roof-lynx", "/srv/barn"),
    ];
    for (minutes, (session, token, dir)) in (0..).zip(rows) {
        let insert = "INSERT INTO handoff VALUES (NULL, ?, 0, ?, ?, '[{\"path\": \"cart.py\"}]', ?, NULL, ?, NULL)";
        store
            .execute(
                insert,
                params![
                    session,
                    token,
                    MILLIS + minutes * 60_000,
                    format!("Work of {session}"),
                    dir
                ],
            )
            .unwrap();
    }
    (dir, store)
}

fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = std::fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    files
        .map(|file| (file.clone(), std::fs::read(file).unwrap()))
        .collect()
}

#[test]
fn a_store_gives_this_projects_handoffs_and_is_left_as_it_was() {
    for (journal, in_use) in [("delete", false), ("wal", false), ("wal", true)] {
        let project = Project::new();
        let (dir, connection) = store(&project, journal);
        let _held = in_use.then_some(connection);
        assert_eq!(dir.join("store.sqlite-wal").exists(), in_use);
        let (before, file) = (contents(&dir), dir.join("store.sqlite"));

        let said = project.jkz(&["import", file.to_str().unwrap()]).exits(0);
        assert_has(
            &said,
            &[
                "2 new items",
                "1 handoff of other projects",
                "/srv/barn",
                "--all",
            ],
        );
        assert_eq!(tokens(&project), ["split-tax-otter", "open-shop-wren"]);
        let first = snapshot(&project, "open-shop-wren");
        assert_eq!(
            [
                &first["saved_at"],
                &first["summary"],
                &first["kept"][0]["path"]
            ],
            [PRINTED, "Work of one", "cart.py"]
        );
        assert_has(
            &project.jkz(&["import", dir.to_str().unwrap()]).ok(),
            &["0 new items"],
        );
        assert_has(
            &project
                .jkz(&["import", "--all", dir.to_str().unwrap()])
                .ok(),
            &["1 new item", "mend-roof-lynx"],
        );
        assert!(contents(&dir) == before, "the store's folder has changed");
    }
}

#[test]
fn a_later_store_gives_lineage_and_turns() {
    let project = Project::new();
    let (dir, store) = store(&project, "wal");
    let later = format!("CREATE TABLE handoff_load (handoff_id, session_id, loaded_at, claim_result);
         INSERT INTO handoff_load VALUES (1, 'two', {MILLIS} + 1000, 'primary');
         CREATE TABLE turn_note (source_session_id, anchor_uuid, u_text, u_original_chars, note, source_timestamp);
         INSERT INTO turn_note VALUES ('one', 'a', 'Open the shop', 13, 'It is open', {MILLIS} - 1000),
            ('one', 'b', 'Asked afterwards', 16, '', {MILLIS} + 500), ('two', 'c', 'Which rate?', 11, 'The low one', {MILLIS} + 2000);");
    store.execute_batch(&later).unwrap();
    project.jkz(&["import", dir.to_str().unwrap()]).ok();
    let turns = project.json(&["turns", "split-tax-otter"])["turns"].take();
    assert_eq!(column(&turns, "address"), ["S1:1", "S2:1"]);
    assert_eq!(column(&turns, "prompt"), ["Open the shop", "Which rate?"]);
    assert_eq!(column(&turns, "answer"), ["It is open", "The low one"]);
}

#[test]
fn a_damaged_or_foreign_database_is_named() {
    let project = Project::new();
    let (dir, _) = store(&project, "delete");
    project.write(
        "cut.sqlite",
        &std::fs::read(dir.join("store.sqlite")).unwrap()[..200],
    );
    Connection::open(project.dir.join("other.sqlite"))
        .unwrap()
        .execute_batch("CREATE TABLE orders (id)")
        .unwrap();
    for file in ["cut.sqlite", "other.sqlite"] {
        assert_has(
            &project.jkz(&["import", file]).exits(2),
            &[file, "not a Session Watcher store, or it is damaged"],
        );
    }
}
