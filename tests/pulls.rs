//! Moving the branch under everyone's uncommitted work: pull and land.

use crate::commits::{added, two_chats};
use crate::support::*;

pub fn with_remote() -> Project {
    let project = Project::new();
    project.other_clone();
    project
}

fn everything(project: &Project) -> String {
    project.sh(
        "git rev-parse HEAD; git status --porcelain; git diff; git diff --cached; git stash list",
    )
}

#[test]
fn a_pull_keeps_every_owner_and_what_is_staged_and_can_be_undone() {
    let project = with_remote();
    let (ann, bob) = two_chats(&project);
    project.sh("echo 'by hand' >> README.md; git add README.md");
    project.upstream("sed -i 's/def tax/def vat/' cart.py; echo up >> README.md; mkdir bin; echo x > bin/run; chmod +x bin/run");
    project.script(".git/hooks/post-merge", "touch \"$HOME/merged\"");
    let before = everything(&project);
    assert_eq!(
        bob.json(&["pull"])["head"],
        project.git(&["rev-parse", "origin/main"])
    );
    assert_eq!(
        project.sh("test -x bin/run -a -e ../home/merged; cat README.md"),
        "shop\nup\nby hand\n"
    );
    assert_eq!(
        (
            added(&project, &["diff"]),
            added(&project, &["diff", "--cached"])
        ),
        (
            vec!["return 10".into(), "return 20".into()],
            vec!["by hand".into()]
        )
    );
    assert_eq!(
        (
            project.owner_names("cart.py"),
            project.owner_names("README.md").len()
        ),
        (vec!["ann".into(), "bob".into()], 0)
    );
    assert_lacks(&ann.notices(), &["no longer there"]);
    assert_has(&bob.jkz(&["pull"]).ok(), &["already"]);

    bob.jkz(&["undo"]).ok();
    assert_eq!(everything(&project), before);
    assert_eq!(
        ann.jkz(&["check", "--", "cat", "cart.py"]).ok(),
        CART.replace("return 1", "return 10")
    );
}

#[test]
fn local_commits_are_merged_or_rebased_and_stay_their_chats() {
    for (option, log) in [(&[][..], "Merge branch 'main'"), (&["--rebase"], "Tax")] {
        let project = with_remote();
        let (_ann, bob) = two_chats(&project);
        bob.edit("README.md", "shop\n", "shop\n- bob\n");
        bob.jkz(&["commit", "-m", "Tax"]).ok();
        project.upstream("echo '- up' > NEWS");
        bob.jkz(&[&["pull"], option].concat()).ok();
        assert_eq!(
            [
                project
                    .git(&["log", "-1", "--format=%s"])
                    .split(" of ")
                    .next()
                    .unwrap()
                    .into(),
                project.changes()
            ],
            [log, " M cart.py"]
        );
        bob.jkz(&["commit", "-m", "Nothing more", "--branch", "tax"])
            .ok();
        assert_eq!(
            added(&project, &["diff", "origin/main", "tax"]),
            ["- bob", "return 20"]
        );
    }
}

#[test]
fn sent_lines_that_come_back_stop_being_changes_however_they_were_merged() {
    for merge in [
        "git merge -q --no-ff --no-commit origin/tax",
        "git merge -q --squash origin/tax",
        "git cherry-pick -n main..origin/tax",
    ] {
        let project = with_remote();
        let (ann, bob) = two_chats(&project);
        bob.write("first.txt", "one\n");
        bob.jkz(&["commit", "-m", "Local", "--alone"]).ok();
        ann.edit("cart.py", "tax()", "tax(cart)");
        bob.edit("cart.py", "def tax", "async def tax");
        bob.edit("first.txt", "one", "uno");
        bob.write("rates.py", "vat = 21\n");
        bob.jkz(&["pr", "-m", "Tax"]).ok();
        bob.edit("rates.py", "21", "19");
        project.upstream(&format!("{merge}; echo '# up' >> cart.py"));
        ann.jkz(&["pull", "--rebase"]).ok();
        assert_eq!(
            project.git(&["rev-parse", "HEAD"]),
            project.git(&["rev-parse", "origin/main"]),
            "{merge}"
        );
        assert_eq!(bob.json(&["diff"])["files"], json!(["rates.py"]));
        assert_lacks(&project.jkz(&["list"]).ok(), &["→"]);
        bob.jkz(&["commit", "-m", "Nineteen"]).ok();
        ann.jkz(&["commit", "-m", "Ten"]).ok();
        assert_eq!(
            (added(&project, &["show"]), project.changes()),
            (
                vec!["return 10".into(), "async def tax(cart):".into()],
                String::new()
            )
        );
    }
}

#[test]
fn renames_on_either_side_are_followed() {
    let project = Project::new();
    project.write("user.py", "a = 1\nb = 2\nc = 3\nd = 4\n");
    project.commit_all("User");
    project.other_clone();
    let (ann, bob) = two_chats(&project);
    ann.bash("mv user.py person.py");
    project.upstream("mkdir src; git mv cart.py src/basket.py; echo 'e = 5' >> user.py");
    bob.jkz(&["pull"]).ok();
    assert_eq!(
        project.changes(),
        " M src/basket.py\n D user.py\n?? person.py"
    );
    assert_eq!(
        [project.owner_names("src"), project.owner_names("person.py")],
        [vec!["ann", "bob"], vec!["ann"]]
    );
    assert_has(&project.read("person.py"), &["e = 5"]);
    assert_lacks(&(ann.notices() + &bob.notices()), &["no longer there"]);
}

#[test]
fn a_conflict_changes_nothing_and_names_the_chat_and_the_lines() {
    let project = with_remote();
    let (ann, bob) = two_chats(&project);
    project.sh("echo secret > .env; echo .env > .git/info/exclude");
    project.upstream(
        "sed -i 's/return 1/return 11/' cart.py; echo up >> README.md; echo example > .env",
    );
    let before = everything(&project);
    assert_has(
        &bob.jkz(&["pull"]).exits(1),
        &["cart.py line 2: ann", ".env: the user's"],
    );
    assert_eq!(bob.json(&["pull"])["conflicts"][1]["chat"]["name"], "ann");
    assert_eq!(
        (everything(&project), project.read(".env")),
        (before, "secret\n".into())
    );

    project.sh("rm .env");
    assert_has(
        &ann.jkz(&["pull"]).exits(1),
        &["`jkz park`, then `jkz pull`, then `jkz unpark`"],
    );
    ann.jkz(&["park"]).ok();
    ann.jkz(&["pull"]).ok();
    assert_has(&ann.jkz(&["unpark"]).exits(1), &["conflict markers"]);
    assert_has(
        &project.read("cart.py"),
        &["return 10", "return 11", "return 20"],
    );
}

#[test]
fn local_commits_that_conflict_are_settled_in_the_view_as_the_refusal_says() {
    let project = with_remote();
    let (ann, _bob) = two_chats(&project);
    ann.edit("README.md", "shop", "store");
    ann.jkz(&["commit", "-m", "Store"]).ok();
    project.upstream("echo market > README.md");
    assert_has(
        &ann.jkz(&["pull", "--rebase"]).exits(1),
        &[
            "README.md",
            "`jkz git switch main && jkz git merge origin/main`",
        ],
    );
    ann.jkz(&["git", "switch", "main"]).ok();
    let view = ann.jkz(&["git", "rev-parse", "--show-toplevel"]).ok();
    assert_has(
        &ann.jkz(&["git", "merge", "origin/main"]).exits(1),
        &[view.trim()],
    );
    assert_eq!(project.read("README.md"), "store\n");
    project.write(format!("{}/README.md", view.trim()), "both\n");
    ann.jkz(&["git", "add", "README.md"]).ok();
    ann.jkz(&["git", "merge", "--continue"]).ok();
    assert_has(&ann.jkz(&["pull"]).ok(), &["already"]);
    assert_eq!(
        [project.read("README.md"), project.changes()],
        ["both\n", " M cart.py"]
    );
}

/// A pull that does `action` once, when it has written `README.md` and `cart.py` and is about to write `later`.
fn interrupted_pull(project: &Project, action: &str) -> Output {
    project
        .upstream("echo up >> README.md; echo '# up' >> cart.py; echo up > later; echo up > zebra");
    let once = format!("[ -e $HOME/once ] || {{ touch $HOME/once; {action}; }}");
    project.git_that("../slow/git", "*cat-file*--path=later*", &once);
    let path = format!("{}/slow:{}", project.root.display(), project.env["PATH"]);
    project.coordinator();
    Output::of(
        project
            .command(&project.binary)
            .arg("pull")
            .env("PATH", path),
        b"",
    )
}

#[test]
fn an_edit_that_arrives_during_a_pull_is_kept() {
    let project = Project::new();
    project.write("zebra", "z\n");
    project.filter_through_git("later");
    project.other_clone();
    let _chats = two_chats(&project);
    interrupted_pull(&project, "printf 'by hand\\nz\\n' > zebra").ok();
    assert_eq!(
        added(&project, &["diff"]),
        ["return 10", "return 20", "by hand"]
    );
    assert_eq!(
        (project.read("zebra"), project.owner_names(".")),
        ("by hand\nup\n".into(), vec!["ann".into(), "bob".into()])
    );
}

#[test]
fn a_pull_that_is_killed_with_its_coordinator_leaves_all_as_it_was() {
    let project = Project::new();
    project.filter_through_git("later");
    project.other_clone();
    let (ann, _bob) = two_chats(&project);
    let (before, own) = (everything(&project), ann.jkz(&["diff"]).ok());
    interrupted_pull(&project, "kill -9 $PPID").exits(-1);
    project.kill_coordinator();
    project.jkz(&["undo"]).ok();
    assert_eq!(
        (everything(&project), ann.jkz(&["diff"]).ok()),
        (before, own)
    );
    ann.jkz(&["pull"]).ok();
}

#[test]
fn a_worktree_lands_under_a_working_chat_and_is_then_finished() {
    let project = Project::new();
    let ann = project.chat("ann");
    let mut bob = project.chat_in("bob", &project.worktree("tax"));
    ann.edit("README.md", "shop\n", "shop\n- ann\n");
    ann.jkz(&["commit", "-m", "Readme"]).ok();
    ann.edit("cart.py", "return 1", "return 10");
    assert_has(&ann.jkz(&["land"]).exits(1), &["on main itself"]);
    bob.edit("cart.py", "return 1", "return 11");
    bob.jkz(&["commit", "-m", "Clash"]).ok();
    assert_has(&bob.jkz(&["land"]).exits(1), &["cart.py line 2: ann"]);

    bob.edit("cart.py", "return 11", "return 1");
    bob.edit("cart.py", "return 2", "return 20");
    bob.jkz(&["commit", "-m", "Tax"]).ok();
    assert_eq!(
        bob.json(&["land"])["head"],
        project.git(&["rev-parse", "tax"])
    );
    assert_eq!(
        project.git(&["log", "--format=%s"]),
        "Tax\nClash\nReadme\nStart"
    );
    assert_eq!(
        (added(&project, &["diff", "HEAD"]), project.owner_names(".")),
        (vec!["return 10".into()], vec!["ann".into()])
    );
    bob.crash();
    assert_eq!(
        project.json(&["status"])["worktrees"][1]["safe_to_remove"],
        true
    );
}

#[test]
fn a_worktree_whose_commits_were_squashed_is_finished_even_after_later_changes() {
    let project = Project::new();
    project.worktree("tax");
    project.sh("cd ../tax; for n in 1 2; do echo $n > README.md; git commit -qam $n; done");
    let is_finished = || project.json(&["status"])["worktrees"][1]["safe_to_remove"] == true;
    assert!(!is_finished());
    project.sh("git merge -q --squash tax; git commit -qm Squash");
    assert!(is_finished());
    project.sh("echo 3 > README.md; git commit -qam Later");
    assert!(is_finished());
}

#[test]
fn sent_lines_that_were_merged_and_then_changed_give_way() {
    let project = with_remote();
    let bob = project.chat("bob");
    bob.edit("README.md", "shop\n", "shop\n- tax\n");
    bob.write("rates.py", "vat = 21\n");
    bob.jkz(&["pr", "-m", "Tax"]).ok();
    project.upstream("git merge -q --squash origin/tax");
    project.upstream("sed -i 's/- tax/- tax (done)/' README.md; echo 'vat = 19' > rates.py");
    bob.jkz(&["pull"]).ok();
    assert_eq!(
        (project.changes(), project.read("README.md")),
        (String::new(), "shop\n- tax (done)\n".into())
    );
}

#[test]
fn a_chats_undo_reverses_its_own_last_step() {
    let project = with_remote();
    let (ann, bob) = two_chats(&project);
    ann.jkz(&["discard"]).ok();
    project.upstream("echo up > up.txt");
    bob.jkz(&["pull"]).ok();
    ann.jkz(&["undo"]).ok();
    assert_eq!(
        (project.read("up.txt"), project.owner_names("cart.py").len()),
        ("up\n".into(), 2)
    );
}

#[test]
fn edits_in_a_merge_commit_land_too() {
    let project = Project::new();
    let dir = project.worktree("tax");
    project.sh("echo 1 > one; git add one; git commit -qm One; cd ../tax; echo 2 > two; git add two; git commit -qm Two
        git merge -q --no-commit main; echo adapted > two; git commit -qam Merge; cd ../shop; git commit -q --allow-empty -m Later");
    project.chat_in("bob", &dir).jkz(&["land"]).ok();
    assert_eq!(project.read("two"), "adapted\n");
}

#[test]
fn a_local_commit_that_came_back_squashed_needs_no_merge_and_any_other_says_that_it_got_one() {
    let project = with_remote();
    let (ann, bob) = two_chats(&project);
    bob.jkz(&["commit", "-m", "Tax"]).ok();
    bob.jkz(&["pr", "-m", "Tax"]).ok();
    project.upstream("git merge -q --squash origin/tax");
    assert_lacks(&bob.jkz(&["pull"]).ok(), &["merge commit"]);
    assert_eq!(
        project.git(&["rev-parse", "HEAD"]),
        project.git(&["rev-parse", "origin/main"])
    );
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    project.upstream("echo up > up.txt");
    assert_has(&ann.jkz(&["pull"]).ok(), &["merge commit"]);
}

#[test]
fn a_branch_whose_last_work_is_in_a_merge_commit_is_not_taken_for_merged() {
    let project = Project::new();
    project.other_clone();
    let ann = project.chat("ann");
    project.write("README.md", "by hand\n");
    project.jkz(&["commit", "-m", "Local"]).ok();
    ann.write("first.txt", "one\n");
    ann.jkz(&["commit", "-m", "First"]).ok();
    ann.jkz(&["commit", "-m", "First", "--branch", "work"]).ok();
    project.upstream("echo 1 > other.txt");
    ann.jkz(&["pull", "--rebase"]).ok();
    ann.edit("cart.py", "return 2", "return 20");
    ann.jkz(&["commit", "-m", "Second", "--branch", "work"])
        .ok();
    project.upstream("sed -i '1i # top' cart.py");
    ann.jkz(&["pull", "--rebase"]).ok();
    assert_has(&project.read("cart.py"), &["# top", "return 20"]);
}
