//! No dead end: each refusal ends with a way forward, and that works when it is carried out as written.

use crate::commits::{added, two_chats};
use crate::support::*;

fn with_jkz() -> Project {
    let project = Project::new();
    std::os::unix::fs::symlink(&project.binary, project.root.join("bin/jkz")).unwrap();
    project.other_clone();
    project
}

/// Runs the first command that the last sentence of `said` gives, between the chat's hooks. Returns its output.
#[track_caller]
fn follow(project: &Project, chat: &Chat, said: &str) -> String {
    let advice = said
        .rsplit(". ")
        .find(|sentence| sentence.contains('`'))
        .unwrap();
    assert!(said.ends_with(advice), "{said}");
    let command = advice
        .split('`')
        .nth(1)
        .unwrap()
        .replace("MESSAGE", "Work")
        .replace("COMMAND", "cat cart.py");
    chat.bash(&format!("{command} > ../said 2>&1 && touch ../succeeded"))
        .passed();
    let output = project.read("../said");
    assert!(
        std::fs::remove_file(project.root.join("succeeded")).is_ok(),
        "`{command}` failed: {output}"
    );
    output
}

/// Bob is refused `command` and follows the advice. Ann's work must be as it was.
#[track_caller]
fn refused_and_followed(project: &Project, command: &str) -> String {
    let (ann, bob) = two_chats(project);
    let own = added_by(&ann);
    let refusal = bob.propose(command).refused().to_owned();
    assert_has(&refusal, &["(or jkz's "]);
    let output = follow(project, &bob, &refusal);
    assert_eq!(added_by(&ann), own);
    output
}

fn added_by(chat: &Chat) -> Vec<String> {
    chat.jkz(&["diff"])
        .ok()
        .lines()
        .filter(|row| row.starts_with("+ "))
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_pull_that_would_stash() {
    for command in [
        "git pull --rebase --autostash",
        "git stash && git pull && git stash pop",
        "git stash; git fetch; git rebase origin/main",
    ] {
        let project = with_jkz();
        project.upstream("echo '# up' >> cart.py");
        refused_and_followed(&project, command);
        assert_has(&project.read("cart.py"), &["# up", "return 20"]);
    }
}

#[test]
fn a_pull_that_git_itself_refuses() {
    for command in ["git pull --rebase", "git pull 2>&1 | tail -9"] {
        let project = with_jkz();
        project.upstream("echo '# up' >> cart.py");
        let (_ann, bob) = two_chats(&project);
        bob.notices();
        follow(&project, &bob, bob.bash(command).passed());
        assert_has(&project.read("cart.py"), &["# up", "return 10"]);
        assert_eq!(
            bob.bash(command).context.contains("jkz pull"),
            command.contains("--rebase")
        );
    }
}

#[test]
fn a_switch() {
    for (command, branch) in [
        ("git checkout -b 'fix/tax$1'", "fix/tax$1"),
        ("git stash && git switch -c tax", "tax"),
        ("git switch old", "old"),
    ] {
        let project = with_jkz();
        project.git(&["branch", "old"]);
        assert_has(
            &refused_and_followed(&project, command),
            &["Switched to", branch],
        );
        assert_eq!(project.git(&["branch", "--show-current"]), "main");
        assert_eq!(project.at(branch, "cart.py"), CART);
    }
    assert_has(
        &refused_and_followed(&with_jkz(), "git switch --detach"),
        &["is on no branch"],
    );
}

#[test]
fn a_stash() {
    let output = refused_and_followed(&with_jkz(), "git stash && pytest; git stash pop");
    assert_eq!(output, CART.replace("return 2", "return 20"));
    let project = with_jkz();
    refused_and_followed(&project, "git stash");
    assert_eq!(project.owner_names("."), ["ann"]);
}

#[test]
fn a_discard() {
    for command in [
        "git reset --hard",
        "git checkout -- cart.py",
        "git restore .",
        "rm cart.py",
        "git checkout *.py",
        "git restore README.md cart.py",
    ] {
        let project = with_jkz();
        refused_and_followed(&project, command);
        assert_eq!(project.owner_names("."), ["ann"], "{command}");
    }
}

#[test]
fn a_commit_of_everything_and_one_whose_hook_shelves() {
    for command in ["git add -A", "git commit -am Work", "git commit -m Work"] {
        let project = with_jkz();
        project.script(".git/hooks/pre-commit", "git stash -q --keep-index");
        refused_and_followed(&project, command);
        assert_eq!(added(&project, &["show"]), ["return 20"]);
    }
}

#[test]
fn a_pop_of_a_neighbours_stash() {
    let project = with_jkz();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    ann.bash("git stash").passed();
    follow(&project, &bob, bob.propose("git stash pop").refused());
    assert_eq!(
        (
            project.owner_names("."),
            project.git(&["stash", "list"]).lines().count()
        ),
        (vec!["ann".into()], 1)
    );
}

#[test]
fn an_edit_of_a_neighbours_words_or_a_claimed_path() {
    let project = with_jkz();
    let (ann, bob) = two_chats(&project);
    assert_has(
        bob.edit("cart.py", "return 10", "return 11").refused(),
        &["adding beside them or within their line passes"],
    );
    bob.edit("cart.py", "return 10", "return 10 + 1").passed();

    ann.jkz(&["claim", "path", "README.md"]).ok();
    follow(
        &project,
        &bob,
        bob.edit("README.md", "shop", "store").refused(),
    );
    assert_has(&ann.notices(), &["release your claim"]);
}

#[test]
fn a_removal_of_a_worktree_in_use() {
    let project = with_jkz();
    let (ann, _bob) = (
        project.chat("ann"),
        project.chat_in("bob", &project.worktree("side")),
    );
    assert_has(
        &follow(
            &project,
            &ann,
            ann.propose("git worktree remove ../side").refused(),
        ),
        &["in use by bob"],
    );
}
