//! Shell commands that would cost another chat its work, and getting that work back.

use crate::awareness::owners;
use crate::support::*;

/// Ann has changed `cart.py` and made `src/new.py`; Bob has changed `README.md`.
fn two_chats(project: &Project) -> (Chat<'_>, Chat<'_>) {
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    ann.write("src/new.py", "new\n");
    bob.edit("README.md", "shop", "Bob's shop");
    (ann, bob)
}

#[test]
fn commands_that_would_take_a_neighbours_work_are_refused() {
    let project = Project::new();
    project.sh("git branch other; git config alias.wipe 'reset --hard'; git config alias.nuke '!git clean -fd'");
    let (_ann, bob) = two_chats(&project);
    let commands = "git stash
        git stash push -m wip -- cart.py
        git stash -u -- src
        git reset --hard HEAD
        git checkout .
        git checkout -- cart.py
        git checkout cart.py
        git checkout HEAD *.py
        git checkout -f
        git restore '*.py'
        git restore --staged --worktree :/
        git clean -fd
        git add -A
        git add .
        git add -u
        git commit -am wip
        git commit -m wip cart.py
        git rm -f cart.py
        rm cart.py
        rm -rf src/
        rm -f src/*.py
        rm -rf ../shop
        git checkout other
        git switch -c feature
        true && (cd src; git checkout ../cart.py) | cat
        cd src && rm \"new.py\"
        git -C src clean -f
        /usr/bin/git --no-pager -c a=b stash
        A=1 env B=2 timeout 5 git stash
        sh -c 'git reset --hard'
        bash -lc \"cd src && rm new.py\"
        f=cart.py; rm $f
        echo $(git stash)
        if true; then git stash > /dev/null 2>&1; fi
        git status && git wipe
        git nuke
        mv cart.py basket.py
        git mv -f cart.py README.md
        mv src lib
        cd \"$(git rev-parse --show-toplevel)\" && git reset --hard
        git pull --rebase --autostash
        git switch --detach
        gh pr checkout 1";
    for command in commands.lines() {
        let answer = bob.propose(command.trim());
        assert!(
            answer.decision == "deny"
                && answer.reason.contains("ann")
                && answer.reason.contains("`jkz "),
            "{command}: {answer:?}"
        );
    }
    assert_eq!(bob.propose("git stash").decision, "ask");
    project.git(&["add", "cart.py"]);
    assert_has(
        bob.propose("git commit -m mine").refused(),
        &["cart.py", "jkz commit"],
    );
}

#[test]
fn harmless_commands_are_never_stopped() {
    let project = Project::new();
    let (mut ann, bob) = two_chats(&project);
    bob.notices();
    let commands = "git stash list
        git stash show -p
        git stash push README.md
        git stash apply
        git checkout README.md
        git checkout main
        git restore --staged cart.py
        git reset HEAD cart.py
        git clean -nd
        git clean --dry-run -fd
        git clean -fdX
        git add README.md && git commit -m 'git stash; rm -rf src'
        git add -n .
        git commit -a --dry-run
        git rm --cached cart.py
        git stash --help
        grep -rn 'git reset --hard' .
        echo git stash # rm cart.py
        rm -rf target node_modules ../home/tmp
        rm src
        mv README.md src
        git pull --rebase
        cd $ELSEWHERE && git stash
        rm $UNKNOWN
        (cd src) && rm new.py
        cd ../home && git stash
        f() { git stash; }";
    let heredocs = [
        "cat > notes <<EOF\ngit stash\nrm cart.py\nEOF",
        "git commit -m \"$(cat <<'EOF'\nDon't git stash -a\nEOF\n)\"",
    ];
    for command in commands.lines().chain(heredocs) {
        assert_eq!(bob.propose(command.trim()), Answer::default(), "{command}");
    }
    ann.crash();
    assert_has(bob.propose("git reset --hard").refused(), &["ann (ended)"]);
    bob.jkz(&["load"]).ok();
    bob.propose("git reset --hard").assert_silent();
}

#[test]
fn a_neighbours_stash_and_worktree_are_guarded() {
    let project = Project::new();
    let (ann, bob) = (
        project.chat("ann"),
        project.chat_in("bob", &project.worktree("side")),
    );
    ann.edit("cart.py", "return 1", "return 10");
    ann.bash("git stash").assert_silent();
    for command in [
        "git stash pop",
        "git stash drop stash@{0}",
        "git stash clear",
    ] {
        assert_has(
            bob.propose(command).refused(),
            &["stash that holds work of ann in cart.py"],
        );
    }
    ann.bash("git stash pop").assert_silent();
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2"]);
    for command in [
        "git worktree remove --force ../side",
        "git worktree remove -f side",
        "rm -r ../side",
    ] {
        assert_has(ann.propose(command).refused(), &["bob is working"]);
    }
    bob.propose("git -C ../shop checkout .").refused();
}

#[test]
fn even_a_chat_that_is_alone_gets_a_checkpoint_first() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.bash("git reset --hard");
    assert_eq!(
        project.json(&["checkpoints"])["checkpoints"],
        json!([]),
        "nothing was at stake"
    );
    ann.edit("cart.py", "return 1", "return 10");
    ann.bash("git reset --hard").assert_silent();
    assert_eq!(ann.notices(), "");
    let checkpoint = project.json(&["checkpoints"])["checkpoints"][0].clone();
    assert_eq!(
        (&checkpoint["summary"], &checkpoint["incomplete"]),
        (&json!("Before `git reset --hard`"), &json!(false))
    );
    ann.jkz(&["restore", &text(&checkpoint["id"]), "--code"])
        .ok();
    assert_has(&project.read("cart.py"), &["return 10"]);
}

#[test]
fn a_checkpoint_that_misses_the_deadline_is_marked_incomplete() {
    let mut project = Project::new();
    let gate = project.root.join("gate");
    project.git_that(
        "../slow/git",
        "*write-tree*",
        &format!("until [ -e {} ]; do sleep 0.02; done", gate.display()),
    );
    project.env.insert(
        "PATH".into(),
        format!("{}:/usr/bin:/bin", project.root.join("slow").display()),
    );
    project.env.remove("JKZ_HOOK_DEADLINE_MS");
    project.write("cart.py", "changed\n");
    project.coordinator();
    project
        .chat("ann")
        .propose("git reset --hard")
        .assert_silent();
    project.write(gate, "");
    wait_until("it is listed", || {
        column(&project.json(&["checkpoints"])["checkpoints"], "incomplete") == ["true"]
    });
}

#[test]
fn work_that_vanishes_is_told_once_and_recovered_on_request_merged_with_what_came_since() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    ann.bash("chmod +x src/new.py");
    owners(&project, ".");
    project.sh("git reset -q --hard && git clean -fdq");
    assert_has(&ann.notices(), &["cart.py", "src/new.py", "jkz recover"]);
    assert_eq!(
        (ann.notices(), project.read("cart.py")),
        (String::new(), CART.into())
    );
    bob.edit("cart.py", "return 2", "return 20");
    project.git(&["gc", "-q", "--prune=now"]);
    ann.jkz(&["recover"]).ok();
    assert_eq!(
        project.sh("cat cart.py README.md; test -x src/new.py"),
        CART.replace("return 1", "return 10")
            .replace("return 2", "return 20")
            + "shop\n"
    );
    assert_eq!(owners(&project, "."), ["ann 2-2", "bob 6-6", "ann 1-1"]);
    ann.jkz(&["recover"]).exits(1);

    project.write("README.md", "a person's shop\n");
    assert_has(
        &bob.jkz(&["recover", "README.md"]).exits(1),
        &["conflict markers"],
    );
    assert_has(
        &project.read("README.md"),
        &["<<<<<<<", "a person's shop", "Bob's shop"],
    );
    bob.jkz(&["undo"]).ok();
    assert_eq!(project.read("README.md"), "a person's shop\n");
}

#[test]
fn work_that_comes_back_or_was_committed_has_not_vanished() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    bob.propose("git stash");
    assert_eq!(bob.bash("git stash").decision, "ask");
    assert_eq!(owners(&project, "cart.py"), [""; 0]);
    bob.bash("git stash pop").passed();
    assert_eq!(owners(&project, "cart.py"), ["ann 2-2"]);
    assert_eq!(ann.notices(), "");
    project.sh("git add -A && git commit -qm All && git checkout -q HEAD~");
    assert_lacks(&ann.notices(), &["no longer there"]);
}

#[test]
fn a_neighbour_that_waits_for_permission_or_runs_tests_costs_nobody_their_lines() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    bob.propose("make test");
    ann.bash("sed -i 's/return 10/return 11/' cart.py");
    bob.hook("PermissionRequest", json!({}));
    ann.bash("sed -i 's/new/newer/' src/new.py");
    assert_has(&ann.jkz(&["diff"]).ok(), &["+    return 11", "+newer"]);
    project.git(&["checkout", "-q", "."]);
    owners(&project, ".");
    bob.prompt("No");
    ann.jkz(&["recover"]).ok();
    assert_has(&project.read("cart.py"), &["return 11"]);
    assert_has(
        &project.jkz(&["--session", "nosuch", "diff"]).exits(1),
        &["no chat is called"],
    );
}

#[test]
fn a_denied_command_hides_no_neighbours_change() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    let call = |id: &str, command: &str| json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": id });
    // The host denies this one, so no hook reports its end.
    bob.hook("PreToolUse", call("denied", "npm publish"));
    bob.hook("PreToolUse", call("listing", "ls"));
    bob.hook("PostToolUse", call("listing", "ls"));
    ann.bash("sed -i 's/return 1/return 10/' cart.py; echo more >> README.md");
    project.jkz(&["who", "cart.py"]);

    assert_has(
        bob.hook("PreToolUse", call("undo", "git restore cart.py"))
            .refused(),
        &["ann", "cart.py"],
    );
    bob.answer("I was not allowed to publish.");
    wait_until("the other change is ann's too", || {
        ann.json(&["show", "ann"])
            .to_string()
            .contains("\"README.md\"")
    });
}

#[test]
fn a_removal_by_a_command_that_still_runs_is_guarded() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    project.jkz(&["who", "cart.py"]);
    ann.propose("git rm cart.py; make test").passed();
    project.git(&["rm", "--quiet", "cart.py"]);
    assert_has(
        bob.propose("git restore --staged --worktree .").refused(),
        &["ann", "cart.py"],
    );
}

#[test]
fn what_git_would_reject_or_ignore_passes_without_a_word() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.write("notes.tmp", "mine\n");
    project.jkz(&["who", "notes.tmp"]).ok();
    bob.propose("git add ../elsewhere").assert_silent();
    bob.propose("git add -A").refused();
    project.write(".git/info/exclude", "*.tmp\n");
    bob.propose("git add --all").assert_silent();
}

#[test]
fn an_edit_over_lines_whose_record_is_lost_is_not_passed_in_silence() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    project.jkz(&["coordinator", "stop"]).ok();
    std::fs::remove_dir_all(project.state().join("versions")).unwrap();
    assert_has(bob.write("cart.py", "gone\n").refused(), &["ann"]);
}

#[test]
fn a_stale_write_that_puts_back_words_which_a_neighbour_took_out_is_refused() {
    let project = Project::new();
    let before = "import (\n\t\"fmt\"\n\t\"io/ioutil\"\n)\n";
    project.write("main.go", before);
    project.commit_all("Go");
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("main.go", "io/ioutil", "io");
    bob.write("main.go", &format!("{before}// more\n"))
        .refused();
    bob.edit("main.go", "\"io\"", "\"io\" // files").passed();
}

#[test]
fn rsyncs_flags_take_no_path_for_their_value() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10").passed();
    bob.propose("rsync -tm README.md cart.py").refused();
    bob.propose("rsync -t cart.py ../copy").passed();
}

#[test]
fn a_rebase_that_names_the_checked_out_branch_is_judged_like_any_other() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10").passed();
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    assert_has(
        bob.propose("git rebase -i origin/main main").refused(),
        &["unpushed commit"],
    );
}
