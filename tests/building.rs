//! A chat builds on a neighbour's lines: it is told, its commits work, and its branch starts where it has to.

use crate::commits::{added, two_chats};
use crate::pulls::with_remote;
use crate::support::*;

const RATE: &str = "\n\ndef rate():\n    return 21\n";

fn with_a_need(project: &Project) -> (Chat<'_>, Chat<'_>) {
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.write("cart.py", &(CART.to_owned() + RATE));
    let answer = bob.edit("cart.py", "return 21", "audit()\n    return 21");
    assert_has(answer.passed(), &["now depend", "ann", "--with ann"]);
    (ann, bob)
}

#[test]
fn a_need_is_told_with_the_edit_and_stops_every_way_of_committing() {
    let project = Project::new();
    let (ann, bob) = with_a_need(&project);
    assert_has(&bob.jkz(&["git", "status"]).stderr, &["not whole", "ann"]);
    assert_has(
        &bob.jkz(&["check", "--", "true"]).stderr,
        &["not whole", "ann"],
    );
    for commit in [&["commit", "-m"][..], &["git", "commit", "-am"]] {
        assert_has(
            &bob.jkz(&[commit, &["Audit"]].concat()).exits(1),
            &["--with ann"],
        );
    }
    assert_has(
        &ann.jkz(&["discard"]).exits(1),
        &["what others' lines need"],
    );
    ann.jkz(&["commit", "-m", "Rate"]).ok();
    bob.jkz(&["git", "commit", "-am", "Audit"]).ok();
    assert_eq!(
        (added(&project, &["show"]), project.changes()),
        (vec!["audit()".into()], String::new())
    );
}

#[test]
fn a_line_that_the_user_has_changed_leaves_no_hole() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.write("notes.md", "one\ntwo\nthree\n");
    project.owner_names(".");
    project.write("notes.md", "one\nTWO!\nthree\n");
    assert_has(
        &ann.jkz(&["check", "--", "true"]).stderr,
        &["would lack your line 2"],
    );
    assert_has(
        &ann.jkz(&["commit", "-m", "Notes"]).exits(1),
        &["--include notes.md"],
    );
    ann.jkz(&["commit", "-m", "Notes", "--include", "notes.md"])
        .ok();
    assert_eq!(project.changes(), "");
}

#[test]
fn a_branch_starts_from_the_neighbours_that_it_needs_and_leaves_that_once_it_is_merged() {
    let project = with_remote();
    project.program(
        "gh",
        r#"echo "$*" >> ~/gh; case "$*" in *list*audit*) grep -q 'create --head audit' ~/gh && echo '[{"number": 2, "url": "u", "state": "OPEN", "baseRefName": "rate", "headRefName": "audit"}]' || echo '[]';; *list*) echo '[]';; *) echo https://forge.example/1;; esac"#,
    );
    let (ann, bob) = with_a_need(&project);
    ann.jkz(&["commit", "-m", "Rate", "--branch", "rate"]).ok();
    let pr = || bob.jkz(&["pr", "-m", "Audit", "--branch", "audit"]);
    assert_has(&pr().exits(1), &["ann", "on rate"]);
    ann.jkz(&["pr"]).ok();
    assert_has(&pr().ok(), &["builds on rate"]);
    assert_eq!(added(&project, &["diff", "rate...audit"]), ["audit()"]);
    assert_has(&project.read("../home/gh"), &["--base rate"]);

    bob.edit("cart.py", "audit()", "audit(all)");
    pr().ok();
    assert_eq!(added(&project, &["diff", "rate...audit"]), ["audit(all)"]);

    project.upstream("git merge -q --squash origin/rate");
    assert_has(&pr().ok(), &["rate has been merged"]);
    assert_eq!(
        added(&project, &["diff", "origin/main...origin/audit"]),
        ["audit(all)"]
    );
    assert_has(&project.read("../home/gh"), &["edit 2", "--base main"]);

    let before = project.read("cart.py");
    project.upstream("git merge -q --squash origin/audit");
    ann.jkz(&["pull"]).ok();
    assert_eq!(
        (project.read("cart.py"), project.changes()),
        (before, String::new())
    );
}

#[test]
fn a_second_branch_starts_from_the_chats_own_first_if_it_uses_that_or_changes_its_lines() {
    for (old, new) in [("return 21", "return 19"), ("return 1", "return rate()")] {
        let project = with_remote();
        let ann = project.chat("ann");
        ann.write("cart.py", &(CART.to_owned() + RATE));
        ann.jkz(&["commit", "-m", "Rate", "--branch", "rate"]).ok();
        ann.edit("cart.py", old, new);
        assert_has(
            &ann.jkz(&["commit", "-m", "Next", "--branch", "next"]).ok(),
            &["builds on rate"],
        );
        assert_eq!(added(&project, &["diff", "rate...next"]), [new]);
    }
}

#[test]
fn a_pull_brings_back_no_line_that_a_chat_has_removed_and_doubles_none_that_a_reviewer_has_moved() {
    let project = with_remote();
    let ann = project.chat("ann");
    ann.write("cart.py", &(CART.to_owned() + RATE));
    ann.edit("README.md", "shop", "shop\nDebugging is on");
    ann.jkz(&["pr", "-m", "Rate", "--branch", "rate"]).ok();
    ann.edit("README.md", "\nDebugging is on", "");
    let readme = project.read("README.md");
    project.upstream("git merge -q --squash origin/rate; git push -q origin :rate; (tail -n 2 cart.py; echo; echo; git show HEAD:cart.py) > moved; mv moved cart.py");
    ann.jkz(&["pull"]).ok();
    assert_eq!(
        project.read("cart.py"),
        project.at("origin/main", "cart.py")
    );
    assert_eq!(
        (project.read("README.md"), project.owner_names(".")),
        (readme, vec!["ann".into()])
    );
}

#[test]
fn each_names_the_smallest_sets_that_fail_in_any_worktree_and_blames_no_flaky_run() {
    let project = Project::new();
    let side = project.worktree("side");
    let (ann, bob) = two_chats(&project);
    let cat = project.chat_in("cat", &side);
    cat.write("cat.txt", "cat\n");
    project.write("user.txt", "user\n");
    let both = "! { grep -q 'return 10' cart.py && grep -q 'return 20' cart.py; }";
    let flaky = "test ! -e user.txt || test -e ~/once || ! touch ~/once";
    for (test, failing, words) in [
        ("false", json!([[]]), "already fails"),
        (
            "! grep 'return 10' cart.py",
            json!([["ann-id"]]),
            "is yours",
        ),
        (
            "test ! -e cat.txt -a ! -e user.txt",
            json!([["cat-id"], ["user"]]),
            "is cat's",
        ),
        (
            both,
            json!([["ann-id", "bob-id"]]),
            "only yours and bob's together",
        ),
        (flaky, json!([]), "flaky"),
    ] {
        let said = ann.jkz(&["check", "--each", "--", "sh", "-c", test]);
        assert_has(
            &(said.stdout + &said.stderr),
            &[words, "running it on the commit"],
        );
        assert_eq!(
            ann.json(&["check", "--each", "--", "sh", "-c", test])["failing"],
            failing
        );
    }
    ann.jkz(&[
        "check",
        "--each",
        "--tell",
        "--",
        "! grep 'return 20' cart.py",
    ])
    .exits(1);
    assert_has(&bob.notices(), &["fails with your changes", "return 20"]);

    project.program("pytest", "exit 1");
    assert_has(&ann.bash("pytest").context, &["jkz check --each"]);
    assert_lacks(&ann.bash("pytest").context, &["jkz check"]);
}

#[test]
fn a_pull_keeps_the_lines_of_an_open_branch_though_the_upstream_brings_the_same_elsewhere() {
    let project = with_remote();
    let ann = project.chat("ann");
    ann.write("cart.py", &format!("import os\nimport re\n{CART}"));
    ann.jkz(&["pr", "-m", "Imports"]).ok();
    project.upstream("echo '# up' >> cart.py; printf 'import os\\nimport re\\n' > other.py");
    ann.jkz(&["pull"]).ok();
    assert_eq!(
        project.read("cart.py"),
        format!("import os\nimport re\n{CART}# up\n")
    );
}

#[test]
fn a_new_test_is_run_with_its_authors_work_and_is_not_said_to_fail_already() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    ann.write("tax.sh", "grep -qx '    return 2' cart.py\n");
    ann.write("broken.sh", "false\n");
    let failing =
        |chat: &Chat, line| chat.json(&["check", "--each", "--", line])["failing"].clone();
    assert_eq!(failing(&bob, "sh tax.sh"), json!([["ann-id", "bob-id"]]));
    assert_eq!(failing(&ann, "sh t*.sh"), json!([["ann-id", "bob-id"]]));
    assert_eq!(failing(&ann, "sh broken.sh"), json!([["ann-id"]]));
}
