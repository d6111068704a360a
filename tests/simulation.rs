//! Eight chats at random on real git: no recorded change is lost, and none is committed by the wrong chat.

use crate::commits::added;
use crate::support::*;

const CHATS: usize = 8;
const FILES: [&str; 2] = ["a.txt", "lib/b.txt"];

/// Each seat has one line of its own in each file, between lines that nobody changes.
struct Seat<'a> {
    chat: Chat<'a>,
    lines: [String; 2],
}

fn recover_all(project: &Project, seats: &[Seat], step: &str) {
    for seat in seats {
        let recovered = seat.chat.jkz(&["recover"]);
        assert!(recovered.code == 0 || recovered.stderr.contains("nothing to recover"), "{step}: {recovered:?}");
    }
    for (at, file) in FILES.iter().enumerate() {
        let own: Vec<String> =
            project.read(file).lines().filter(|line| !line.starts_with("--")).map(str::to_owned).collect();
        assert_eq!(own, seats.iter().map(|seat| seat.lines[at].clone()).collect::<Vec<_>>(), "{step}");
    }
}

#[test]
fn eight_chats_edit_commit_destroy_and_crash() {
    for seed in 0..rounds(2, 20) {
        let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(seed));
        let text: String = (0..CHATS).map(|n| format!("seat{n} v0;\n-- {n}a\n-- {n}b\n-- {n}c\n")).collect();
        FILES.iter().for_each(|file| project.write(file, &text));
        project.commit_all("Seats");
        let mut seats: Vec<Seat> = (0..CHATS)
            .map(|n| Seat { chat: project.chat(&format!("seat{n}")), lines: [0, 1].map(|_| format!("seat{n} v0;")) })
            .collect();
        for round in 1..=rounds(60, 200) {
            let (n, file, action) = (random.usize(..CHATS), random.usize(..2), random.u8(..16));
            let (step, new) = (format!("seed {seed}, round {round}, action {action}"), format!("seat{n} v{round};"));
            let destructive =
                ["git reset -q --hard", "git stash -q", "git checkout -q .", "git restore lib"][random.usize(..4)];
            let seat = &mut seats[n];
            match action {
                0..=6 => assert_eq!(
                    seat.chat.edit(FILES[file], &std::mem::replace(&mut seat.lines[file], new.clone()), &new).decision,
                    "",
                    "{step}"
                ),
                7..=8 => {
                    let old = std::mem::replace(&mut seat.lines[file], new.clone());
                    seat.chat.bash(&format!("perl -pi -e 's/{old}/{new}/' {}", FILES[file])).passed();
                    // A change counts as recorded once a scan has seen it.
                    seat.chat.jkz(&["diff"]).ok();
                }
                9..=11 => {
                    let committed = seat.chat.jkz(&["commit", "-m", &format!("seat{n}")]);
                    assert!(
                        committed.code == 0 || committed.stderr.contains("no uncommitted changes"),
                        "{step}: {committed:?}"
                    );
                }
                12 => {
                    // Either the guard refuses, or only this chat's own work goes, and it takes that back.
                    let before = FILES.map(|file| project.read(file));
                    seat.chat.bash(&format!("{destructive} # {round}"));
                    for (file, _) in FILES.iter().zip(before).filter(|(file, text)| project.read(file) != *text) {
                        seat.chat.jkz(&["recover", file]).ok();
                    }
                    recover_all(&project, &seats, &step);
                }
                13 => {
                    project.jkz(&["who", "."]).ok();
                    project.sh(destructive);
                    recover_all(&project, &seats, &step);
                }
                14 => {
                    let ended = seat.chat.name.clone();
                    seat.chat.crash();
                    seat.chat = project.chat(&format!("seat{n}-{round}"));
                    seat.chat.jkz(&["load", &ended]);
                }
                _ => {
                    // A claim is acknowledged only once all that went before it is on disk.
                    project.jkz(&["who", "."]).ok();
                    seat.chat.jkz(&["claim", "name", &new]).ok();
                    project.kill_coordinator();
                }
            }
        }
        seats.iter().for_each(|seat| drop(seat.chat.jkz(&["commit", "-m", &seat.chat.name[..5]])));
        recover_all(&project, &seats, "at the end");
        assert_eq!(project.git(&["status", "--porcelain"]), "", "seed {seed}");
        let log = project.git(&["log", "--format=%H %s", "--grep=^seat"]);
        assert!(log.lines().count() > 5);
        for (commit, author) in log.lines().filter_map(|row| row.split_once(' ')) {
            assert!(
                added(&project, &["show", commit]).iter().all(|line| line.starts_with(author)),
                "seed {seed}: {commit} by {author}"
            );
        }
    }
}
