//! Sending and fetching one handoff, against git's push and fetch of one commit to the same remote.

use crate::report;
use crate::scene::{self, FILES};
use crate::support::Project;
use crate::timing::{PAUSE, Pair, think};
use std::process::Command;

const ROUNDS: usize = 21;
const TARGET: f64 = 2.0;

pub fn run() {
    report::group("Between machines, over a file remote, 5,000 files");
    let project = scene::project(FILES);
    let clone = project.other_clone();
    let chat = scene::chat(&project, 0);
    let git = |dir: &std::path::Path, line: &str| {
        let mut command: Command = project.command(project.root.join("bin/git"));
        command.current_dir(dir).args(line.split(' '));
        command
    };
    for handoffs in [10, 1000] {
        let (mut sends, mut fetches) = (Pair::default(), Pair::default());
        let line = |round: usize| format!("Round {round} of {handoffs}");
        fill(&project, handoffs, |round| {
            chat.save(serde_json::json!({ "summary": line(round) }));
            chat.jkz(&["send"]).ok();
        });
        for round in 0..ROUNDS {
            chat.write("notes.txt", &line(round)).passed();
            chat.save(scene::save_body(round));
            let commit = project.sh(&format!(
                "echo '{}' | git commit-tree HEAD^{{tree}} -p HEAD",
                line(round)
            ));
            think(&project, PAUSE);
            let push = git(
                &project.dir,
                &format!("push -qf origin {}:refs/heads/plain", commit.trim()),
            );
            let name = sends
                .run(scene::jkz(&project, &chat, &["--json", "send"]), push, b"")
                .json()["name"]
                .take();
            let mut fetch = project.command(&project.binary);
            fetch.current_dir(&clone).arg("fetch");
            assert!(
                fetches
                    .run(fetch, git(&clone, "fetch -q"), b"")
                    .stdout
                    .contains(name.as_str().unwrap())
            );
            chat.jkz(&["forget", name.as_str().unwrap(), "--remote"])
                .ok();
        }
        report::medians(
            &format!("`jkz send`, {handoffs} handoffs there, against `git push`"),
            &sends,
            TARGET,
        );
        report::medians(
            &format!("`jkz fetch`, {handoffs} handoffs there, against `git fetch`"),
            &fetches,
            TARGET,
        );
    }
}

/// Sends until the remote has so many handoffs, and then packs all three repositories, as git does by itself in time.
fn fill(project: &Project, handoffs: usize, send: impl Fn(usize)) {
    (project
        .sh("git -C ../origin.git for-each-ref refs/handoffs")
        .lines()
        .count()..handoffs)
        .for_each(send);
    project.jkz(&["-C", "../clone", "fetch"]).ok();
    project.sh("for dir in . ../clone ../origin.git; do git -C $dir gc -q; done");
}
