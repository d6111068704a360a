//! When changes are recorded, with the watcher and without.

use crate::awareness::owners;
use crate::support::*;
use std::io::Write;

#[test]
fn what_a_running_command_has_written_is_recorded_and_can_be_recovered() {
    let project = Project::new();
    let (ann, sed) = (
        project.chat("ann"),
        "sed -i 's/return 1/return 10/' cart.py",
    );
    ann.during(&format!("{sed} && npm test"), || {
        project.sh(sed);
        wait_until("it is stored", || project.state().join("versions").exists());
        project.git(&["checkout", "-q", "."]);
    });
    ann.jkz(&["recover"]).ok();
    assert_has(&project.read("cart.py"), &["return 10"]);
}

#[test]
fn a_half_written_file_is_not_taken_for_a_change() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    let whole = project.read("cart.py") + "# by hand\n";
    let mut file = std::fs::File::create(project.dir.join("cart.py")).unwrap();
    file.write_all(&whole.as_bytes()[..5]).unwrap();
    bob.bash("echo x > other");
    assert_eq!(ann.notices(), "");
    file.write_all(&whole.as_bytes()[5..]).unwrap();
    drop(file);
    assert_eq!(owners(&project, "."), ["ann 2-2", "bob 7-7?", "bob 1-1~"]);
}

#[test]
fn a_new_file_that_a_command_has_yet_to_fill_is_no_change_of_its_own() {
    for command in ["echo 42 > out.txt", "python3 -c 'print(6 * 7)' > out.txt"] {
        let project = Project::new();
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.during(command, || {
            let mut file = std::fs::File::create(project.dir.join("out.txt")).unwrap();
            bob.bash("echo x > other");
            file.write_all(b"42\n").unwrap();
        });
        assert_eq!(owners(&project, "out.txt"), ["ann 1-1~"], "{command}");
        ann.jkz(&["commit", "-m", "Answer"]).ok();
    }
}

#[test]
fn files_in_folders_that_come_and_go_are_heard_of() {
    let project = Project::new();
    project.sh("echo made/ > .gitignore; mkdir made");
    let ann = project.chat("ann");
    ann.bash("mkdir -p a/b && echo one > a/b/one && mv a c && mkdir a && echo two > a/two");
    ann.bash("echo three > c/b/three; sed -i s/made/other/ .gitignore");
    ann.bash("echo four > made/four");
    assert_eq!(
        ann.json(&["commit", "-m", "All"])["files"],
        json!([".gitignore", "a/two", "c/b/one", "c/b/three", "made/four"])
    );
}

/// The same day, with the same owners, whatever is the matter with the watcher.
fn assert_tells_authors_apart(project: &Project, disturb: impl Fn()) {
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    project.sh("echo '# by hand' >> cart.py");
    ann.bash("sed -i 's/return 1/return 10/' cart.py");
    project.write("typed.txt", "by hand\n");
    bob.during("./generate", || {
        disturb();
        project.write("made.txt", "made\n");
    });
    bob.bash("mv README.md READ.md");
    assert_eq!(
        owners(project, "."),
        ["bob ~", "bob 1-1~", "ann 2-2~", "bob 1-1?"]
    );
}

#[test]
fn with_no_watcher_git_finds_the_changes() {
    let project = Project::new();
    project.write(".git/jkz/cookies", "a file in the folder's way");
    assert_tells_authors_apart(&project, || {});
    assert_has(&project.read(".git/jkz/log"), &["cannot watch"]);
}

#[test]
fn changes_that_overflow_the_watcher_are_found_by_a_sweep() {
    let project = Project::new();
    project.write(".git/info/exclude", "*.o\n");
    assert_tells_authors_apart(&project, || {
        let pid = project.freeze_coordinator();
        (0..20_000).for_each(|number| project.write(format!("{}.o", number % 2), "x"));
        project.write("made.txt", "made\n");
        signal(pid, libc::SIGCONT);
    });
}

#[test]
fn an_edit_whose_hooks_were_spooled_is_its_chats_unless_the_file_holds_more() {
    let mut project = Project::new();
    project.use_default_deadline();
    project.retries_unchecked = false;
    project.coordinator();
    let ann = project.chat("ann");
    project.owner_names(".");
    let pid = project.freeze_coordinator();
    ann.edit("cart.py", "return 1", "return 10");
    ann.edit("README.md", "shop", "A shop");
    project.sh("echo by hand >> README.md");
    signal(pid, libc::SIGKILL);
    assert_eq!(owners(&project, "."), ["ann 1-2?", "ann 2-2"]);
}

#[test]
fn versions_stay_under_the_cap_as_they_are_written() {
    let project = Project::new();
    project.settings("checkpoint_max_mib = 1\n");
    let ann = project.chat("ann");
    let kib = || {
        project
            .sh("du -sk .git/jkz/versions | cut -f1")
            .trim()
            .parse::<u32>()
            .unwrap()
    };
    project.write(project.state().join("versions/stray"), "");
    wait_until("the first sweep is over", || {
        !project.state().join("versions/stray").exists()
    });
    for _ in 0..8 {
        ann.bash("head -c 400000 /dev/urandom > app.db");
    }
    ann.jkz(&["claim", "name", "stored"]).ok();
    wait_until("they fit", || kib() <= 1100);
}

#[test]
fn an_edit_keeps_its_owner_when_the_file_is_seen_empty_before_its_report_is_worked_in() {
    let project = Project::new();
    project.write("notes", "by hand\n");
    let ann = project.chat("ann");
    let input = json!({ "file_path": project.dir.join("notes"), "old_string": "hand\n", "new_string": "hand\nby ann\n" });
    project.owner_names("notes");
    ann.before("Edit", &input).passed();
    project.write("notes", "");
    ann.tool("Edit", input, json!({ "originalFile": "by hand\n" }));
    project.owner_names("notes");
    project.write("notes", "by hand\nby ann\n");
    assert_eq!(project.owner_names("notes"), ["ann"]);
}
