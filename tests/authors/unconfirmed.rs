//! What appears during a command, and that nothing in it accounts for.

use crate::awareness::owners;
use crate::support::*;

/// Ann has an edit, and two files appeared while her script ran.
fn with_doubts(project: &Project) -> Chat<'_> {
    let ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 10");
    ann.during("./generate", || {
        drop(project.sh("echo made > schema.py; echo private > diary.txt"))
    });
    ann
}

#[test]
fn it_is_shown_marked_and_guarded_as_that_chats() {
    let project = Project::new();
    let (ann, bob) = (with_doubts(&project), project.chat("bob"));
    assert_has(
        &project.jkz(&["who", "schema.py"]).ok(),
        &["ann", "(unconfirmed)"],
    );
    let diff = ann.jkz(&["diff"]).ok();
    let (sure, rest) = diff
        .split_once("# The changes below are unconfirmed")
        .unwrap();
    assert!(
        sure.contains("+    return 10") && rest.contains("+made") && !sure.contains("+made"),
        "{diff}"
    );
    let checked = ann.jkz(&["check", "--", "cat", "schema.py"]);
    assert_has(
        &checked.stderr,
        &["unconfirmed changes in diary.txt, schema.py"],
    );
    assert_eq!(checked.stdout, "made\n");
    ann.jkz(&["check", "--only-sure", "--", "cat", "schema.py"])
        .exits(1);
    bob.propose("rm schema.py").refused();
    bob.write("schema.py", "mine\n").refused();
    bob.jkz(&["own", "schema.py"]).exits(1);
    ann.propose("rm schema.py").passed();
}

#[test]
fn commit_pr_and_send_stop_and_name_it_until_it_is_taken_or_left() {
    let project = Project::new();
    project.other_clone();
    let ann = with_doubts(&project);
    ann.save(json!({ "summary": "Ten" }));
    for command in [
        &["commit", "-m", "Ten"][..],
        &["pr", "-m", "Ten"],
        &["send"],
    ] {
        let output = ann.jkz(&[&["--json"], command].concat());
        assert_eq!(
            (output.code, &output.json()["maybe_own"]),
            (1, &json!(["diary.txt", "schema.py"]))
        );
        assert_has(
            &text(&output.json()["error"]["hint"]),
            &["--include diary.txt --include schema.py", "--only-sure"],
        );
    }
    assert_eq!(project.git(&["ls-remote", "origin"]).lines().count(), 2);
    let both = ["--include", "schema.py", "--only-sure"];
    assert_eq!(
        ann.json(&[&["send"], &both[..]].concat())["files"],
        json!(["cart.py", "schema.py"])
    );
    ann.jkz(&["commit", "-m", "Ten", "--include", "schema.py"])
        .exits(1);
    ann.jkz(&[&["commit", "-m", "Ten"], &both[..]].concat())
        .ok();
    assert_eq!(project.changes(), "?? diary.txt");
}

#[test]
fn discard_and_park_leave_it_and_say_so() {
    for command in ["discard", "park"] {
        let project = Project::new();
        assert_has(
            &with_doubts(&project).jkz(&[command]).ok(),
            &["Unconfirmed changes in diary.txt, schema.py stay"],
        );
        assert_eq!(project.changes(), "?? diary.txt\n?? schema.py");
    }
}

#[test]
fn own_settles_it_for_good() {
    let project = Project::new();
    let ann = with_doubts(&project);
    ann.jkz(&["own", "schema.py"]).ok();
    ann.jkz(&["own", "diary.txt", "--to", "nobody"]).ok();
    project.stop_coordinator();
    assert_eq!(
        ann.json(&["commit", "-m", "Ten"])["files"],
        json!(["cart.py", "schema.py"])
    );
    assert_eq!(
        column(&project.json(&["who", "."])["yours"], "path"),
        ["diary.txt"]
    );
}

#[test]
fn taking_it_takes_none_of_the_users_other_lines_in_that_file() {
    for way in [
        &["own", "cart.py"][..],
        &["commit", "-m", "Ten", "--include", "cart.py"],
    ] {
        let project = Project::new();
        let ann = project.chat("ann");
        project.sh("echo '# by hand' >> cart.py");
        ann.during("./generate", || {
            drop(project.sh("sed -i 's/return 1/return 10/' cart.py"))
        });
        ann.jkz(way).ok();
        ann.jkz(&["commit", "-m", "Ten"]);
        assert_eq!(
            project.at("HEAD", "cart.py"),
            CART.replace("return 1", "return 10")
        );
    }
}

#[test]
fn one_chats_word_leaves_it_to_the_other_that_may_have_made_it() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.during("./one", || {
        drop(bob.during("./two", || project.write("made", "x\n")))
    });
    ann.jkz(&["own", "made", "--to", "nobody"]).ok();
    assert_eq!(owners(&project, "."), ["bob 1-1?"]);
}

#[test]
fn an_ended_chats_lines_that_the_next_has_not_touched_are_asked_about() {
    let project = Project::new();
    let mut ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 'experiment'");
    ann.close();
    let bob = project.chat("bob");
    bob.edit("cart.py", "return 2", "return 20");
    assert_has(
        &bob.jkz(&["commit", "-m", "Tax"]).exits(1),
        &["cart.py", "--only-sure"],
    );
    bob.jkz(&["commit", "-m", "Tax", "--only-sure"]).ok();
    assert_eq!(
        project.at("HEAD", "cart.py"),
        CART.replace("return 2", "return 20")
    );
}

#[test]
fn after_a_lost_store_what_is_uncommitted_may_be_any_live_chats() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    project.stop_coordinator();
    project.write(project.state().join("store.redb"), "damaged");
    bob.prompt("Go on");
    assert_has(bob.propose("git checkout -- .").refused(), &["ann"]);
    assert_eq!(owners(&project, "."), ["ann 2-2?", "bob 2-2?"]);
}
