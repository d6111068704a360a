//! The user is an owner.

use crate::awareness::owners;
use crate::support::*;

#[test]
fn from_a_terminal_diff_check_and_commit_act_on_the_users_changes() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 10");
    project.sh("echo '# by hand' >> cart.py");
    assert_has(&project.jkz(&["who", "."]).ok(), &["yours: cart.py line 7"]);
    assert_has(&project.jkz(&["status"]).ok(), &["Yours"]);
    assert_lacks(&project.jkz(&["diff"]).ok(), &["return 10"]);
    let own = format!("{CART}# by hand\n");
    assert_eq!(project.jkz(&["check", "--", "cat", "cart.py"]).stdout, own);
    project.jkz(&["commit", "-m", "Mine"]).ok();
    assert_eq!(
        (project.at("HEAD", "cart.py"), owners(&project, ".")),
        (own, vec!["ann 2-2".into()])
    );
}

#[test]
fn what_the_user_has_only_staged_survives_a_chats_commit() {
    let project = Project::new();
    let ann = project.chat("ann");
    project.sh(
        "sed -i 's/return 2/return 99/' cart.py; git add cart.py; git restore -s HEAD -W cart.py",
    );
    ann.edit("cart.py", "return 1", "return 10");
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    let committed = CART.replace("return 1", "return 10");
    assert_eq!(
        project.at("", "cart.py"),
        committed.replace("return 2", "return 99")
    );
    assert_eq!(project.at("HEAD", "cart.py"), committed);
}

#[test]
fn text_that_a_chat_replaces_comes_back_by_its_discard_or_by_a_bare_recover() {
    for by_discard in [true, false] {
        let project = Project::new();
        let (ann, typed) = (
            project.chat("ann"),
            CART.replace("return 2", "return 'thought'"),
        );
        project.write("NOTES.md", "an hour of thought\n");
        project.write("cart.py", &typed);
        ann.write("NOTES.md", "new plan\n").passed();
        ann.edit("cart.py", "return 'thought'", "pass").passed();
        if by_discard {
            ann.jkz(&["discard"]).ok();
            assert_eq!(
                [project.read("NOTES.md"), project.read("cart.py")],
                ["an hour of thought\n".into(), typed]
            );
            assert_eq!(owners(&project, "."), [""; 0]);
        } else {
            project.jkz(&["recover"]);
            assert_has(
                &(project.read("NOTES.md") + &project.read("cart.py")),
                &["an hour of thought", "'thought'"],
            );
        }
    }
}

#[test]
fn an_undone_commit_leaves_the_users_line_the_users_or_else_asks() {
    for restarts in [false, true] {
        let project = Project::new();
        let ann = project.chat("ann");
        project.write("cart.py", CART.replace("return 1", "return 'by hand'"));
        ann.edit("cart.py", "return 2", "return 20");
        ann.bash("git commit -qam Tax").refused();
        ann.bash("git commit -qam Tax").asked();
        assert_eq!(owners(&project, "."), [""; 0]);
        if restarts {
            project.stop_coordinator();
        }
        ann.bash("git reset -q HEAD~1").passed();
        assert_eq!(
            owners(&project, "."),
            [if restarts { "ann 2-2,6-6?" } else { "ann 6-6" }]
        );
    }
}

#[test]
fn changes_that_vanished_together_come_back_in_any_order() {
    for (list, item) in [("[first]\n", ", NAME]"), ("[\nfirst\n]\n", "NAME\n]")] {
        let project = Project::new();
        project.write("list", list);
        project.commit_all("List");
        let chats = ["ann", "bob", "cy"].map(|name| project.chat(name));
        for chat in &chats {
            chat.edit("list", "]", &item.replace("NAME", &chat.name));
        }
        let whole = project.read("list");
        project.sh("git reset -q --hard");
        for at in [1, 2, 0] {
            chats[at].jkz(&["recover"]).ok();
        }
        assert_eq!(project.read("list"), whole);
    }
}
