//! A branch and a pull request of one chat's work, with no switch.

use crate::commits::{added, two_chats};
use crate::support::*;

fn subjects(project: &Project, range: &str) -> String {
    project
        .git(&["log", "--format=%s", range])
        .replace('\n', ", ")
}

#[test]
fn a_branch_has_the_chats_commits_and_changes_and_no_neighbours() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = two_chats(&project);
    ann.edit("README.md", "shop\n", "shop\n- ann\n");
    ann.jkz(&["commit", "-m", "Ann's"]).ok();
    bob.write("plain.txt", "x\n");
    bob.bash("git add plain.txt && git commit -qm Plain")
        .passed();
    project.sh("echo p > person.txt; git add person.txt; git commit -qm Person");
    bob.edit("README.md", "- ann\n", "- ann\n- bob\n");
    let state = || {
        (
            project.sh("git rev-parse HEAD; git diff; git diff --cached"),
            project.changes(),
        )
    };
    let before = state();
    assert_has(
        &bob.jkz(&["commit", "-m", "Tax", "--branch", "tax"]).ok(),
        &[
            "to tax",
            "1 local commit came along",
            "lacks 2 local commits",
        ],
    );
    assert_eq!(
        (subjects(&project, "origin/main..tax"), state()),
        ("Tax, Plain".into(), before)
    );
    assert_eq!(
        added(&project, &["diff", "origin/main", "tax"]),
        ["- bob", "return 20", "x"]
    );
    for command in [&["list"][..], &["status"], &["show", "bob"]] {
        assert_has(&project.jkz(command).ok(), &["main → tax"]);
    }
    assert_has(&project.jkz(&["who", "cart.py"]).ok(), &["branch tax"]);

    ann.edit("cart.py", "return 10", "return 11");
    ann.jkz(&["commit", "-m", "Ann's again"]).ok();
    project.stop_coordinator();
    bob.edit("cart.py", "return 20", "return 21");
    assert_eq!(
        bob.json(&["commit", "-m", "Review", "--branch", "tax"])["branch"],
        "tax"
    );
    assert_eq!(
        (
            subjects(&project, "origin/main..tax"),
            added(&project, &["show", "tax"])
        ),
        ("Review, Tax, Plain".into(), vec!["return 21".into()])
    );
}

#[test]
fn a_second_branch_has_only_what_was_not_sent_to_the_first() {
    let project = Project::new();
    let (_ann, bob) = two_chats(&project);
    bob.jkz(&["commit", "-m", "Tax", "--branch", "tax"]).ok();
    bob.write("docs.md", "docs\n");
    bob.jkz(&["commit", "-m", "Docs", "--branch", "docs"]).ok();
    bob.edit("cart.py", "return 20", "return 21");
    bob.jkz(&["commit", "-m", "Review", "--branch", "tax"]).ok();
    assert_eq!(
        ["tax", "docs"].map(|branch| added(&project, &["diff", "main", branch])),
        [["return 21"], ["docs"]]
    );
}

#[test]
fn work_that_builds_on_a_neighbours_commit_and_bad_names_are_refused_with_a_way_out() {
    let project = Project::new();
    project.other_clone();
    project.worktree("busy");
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    bob.edit("cart.py", "return 10", "return 11");
    for name in ["a b", "a..b", "HEAD", "$(touch x)", "--force"] {
        bob.jkz(&["commit", "-m", "x", &format!("--branch={name}")])
            .exits(2);
    }
    assert_has(
        &bob.jkz(&["commit", "-m", "x", "--branch", "busy"]).exits(1),
        &["checked out in"],
    );
    assert_has(
        &bob.jkz(&["commit", "-m", "Eleven", "--branch", "修正"])
            .exits(1),
        &["cart.py", "`--base HEAD`"],
    );
    bob.jkz(&[
        "commit", "-m", "Eleven", "--branch", "修正", "--base", "HEAD",
    ])
    .ok();
    assert_eq!(subjects(&project, "origin/main..修正"), "Eleven, Ten");
}

#[test]
fn a_pull_request_is_opened_and_then_updated_and_a_forks_is_not_taken_for_it() {
    let project = Project::new().with_gh();
    project.other_clone();
    let fork = json!([{ "number": 1, "url": "https://github.example/shop/shop/pull/1", "state": "OPEN", "headRefName": "raise-the-tax",
        "isCrossRepository": true, "headRepositoryOwner": { "login": "stranger" } }]);
    project.write("../home/pulls.json", fork.to_string());
    let (_ann, bob) = two_chats(&project);
    let key = format!("ghp_{}", "a1B2".repeat(9));
    bob.save( json!({ "summary": "Raise the tax", "decisions": [{ "what": "Keep cents", "why": format!("ask @team, with {key}") }] }),
    );
    let opened = bob.json(&["pr", "--draft"]);
    assert_eq!(
        [&opened["branch"], &opened["url"]],
        ["raise-the-tax", "https://github.example/shop/shop/pull/2"]
    );
    let pull = &project.pull_requests()[0];
    assert_eq!(
        (&pull["title"], &pull["baseRefName"], &pull["isDraft"]),
        (&json!("Raise the tax"), &json!("main"), &json!(true))
    );
    assert_has(&text(&pull["body"]), &["Raise the tax", "Keep cents"]);
    assert_lacks(&text(&pull["body"]), &[&key, "@team"]);

    project.sh("cd ../clone; git fetch -q; git checkout -q raise-the-tax; echo r > review.txt; git add .; git commit -qm Suggestion; git push -q");
    bob.edit("cart.py", "return 20", "return 21");
    bob.save(json!({ "decisions": [{ "what": "Round once" }] }));
    assert_has(
        &bob.jkz(&["pr", "-m", "Review"]).ok(),
        &["updated https://github.example/shop/shop/pull/2"],
    );
    assert_eq!(
        added(&project, &["diff", "main", "origin/raise-the-tax"]),
        ["return 21", "r"]
    );
    assert_has(&text(&project.pull_requests()[0]["body"]), &["Round once"]);

    project.sh("git worktree add -q ../side raise-the-tax");
    project.write("../home/pulls.json", fork.to_string());
    let status = project.json(&["-C", "../side", "status"]);
    assert_eq!(column(&status["pull_requests"], "own"), ["false"]);
}

#[test]
fn without_gh_the_branch_is_pushed_and_without_a_remote_nothing_happens() {
    let project = Project::new();
    let (_ann, bob) = two_chats(&project);
    assert_has(&bob.jkz(&["pr", "-m", "Tax"]).exits(1), &["no remote"]);
    project.other_clone();
    bob.jkz(&["pr", "-m", "Tax", "--branch", "main"]).exits(2);
    assert_has(
        &bob.jkz(&["pr", "-m", "Tax"]).ok(),
        &["Pushed tax to origin", "still to open", "gh auth login"],
    );
    assert_eq!(
        added(&project, &["-C", "../origin.git", "diff", "main", "tax"]),
        ["return 20"]
    );

    project.sh("cd ../clone; git checkout -qb theirs; echo t > t; git add t; git commit -qm Theirs; git push -q origin theirs");
    assert_has(
        &bob.jkz(&["pr", "-m", "Tax", "--branch", "theirs"]).exits(1),
        &["someone else's"],
    );
}

#[test]
fn what_a_branch_has_of_others_stays_through_later_commits() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    project.write("lock.json", "{}\n");
    ann.edit("cart.py", "def total", "import re\ndef total");
    bob.edit("cart.py", "return 2", "return re.M");
    bob.jkz(&[
        "commit",
        "-m",
        "One",
        "--branch",
        "tax",
        "--include",
        "lock.json",
    ])
    .ok();
    ann.jkz(&["commit", "-m", "Import"]).ok();
    bob.write("more.txt", "more\n");
    assert_eq!(
        bob.json(&["commit", "-m", "Two", "--branch", "tax"])["files"],
        json!(["more.txt"])
    );
    assert_eq!(
        (project.at("tax", "lock.json"), project.at("tax", "cart.py")),
        ("{}\n".into(), project.read("cart.py"))
    );
}

#[test]
fn a_branch_is_whole_without_a_neighbours_local_commits() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit(
        "cart.py",
        "def total",
        "import re\n\n\ndef rate():\n    return 3\n\n\ndef total",
    );
    ann.jkz(&["commit", "-m", "Rate"]).ok();
    bob.edit("cart.py", "return 2", "return re.M");
    assert_has(
        &bob.jkz(&["commit", "-m", "One", "--branch", "tax"]).ok(),
        &["came along from local commits: re"],
    );
    assert_eq!(
        added(&project, &["diff", "origin/main", "tax"]),
        ["import re", "return re.M"]
    );
    bob.edit("cart.py", "re.M", "re.M * rate()");
    assert_has(
        &bob.jkz(&["commit", "-m", "Two", "--branch", "tax"])
            .exits(1),
        &["`rate` in cart.py", "`--base HEAD`"],
    );
    assert_has(
        &bob.jkz(&["commit", "-m", "Two", "--branch", "tax", "--base", "HEAD"])
            .ok(),
        &["1 unpushed commit by others"],
    );
    ann.write("later.txt", "later\n");
    ann.jkz(&["commit", "-m", "Later"]).ok();
    bob.write("more.txt", "more\n");
    bob.jkz(&["commit", "-m", "Three", "--branch", "tax"]).ok();
    assert_eq!(
        project.git(&["diff", "--name-only", "origin/main", "tax"]),
        "cart.py\nmore.txt"
    );
}

#[test]
fn work_that_went_to_two_branches_stays_on_both() {
    let project = Project::new();
    let bob = project.chat("bob");
    bob.edit("cart.py", "return 2", "return 20");
    for branch in ["one", "two"] {
        bob.jkz(&["commit", "-m", "Tax", "--branch", branch]).ok();
    }
    bob.write("more.txt", "more\n");
    bob.jkz(&["commit", "-m", "More", "--branch", "two"]).ok();
    assert_eq!(
        added(&project, &["diff", "main", "two"]),
        ["return 20", "more"]
    );
}

#[test]
fn a_reviewers_commit_reaches_the_checkout_and_a_base_means_the_remotes_branch() {
    let project = Project::new().with_gh();
    project.other_clone();
    let (ann, bob) = two_chats(&project);
    ann.jkz(&["commit", "-m", "Local"]).ok();
    bob.jkz(&["pr", "-m", "Tax", "--base", "main"]).ok();
    project.sh("cd ../clone; git fetch -q; git switch -q tax; sed -i s/20/21/ cart.py; git commit -qam Review; git push -q");
    assert_has(
        &bob.jkz(&["pr"]).ok(),
        &["Took in 1 commit", "the checkout has those changes now"],
    );
    bob.edit("cart.py", "return 21", "return 22").passed();
    bob.jkz(&["pr", "-m", "More"]).ok();
    assert_eq!(
        added(&project, &["diff", "origin/main", "origin/tax"]),
        ["return 22"]
    );
}

#[test]
fn lines_on_a_branch_stay_out_of_a_commit_after_a_pull_has_added_others_at_their_place() {
    for merged_first in [true, false] {
        let project = Project::new();
        project.other_clone();
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.edit("README.md", "shop\n", "shop\n- ann\n");
        let above = if merged_first { "shop\n" } else { "- ann\n" };
        bob.edit("README.md", above, &format!("{above}- bob\n"));
        ann.jkz(&["commit", "-m", "Ann", "--branch", "ann"]).ok();
        bob.jkz(&["commit", "-m", "Bob", "--branch", "bob"]).ok();
        project.git(&["push", "-q", "origin", "bob:main"]);
        ann.jkz(&["pull"]).ok();

        let refusal = ann.jkz(&["commit", "-m", "Nothing"]).exits(1);
        assert_has(&refusal, &["are all on the branch ann"]);
        ann.edit("cart.py", "return 1", "return 10");
        ann.jkz(&["commit", "-m", "Total"]).ok();
        assert_eq!(added(&project, &["show", "HEAD"]), ["return 10"]);
    }
}

#[test]
fn lines_that_were_merged_in_another_order_leave_no_change_and_no_false_news() {
    for pulls_between in [true, false] {
        let project = Project::new();
        project.other_clone();
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.edit("README.md", "shop\n", "shop\n- ann\n");
        bob.edit("README.md", "shop\n", "shop\n- bob\n");
        project.sh("echo mine >> README.md");
        let land = |chat: &Chat| {
            let push = format!("git push -q origin {}:main", chat.name);
            let said = chat.bash(&push).context;
            project.jkz(&["conflicts"]).ok();
            assert_lacks(&(said + &ann.notices() + &bob.notices()), &["has moved"]);
        };
        ann.jkz(&["commit", "-m", "Ann", "--branch", "ann"]).ok();
        land(&ann);
        assert_has(
            &bob.jkz(&["commit", "-m", "Bob", "--branch", "bob"]).ok(),
            &["commits that the checkout lacks", "jkz check --base"],
        );
        if pulls_between {
            bob.jkz(&["pull"]).ok();
            assert_lacks(&ann.notices(), &["changes too"]);
        }
        land(&bob);
        bob.jkz(&["pull"]).ok();
        assert_eq!(project.read("README.md"), "shop\n- ann\n- bob\nmine\n");
        assert_eq!(project.owner_names("."), [""; 0]);
    }
}

#[test]
fn a_second_branch_lacks_the_firsts_lines_after_a_pull_has_added_others_at_their_place() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("README.md", "shop\n", "shop\n- ann\n");
    bob.edit("README.md", "- ann\n", "- ann\n- bob\n");
    ann.jkz(&["commit", "-m", "Ann", "--branch", "ann"]).ok();
    bob.jkz(&["commit", "-m", "Bob", "--branch", "bob"]).ok();
    project.git(&["push", "-q", "origin", "bob:main"]);
    ann.jkz(&["pull"]).ok();
    for (file, all) in [
        ("one.md", &["one.md"][..]),
        ("two.md", &["one.md", "two.md"]),
    ] {
        ann.write(file, &format!("{file}\n"));
        ann.jkz(&["commit", "-m", "More", "--branch", "second"])
            .ok();
        assert_eq!(added(&project, &["diff", "main...second"]), all);
    }
}

#[test]
fn like_functions_that_were_merged_in_another_order_are_there_once() {
    let function = |name: &str| {
        format!("\n\ndef {name}(x):\n    if x:\n        return None\n    return {name}_of(x)\n")
    };
    let (anns, bobs) = (function("ann"), function("bob"));
    for (pulls_between, goes_on) in [(false, false), (true, false), (false, true), (true, true)] {
        let project = Project::new();
        project.other_clone();
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.edit("cart.py", "return 2\n", &format!("return 2\n{anns}"));
        bob.edit("cart.py", "ann_of(x)\n", &format!("ann_of(x)\n{bobs}"));
        ann.jkz(&["commit", "-m", "Ann", "--branch", "ann"]).ok();
        bob.jkz(&["commit", "-m", "Bob", "--branch", "bob"]).ok();
        if goes_on {
            ann.edit("cart.py", "return 1", "return 10");
        }
        project.git(&["push", "-q", "origin", "ann", "bob:main"]);
        if pulls_between {
            ann.jkz(&["pull"]).ok();
        }
        project.upstream(&format!(
            "git merge -q --no-commit -s ours origin/ann; printf '{anns}' >> cart.py"
        ));
        ann.jkz(&["pull"]).ok();
        let (text, start) = (
            project.read("cart.py"),
            if goes_on {
                CART.replace("return 1", "return 10")
            } else {
                CART.to_owned()
            },
        );
        let as_merged = format!("{start}{bobs}{anns}");
        assert!(
            text == as_merged || (goes_on && text == format!("{start}{anns}{bobs}")),
            "{text}"
        );
        assert_eq!(
            project.owner_names("."),
            Vec::from_iter(goes_on.then_some("ann"))
        );
    }
}

#[test]
fn leaving_a_branchs_lines_out_takes_no_earlier_commit_back() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 2", "return 20");
    ann.jkz(&["commit", "-m", "Tax"]).ok();
    ann.edit("README.md", "shop\n", "shop\n- ann\n");
    bob.edit("README.md", "- ann\n", "- ann\n- bob\n");
    ann.jkz(&["commit", "-m", "Ann", "--branch", "ann"]).ok();
    bob.jkz(&["commit", "-m", "Bob"]).ok();
    ann.write("new.md", "new\n");
    ann.jkz(&["commit", "-m", "New"]).ok();
    assert_eq!(project.git(&["show", "--format=", "--name-only"]), "new.md");
}

#[test]
fn a_line_of_a_local_commit_that_a_branch_has_changed_stays_in_the_checkouts_branch() {
    let project = Project::new();
    project.other_clone();
    let ann = project.chat("ann");
    ann.edit("README.md", "shop\n", "shop\nfirst words\n");
    ann.jkz(&["commit", "-m", "First"]).ok();
    ann.edit("README.md", "first words", "other text");
    ann.jkz(&["commit", "-m", "Other", "--branch", "ann"]).ok();
    let refusal = ann.jkz(&["commit", "-m", "Again"]).exits(1);
    assert_has(&refusal, &["are all on the branch ann"]);
}
