//! Upgrades and downgrades.

use super::load::Load;
use super::*;
use std::path::Path;

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A copy of the binary in which a 9 follows each of the `markers` in place of the digit that was there.
fn newer(project: &Project, markers: &[&str]) -> PathBuf {
    let (bytes, copy) = (
        fs::read(&project.binary).unwrap(),
        project.root.join("newer"),
    );
    // Other processes do the writing, or a parallel test's fork could hold the copy open.
    project.sh(&format!(
        "cp '{}' {}",
        project.binary.display(),
        copy.display()
    ));
    for marker in markers {
        let mut from = 0;
        let places = std::iter::from_fn(|| {
            let rest = &bytes[from..];
            // SAFETY: each pointer comes with the length of its own slice.
            let found = unsafe {
                libc::memmem(
                    rest.as_ptr().cast(),
                    rest.len(),
                    marker.as_ptr().cast(),
                    marker.len(),
                )
            };
            from = (found as usize).checked_sub(bytes.as_ptr() as usize)? + marker.len();
            Some(from)
        });
        for at in places.filter(|&at| bytes[at].is_ascii_digit()) {
            project.sh(&format!(
                "printf 9 | dd of={} bs=1 seek={at} conv=notrunc",
                copy.display()
            ));
        }
    }
    copy
}

/// Puts a copy of `binary` at the project's one place for jkz, as an installer would.
pub fn install(project: &Project, binary: &Path) -> PathBuf {
    project.sh(&format!(
        "cp '{}' ../bin/draft; mv ../bin/draft ../bin/jkz",
        binary.display()
    ));
    project.root.join("bin/jkz")
}

fn serving(project: &Project) -> String {
    project.jkz(&["list"]).ok();
    text(&project.json(&["coordinator", "status"])["version"])
}

#[test]
fn upgrades_and_downgrades_under_load_fail_no_command() {
    let mut project = Project::new();
    let (old, new) = (project.binary.clone(), newer(&project, &["jkz-release:"]));
    project.binary = install(&project, &old);
    let load = Load::run(&project, 6, |load| {
        for _ in 0..rounds(2, 50) {
            install(&project, &new);
            wait_until("the newer release serves", || {
                serving(&project).starts_with('9')
            });
            load.await_answers(6);
            install(&project, &old);
            let pid = project.coordinator();
            load.await_answers(12);
            assert_eq!(
                project.coordinator(),
                pid,
                "an older client replaced a newer coordinator"
            );
            stop(&project);
            wait_until("the older release serves", || serving(&project) == RELEASE);
        }
    });
    assert_eq!(*load.failures.lock().unwrap(), [""; 0]);
}

#[test]
fn a_newer_client_takes_over_from_busy_older_ones_with_every_journal() {
    let project = Project::new();
    let (new, chat) = (newer(&project, &["jkz-release:"]), project.chat("ada"));
    let load = Load::run(&project, 6, |load| {
        load.await_answers(6);
        chat.prompt("said just before the upgrade");
        Output::of(project.command(&new).arg("snapshots"), b"").ok();
        load.await_answers(6);
    });
    assert!(serving(&project).starts_with('9'));
    assert_eq!(
        (load.failures.lock().unwrap().len(), turns(&project, &chat)),
        (0, 1)
    );
}

#[test]
fn an_open_server_runs_the_binary_that_is_on_disk() {
    let mut project = Project::new();
    let (old, new) = (project.binary.clone(), newer(&project, &["jkz-release:"]));
    project.binary = install(&project, &old);
    let mut server = Mcp::start(project.command(&project.binary));
    let serving = || {
        text(
            &Output::of(
                project
                    .command(&old)
                    .args(["--json", "coordinator", "status"]),
                b"",
            )
            .json()["version"],
        )
    };
    server.call("save", json!({ "note": "first" })).unwrap();
    assert_eq!(serving(), RELEASE);

    install(&project, &new);
    server.call("save", json!({ "note": "second" })).unwrap();
    assert!(
        serving().starts_with('9'),
        "only a newer client replaces a coordinator"
    );

    fs::remove_file(&project.binary).unwrap();
    assert_has(
        &server.call("save", json!({})).unwrap_err(),
        &["cannot run", "jkz install"],
    );
}

#[test]
fn a_newer_store_is_never_written() {
    let project = Project::new();
    let (new, chat) = (
        newer(&project, &["jkz-release:", "jkz-format:"]),
        project.chat("ada"),
    );
    let work = Work::of(&chat);
    let with_new = |args: &[&str]| Output::of(project.command(&new).args(args), b"").ok();
    with_new(&["list"]);
    with_new(&["coordinator", "stop"]);
    let store = project.state().join("store.redb");
    let whole = fs::read(&store).unwrap();
    let assert_left_alone = |bytes: &[u8]| {
        fs::write(&store, bytes).unwrap();
        assert_has(
            &chat.jkz(&["save", "a note"]).exits(3),
            &["written by a newer jkz", "install the newer"],
        );
        assert!(
            fs::read(&store).unwrap() == bytes,
            "the store was written to"
        );
    };

    assert_left_alone(b"a layout that this release has never heard of");
    assert_left_alone(&whole);
    fs::remove_file(project.state().join("store.format")).unwrap();
    assert_left_alone(&whole);
    assert_has(&chat.prompt("go on").to_user, &["written by a newer jkz"]);

    with_new(&["list"]);
    work.assert_whole(&project, &chat);
    assert_eq!(turns(&project, &chat), 1);
}

#[test]
fn a_request_in_another_protocol_gets_a_clear_refusal() {
    let project = Project::new();
    let pid = project.coordinator();
    let mut stream = connect(&project);
    stream
        .write_all(
            &frame::encode(&json!({ "protocol": 0, "release": "0.0.1", "ask": "list" })).unwrap(),
        )
        .unwrap();
    assert_has(
        &String::from_utf8(frame::read(&mut stream).unwrap()).unwrap(),
        &["failed", RELEASE, "0.0.1"],
    );
    assert_eq!(project.coordinator(), pid);
}
