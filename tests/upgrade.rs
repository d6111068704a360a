//! Opening what an earlier release left in mid-work. `support/fixture.rs` tells what the fixtures hold.

use crate::awareness::owners;
use crate::support::*;

/// The spool holds no file contents, so the lines of a spooled edit are inferred.
const SPOOLED_OWNER: &str = "cat 2-2?";

/// The project that 0.1.0 left, and the owners that it showed.
fn left_by_the_first_release() -> (Project, Value) {
    let project = Project::plain("shop");
    let shown = fixture::unpack(&project, 1);
    (project, shown)
}

fn resume<'a>(project: &'a Project, name: &str) -> Chat<'a> {
    let mut chat = Chat::unstarted(project, name, &project.dir);
    chat.banner = chat.start("resume");
    chat
}

#[track_caller]
fn assert_same_owners(project: &Project, shown: &Value) {
    let now = fixture::ownership(project);
    for (subject, before) in shown.as_object().unwrap() {
        assert_eq!(&now[subject], before, "{subject}");
    }
}

#[track_caller]
fn assert_loss_comes_back(project: &Project) {
    assert_eq!(project.read("lost.txt"), "first\nsecond\n");
    resume(project, "ann").jkz(&["recover"]).ok();
    assert_eq!(project.read("lost.txt"), "first\nlost by ann\n");
    assert_eq!(owners(project, "lost.txt"), ["ann 2-2"]);
}

#[track_caller]
fn assert_whole(project: &Project, shown: &Value) {
    assert_same_owners(project, shown);
    assert_eq!(owners(project, "spooled.txt"), [SPOOLED_OWNER]);
    assert_loss_comes_back(project);
    assert_has(&project.jkz(&["checkpoints"]).ok(), &["clean", "busy"]);
    let (is_sound, detail) = project.diagnosis("store");
    assert!(is_sound, "{detail}");
    assert_lacks(&project.read(".git/jkz/log"), &["cannot read"]);
}

#[test]
fn the_first_releases_work_opens_with_the_same_owners_and_no_unreadable_row() {
    let (project, shown) = left_by_the_first_release();
    assert_whole(&project, &shown);
    assert_eq!(project.read(".git/jkz/store.format"), "3");
}

#[test]
fn a_store_of_the_second_format_opens_whole() {
    let project = Project::plain("shop");
    let shown = fixture::unpack(&project, 2);
    assert_whole(&project, &shown);
}

#[test]
fn the_second_releases_owners_losses_checkpoints_reasons_and_branches_are_all_there() {
    let project = Project::plain("shop");
    let shown = fixture::unpack_finishing(&project, 2);
    assert_eq!(fixture::history(&project), shown);

    let (ann, bob) = (resume(&project, "ann"), resume(&project, "bob"));
    bob.jkz(&["recover", "discarded.txt"]).ok();
    assert_eq!(project.read("discarded.txt"), "first\ndiscarded by bob\n");
    // A later commit adds to the branch only what it lacks.
    ann.edit("cart.py", "return 10", "return 100").passed();
    ann.jkz(&["commit", "-m", "More", "--branch", "ten"]).ok();
    assert_eq!(
        project.at("ten", "cart.py"),
        CART.replace("return 1", "return 100")
    );
    ann.jkz(&["recover"]).ok();
    assert_eq!(project.read("lost.txt"), "first\nlost by ann\n");
    project.jkz(&["restore", "calm", "--code", "--force"]).ok();
    assert_eq!(project.read("lost.txt"), "first\nsecond\n");
    assert_lacks(&project.read(".git/jkz/log"), &["cannot read"]);
}

#[test]
fn stores_of_the_third_format_open_whole_with_their_log_and_parked_work() {
    let project = Project::plain("shop");
    let shown = fixture::unpack(&project, 3);
    assert_whole(&project, &shown);

    let project = Project::plain("shop");
    let shown = fixture::unpack_finishing(&project, 3);
    assert_eq!(fixture::history(&project), shown);
    resume(&project, "bob").jkz(&["undo"]).ok();
    assert_eq!(project.read("discarded.txt"), "first\ndiscarded by bob\n");
    resume(&project, "cat").jkz(&["unpark"]).ok();
    assert_eq!(project.read("parked.txt"), "parked by cat\n");
}

#[test]
fn what_the_second_release_did_is_in_the_log_and_can_be_undone() {
    let project = Project::plain("shop");
    fixture::unpack_finishing(&project, 2);
    let entries = project.operations(&[]);
    assert_eq!(column(&entries, "kind"), ["discard", "restore", "pull"]);

    resume(&project, "bob").jkz(&["undo"]).ok();
    assert_eq!(project.read("discarded.txt"), "first\ndiscarded by bob\n");
    assert_eq!(project.owner_names("discarded.txt"), ["bob"]);
    resume(&project, "dan").jkz(&["undo"]).ok();
    assert_eq!(
        project.read("restored.txt"),
        "first\nrestored away by dan\n"
    );
    project.jkz(&["undo"]).ok();
    assert_eq!(project.read("README.md"), "shop\n");
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "Add the rates");
    assert_eq!(project.git(&["diff", "--cached", "--name-only"]), "");
}

#[test]
fn migrated_lines_and_stashes_are_guarded() {
    let (project, _) = left_by_the_first_release();
    let (ann, bob) = (resume(&project, "ann"), resume(&project, "bob"));
    assert_has(
        bob.edit("shared.txt", "and a half", "x").refused(),
        &["ann"],
    );
    assert_has(
        ann.edit("shared.txt", "ten by bob", "x").refused(),
        &["bob"],
    );
    assert_has(bob.edit("dos.txt", "deux par ann", "x").refused(), &["ann"]);
    assert_has(ann.edit("unended.txt", "déjà", "x").refused(), &["bob"]);
    assert_has(
        ann.edit("inferred.txt", "inferred", "x").refused(),
        &["bob"],
    );
    assert_has(bob.write("src/new.py", "x\n").refused(), &["ann"]);
    assert_has(bob.propose("git checkout -- logo.bin").refused(), &["ann"]);
    assert_has(ann.propose("git checkout -- old.txt").refused(), &["bob"]);
    assert_has(
        bob.propose("git stash pop").refused(),
        &["ann", "stashed.txt"],
    );
    bob.edit("shared.txt", "ten by bob", "ten again").passed();
    ann.bash("git stash pop").passed();
    assert_eq!(owners(&project, "stashed.txt"), ["ann 1-1"]);
}

#[test]
fn a_chat_commits_only_its_own_migrated_lines() {
    let (project, _) = left_by_the_first_release();
    let (_ann, bob) = (resume(&project, "ann"), resume(&project, "bob"));
    bob.jkz(&["commit", "-m", "Bob's part"]).ok();
    let expected = fixture::SHARED
        .replace("five\n", "")
        .replace("ten", "ten by bob");
    assert_eq!(project.sh("git show HEAD:shared.txt"), expected);
    assert_eq!(
        project.sh("git show HEAD:dos.txt"),
        "un\r\ndeux\r\ntrois\r\nquatre\r\ncinq par bob\r\n"
    );
    assert_eq!(owners(&project, "dos.txt"), ["ann 2-2"]);
}

#[test]
fn a_loss_comes_back_after_git_has_collected_the_old_blobs() {
    let (project, shown) = left_by_the_first_release();
    let blob = project.sh(r"printf 'first\nlost by ann\n' | git hash-object --stdin");
    let has_blob = || {
        project
            .git(&["cat-file", "--batch-all-objects", "--batch-check"])
            .contains(blob.trim())
    };
    assert!(has_blob());
    project.coordinator();
    assert_eq!(project.git(&["for-each-ref", "refs/jkz/"]), "");
    wait_until("the old ref is gone", || {
        project.git(&["for-each-ref", "refs/jkz+edits"]).is_empty()
    });
    project.git(&["gc", "-q", "--prune=now"]);
    assert!(!has_blob());
    project.kill_coordinator();
    assert_whole(&project, &shown);
}

#[test]
fn migrated_checkpoints_are_restored() {
    let (project, _) = left_by_the_first_release();
    let files = "cat shared.txt dos.txt logo.bin src/new.py; test -x tool.sh; test ! -e old.txt";
    let (busy, ann) = (project.sh(files), resume(&project, "ann"));
    ann.jkz(&["restore", "clean", "--code", "--force"]).ok();
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    ann.jkz(&["restore", "busy", "--code", "--force"]).ok();
    assert_eq!(project.sh(files), busy);
}

#[test]
fn a_restore_leaves_alone_what_a_neighbour_edited_before_the_upgrade() {
    let (project, _) = left_by_the_first_release();
    let (ann, _bob) = (resume(&project, "ann"), resume(&project, "bob"));
    let restored = ann.json(&["restore", "clean", "--code"]);
    assert_has(
        &restored["skipped"].to_string(),
        &["shared.txt", "unended.txt"],
    );
    assert_has(&project.read("shared.txt"), &["ten by bob"]);
    assert!(!project.dir.join("src/new.py").exists());
}

#[test]
fn claims_crons_notes_and_notices_are_carried_over() {
    let (project, _) = left_by_the_first_release();
    assert_eq!(
        column(&project.json(&["crons"])["crons"], "prompt"),
        ["Check the CI run"]
    );
    let ann = resume(&project, "ann");
    let told = format!("{}{}", ann.banner.context, ann.notices());
    assert_has(&told, &["Leave the logo to me", "lost.txt", "jkz recover"]);
    assert_lacks(&ann.notices(), &["Leave the logo to me", "lost.txt"]);

    let dan = project.chat("dan");
    assert_has(
        &format!("{}{}", dan.banner.context, dan.notices()),
        &["The staging database is down"],
    );
    assert_has(&dan.jkz(&["claim", "issue", "42"]).exits(1), &["ann"]);
    assert_has(dan.write("docs/a.md", "x\n").refused(), &["ann"]);
    assert_eq!(dan.jkz(&["claim", "number", "migrations"]).ok(), "2\n");
}

#[test]
fn a_handoff_that_was_picked_up_stays_with_its_reader() {
    let (project, _) = left_by_the_first_release();
    let cat = resume(&project, "cat");
    let found = project.json(&["snapshots", "Receipts"])["snapshots"].clone();
    let given = found
        .as_array()
        .unwrap()
        .iter()
        .find(|one| one["chat"] == "giver")
        .unwrap();
    assert_eq!(given["picked_up_by"], "cat", "{given}");
    let token = cat.save(json!({}));
    assert_has(
        &project.jkz(&["turns", &token]).ok(),
        &["Plan the receipts"],
    );
}

#[test]
fn events_that_the_first_release_spooled_are_applied_once() {
    let (project, _) = left_by_the_first_release();
    assert_eq!(owners(&project, "spooled.txt"), [SPOOLED_OWNER]);
    project.stop_coordinator();
    assert_eq!(
        column(&project.json(&["show", "cat-id"])["turns"], "prompt"),
        ["Said while nobody listened"]
    );
}

#[test]
fn a_migration_that_is_killed_midway_is_done_again() {
    // By the first of these calls the chats' rows have been split, and by the second the stashes' rows too.
    for call in ["*diff*", "*cat-file*"] {
        let (project, shown) = left_by_the_first_release();
        let path = project.env["PATH"].clone();
        let (root, reached) = (
            project.root.display().to_string(),
            project.root.join("reached"),
        );
        let wait =
            format!(": > {root}/reached; while [ -e {root}/reached ]; do sleep 0.05; done; exit 1");
        project.git_that("../slow/git", call, &wait);
        let mut start = project.command(&project.binary);
        let mut coordinator = start
            .args(["coordinator", "run"])
            .env("PATH", format!("{root}/slow:{path}"))
            .spawn()
            .unwrap();
        wait_until("the migration waits for git", || reached.exists());
        coordinator.kill().unwrap();
        coordinator.wait().unwrap();
        std::fs::remove_file(reached).unwrap();
        assert_eq!(project.read(".git/jkz/store.format"), "1");

        assert_whole(&project, &shown);
        let _ann = resume(&project, "ann");
        assert_has(
            project.chat("dan").propose("git stash pop").refused(),
            &["ann", "stashed.txt"],
        );
    }
}

#[test]
fn a_stash_that_git_cannot_read_during_the_migration_is_still_guarded() {
    let (mut project, _) = left_by_the_first_release();
    project.git_that("../slow/git", "*diff*", "exit 128");
    project.env.insert(
        "PATH".into(),
        format!("{}/slow:{}", project.root.display(), project.env["PATH"]),
    );
    let (_ann, bob) = (resume(&project, "ann"), resume(&project, "bob"));
    assert_has(bob.propose("git stash pop").refused(), &["ann"]);
}

#[test]
fn a_migration_that_git_fails_loses_nothing() {
    let (mut project, shown) = left_by_the_first_release();
    let path = project.env["PATH"].clone();
    StandInGit::install(&mut project).fail();
    project.jkz(&["list"]).exits(3);
    assert_eq!(project.read(".git/jkz/store.format"), "1");
    project.env.insert("PATH".into(), path);
    assert_whole(&project, &shown);
}
