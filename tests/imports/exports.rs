//! Exports: files that are committed, and found in a clone.

use super::*;

const FILE: &str = "state/session-snapshots/ana-id.json";

/// A chat's exported save, with a kept symbol, a command and a cron.
fn exported(project: &Project) -> String {
    let ana = project.chat("ana");
    ana.edit("cart.py", "return 2", "return 3");
    ana.bash(&format!("ls {}/cart.py", project.dir.display()));
    ana.cron("c1", "0 9 * * *", "Check the rates");
    let token = ana.save(json!({
        "summary": "Raise the tax", "decisions": [{ "what": "One rate", "why": "Simpler" }], "mood": "Calm",
        "tasks": [{ "content": "Tell the till", "status": "in_progress" }],
        "paths_to_keep": [{ "path": project.dir.join("cart.py"), "symbols": ["tax"] }],
    }));
    assert_eq!(ana.json(&["export"])["path"], FILE);
    token
}

#[test]
fn an_export_is_stable_and_adds_nothing_where_it_was_made() {
    let project = Project::new();
    let token = exported(&project);
    let first = project.read(FILE);
    assert_lacks(&first, &[project.root.to_str().unwrap(), "ls cart.py"]);
    assert_has(&first, &["\"jkz_export\": 1", "\"path\": \"cart.py\""]);
    assert_eq!(
        first,
        format!("{:#}\n", serde_json::from_str::<Value>(&first).unwrap()),
        "sorted, one value a line"
    );
    project.kill_coordinator();
    project.shift_clock(3600);
    project.jkz(&["export", &token]).ok();
    assert_eq!(project.read(FILE), first);
    assert_has(
        &project.jkz(&["import", FILE]).ok(),
        &["0 new items", &token],
    );
    assert_eq!(
        project.git(&["status", "--short", "-uall"]),
        format!(" M cart.py\n?? {FILE}")
    );
}

#[test]
fn only_whole_paths_are_shortened() {
    let project = Project::new();
    let (dir, home) = (project.dir.display(), project.home.display());
    let summary = format!(
        "{dir}/a.py, cd {dir}/ in {dir}. -I{dir}/lib {home}/notes {dir}-old/b.py backup{home}/c"
    );
    let ana = project.chat("ana");
    ana.save(json!({ "summary": summary, "sizes": { format!("{dir}/a.py"): 3 } }));
    ana.jkz(&["export"]).ok();
    let export: Value = serde_json::from_str(&project.read(FILE)).unwrap();
    assert_eq!(
        export["summary"],
        format!("a.py, cd ./ in .. -I./lib ~/notes ../shop-old/b.py backup{home}/c")
    );
    assert_eq!(export["other"], json!({ "sizes": { "a.py": 3 } }));
}

#[test]
fn load_finds_it_in_a_fresh_clone() {
    let project = Project::new();
    let token = exported(&project);
    project.commit_all("Hand over");
    let clone = Project::plain("clone");
    clone.git(&["clone", "-q", project.dir.to_str().unwrap(), "."]);
    clone.write(
        "cart.py",
        format!("import math\n\n\n{}", clone.read("cart.py")),
    );
    let shown = clone.chat("ben").jkz(&["load"]).ok();
    assert_has(
        &shown,
        &[
            &token,
            "not trusted",
            "Raise the tax",
            "Hand over",
            "cart.py lines 8-9",
            "Check the rates",
        ],
    );
    let (there, here) = (snapshot(&project, &token), snapshot(&clone, &token));
    for (field, value) in there.as_object().unwrap() {
        if ![
            "kind",
            "source",
            "worktree",
            "commands",
            "ended",
            "paths_to_keep",
        ]
        .contains(&field.as_str())
        {
            assert_eq!(here[field], *value, "{field}");
        }
    }
}

#[test]
fn an_export_that_another_program_rewrote_is_read() {
    let export = json!({
        "jkz_export": "1", "token": "raise-tax-wren", "chat": "ana", "saved_at": "2025-05-14 09:30", "summary": null,
        "goal": null, "next_steps": "Tell the till", "git": { "more": 2.0 }, "reviewer": "Looks fine",
        "kept": [{ "path": "cart.py", "anchors": [{ "lines": ["5", 6.0] }] }],
    });
    let save = import(&Project::new(), "export.json", export.to_string());
    assert_eq!(
        [&save["token"], &save["chat"], &save["saved_at"]],
        ["raise-tax-wren", "ana", PRINTED]
    );
    assert_eq!(
        [&save["next_steps"][0], &save["other"]["reviewer"]],
        ["Tell the till", "Looks fine"]
    );
    assert_eq!(
        (
            &save["git"]["more"],
            &save["kept"][0]["anchors"][0]["lines"]
        ),
        (&json!(2), &json!([5, 6]))
    );
}

#[test]
fn a_session_id_never_leaves_the_folder() {
    let project = Project::new();
    let absolute = project.root.join("escaped").display().to_string();
    let sessions = [
        "../../escaped",
        "..",
        ".hidden",
        "a/b",
        "a\\b",
        "a b",
        &absolute,
        &"long".repeat(45),
    ];
    for session in sessions {
        let path =
            text(&project.json(&["--session", session, "save", "A note", "--export"])["exported"]);
        let name = path
            .strip_prefix("state/session-snapshots/")
            .unwrap_or_else(|| panic!("{session}: {path}"));
        assert!(
            !name.contains(['/', '\\']) && !name.starts_with('.'),
            "{name}"
        );
    }
    let found = project.sh("find .. -name '*.json' -not -path '*/.git/*'");
    assert!(
        found
            .lines()
            .all(|file| file.starts_with("../shop/state/session-snapshots/")),
        "{found}"
    );
    assert_eq!(found.lines().count(), sessions.len());
}

#[test]
fn it_is_not_written_through_a_link() {
    let project = Project::new();
    let ana = project.chat("ana");
    ana.save(json!({ "summary": "Raise the tax" }));
    project.sh("mkdir ../outside && ln -s ../outside state");
    assert_has(&ana.jkz(&["export"]).exits(3), &["leaves the worktree"]);
    project.sh(&format!(
        "rm state; mkdir -p state/session-snapshots; echo mine > ../outside/f; ln -s ../../../outside/f {FILE}"
    ));
    ana.jkz(&["export"]).ok();
    assert_eq!(project.sh("ls ../outside; cat ../outside/f"), "f\nmine\n");
    assert_has(&project.read(FILE), &["Raise the tax"]);
}

#[test]
fn a_save_of_the_original_jkz_is_not_written_over() {
    let project = Project::new();
    let original = r#"{"next_steps": ["Page the results"]}"#;
    let token = text(&import(&project, FILE, original)["token"]);
    assert_eq!(
        project.json(&["export", &token])["path"],
        "state/session-snapshots/ana-id.jkz.json"
    );
    assert_eq!(project.read(FILE), original);
    assert_eq!(tokens(&project), [token]);
}

#[test]
fn a_forgotten_save_does_not_return_from_its_export() {
    let project = Project::new();
    let token =
        text(&project.json(&["--session", "ana-id", "save", "A note", "--export"])["token"]);
    project.jkz(&["forget", &token]).ok();
    assert!(project.dir.join(FILE).exists());
    assert!(tokens(&project).is_empty());
}
