//! Hooks fail open, keep their events for later, and say so when it goes on.

use super::*;
use interprocess::ConnectWaitMode;
use interprocess::local_socket::{ConnectOptions, GenericFilePath, prelude::*};
use jkz_proto::limits::SPOOL_BYTES;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::Duration;

const UNCHECKED: &str = "jkz could not check this call against other chats' work";

fn spool(project: &Project) -> String {
    fs::read_to_string(project.state().join("spool")).unwrap_or_default()
}

/// Makes every start fail, so that hooks fail open at once, whatever their deadline.
fn obstruct(project: &Project) {
    stop(project);
    project.sh("mkdir -p .git/jkz; rm -f .git/jkz/lock; mkdir .git/jkz/lock");
}

fn clear_the_way(project: &Project) {
    fs::remove_dir(project.state().join("lock")).unwrap();
    project.jkz(&["list"]).ok();
}

#[test]
fn a_frozen_coordinator_with_a_full_backlog_holds_no_hook_up() {
    let project = impatient();
    let pid = project.coordinator();
    let chat = project.chat("ada");
    let work = Work::of(&chat);
    freeze(pid);

    // On a busy machine the deadline may pass before the event is spooled.
    let spooled = |part: &str, hook: &dyn Fn() -> Answer| {
        wait_until(&format!("{part} is spooled"), || {
            hook().decision.is_empty() && spool(&project).contains(part)
        });
    };
    spooled("while frozen", &|| chat.prompt("said while frozen"));
    // More than the socket holds, so that the hook is stuck in sending.
    let large =
        json!({ "file_path": project.dir.join("large.txt"), "content": "x".repeat(300_000) });
    spooled("large.txt", &|| chat.before("Write", &large));

    let socket = socket(&project);
    let queue_one = || {
        let options = ConnectOptions::new().name(socket.as_path().to_fs_name::<GenericFilePath>()?);
        options
            .wait_mode(ConnectWaitMode::Timeout(Duration::from_millis(50)))
            .connect_sync()?
            .write_all(&[0])
    };
    assert!(
        (0..100_000).any(|_| queue_one().is_err()),
        "the backlog never filled"
    );
    spooled("backlog is full", &|| {
        chat.prompt("said while the backlog is full")
    });
    assert_has(
        chat.propose("git reset --hard").asked(),
        &["could not check this command"],
    );
    assert_has(
        &project.jkz(&["list"]).exits(3),
        &["did not answer", &format!("kill -CONT {pid}")],
    );

    signal(pid, libc::SIGCONT);
    assert_eq!(project.coordinator(), pid);
    work.assert_whole(&project, &chat);
    assert_has(
        &project.json(&["show", "ada"])["turns"].to_string(),
        &["backlog is full"],
    );
}

#[test]
fn a_hook_ends_though_its_input_never_does() {
    let project = impatient();
    let chat = Chat::unstarted(&project, "ada", &project.dir);
    for block_signals in [false, true] {
        let mut command = hook_command(&project, &chat);
        // SAFETY: these calls are safe between fork and exec, and the set is filled before it is read.
        unsafe {
            command.pre_exec(move || {
                let mut all = std::mem::MaybeUninit::uninit();
                libc::sigfillset(all.as_mut_ptr());
                if block_signals {
                    libc::sigprocmask(libc::SIG_BLOCK, all.as_ptr(), std::ptr::null_mut());
                }
                Ok(())
            });
        }
        let mut hook = command.stdin(Stdio::piped()).spawn().unwrap();
        let mut input = hook.stdin.take().unwrap();
        let _ = input.write_all(b"{\"hook_event_name\": ");
        assert_eq!(
            wait_for("the hook ends", || hook.try_wait().unwrap()).code(),
            Some(0)
        );
        hook.wait().unwrap();
    }
    assert_diagnosed(
        &project,
        "hooks",
        &["2 hooks failed open", "ran out of time"],
    );
}

#[test]
fn a_hook_exits_0_whatever_it_runs_out_of() {
    let project = Project::new();
    let chat = Chat::unstarted(&project, "ada", &project.dir);
    obstruct(&project);
    let payload = chat.payload("UserPromptSubmit", json!({ "prompt": "x".repeat(7 << 20) }));
    for limit in [
        "ulimit -f 0",
        "ulimit -n 4",
        "ulimit -d 16384",
        "exec >/dev/full",
        "exec <&- >&- 2>&-",
    ] {
        let line = format!("{limit}; exec '{}' hook", project.binary.display());
        assert_eq!(
            Output::of(project.command("bash").args(["-c", &line]), &payload).code,
            0,
            "{limit}"
        );
    }
}

#[test]
fn spooled_events_hold_no_secret_and_no_file() {
    let project = Project::new();
    let chat = project.chat("ada");
    obstruct(&project);
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    chat.prompt(&format!("push with {secret} please"));
    chat.answer(&format!("I used {secret}"));
    chat.propose(&format!("rm -rf cache-for/{secret}"));
    chat.bash(&format!("echo {secret}; false"));
    chat.cron("c1", "0 * * * *", &format!("poll with {secret}"));
    chat.write(".env", "COLOUR=ultramarine\n");

    assert_has(
        &spool(&project),
        &["push with", "I used", "rm -rf", "poll with", ".env"],
    );
    assert_lacks(&spool(&project), &[&secret, "ultramarine"]);
}

#[test]
fn the_spool_is_bounded() {
    let project = Project::new();
    let chat = project.chat("ada");
    obstruct(&project);
    chat.prompt("the first prompt");
    let file = fs::File::options()
        .append(true)
        .open(project.state().join("spool"))
        .unwrap();
    file.set_len(SPOOL_BYTES - 2000).unwrap();
    chat.prompt(&"too long to fit ".repeat(1000));
    chat.prompt("short enough");
    assert!(file.metadata().unwrap().len() <= SPOOL_BYTES);

    clear_the_way(&project);
    assert_eq!(
        column(&project.json(&["show", "ada"])["turns"], "prompt"),
        ["the first prompt", "short enough"]
    );
    assert_eq!(spool(&project), "");
}

#[test]
fn spooled_events_are_applied_exactly_once() {
    let project = Project::new();
    let chat = project.chat("ada");
    obstruct(&project);
    // More than a chat's journal remembers the ids of.
    (0..80).for_each(|n| drop(chat.prompt(&format!("prompt {n}"))));
    let events = spool(&project);
    clear_the_way(&project);
    assert_eq!((turns(&project, &chat), spool(&project).as_str()), (80, ""));

    // As if the kill had come between storing the events and emptying the spool.
    project.kill_coordinator();
    fs::write(project.state().join("spool"), &events).unwrap();
    assert_eq!(turns(&project, &chat), 80);
}

#[test]
fn events_spooled_during_drains_are_applied_exactly_once() {
    let project = Project::new();
    let chat = project.chat("ada");
    let (place, count) = (
        jkz_system::project::Project::find(&project.dir).unwrap(),
        rounds(600, 20_000),
    );
    std::thread::scope(|scope| {
        let spooling = scope.spawn(|| {
            for id in 0..count {
                jkz_system::spool::push(&place, super::time::prompt(&project, &chat, id)).unwrap();
            }
        });
        let draining = || {
            let (mut stream, list) = (
                connect(&project),
                request(&project, "reader", request::List { all: false }),
            );
            (0..20).for_each(|_| drop(exchange(&mut stream, &list)));
        };
        (0..6).for_each(|_| drop(scope.spawn(draining)));
        spooling.join().unwrap();
    });
    assert_eq!(turns(&project, &chat), count);
}

#[test]
fn the_user_is_told_once_that_hooks_keep_failing_and_doctor_shows_why() {
    let project = Project::new();
    let (ada, bob) = (project.chat("ada"), project.chat("bob"));
    obstruct(&project);
    ada.tool("Glob", json!({}), json!({})).assert_silent();
    let first = ada.prompt("go on");
    assert_has(
        &first.to_user,
        &["not guarding or recording", "jkz/lock", "jkz doctor"],
    );
    assert_eq!(first.context, "");
    ada.prompt("go on").assert_silent();
    bob.prompt("go on").assert_silent();
    assert_diagnosed(&project, "hooks", &["4 hooks failed open", "jkz/lock"]);

    clear_the_way(&project);
    assert_diagnosed(&project, "hooks", &["4 hooks failed open"]);
    assert!(diagnosis(&project, "hooks").0);
}

#[test]
fn one_slow_answer_is_not_worth_telling_and_a_run_of_them_is() {
    let project = impatient();
    let chat = Chat::unstarted(&project, "ada", &project.dir);
    freeze(project.coordinator());
    chat.prompt("go on").assert_silent();
    let told = wait_for("the user is told", || {
        Some(chat.prompt("go on").to_user).filter(|told| !told.is_empty())
    });
    assert_has(&told, &["did not answer in time", "jkz doctor"]);
    chat.prompt("go on").assert_silent();
}

#[test]
fn a_hook_that_runs_out_of_time_says_so_once_and_doctor_counts_it() {
    let mut project = Project::new();
    project
        .env
        .insert("JKZ_HOOK_DEADLINE_MS".into(), "2000".into());
    let chat = Chat::unstarted(&project, "ada", &project.dir);
    fs::remove_file(project.root.join("bin/git")).unwrap();
    let until_the_test_ends = format!(
        "while [ -d '{}' ]; do sleep 0.1; done",
        project.root.display()
    );
    // Only git can say whether this is a file's name or a commit's id.
    project.write("cafe", "");
    project.git_that("../bin/git", "*rev-parse*cafe*", &until_the_test_ends);

    // Two answers would not parse as one.
    assert_has(
        chat.propose("git checkout cafe").asked(),
        &["could not check this command"],
    );
    assert_diagnosed(
        &project,
        "hooks",
        &["1 hook failed open", "ran out of time"],
    );
}

#[test]
fn a_git_that_is_slower_than_the_short_deadline_does_not_blind_the_guard() {
    let project = impatient();
    let (ada, bob) = (project.chat("ada"), project.chat("bob"));
    project.write("cafe", "");
    project.commit_all("Add a file whose name could be an id");
    ada.write("cafe", "RATE = 19\n");
    fs::remove_file(project.root.join("bin/git")).unwrap();
    project.git_that("../bin/git", "*rev-parse*cafe*", "sleep 0.4");

    // On a busy machine even the long deadline may pass.
    let reason = wait_for("the guard objects", || {
        Some(bob.propose("git checkout cafe").reason).filter(|why| !why.is_empty())
    });
    assert_has(&reason, &["ada", "cafe"]);
}

#[test]
fn without_a_coordinator_each_destructive_command_is_asked_about_and_edits_are_called_unchecked() {
    let project = Project::new();
    let (ada, bob) = (project.chat("ada"), project.chat("bob"));
    obstruct(&project);
    for _ in 0..2 {
        assert_has(
            ada.propose("git stash").asked(),
            &["could not check this command"],
        );
    }
    ada.propose("cargo test").assert_silent();
    ada.propose("git commit --dry-run").assert_silent();

    let edit = json!({ "file_path": project.dir.join("tax.py"), "content": "RATE = 19\n" });
    assert_has(ada.before("Write", &edit).passed(), &[UNCHECKED]);
    assert_has(
        ada.before("Write", &edit).passed(),
        &[&format!("{UNCHECKED} either.")],
    );
    assert_has(
        bob.before("Write", &edit).passed(),
        &[UNCHECKED, "Tell the user"],
    );
    project.shift_clock(11 * 60);
    assert_has(
        ada.before("Write", &edit).passed(),
        &[UNCHECKED, "Tell the user"],
    );
}
