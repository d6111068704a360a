//! Eight chats at random on real git: no recorded change is lost, and none is committed by the wrong chat.
//!
//! Their changes touch: each has a line next to the others' in two files, and an item in one line that all share.

use crate::support::*;
use std::collections::BTreeSet;

const CHATS: usize = 8;
const FILES: [&str; 3] = ["a.txt", "lib/b.txt", "list.txt"];
const LIST: usize = 2;

struct Seat<'a> {
    chat: Chat<'a>,
    /// Its words in each file: the one of its line, or the items that it has added to the list.
    words: [Vec<String>; 3],
}

/// The words that a commit adds, but for the upstream's.
fn new_words(project: &Project, old: &str, new: &str) -> BTreeSet<String> {
    let words = |commit: &str| -> BTreeSet<String> {
        FILES
            .iter()
            .flat_map(|file| {
                words_in(&project.at(commit, file))
                    .into_iter()
                    .map(move |word| format!("{word} {file}"))
            })
            .collect()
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
    for (at, file) in FILES.iter().enumerate() {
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
fn assert_done_or(output: &Output, mark_expected_losses: &str, step: &str) {
    assert!(
        output.code == 0 || output.stderr.contains(mark_expected_losses),
        "{step}: {output:?}"
    );
}

#[test]
fn eight_chats_edit_commit_branch_pull_destroy_and_crash() {
    for seed in 0..rounds(2, 20) {
        let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(seed));
        let lines: String = (0..CHATS).map(|n| format!("seat{n}v0\n")).collect();
        FILES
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
        for round in 1..=rounds(70, 200) {
            let (n, file, action) = (random.usize(..CHATS), random.usize(..3), random.u8(..20));
            let (step, new) = (
                format!("seed {seed}, round {round}, action {action}"),
                format!("seat{n}v{round}"),
            );
            let destructive = [
                "git reset -q --hard",
                "git stash -q",
                "git checkout -q .",
                "git restore lib",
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
                    if action <= 7 {
                        assert_eq!(
                            seat.chat.edit(FILES[file], &old, &text).decision,
                            "",
                            "{step}"
                        );
                    } else {
                        seat.chat
                            .bash(&format!(
                                "sed -i 's/{}/{}/' {}",
                                old.trim_end(),
                                text.trim_end(),
                                FILES[file]
                            ))
                            .passed();
                        // A change counts as recorded once a scan has seen it.
                        seat.chat.jkz(&["diff"]).ok();
                    }
                }
                10..=12 => assert_done_or(
                    &seat.chat.jkz(&["commit", "-m", &format!("seat{n}")]),
                    "no uncommitted changes",
                    &step,
                ),
                13 => {
                    // Either the guard refuses, or only this chat's own work goes, and it takes that back.
                    let before = FILES.map(|file| project.read(file));
                    seat.chat.bash(&format!("{destructive} # {round}"));
                    for (file, _) in FILES
                        .iter()
                        .zip(before)
                        .filter(|(file, text)| project.read(file) != *text)
                    {
                        seat.chat.jkz(&["recover", file]).ok();
                    }
                    recover_all(&project, &seats, &step);
                }
                14 => {
                    project.jkz(&["who", "."]).ok();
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
                    project.jkz(&["who", "."]).ok();
                    seat.chat.jkz(&["claim", "name", &new]).ok();
                    project.kill_coordinator();
                }
                17 => {
                    project.upstream(&format!("sed -i '1i up{round}' {}", FILES[file % 2]));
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
        assert_eq!(project.changes(), "", "seed {seed}");
        let log = project.git(&["log", "--format=%H %s", "--grep=^seat"]);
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
