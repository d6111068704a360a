//! Commands at the same moment.

use super::*;
use std::io::{BufRead, BufReader};
use std::process::Child;

fn first_complaint(command: &mut Child) -> String {
    let mut lines = BufReader::new(command.stderr.as_mut().unwrap()).lines();
    lines.next().unwrap().unwrap()
}

#[test]
fn a_slow_commit_hook_holds_up_no_neighbour() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = both_in_the_cart(&project);
    project.upstream("echo new > new.txt");
    let gate = Gate(&project);
    project.script(".git/hooks/pre-commit", &gate.script());
    let mut commit = ann.spawn_jkz(&["commit", "-m", "Ten"]);
    gate.await_arrival();

    bob.jkz(&["discard"]).ok();
    bob.jkz(&["pull"]).ok();
    gate.open();
    assert!(commit.wait().unwrap().success());
    assert_eq!(project.at("HEAD", "cart.py"), cart_with(10, 2));
    assert_eq!(project.at("HEAD", "new.txt"), "new\n");
    assert_eq!(project.changes(), "");
}

#[test]
fn whoever_waits_is_told_for_whom() {
    let project = Project::new();
    let (ann, bob) = both_in_the_cart(&project);
    let gate = Gate(&project);
    gate.hold_main("prepared");
    let mut commit = ann.spawn_jkz(&["commit", "-m", "Ten"]);
    gate.await_arrival();

    let mut discard = bob.spawn_jkz(&["discard"]);
    assert_has(
        &first_complaint(&mut discard),
        &["waiting for `jkz commit` of ann"],
    );
    gate.open();
    assert!(commit.wait().unwrap().success() && discard.wait().unwrap().success());
    assert_eq!(project.changes(), "");
}

#[test]
fn fetches_take_turns() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = both_in_the_cart(&project);
    project.upstream("echo new > new.txt");
    let gate = Gate(&project);
    project.script(
        "../slow",
        &format!("{}; exec git upload-pack \"$@\"", gate.script()),
    );
    project.git(&["config", "remote.origin.uploadpack", "../slow"]);
    let mut first = ann.spawn_jkz(&["pull"]);
    gate.await_arrival();

    let mut second = bob.spawn_jkz(&["pull"]);
    assert_has(
        &first_complaint(&mut second),
        &["waiting for `jkz pull` of ann"],
    );
    gate.open();
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(logged(&project, "kind"), ["pull"]);
}

#[test]
fn a_restore_keeps_what_is_typed_while_it_runs() {
    let project = Project::new();
    project.filter_through_git("README.md");
    let ann = project.chat("ann");
    ann.jkz(&["checkpoint", "before"]).ok();
    ann.edit("README.md", "shop", "store").passed();
    ann.edit("cart.py", "return 1", "return 10").passed();
    let gate = Gate(&project);
    let smudge = format!(
        "if [ -n \"$CLAUDE_PID\" ]; then {}; fi; sed 's/.$//'",
        gate.script()
    );
    project.git(&["config", "--global", "filter.plain.smudge", &smudge]);
    let mut restore = ann.spawn_jkz(&["restore", "before", "--code"]);
    gate.await_arrival();

    project.write("cart.py", cart_with(10, 22));
    gate.open();
    assert_has(
        &first_complaint(&mut restore),
        &["cart.py was edited just now"],
    );
    assert_eq!(restore.wait().unwrap().code(), Some(1));
    assert_eq!(project.read("cart.py"), cart_with(10, 22));
    assert_eq!(project.read("README.md"), "store\n");
}
