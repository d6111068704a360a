//! `jkz undo` and `jkz log`.

use super::*;

#[test]
fn undo_reverses_its_callers_last_operation_alone_and_a_second_one_redoes() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = both_in_the_cart(&project);
    ann.jkz(&["discard"]).ok();
    bob.jkz(&["discard"]).ok();
    project.upstream("echo new > new.txt");
    project.jkz(&["pull"]).ok();
    assert_has(
        &project.chat("cat").jkz(&["undo"]).exits(1),
        &["no operation to undo"],
    );

    assert_has(&ann.jkz(&["undo"]).ok(), &["Undid your discard", "cart.py"]);
    assert_eq!(project.read("cart.py"), cart_with(10, 2));
    assert_eq!(project.owner_names("cart.py"), ["ann"]);
    ann.jkz(&["undo"]).ok();
    assert_eq!(project.changes(), "");
    assert_eq!(project.read("new.txt"), "new\n");
}

#[test]
fn an_earlier_operation_is_undone_under_later_work_and_a_rename() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = both_in_the_cart(&project);
    let id = text(&ann.json(&["discard"])["undo"]);
    project.upstream("git mv cart.py basket.py");
    bob.jkz(&["pull"]).ok();
    project.stop_coordinator();

    assert_has(&bob.jkz(&["undo", &id]).exits(1), &["an operation of ann"]);
    assert_has(
        &project.jkz(&["undo", &id, "--dry-run"]).ok(),
        &["Would undo", "basket.py"],
    );
    assert_eq!(project.read("basket.py"), cart_with(1, 20));
    project.jkz(&["undo", &id]).ok();
    assert_eq!(project.read("basket.py"), cart_with(10, 20));
    assert_eq!(project.owner_names("basket.py"), ["ann", "bob"]);
    assert_has(&ann.notices(), &["the user ran `jkz undo`", "basket.py"]);
    assert_has(&project.jkz(&["undo", &id]).exits(1), &["undone already"]);
}

#[test]
fn one_conflict_keeps_an_undo_from_changing_any_file() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10").passed();
    ann.edit("README.md", "shop", "store").passed();
    ann.jkz(&["discard"]).ok();
    bob.edit("cart.py", "return 1", "return 11").passed();

    assert_has(
        &ann.jkz(&["undo"]).exits(1),
        &["nothing has changed", "cart.py"],
    );
    assert_eq!(project.read("README.md"), "shop\n");
    assert_eq!(project.read("cart.py"), cart_with(11, 2));
    assert_eq!(logged(&project, "kind"), ["discard"]);
}

#[test]
fn an_undone_commit_gives_its_lines_back_unless_it_was_pushed() {
    let project = Project::new();
    project.other_clone();
    let (ann, _bob) = both_in_the_cart(&project);
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    ann.jkz(&["undo"]).ok();
    assert_eq!(project.at("HEAD", "cart.py"), CART);
    assert_eq!(project.git(&["diff", "--cached", "--name-only"]), "");
    assert_eq!(project.owner_names("cart.py"), ["ann", "bob"]);

    ann.jkz(&["undo"]).ok();
    project.git(&["push", "-q"]);
    assert_has(&ann.jkz(&["undo"]).exits(1), &["has been pushed"]);
    assert_eq!(project.at("HEAD", "cart.py"), cart_with(10, 2));
}

#[test]
fn a_commit_under_a_neighbours_is_not_undone_and_the_refusal_names_both() {
    let project = Project::new();
    let (ann, bob) = both_in_the_cart(&project);
    let ten = text(&ann.json(&["commit", "-m", "Ten"])["commit"]);
    bob.jkz(&["commit", "-m", "Twenty"]).ok();
    assert_has(
        &ann.jkz(&["undo"]).exits(1),
        &["Twenty", &format!("git revert {}", &ten[..7])],
    );
    assert_eq!(project.at("HEAD", "cart.py"), cart_with(10, 20));
}

#[test]
fn an_undone_commit_to_a_new_branch_can_be_made_again() {
    let project = Project::new();
    let (ann, _bob) = both_in_the_cart(&project);
    ann.jkz(&["commit", "-m", "Ten", "--branch", "ten"]).ok();
    ann.jkz(&["undo"]).ok();
    assert_eq!(project.git(&["branch", "--list", "ten"]), "");
    ann.jkz(&["commit", "-m", "Ten", "--branch", "other"]).ok();
    assert_eq!(project.at("other", "cart.py"), cart_with(10, 2));
}

#[test]
fn what_the_user_does_for_a_chat_is_the_users_to_undo_and_the_chat_is_told() {
    let project = Project::new();
    let (ann, _bob) = both_in_the_cart(&project);
    for name in ["ann", "bob"] {
        project.jkz(&["--session", name, "discard"]).ok();
    }
    assert_has(&ann.notices(), &["the user ran `jkz discard`", "cart.py"]);
    ann.jkz(&["undo"]).exits(1);
    project.jkz(&["--session", "ann", "undo"]).ok();
    assert_eq!(project.read("cart.py"), cart_with(10, 2));
}

#[test]
fn a_restore_of_ones_own_work_keeps_what_a_pull_brought() {
    let project = Project::new();
    project.other_clone();
    let ann = project.chat("ann");
    ann.jkz(&["checkpoint", "before"]).ok();
    ann.edit("cart.py", "return 1", "return 10").passed();
    project.upstream("sed -i 's/return 2/return 22/' cart.py");
    ann.jkz(&["pull"]).ok();
    ann.jkz(&["restore", "before", "--code", "--mine"]).ok();
    assert_eq!(project.read("cart.py"), cart_with(1, 22));
}

#[test]
fn the_log_is_narrowed_by_chat_and_by_time() {
    let project = Project::new();
    let (ann, bob) = both_in_the_cart(&project);
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    project.shift_clock(3 * 3600);
    bob.jkz(&["discard"]).ok();
    let kinds = |args: &[&str]| column(&project.operations(&args[1..]), "kind");
    assert_eq!(kinds(&["log", "--chat", "ann"]), ["commit"]);
    for span in ["2h", "90 minutes", "2 hours ago"] {
        assert_eq!(kinds(&["log", "--since", span]), ["discard"], "{span}");
    }
    assert_eq!(
        kinds(&["log", "--since", "2020-01-01"]),
        ["commit", "discard"]
    );
    project.jkz(&["log", "--since", "whenever"]).exits(2);
    assert_has(&project.jkz(&["log"]).ok(), &["Ten: cart.py"]);
}

const IMPORTS: &str = "import a\nimport b\nimport c\nimport d\nimport e\n";

#[test]
fn an_undone_commit_gives_back_the_lines_around_later_edits() {
    let project = Project::new();
    let (ann, bob) = both_in_the_cart(&project);
    ann.write("new.py", IMPORTS).passed();
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    ann.edit("new.py", "import b", "import fixed").passed();
    ann.edit("cart.py", "total()", "total(cart)").passed();
    bob.edit("new.py", "import d\n", "import d\nimport bobs\n")
        .passed();
    ann.jkz(&["undo"]).ok();
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    assert_eq!(
        project.at("HEAD", "new.py"),
        IMPORTS.replace("import b", "import fixed")
    );
    assert_eq!(
        project.at("HEAD", "cart.py"),
        cart_with(10, 2).replace("total()", "total(cart)")
    );
    assert_eq!(project.owner_names("."), ["bob"]);
}

#[test]
fn a_neighbours_like_file_is_not_taken_for_a_rename() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.write("new.py", IMPORTS).passed();
    ann.jkz(&["park"]).ok();
    ann.jkz(&["unpark"]).ok();
    bob.write("copy.py", IMPORTS).passed();
    ann.bash("rm new.py").passed();
    ann.jkz(&["undo"]).ok();
    assert_eq!(project.read("copy.py"), IMPORTS);
}

#[test]
fn an_undo_follows_a_move_that_is_not_committed() {
    let project = Project::new();
    let (ann, bob) = both_in_the_cart(&project);
    ann.jkz(&["discard"]).ok();
    bob.bash("mv cart.py basket.py").passed();
    ann.jkz(&["undo"]).ok();
    assert_eq!(project.read("basket.py"), cart_with(10, 20));
    assert!(!project.dir.join("cart.py").exists());
}

#[test]
fn an_undone_pull_takes_later_edits_back_through_its_rename() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10").passed();
    project.upstream("git mv cart.py basket.py");
    ann.jkz(&["pull"]).ok();
    bob.edit("basket.py", "return 2", "return 20").passed();
    ann.jkz(&["undo"]).ok();
    assert_eq!(project.read("cart.py"), cart_with(10, 20));
    assert_eq!(project.changes(), " M cart.py");
    assert_eq!(project.owner_names("."), ["ann", "bob"]);
}

#[test]
fn a_commit_is_not_undone_under_a_rename_or_over_what_is_only_staged() {
    for later in [
        "git mv cart.py basket.py",
        "sed -i s/10/55/ cart.py; git add cart.py; sed -i s/55/10/ cart.py",
    ] {
        let project = Project::new();
        let (ann, _bob) = both_in_the_cart(&project);
        ann.jkz(&["commit", "-m", "Ten"]).ok();
        project.sh(later);
        let staged = project.git(&["write-tree"]);
        assert_has(&ann.jkz(&["undo"]).exits(1), &["nothing has changed"]);
        assert_eq!(project.git(&["write-tree"]), staged);
    }
}
