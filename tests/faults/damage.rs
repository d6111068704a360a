//! A store that is truncated, emptied, bit-flipped or gone.

use super::*;

fn store(project: &Project) -> PathBuf {
    project.state().join("store.redb")
}

fn set_aside(project: &Project) -> Vec<PathBuf> {
    let files = fs::read_dir(project.state())
        .unwrap()
        .map(|file| file.unwrap().path());
    files
        .filter(|file| file.to_string_lossy().contains(".damaged-"))
        .collect()
}

#[track_caller]
fn assert_told_once(chat: &Chat, parts: &[&str]) {
    assert_has(&chat.prompt("go on").to_user, parts);
    assert_eq!(chat.prompt("go on").to_user, "");
}

#[test]
fn a_damaged_store_is_set_aside_as_it_is_and_acknowledged_work_comes_back() {
    let damages: [fn(&mut Vec<u8>); 5] = [
        Vec::clear,
        |bytes| bytes.truncate(100),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.fill(0),
        |bytes| {
            let words = b"Tax is rounded once";
            let places: Vec<usize> = (0..bytes.len())
                .filter(|&at| bytes[at..].starts_with(words))
                .collect();
            places.into_iter().for_each(|at| bytes[at] ^= 1);
        },
    ];
    let project = Project::new();
    let chat = project.chat("ada");
    let work = Work::of(&chat);
    let mut kept: Vec<Vec<u8>> = Vec::new();
    for (which, damage) in damages.into_iter().enumerate() {
        stop(&project);
        let mut bytes = fs::read(store(&project)).unwrap();
        damage(&mut bytes);
        fs::write(store(&project), &bytes).unwrap();
        kept.push(bytes);

        assert_told_once(
            &chat,
            &[
                "damaged",
                "store.redb.damaged-",
                "1 claim, 1 save and 1 checkpoint came back",
            ],
        );
        work.assert_whole(&project, &chat);
        let aside: Vec<Vec<u8>> = set_aside(&project)
            .iter()
            .map(|file| fs::read(file).unwrap())
            .collect();
        assert!(
            aside.len() == kept.len() && kept.iter().all(|bytes| aside.contains(bytes)),
            "damage {which}"
        );
    }
    assert_diagnosed(&project, "store", &["set aside"]);
    project.write("tax.py", "RATE = 0\n");
    chat.jkz(&["restore", "rounded", "--code", "--force"]).ok();
    assert_eq!(project.read("tax.py"), "RATE = 19\n");
}

/// A flip in a page that nothing uses is no damage; any other must be noticed.
#[test]
fn a_flipped_bit_is_noticed_or_harmless() {
    let project = Project::new();
    let chat = project.chat("ada");
    let work = Work::of(&chat);
    project.kill_coordinator();
    let after_kill = fs::read(store(&project)).unwrap();
    project.coordinator();
    stop(&project);
    let after_stop = fs::read(store(&project)).unwrap();

    let (mut random, mut noticed) = (fastrand::Rng::with_seed(4), 0);
    for round in 0..rounds(24, 1000) {
        let mut bytes = [&after_kill, &after_stop][round as usize % 2].clone();
        // The header and the start of each page hold the structure.
        let pages: Vec<usize> = (0..bytes.len())
            .step_by(4096)
            .filter(|&at| bytes[at] != 0)
            .collect();
        let page = if round % 3 == 0 {
            0
        } else {
            pages[random.usize(..pages.len())]
        };
        let at = page + random.usize(..320);
        bytes[at] ^= 1 << random.u8(..8);
        fs::write(store(&project), &bytes).unwrap();

        println!("round {round}: byte {at}");
        work.assert_whole(&project, &chat);
        if let Some(aside) = set_aside(&project).pop() {
            assert!(
                fs::read(&aside).unwrap() == bytes,
                "the damaged store was written to"
            );
            assert_has(&chat.prompt("go on").to_user, &["damaged"]);
            fs::remove_file(aside).unwrap();
            noticed += 1;
        }
        stop(&project);
    }
    assert!(noticed > 0);
}

#[test]
fn a_store_cut_short_under_its_coordinator_is_set_aside() {
    let project = Project::new();
    let chat = project.chat("ada");
    let work = Work::of(&chat);
    let pid = project.coordinator();
    freeze(pid);
    fs::write(store(&project), b"").unwrap();
    signal(pid, libc::SIGCONT);

    chat.jkz(&["claim", "issue", "43"]).ok();
    assert_told_once(&chat, &["damaged"]);
    project.kill_coordinator();
    work.assert_whole(&project, &chat);
    assert_eq!(
        project.json(&["check-issue", "--issue", "43"])["owner"]["session"],
        chat.session
    );
    assert_eq!(set_aside(&project).len(), 1);
}

#[test]
fn a_store_deleted_under_its_coordinator_takes_no_later_claim_along() {
    let project = Project::new();
    let chat = project.chat("ada");
    let work = Work::of(&chat);
    fs::remove_file(store(&project)).unwrap();

    chat.jkz(&["claim", "issue", "43"]).ok();
    assert_told_once(
        &chat,
        &["was missing", "1 claim, 1 save and 1 checkpoint came back"],
    );
    project.kill_coordinator();
    work.assert_whole(&project, &chat);
    assert_eq!(
        project.json(&["check-issue", "--issue", "43"])["owner"]["session"],
        chat.session
    );
}

#[test]
fn only_claims_that_are_still_held_come_back_and_no_number_is_handed_out_twice() {
    let project = Project::new();
    let (mut ada, mut bob, cy) = (project.chat("ada"), project.chat("bob"), project.chat("cy"));
    for (chat, issue) in [(&ada, "1"), (&ada, "2"), (&bob, "3")] {
        chat.jkz(&["claim", "issue", issue]).ok();
    }
    assert_eq!(bob.json(&["claim", "number", "migrations"])["value"], "1");
    ada.jkz(&["release", "issue", "2"]).ok();
    project.kill_coordinator();
    bob.kill();
    fs::write(store(&project), b"").unwrap();

    assert_has(&cy.jkz(&["claim", "issue", "1"]).exits(1), &["ada"]);
    assert_eq!(cy.json(&["claim", "number", "migrations"])["value"], "2");
    ada.crash();
    ["1", "2", "3"]
        .into_iter()
        .for_each(|issue| drop(cy.jkz(&["claim", "issue", issue]).ok()));
}

#[test]
fn a_claim_outlives_the_store_whatever_else_has_happened_to_its_chat() {
    let lose_store = |project: &Project| {
        stop(project);
        project.sh("rm .git/jkz/store.*");
    };
    let owner = |project: &Project| {
        project.json(&["check-issue", "--issue", "42"])["owner"]["session"].clone()
    };
    let project = Project::new();
    let mut first_window = project.chat("ada");
    first_window.jkz(&["claim", "issue", "42"]).ok();

    let mut chat = Chat::unstarted(&project, "ada", &project.dir);
    chat.start("resume");
    fs::write(project.state().join("holdings.json"), "torn").unwrap();
    lose_store(&project);
    first_window.kill();
    assert_eq!(owner(&project), chat.session);

    chat.hook("SessionEnd", json!({ "reason": "clear" }));
    lose_store(&project);
    chat.session = "after-the-clear".into();
    chat.start("clear");
    assert_eq!(owner(&project), "after-the-clear");
}

#[test]
fn a_repository_that_moves_as_its_store_is_lost_keeps_its_claims_and_checkpoints() {
    let mut project = Project::new();
    project
        .jkz(&["--session", "ada", "claim", "issue", "42"])
        .ok();
    project.jkz(&["checkpoint", "before"]).ok();
    stop(&project);
    project.sh("rm .git/jkz/store.redb; mv ../shop ../moved");
    project.dir = project.root.join("moved");

    assert_eq!(
        project.json(&["check-issue", "--issue", "42"])["owner"]["session"],
        "ada"
    );
    assert_has(&project.jkz(&["rewind", "1"]).ok(), &["before"]);
}

#[test]
fn dead_chats_crons_and_claims_pass_on_after_the_store_is_lost() {
    let project = Project::new();
    let (mut ada, mut cy) = (project.chat("ada"), project.chat("cy"));
    cy.cron("c1", "0 3 1 1 *", "Check CI");
    let (work, with_cron) = (Work::of(&ada), cy.save(json!({})));
    ada.crash();
    cy.crash();
    stop(&project);
    fs::write(store(&project), b"").unwrap();

    let bob = project.chat("bob");
    assert_eq!(
        column(&bob.json(&["load", &with_cron])["recreate"], "prompt"),
        ["Check CI"]
    );
    bob.jkz(&["load", &work.token]).ok();
    work.assert_whole(&project, &bob);
}

#[test]
fn the_news_of_damage_outlives_a_kill() {
    let project = Project::new();
    let chat = project.chat("ada");
    stop(&project);
    fs::write(store(&project), b"not a store").unwrap();
    project.jkz(&["list"]).ok();
    for pid in project.coordinators() {
        signal(pid, libc::SIGKILL);
        await_exit(pid);
    }
    assert_told_once(&chat, &["damaged"]);
}

#[test]
fn a_damaged_copy_costs_no_other_save() {
    let project = Project::new();
    let chat = project.chat("ada");
    let work = Work::of(&chat);
    stop(&project);
    fs::write(project.state().join("saves/torn.json"), b"{\"token\": \"to").unwrap();
    fs::write(store(&project), b"").unwrap();
    assert_told_once(&chat, &["1 claim, 1 save and 1 checkpoint came back"]);
    work.assert_whole(&project, &chat);
}
