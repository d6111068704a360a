//! Files deleted, and the repository moved, copied or deleted, under a running coordinator.

use super::*;

#[test]
fn a_deleted_socket_folder_lock_or_address_is_made_again() {
    let project = Project::new();
    let chat = project.chat("ada");
    let work = Work::of(&chat);
    for round in 0..4 {
        let (pid, socket, state) = (project.coordinator(), socket(&project), project.state());
        let gone = [
            &socket,
            socket.parent().unwrap(),
            &state.join("lock"),
            &state.join("address"),
        ]
        .map(PathBuf::from);
        project.sh(&format!("rm -r {}", gone[round].display()));
        chat.prompt("go on").assert_silent();
        work.assert_whole(&project, &chat);
        await_exit(pid);
    }
    assert_eq!(turns(&project, &chat), 4);
}

#[test]
fn with_both_lock_and_socket_gone_there_is_still_one_owner() {
    let project = Project::new();
    let (ada, bob) = (project.chat("ada"), project.chat("bob"));
    let work = Work::of(&ada);
    project.sh(&format!("rm .git/jkz/lock {}", socket(&project).display()));
    bob.jkz(&["claim", "issue", "42"]).exits(1);
    work.assert_whole(&project, &ada);
}

#[test]
fn a_deleted_state_folder_starts_afresh() {
    let project = Project::new();
    let chat = project.chat("ada");
    let pid = project.coordinator();
    freeze(pid);
    fs::remove_dir_all(project.state()).unwrap();
    let work = Work::of(&chat);
    signal(pid, libc::SIGCONT);
    await_exit(pid);
    work.assert_whole(&project, &chat);
}

#[test]
fn a_moved_repository_keeps_its_chats_and_its_work() {
    let project = Project::new();
    let mut chat = project.chat("ada");
    let work = Work::of(&chat);
    let (pid, moved) = (project.coordinator(), project.root.join("moved"));
    fs::rename(&project.dir, &moved).unwrap();
    chat.dir = moved.clone();
    let there = |args: &[&str]| project.json(&[&["-C", "moved"], args].concat());

    assert_eq!(
        there(&["check-issue", "--issue", "42"])["owner"]["session"],
        chat.session
    );
    await_exit(pid);
    assert!(!project.dir.exists(), "the old place was made again");
    assert_eq!(
        column(&there(&["list"])["chats"], "worktree"),
        [moved.display().to_string()]
    );
    // Once from the store, and once from the copies.
    for _ in 0..2 {
        assert_eq!(
            there(&["load", &work.token, "--no-restore"])["snapshot"]["worktree"],
            json!(moved)
        );
        project.write(moved.join("tax.py"), "RATE = 0\n");
        chat.jkz(&["restore", "rounded", "--code", "--force"]).ok();
        assert_eq!(project.read(moved.join("tax.py")), "RATE = 19\n");
        chat.jkz(&["coordinator", "stop"]).ok();
        project.write(moved.join(".git/jkz/store.redb"), "");
    }
}

#[test]
fn a_copied_repository_is_a_project_of_its_own() {
    let project = Project::new();
    let chat = project.chat("ada");
    let work = Work::of(&chat);
    let pid = project.coordinator();
    freeze(pid);
    project.sh("cp -a . ../copy");
    signal(pid, libc::SIGCONT);
    let there =
        |args: &[&str]| project.jkz(&[&["-C", "../copy", "--session", "copyist"], args].concat());

    assert_lacks(&there(&["list"]).ok(), &["ada"]);
    there(&["claim", "issue", "42"]).ok();
    assert_has(
        &there(&["load", &work.token]).ok(),
        &["Tax is rounded once"],
    );
    project.write("tax.py", "RATE = 7\n");
    project.write("../copy/tax.py", "RATE = 0\n");
    there(&["restore", "rounded", "--code", "--force"]).ok();
    assert_eq!(
        [project.read("../copy/tax.py"), project.read("tax.py")],
        ["RATE = 19\n", "RATE = 7\n"]
    );
    assert_eq!(project.coordinator(), pid);
    work.assert_whole(&project, &chat);
}

#[test]
fn a_deleted_repository_ends_its_coordinator_and_stays_deleted() {
    let project = Project::new();
    let chat = project.chat("ada");
    Work::of(&chat);
    let (pid, socket) = (project.coordinator(), socket(&project));
    wait_until("the repository is deleted", || {
        fs::remove_dir_all(&project.dir).is_ok()
    });
    let payload = chat.payload("UserPromptSubmit", json!({ "prompt": "go on" }));
    assert_eq!(
        Output::of(&mut hook_command(&project, &chat), &payload).ok(),
        ""
    );
    await_exit(pid);
    assert!(!project.dir.exists() && !socket.exists());
}
