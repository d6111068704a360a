//! `jkz watch` in a real terminal.

use crate::support::terminal::Terminal;
use crate::support::*;

const ESCAPE: &str = "\x1b";

/// Ann has asked a question, so her row is first. Both have changed the cart.
fn two_at_work(project: &Project) -> (Chat<'_>, Chat<'_>, Terminal) {
    let (bob, ann) = (
        project.chat_for("bob", "Raise the tax"),
        project.chat_for("ann", "Make the total ten"),
    );
    ann.edit("cart.py", "return 1", "return 10");
    bob.edit("cart.py", "return 2", "return 20");
    ann.answer("It is ten now. Shall I round it?");
    let terminal = Terminal::open(
        project,
        (80, 24),
        &format!("{} watch", project.binary.display()),
    );
    terminal.showing(&[
        "1 waiting for you",
        "ann needs an answer",
        "Shall I round it?",
        "task",
    ]);
    (ann, bob, terminal)
}

/// Presses each key, and waits for what it should bring.
#[track_caller]
fn step(terminal: &Terminal, keys: &str, shown: &[&str]) {
    terminal.press(keys);
    println!("{}", terminal.showing(shown));
}

#[test]
fn a_discard_and_its_undo_are_shown_before_they_run() {
    let project = Project::new();
    let (_ann, _bob, terminal) = two_at_work(&project);
    step(&terminal, "?", &["Keys", "Give the hunk", "q leaves"]);
    step(&terminal, ESCAPE, &["Chats"]);
    step(
        &terminal,
        "d",
        &[
            "Discard ann's changes?",
            "+    return 10",
            "Would take ann's changes out of cart.py",
            "$ jkz --session ann discard",
        ],
    );
    step(&terminal, "n", &["Chats"]);
    assert_has(&project.read("cart.py"), &["return 10"]);
    step(&terminal, "dy", &["Done", "ann's changes"]);
    assert_eq!(
        project.read("cart.py"),
        CART.replace("return 2", "return 20")
    );

    step(&terminal, "Enter", &["discard", "cart.py (by you)"]);
    step(&terminal, "\tu", &["Undo this?", "Would undo", "cart.py"]);
    step(&terminal, "y", &["Done", "Undid"]);
    assert_eq!(project.owner_names("cart.py"), ["ann", "bob"]);
}

#[test]
fn nothing_is_run_if_more_has_changed_than_the_preview_showed() {
    let project = Project::new();
    let (ann, _bob, terminal) = two_at_work(&project);
    step(&terminal, "p", &["Park ann's changes?"]);
    ann.edit("README.md", "shop", "The shop");
    step(&terminal, "y", &["nothing was run", "+The shop"]);
    assert_has(&project.read("cart.py"), &["return 10"]);
    step(&terminal, "y", &["Done", "Parked"]);
    assert_eq!(project.read("README.md"), "shop\n");
}

#[test]
fn hunks_show_their_owners_and_can_be_settled_given_away_and_committed() {
    let project = Project::new();
    let (ann, _bob, terminal) = two_at_work(&project);
    ann.during("./generate", || {
        project.write("made.txt", "by a generator\n")
    });
    ann.answer("Anything else?");
    step(
        &terminal,
        "Enter",
        &[
            "cart.py line 2: ann",
            "cart.py line 6: bob",
            "made.txt line 1: perhaps ann",
        ],
    );
    step(&terminal, "\ta", &["Give this to ann?", "+by a generator"]);
    step(&terminal, "y", &["Done"]);
    step(&terminal, "Enter", &["made.txt line 1: ann"]);

    step(&terminal, "gjo", &["Whose is it?", "bob", "you"]);
    step(
        &terminal,
        "G\r",
        &["Give this to you?", "own ./cart.py --to nobody --lines 6-6"],
    );
    step(&terminal, "y", &["Done"]);
    step(&terminal, "Enter", &["cart.py line 6: you"]);

    step(
        &terminal,
        "cquite ten\r",
        &["Commit ann's changes in cart.py?", "+    return 10"],
    );
    step(&terminal, "y", &["Done"]);
    assert_eq!(
        project.json(&["who", "made.txt"])["chats"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "quite ten");
    assert_eq!(
        project.at("HEAD", "cart.py"),
        CART.replace("return 1", "return 10")
    );
}

#[test]
fn a_note_is_sent_and_a_crashed_chat_gives_its_ways_back() {
    let project = Project::new();
    let (ann, mut bob, terminal) = two_at_work(&project);
    // A paste that comes before the note is begun is not taken for keys.
    step(
        &terminal,
        "\x1b[200~dy\x1b[201~n--round $(down)\r",
        &["Done", "ann"],
    );
    assert_has(&ann.notices(), &["user", "--round $(down)"]);
    assert_has(&project.read("cart.py"), &["return 10"]);

    bob.crash();
    step(&terminal, "Enter", &["1 crashed", "Waiting handoffs"]);
    step(&terminal, "gr", &["/jkz:load raise-"]);
    // Where the line wraps depends on the paths in it.
    assert_has(
        &terminal.screen().replace([' ', '\n'], ""),
        &["--resumebob-id"],
    );
    step(&terminal, "\r\t\r", &["Handoff raise-", "Raise the tax"]);
    assert_eq!(column(&project.json(&["list"])["crashed"], "name"), ["bob"]);
}

#[test]
fn the_dashboard_follows_forty_chats_at_any_size_and_gives_the_terminal_back() {
    let project = Project::new();
    let chats: Vec<Chat> = (0..40).map(|n| project.chat(&format!("chat{n}"))).collect();
    chats[39].prompt("消費税の端数処理を直してテストを追加する、それから領収書も直す");
    chats[39].edit("cart.py", "return 1", "return 10");
    chats[0].cron("c1", "0 3 1 1 *", "Check CI");
    let line = format!(
        "sh -c 'echo $$ > ../pid; exec {} watch'; echo \"back $(stty -a | grep -o ' icanon')\"; cat",
        project.binary.display()
    );
    for (size, seen) in [((80, 24), "1 of 41"), ((200, 60), "chat38")] {
        chats[39].answer("Done");
        let terminal = Terminal::open(&project, size, &line);
        terminal.showing(&["40 chats", "Check CI", "Enter changes"]);
        project.jkz(&["coordinator", "stop"]).ok();
        chats[39].hook("PermissionRequest", json!({}));
        terminal.showing(&["1 waiting for you"]);
        terminal.press("Home");
        let screen = terminal.showing(&[seen, "消費税"]);
        assert_has(screen.lines().nth(3).unwrap(), &["chat39", "permission"]);
        assert!(
            screen.lines().skip(2).take(5).all(|row| row.ends_with('│')),
            "{screen}"
        );
        terminal.press("t");
        terminal.showing(&["U: 消費税"]);
        terminal.press("Enter");
        terminal.press("Enter");
        terminal.showing(&["+    return 10"]);
        if size.0 == 80 {
            terminal.press("q")
        } else {
            signal(
                project.read("../pid").trim().parse().unwrap(),
                libc::SIGTERM,
            )
        }
        assert_lacks(&terminal.showing(&["back  icanon"]), &["Chats", "│"]);
    }
}
