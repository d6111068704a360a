//! What holds for every format: encodings, dates, damage, repeats and forgetting.

use super::*;

const CACHE: &str = ".claude/session-cache.json";

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    "\u{feff}"
        .encode_utf16()
        .chain(text.encode_utf16())
        .flat_map(unit)
        .collect()
}

/// The ways in which editors and models write `json`, which must end in "\n}" and have only Latin-1 letters.
fn spellings(json: &str) -> Vec<Vec<u8>> {
    let texts = [
        format!("\u{feff}{json}"),
        json.replace('\n', "\r\n"),
        json.replace('\n', "\r"),
        format!("```json\n{json}\n```\n"),
        format!(
            "// saved by hand\n{}",
            json.replace("\n}", ", /* more later */\n} // end")
        ),
    ];
    let encoded = [
        utf16(json, u16::to_le_bytes),
        utf16(json, u16::to_be_bytes),
        json.chars().map(|c| c as u8).collect(),
    ];
    texts
        .into_iter()
        .map(String::into_bytes)
        .chain(encoded)
        .collect()
}

#[test]
fn however_a_file_was_saved_it_is_the_same_import() {
    let project = Project::new();
    let json = format!(
        "{:#}",
        json!({ "timestamp": WRITTEN, "notes": "Café: see http://wiki/a, }", "pending": ["Crème"] })
    );
    let plain = import(&project, "save.json", &json);
    assert_eq!(
        [&plain["note"], &plain["tasks"][0]["content"]],
        ["Café: see http://wiki/a, }", "Crème"]
    );
    for bytes in spellings(&json) {
        assert_eq!(import(&project, "save.json", bytes), plain);
    }
    assert_eq!(
        import(&project, "save.json", "{\"notes\": \"One\r\nTwo\"}")["note"],
        "One\nTwo"
    );
}

#[test]
fn however_a_body_was_saved_it_is_the_same_save() {
    let project = Project::new();
    let body = json!({ "summary": "Café", "paths_to_keep": [{ "path": "cart.py", "lines": [[1.0, "2"]] }] });
    for (number, bytes) in spellings(&format!("{body:#}")).into_iter().enumerate() {
        let saved = project.jkz_with(
            &[
                "--json",
                "--session",
                &format!("chat-{number}"),
                "save",
                "--input",
                "-",
            ],
            &bytes,
        );
        saved.ok();
        let save = snapshot(&project, &text(&saved.json()["token"]));
        assert_eq!(
            (&save["summary"], &save["paths_to_keep"][0]["lines"]),
            (&json!("Café"), &json!([[1, 2]]))
        );
    }
}

#[test]
fn a_time_with_no_zone_is_local() {
    let mut project = Project::new();
    project.env.insert("TZ".into(), "AAA-2".into());
    let times = [
        json!("2025-05-14 11:30"),
        json!("May 14, 2025 11:30 AM"),
        json!("14.05.2025 11:30:00"),
        json!("5/14/25 11:30"),
        json!("Wed, 14 May 2025 05:30:00 -0400"),
        json!("2025-05-14 09:30 UTC"),
        json!(1_747_215_000),
        json!(1_747_215_000_000_i64),
    ];
    for time in times {
        let save = json!({ "timestamp": time, "notes": time.to_string() });
        assert_eq!(
            import(&project, "save.json", save.to_string())["saved_at"],
            PRINTED,
            "{time}"
        );
    }
}

#[test]
fn a_doubtful_time_is_named() {
    let project = Project::new();
    for (time, why) in [
        ("03/04/2025", "day or month first"),
        ("after lunch", "not a date"),
        ("2025-05-14 15:00 IST", "zone"),
    ] {
        let (_, warnings) = import_warned(
            &project,
            "save.json",
            json!({ "timestamp": time, "notes": time }).to_string(),
        );
        assert_has(&warnings, &["save.json", time, why]);
    }
}

#[test]
fn a_damaged_file_is_named_with_the_cause() {
    let project = Project::new();
    let damaged = [
        (String::new(), "is empty"),
        ("{\n\"notes\": \"cut sh".into(), "line 2"),
        (r#"{"name": "a package"}"#.into(), "no save or checkpoint"),
        ("[".repeat(100), "limit of 64"),
        (" ".repeat((16 << 20) + 1), "limit of 16 MiB"),
        (r#"{"jkz_export": 2}"#.into(), "newer jkz"),
        (r#"{"jkz_export": 1, "git": 7}"#.into(), "damaged export"),
    ];
    for (content, why) in damaged {
        project.write("bad.json", content);
        assert_has(
            &project.jkz(&["import", "bad.json"]).exits(2),
            &["bad.json", why],
        );
    }
    assert_has(
        &project.jkz(&["import", "absent.json"]).exits(2),
        &["absent.json"],
    );
    assert_has(
        &project.jkz(&["import", "."]).exits(1),
        &["nothing to import"],
    );
    assert!(tokens(&project).is_empty());
}

#[test]
fn the_rest_is_read_past_what_is_damaged() {
    let project = Project::new();
    project.write("state/session-snapshots/a.json", "<<<<<<< HEAD\n");
    project.write(
        "state/session-snapshots/c.json",
        r#"{"next_steps": ["Page the results"]}"#,
    );
    project.sh("mkfifo state/session-snapshots/b.json");
    for command in [&["import", "."][..], &["load"], &["snapshots"]] {
        assert_has(
            &project.jkz(command).exits(0),
            &[
                "a.json was passed over",
                "b.json was passed over",
                "Page the results",
            ],
        );
    }
    let (save, warnings) =
        import_warned(&project, "list.json", r#"[7, {"notes": "The sound one"}]"#);
    assert_eq!(save["note"], "The sound one");
    assert_has(&warnings, &["list.json", "number 1"]);
}

#[test]
fn importing_again_adds_nothing_until_the_content_changes() {
    let project = Project::new();
    let undated = r#"{"notes": "Ties come out in any order"}"#;
    let token = text(&import(&project, CACHE, undated)["token"]);
    project.write("copy.json", undated);
    project.sh(&format!(
        "touch -t 202001010000 {CACHE} && ln -s shop ../link"
    ));
    project.kill_coordinator();
    for path in [CACHE, "copy.json", ".", ".claude", "../link"] {
        assert_has(
            &project.jkz(&["import", path]).ok(),
            &["0 new items", &token],
        );
    }
    assert_eq!(tokens(&project), [token]);
    project.write(CACHE, r#"{"notes": "Ties are settled"}"#);
    assert_eq!(tokens(&project).len(), 2);
}

#[test]
fn a_forgotten_import_stays_away_until_it_is_asked_for() {
    let project = Project::new();
    project.write(CACHE, r#"{"notes": "Ties come out in any order"}"#);
    project.jkz(&["forget", &tokens(&project)[0]]).ok();
    project.kill_coordinator();
    assert_has(
        &project.jkz(&["load"]).exits(1),
        &["There is no handoff to load"],
    );
    assert!(tokens(&project).is_empty());
    assert_has(&project.jkz(&["import", CACHE]).ok(), &["1 new item"]);
    assert_eq!(tokens(&project).len(), 1);
}
