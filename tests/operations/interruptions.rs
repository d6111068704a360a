//! A command or its coordinator is killed, and the next command finds the operation whole or gone.

use super::*;
use std::process::Child;

#[derive(Clone, Copy, Debug)]
enum Victim {
    /// The command with its git, by this signal.
    Command(i32),
    Coordinator,
    Both,
}

const VICTIMS: [Victim; 4] = [
    Victim::Command(libc::SIGTERM),
    Victim::Command(libc::SIGKILL),
    Victim::Coordinator,
    Victim::Both,
];

fn kill(project: &Project, command: &Child, victim: Victim) {
    if !matches!(victim, Victim::Command(_)) {
        project.kill_coordinator();
    }
    let signal = match victim {
        Victim::Command(signal) => signal,
        Victim::Both => libc::SIGKILL,
        Victim::Coordinator => return,
    };
    project.sh(&format!("kill -{signal} -{} || true", command.id()));
}

fn interrupt(project: &Project, chat: &Chat, args: &[&str], state: &str, victim: Victim) {
    let gate = Gate(project);
    gate.hold_main(state);
    let mut command = chat.spawn_jkz(args);
    gate.await_arrival();
    kill(project, &command, victim);
    gate.open();
    command.wait().unwrap();
}

#[track_caller]
fn assert_tidy(project: &Project) {
    assert!(!logged(project, "state").contains(&"running".to_owned()));
    assert_eq!(
        project.sh("find . -name '*.lock' -not -path './.git/jkz/*' -o -name '.jkz-*'"),
        ""
    );
    assert_eq!(project.git(&["diff", "--cached", "--name-only"]), "");
}

#[test]
fn an_interrupted_commit_is_made_once_or_not_at_all() {
    for state in ["prepared", "committed"] {
        for victim in VICTIMS {
            let project = Project::new();
            let (ann, _bob) = both_in_the_cart(&project);
            interrupt(&project, &ann, &["commit", "-m", "Ten"], state, victim);
            ann.jkz(&["commit", "-m", "Ten"])
                .exits(i32::from(state == "committed"));
            assert_tidy(&project);
            assert_eq!(
                project.git(&["log", "--format=%s"]),
                "Ten\nStart",
                "{state} {victim:?}"
            );
            assert_eq!(project.at("HEAD", "cart.py"), cart_with(10, 2));
            assert_eq!(project.owner_names("cart.py"), ["bob"]);
        }
    }
}

#[test]
fn an_interrupted_pull_gives_nobody_the_upstreams_lines() {
    for state in ["prepared", "committed"] {
        for victim in VICTIMS {
            let project = Project::new();
            project.other_clone();
            let (ann, _bob) = both_in_the_cart(&project);
            project.upstream("echo new > new.txt; sed -i '1i # Cart' cart.py");
            interrupt(&project, &ann, &["pull"], state, victim);
            assert_tidy(&project);
            assert_eq!(project.changes().trim(), "M cart.py", "{state} {victim:?}");
            assert_eq!(project.dir.join("new.txt").exists(), state == "committed");
            assert_eq!(
                project.owner_names("cart.py"),
                ["ann", "bob"],
                "{state} {victim:?}"
            );
            ann.jkz(&["pull"]).ok();
            assert_eq!(
                project.read("cart.py"),
                format!("# Cart\n{}", cart_with(10, 20))
            );
        }
    }
}

#[test]
fn a_discard_that_is_killed_among_its_files_leaves_all_or_none_of_them() {
    const FILES: usize = 300;
    for victim in [Victim::Command(libc::SIGKILL), Victim::Both] {
        let project = Project::new();
        project.sh(&format!(
            "mkdir data; for n in $(seq {FILES}); do echo old > data/$n; done"
        ));
        project.commit_all("Data");
        let ann = project.chat("ann");
        ann.bash("sed -i s/old/new/ data/*").passed();
        let coordinator = project.coordinator();
        let mut discard = ann.spawn_jkz(&["discard"]);
        while project.read("data/1") == "new\n" && discard.try_wait().unwrap().is_none() {}
        if matches!(victim, Victim::Both) {
            signal(coordinator, libc::SIGKILL);
        }
        discard.kill().unwrap();
        discard.wait().unwrap();

        assert_tidy(&project);
        let left = project.changes().lines().count();
        assert!([0, FILES].contains(&left), "{left} files are changed");
        ann.jkz(&["undo"]).ok();
        assert_eq!(project.changes().lines().count(), FILES);
        assert_eq!(
            ann.json(&["commit", "-m", "New"])["files"]
                .as_array()
                .unwrap()
                .len(),
            FILES
        );
    }
}

#[test]
fn a_commit_that_is_killed_in_its_hook_holds_and_leaves_no_branch() {
    let project = Project::new();
    let (ann, _bob) = both_in_the_cart(&project);
    let gate = Gate(&project);
    project.script(".git/hooks/pre-commit", &gate.script());
    let mut commit = ann.spawn_jkz(&["commit", "-m", "Ten", "--branch", "ten"]);
    gate.await_arrival();
    kill(&project, &commit, Victim::Both);
    commit.wait().unwrap();

    assert_tidy(&project);
    project.sh("git switch -qc ten; git switch -q main");
}

#[test]
fn doctor_names_a_lock_that_is_not_jkzs_to_remove() {
    let project = Project::new();
    project.write(".git/index.lock", "");
    let (is_well, said) = project.diagnosis("locks");
    assert!(!is_well);
    assert_has(&said, &["index.lock"]);
}

#[test]
fn a_reversal_leaves_alone_what_the_user_has_checked_out_since() {
    let project = Project::new();
    project.other_clone();
    let ann = project.chat("ann");
    project.upstream("echo up >> README.md");
    interrupt(&project, &ann, &["pull"], "prepared", Victim::Both);
    project.sh("rm .git/*.lock .git/refs/heads/*.lock; git switch -qc feature origin/main");
    assert_tidy(&project);
    assert_eq!(project.changes(), "");
}

#[test]
fn an_interrupted_undo_is_tried_again() {
    let project = Project::new();
    let (ann, _bob) = both_in_the_cart(&project);
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    interrupt(
        &project,
        &ann,
        &["undo"],
        "prepared",
        Victim::Command(libc::SIGTERM),
    );
    ann.jkz(&["undo"]).ok();
    assert_eq!(project.at("HEAD", "cart.py"), CART);
}
