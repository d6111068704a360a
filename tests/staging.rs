//! Plain git's staging beside `jkz git`, and beside the user's changes.

use crate::operations::cart_with;
use crate::support::*;

/// Ann runs these lines in a project with the files `a` and `b`. Those that begin with `jkz` must succeed.
fn after(lines: &[&str]) -> Project {
    let project = Project::new();
    project.sh("echo one > a; echo two > b; echo .env > .gitignore");
    project.commit_all("Files");
    let ann = project.chat("ann");
    for line in lines {
        match line.strip_prefix("jkz ") {
            Some(args) => drop(ann.jkz(&Vec::from_iter(args.split(' '))).ok()),
            None => drop(ann.bash(line).passed()),
        }
    }
    drop(ann);
    project
}

fn last_commit(project: &Project, branch: &str) -> String {
    project.git(&["show", "--format=", "--name-status", branch])
}

#[test]
fn a_commit_in_the_view_has_what_plain_git_has_staged_by_then() {
    const LOOK: &str = "jkz git status";
    for (lines, committed) in [
        (&["echo x >> a; echo y >> b", "git add a"][..], "M\ta"),
        (&["git rm -q b; echo x >> a", "jkz git add a"], "M\ta\nD\tb"),
        (&["echo n > n; git add n", "git mv n m"], "A\tm"),
        (&["git mv a c", LOOK, "git mv c d"], "R100\ta\td"),
        (
            &["mv a t && mkdir a && mv t a/x", "git add -A"],
            "R100\ta\ta/x",
        ),
        (
            &[
                "echo x >> a; echo k > key; git add -A",
                LOOK,
                "git rm -q --cached key",
            ],
            "M\ta",
        ),
        (
            &["echo x >> a; echo y >> b; git add a b", "jkz git reset b"],
            "M\ta",
        ),
        (
            &["echo x >> a; git add a", "jkz git reset", "git add a"],
            "M\ta",
        ),
        (
            &[
                "echo x >> a; echo y >> b",
                "jkz git add a b",
                "jkz discard b",
            ],
            "M\ta",
        ),
    ] {
        let project = after(&[lines, &["jkz git commit -m Work"]].concat());
        assert_eq!(last_commit(&project, "HEAD"), committed, "{lines:?}");
    }
}

#[test]
fn an_edit_after_staging_is_not_staged() {
    let project = after(&[
        "echo x >> a; git add a",
        "echo junk >> a",
        "jkz git restore a",
    ]);
    assert_eq!(project.read("a"), "one\nx\n");
}

#[test]
fn what_the_view_has_used_up_leaves_the_checkouts_index() {
    for lines in [
        &["echo x >> a; git add a", "jkz git stash"][..],
        &["git rm -q b", "jkz git reset --hard"],
        &[
            "echo A > .env",
            "git add -f .env",
            "jkz git rm --cached .env",
        ],
        &[
            "jkz git switch -c side",
            "echo x >> a; git add a",
            "jkz git commit -m Side",
            "jkz git switch main",
        ],
    ] {
        assert_eq!(after(lines).changes(), "", "{lines:?}");
    }
}

#[test]
fn a_force_added_file_is_committed_with_its_later_edits() {
    let added = ["echo A > .env", "git add -f .env"];
    let project = after(&[&added[..], &["echo B >> .env", "jkz commit -m Env"]].concat());
    assert_eq!(project.at("HEAD", ".env"), "A\nB\n");

    let on_a_branch = [
        "jkz git switch -c side",
        "jkz git commit -m A",
        "echo B >> .env",
        "jkz git commit -am B",
    ];
    let project = after(&[&added[..], &on_a_branch].concat());
    assert_eq!(project.at("side", ".env"), "A\nB\n");
}

#[test]
fn a_commit_stops_where_plain_git_cannot_have_seen_a_change_of_the_branch() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.jkz(&["git", "switch", "-c", "side"]).ok();
    ann.bash("echo n > new; git add -A");
    ann.jkz(&["git", "commit", "-m", "New"]).ok();
    ann.bash("rm new; echo x >> README.md; git add -A");
    assert_has(
        &ann.jkz(&["git", "commit", "-m", "Next"]).exits(1),
        &["change to new", "jkz git add"],
    );
    ann.jkz(&["git", "commit", "-am", "Next"]).ok();
    assert_eq!(last_commit(&project, "side"), "M\tREADME.md\nD\tnew");
}

#[test]
fn a_plain_move_is_committed_whole_and_without_the_users_line() {
    let project = Project::new();
    project.write("cart.py", cart_with(1, 20));
    let ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 10");
    ann.bash("git mv cart.py basket.py").passed();
    ann.jkz(&["git", "commit", "-m", "Rename"]).ok();
    assert_eq!(project.at("HEAD", "basket.py"), cart_with(10, 2));
    assert_eq!(project.changes(), " M basket.py");
}

#[test]
fn the_users_changes_are_not_swept_up_with_a_chats() {
    let project = Project::new();
    let ann = project.chat("ann");
    project.write("salaries.txt", "private\n");
    project.write("README.md", "by hand\n");
    // With no work of its own, it has been asked to commit the user's.
    ann.propose("git add -A").passed();
    ann.edit("cart.py", "return 1", "return 10");
    for (command, path) in [
        ("git add -A", "salaries.txt"),
        ("git add .", "salaries.txt"),
        ("git commit -am Ten", "README.md"),
    ] {
        assert_has(
            ann.propose(command).refused(),
            &["the user's", path, "jkz commit"],
        );
    }
    assert_eq!(ann.propose("git commit -am Ten").decision, "ask");
    ann.propose("git add cart.py salaries.txt").passed();
    project.git(&["add", "README.md"]);
    ann.edit("README.md", "by hand\n", "by hand\nand more\n");
    ann.propose("git commit -a -m Both").passed();
}

#[test]
fn what_the_user_has_staged_is_neither_committed_nor_unstaged_in_a_view() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 10");
    ann.bash("git add cart.py").passed();
    project.sh("cp cart.py ../disk; echo '# mine' >> cart.py; git add cart.py; cp ../disk cart.py");
    ann.edit("README.md", "shop", "The shop");
    project.git(&["add", "README.md"]);
    assert_eq!(
        ann.jkz(&["git", "status", "-s"]).ok(),
        " M README.md\nM  cart.py\n"
    );
    assert_lacks(&ann.jkz(&["git", "diff", "--cached"]).ok(), &["mine"]);
    ann.jkz(&["git", "reset"]).ok();
    assert_eq!(project.at("", "cart.py"), format!("{CART}# mine\n"));
    assert_eq!(project.at("", "README.md"), "The shop\n");
}
