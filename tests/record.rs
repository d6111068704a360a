//! What recording a change costs, whose it is, and how long its versions are kept.

use crate::awareness::owners;
use crate::support::*;
use std::fs;

fn versions(project: &Project) -> usize {
    fs::read_dir(project.state().join("versions")).map_or(0, Iterator::count)
}

/// Text that does not compress.
fn noise(seed: u64, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (1..=bytes)
        .map(|at| {
            if at % 100 == 0 {
                '\n'
            } else {
                random.alphanumeric()
            }
        })
        .collect()
}

/// The git calls of a new coordinator from before `work` until it has swept and stopped.
/// The sweep comes seconds after the start, and so after any scan that `work` sets off.
fn calls_during(project: &Project, git: &StandInGit, work: impl FnOnce()) -> Vec<String> {
    project.stop_coordinator();
    git.forget_calls();
    let stray = project.state().join("versions/stray");
    project.write(&stray, "");
    project.coordinator();
    // This waits for what a coordinator asks git as it starts.
    project.owner_names(".");
    wait_until("the first sweep is over", || {
        git.calls()
            .iter()
            .filter(|call| call.contains(" status "))
            .count()
            > 1
    });
    git.forget_calls();
    work();
    wait_until("the sweep has removed the stray file", || !stray.exists());
    project.stop_coordinator();
    git.calls()
}

#[test]
fn an_ordinary_edit_starts_no_git_and_adds_no_ref_or_object() {
    let mut project = Project::new();
    let git = StandInGit::install(&mut project);
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    let in_git = || project.sh("git for-each-ref; find .git/objects -type f | sort");
    let before = in_git();
    let calls = calls_during(&project, &git, || {
        ann.edit("cart.py", "return 1", "return 10").passed();
        bob.edit("cart.py", "return 2", "return 20").passed();
        ann.write("src/new.py", "new\n").passed();
    });
    assert_eq!(versions(&project), 3, "the edits are recorded");
    assert_eq!(calls, [""; 0]);
    assert_eq!(owners(&project, "."), ["ann 2-2", "bob 6-6", "ann 1-1"]);
    assert_eq!(in_git(), before);
}

#[test]
fn an_ordinary_command_starts_no_git_of_jkzs() {
    let mut project = Project::new();
    let git = StandInGit::install(&mut project);
    let ann = project.chat("ann");
    let calls = calls_during(&project, &git, || {
        for command in [
            "ls",
            "cat cart.py",
            "git log",
            "grep -n total cart.py | head -1",
            "cat missing",
            "echo made > made",
        ] {
            ann.bash(command).passed();
        }
    });
    assert_eq!(calls, ["log"]);

    assert_eq!(owners(&project, "made"), ["ann 1-1~"]);
}

fn command_hook(chat: &Chat, event: &str, command: &str) {
    let call = json!({ "tool_name": "Bash", "tool_use_id": format!("toolu_{command}"), "tool_input": { "command": command } });
    chat.hook(event, call).passed();
}

#[test]
fn commands_that_overlap_in_one_chat_both_keep_their_owner() {
    for [first, second] in [["build", "generate"], ["generate", "build"]] {
        let project = Project::new();
        let (ann, _bob) = (project.chat("ann"), project.chat("bob"));
        command_hook(&ann, "PreToolUse", "build");
        command_hook(&ann, "PreToolUse", "generate");
        for (command, path) in [(first, "early.txt"), (second, "late.txt")] {
            project.write(path, "made\n");
            command_hook(&ann, "PostToolUse", command);
            assert_eq!(
                owners(&project, path),
                ["ann 1-1?"],
                "{path}, when {first} ends first"
            );
        }
        project.write("typed.txt", "by a person\n");
        assert_eq!(owners(&project, "."), ["ann 1-1?", "ann 1-1?"]);
    }
}

#[test]
fn a_reading_command_that_ends_first_does_not_end_the_one_beside_it() {
    let project = Project::new();
    let ann = project.chat("ann");
    command_hook(&ann, "PreToolUse", "build");
    command_hook(&ann, "PreToolUse", "ls");
    command_hook(&ann, "PostToolUse", "ls");
    project.write("built.txt", "made\n");
    command_hook(&ann, "PostToolUse", "build");
    assert_eq!(owners(&project, "built.txt"), ["ann 1-1?"]);
}

#[test]
fn a_version_is_stored_once_and_goes_when_its_change_is_committed() {
    let project = Project::new();
    let ann = project.chat("ann");
    let await_versions = |count: usize| {
        owners(&project, ".");
        wait_until(&format!("{count} versions are stored"), || {
            versions(&project) == count
        });
    };
    for path in ["a.txt", "b.txt", "c.txt"] {
        ann.write(path, "the same text\n");
    }
    await_versions(1);
    for n in 1..10 {
        ann.edit(
            "cart.py",
            &format!("total():\n    return {n}"),
            &format!("total():\n    return {}", n + 1),
        );
    }
    // The file as committed and as it is now, and none of the steps between.
    await_versions(3);
    project.sh("git add a.txt cart.py; git commit -qm Part");
    await_versions(1);
    assert_has(&ann.jkz(&["diff"]).ok(), &["b.txt", "+the same text"]);
    project.commit_all("The rest");
    await_versions(0);
}

#[test]
fn versions_count_in_the_size_cap() {
    let mut project = Project::new();
    let git = StandInGit::install(&mut project);
    project.settings("checkpoint_max_mib = 1\n");
    let ann = project.chat("ann");
    for seed in 0..2 {
        project.write("scrap", noise(seed, 300_000));
        ann.bash("git clean -f").passed();
    }
    let checkpoints = || column(&project.json(&["checkpoints"])["checkpoints"], "id").len();
    calls_during(&project, &git, || {});
    assert_eq!(checkpoints(), 2, "they fit by themselves");

    ann.write("big.txt", &noise(2, 600_000));
    assert_eq!(owners(&project, "big.txt"), ["ann 1-6000"]);
    project.stop_coordinator();
    wait_until("the older checkpoint makes room", || checkpoints() == 1);
    assert_eq!(owners(&project, "big.txt"), ["ann 1-6000"]);
    // The second scrap has a version too, if it was seen before it went.
    let said = project.diagnosis("disk").1;
    let sizes = ["0.6", "0.9"].map(|size| format!("recorded versions {size} MiB"));
    assert!(sizes.iter().any(|size| said.contains(size)), "{said}");
}

#[test]
fn a_removed_worktrees_changes_are_no_longer_anyones() {
    let project = Project::new();
    let side = project.worktree("side");
    let (ann, mut bob) = (project.chat("ann"), project.chat_in("bob", &side));
    ann.edit("cart.py", "return 1", "return 10");
    bob.edit("cart.py", "return 2", "return 20");
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2", "bob 6-6"]);
    bob.crash();
    project.git(&["worktree", "remove", "--force", side.to_str().unwrap()]);
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2"]);

    project.git(&["worktree", "add", "-q", side.to_str().unwrap(), "side"]);
    project
        .chat_in("cat", &side)
        .write("cart.py", "anew\n")
        .passed();
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2", "cat 1-1"]);
}

#[test]
fn an_edit_that_only_deletes_is_not_taken_for_done_while_it_waits() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    let (old, new) = ("def total():\n    return 1\n\n\ndef tax", "def tax");
    let input =
        json!({ "file_path": project.dir.join("cart.py"), "old_string": old, "new_string": new });
    bob.before("Edit", &input).passed();
    ann.edit("cart.py", "return 2", "return 20");
    ann.jkz(&["diff"]).ok();
    let before = project.read("cart.py");
    project.write("cart.py", before.replace(old, new));
    bob.tool(
        "Edit",
        input,
        json!({ "oldString": old, "newString": new, "originalFile": before }),
    );
    assert_has(&bob.jkz(&["diff"]).ok(), &["-def total():"]);
}
