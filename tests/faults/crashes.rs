//! A coordinator that is killed, or cannot start.

use super::load::Load;
use super::*;

#[test]
fn kill_9_at_random_under_32_chats_loses_nothing() {
    let (project, rounds) = (impatient(), rounds(12, 1000));
    let mut random = fastrand::Rng::with_seed(9);
    let load = Load::run(&project, 32, |load| {
        for _ in 0..rounds {
            // With no answer awaited, the kill often finds a coordinator that is still starting.
            load.await_answers(random.u64(..4) * random.u64(1..4));
            let pids = wait_for("a coordinator runs", || {
                Some(project.coordinators()).filter(|pids| !pids.is_empty())
            });
            pids.iter().for_each(|pid| signal(*pid, libc::SIGKILL));
            pids.into_iter().for_each(await_exit);
        }
        load.await_answers(8);
    });
    let ([saves, claims, checkpoints], mut failures) =
        (load.counts(), load.failures.into_inner().unwrap());
    println!("{rounds} kills: {saves} saves, {claims} claims and {checkpoints} checkpoints kept");
    failures.sort();
    failures
        .chunk_by(|one, other| one == other)
        .for_each(|same| println!("{} failed with {}", same.len(), same[0]));
}

#[test]
fn work_acknowledged_just_before_a_kill_is_kept() {
    let project = Project::new();
    let chat = project.chat("ada");
    let pid = project.coordinator();
    let work = Work::of(&chat);
    let last = chat.save(json!({ "note": "the very last word" }));
    signal(pid, libc::SIGKILL);
    await_exit(pid);

    work.assert_whole(&project, &chat);
    assert_has(
        &project.jkz(&["load", &last, "--no-restore"]).ok(),
        &["the very last word"],
    );
    assert_eq!(project.live_names(), ["ada"]);
    assert_eq!(
        fs::read_dir(socket(&project).parent().unwrap())
            .unwrap()
            .count(),
        1,
        "the dead one's socket is left"
    );
}

#[test]
fn racing_clients_start_one_coordinator() {
    let project = Project::new();
    let granted = std::thread::scope(|scope| {
        let project = &project;
        let claim = move |n: u32| {
            project
                .jkz(&["--session", &format!("s{n}"), "claim", "issue", "7"])
                .code
        };
        let racing: Vec<_> = (0..16).map(|n| scope.spawn(move || claim(n))).collect();
        let mut codes: Vec<i32> = racing
            .into_iter()
            .map(|racer| racer.join().unwrap())
            .collect();
        codes.sort();
        codes
    });
    assert_eq!(granted, [vec![0], vec![1; 15]].concat());
    wait_until("one coordinator runs", || project.coordinators().len() == 1);
}

#[test]
fn a_failed_start_shows_its_cause() {
    let project = Project::new();
    fs::create_dir_all(project.state().join("address/in-the-way")).unwrap();
    assert_has(
        &project.jkz(&["list"]).exits(3),
        &["cannot start the coordinator", "jkz/address", "directory"],
    );
    assert_diagnosed(&project, "socket", &["jkz/address"]);
    let sockets = project
        .root
        .join(format!("tmp/jkz-{}", jkz_proto::process::user_id()));
    assert_eq!(
        fs::read_dir(sockets).unwrap().count(),
        0,
        "a failed start left its socket"
    );

    fs::remove_dir_all(project.state().join("address")).unwrap();
    project.jkz(&["list"]).ok();
}

#[test]
fn a_coordinator_that_crashes_as_it_starts_is_quoted_and_not_started_for_ever() {
    let mut project = Project::new();
    let installed = super::versions::install(&project, &project.binary);
    project.binary = installed.clone();
    let mut save = project.command(&project.binary);
    save.args(["save", "--input", "-"])
        .stdin(std::process::Stdio::piped())
        .stderr(std::process::Stdio::piped());
    let mut save = save.spawn().unwrap();
    // Once it has its input, the command starts whatever now has its binary's name.
    let (broken, starts) = (project.root.join("broken"), project.root.join("starts"));
    project.script(
        &broken,
        &format!(
            "echo >> {}; echo 'libc is too old' >&2; exit 127",
            starts.display()
        ),
    );
    fs::rename(broken, installed).unwrap();

    save.stdin
        .take()
        .unwrap()
        .write_all(br#"{"note": "a note"}"#)
        .unwrap();
    assert_has(
        &String::from_utf8_lossy(&save.wait_with_output().unwrap().stderr),
        &["cannot start the coordinator", "libc is too old"],
    );
    assert_eq!(fs::read_to_string(starts).unwrap().lines().count(), 3);
}

/// Takes the stopped coordinator's place, and hangs up on `requests` requests.
fn with_deaths<T>(project: &Project, requests: usize, work: impl FnOnce() -> T) -> T {
    stop(project);
    let listener = std::os::unix::net::UnixListener::bind(socket(project)).unwrap();
    listener.set_nonblocking(true).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            for _ in 0..requests {
                frame::read(&mut wait_for("a client connects", || listener.accept().ok()).0)
                    .unwrap();
            }
        });
        work()
    })
}

#[test]
fn a_request_that_a_coordinator_died_over_is_repeated_only_where_that_is_safe() {
    let project = Project::new();
    (0..2).for_each(|_| drop(project.jkz(&["checkpoint", "twin"]).ok()));
    assert_has(
        &with_deaths(&project, 1, || project.jkz(&["forget", "twin"])).exits(3),
        &["look whether"],
    );
    assert_eq!(
        column(&project.json(&["checkpoints"])["checkpoints"], "name"),
        ["twin", "twin"]
    );

    with_deaths(&project, 3, || project.jkz(&["save", "a note"])).ok();
    assert_has(
        &with_deaths(&project, 8, || project.jkz(&["list"])).exits(3),
        &["died again and again", "jkz/log"],
    );
}
