//! A name is a label and never a key, and a path is its components and never a prefix of a string.

use crate::awareness::owners;
use crate::support::*;

fn titled<'a>(project: &'a Project, title: &str, session: &str) -> Chat<'a> {
    let mut chat = Chat::unstarted(project, title, &project.dir);
    chat.session = session.into();
    chat.start("startup");
    chat
}

#[test]
fn two_chats_with_the_same_title_stay_distinct() {
    let project = Project::new();
    let (mut one, two) = (
        titled(&project, "fix", "one-id"),
        titled(&project, "fix", "two-id"),
    );
    one.edit("cart.py", "return 1", "return 10").passed();
    two.edit("cart.py", "return 2", "return 20").passed();
    two.edit("cart.py", "return 10", "return 11").refused();
    one.jkz(&["claim", "issue", "42"]).ok();
    two.jkz(&["claim", "issue", "42"]).exits(1);
    for (chat, own, other) in [
        (&one, "+    return 10", "+    return 20"),
        (&two, "+    return 20", "+    return 10"),
    ] {
        let diff = chat.jkz(&["diff"]).ok();
        assert_has(&diff, &[own]);
        assert_lacks(&diff, &[other]);
    }
    two.jkz(&["claim", "name", "staging"]).ok();
    one.kill();
    wait_until("only the second is live", || {
        column(&project.json(&["list"])["chats"], "session") == ["two-id"]
    });
    project
        .chat("cat")
        .jkz(&["claim", "name", "staging"])
        .exits(1);
}

#[test]
fn a_restore_tells_a_chat_from_an_earlier_one_of_the_same_name() {
    let project = Project::new();
    let mut earlier = titled(&project, "fix", "earlier-id");
    earlier.jkz(&["checkpoint", "calm"]).ok();
    earlier.edit("cart.py", "return 1", "return 10");
    earlier.crash();
    let later = titled(&project, "fix", "later-id");
    assert_eq!(project.live_names(), ["fix"]);
    later.edit("README.md", "shop", "store");

    let restored = project.json(&["--session", "fix", "restore", "calm", "--code"]);
    assert_has(&restored["skipped"].to_string(), &["cart.py"]);
    assert_eq!(project.read("README.md"), "shop\n");
    assert_has(&project.read("cart.py"), &["return 10"]);
}

#[test]
fn a_claim_on_a_folder_with_a_dot_in_its_name_covers_its_files() {
    let project = Project::new();
    project.write("v1.2/old.md", "old\n");
    project.commit_all("Notes");
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    // The second folder does not exist yet.
    for folder in ["v1.2", "docs/v2.0"] {
        ann.jkz(&["claim", "path", folder]).ok();
        assert_has(
            bob.write(&format!("{folder}/deep/new.md"), "x\n").refused(),
            &["ann"],
        );
        bob.jkz(&["claim", "path", &format!("{folder}/old.md")])
            .exits(1);
        bob.jkz(&["claim", "path", &format!("{folder}/*.md")])
            .exits(1);
        bob.write(&format!("{folder}1/new.md"), "x\n").passed();
    }
}

#[test]
fn a_claim_on_a_folder_does_not_cover_one_whose_name_only_begins_alike() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.jkz(&["claim", "path", "src/a"]).ok();
    assert_has(bob.write("src/a/x.py", "x\n").refused(), &["ann"]);
    bob.write("src/ab/x.py", "x\n").passed();
    bob.write("src/a.py", "x\n").passed();
    bob.jkz(&["claim", "path", "src/ab"]).ok();
    assert_eq!(
        column(&project.json(&["who", "src/a"])["chats"], "name"),
        ["ann"]
    );
    ann.propose("rm -rf src/a").passed();
}

#[test]
fn a_worktree_is_not_under_one_whose_path_only_begins_alike() {
    let project = Project::new();
    let (beside, shorter) = (project.worktree("shop-b"), project.worktree("sho"));
    let bob = project.chat_in("bob", &beside);
    bob.edit("cart.py", "return 1", "return 10").passed();
    for (dir, code) in [(&beside, 0), (&project.dir, 1), (&shorter, 1)] {
        project
            .jkz(&["is-worktree-active", "--path", dir.to_str().unwrap()])
            .exits(code);
    }
    let ann = project.chat("ann");
    ann.write("cart.py", "mine\n").passed();
    for command in [
        "git reset --hard",
        "git switch -c other",
        "rm -rf ../sho",
        "rm -rf ../shop/cart.py",
    ] {
        ann.propose(command).passed();
    }
    assert_has(ann.propose("rm -rf ../shop-b").refused(), &["bob"]);
    assert_has(ann.write("../shop-b/cart.py", "mine\n").refused(), &["bob"]);
}

#[test]
fn moving_a_project_leaves_the_worktree_beside_it_where_it_is() {
    let mut project = Project::new();
    let beside = project.worktree("shop-b");
    project
        .chat_in("bob", &beside)
        .edit("cart.py", "return 1", "return 10")
        .passed();
    assert_eq!(owners(&project, "cart.py"), ["bob 2-2"]);
    project.stop_coordinator();
    project.sh("mv ../shop ../store");
    project.dir = project.root.join("store");
    project.git(&["worktree", "repair"]);
    assert_eq!(
        column(&project.json(&["list", "--all"])["chats"], "worktree"),
        [beside.to_str().unwrap()]
    );
    assert_eq!(owners(&project, "cart.py"), ["bob 2-2"]);
}
