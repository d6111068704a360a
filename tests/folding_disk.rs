//! A checkout and its views on a disk that ignores case and Unicode's normal forms, as most users have.

use crate::support::tools::python_tools;
use crate::support::*;
use std::path::Path;
use std::process::{Child, Stdio};

const COMPOSED: &str = "caf\u{e9}.txt";
const DECOMPOSED: &str = "cafe\u{301}.txt";

struct Mount(Child);

impl Mount {
    fn over(project: &Project, place: &Path) -> Self {
        let backing = place.with_extension("backing");
        std::fs::create_dir_all(place).unwrap();
        std::fs::write(place.join(".probe"), "").unwrap();
        std::fs::rename(place, &backing).unwrap();
        std::fs::create_dir(place).unwrap();
        let mut server = project.command(python_tools().join("python"));
        server
            .args(["-c", include_str!("support/folding.py")])
            .args([&backing, place]);
        let mount = Self(
            server
                .current_dir("/")
                .stdin(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        wait_until("the disk is mounted", || place.join(".PROBE").exists());
        std::fs::remove_file(place.join(".probe")).unwrap();
        mount
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

/// Runs `test` in a project with an upstream, which has run `upstream` since.
fn on_such_a_disk(upstream: &str, test: impl FnOnce(&Project)) {
    let project = Project::new();
    project.sh(&format!(
        "mkdir ui; seq 9 > ui/button.txt; seq 11 19 > user.txt; seq 21 29 > {COMPOSED}"
    ));
    project.commit_all("Files");
    project.other_clone();
    project.upstream(upstream);
    project.git(&["config", "core.ignoreCase", "true"]);
    let _mounts = [project.dir.clone(), project.home.join(".cache")]
        .map(|place| Mount::over(&project, &place));
    test(&project);
    project.stop_coordinator();
}

fn files(project: &Project) -> String {
    project.sh(
        "find . -name .git -prune -o -type f -name '*.txt' -print | LC_ALL=C sort | xargs wc -l",
    )
}

#[test]
#[ignore = "needs Python with venv, and the right to mount with FUSE"]
fn a_pull_of_another_spelling_keeps_the_files_and_their_changes_and_is_undone() {
    let renames = [
        ("user.txt", "User.txt", "User.txt"),
        ("ui", "UI", "UI/button.txt"),
        (COMPOSED, DECOMPOSED, DECOMPOSED),
    ];
    for (old, new, file) in renames {
        on_such_a_disk(&format!("git mv {old} {new}"), |project| {
            let (ann, bob) = (project.chat("ann"), project.chat("bob"));
            ann.edit("user.txt", "11\n", "11\nmine\n");
            ann.edit("ui/button.txt", "1\n", "1\nmine\n");
            ann.edit(COMPOSED, "21\n", "21\nmine\n");
            let before = files(project);
            bob.jkz(&["pull"]).ok();
            assert_has(&files(project), &[file, "30 total"]);
            assert_eq!(
                ann.jkz(&["diff"]).ok().matches("\n+mine").count(),
                3,
                "{new}"
            );
            bob.jkz(&["undo"]).ok();
            assert_eq!(files(project), before);
            bob.jkz(&["pull"]).ok();
            ann.jkz(&["commit", "-m", "Mine"]).ok();
            assert_eq!(
                project.git(&["show", "--shortstat", "--format="]).trim(),
                "3 files changed, 3 insertions(+)"
            );
            assert_eq!(project.changes(), "");
        });
    }
}

#[test]
#[ignore = "needs Python with venv, and the right to mount with FUSE"]
fn a_chats_own_change_of_case_is_tested_set_aside_and_committed() {
    for is_in_view in [false, true] {
        on_such_a_disk("echo more >> README.md", |project| {
            let (ann, before) = (project.chat("ann"), files(project));
            match is_in_view {
                true => drop(ann.jkz(&["git", "mv", "user.txt", "User.txt"]).ok()),
                false => drop(ann.bash("git mv user.txt User.txt")),
            }
            ann.edit("User.txt", "11\n", "11\nmine\n");
            let renamed = files(project);
            assert_has(&renamed, &["10 ./User.txt"]);
            assert_eq!(ann.jkz(&["check", "--", "wc -l U*"]).ok(), "10 User.txt\n");
            for [away, back] in [["discard", "undo"], ["park", "unpark"]] {
                ann.jkz(&[away]).ok();
                assert_eq!(files(project), before, "{away}");
                ann.jkz(&[back]).ok();
                assert_eq!(files(project), renamed, "{back}");
            }
            ann.jkz(&["commit", "-m", "Rename"]).ok();
            assert_eq!(project.sh("git ls-files | grep -i user"), "User.txt\n");
            assert_eq!(project.at("HEAD", "User.txt"), project.read("User.txt"));
            assert_eq!(project.changes(), "");
        });
    }
}
