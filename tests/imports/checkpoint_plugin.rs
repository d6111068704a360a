//! The checkpoint plugin's folders and exports.

use super::*;

const DIR: &str = ".claude/checkpoints";
const ID: &str = "ckpt-20250514-113000-0a1b2c3d";

fn metadata(id: &str, name: &str) -> Value {
    json!({ "id": id, "name": name, "summary": "Before the new ranking", "timestamp": WRITTEN, "auto_generated": false })
}

fn context(git: Value) -> Value {
    json!({ "working_directory": "/srv/shop", "context_notes": "The index is fresh", "git": git })
}

fn folder(project: &Project, id: &str, name: &str, git: Value) {
    project.write(
        format!("{DIR}/{id}/metadata.json"),
        metadata(id, name).to_string(),
    );
    project.write(format!("{DIR}/{id}/context.json"), context(git).to_string());
    project.write(
        format!("{DIR}/{id}/state.json"),
        r#"{"message_estimate": "?", "notes": "Filler"}"#,
    );
}

fn listed(project: &Project) -> Value {
    project.json(&["checkpoints"])["checkpoints"].take()
}

fn sorted(mut words: Vec<String>) -> Vec<String> {
    words.sort();
    words
}

#[test]
fn checkpoints_finds_them_and_reads_each_value() {
    let project = Project::new();
    let files = [
        " M cart.py",
        "R  old.py -> new.py",
        "?? \"caf\\303\\251 menu.txt\"",
    ];
    let git = json!({ "sha": "4b".repeat(20), "branch": "search", "uncommitted_count": 25, "uncommitted_files": files });
    folder(&project, ID, "before ranking", git);
    let fork = json!({ "forked_session": "fork-77aa01c2", "fork_checkpoint": format!("\u{1b}[32mReady\u{1b}[0m\n{ID}") });
    project.write(
        format!("{DIR}/index.json"),
        json!({ "checkpoints": [metadata(ID, "before ranking")], "forks": [fork] }).to_string(),
    );
    assert_has(
        &project.jkz(&["checkpoints"]).ok(),
        &[ID, "before ranking", "no file contents"],
    );
    let found = &listed(&project)[0];
    assert_eq!(
        [&found["created_at"], &found["summary"], &found["directory"]],
        [PRINTED, "Before the new ranking", "/srv/shop"]
    );
    assert_eq!(
        found["notes"],
        "The index is fresh; forked as fork-77aa01c2"
    );
    assert_eq!(
        column(&found["git"]["uncommitted"], "path"),
        ["cart.py", "new.py", "café menu.txt"]
    );
    assert_eq!(
        column(&found["git"]["uncommitted"], "status"),
        [" M", "R ", "??"]
    );
    assert_eq!(
        (&found["git"]["more"], &found["git"]["commit"]),
        (&json!(22), &json!("4b".repeat(20)))
    );
}

#[test]
fn code_is_refused_and_branch_works() {
    let project = Project::new();
    let commit = project.git(&["rev-parse", "HEAD"]);
    folder(
        &project,
        ID,
        "before-ranking",
        json!({ "sha": commit, "branch": "main" }),
    );
    project.write("cart.py", "committed later\n");
    project.commit_all("Later");
    project.write("cart.py", "not committed\n");

    assert_has(
        &project.jkz(&["restore", "before-ranking"]).ok(),
        &["The index is fresh", "not trusted", "--branch"],
    );
    let refused = project.jkz(&["restore", "before-ranking", "--code"]);
    assert_has(&refused.exits(1), &["holds no file contents", "--branch"]);
    assert_has(
        &project.jkz(&["restore", "before-ranking", "--diff"]).ok(),
        &["+not committed"],
    );
    let branched = project.json(&["restore", "before-ranking", "--branch"]);
    assert_eq!(branched["branch"], "restore/before-ranking");
    assert_eq!(
        project.git(&["rev-parse", "restore/before-ranking"]),
        commit
    );
    assert_eq!(
        project.read(format!("{}/cart.py", text(&branched["path"]))),
        CART
    );
    assert_eq!(project.read("cart.py"), "not committed\n");
}

#[test]
fn one_with_no_usable_commit_is_context_only() {
    let project = Project::new();
    let states = [
        json!({}),
        json!({ "sha": "HEAD\nunknown", "branch": "" }),
        json!({ "sha": "--orphan" }),
        json!({ "sha": "4b".repeat(20) }),
    ];
    for (number, git) in states.into_iter().enumerate() {
        let id = format!("ckpt-{number}");
        folder(&project, &id, "same name", git);
        assert_has(
            &project.jkz(&["restore", &id]).ok(),
            &["The index is fresh"],
        );
        assert_has(
            &project.jkz(&["restore", &id, "--branch"]).exits(1),
            &["no commit"],
        );
    }
    assert_eq!(column(&listed(&project), "name"), ["same name"; 4]);
    assert_eq!(
        project.git(&["branch", "--format=%(refname:short)"]),
        "main"
    );
}

#[test]
fn folders_and_index_are_joined_whichever_is_damaged() {
    let project = Project::new();
    folder(&project, "ckpt-a", "only a folder", json!({}));
    folder(&project, "ckpt-b", "broken context", json!({}));
    project.write(format!("{DIR}/ckpt-b/context.json"), "{\"git\":");
    project.write(format!("{DIR}/ckpt-failed/metadata.json"), "");
    project.write(format!("{DIR}/index.json"), "{\"checkpoints\": [");
    let said = project.jkz(&["checkpoints"]).exits(0);
    assert_has(
        &said,
        &[
            "index.json was passed over",
            "ckpt-b/context.json was passed over",
        ],
    );
    assert_has(
        &said,
        &["ckpt-failed/metadata.json was passed over: it is empty"],
    );
    project.write(
        format!("{DIR}/index.json"),
        json!({ "checkpoints": [metadata("ckpt-c", "only listed")] }).to_string(),
    );
    assert_eq!(
        sorted(column(&listed(&project), "name")),
        ["broken context", "only a folder", "only listed"]
    );
}

#[test]
fn without_a_timestamp_the_id_gives_the_local_time() {
    let mut project = Project::new();
    project.env.insert("TZ".into(), "AAA-2".into());
    project.write(format!("{DIR}/{ID}/metadata.json"), r#"{"name": "bare"}"#);
    let found = &listed(&project)[0];
    assert_eq!([&found["id"], &found["created_at"]], [ID, PRINTED]);
}

#[test]
fn every_way_in_gives_the_same_checkpoint_and_a_forgotten_one_stays_away() {
    let project = Project::new();
    let export = json!({ "metadata": metadata(ID, "before-ranking"), "context": context(json!({})), "state": {} });
    project.write(
        "checkpoint-export.json",
        format!("\u{feff}{export:#}").replace('\n', "\r\n"),
    );
    assert_has(
        &project.jkz(&["import", "checkpoint-export.json"]).ok(),
        &["1 new item", ID],
    );
    folder(&project, ID, "before-ranking", json!({}));
    project.write(format!("{DIR}/index.json"), "{}");
    for below in [
        "",
        "/index.json",
        &format!("/{ID}"),
        &format!("/{ID}/metadata.json"),
    ] {
        assert_has(
            &project.jkz(&["import", &format!("{DIR}{below}")]).ok(),
            &["0 new items", ID],
        );
    }
    assert_eq!(column(&listed(&project), "id"), [ID]);
    project.jkz(&["forget", "before-ranking"]).ok();
    assert_eq!(listed(&project), json!([]));
    assert_has(&project.jkz(&["import", DIR]).ok(), &["1 new item"]);
}

#[test]
fn an_empty_or_stale_index_and_an_empty_record_are_named() {
    let project = Project::new();
    project.write(
        ".claude/checkpoints/one/metadata.json",
        r#"{"id": "one", "name": "first"}"#,
    );
    project.write(".claude/checkpoints/one/context.json", "\u{feff}");
    for (index, said) in [
        ("", "index.json was passed over: it is empty"),
        (r#"{"checkpoints": []}"#, "index.json is stale"),
        ("{}", "no list"),
    ] {
        project.write(".claude/checkpoints/index.json", index);
        assert_has(
            &project.jkz(&["import", "."]).exits(0),
            &[said, "context.json was passed over", "first"],
        );
    }
}
