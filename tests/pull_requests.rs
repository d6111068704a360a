//! A pull request's whole life, with the real `gh`.

use crate::commits::{added, two_chats};
use crate::support::github::GitHub;
use crate::support::*;

fn on_github() -> (Project, GitHub) {
    let project = Project::new();
    let github = GitHub::start(&project, &[("origin", "acme")]);
    (project, github)
}

/// The lines that GitHub would show as added.
fn shown(project: &Project, github: &GitHub, number: usize) -> Vec<String> {
    let [base, head] = ["baseRefName", "headRefName"].map(|key| text(&github.pull(number)[key]));
    added(
        project,
        &[
            "-C",
            "../hub/acme/shop.git",
            "diff",
            &format!("{base}...{head}"),
        ],
    )
}

fn on_branch(project: &Project, branch: &str, line: &str) {
    project.sh(&format!(
        "cd ../clone; git fetch -q; git checkout -qB {branch} origin/{branch}; {line}; git push -qf origin {branch}"
    ));
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn a_whole_life() {
    let project = Project::new();
    project.write(
        ".github/PULL_REQUEST_TEMPLATE.md",
        "## Summary\r\n\r\n## Risk\r\n- [ ] Tested\r\n",
    );
    project.commit_all("Template");
    let github = GitHub::start(&project, &[("origin", "acme")]);
    let (ann, bob) = two_chats(&project);
    ann.write("ann.txt", "ann\n");
    bob.save(json!({ "decisions": [{ "what": "Keep cents", "why": "audits" }] }));
    assert_has(
        &bob.jkz(&["pr", "-m", "Tax\n\nRaise it.\n\nCloses #42"])
            .ok(),
        &["opened https://github.com/acme/shop/pull/1"],
    );
    let body = text(&github.pull(1)["body"]);
    assert_has(
        &body,
        &[
            "## Summary\n\n<!-- jkz: begin -->\nRaise it.",
            "Closes #42",
            "Keep cents: audits",
            "- [ ] Tested",
        ],
    );
    assert_has(
        &bob.jkz(&["pr"]).ok(),
        &["has all of tax already", "as it was"],
    );

    // A reviewer ticks the box and commits, and the chat goes on.
    github.state().pulls[0]["body"] = json!(body.replace("[ ]", "[x]").replace('\n', "\r\n"));
    on_branch(
        &project,
        "tax",
        "sed -i s/20/21/ cart.py; git commit -qam Review",
    );
    bob.write("tax.md", "tax\n");
    assert_has(
        &bob.jkz(&["pr", "-m", "Describe it"]).ok(),
        &["Took in 1 commit", "updated"],
    );
    assert_has(&project.read("cart.py"), &["return 21"]);
    assert_has(
        &text(&github.pull(1)["body"]),
        &["[x] Tested", "- Describe it", "Closes #42"],
    );

    // The base moves into a conflict, which is settled as advised.
    on_branch(
        &project,
        "main",
        "echo other > tax.md; git add .; git commit -qm Other",
    );
    assert_has(
        &bob.jkz(&["pr"]).ok(),
        &[
            "conflicts with main in tax.md",
            "`jkz git merge origin/main`",
        ],
    );
    bob.jkz(&["git", "merge", "origin/main"]).exits(1);
    bob.jkz(&["git", "checkout", "--ours", "tax.md"]).ok();
    bob.jkz(&["git", "commit", "-am", "Merge main"]).ok();
    assert_eq!(bob.json(&["pr"])["conflicts"], json!([]));
    bob.jkz(&["pull"]).ok();

    // It is rebased on the forge, as one commit.
    on_branch(
        &project,
        "main",
        "echo new > new.txt; git add .; git commit -qm New",
    );
    on_branch(
        &project,
        "tax",
        "git merge -q origin/main; git reset -q --soft origin/main; git commit -qm Rebased",
    );
    bob.edit("cart.py", "return 21", "return 22").passed();
    assert_has(
        &bob.jkz(&["pr", "-m", "Twenty-two"]).ok(),
        &["was rewritten"],
    );
    assert_eq!(
        project.git(&["log", "--format=%s", "origin/main..origin/tax"]),
        "Twenty-two\nRebased"
    );
    assert_eq!(shown(&project, &github, 1), ["return 22", "tax"]);

    // A second one on top changes the same line, and has its own decisions.
    bob.edit("cart.py", "return 22", "return 23");
    bob.save(json!({ "decisions": [{ "what": "Odd is fine" }] }));
    bob.jkz(&["pr", "-m", "Odd", "--branch", "odd", "--base", "tax"])
        .ok();
    assert_eq!(
        (
            text(&github.pull(2)["baseRefName"]),
            shown(&project, &github, 2)
        ),
        ("tax".into(), vec!["return 23".into()])
    );
    assert_has(&text(&github.pull(2)["body"]), &["Odd is fine"]);
    assert_lacks(&text(&github.pull(2)["body"]), &["Keep cents"]);

    github.merge(&project, 1);
    assert_has(&bob.jkz(&["pr"]).ok(), &["tax has been merged"]);
    assert_eq!(
        (
            text(&github.pull(2)["baseRefName"]),
            shown(&project, &github, 2)
        ),
        ("main".into(), vec!["return 23".into()])
    );

    github.merge(&project, 2);
    bob.edit("cart.py", "return 23", "return 24");
    assert_has(
        &bob.jkz(&["pr", "-m", "Even"]).ok(),
        &["pull request 2 has been merged", "pull/3"],
    );
    assert_eq!(shown(&project, &github, 3), ["return 24"]);
    assert_eq!(
        project.git(&["log", "--format=%s", "origin/main..origin/even"]),
        "Even"
    );

    github.merge(&project, 3);
    bob.jkz(&["pull"]).ok();
    assert_eq!(added(&project, &["diff"]), ["return 10"]);
    assert_eq!(project.changes(), " M cart.py\n?? ann.txt");
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn the_chats_own_text_is_taken_as_given_and_a_persons_stays() {
    let (project, github) = on_github();
    let (_ann, bob) = two_chats(&project);
    bob.jkz(&[
        "pr",
        "--title",
        "feat: tax",
        "--body",
        "To twenty, @team.\n\nCloses #42",
    ])
    .ok();
    assert_eq!(
        [&github.pull(1)["title"], &github.pull(1)["body"]],
        ["feat: tax", "To twenty, @team.\n\nCloses #42"]
    );
    bob.write("more.txt", "more\n");
    bob.jkz(&["pr", "-m", "More"]).ok();
    assert_eq!(
        [&github.pull(1)["title"], &github.pull(1)["body"]],
        ["feat: tax", "To twenty, @team.\n\nCloses #42"]
    );
    github.state().pulls[0]["body"] =
        json!("To twenty, @team.\r\n\r\nCloses #42\r\n\r\nChecked by hand.");
    bob.jkz(&["pr", "--title", &"long ".repeat(80), "--body", "From May."])
        .ok();
    assert_eq!(github.pull(1)["body"], "From May.\n\nChecked by hand.");
    assert_eq!(text(&github.pull(1)["title"]).chars().count(), 250);

    github.state().refuses = Some(("PullRequestUpdate", "no right to edit"));
    let refusal = bob.jkz(&["pr", "--body", "From June."]).exits(1);
    assert_has(&refusal, &["no right to edit"]);
    assert_lacks(&refusal, &["updated"]);
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn a_file_that_was_purged_on_the_forge_does_not_come_back() {
    for has_fetched in [false, true] {
        let (project, github) = on_github();
        let (_ann, bob) = two_chats(&project);
        bob.write("dump.txt", "private\n");
        bob.jkz(&["pr", "-m", "Tax"]).ok();
        bob.write("unpushed.txt", "unpushed\n");
        bob.jkz(&["commit", "-m", "Unpushed", "--branch", "tax"])
            .ok();
        on_branch(
            &project,
            "tax",
            "git rm -q dump.txt; git commit -q --amend -m Clean",
        );
        if has_fetched {
            project.git(&["fetch", "-q"]);
        }
        bob.write("more.txt", "more\n");
        bob.jkz(&["pr", "-m", "More"]).ok();
        assert_lacks(
            &project.git(&["-C", "../hub/acme/shop.git", "log", "--all", "-p"]),
            &["private"],
        );
        assert_eq!(
            shown(&project, &github, 1),
            ["return 20", "more", "unpushed"]
        );
    }
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn after_a_merge_new_work_starts_afresh_whatever_the_reviewer_changed_and_a_closed_one_is_not_pushed_again()
 {
    let (project, github) = on_github();
    let (_ann, bob) = two_chats(&project);
    bob.write("dump.txt", "private\n");
    bob.jkz(&["pr", "-m", "Tax"]).ok();
    bob.write("late.txt", "late\n");
    bob.jkz(&["commit", "-m", "Late", "--branch", "tax"]).ok();
    on_branch(&project, "tax", "git rm -q dump.txt; git commit -qm Review");
    github.merge(&project, 1);
    bob.edit("cart.py", "return 20", "return 2");
    bob.jkz(&["pr", "-m", "Back", "--branch", "tax"]).ok();
    assert_eq!(
        (
            text(&github.pull(2)["headRefName"]),
            shown(&project, &github, 2)
        ),
        ("tax-2".into(), vec!["return 2".into(), "late".into()])
    );

    github.state().pulls[1]["state"] = json!("CLOSED");
    project.sh("git -C ../hub/acme/shop.git branch -qD tax-2");
    assert_has(
        &bob.jkz(&["pr", "-m", "Again"]).exits(1),
        &["pull request 2 was closed"],
    );
    assert_eq!(
        project.git(&["-C", "../hub/acme/shop.git", "branch"]),
        "* main"
    );
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn a_forks_pull_request_goes_to_the_parent_whichever_main_follows() {
    for remotes in [
        [("origin", "me"), ("upstream", "acme")],
        [("upstream", "acme"), ("origin", "me")],
    ] {
        let project = Project::new();
        let github = GitHub::start(&project, &remotes);
        let (_ann, bob) = two_chats(&project);
        assert_has(
            &bob.jkz(&["pr", "-m", "Tax"]).ok(),
            &["Pushed tax to origin", "acme/shop/pull/1"],
        );
        assert_eq!(github.pull(1)["headRepositoryOwner"]["login"], "me");
        assert_has(&bob.jkz(&["pr", "--title", "Taxes"]).ok(), &["updated"]);
        assert_eq!(
            project.git(&["-C", "../hub/acme/shop.git", "branch"]),
            "* main"
        );
    }
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn a_shallow_clone_of_a_repository_that_has_moved_with_a_remote_of_another_name() {
    let (project, github) = on_github();
    on_branch(
        &project,
        "main",
        "git commit -q --allow-empty -m Second; git push -q origin HEAD:release",
    );
    project.sh("rm -rf .git; git clone -qn --depth 1 -o github git@github.com:acme/shop.git ../thin; mv ../thin/.git .; git reset -q");
    github.state().moved_to = Some("apex");
    let (_ann, bob) = two_chats(&project);
    bob.jkz(&["pr", "-m", "Tax"]).ok();
    on_branch(
        &project,
        "tax",
        "echo r > review.txt; git add .; git commit -qm Review",
    );
    bob.edit("cart.py", "return 20", "return 21");
    assert_has(
        &bob.jkz(&["pr", "-m", "More", "--base", "release"]).ok(),
        &["updated https://github.com/apex/shop/pull/1"],
    );
    assert_eq!(
        (
            text(&github.pull(1)["baseRefName"]),
            shown(&project, &github, 1)
        ),
        ("release".into(), vec!["return 21".into(), "r".into()])
    );
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn ghs_own_error_is_shown_and_another_forges_link_is_passed_on() {
    let (mut project, github) = on_github();
    project.env.insert("CLICOLOR_FORCE".into(), "1".into());
    let (_ann, bob) = two_chats(&project);
    github.state().refuses = Some(("PullRequestCreate", "drafts are not supported here"));
    project.script(
        "../hub/acme/shop.git/hooks/post-receive",
        "echo 'To open one: https://forge.example/-/merge_requests/new?x=1'",
    );
    assert_has(
        &bob.jkz(&["pr", "-m", "Tax", "--draft"]).ok(),
        &[
            "drafts are not supported here",
            "https://forge.example/-/merge_requests/new?x=1",
        ],
    );
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn lines_in_a_pull_request_belong_to_it() {
    let (project, github) = on_github();
    let mut bob = project.chat("bob");
    bob.edit("cart.py", "return 2", "return 20");
    bob.jkz(&["pr", "-m", "Tax"]).ok();
    assert_has(
        &bob.jkz(&["commit", "-m", "Again"]).exits(1),
        &["are all in pull request 1"],
    );
    bob.edit("cart.py", "return 1", "return 10");
    assert_has(
        bob.propose("git commit -am Total").refused(),
        &["pull request 1", "jkz commit"],
    );
    bob.jkz(&["git", "status"]).ok();
    assert_has(
        &bob.jkz(&["commit", "-m", "Total", "--branch", "main"]).ok(),
        &["to main", "in pull request 1 are left out"],
    );
    assert_eq!(bob.jkz(&["git", "status", "-s"]).ok(), "");
    assert_eq!(
        (
            added(&project, &["show"]),
            added(&project, &["diff"]),
            added(&project, &["diff", "--cached"]).len()
        ),
        (vec!["return 10".into()], vec!["return 20".into()], 0)
    );
    bob.edit("cart.py", "return 20", "return 21");
    assert_has(
        &bob.jkz(&["commit", "-m", "More"]).exits(1),
        &["build on your lines in pull request 1"],
    );
    assert_has(
        &bob.jkz(&["pr", "-m", "More"]).ok(),
        &["jkz git cherry-pick"],
    );
    assert_eq!(shown(&project, &github, 1), ["return 21"]);

    let ann = project.chat("ann");
    assert_has(
        ann.propose("git checkout cart.py").refused(),
        &["work in pull request 1, by bob"],
    );
    assert_has(&project.jkz(&["list"]).ok(), &["in pull request 1"]);
    assert_has(
        &project.jkz(&["status"]).ok(),
        &["cart.py: in pull request 1, by bob"],
    );
    let token = bob.save(json!({ "summary": "Tax" }));
    let quit = bob.jkz(&["quit"]).ok();
    bob.close();
    for said in [quit, ann.jkz(&["load", &token]).ok()] {
        assert_has(&said, &["cart.py: in pull request 1, by bob"]);
        assert_lacks(
            &said.to_lowercase(),
            &[
                "uncommitted cart.py",
                "uncommitted files",
                "uncommitted changes in",
            ],
        );
    }

    ann.edit("README.md", "shop", "Welcome");
    assert_has(
        &ann.jkz(&["pr", "-m", "Greet"]).exits(1),
        &["took over is in pull request 1", "`--branch tax`"],
    );
    ann.jkz(&["pr", "-m", "Greet", "--branch", "greet"]).ok();
    assert_eq!(shown(&project, &github, 2), ["Welcome", "return 10"]);
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn nothing_private_reaches_the_remote_or_gh() {
    let project = Project::new();
    project.write(".gitignore", ".env\n");
    project.commit_all("Ignore");
    let github = GitHub::start(&project, &[("origin", "acme")]);
    project.write(".env", "DB_PASSWORD=markerenv47\n");
    project.write("markername.txt", "markeruser\n");
    project.write("README.md", "shop\nmarkertyped\n");
    let (ann, bob) = (
        project.chat_for("ann", "markertask of a neighbour"),
        project.chat_for("bob", "markerprompt markersecond now"),
    );
    ann.edit("cart.py", "return 1", "return markerline");
    bob.edit("cart.py", "return 2", "return 20");
    bob.bash("echo markercommand");
    bob.answer("markeranswer");
    bob.prompt("And markerlater too");
    bob.jkz(&["checkpoint"]).ok();
    assert_has(&bob.jkz(&["pr"]).exits(2), &["no message"]);
    let (home, dir) = (project.home.display(), project.dir.display());
    for body in [
        json!({ "next_steps": ["Round"] }),
        json!({ "summary": format!("Tax in {dir}/cart.py"), "decisions": [{ "what": format!("As {home}/a says"), "why": "markerenv47 works" }] }),
    ] {
        bob.save(body);
        bob.jkz(&["send"]).ok();
        let exported = text(&bob.json(&["export"])["path"]);
        project.sh(&format!("cp {exported} ../hub/exported-$$"));
    }
    bob.jkz(&["pr"]).ok();
    bob.write("more.txt", "more\n");
    bob.jkz(&[
        "commit",
        "-m",
        &format!("Add {dir}/more.txt"),
        "--branch",
        "tax-in-cart-py",
    ])
    .ok();
    bob.jkz(&[
        "pr",
        "--title",
        &format!("See {home}/b"),
        "--body",
        &format!("In {dir}/cart.py"),
    ])
    .ok();
    bob.jkz(&["fetch"]).ok();
    project.git(&["push", "-q", "--mirror", "origin"]);

    let remote = project.sh("cd ../hub; cat exported-*; cd acme/shop.git; git cat-file --batch-all-objects --batch; git for-each-ref");
    assert_has(&remote, &["return 20", "Add more.txt", "As ~/a says"]);
    for all in [remote, github.state().received.clone()] {
        assert_lacks(&all, &["marker", &project.root.display().to_string()]);
    }
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn what_was_purged_comes_back_by_no_other_way() {
    for way in ["stacked", "closed", "from main"] {
        let (project, github) = on_github();
        let (_ann, bob) = two_chats(&project);
        bob.write("dump.txt", "private\n");
        let purge = "git rm -q dump.txt; git commit -q --amend -m Clean";
        if way == "from main" {
            bob.jkz(&["commit", "-m", "Tax"]).ok();
            project.git(&["push", "-q"]);
            on_branch(&project, "main", purge);
            bob.write("more.txt", "more\n");
        } else {
            bob.jkz(&["pr", "-m", "Tax"]).ok();
            on_branch(&project, "tax", purge);
            bob.edit("cart.py", "return 20", "return 21");
        }
        if way == "closed" {
            project.sh(
                "cd ../hub/acme/shop.git; git update-ref refs/pull/1/head tax; git branch -qD tax",
            );
            github.state().pulls[0]["state"] = json!("CLOSED");
        }
        bob.jkz(&[
            "pr",
            "-m",
            "More",
            "--branch",
            if way == "closed" { "tax" } else { "more" },
        ])
        .ok();
        assert_lacks(
            &project.git(&["-C", "../hub/acme/shop.git", "log", "--all", "-p"]),
            &["private"],
        );
    }
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn a_base_that_was_changed_here_or_on_the_forge_holds() {
    for is_by_a_person in [false, true] {
        let (project, github) = on_github();
        project.git(&["push", "-q", "origin", "main:release"]);
        let (_ann, bob) = two_chats(&project);
        bob.jkz(&["pr", "-m", "Tax"]).ok();
        match is_by_a_person {
            true => github.state().pulls[0]["baseRefName"] = json!("release"),
            false => drop(bob.jkz(&["pr", "--base", "release"]).ok()),
        }
        on_branch(
            &project,
            "main",
            "echo new > new.txt; git add .; git commit -qm New",
        );
        bob.jkz(&["pull"]).ok();
        for text in ["one", "two"] {
            bob.write("more.txt", text);
            bob.jkz(&["pr", "-m", "More"]).ok();
            assert_eq!(
                (text, shown(&project, &github, 1)),
                (text, vec!["return 20".into(), text.into()])
            );
        }
        assert_eq!(github.pull(1)["baseRefName"], "release");
    }
}

#[test]
#[ignore = "needs micromamba and user namespaces"]
fn each_of_a_chats_pull_requests_keeps_to_its_own_lines() {
    let (project, github) = on_github();
    let (_ann, bob) = two_chats(&project);
    bob.jkz(&["pr", "-m", "Tax"]).ok();
    bob.edit("cart.py", "return 20", "return 21");
    bob.jkz(&["pr", "-m", "Odd", "--branch", "odd"]).ok();
    bob.write("review.txt", "review\n");
    bob.jkz(&["pr", "-m", "Review", "--branch", "tax"]).ok();
    assert_eq!(shown(&project, &github, 1), ["return 20", "review"]);

    bob.write("docs.md", "docs\n");
    bob.jkz(&["pr", "-m", "Docs", "--branch", "docs"]).ok();
    bob.write("review.txt", "reviewed\n");
    assert_has(
        &bob.jkz(&["pr", "-m", "Typo"]).exits(1),
        &["in pull request 1", "`--branch tax`"],
    );
    bob.jkz(&["pr", "-m", "Typo", "--branch", "tax"]).ok();
    assert_eq!(
        [1, 3].map(|number| shown(&project, &github, number).join(" ")),
        ["return 20 reviewed", "docs"]
    );
}
