//! The same hooks through hcom, another tool that lets chats see each other.

use crate::calls::{Calls, command_line, report_failed_open};
use crate::report::{self, Unit};
use crate::scene::{self, CHATS, FILES};
use crate::support::{Chat, Output, Project, assert_has, column, json, signal, wait_for};
use crate::timing::Pair;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub const VARIABLE: &str = "JKZ_BENCH_HCOM";
/// Set once the benchmark runs in a network namespace of its own.
const OFFLINE: &str = "JKZ_BENCH_OFFLINE";

/// hcom registers only the chats that it launches, so it gets this to launch. It ends when the benchmark does.
const STAND_IN: &str = r#"[ "$1" = --version ] && { echo '2.1.200 (Claude Code)'; exit; }
hcom sessionstart < "$HOME/start.json" > /dev/null
{ echo "$$"; env | grep '^HCOM_'; } > "$HOME/started.part"
mv "$HOME/started.part" "$HOME/started"
exec tail -f /dev/null --pid="$(cat "$HOME/benchmark.pid")""#;

pub fn executable() -> Option<PathBuf> {
    std::env::var_os(VARIABLE).map(PathBuf::from)
}

/// Starts the benchmark over with no network, since hcom looks for updates. Wrapping each call would slow hcom.
pub fn leave_the_network() {
    if std::env::var_os(OFFLINE).is_none() {
        let mut again = Command::new("unshare");
        again
            .args(["--map-root-user", "--net"])
            .arg(std::env::current_exe().unwrap())
            .args(std::env::args_os().skip(1));
        panic!("cannot run unshare: {}", again.env(OFFLINE, "1").exec());
    }
}

/// A chat as hcom knows it.
struct Peer {
    launcher: Child,
    stand_in: u32,
    variables: Vec<(String, String)>,
}

impl Peer {
    fn launch(project: &Project, hcom: &Path, chat: &Chat) -> Self {
        let start = scene::payload(
            project,
            chat,
            "SessionStart",
            json!({ "source": "startup" }),
        );
        project.write(project.home.join("start.json"), start);
        let mut launch = project.command(hcom);
        launch
            .args(["claude", "--terminal", "here"])
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        let launcher = launch.spawn().unwrap();
        let file = project.home.join("started");
        let started = wait_for("hcom has launched a chat", || {
            fs::read_to_string(&file).ok()
        });
        fs::remove_file(file).unwrap();
        let variables = started.lines().filter_map(|row| row.split_once('='));
        Self {
            launcher,
            stand_in: started.lines().next().unwrap().parse().unwrap(),
            variables: variables
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        signal(self.stand_in, libc::SIGTERM);
        let _ = self.launcher.wait();
    }
}

pub fn run() {
    let project = scene::project(FILES);
    let hcom = project.root.join("bin/hcom");
    let named = executable().filter(|path| path.is_absolute() && path.is_file());
    std::os::unix::fs::symlink(
        named.unwrap_or_else(|| panic!("{VARIABLE} must be a file's whole path")),
        &hcom,
    )
    .unwrap();
    project.program("claude", STAND_IN);
    project.write(
        project.home.join("benchmark.pid"),
        std::process::id().to_string(),
    );
    report::group(&format!(
        "Against {}",
        Output::of(project.command(&hcom).arg("--version"), b"")
            .ok()
            .trim()
    ));

    let chats = scene::chats(&project, CHATS);
    let peers: Vec<Peer> = chats
        .iter()
        .map(|chat| Peer::launch(&project, &hcom, chat))
        .collect();
    let as_peer = |number: usize, args: &[&str]| {
        let mut command = project.command(&hcom);
        command
            .envs(peers[number].variables.iter().cloned())
            .args(args);
        command
    };
    let hook = |number: usize, event: &str| {
        as_peer(
            number,
            &[if event == "PreToolUse" { "pre" } else { "post" }],
        )
    };
    let mut calls = Calls::against(&project, &chats, Box::new(hook));
    calls.run(96);

    // hcom shows a chat's last call. Each chat's is now an Edit; a command must replace it.
    let details = || {
        column(
            &Output::of(project.command(&hcom).args(["list", "--json"]), b"").json(),
            "status_detail",
        )
    };
    let edited = details().join("\n");
    for (round, number) in calls.last_rounds() {
        assert_has(&edited, &[&scene::path(number)]);
        let call = json!({ "tool_name": "Bash", "tool_input": { "command": command_line(round, number) } });
        Output::of(
            &mut hook(number, "PreToolUse"),
            &scene::payload(&project, &chats[number], "PreToolUse", call),
        )
        .ok();
        assert_has(&details().join("\n"), &[&format!("case_{round} ")]);
    }
    calls.report_medians(Some(0.5));

    let mut lists = Pair::default();
    for _ in 0..200 {
        lists.run(
            scene::jkz(&project, &chats[0], &["list"]),
            as_peer(0, &["list"]),
            b"",
        );
    }
    report::ratio(
        "`jkz list`",
        Unit::Millis,
        lists.work.median(),
        lists.baseline.median(),
        None,
    );
    report_failed_open(calls.verify());
}
