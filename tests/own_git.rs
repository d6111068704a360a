//! `jkz git`: real git on one chat's work, which the shared folder follows.

use crate::commits::two_chats;
use crate::support::*;

fn git(chat: &Chat, line: &str) -> Output {
    chat.jkz(&[&["git"], &line.split(' ').collect::<Vec<_>>()[..]].concat())
}

fn all(chat: &Chat, lines: &[&str]) {
    for line in lines {
        git(chat, line).ok();
    }
}

/// The cart with this total and this tax.
fn cart(total: u32, tax: u32) -> String {
    CART.replace("return 2", &format!("return  {tax}"))
        .replace("return 1", &format!("return {total}"))
        .replace("return  ", "return ")
}

#[test]
fn a_commit_on_the_checkouts_branch_can_be_amended_and_taken_back_beside_others_lines() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    project.write("README.md", "by hand\n");
    assert_eq!(git(&bob, "status -s").ok(), " M cart.py\n");
    all(&bob, &["add -A", "commit -m Tax"]);
    bob.edit("cart.py", "return 20", "return 21");
    git(&bob, "commit -a --amend -m Rate").ok();
    assert_eq!(
        (project.at("HEAD", "cart.py"), project.changes()),
        (cart(1, 21), " M README.md\n M cart.py".into())
    );
    assert_has(
        &git(&ann, "reset --hard HEAD~").exits(1),
        &["a commit of bob's"],
    );
    assert_eq!(project.read("cart.py"), cart(10, 21));

    git(&bob, "reset HEAD~").ok();
    assert_eq!(project.owner_names("cart.py"), ["ann", "bob"]);
    git(&bob, "restore .").ok();
    assert_eq!(
        (project.read("cart.py"), project.read("README.md")),
        (cart(10, 2), "by hand\n".into())
    );
    bob.jkz(&["undo"]).ok();
    assert_eq!(project.read("cart.py"), cart(10, 21));
    assert!(!ann.notices().contains("no longer"));
}

#[test]
fn the_shared_folder_has_the_lines_of_the_branch_that_the_view_is_on() {
    let project = Project::new();
    let (_ann, bob) = two_chats(&project);
    all(&bob, &["switch -c tax", "commit -am Tax", "switch main"]);
    assert_eq!(project.read("cart.py"), cart(10, 2));
    bob.write("new.txt", "one\n");
    all(
        &bob,
        &[
            "switch -c other",
            "add new.txt",
            "commit -m New",
            "switch tax",
        ],
    );
    assert_eq!(
        (project.read("cart.py"), project.changes()),
        (cart(10, 20), " M cart.py".into())
    );

    bob.edit("cart.py", "return 20", "return 21");
    bob.jkz(&["commit", "-m", "Rate"]).ok();
    assert_eq!(
        (project.at("tax", "cart.py"), git(&bob, "status -s").ok()),
        (cart(1, 21), String::new())
    );
    all(&bob, &["switch main", "merge tax", "branch -d tax"]);
    assert_eq!(
        (project.at("HEAD", "cart.py"), project.read("cart.py")),
        (cart(1, 21), cart(10, 21))
    );
    assert_eq!(project.git(&["branch"]), "* main\n  other");
}

#[test]
fn a_stash_holds_only_the_chats_lines_and_a_neighbour_cannot_take_it() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    git(&bob, "stash").ok();
    assert_eq!(
        (project.read("cart.py"), project.at("stash", "cart.py")),
        (cart(10, 2), cart(1, 20))
    );
    git(&ann, "stash pop").exits(1);
    git(&bob, "stash pop").ok();
    assert_eq!(
        (project.read("cart.py"), project.git(&["stash", "list"])),
        (cart(10, 20), String::new())
    );
}

#[test]
fn a_neighbours_branch_stays_as_it_is() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    all(&bob, &["switch -c tax", "commit -am Tax"]);
    for line in ["branch -D tax", "branch -f tax main"] {
        assert_has(&git(&ann, line).exits(1), &["bob's"]);
    }
    assert_eq!(project.at("tax", "cart.py"), cart(1, 20));
}

#[test]
fn a_push_sets_the_upstream_and_a_rebase_that_the_checkout_cannot_follow_waits_for_a_pull() {
    let project = Project::new();
    project.other_clone();
    let (_ann, bob) = two_chats(&project);
    all(
        &bob,
        &["switch -c tax", "commit -am Tax", "push -u origin tax"],
    );
    assert_eq!(
        project.git(&["rev-parse", "--abbrev-ref", "tax@{u}"]),
        "origin/tax"
    );
    project.upstream("sed -i 's/return 2/return 3/' cart.py");
    git(&bob, "fetch").ok();
    let view = git(&bob, "rev-parse --show-toplevel").ok();
    assert_has(
        &git(&bob, "rebase origin/main").exits(1),
        &[view.trim(), "rebase --continue"],
    );
    project.write(format!("{}/cart.py", view.trim()), cart(1, 30));
    git(&bob, "add cart.py").ok();
    assert_has(&git(&bob, "rebase --continue").stderr, &["jkz pull"]);
    assert_eq!(
        (project.at("tax", "cart.py"), project.read("cart.py")),
        (cart(1, 30), cart(10, 20))
    );
    assert_has(
        &bob.jkz(&["commit", "-m", "Again"]).exits(1),
        &["behind tax"],
    );
    bob.jkz(&["pull"]).ok();
    assert_eq!(
        (project.read("cart.py"), git(&bob, "status -s").ok()),
        (cart(10, 30), String::new())
    );
}

#[test]
fn housekeeping_in_a_view_removes_no_object_and_the_view_goes_with_its_chat() {
    let project = Project::new();
    let (_ann, mut bob) = two_chats(&project);
    let blob = project.sh("echo staged > x; git add x; rm x; git rev-parse :x");
    let view = git(&bob, "rev-parse --show-toplevel").ok();
    bob.jkz(&[
        "check",
        "--",
        "git gc -q --prune=now; git prune; git commit -qm Stray; true",
    ])
    .ok();
    assert_eq!(project.git(&["cat-file", "-p", blob.trim()]), "staged");
    assert_eq!(project.at("HEAD", "cart.py"), CART);
    bob.crash();
    wait_until("the view has gone", || {
        !std::path::Path::new(view.trim()).exists()
    });
}

#[test]
fn what_runs_in_a_view_has_the_local_settings_and_tools_and_changes_none_of_the_checkouts() {
    let project = Project::new();
    project.write(".gitignore", ".env\nnode_modules/\ndist/\n");
    project.commit_all("Ignore");
    project.sh("echo KEY > .env; mkdir -p node_modules/pad dist; echo 1 > node_modules/pad/index.js; echo old > dist/app.js");
    let (ann, _bob) = two_chats(&project);
    let script = "cat .env node_modules/pad/index.js; test ! -e dist; echo 2 | tee .env > node_modules/pad/index.js";
    assert_eq!(
        ann.jkz(&["check", "--", "sh", "-ec", script]).ok(),
        "KEY\n1\n"
    );
    assert_eq!(project.sh("cat .env node_modules/pad/index.js"), "KEY\n1\n");
    project.sh("echo newer > node_modules/pad/index.js");
    assert_eq!(
        ann.jkz(&["check", "--", "cat", "node_modules/pad/index.js"])
            .ok(),
        "newer\n"
    );
    ann.jkz(&["check", "--bsae", "main", "--", "true"]).exits(2);
}

#[test]
fn a_commit_takes_paths_and_what_the_chat_did_to_the_index() {
    let project = Project::new();
    project.sh("git config core.fileMode false; echo '*.cfg' > .git/info/exclude");
    let (_ann, bob) = two_chats(&project);
    bob.bash("echo a > my.cfg");
    bob.bash("echo true > run.sh; git add --chmod=+x run.sh; git add -f my.cfg; git rm -q --cached README.md");
    assert_eq!(
        bob.json(&["commit", "-m", "Tax", "cart.py"])["files"],
        json!(["cart.py"])
    );
    bob.jkz(&["commit", "-m", "Index"]).ok();
    assert_eq!(
        project.git(&["ls-tree", "HEAD", "--format=%(objectmode) %(path)"]),
        "100644 cart.py\n100644 my.cfg\n100755 run.sh"
    );
    assert_eq!(project.changes(), " M cart.py\n?? README.md");
}

#[test]
fn a_stash_that_cannot_be_laid_over_the_shared_folder_stays_a_stash() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    git(&bob, "stash").ok();
    ann.edit("cart.py", "return 2", "return 22");
    git(&bob, "stash pop").exits(1);
    assert_eq!(
        (project.read("cart.py"), project.at("stash", "cart.py")),
        (cart(10, 22), cart(1, 20))
    );
    ann.edit("cart.py", "return 22", "return 2");
    git(&bob, "stash pop").ok();
    assert_eq!(project.read("cart.py"), cart(10, 20));
}

#[test]
fn a_visit_to_a_neighbours_branch_leaves_its_lines_in_the_shared_folder() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    ann.write("new.py", "x = 1\n");
    ann.jkz(&["commit", "-m", "Ten", "--branch", "ten"]).ok();
    all(
        &bob,
        &[
            "switch -c tax",
            "commit -am Tax",
            "switch ten",
            "switch tax",
            "cherry-pick ten",
            "reset --hard HEAD~",
        ],
    );
    assert_eq!(
        (project.read("cart.py"), project.read("new.py")),
        (cart(10, 20), "x = 1\n".into())
    );
    assert_eq!(git(&ann, "status -s").ok(), "");
}

#[test]
fn the_view_keeps_its_branch_and_all_edits_through_a_second_branch_a_stop_and_an_undo() {
    let project = Project::new();
    let (_ann, bob) = two_chats(&project);
    all(&bob, &["switch -c tax", "commit -am Tax"]);
    bob.jkz(&["undo"]).ok();
    all(
        &bob,
        &["commit -am Tax", "switch -c more", "switch --detach"],
    );
    bob.write("new.py", "x = 1\n");
    all(
        &bob,
        &[
            "switch more",
            "add -A",
            "commit -m New",
            "rm --cached README.md",
        ],
    );
    bob.jkz(&["commit", "-m", "Untrack"]).ok();
    assert_eq!(
        project.git(&["log", "--format=%s", "main..more"]),
        "Untrack\nNew\nTax"
    );
    assert_eq!(
        project.git(&["ls-tree", "--name-only", "more"]),
        "cart.py\nnew.py"
    );
}

fn folder_of_view(chat: &Chat) -> String {
    git(chat, "rev-parse --show-toplevel")
        .ok()
        .trim()
        .to_owned()
}

#[test]
fn edits_and_commits_made_in_the_views_folder_are_not_overwritten() {
    for next in [
        &["git", "status"][..],
        &["check", "--", "true"],
        &["commit", "-m", "All"],
    ] {
        let project = Project::new();
        let (ann, _bob) = two_chats(&project);
        git(&ann, "switch -c ten").ok();
        project.sh(&format!(
            "cd {}; git commit -qam Direct; echo there > new.txt",
            folder_of_view(&ann)
        ));
        ann.write("here.txt", "here\n");
        ann.jkz(next).ok();
        assert_eq!(
            [project.read("new.txt"), project.read("cart.py")],
            ["there\n".into(), cart(10, 20)]
        );
        assert_has(&project.git(&["log", "--format=%s", "ten"]), &["Direct"]);
        assert_eq!(
            ann.jkz(&["check", "--", "cat new.txt here.txt"]).ok(),
            "there\nhere\n"
        );
    }
}

#[test]
fn a_chat_that_began_alone_hears_once_how_to_finish_beside_others() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.bash("git status").assert_silent();
    let bob = project.chat("bob");
    assert_has(&bob.banner.context, &["jkz git", "jkz check", "jkz pr"]);
    assert_has(
        &ann.bash("git status").context,
        &["jkz git", "jkz check", "jkz pr"],
    );
    for chat in [&ann, &bob] {
        chat.bash("git status").assert_silent();
    }
}

#[test]
fn the_views_of_earlier_releases_go_and_so_do_spare_ones_over_the_size_cap() {
    let project = Project::new();
    project
        .sh("git worktree add -q --detach --lock --reason 'scratch worktree of jkz check' ../old");
    project.settings("checkpoint_max_mib = 1");
    let (ann, bob) = two_chats(&project);
    let spare = ann
        .jkz(&["check", "--", "head -c 2000000 /dev/urandom > built; pwd"])
        .ok();
    let own = folder_of_view(&bob);
    project.stop_coordinator();
    project.coordinator();
    let exists = |folder: &str| project.dir.join(folder.trim()).exists();
    wait_until("both have gone", || !exists(&spare) && !exists("../old"));
    assert!(exists(&own));
}

#[test]
fn check_tests_what_the_chats_branch_has_also_while_git_has_stopped() {
    let project = Project::new();
    project.other_clone();
    project.upstream("echo new > upstream.txt; sed -i 's/return 1/return 11/' cart.py");
    let (ann, _bob) = two_chats(&project);
    all(&ann, &["switch -c ten", "commit -am Ten", "fetch"]);
    git(&ann, "rebase origin/main").exits(1);
    project.write(format!("{}/cart.py", folder_of_view(&ann)), cart(21, 2));
    let tested = || ann.jkz(&["check", "--", "cat upstream.txt cart.py"]).ok();
    assert_eq!(tested(), format!("new\n{}", cart(21, 2)));
    assert_has(
        &git(&ann, "add cart.py").stderr,
        &["goes on with `jkz git rebase --continue`"],
    );
    git(&ann, "rebase --continue").ok();
    assert_eq!(tested(), format!("new\n{}", cart(21, 2)));
}

#[test]
fn a_commit_or_a_pull_request_goes_to_the_branch_that_the_chat_has_switched_to_and_adds_nothing_else()
 {
    let project = Project::new();
    project.sh("git branch release; echo later > later.txt; git add .; git commit -qm Later");
    project.other_clone();
    let ann = project.chat("ann");
    git(&ann, "switch release").ok();
    ann.edit("cart.py", "return 1", "return 10");
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    ann.edit("cart.py", "return 2", "return 20");
    ann.jkz(&["pr", "-m", "Twenty"]).ok();
    assert_eq!(
        project.git(&["log", "--format=%s", "-2", "origin/release"]),
        "Twenty\nTen"
    );
    assert_lacks(&project.git(&["log", "--format=%s", "release"]), &["Later"]);

    git(&ann, "reset --hard HEAD~").ok();
    assert_has(&ann.jkz(&["pr"]).exits(1), &["--force-with-lease"]);
    assert_eq!(project.read("cart.py"), cart(10, 2));
}

#[test]
fn a_file_that_a_branch_has_stopped_tracking_does_not_come_back() {
    let project = Project::new();
    let ann = project.chat("ann");
    git(&ann, "switch -c quiet").ok();
    ann.write(".gitignore", "README.md\n");
    all(
        &ann,
        &[
            "rm -q --cached README.md",
            "add .gitignore",
            "commit -m Untrack",
        ],
    );
    ann.write("README.md", "private\n");
    ann.edit("cart.py", "return 1", "return 10");
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    assert_lacks(&project.git(&["ls-tree", "quiet"]), &["README"]);
}

#[test]
fn a_dot_in_a_folder_that_only_a_neighbour_has_means_that_folder() {
    let project = Project::new();
    let (mut ann, bob) = two_chats(&project);
    bob.write("new/b.txt", "b\n");
    ann.dir = project.dir.join("new");
    git(&ann, "checkout -- .").exits(1);
    assert_eq!(project.read("cart.py"), cart(10, 20));
}

#[test]
fn a_branchs_upstream_follows_its_name_and_goes_with_it() {
    let project = crate::pulls::with_remote();
    let (ann, _bob) = two_chats(&project);
    let upstreams = || project.sh("git config --get-regexp 'branch.*merge' | grep -v main || true");
    all(
        &ann,
        &[
            "switch -c ten",
            "commit -am Ten",
            "push -u origin ten",
            "branch -m total",
        ],
    );
    assert_eq!(upstreams(), "branch.total.merge refs/heads/ten\n");
    git(&ann, "branch --unset-upstream").ok();
    assert_eq!(upstreams(), "");
    assert_eq!(
        project.git(&["rev-parse", "--abbrev-ref", "@{u}"]),
        "origin/main"
    );
    all(
        &ann,
        &["branch -u origin/ten", "switch main", "branch -D total"],
    );
    assert_eq!(upstreams(), "");
}
