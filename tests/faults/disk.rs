//! A disk that is full, refuses every write, or is read-only.

use super::*;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

/// A small tmpfs over the project's `.git`, in a mount namespace that every later run of jkz enters.
struct SmallDisk {
    holder: Child,
    enter: String,
}

impl SmallDisk {
    fn under(project: &mut Project) -> Self {
        let mount = "cp -a .git ../git; mount -t tmpfs -o size=16m none .git; cp -a ../git/. .git; echo ready; exec cat";
        let mut command = project.command("unshare");
        command
            .args(["-rm", "sh", "-ec", mount])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut holder = command.spawn().unwrap();
        let ready = BufReader::new(holder.stdout.as_mut().unwrap())
            .lines()
            .next();
        assert!(
            ready.is_some(),
            "this test needs `unshare -rm` to be allowed"
        );
        let enter = format!("nsenter -t {} -U -m --preserve-credentials -w", holder.id());
        run_through(project, &format!("exec {enter}"));
        Self { holder, enter }
    }

    fn fill(&self, project: &Project) {
        project.sh(&format!(
            "! {} sh -c 'cat /dev/zero >> .git/filler'",
            self.enter
        ));
    }

    fn free(&self, project: &Project) {
        project.sh(&format!("{} rm .git/filler", self.enter));
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = self.holder.kill();
        let _ = self.holder.wait();
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn a_full_disk_refuses_clearly_and_all_is_well_once_there_is_space() {
    let mut project = Project::new();
    let disk = SmallDisk::under(&mut project);
    let (ada, bob) = (project.chat("ada"), project.chat("bob"));
    let work = Work::of(&ada);
    disk.fill(&project);

    assert_has(
        &ada.jkz(&["save", "no room"]).exits(3),
        &["No space left", "free some space"],
    );
    project.write("new.py", "x = 1\n");
    assert_has(
        &ada.jkz(&["checkpoint", "no-room"]).exits(3),
        &["No space left"],
    );
    // The store has room of its own, until the journal has used that up.
    let (mut prompts, mut told) = (0, String::new());
    let refused = wait_for("the store is full", || {
        prompts += 1;
        told += &ada.prompt(&"word ".repeat(12_000)).to_user;
        let issue = (100 + prompts).to_string();
        (ada.jkz(&["claim", "issue", &issue]).code == 3).then_some(issue)
    });
    told += &(ada.prompt("go on").to_user + &ada.prompt("go on").to_user);
    assert_eq!(told.matches("No space left").count(), 1, "{told}");
    assert_diagnosed(&project, "store", &["No space left"]);
    work.assert_whole(&project, &ada);

    disk.free(&project);
    bob.jkz(&["claim", "issue", &refused]).ok();
    project.kill_coordinator();
    work.assert_whole(&project, &ada);
    assert_eq!(turns(&project, &ada), prompts + 2);
    ada.jkz(&["checkpoint", "room"]).ok();
    assert!(diagnosis(&project, "store").0);
}

#[test]
#[ignore = "needs user namespaces"]
fn an_operation_on_a_full_disk_says_so_and_changes_nothing() {
    let mut project = Project::new();
    let disk = SmallDisk::under(&mut project);
    let ada = project.chat("ada");
    ada.edit("cart.py", "return 1", "return 10").passed();
    disk.fill(&project);
    for command in [&["commit", "-m", "Ten"][..], &["discard"], &["park"]] {
        assert_has(&ada.jkz(command).exits(3), &["is full", "free some space"]);
        assert_has(&project.read("cart.py"), &["return 10"]);
    }
    disk.free(&project);
    assert_eq!(
        ada.json(&["commit", "-m", "Ten"])["files"],
        json!(["cart.py"])
    );
}

#[test]
#[ignore = "needs user namespaces"]
fn a_kill_on_a_full_disk_loses_nothing() {
    let mut project = Project::new();
    let disk = SmallDisk::under(&mut project);
    let chat = project.chat("ada");
    let work = Work::of(&chat);
    project.kill_coordinator();
    disk.fill(&project);

    assert_has(&project.jkz(&["list"]).exits(3), &["No space left"]);
    assert_has(&chat.prompt("go on").to_user, &["No space left"]);
    disk.free(&project);
    work.assert_whole(&project, &chat);
    assert!(diagnosis(&project, "store").0);
}

/// As on a copy-on-write file system, where a full disk refuses even to overwrite.
#[test]
fn a_disk_that_refuses_every_write_costs_no_journal() {
    let project = Project::new();
    let (ada, mut bob) = (project.chat("ada"), project.chat("bob"));
    (0..3).for_each(|_| drop(bob.prompt("round the tax")));
    bob.crash();
    let work = Work::of(&ada);
    let pid = project.coordinator();
    set_limit(&project, pid, "fsize=0");

    assert_has(
        &ada.jkz(&["claim", "issue", "43"]).exits(3),
        &["cannot write", "store.redb"],
    );
    // Its journal has left memory, and cannot be read back now.
    let bob = Chat::unstarted(&project, "bob", &project.dir);
    bob.start("resume");
    project.sh(&format!("prlimit --pid {pid} --fsize=unlimited: || true"));

    work.assert_whole(&project, &ada);
    project.jkz(&["check-issue", "--issue", "43"]).ok();
    assert_eq!(turns(&project, &bob), 3);
}

/// A project whose jkz is bound by the modes of files, which root is not.
fn unprivileged() -> Project {
    let mut project = Project::new();
    if is_root() {
        project.binary = super::versions::install(&project, &project.binary);
        run_through(
            &mut project,
            &format!("exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"),
        );
        project.sh(&format!(
            "chown -R {NOBODY}:{NOBODY} . ../home ../tmp; chmod 755 .."
        ));
    }
    project
}

#[test]
fn a_shell_that_may_not_connect_is_told_of_the_slash_commands() {
    let project = unprivileged();
    let pid = project.coordinator();
    project.sh(&format!("chmod 0 {}", socket(&project).display()));
    assert_has(
        &project.jkz(&["list"]).exits(3),
        &["sandboxed", "slash commands"],
    );
    project.sh(&format!("chmod 700 {}", socket(&project).display()));
    assert_eq!(project.coordinator(), pid);
}

#[test]
fn a_read_only_state_folder_is_named_and_harms_nothing() {
    let project = unprivileged();
    let chat = project.chat("ada");
    let work = Work::of(&chat);
    project.sh("chmod -R a-w .git/jkz");

    assert_has(
        &chat.jkz(&["save", "a note"]).exits(3),
        &["Permission denied", "writable"],
    );
    work.assert_whole(&project, &chat);
    project.kill_coordinator();
    assert_has(
        &project.jkz(&["list"]).exits(3),
        &[".git/jkz", "Permission denied", "writable"],
    );
    assert_has(
        &chat.prompt("go on").to_user,
        &["Permission denied", "jkz doctor"],
    );
    assert_has(
        chat.propose("git reset --hard").asked(),
        &["could not check this command"],
    );

    project.sh("chmod -R u+w .git/jkz");
    work.assert_whole(&project, &chat);
    chat.jkz(&["save", "a note"]).ok();
}
