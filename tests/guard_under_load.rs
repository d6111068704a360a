//! The guard at the hooks' default deadline, while git hangs or fails and while much is being recorded.

use crate::awareness::owners;
use crate::support::*;

const DESTRUCTIVE: [&str; 5] = [
    "git stash",
    "git reset --hard",
    "git checkout -- cart.py",
    "git clean -fd",
    "git add -A",
];

/// A project at the default deadline whose coordinator is already running.
fn with_stand_in() -> (Project, StandInGit) {
    let mut project = Project::new();
    project.use_default_deadline();
    let git = StandInGit::install(&mut project);
    project.coordinator();
    (project, git)
}

#[track_caller]
fn assert_refused_for_ann(call: &str, answer: Answer) {
    assert!(
        answer.decision == "deny" && answer.reason.contains("ann"),
        "{call}: {answer:?}"
    );
}

fn fresh_edits_are_guarded(break_git: fn(&StandInGit)) {
    let (project, git) = with_stand_in();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    break_git(&git);
    ann.edit("cart.py", "return 1", "return 10").passed();
    ann.write("src/new.py", "new\n").passed();
    assert_refused_for_ann("Edit", bob.edit("cart.py", "return 10", "return 11"));
    assert_refused_for_ann("Write", bob.write("src/new.py", "mine\n"));
    for command in DESTRUCTIVE {
        assert_refused_for_ann(command, bob.propose(command));
    }
    assert!(!bob.edit("cart.py", "return 2", "return 20").is_unchecked());
    assert_has(&project.read("cart.py"), &["return 10", "return 20"]);
}

#[test]
fn a_fresh_edit_is_guarded_while_git_hangs() {
    fresh_edits_are_guarded(StandInGit::hold);
}

#[test]
fn a_fresh_edit_is_guarded_while_git_fails() {
    fresh_edits_are_guarded(StandInGit::fail);
}

#[test]
fn a_checkout_of_a_word_that_could_be_a_branch_is_guarded_while_git_hangs() {
    let (project, git) = with_stand_in();
    project.git(&["branch", "other"]);
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10").passed();
    git.hold();
    for command in [
        "git checkout .",
        "git checkout cart.py",
        "git checkout other",
    ] {
        assert_refused_for_ann(command, bob.propose(command));
    }
}

#[test]
fn an_alias_is_guarded_while_git_hangs() {
    let (project, git) = with_stand_in();
    project.git(&["config", "alias.wipe", "reset --hard"]);
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10").passed();
    git.hold();
    assert_refused_for_ann("git wipe", bob.propose("git wipe"));
}

#[test]
fn an_alias_does_not_pass_in_silence_while_git_fails() {
    let (project, git) = with_stand_in();
    project.git(&["config", "alias.wipe", "reset --hard"]);
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10").passed();
    git.fail();
    let answer = bob.propose("git wipe");
    assert!(
        answer.decision == "deny" || answer.is_unchecked(),
        "{answer:?}"
    );
}

fn a_stash_is_guarded(break_git: fn(&StandInGit)) {
    let (project, git) = with_stand_in();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10").passed();
    ann.propose("git stash").passed();
    project.git(&["stash", "-q"]);
    break_git(&git);
    ann.tool("Bash", json!({ "command": "git stash" }), json!({}));
    for command in [
        "git stash pop",
        "git stash drop stash@{0}",
        "git stash clear",
    ] {
        assert_refused_for_ann(command, bob.propose(command));
    }
}

#[test]
fn a_neighbours_stash_is_guarded_while_git_hangs() {
    a_stash_is_guarded(StandInGit::hold);
}

#[test]
fn a_neighbours_stash_is_guarded_while_git_fails() {
    a_stash_is_guarded(StandInGit::fail);
}

/// Each call gets its own project, since judging one records the files for the next.
fn unconfirmed_changes_are_guarded(break_git: fn(&StandInGit)) {
    for call in ["Edit"].into_iter().chain(DESTRUCTIVE) {
        let (project, git) = with_stand_in();
        // The command names no file, so only the watcher can tell what it changed.
        project.program(
            "generate",
            "sed -i 's/return 1/return 10/' cart.py; mkdir src; echo new > src/new.py",
        );
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        break_git(&git);
        ann.bash("generate").passed();
        let answer = if call == "Edit" {
            bob.edit("cart.py", "return 10", "return 11")
        } else {
            bob.propose(call)
        };
        assert_refused_for_ann(call, answer);
    }
}

#[test]
fn an_unconfirmed_change_is_guarded_while_git_hangs() {
    unconfirmed_changes_are_guarded(StandInGit::hold);
}

#[test]
fn an_unconfirmed_change_is_guarded_while_git_fails() {
    unconfirmed_changes_are_guarded(StandInGit::fail);
}

#[test]
fn a_reformat_of_a_thousand_files_is_guarded_at_once() {
    let mut project = Project::new();
    project.use_default_deadline();
    for n in 0..1000 {
        project.write(
            format!("src/m{n:03}.py"),
            format!("# module {n}\n{}", "x=1\n".repeat(20)),
        );
    }
    project.commit_all("Modules");
    project.program("reformat", "sed -i 's/=/ = /' src/*.py");
    project.coordinator();
    let (ann, bob, cat) = (
        project.chat("ann"),
        project.chat("bob"),
        project.chat("cat"),
    );
    cat.edit("cart.py", "return 1", "return 10").passed();
    ann.bash("reformat").passed();
    assert_refused_for_ann("Write", bob.write("src/m999.py", "mine\n"));
    assert_has(
        bob.edit("cart.py", "return 10", "return 11").refused(),
        &["cat"],
    );
    assert_has(bob.propose("git stash").refused(), &["cat"]);
    assert_refused_for_ann("git stash", cat.propose("git stash"));
    assert_refused_for_ann("Edit", bob.edit("src/m998.py", "x = 1", "x=2"));
    assert_eq!(owners(&project, "src").len(), 1000);
}

#[test]
fn a_call_that_the_guard_cannot_judge_is_told_and_counted() {
    let mut project = Project::new();
    project.use_default_deadline();
    project.retries_unchecked = false;
    project.coordinator();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2"]);
    project.diagnosis("hooks");
    project.write(".git/index", "no index at all");
    let answer = bob.propose("git commit -m staged");
    assert!(answer.is_unchecked(), "{answer:?}");
    let (is_sound, detail) = project.diagnosis("hooks");
    assert!(
        !is_sound && detail.starts_with("1 hook failed open"),
        "{detail}"
    );
}

#[test]
fn a_frozen_coordinator_lets_no_destructive_command_through_and_each_call_is_counted() {
    let mut project = Project::new();
    project.use_default_deadline();
    project.retries_unchecked = false;
    project.coordinator();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2"]);
    // This clears the record of any hook that was late so far.
    project.diagnosis("hooks");
    let overwrite = |path: &str| {
        bob.before(
            "Write",
            &json!({ "file_path": project.dir.join(path), "content": "x" }),
        )
    };
    let pid = project.freeze_coordinator();
    let answers = [
        bob.propose("git stash"),
        overwrite("README.md"),
        overwrite("cart.py"),
    ];
    signal(pid, libc::SIGCONT);
    let (is_sound, detail) = project.diagnosis("hooks");
    assert!(
        !is_sound && detail.starts_with("3 hooks failed open"),
        "{detail}"
    );
    assert_eq!(answers[0].decision, "ask");
    assert_eq!(
        answers.map(|answer| answer.is_unchecked()),
        [false, true, true]
    );
}
