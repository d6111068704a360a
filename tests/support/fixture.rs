//! A project in mid-work as one release left it, packed with what that release showed of it.
//!
//! To pack `work-format-N.tar.gz` and `finishing-format-N.tar.gz` in `tests/fixtures/`, for the format of this build
//! or of `JKZ_TEST_BINARY`:
//!
//! ```sh
//! cargo test -p jkz --test e2e -- --ignored pack_a_fixture
//! ```
//!
//! Never pack the fixture of a released format again.

use super::*;
use std::path::{Path, PathBuf};

pub const SHARED: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\n";
const CHANGED: [&str; 8] = [
    "shared.txt",
    "dos.txt",
    "logo.bin",
    "src/new.py",
    "old.txt",
    "inferred.txt",
    "tool.sh",
    "unended.txt",
];

fn archive(name: &str, format: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("../tests/fixtures/{name}-format-{format}.tar.gz"))
}

/// Unpacks a fixture a minute after it was made, and returns its notes.
fn extract(project: &Project, name: &str, format: u32) -> Value {
    project.sh(&format!(
        "tar -xzf '{}' --no-same-owner -C ..",
        archive(name, &format.to_string()).display()
    ));
    let notes: Value = serde_json::from_str(&project.read("../notes.json")).unwrap();
    project.shift_clock(notes["made_at"].as_i64().unwrap() + 60 - jkz_proto::Time::now().0 / 1000);
    notes
}

/// Packs the project, whose coordinator has ended, with the folders `beside` it.
fn pack(project: &Project, name: &str, mut notes: Value, beside: &str) {
    notes["made_at"] = json!(jkz_proto::Time::now().0 / 1000);
    project.write("../notes.json", format!("{notes:#}"));
    // Without the second copies, whatever a test finds has come from the store.
    project.sh(
        "rm -rf .git/hooks; cd .git/jkz; rm -rf saves checkpoints parked holdings.json address log",
    );
    let archive = archive(name, project.read(".git/jkz/store.format").trim());
    assert!(!archive.exists(), "{} is frozen", archive.display());
    let options = "--owner=0 --group=0 --numeric-owner";
    project.sh(&format!(
        "tar -czf '{}' {options} -C .. shop notes.json {beside}",
        archive.display()
    ));
}

/// Who owns which lines of each changed file, and each chat's diff of them.
pub fn ownership(project: &Project) -> Value {
    let mut shown = json!({});
    for path in CHANGED {
        let chats = project.json(&["who", path])["chats"].clone();
        let share = |chat: &Value| json!([chat["name"], chat["lines"], chat["inferred"]]);
        shown[path] = chats.as_array().unwrap().iter().map(share).collect();
    }
    for session in ["ann-id", "bob-id"] {
        shown[session] = project.json(&["--session", session, "diff"])["diff"].clone();
    }
    shown
}

/// Unpacks a project in mid-work. Returns the [`ownership`] that its release showed.
pub fn unpack(project: &Project, format: u32) -> Value {
    let notes = extract(project, "work", format);
    // An upgrade leaves a project where it is, so its spooled events name the present folder.
    let spool = project
        .read(".git/jkz/spool")
        .replace(&text(&notes["dir"]), project.dir.to_str().unwrap());
    project.write(".git/jkz/spool", spool);
    notes["ownership"].clone()
}

#[test]
#[ignore = "writes a fixture into the repository"]
fn pack_a_fixture_of_work() {
    let project = Project::new();
    project.write("shared.txt", SHARED);
    project.write("dos.txt", "un\r\ndeux\r\ntrois\r\nquatre\r\ncinq\r\n");
    project.write("logo.bin", b"\0\x01logo\n\xff");
    project.write("unended.txt", "é\nmiddle\nlast");
    for path in [
        "old.txt",
        "inferred.txt",
        "tool.sh",
        "lost.txt",
        "stashed.txt",
        "spooled.txt",
    ] {
        project.write(path, "first\nsecond\n");
    }
    project.commit_all("Stock");
    let (ann, bob, cat) = (
        project.chat("ann"),
        project.chat("bob"),
        project.chat("cat"),
    );
    let settle = || project.jkz(&["who", "."]).ok();

    let mut giver = project.chat("giver");
    giver.prompt("Plan the receipts");
    let token = giver.save(json!({ "summary": "Receipts are planned" }));
    giver.crash();
    cat.jkz(&["load", &token]).ok();

    ann.prompt("Rework the stock");
    ann.edit("stashed.txt", "first", "stashed by ann").passed();
    ann.bash("git stash").passed();
    settle();
    ann.jkz(&["checkpoint", "clean"]).ok();

    ann.edit("shared.txt", "two\n", "two by ann\nand a half\n")
        .passed();
    bob.edit("shared.txt", "five\n", "").passed();
    ann.edit("shared.txt", "seven\n", "").passed();
    bob.edit("shared.txt", "ten\n", "ten by bob\n").passed();
    ann.edit("dos.txt", "deux", "deux par ann").passed();
    bob.edit("dos.txt", "cinq", "cinq par bob").passed();
    bob.edit("unended.txt", "last", "last, déjà").passed();
    ann.write("src/new.py", "new = 1\n").passed();
    for (chat, command) in [
        (&ann, r"printf '\0\2new logo' > logo.bin"),
        (&bob, "rm old.txt"),
        (&bob, "sed -i 's/second/inferred/' inferred.txt"),
        (&ann, "chmod +x tool.sh"),
    ] {
        chat.bash(command).passed();
        settle();
    }
    ann.jkz(&["checkpoint", "busy"]).ok();
    ann.jkz(&["claim", "issue", "42"]).ok();
    ann.jkz(&["claim", "path", "docs/**"]).ok();
    ann.jkz(&["claim", "number", "migrations"]).ok();
    ann.cron("c1", "0 3 1 1 *", "Check the CI run");

    // No checkpoint holds this text, so only the record can bring it back.
    ann.edit("lost.txt", "second", "lost by ann").passed();
    settle();
    project.git(&["checkout", "-q", "lost.txt"]);
    settle();
    bob.jkz(&["share", "The staging database is down"]).ok();
    bob.jkz(&["share", "Leave the logo to me", "--to", "ann"])
        .ok();
    let ownership = ownership(&project);

    project.stop_coordinator();
    let frozen = project.freeze_coordinator();
    let spool = |event: &str, fields: Value| {
        let mut hook = project.command(&project.binary);
        hook.arg("hook")
            .env("CLAUDE_PID", cat.process.id().to_string())
            .env("JKZ_HOOK_DEADLINE_MS", "1000");
        Output::of(&mut hook, &cat.payload(event, fields)).ok();
    };
    spool(
        "UserPromptSubmit",
        json!({ "prompt": "Said while nobody listened" }),
    );
    project.write("spooled.txt", "first\nspooled by cat\n");
    let input = json!({ "file_path": project.dir.join("spooled.txt"), "old_string": "second", "new_string": "spooled by cat" });
    let response = json!({ "originalFile": "first\nsecond\n" });
    spool(
        "PostToolUse",
        json!({ "tool_name": "Edit", "tool_input": input, "tool_response": response }),
    );
    signal(frozen, libc::SIGKILL);
    wait_until("the coordinator is dead", || !is_alive(frozen));
    assert_has(
        &project.read(".git/jkz/spool"),
        &["Said while nobody listened", "spooled.txt"],
    );

    pack(
        &project,
        "work",
        json!({ "dir": project.dir, "ownership": ownership }),
        "",
    );
}

/// Whose the lines are, why they are there, and which checkpoints exist.
pub fn history(project: &Project) -> Value {
    let owner = |chat: &Value| json!([chat["name"], chat["path"], chat["lines"], chat["sent_to"]]);
    let owners: Value = project.json(&["who", "."])["chats"]
        .as_array()
        .unwrap()
        .iter()
        .map(owner)
        .collect();
    let mut shown = json!({ "owners": owners });
    for place in ["cart.py:2", "cart.py:6", "rates.py:1"] {
        let why = project.json(&["why", place]);
        let chat = &why["chats"][0];
        shown[place] = json!([
            chat["name"],
            chat["request"],
            chat["decisions"],
            why["commit"],
            why["committed_by"]
        ]);
    }
    shown["checkpoints"] = json!(column(&project.json(&["checkpoints"])["checkpoints"], "id"));
    shown
}

/// Unpacks a project whose chats were finishing their work. Returns the [`history`] that its release showed.
pub fn unpack_finishing(project: &Project, format: u32) -> Value {
    extract(project, "finishing", format)["history"].clone()
}

#[test]
#[ignore = "writes a fixture into the repository"]
fn pack_a_fixture_of_finishing() {
    let project = Project::new();
    for path in ["lost.txt", "discarded.txt", "restored.txt"] {
        project.write(path, "first\nsecond\n");
    }
    project.commit_all("Stock");
    project.other_clone();
    let ann = project.chat_for("ann", "Make the total ten");
    let bob = project.chat_for("bob", "Raise the tax");
    let cat = project.chat_for("cat", "Add the rates");
    let dan = project.chat_for("dan", "Try a new wording");

    cat.write("rates.py", "vat = 21\n").passed();
    cat.jkz(&["commit", "-m", "Add the rates"]).ok();
    cat.write("parked.txt", "parked by cat\n").passed();
    cat.jkz(&["park"]).ok();
    ann.edit("cart.py", "return 1", "return 10").passed();
    ann.save(json!({ "decisions": [{ "what": "Ten, flat", "why": "the shop asked" }] }));
    ann.jkz(&["commit", "-m", "Ten", "--branch", "ten"]).ok();
    bob.edit("discarded.txt", "second", "discarded by bob")
        .passed();
    bob.jkz(&["discard"]).ok();
    bob.edit("cart.py", "return 2", "return 20").passed();

    dan.jkz(&["checkpoint", "calm"]).ok();
    dan.edit("restored.txt", "second", "restored away by dan")
        .passed();
    dan.jkz(&["restore", "calm", "--code"]).ok();

    ann.edit("lost.txt", "second", "lost by ann").passed();
    project.jkz(&["who", "."]).ok();
    project.git(&["checkout", "-q", "lost.txt"]);
    project.upstream("echo up >> README.md");
    project.jkz(&["pull"]).ok();

    let history = history(&project);
    project.stop_coordinator();
    project.sh("rm -rf ../origin.git/hooks");
    pack(
        &project,
        "finishing",
        json!({ "history": history }),
        "origin.git",
    );
}
