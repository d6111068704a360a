//! Committing and pulling, against plain git in a twin repository that has the same changes.

use crate::report;
use crate::scene::{self, CHATS, FILES};
use crate::support::{Chat, Project};
use crate::timing::{PAUSE, Pair, think};
use std::process::Command;

const ROUNDS: usize = 31;
/// The files that each commit or pull changes. The last one holds a neighbour's uncommitted line too.
const CHANGED: [usize; 3] = [20, 21, CHATS - 1];

pub fn run() {
    report::group("Finishing work, 5,000 files");
    let (project, twin) = (scene::project(FILES), scene::project(FILES));
    let chats = scene::working_chats(&project);
    report::medians(
        "`jkz commit` of 3 files, against `git commit -a`",
        &commits(&project, &twin, &chats[0]),
        3.0,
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
