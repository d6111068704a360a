//! What the user has written stays the user's, when a chat touches it up and when it looks like a formatter's.

use crate::support::*;

#[test]
fn an_edit_that_rewords_or_moves_a_line_of_the_users_does_not_take_it() {
    let mine = "DEVDB = connect('my-private-box', timeout=5)\n";
    let (total, tax) = CART.split_at(CART.find("def tax").unwrap());
    for (by_hand, edited) in [
        (
            format!("{CART}{mine}"),
            format!("{CART}{}", mine.replace('5', "30")),
        ),
        (
            format!("{CART}{mine}"),
            format!("A = 1\n{CART}{}", mine.replace(", timeout=5", "")),
        ),
        (
            format!("A = 1\n{mine}{CART}"),
            format!("A = 1\n{}B = 2\n{CART}", mine.replace("connect", "open")),
        ),
        (
            format!("{CART}{mine}"),
            format!("{CART}{}", mine.replace("DEVDB", "DEV_DB")),
        ),
        (format!("{mine}{CART}"), format!("{tax}{total}{mine}")),
    ] {
        let project = Project::new();
        let ann = project.chat("ann");
        project.write("cart.py", &by_hand);
        ann.write("cart.py", &edited).passed();
        assert_lacks(&ann.jkz(&["diff"]).ok(), &["private"]);
        assert_has(&project.jkz(&["diff"]).ok(), &["private"]);
        ann.jkz(&["discard"]).ok();
        let sorted = |text: &str| {
            Vec::from_iter(std::collections::BTreeSet::from_iter(
                text.lines().map(String::from),
            ))
        };
        assert_eq!(sorted(&project.read("cart.py")), sorted(&by_hand));
    }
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
