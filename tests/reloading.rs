//! A task that passes through several handoffs.

use crate::support::*;

#[test]
fn what_is_retracted_stays_gone_through_later_loads() {
    let project = Project::new();
    let mut ann = project.chat_for("ann", "Parse ages");
    let decided = |what: &str| json!([{ "what": what, "why": "so asked" }]);
    let first = ann.save(json!({ "summary": "Ages", "decisions": decided("An empty age throws"), "gotchas": ["The cache is stale", "Ages are text"] }));
    ann.close();
    let mut bob = project.chat("bob");
    bob.jkz(&["load", &first]).ok();
    let second = bob.save(json!({ "decisions": decided("An empty age is ignored"), "retract": ["an empty age throws.", "The cache is stale"] }));
    bob.close();
    let cy = project.chat("cy");
    cy.jkz(&["load", &second]).ok();
    let shown = project
        .jkz(&["load", &cy.save(json!({ "next_steps": ["Ship"] }))])
        .ok();
    assert_has(&shown, &["is ignored", "Ages are text"]);
    assert_lacks(&shown, &["throws", "stale"]);
}

#[test]
fn a_load_leads_with_the_work_and_keeps_instructions_and_the_last_test_run() {
    let project = Project::new();
    project.other_clone();
    project.program("pytest", "echo '1 failed, 3 passed in 0.1s'");
    let mut ann = project.chat_for("ann", "Make the total ten");
    ann.edit("README.md", "shop", "The shop");
    ann.jkz(&["commit", "-m", "Name it", "--branch", "docs/name"])
        .ok();
    ann.edit("cart.py", "return 1", "ten = 10\n    return ten");
    ann.bash("pytest | tail -1");
    for prompt in ["From now on, never use lambdas in the tests"]
        .into_iter()
        .chain(["ok", "thanks"].repeat(9))
    {
        ann.answer("Done.");
        ann.prompt(prompt);
    }
    let first = ann.save(json!({ "summary": "Ten", "decisions": ["Use whole numbers"], "next_steps": ["Mend the test"] }));
    ann.close();
    let mut bob = project.chat("bob");
    bob.jkz(&["load", &first]).ok();
    let second = bob.save(json!({ "summary": "Still ten" }));
    bob.close();

    let shown = project.chat("cy").jkz(&["load", &second]).ok();
    assert_has(
        &shown,
        &[
            "cart.py (2 lines)",
            "docs/name",
            "never use lambdas",
            "pytest",
            "failed",
        ],
    );
    assert_lacks(&shown, &["> thanks"]);
    assert!(
        shown.find("cart.py (2") < shown.find("Use whole numbers"),
        "{shown}"
    );
}

#[test]
fn a_kept_method_resolves_to_its_definition_or_is_unverified() {
    let project = Project::new();
    project.write(
        "res.js",
        "var cookie = require('cookie')\nvar res = {}\n\nres.cookie = function (name) {\n  return cookie.serialize(name)\n}\n",
    );
    project.commit_all("Cookies");
    let kept = |symbol: &str| json!({ "path": "res.js", "symbols": [symbol] });
    let token = project.chat("ann").save(
        json!({ "summary": "Cookies", "paths_to_keep": [kept("res.cookie"), kept("req.cookie")] }),
    );
    let shown = project.jkz(&["load", &token]).ok();
    assert_has(&shown, &["res.js lines 4-6", "unverified"]);
    assert_lacks(&shown, &["line 1"]);
}

#[test]
fn the_banner_counts_the_handoffs_that_it_leaves_out() {
    let project = Project::new();
    for word in ["alpha", "beta", "gamma", "delta", "omega"] {
        let mut chat = project.chat_for(word, &format!("Write {word}"));
        chat.write(&format!("{word}.txt"), "x\n");
        chat.save(json!({ "summary": word, "next_steps": ["Finish"] }));
        chat.close();
    }
    assert_has(&project.chat("new").banner.context, &["omega", "more"]);
}

#[test]
fn a_handoff_whose_work_is_merged_stops_waiting() {
    let project = Project::new();
    let mut ann = project.chat_in("ann", &project.worktree("ten"));
    ann.prompt("Make the total ten");
    ann.bash("sed -i 's/return 1/return 10/' cart.py && git commit -qam Ten");
    let token = ann.save(json!({ "summary": "Ten", "next_steps": ["Merge it"] }));
    ann.close();
    let waiting = || project.jkz(&["status"]).ok().contains(&token);
    assert!(waiting());
    project.sh("git merge -q --squash ten && git commit -qm Ten");
    assert!(!waiting());
    assert_has(&project.jkz(&["load", &token]).ok(), &["Merge it"]);
}

#[test]
fn a_name_lasts_through_a_clear_and_a_load_in_the_same_window() {
    let project = Project::new();
    let mut chat = project.chat_for("ann", "Make the total ten");
    chat.edit("cart.py", "return 1", "return 10");
    let token = chat.save(json!({ "summary": "Ten", "next_steps": ["Test"] }));
    chat.hook("SessionEnd", json!({ "reason": "clear" }));
    chat.session = "next-id".into();
    chat.hook("SessionStart", json!({ "source": "clear" }));
    chat.jkz(&["load", &token]).ok();
    assert_eq!(project.live_names(), ["ann"]);
}

#[test]
fn quit_takes_what_save_takes_and_reports_this_chats_files_alone() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    bob.edit("README.md", "shop", "The shop");
    project.write("__pycache__/cart.pyc", "x");
    let said = ann.jkz(&["quit"]).ok();
    assert_has(&said, &["cart.py"]);
    assert_lacks(&said, &["README.md", "__pycache__"]);
}

#[test]
fn a_handoff_with_further_or_stashed_work_waits_through_a_merge() {
    for (command, step) in [
        (
            "git commit -qam Ten",
            "After the merge, migrate the production database",
        ),
        ("git stash -q", "Pop the stash and commit"),
    ] {
        let project = Project::new();
        let mut ann = project.chat_in("ann", &project.worktree("ten"));
        ann.edit("cart.py", "return 1", "return 10");
        ann.bash(command);
        let token = ann.save(json!({ "summary": "Ten", "next_steps": [step] }));
        ann.close();
        project.sh("git merge -q ten");
        assert_has(&project.jkz(&["status"]).ok(), &[&token]);
    }
}

#[test]
fn a_crashed_chats_handoff_has_its_last_answer_and_calls_no_committed_file_uncommitted() {
    let project = Project::new();
    let mut ann = project.chat("ann");
    ann.prompt("Make the total ten");
    ann.edit("cart.py", "return 1", "return 10");
    ann.prompt("<cross-session-message from=\"bob\">hello</cross-session-message>");
    ann.bash("git commit -qam Ten");
    ann.answer("The total is ten now.");
    project.chat("bob").edit("cart.py", "return 2", "return 20");
    ann.crash();
    let loaded = project.jkz(&["load", "ann"]).ok();
    assert_has(&loaded, &["The total is ten now."]);
    assert_eq!(
        project.json(&["load", "ann"])["snapshot"]["git"]["uncommitted"],
        json!([])
    );
}
