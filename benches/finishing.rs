//! Views, committing and pulling, against plain git in a twin repository that has the same changes.

use crate::report::{self, Unit};
use crate::scene::{self, CHATS, FILES, MANY_FILES};
use crate::support::{Chat, Project};
use crate::timing::{PAUSE, Pair, Samples, think};
use std::process::Command;

const ROUNDS: usize = 31;
/// The files that each commit or pull changes. The last one holds a neighbour's uncommitted line too.
const CHANGED: [usize; 3] = [20, 21, CHATS - 1];

pub fn run() {
    for (files, title) in [
        (FILES, "Finishing work, 5,000 files"),
        (MANY_FILES, "Finishing work, 50,000 files"),
    ] {
        report::group(title);
        let (project, twin) = (scene::project(files), scene::project(files));
        let chats = scene::working_chats(&project);
        report::medians(
            "a first view, against `git worktree add`",
            &first_views(&project, &twin, &chats[1..4]),
            1.5,
        );
        let mut times = Pair::default();
        for _ in 0..ROUNDS {
            times.run(
                scene::jkz(&project, &chats[1], &["git", "status"]),
                git(&twin, &["status"]),
                b"",
            );
        }
        report::medians("`jkz git status`, against `git status`", &times, 3.0);
        report::medians(
            "`jkz commit` of 3 files, against `git commit -a`",
            &commits(&project, &twin, &chats[0]),
            4.0,
        );
        report::medians(
            "that commit, against one with `--alone`, which seeks no needs",
            &with_and_without_needs(&project, &chats[0], &twin),
            1.2,
        );
        report::medians(
            "`jkz pull` of 3 files, against `git pull`",
            &pulls(&project, &twin, &chats[0]),
            3.0,
        );
        assert_eq!(
            project.owner_names(&scene::path(CHATS - 1)),
            [chats[CHATS - 1].name.as_str()]
        );
    }
    packages();
}

fn first_views(project: &Project, twin: &Project, chats: &[Chat]) -> Pair {
    let mut times = Pair::default();
    for chat in chats {
        let add = git(
            twin,
            &[
                "worktree",
                "add",
                "-q",
                "--detach",
                &format!("../{}", chat.name),
            ],
        );
        times.run(
            scene::jkz(project, chat, &["git", "rev-parse", "HEAD"]),
            add,
            b"",
        );
    }
    times
}

fn packages() {
    report::group("A view with 500 MB of packages in 25,000 files");
    let project = scene::project(100);
    project.write(".git/info/exclude", "node_modules/\n");
    for file in 0..25_000 {
        project.write(
            format!("node_modules/p{}/lib/f{file}.js", file / 25),
            "x".repeat(20_000),
        );
    }
    let chat = scene::chat(&project, 0);
    for row in ["the first `jkz check`", "the next"] {
        let mut times = Samples::default();
        times.run(
            scene::jkz(
                &project,
                &chat,
                &["check", "--", "test", "-d", "node_modules/p0"],
            ),
            b"",
        );
        report::amount(row, Unit::Millis, times.median(), None);
    }
    let size = project.sh("du -sk ~/.cache/jkz/views | cut -f1");
    report::amount(
        "disk",
        Unit::Mebibytes,
        size.trim().parse::<f64>().unwrap() / 1024.0,
        None,
    );
}

fn git(project: &Project, args: &[&str]) -> Command {
    let mut command = project.command(project.root.join("bin/git"));
    command.args(args);
    command
}

fn commits(project: &Project, twin: &Project, chat: &Chat) -> Pair {
    let mut times = Pair::default();
    for round in 0..ROUNDS {
        let (old, new) = (
            format!("total + {}_0", 10 + round),
            format!("total - {round}"),
        );
        for path in CHANGED.map(scene::path) {
            chat.edit(&path, &old, &new).passed();
            twin.write(&path, twin.read(&path).replacen(&old, &new, 1));
        }
        think(project, PAUSE);
        times.run(
            scene::jkz(project, chat, &["commit", "-m", "Prices"]),
            git(twin, &["commit", "-am", "Prices"]),
            b"",
        );
        let path = scene::path(CHATS - 1);
        assert_eq!(project.at("HEAD", &path), twin.at("HEAD", &path));
    }
    times
}

/// The twin only keeps up, for the pulls that follow.
fn with_and_without_needs(project: &Project, chat: &Chat, twin: &Project) -> Pair {
    let mut times = Pair::default();
    for round in 0..2 * ROUNDS {
        let [old, new] = [round, round + 1]
            .map(|count| format!("total - {}{}\n", ROUNDS - 1, " + fee".repeat(count)));
        for path in CHANGED.map(scene::path) {
            chat.edit(&path, &old, &new).passed();
            twin.write(&path, twin.read(&path).replacen(&old, &new, 1));
        }
        think(project, PAUSE);
        match round % 2 {
            0 => times
                .work
                .run(scene::jkz(project, chat, &["commit", "-m", "Fees"]), b""),
            _ => times.baseline.run(
                scene::jkz(project, chat, &["commit", "-m", "Fees", "--alone"]),
                b"",
            ),
        };
    }
    twin.commit_all("Fees");
    times
}

fn pulls(project: &Project, twin: &Project, chat: &Chat) -> Pair {
    let mut times = Pair::default();
    project.other_clone();
    twin.other_clone();
    for round in 0..ROUNDS {
        let line = CHANGED
            .map(|file| format!("echo '# round {round}' >> {}", scene::path(file)))
            .join("; ");
        project.upstream(&line);
        twin.upstream(&line);
        think(project, PAUSE);
        times.run(
            scene::jkz(project, chat, &["pull"]),
            git(twin, &["pull"]),
            b"",
        );
        assert!(
            project
                .read(scene::path(CHATS - 1))
                .ends_with(&format!("# round {round}\n"))
        );
    }
    times
}
