//! `jkz why`.

use crate::support::*;

fn writers(project: &Project, place: &str) -> Vec<String> {
    column(&project.json(&["why", place])["chats"], "name")
}

#[test]
fn a_line_keeps_its_chat_through_a_handoff_an_amend_a_rebase_a_rename_and_a_squash() {
    let project = Project::new();
    project.other_clone();
    let mut ann = project.chat_for("ann", "Make the total ten");
    ann.edit("cart.py", "return 1", "return 10");
    ann.prompt("Now raise the tax");
    ann.bash("sed -i 's/return 2/return 20/' cart.py");
    let token = ann.save(
        json!({ "decisions": [{ "what": "Ten, not nine", "why": "the auditors round up" }] }),
    );
    project.owner_names(".");
    ann.close();
    let bob = project.chat_for("bob", "Finish the cart");
    bob.jkz(&["load", &token]).ok();
    let is_known = |total: &str, tax: &str| {
        assert_has(
            &project.jkz(&["why", total]).ok(),
            &["ann (ended)", "Make the total ten", "auditors", &token],
        );
        assert_has(&project.jkz(&["why", tax]).ok(), &["Now raise the tax"]);
    };
    is_known("cart.py:2", "cart.py:6");
    bob.bash("git commit -qam Ten && git commit -q --amend -m Reworded");
    project.upstream("sed -i '1i # top' cart.py");
    bob.jkz(&["pull", "--rebase"]).ok();
    project.stop_coordinator();
    is_known("cart.py:3", "cart.py:7");
    project.sh("git reset -q --soft origin/main; git commit -qm Squashed; git mv cart.py basket.py; git commit -qm Moved");
    is_known("basket.py:3", "basket.py:7");
    assert_eq!(
        column(&project.json(&["why", "basket.py"])["chats"], "lines"),
        ["[[3,3]]", "[[7,7]]"]
    );
    assert_lacks(&project.git(&["log", "--format=%B%N"]), &["ann", &token]);
    project.jkz(&["forget", "ann-id"]).ok();
    assert!(writers(&project, "basket.py").is_empty());
}

#[test]
fn it_says_where_it_does_not_know() {
    let project = Project::new();
    let ann = project.chat_for("ann", "Add a fee");
    ann.edit(
        "cart.py",
        "def tax",
        "def fee():\n    return 1\n\n\ndef tax",
    );
    ann.jkz(&["commit", "-m", "Fee"]).ok();
    project.write(
        "cart.py",
        project.read("cart.py") + "\n\ndef tip():\n    return 1\n",
    );
    for _ in 0..2 {
        let found =
            ["2", "6", "14"].map(|line| writers(&project, &format!("cart.py:{line}")).len());
        assert_eq!(found, [0, 1, 0]);
        project.sh("git commit -qam 'By hand' --allow-empty");
    }
    assert_has(
        &project.jkz(&["why", "cart.py:2"]).ok(),
        &["does not know who wrote cart.py:2", "committed in"],
    );
    assert_has(
        &project.jkz(&["why", "cart.py:99"]).exits(2),
        &["has 14 lines"],
    );
    assert_has(
        &project.jkz(&["why", "nothing.py"]).exits(1),
        &["no file nothing.py"],
    );
}
