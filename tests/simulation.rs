//! Eight chats and the user at random on real git: no recorded change is lost, and none is committed by the wrong chat.
//!
//! Their changes touch: each has a line next to the others' in two files, and an item in one line that all share.

use crate::support::*;
use std::collections::BTreeSet;

const CHATS: usize = 8;
const FILES: [&str; 3] = ["a.txt", "b.txt", "list.txt"];
const LIST: usize = 2;

struct Seat<'a> {
    chat: Chat<'a>,
    /// Its words in each file: the one of its line, or the items that it has added to the list.
    words: [Vec<String>; 3],
}

/// The path of one of the files. The second lies in a folder that keeps being moved.
fn path_of(project: &Project, file: usize) -> String {
    project
        .sh(&format!("ls {0} lib*/{0} 2>/dev/null || true", FILES[file]))
        .trim()
        .to_owned()
}

/// The words that a commit adds, but for the upstream's.
fn new_words(project: &Project, old: &str, new: &str) -> BTreeSet<String> {
    let words = |commit: &str| -> BTreeSet<String> {
        let rows = project.git(&["grep", "-e", "seat", "-e", "user", commit]);
        let in_row = |row: &str| {
            let name = FILES.iter().find(|name| row.contains(*name)).unwrap();
            let users = row
                .rsplit(':')
                .next()
                .filter(|word| word.starts_with("user"));
            words_in(row)
                .into_iter()
                .chain(users.map(str::to_owned))
                .map(move |word| format!("{word} {name}"))
        };
        rows.lines().flat_map(in_row).collect()
    };
    &words(new) - &words(old)
}

fn words_in(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.starts_with("seat"))
        .map(str::to_owned)
        .collect()
}

fn recover_all(project: &Project, seats: &[Seat], step: &str) {
    for seat in seats {
        let recovered = seat.chat.jkz(&["recover"]);
        assert!(
            recovered.code == 0 || recovered.stderr.contains("nothing to recover"),
            "{step}: {recovered:?}"
        );
    }
    assert_whole(project, seats, step);
}

fn assert_whole(project: &Project, seats: &[Seat], step: &str) {
    for (at, file) in (0..FILES.len()).map(|at| (at, path_of(project, at))) {
        let file = &file;
        let (mut found, mut wanted) = (
            words_in(&project.read(file)),
            seats
                .iter()
                .flat_map(|seat| seat.words[at].clone())
                .collect::<Vec<_>>(),
        );
        if at == LIST {
            found.sort();
            wanted.sort();
        }
        assert_eq!(found, wanted, "{step}: {}", project.read(file));
    }
}

#[track_caller]
fn assert_done_or(output: &Output, refusal: &str, step: &str) {
    assert!(
        output.code == 0 || output.stderr.contains(refusal),
        "{step}: {output:?}"
    );
}

#[test]
fn eight_chats_edit_commit_branch_pull_destroy_and_crash() {
    for seed in 0..rounds(2, 20) {
        let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(seed));
        let lines: String = (0..CHATS).map(|n| format!("seat{n}v0\n")).collect();
        ["a.txt", "lib/b.txt", "list.txt"]
            .iter()
            .zip([&lines[..], &lines, "[first]\n"])
            .for_each(|(file, text)| project.write(file, text));
        project.commit_all("Seats");
        project.other_clone();
        let first_words = |n: usize| {
            [
                vec![format!("seat{n}v0")],
                vec![format!("seat{n}v0")],
                Vec::new(),
            ]
        };
        let mut seats: Vec<Seat> = (0..CHATS)
            .map(|n| Seat {
                chat: project.chat(&format!("seat{n}")),
                words: first_words(n),
            })
            .collect();
        let mut users_lines = Vec::new();
        for round in 1..=rounds(80, 200) {
            let (n, file, action) = (random.usize(..CHATS), random.usize(..3), random.u8(..24));
            let path = &path_of(&project, file);
            let (step, new) = (
                format!("seed {seed}, round {round}, action {action}"),
                format!("seat{n}v{round}"),
            );
            let destructive = [
                "git reset -q --hard",
                "git stash -q",
                "git checkout -q .",
                "git restore a.txt",
            ][random.usize(..4)];
            let seat = &mut seats[n];
            match action {
                0..=9 => {
                    let [old, text] = match file {
                        LIST => ["]".into(), format!(", {new}]")],
                        _ => [
                            format!("{}\n", seat.words[file].remove(0)),
                            format!("{new}\n"),
                        ],
                    };
                    seat.words[file].push(new);
                    let sed = format!("sed -i 's/{}/{}/' {path}", old.trim_end(), text.trim_end());
                    let script = format!(
                        "node - <<'E'\nconst fs = require('fs'), t = fs.readFileSync({path:?}, 'utf8')\nfs.writeFileSync({path:?}, t.replace({old:?}, {text:?}))\nE"
                    );
                    let answer = match action {
                        0..=4 => seat.chat.edit(path, &old, &text),
                        5..=6 => seat.chat.bash(&sed),
                        7..=8 => seat.chat.bash(&script),
                        _ => {
                            project.write(format!("../script{round}.sh"), sed);
                            seat.chat.bash(&format!("sh ../script{round}.sh"))
                        }
                    };
                    assert_eq!(answer.decision, "", "{step}");
                }
                20..=21 => {
                    // The user types, between two calls or during one, which that chat then disowns.
                    let (path, line) = (path_of(&project, file % 2), format!("user{round}"));
                    let typing = || drop(project.sh(&format!("echo {line} >> {path}")));
                    if action == 20 {
                        typing();
                    } else {
                        seat.chat.during("npm test", typing);
                        assert_eq!(
                            seat.chat.json(&["commit", "-m", "Stopped"])["maybe_own"],
                            json!([path]),
                            "{step}"
                        );
                        seat.chat.jkz(&["own", &path, "--to", "nobody"]).ok();
                    }
                    users_lines.push(line);
                }
                22..=23 => {
                    // The folder is moved, by the user or by a chat, and another commits before the move is.
                    let command = format!("mv lib* lib{round}")
                        .replace("lib*", path_of(&project, 1).split('/').next().unwrap());
                    let by_chat = action == 22 && seat.chat.bash(&command).decision.is_empty();
                    if !by_chat {
                        project.sh(&command);
                    }
                    for seat in [&seats[(n + 1) % CHATS], &seats[n]] {
                        let output = seat.chat.jkz(&["commit", "-m", &seat.chat.name[..5]]);
                        assert_done_or(&output, "no uncommitted changes", &step);
                    }
                    if !by_chat {
                        project.jkz(&["commit", "-m", "user"]).ok();
                    }
                    assert_eq!(
                        project.git(&["ls-tree", "-r", "HEAD"]).lines().count(),
                        5,
                        "{step}"
                    );
                    assert_has(
                        &project.git(&["ls-tree", "-r", "HEAD"]),
                        &[&path_of(&project, 1)],
                    );
                }
                10..=12 => assert_done_or(
                    &seat.chat.jkz(&["commit", "-m", &format!("seat{n}")]),
                    "no uncommitted changes",
                    &step,
                ),
                13 => {
                    // Either the guard refuses, or only this chat's own work goes, and it takes that back.
                    let paths = [0, 1, 2].map(|file| path_of(&project, file));
                    let before = paths.each_ref().map(|path| project.read(path));
                    project.jkz(&["commit", "-m", "user"]);
                    seat.chat.bash(&format!("{destructive} # {round}"));
                    for (file, _) in paths
                        .iter()
                        .zip(before)
                        .filter(|(file, text)| project.read(file) != *text)
                    {
                        seat.chat.jkz(&["recover", file]).ok();
                    }
                    recover_all(&project, &seats, &step);
                }
                14 => {
                    // What the user destroys of their own is not jkz's to keep.
                    project.jkz(&["commit", "-m", "user"]);
                    project.sh(destructive);
                    recover_all(&project, &seats, &step);
                }
                15 => {
                    let ended = seat.chat.name.clone();
                    seat.chat.crash();
                    seat.chat = project.chat(&format!("seat{n}-{round}"));
                    seat.chat.jkz(&["load", &ended]);
                }
                16 => {
                    // A claim is acknowledged only once all that went before it is on disk.
                    project.jkz(&["list"]).ok();
                    seats.iter().for_each(|seat| drop(seat.chat.answer("Done")));
                    seats[n].chat.jkz(&["claim", "name", &new]).ok();
                    project.kill_coordinator();
                }
                17 => {
                    project.upstream(&format!(
                        "sed -i '1i up{round}' {}",
                        ["a.txt", "lib*/b.txt"][file % 2]
                    ));
                    seat.chat.jkz(&["pull", "--rebase"]).ok();
                    assert_whole(&project, &seats, &step);
                }
                _ => {
                    // The chat's branch is squashed upstream, with the commits that were there before it.
                    project.git(&["push", "-q"]);
                    let sent = seat.chat.jkz(&["commit", "-m", "Branch", "--branch", &new]);
                    assert_done_or(&sent, "no changes that", &step);
                    if sent.code == 0 {
                        let words = new_words(&project, "origin/main", &new);
                        assert!(
                            words.iter().all(|word| word.starts_with(&new[..5])),
                            "{step}: {words:?}"
                        );
                        project.git(&["push", "-q", "origin", &new]);
                        project.upstream(&format!("git merge -q --squash origin/{new}"));
                        seats[random.usize(..CHATS)].chat.jkz(&["pull"]).ok();
                        assert_eq!(seats[n].chat.json(&["diff"])["files"], json!([]), "{step}");
                        assert_whole(&project, &seats, &step);
                    }
                }
            }
        }
        seats
            .iter()
            .for_each(|seat| drop(seat.chat.jkz(&["commit", "-m", &seat.chat.name[..5]])));
        recover_all(&project, &seats, "at the end");
        project.jkz(&["commit", "-m", "user"]);
        let mut found = Vec::from_iter(
            project
                .sh("grep -h ^user a.txt lib*/b.txt || true")
                .lines()
                .map(str::to_owned),
        );
        found.sort();
        users_lines.sort();
        assert_eq!(found, users_lines, "seed {seed}");
        assert_eq!(project.changes(), "", "seed {seed}");
        let log = project.git(&["log", "--format=%H %s", "--grep=^seat", "--grep=^user"]);
        assert!(log.lines().count() > 5);
        for (commit, author) in log.lines().filter_map(|row| row.split_once(' ')) {
            let words = new_words(&project, &format!("{commit}^"), commit);
            assert!(
                words.iter().all(|word| word.starts_with(author)),
                "seed {seed}: {words:?} by {author}"
            );
        }
    }
}
