//! Clients that stall, and peers that are not this user's.

use super::*;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

#[test]
fn clients_that_send_half_a_message_or_never_read_hold_nobody_up() {
    let project = Project::new();
    let chat = project.chat("ada");
    let pid = project.coordinator();
    let token = chat.save(json!({ "gotchas": ["word ".repeat(100_000)] }));
    let claim = request::Claim {
        kind: jkz_proto::record::ClaimKind::Issue,
        value: "42".into(),
    };
    let (claim, large) = (
        request(&project, "half", claim),
        request(
            &project,
            "deaf",
            request::GetSnapshot {
                token: Some(Token::parse(&token).unwrap()),
            },
        ),
    );
    let send = |bytes: &[u8]| {
        Some(connect(&project))
            .filter(|mut stream| stream.write_all(bytes).is_ok())
            .unwrap()
    };
    let halves = [0, 2, 4, claim.len() - 1].map(|length| send(&claim[..length]));
    drop(send(&claim[..claim.len() - 1]));
    let _deaf = [
        send(&large.repeat(4)),
        send(&request(&project, "deaf", request::Subscribe {})),
    ];

    Work::of(&chat).assert_whole(&project, &chat);
    assert_eq!(project.coordinator(), pid);
    for mut half in halves {
        assert_eq!(
            half.read_to_end(&mut Vec::new()).unwrap(),
            0,
            "the coordinator hangs up"
        );
    }
    stop(&project);
    assert!(!is_alive(pid));
}

#[test]
fn a_notice_that_a_hook_never_read_is_told_again() {
    let project = Project::new();
    let (ada, bob) = (project.chat("ada"), project.chat("bob"));
    bob.jkz(&["share", "money is in cents"]).ok();
    let ask = Ask::Event {
        event: super::time::prompt(&project, &ada, 1),
        patience: 30_000,
    };
    let verdict = exchange(
        &mut connect(&project),
        &frame::encode(&Message::new(ask)).unwrap(),
    );
    assert_has(&verdict.to_string(), &["money is in cents"]);
    ada.await_notice("money is in cents");
}

#[test]
fn a_coordinator_out_of_descriptors_takes_no_chat_for_dead() {
    let project = Project::new();
    let pid = project.coordinator();
    let (chat, mut stream) = (
        Chat::unstarted(&project, "ada", &project.dir),
        connect(&project),
    );
    let list = request(&project, "reader", request::List { all: false });
    exchange(&mut stream, &list);
    set_limit(&project, pid, "nofile=3");
    let ask = Ask::Event {
        event: super::time::prompt(&project, &chat, 1),
        patience: 30_000,
    };
    exchange(&mut stream, &frame::encode(&Message::new(ask)).unwrap());
    for _ in 0..200 {
        assert_eq!(column(&exchange(&mut stream, &list), "session"), ["ada-id"]);
    }

    set_limit(&project, pid, "nofile=256");
    assert_eq!(project.live_names().len(), 1);
    drop(chat);
    wait_until("the chat has ended", || project.live_names().is_empty());
}

/// Runs `work` on a thread that has another user's id. Only root can.
fn as_nobody<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let become_nobody = || {
        // SAFETY: the raw call changes this thread alone, and the thread ends with `work`.
        assert_eq!(
            unsafe { libc::syscall(libc::SYS_setresuid, NOBODY, NOBODY, NOBODY) },
            0
        );
        work()
    };
    std::thread::scope(|scope| scope.spawn(become_nobody).join().unwrap())
}

#[test]
fn another_user_is_kept_out() {
    let project = Project::new();
    project.coordinator();
    let (socket, list) = (
        socket(&project),
        request(&project, "other", request::List { all: false }),
    );
    let folder = socket.parent().unwrap();
    for private in [folder, &project.state()] {
        assert_eq!(
            fs::metadata(private).unwrap().permissions().mode() & 0o777,
            0o700
        );
    }
    if is_root() {
        project.sh(&format!(
            "chmod 777 .. ../tmp {} {}",
            folder.display(),
            socket.display()
        ));
        let mut stream = as_nobody(|| UnixStream::connect(&socket)).unwrap();
        let _ = stream.write_all(&list);
        assert!(
            frame::read(&mut stream).is_err(),
            "another user was answered"
        );

        // Nor does a client speak to another user who listens at the last address.
        stop(&project);
        let listener = as_nobody(|| UnixListener::bind(&socket)).unwrap();
        let _chat = project.chat("ada");
        assert_eq!(project.live_names(), ["ada"]);
        assert_eq!(
            listener
                .accept()
                .unwrap()
                .0
                .read_to_end(&mut Vec::new())
                .unwrap(),
            0
        );
    } else {
        let _ = writeln!(
            std::io::stderr(),
            "note: only root can connect as another user; the folders are checked"
        );
    }

    stop(&project);
    fs::remove_dir_all(folder).unwrap();
    std::os::unix::fs::symlink(&project.home, folder).unwrap();
    assert_has(
        &project.jkz(&["list"]).exits(3),
        &["it is a link, or another user owns it"],
    );
}

#[test]
#[ignore = "needs user namespaces"]
fn the_command_line_works_from_another_pid_namespace() {
    let project = Project::new();
    let _ada = project.chat("ada");
    let confined = |args: &[&str]| {
        let mut command = project.command("unshare");
        Output::of(
            command
                .args(["-rpf", "--mount-proc"])
                .arg(&project.binary)
                .args(args),
            b"",
        )
        .ok()
    };
    let pid = project.coordinator();
    assert_has(&confined(&["list"]), &["ada"]);

    assert_has(
        &confined(&["coordinator", "stop"]),
        &[&format!("process {pid}")],
    );
    project.jkz(&["coordinator", "status"]).exits(1);
}
