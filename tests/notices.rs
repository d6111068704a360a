//! A notice is news that changes what its reader should do.

use crate::support::*;

/// Returns once the changes so far have been compared, by way of one that is certain to be news.
fn await_comparisons(project: &Project) {
    let (probe, user) = (project.chat("probe"), project.chat("user"));
    user.write("probe.py", "def probe(): pass\n");
    user.jkz(&["commit", "-m", "Probe"]).ok();
    user.edit("probe.py", "pass\n", "pass\nprobe()\n");
    probe.edit("probe.py", "def probe()", "def probe(x)");
    user.await_notice("def probe(x)");
}

#[test]
fn a_changed_definition_reaches_the_chat_that_uses_it_and_the_one_that_changed_it() {
    let cases = [
        (
            "cart.py",
            CART,
            "user.py",
            "from cart import total\ntotal()\n",
            ["total()", "total(currency)"],
            "is now \"def total(currency)\"",
        ),
        (
            "cart.ts",
            "export const total = () => 1;\n",
            "user.ts",
            "import { total } from './cart';\ntotal();\n",
            ["total", "sum"],
            "renamed `total`",
        ),
        (
            "cart.go",
            "package p\nconst Rate = 1\nconst Cap = 2\n",
            "user.go",
            "package p\nvar x = Rate\n",
            ["const Rate = 1\n", ""],
            "removed `Rate`",
        ),
        (
            "cart.rs",
            "pub struct Cart { n: u8 }\n",
            "user.rs",
            "use crate::cart::Cart;\nfn f(c: Cart) {}\n",
            ["u8", "u64"],
            "n: u64",
        ),
    ];
    for (path, source, user_path, used, [old, new], news) in cases {
        let project = Project::new();
        project.write(path, source);
        project.sh("git add -A; git commit -q --allow-empty -m Source");
        let (ann, bob, cat) = (
            project.chat_for("ann", "Price in any currency"),
            project.chat("bob"),
            project.chat("cat"),
        );
        cat.read(path);
        bob.write(user_path, used);
        ann.edit(path, old, new);
        assert_has(
            &bob.await_notice(news),
            &["ann (\"Price in any currency\")", &format!("{user_path}:2")],
        );
        ann.await_notice(&format!("{user_path}:2"));
        assert_eq!([ann.notices(), bob.notices(), cat.notices()], ["", "", ""]);
    }
}

#[test]
fn a_body_an_unused_name_and_a_change_that_was_taken_back_are_no_news() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    bob.read("cart.py");
    bob.write("user.py", "from cart import total\ntotal()\n");
    ann.edit("cart.py", "return 1", "return 10");
    ann.edit("cart.py", "tax()", "tax(rate)");
    ann.edit("cart.py", "total()", "total(x)");
    ann.edit("cart.py", "total(x)", "total()");
    await_comparisons(&project);
    assert_eq!(bob.notices(), "");
}

#[test]
fn a_use_that_is_written_from_an_earlier_read_is_told_too() {
    let project = Project::new();
    let (ann, bob, cat) = (
        project.chat("ann"),
        project.chat("bob"),
        project.chat("cat"),
    );
    bob.bash("sed -n 1,9p cart.py");
    cat.read("cart.py");
    ann.edit("cart.py", "total()", "total(currency)");
    await_comparisons(&project);
    cat.bash("cat cart.py");
    cat.write("fresh.py", "import cart\ncart.total('EUR')\n");
    bob.write("stale.py", "import cart\ncart.total()\n");
    bob.await_notice("def total(currency)");
    assert_lacks(&cat.await_notice("fresh.py needs `total`"), &["it is now"]);
}

#[test]
fn a_moved_branch_is_news_only_if_it_touches_the_chats_files_or_rewrites_history() {
    let project = Project::new();
    let (ann, bob) = (
        project.chat_for("ann", "Write the notes"),
        project.chat("bob"),
    );
    bob.edit("cart.py", "return 2", "return 20");
    ann.bash("echo 1 > notes; git add notes; git commit -qm Notes");
    assert_eq!(bob.notices(), "");
    ann.bash("git commit -q --amend -m 'Better notes'");
    assert_has(
        &bob.notices(),
        &[
            "ann (\"Write the notes\") rewrote the history of main",
            "Better notes",
        ],
    );
    ann.edit("cart.py", "return 1", "return 10");
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    let said = bob.notices();
    assert_has(&said, &["moved main", "\"Ten\". That changes cart.py"]);
    assert_lacks(&said, &["has now changed"]);
    assert_eq!(ann.notices(), "");
}

#[test]
fn an_owner_is_described_by_the_request_that_led_to_its_change_in_that_file() {
    let project = Project::new();
    let (ann, bob) = (
        project.chat_for("ann", "Make the total ten"),
        project.chat("bob"),
    );
    ann.bash("sed -i 's/return 1/return 10/' cart.py");
    ann.prompt("Rename the shop");
    ann.edit("README.md", "shop", "store");
    ann.prompt("By the way, what is a cart?");
    ann.answer("A basket.");
    assert_has(
        bob.write("cart.py", "gone\n").refused(),
        &["Make the total ten"],
    );
    assert_has(
        &project.jkz(&["who", "README.md"]).ok(),
        &["Rename the shop"],
    );
    assert_has(&project.jkz(&["list"]).ok(), &["Rename the shop"]);
}

#[test]
fn a_chat_that_was_asked_to_fix_an_issue_works_on_it_once_it_edits_and_claims_nothing() {
    let project = Project::new();
    let (ann, bob) = (
        project.chat_for("ann", "Fix issue #77"),
        project.chat_for("bob", "What is #78 about?"),
    );
    project.chat("cat").prompt("Please fix #77").assert_silent();
    ann.edit("cart.py", "return 1", "return 10");
    bob.edit("README.md", "shop", "store");
    let dan = project.chat("dan");
    assert_has(
        &dan.prompt("Please fix #77 and #78").context,
        &["ann (\"Fix issue #77\") has already made changes for issue #77"],
    );
    assert_eq!(
        column(&project.json(&["list"])["chats"], "working_on")[..2],
        ["[77]", "[]"]
    );
    dan.jkz(&["claim", "issue", "77"]).ok();
}

#[test]
fn a_chat_that_changes_another_worktrees_file_is_told_once() {
    let project = Project::new();
    let dir = project.worktree("tax");
    let (ann, bob) = (project.chat_in("ann", &dir), project.chat_in("bob", &dir));
    let cart = project.dir.join("cart.py").display().to_string();
    assert_has(
        ann.edit(&cart, "return 1", "return 10").passed(),
        &["cart.py in another worktree"],
    );
    ann.edit(&cart, "return 10", "return 11").assert_silent();
    bob.bash("echo more >> ../shop/README.md");
    bob.await_notice("README.md in another worktree");
}
