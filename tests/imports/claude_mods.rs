//! The saves of claude-mods in each version, their Markdown twins, and the saves of the original jkz.

use super::*;

const STATE: &str = ".claude/claude-state.json";
const CACHE: &str = ".claude/session-cache.json";
const TWIN: &str = ".claude/claude-progress.md";
const TASKS: [&str; 3] = [
    "completed: Index the titles",
    "in_progress: Rank by date",
    "pending: Page the results",
];

const FIRST_LAYOUT: &str = "# Session Progress

**Last Updated**: 2025-05-14T09:30:00Z
**Branch**: search

## Completed
- [x] Index the titles

## In Progress
- [ ] Rank by date
  - Notes: Ties come out in any order

## Next Steps
- Page the results

## Context
- Last commit: 4be91d0 \"Add the index\"
- Uncommitted: 3 files
";

const SECOND_LAYOUT: &str = "# Session Progress

**Saved**: 2025-05-14 9:30 AM
**Branch**: search

## Plan Context

**Goal**: Search the catalogue
**Current Step**: Ranking

## Tasks

- [x] Index the titles
- [ ] Rank by date (in progress)
- [ ] Page the results

## Notes

> Ties come out in any order

---
*Restore with: /sync*
";

#[track_caller]
fn assert_is_the_search_save(save: &Value) {
    assert_eq!(tasks(save), TASKS);
    assert_eq!(
        [&save["saved_at"], &save["git"]["branch"]],
        [PRINTED, "search"]
    );
    assert_eq!(
        [&save["note"], &save["kind"]],
        ["Ties come out in any order", "imported"]
    );
    assert_has(&text(&save["source"]), &["claude-mods"]);
}

#[test]
fn version_1_has_its_lists_at_the_top() {
    let save = json!({
        "version": "1.0", "timestamp": WRITTEN,
        "completed": ["Index the titles"], "in_progress": ["Rank by date"], "pending": ["Page the results"],
        "context": {
            "branch": "search", "last_commit": "4be91d0", "last_commit_message": "Add the index",
            "modified_files": ["rank.py", "index.py"], "notes": "Ties come out in any order",
        },
    });
    let save = import(&Project::new(), STATE, save.to_string());
    assert_is_the_search_save(&save);
    assert_eq!(save["git"]["commit"], "4be91d0");
    assert_eq!(
        column(&save["git"]["uncommitted"], "path"),
        ["rank.py", "index.py"]
    );
    assert_eq!(
        save["other"],
        json!({ "last_commit_message": "Add the index" })
    );
}

#[test]
fn version_2_has_todos_and_a_plan_under_either_name() {
    let save = json!({
        "version": "2.0", "timestamp": WRITTEN, "notes": "Ties come out in any order",
        "todos": { "completed": ["Index the titles"], "in_progress": ["Rank by date"], "pending": ["Page the results"] },
        "plan": { "goal": "Search the catalogue", "current_step": "Ranking" },
        "git": { "branch": "search", "uncommitted_count": 3, "uncommitted_files": ["rank.py"] },
    });
    for name in [STATE, CACHE] {
        let project = Project::new();
        project.write(name, save.to_string());
        let save = snapshot(&project, &tokens(&project)[0]);
        assert_is_the_search_save(&save);
        assert_eq!(
            [&save["goal"], &save["other"]["plan"]["current_step"]],
            ["Search the catalogue", "Ranking"]
        );
        assert_eq!(save["git"]["more"], 2);
    }
}

#[test]
fn version_3_names_blockers_by_position_and_load_shows_the_drift() {
    let project = Project::new();
    let save = json!({
        "version": "3.1", "session_id": "mods-chat", "timestamp": now(),
        "tasks": [
            { "subject": "Index the titles", "activeForm": "Indexing", "status": "completed", "blockedBy": [] },
            { "subject": "Rank by date", "description": "Newest first", "status": "in_progress", "blockedBy": [0, 7, -1] },
            { "subject": "Page the results", "status": "pending", "blockedBy": [1.0] },
        ],
        "git": { "branch": "search", "last_commit": project.git(&["rev-parse", "--short", "HEAD"]), "pr_number": 12 },
        "metadata": { "name": "weekly" },
    });
    project.write(CACHE, save.to_string());
    project.commit_all("Work after the save");
    let save = snapshot(&project, &tokens(&project)[0]);
    let ranking = "in_progress: Rank by date (Newest first; after: Index the titles)";
    assert_eq!(
        tasks(&save),
        [
            TASKS[0],
            ranking,
            "pending: Page the results (after: Rank by date)"
        ]
    );
    assert_eq!(save["session"], "mods-chat");
    let shown = project.chat("ana").jkz(&["load"]).ok();
    assert_has(
        &shown,
        &[
            "Work after the save",
            "saved on branch search",
            "pr_number: 12",
            "name: weekly",
        ],
    );
    assert_has(&shown, &["next action: \"Rank by date"]);
}

#[test]
fn both_layouts_of_the_twin_are_found_when_the_json_is_absent() {
    let [first, second] = [FIRST_LAYOUT, SECOND_LAYOUT].map(|layout| {
        let project = Project::new();
        project.write(TWIN, layout);
        let save = snapshot(&project, &tokens(&project)[0]);
        assert_is_the_search_save(&save);
        for respelled in [
            format!("\u{feff}{}", layout.replace('\n', "\r\n")),
            layout.replace(' ', "\u{a0}"),
        ] {
            assert_eq!(import(&project, TWIN, respelled), save);
        }
        save
    });
    assert_eq!(
        (&first["git"]["commit"], &first["git"]["more"]),
        (&json!("4be91d0"), &json!(3))
    );
    assert_has(&first["other"].to_string(), &["Add the index"]);
    assert_eq!(second["goal"], "Search the catalogue");
}

#[test]
fn the_twin_stands_in_for_broken_json_and_only_then() {
    let project = Project::new();
    project.write(TWIN, SECOND_LAYOUT);
    project.write(CACHE, json!({ "notes": "From the JSON" }).to_string());
    assert_eq!(tokens(&project).len(), 1);
    let (save, warnings) = import_warned(&project, CACHE, r#"{"version": "3.0", "tasks": [{"subj"#);
    assert_is_the_search_save(&save);
    assert_has(&warnings, &[CACHE, "not valid JSON"]);
}

#[test]
fn a_twin_in_a_models_own_words_loses_nothing() {
    let twin = "# Session Progress\n**Branch**: search\n## ✅ Completed\n- None\n## Open work\n\
        - [ ] Rank by date (In Progress)\n## Notes\nBranch: ask before merging\n#42 has the same cause\n";
    let save = import(&Project::new(), TWIN, twin);
    assert_eq!(tasks(&save), ["in_progress: Rank by date"]);
    assert_eq!(save["git"]["branch"], "search");
    assert_eq!(
        save["note"],
        "Open work:\nBranch: ask before merging\n#42 has the same cause"
    );
}

#[test]
fn fields_of_another_shape_are_understood() {
    let project = Project::new();
    let read = |save: Value| import(&project, "save.json", save.to_string());
    let save = read(json!({
        "completed": "Index the titles", "in_progress": [{ "content": "Rank by date", "status": "in_progress" }],
        "pending": null, "context": { "notes": ["One", "Two"], "branch": null },
    }));
    assert_eq!(tasks(&save), TASKS[..2]);
    assert_eq!(
        (&save["note"], &save["git"]),
        (&json!("One; Two"), &Value::Null)
    );
    assert_eq!(
        tasks(&read(
            json!({ "todos": [{ "content": "Index the titles", "status": "done" }] })
        )),
        TASKS[..1]
    );

    let git = |git: Value| read(json!({ "notes": git.to_string(), "git": git }))["git"].take();
    let inside = project.dir.join("d.py");
    for files in [
        json!([" M a.py", "R  old.py -> b.py", "?? c.py", inside]),
        json!("a.py, b.py, c.py, d.py"),
    ] {
        let listed = git(json!({ "modified_files": files }));
        assert_eq!(
            column(&listed["uncommitted"], "path"),
            ["a.py", "b.py", "c.py", "d.py"]
        );
    }
    for counted in [
        json!({ "uncommitted_count": 2.0 }),
        json!({ "uncommitted_count": "2" }),
        json!({ "uncommitted_files": 2 }),
    ] {
        let counted = git(counted);
        assert_eq!(
            (&counted["more"], &counted["uncommitted"]),
            (&json!(2), &json!([]))
        );
    }
    for commit in [
        "4BE91D0",
        "4be91d0 - Add the index",
        "added the index (4be91d0)",
    ] {
        assert_eq!(
            git(json!({ "last_commit": commit }))["commit"],
            "4be91d0",
            "{commit}"
        );
    }
}

#[test]
fn a_save_of_the_original_jkz_is_mapped_where_known_and_kept_where_not() {
    let project = Project::new();
    let save = json!({
        "context": {
            "completed": ["Index the titles"], "decisions": [{ "decision": "Stem words", "rationale": "Plurals missed" }],
            "what_worked": "Trigrams", "what_didnt": ["Soundex"], "next_steps": ["Page the results"], "gotchas": ["Ties"],
        },
        "git": { "branch": "search", "recent_commits": ["4be91d0 Add the index", "77aa01c Start"] },
        "pipeline": { "phase": "review" },
        "background_tasks": { "crons": [{ "schedule": "0 * * * *", "prompt": "Rebuild the index" }], "note": "A crawler ran" },
    });
    let path = "state/session-snapshots/first-chat.json";
    project.write(path, save.to_string());
    project.sh(&format!("touch -t 202505140930 {path}"));
    let save = snapshot(&project, &tokens(&project)[0]);
    assert_eq!(
        [&save["session"], &save["saved_at"], &save["git"]["commit"]],
        ["first-chat", PRINTED, "4be91d0"]
    );
    assert_eq!(
        save["decisions"],
        json!([{ "what": "Stem words", "why": "Plurals missed" }])
    );
    let lists = [
        "done",
        "worked",
        "failed",
        "next_steps",
        "gotchas",
        "background",
    ]
    .map(|list| text(&save[list][0]));
    assert_eq!(
        lists,
        [
            "Index the titles",
            "Trigrams",
            "Soundex",
            "Page the results",
            "Ties",
            "A crawler ran"
        ]
    );
    assert_eq!(
        [
            &save["crons"][0]["schedule"],
            &save["other"]["pipeline"]["phase"]
        ],
        ["0 * * * *", "review"]
    );

    let strange = import(
        &project,
        "state/session-snapshots/anonymous.json",
        r#"{"recap": {"mood": "Nearly there"}}"#,
    );
    assert_has(
        &project.jkz(&["load", &text(&strange["token"])]).ok(),
        &["the original jkz", "Nearly there"],
    );
}

#[test]
fn any_other_markdown_is_a_summary() {
    let save = import(
        &Project::new(),
        ".claude/context.md",
        "# Where things are\n\nRanking is half done.\n",
    );
    assert_eq!(
        save["summary"],
        "# Where things are\n\nRanking is half done."
    );
    assert_eq!(save["source"], "a Markdown file, .claude/context.md");
}
