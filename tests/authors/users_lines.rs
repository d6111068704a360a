//! What the user has written stays the user's, when a chat touches it up and when it looks like a formatter's.

use crate::support::*;

const MINE: &str = "DEVDB = connect('my-private-box', timeout=5)\n";

#[test]
fn a_line_of_the_users_that_an_edit_has_reworded_or_moved_is_not_committed_unasked() {
    for edited in [
        format!("{}{CART}", MINE.replace("DEVDB", "DEV_DB")),
        format!("{}{CART}", MINE.replace(", timeout=5", "")),
        format!("{CART}{MINE}"),
    ] {
        let project = Project::new();
        let ann = project.chat("ann");
        project.write("cart.py", format!("{MINE}{CART}"));
        ann.write("cart.py", &edited).passed();
        assert_has(
            &ann.jkz(&["commit", "-m", "Tidy"]).exits(1),
            &["text of the user's", "--include cart.py"],
        );
        for _ in 0..2 {
            ann.jkz(&["discard"]).ok();
            assert_eq!(project.read("cart.py"), format!("{MINE}{CART}"));
            ann.jkz(&["undo"]).ok();
            assert_eq!(project.read("cart.py"), edited);
        }
    }
}

#[test]
fn such_a_line_is_asked_about_once_and_one_that_was_replaced_is_not() {
    let project = Project::new();
    let ann = project.chat("ann");
    project.write("cart.py", format!("{MINE}{CART}"));
    ann.edit("cart.py", "DEVDB", "DEV_DB");
    ann.jkz(&[
        "commit",
        "-m",
        "Name",
        "--branch",
        "db",
        "--include",
        "cart.py",
    ])
    .ok();
    ann.edit("cart.py", "return 1", "return 10");
    ann.jkz(&["commit", "-m", "Ten", "--branch", "db"]).ok();

    project.write("README.md", "shop\nask the bank about the fees\n");
    ann.edit(
        "README.md",
        "ask the bank about the fees",
        "The fees are listed below.",
    );
    ann.jkz(&["commit", "-m", "Fees"]).ok();
}

#[test]
fn indentation_that_changes_a_lines_block_is_the_users_and_survives_a_discard() {
    let project = Project::new();
    project.write("all.py", "for x in y:\n    f(x)\n    g(y)\n");
    project.commit_all("Loop");
    let ann = project.chat("ann");
    ann.edit("all.py", "g(y)", "g(y, 1)");
    project.write("all.py", "for x in y:\n    f(x)\ng(y, 1)\n");
    ann.jkz(&["discard"]).ok();
    assert_eq!(project.read("all.py"), "for x in y:\n    f(x)\ng(y)\n");
}

#[test]
fn brackets_that_change_a_sum_are_no_formatters_work() {
    let project = Project::new();
    project.write("sum.py", "x = a + b * 2\n");
    project.commit_all("Sum");
    let ann = project.chat("ann");
    ann.during("ruff format . && pytest", || {
        project.write("sum.py", "x = (a + b) * 2\n")
    });
    assert_eq!(
        ann.json(&["commit", "-m", "Format"])["maybe_own"],
        json!(["sum.py"])
    );
}

#[test]
fn a_discard_does_not_bring_back_what_the_user_has_typed_again() {
    let project = Project::new();
    let ann = project.chat("ann");
    project.write("cart.py", format!("{MINE}{CART}"));
    ann.write("cart.py", &CART.replace("return 1", "return 10"))
        .passed();
    let again = MINE.replace('\'', "\"");
    project.write("cart.py", project.read("cart.py") + &again);
    ann.jkz(&["discard"]).ok();
    assert_eq!(project.read("cart.py"), format!("{CART}{again}"));
}

#[test]
fn undoing_the_discard_of_a_move_is_no_loss_of_the_users_lines() {
    let project = Project::new();
    let ann = project.chat("ann");
    project.write("cart.py", format!("{MINE}{CART}"));
    ann.bash("mv cart.py basket.py").passed();
    for command in ["discard", "undo", "discard"] {
        ann.jkz(&[command]).ok();
    }
    project.write("cart.py", CART);
    ann.edit("cart.py", "return 1", "return 10");
    ann.jkz(&["discard"]).ok();
    assert_eq!(project.read("cart.py"), CART);
}
