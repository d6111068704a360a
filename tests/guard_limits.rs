//! What jkz could not bring back, what it cannot judge, and other spellings of the commands that it knows.

use crate::support::*;

fn with_ignored_files() -> Project {
    let project = Project::new();
    project.write(".gitignore", ".env*\n*.pyc\nnode_modules/\ndata/\ntrees/\n");
    project.commit_all("Ignore");
    project.sh("mkdir -p node_modules/pad; echo x | tee node_modules/pad/.env > cart.pyc");
    project
}

#[test]
fn the_user_is_asked_before_what_could_not_be_brought_back_is_destroyed() {
    for (setup, commands, named) in [
        (
            "echo KEY=1 > .env",
            &[
                "rm .env",
                "rm -f .e*",
                "git clean -fdx",
                "git clean -fX",
                "cp README.md .env",
            ][..],
            ".env",
        ),
        (
            "mkdir data; echo rows > data/dev.db",
            &["rm -rf data", "git clean -fdX"],
            "data/dev.db",
        ),
        (
            "truncate -s 11M video.mov",
            &["git clean -f", "rm video.mov"],
            "video.mov",
        ),
        (
            "git worktree add -q trees/tax",
            &["git clean -ffdx", "rm -rf trees"],
            "trees/tax",
        ),
    ] {
        let project = with_ignored_files();
        project.sh(setup);
        let ann = project.chat("ann");
        for command in commands {
            let answer = ann.propose(command);
            assert!(
                answer.decision == "ask" && answer.reason.contains(named),
                "{command}: {answer:?}"
            );
        }
    }
}

#[test]
fn build_output_installed_packages_and_the_chats_own_files_go_without_a_question() {
    let project = with_ignored_files();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.write(".env", "KEY=1\n");
    ann.bash("cp .env .env.test");
    for command in [
        "git clean -fdx",
        "rm -rf node_modules *.pyc",
        "rm .env .env.test",
    ] {
        assert_eq!(ann.propose(command).decision, "", "{command}");
    }
    for command in [
        "mv .env .env.old",
        "echo MORE=1 >> .env",
        "git clean -fdx -e '.env*'",
        "git clean -fd",
    ] {
        assert_eq!(bob.propose(command).decision, "", "{command}");
    }
    assert_eq!(bob.propose("rm .env").decision, "ask");
}

#[test]
fn a_long_command_is_read_to_its_end_or_put_to_the_user() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    let redirections =
        |count: usize| -> String { (0..count).map(|n| format!("echo x > o{n}; ")).collect() };
    let nested = |command: &str| format!("{}{command}{}", "( ".repeat(50), " )".repeat(50));
    for (command, decision) in [
        (redirections(100) + "git reset --hard", "deny"),
        (
            format!("cat > cart.py <<'E'\n{}E", "line x\n".repeat(40_000)),
            "deny",
        ),
        (redirections(1100) + "git reset --hard", "ask"),
        (nested("git reset --hard"), "ask"),
        (format!("echo {} && rm cart.py", "x".repeat(4 << 20)), "ask"),
        (nested("sed -i s/a/b/ README.md"), ""),
    ] {
        assert_eq!(
            bob.propose(&command).decision,
            decision,
            "{}",
            &command[..40]
        );
    }
}

#[test]
fn with_no_coordinator_only_a_command_that_destroys_something_is_held_back() {
    let mut project = Project::new();
    project.retries_unchecked = false;
    project.sh("mkdir node_modules; touch .git/jkz");
    let ann = Chat::unstarted(&project, "ann", &project.dir);
    for (command, decision) in [
        ("git clean -fd", "ask"),
        ("echo x > cart.py", "ask"),
        ("echo x > new.py", ""),
        ("rm -rf node_modules ../elsewhere", ""),
        ("git add -A", ""),
    ] {
        assert_eq!(ann.propose(command).decision, decision, "{command}");
    }
    project.settings("guard = \"warn\"\n");
    assert!(ann.propose("git clean -fd").is_unchecked());
}

#[test]
fn other_spellings_are_refused_like_the_usual_ones() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.write("src/new.py", "new\n");
    ann.edit("cart.py", "return 1", "return 10");
    for (tool, command, decision) in [
        ("Bash", "gh co 12", "deny"),
        ("Bash", "gh issue develop 3 --checkout", "deny"),
        ("Bash", "gh issue develop 3", ""),
        ("Bash", "echo x >! cart.py", "deny"),
        ("Bash", "noglob git stash", "deny"),
        ("Bash", "trash src", "deny"),
        ("Bash", "gtimeout 5 grm cart.py", "deny"),
        ("Bash", "git checkout --forc", "deny"),
        ("PowerShell", "git stash", "deny"),
        ("PowerShell", r"Remove-Item -Recurse -Force .\src", "deny"),
        (
            "PowerShell",
            r"Set-Location src; del -Path new.py -ErrorAction Stop",
            "deny",
        ),
        ("PowerShell", "'x' | Out-File cart.py", "deny"),
        (
            "PowerShell",
            "Set-Content -Path README.md -Value cart.py",
            "",
        ),
        ("PowerShell", "'x' | Out-File cart.py -Append", ""),
        ("PowerShell", "Remove-Item cart.py -WhatIf", ""),
    ] {
        assert_eq!(
            bob.before(tool, &json!({ "command": command })).decision,
            decision,
            "{command}"
        );
    }
}

#[test]
fn a_write_that_drops_lines_of_an_ignored_env_file_is_put_to_the_user() {
    let project = with_ignored_files();
    project.write(".env", "KEY=1\r\n\r\n");
    let ann = project.chat("ann");
    let write = |content: &str| {
        ann.before(
            "Write",
            &json!({ "file_path": project.dir.join(".env"), "content": content }),
        )
    };
    assert_has(write("PORT=1\n").asked(), &[".env", "could bring back"]);
    write("PORT=1\nKEY=1\n").passed();
}

#[test]
fn a_name_past_the_limit_of_braces_is_not_removed_unjudged() {
    let project = with_ignored_files();
    let names = Vec::from_iter((0..70).map(|number| format!("x{number}"))).join(",");
    project.write(".env", "KEY=1\n");
    project
        .chat("ann")
        .propose(&format!("rm -f {{{names},.env}}"))
        .asked();
}

#[test]
fn dropping_the_only_copy_of_an_env_file_with_its_stash_is_put_to_the_user() {
    let project = Project::new();
    project.sh("echo .env > .git/info/exclude; echo KEY=1 > .env");
    let ann = project.chat("ann");
    ann.bash("git stash --all").passed();
    ann.propose("git stash pop").passed();
    for command in ["git stash drop", "git stash clear"] {
        assert_has(ann.propose(command).asked(), &[".env", "could bring back"]);
    }
    ann.bash("git stash apply").passed();
    ann.propose("git stash drop").passed();
}
