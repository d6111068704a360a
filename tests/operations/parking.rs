//! `jkz park` and `jkz unpark`.

use super::*;

#[test]
fn parked_work_comes_back_after_a_pull_and_a_rename_to_whoever_loads_the_handoff() {
    let project = Project::new();
    project.other_clone();
    let (mut ann, bob) = both_in_the_cart(&project);
    ann.write("new.py", "x = 1\n").passed();
    assert_eq!(
        ann.json(&["park", "ten"])["files"],
        json!(["cart.py", "new.py"])
    );
    assert_eq!(project.changes().trim(), "M cart.py");
    let token = ann.save(json!({ "summary": "On hold" }));
    ann.close();
    project.upstream("git mv cart.py basket.py");
    bob.jkz(&["pull"]).ok();
    project.stop_coordinator();
    project.git(&["gc", "-q", "--prune=now"]);

    let heir = project.chat("heir");
    assert_has(&project.jkz(&["status"]).ok(), &["jkz unpark ten"]);
    assert_has(&heir.jkz(&["load", &token]).ok(), &["jkz unpark ten"]);
    heir.jkz(&["unpark"]).ok();
    assert_eq!(project.read("basket.py"), cart_with(10, 20));
    assert_eq!(project.read("new.py"), "x = 1\n");
    assert_eq!(project.owner_names("basket.py"), ["bob", "heir"]);
    assert_eq!(project.json(&["status"])["parked"], json!([]));
}

#[test]
fn parked_work_outlives_the_sweep_and_the_store_until_it_is_forgotten() {
    let project = Project::new();
    let (mut ann, _bob) = both_in_the_cart(&project);
    ann.jkz(&["park", "ten"]).ok();
    ann.close();
    project.stop_coordinator();
    project.sh("rm .git/jkz/store.redb");
    project.shift_clock(400 * 86_400);
    project.jkz(&["list"]).ok();
    project.git(&["gc", "-q", "--prune=now"]);

    let cat = project.chat("cat");
    cat.jkz(&["unpark", "ten"]).ok();
    assert_eq!(project.read("cart.py"), cart_with(10, 20));
    cat.jkz(&["undo"]).ok();
    assert_has(&project.jkz(&["forget", "ten"]).ok(), &["parked work ten"]);
    cat.jkz(&["unpark", "ten"]).exits(1);
    assert_eq!(project.git(&["for-each-ref", "refs/jkz+parked+*"]), "");
}

#[test]
fn the_handoff_of_a_chat_that_has_parked_waits() {
    let project = Project::new();
    let (mut ann, _bob) = both_in_the_cart(&project);
    ann.jkz(&["park", "ten"]).ok();
    assert_has(&ann.jkz(&["save", "Later"]).ok(), &["jkz unpark ten"]);
    ann.crash();
    assert_has(
        &project.chat("heir").jkz(&["load"]).ok(),
        &["jkz unpark ten"],
    );
}

#[test]
fn a_part_is_parked_and_the_rest_stays() {
    let project = Project::new();
    let (ann, _bob) = both_in_the_cart(&project);
    ann.write("test.py", "assert total() == 10\n").passed();
    assert_eq!(
        ann.json(&["park", "--only", "cart.py"])["files"],
        json!(["cart.py"])
    );
    assert_eq!(project.owner_names("test.py"), ["ann"]);
    ann.jkz(&["unpark"]).ok();
    assert_eq!(project.read("cart.py"), cart_with(10, 20));
}

#[test]
fn a_live_chats_parked_work_is_its_own() {
    let project = Project::new();
    let (ann, bob) = both_in_the_cart(&project);
    ann.jkz(&["park", "ten"]).ok();
    bob.jkz(&["unpark"]).exits(1);
    assert_has(
        &bob.jkz(&["unpark", "ten"]).exits(1),
        &["parked work of ann"],
    );
    assert_has(&bob.jkz(&["park", "ten"]).exits(1), &["already"]);
    assert_eq!(project.read("cart.py"), cart_with(1, 20));
}

#[test]
fn lines_that_have_changed_since_come_back_between_conflict_markers() {
    let project = Project::new();
    project.other_clone();
    let (ann, _bob) = both_in_the_cart(&project);
    ann.jkz(&["park"]).ok();
    project.upstream("sed -i 's/return 1/return 11/' cart.py");
    ann.jkz(&["pull"]).ok();
    assert_has(&ann.jkz(&["unpark"]).exits(1), &["conflict markers"]);
    assert_has(
        &project.read("cart.py"),
        &["<<<<<<<", "return 10", "return 11", "return 20"],
    );
}

#[test]
fn what_cannot_be_merged_stays_parked_and_costs_the_neighbour_nothing() {
    for (anns, bobs, path) in [
        ("ln -sfn ann link", "ln -sfn bob link", "link"),
        ("echo ann >> README.md", "rm README.md", "README.md"),
    ] {
        let project = Project::new();
        project.sh("ln -s old link");
        project.commit_all("Link");
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.bash(anns).passed();
        ann.jkz(&["park", "mine"]).ok();
        bob.bash(bobs).passed();
        let before = project.git(&["diff"]);
        let said = ann.jkz(&["unpark"]).exits(1);
        assert_eq!(project.git(&["diff"]), before);
        let show = said
            .split('`')
            .find(|part| part.starts_with("git show") && part.contains(path));
        assert_has(&project.sh(show.unwrap()), &["ann"]);
        bob.jkz(&["forget", "mine"]).exits(1);
    }
}

#[test]
fn two_files_that_were_made_apart_conflict() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.write("notes.txt", "ann\n").passed();
    ann.jkz(&["park"]).ok();
    bob.write("notes.txt", "bob\n").passed();
    ann.jkz(&["unpark"]).exits(1);
    assert_has(&project.read("notes.txt"), &["<<<<<<<", "ann", "bob"]);
}

#[test]
fn a_staged_version_that_gives_way_is_named_and_comes_back_with_an_undo() {
    let project = Project::new();
    project.sh(
        "sed -i 's/return 1/return 5/' cart.py; git add cart.py; git show HEAD:cart.py > cart.py",
    );
    let (ann, _bob) = both_in_the_cart(&project);
    assert_has(
        &ann.jkz(&["park"]).ok(),
        &["Another version of cart.py was staged"],
    );
    ann.jkz(&["undo"]).ok();
    assert_eq!(project.at("", "cart.py"), cart_with(5, 2));
}
