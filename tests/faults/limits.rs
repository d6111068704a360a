//! Input past each limit is refused within a cap on memory and on processor time.

use super::*;
use jkz_proto::limits::{FRAME_BYTES, LIVE_CHATS, SAVE_BYTES};
use std::io::Read;

/// Each process, the coordinator too, is killed past 256 MiB of data or 20 seconds of work.
fn capped() -> Project {
    let mut project = Project::new();
    run_through(&mut project, "ulimit -d 262144; ulimit -t 20; exec");
    project
}

/// A file of `bytes` that takes no room.
fn hollow(project: &Project, path: &str, bytes: u64) {
    fs::File::create(project.dir.join(path))
        .unwrap()
        .set_len(bytes)
        .unwrap();
}

fn nested(depth: usize) -> String {
    format!(
        "{{\"note\": {}\"deep\"{}}}",
        "[".repeat(depth - 1),
        "]".repeat(depth - 1)
    )
}

#[test]
fn a_save_past_its_size_or_depth_is_refused() {
    let project = capped();
    let save = |body: &str| project.jkz_with(&["save", "--input", "-"], body.as_bytes());
    let of_size =
        |bytes: usize| format!("{{\"note\":\"{}\"}}", &"word ".repeat(bytes)[..bytes - 11]);
    assert_has(
        &save(&of_size(SAVE_BYTES + 1)).exits(2),
        &["limit of 1 MiB"],
    );
    assert_has(
        &project.jkz(&["save", "--input", "/dev/zero"]).exits(2),
        &["limit of 1 MiB"],
    );
    for depth in [65, 400_000] {
        assert_has(&save(&nested(depth)).exits(2), &["limit of 64"]);
    }
    assert_eq!(project.json(&["snapshots"])["snapshots"], json!([]));
    save(&nested(64)).ok();
    save(&of_size(SAVE_BYTES)).ok();
}

#[test]
fn an_import_past_its_size_or_depth_is_refused() {
    let project = capped();
    hollow(&project, "huge.json", 8 << 30);
    project.write("deep.json", nested(400_000));
    for (file, limit) in [
        ("huge.json", "limit of 16 MiB"),
        ("deep.json", "limit of 64"),
    ] {
        assert_has(&project.jkz(&["import", file]).exits(2), &[limit]);
    }
}

#[test]
fn a_hook_payload_past_its_size_or_depth_lets_the_call_through() {
    let project = capped();
    let chat = project.chat("ada");
    let endless = hook_command(&project, &chat)
        .stdin(fs::File::open("/dev/zero").unwrap())
        .output()
        .unwrap();
    assert_eq!((endless.status.code(), endless.stdout.len()), (Some(0), 0));
    assert_diagnosed(&project, "hooks", &["limit of 64 MiB"]);
    assert_eq!(chat.raw_hook(nested(400_000).as_bytes()).ok(), "");
    assert_diagnosed(&project, "hooks", &["limit of 64 levels"]);
}

#[test]
fn a_message_past_its_size_or_depth_ends_only_its_connection() {
    let project = capped();
    let pid = project.coordinator();
    let deep = format!("{{\"protocol\": 1, \"release\": {}", "[".repeat(400_000));
    let header = |length: usize| (length as u32).to_be_bytes().to_vec();
    for message in [
        header(FRAME_BYTES + 1),
        header(u32::MAX as usize),
        [header(deep.len()), deep.into()].concat(),
    ] {
        let mut stream = connect(&project);
        stream.write_all(&message).unwrap();
        assert_eq!(stream.read_to_end(&mut Vec::new()).unwrap(), 0);
    }
    // A length alone reserves no memory.
    let announce = |_| {
        Some(connect(&project)).filter(|mut stream| stream.write_all(&header(FRAME_BYTES)).is_ok())
    };
    let _announced: Vec<UnixStream> = (0..32).map(|n| announce(n).unwrap()).collect();
    assert_eq!(project.coordinator(), pid);
}

#[test]
fn a_chat_past_the_limit_is_refused_and_its_hooks_pass() {
    let project = capped();
    project.coordinator();
    let mut stream = connect(&project);
    for n in 0..LIVE_CHATS {
        let register = request::Register {
            process: None,
            issue: None,
            description: None,
        };
        exchange(&mut stream, &request(&project, &format!("s{n}"), register));
    }
    assert_has(
        &project.jkz(&["--session", "extra", "register"]).exits(3),
        &["1024 live chats", "limit"],
    );
    let chat = project.chat("ada");
    chat.banner.assert_silent();
    chat.write("tax.py", "RATE = 19\n").assert_silent();
    chat.propose("git status").assert_silent();
    assert_eq!(project.live_names().len(), LIVE_CHATS);

    project.jkz(&["--session", "s0", "deregister"]).ok();
    chat.prompt("go on");
    assert!(column(&project.json(&["list"])["chats"], "session").contains(&chat.session));
}

#[test]
fn a_long_turn_is_journaled_up_to_the_limit_and_marked() {
    let project = capped();
    let chat = project.chat("ada");
    chat.prompt(&"é word ".repeat(300_000));
    chat.answer(&"é word ".repeat(300_000));
    let turn = &project.json(&["show", "ada"])["turns"][0];
    for part in [text(&turn["prompt"]), text(&turn["answer"])] {
        assert!(
            (60 << 10..65 << 10).contains(&part.len()),
            "{} bytes",
            part.len()
        );
        assert_has(&part[part.ceil_char_boundary(part.len() - 100)..], &["cut"]);
    }
}

#[test]
fn a_large_untracked_file_stays_out_of_checkpoints_and_restores() {
    let project = capped();
    hollow(&project, "dump.bin", 8 << 30);
    assert_has(&project.jkz(&["checkpoint", "before"]).ok(), &["dump.bin"]);
    hollow(&project, "dump.bin", 7 << 30);
    project.write("cart.py", "changed\n");
    project.jkz(&["restore", "before", "--code"]).ok();
    assert_eq!(project.read("cart.py"), CART);
    assert_eq!(
        fs::metadata(project.dir.join("dump.bin")).unwrap().len(),
        7 << 30
    );
}
