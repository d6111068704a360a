//! A lone chat's `jkz commit`, `jkz pull` and `jkz git` against plain git in a twin repository.

use crate::support::tools::git_release;
use crate::support::*;
use std::path::Path;

const HOOKS: &str = "pre-commit prepare-commit-msg commit-msg post-commit pre-merge-commit post-merge pre-rebase post-rewrite";

/// Each runs in the checkout once its first commit is pushed. `hook NAME BODY` adds to that hook.
const SETUPS: [&str; 46] = [
    "true",
    "hook pre-commit 'exit 1'",
    "hook commit-msg 'exit 1'",
    "hook prepare-commit-msg 'exit 1'",
    "hook pre-merge-commit 'exit 1'",
    "hook pre-rebase 'exit 1'; git config pull.rebase true",
    "hook commit-msg 'echo Change-Id: 1 >> \"$1\"'",
    "hook prepare-commit-msg 'echo \"$2 on $(git branch --show-current)\" >> \"$1\"'",
    "hook pre-commit 'sed -i s/10/11/ cart.py; git add cart.py'",
    "hook pre-commit 'cd docs && git add -u'",
    "hook pre-commit 'cd \"$(mktemp -d)\" && git init -q && git config user.name Fixture'",
    "hook pre-commit 'test \"$GIT_AUTHOR_EMAIL\" = \"$(git config user.email)\"'",
    "echo .env > .git/info/exclude; echo 10 > .env; hook pre-commit '! git diff --cached | grep -qF \"return $(cat .env)\"'",
    "hook post-merge 'git diff --name-only ORIG_HEAD HEAD >> \"$HOME/calls\"'",
    "hook pre-commit 'exit 1'; mv .git/hooks ../hooks; git config core.hooksPath ../hooks",
    "echo .husky > .git/info/exclude; hook pre-commit 'exit 1'; mv .git/hooks .husky; git config core.hooksPath .husky",
    "git config core.hooksPath /dev/null",
    "git config user.email work@example.com",
    "git config author.name Author; git config committer.name Committer",
    "git config -f ../work user.name Work; git config --global \"includeIf.gitdir:$PWD/.path\" \"$PWD/../work\"",
    "git config extensions.worktreeConfig true; git config --worktree user.name Here",
    "git config commit.gpgSign true; git config gpg.program \"$HOME/sign\"",
    "git config commit.gpgSign true; git config gpg.program false",
    "git config commit.cleanup strip",
    "git config commit.cleanup verbatim",
    "git config i18n.commitEncoding ISO-8859-1",
    "git config core.autocrlf input",
    "git config core.autocrlf true",
    "echo '* text=auto' > .git/info/attributes",
    "echo '*.py filter=upper' > .git/info/attributes; git config filter.upper.clean 'sed s/10/TEN/'; git config filter.upper.smudge 'sed s/TEN/10/'",
    "echo 'list -merge' > .git/info/attributes",
    "echo 'list binary' > .git/info/attributes",
    "echo 'list merge=keep' > .git/info/attributes; git config merge.keep.driver true",
    "echo 'list merge=refuse' > .git/info/attributes; git config merge.refuse.driver false",
    "git config pull.rebase true",
    "git config pull.rebase merges",
    "git config branch.main.rebase true; git config commit.gpgSign true; git config gpg.program \"$HOME/sign\"",
    "git config pull.ff only",
    "git config merge.ff only",
    "git config merge.log true",
    "git config merge.verifySignatures true",
    "git config core.fileMode false",
    "git config hook.no.event pre-commit; git config hook.no.command false",
    "git config hook.log.command 'echo $(git log -1 --format=%s) >> ~/calls #'; for event in pre-commit post-merge; do git config --add hook.log.event $event; done",
    "rm .git/hooks/*; git config hook.log.command 'echo ran >> ~/calls #'; for event in post-commit post-merge; do git config --add hook.log.event $event; done",
    "git remote set-url origin \"$(realpath --relative-to . \"$(git remote get-url origin)\")\"; hook post-merge 'git log -1 --format=%s >> ~/calls'",
];

/// What can be seen after an edit, a commit and a pull by these commands.
fn outcome(git: &Path, setup: &str, [commit, pull]: [&str; 2]) -> String {
    let project = Project::new();
    project.sh(&format!("ln -sf '{}' ../bin/git", git.display()));
    project.sh("mkdir docs; echo a > docs/a; seq 9 > list; printf 'a\\r\\nb\\r\\n' > old.txt");
    project.commit_all("Files");
    project.other_clone();
    project.upstream("sed -i s/9/nine/ list");
    project.sh(&format!(
        r#"printf '#!/bin/sh\ncat > /dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signature\n' > ~/sign; chmod +x ~/sign
        git config pull.rebase false; touch ~/calls; mkdir -p .git/hooks
        for name in {HOOKS}; do printf '#!/bin/sh\necho %s >> "$HOME/calls"\n' $name > .git/hooks/$name; chmod +x .git/hooks/$name; done
        hook() {{ echo "$2" >> .git/hooks/$1; }}
        {setup}"#
    ));
    let ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 10");
    ann.edit("list", "1\n", "one\n");
    ann.edit("old.txt", "b", "B");
    let succeeds = |line: &str| {
        let words: Vec<&str> = line.split('|').collect();
        match words[0] {
            "jkz" => ann.jkz(&words[1..]).code == 0,
            _ => project
                .command("git")
                .args(&words[1..])
                .env("GIT_EDITOR", ":")
                .output()
                .unwrap()
                .status
                .success(),
        }
    };
    let is_committed = succeeds(&format!("{commit}|Ten\n\n# and more  \n"));
    let is_pulled = is_committed && succeeds(pull);
    // A merge's message names the remote's folder, which differs between the twins.
    let log = project.sh(r#"for commit in $(git rev-list --first-parent -2 HEAD); do
            git cat-file commit $commit | sed -E '/^parent/s/ .*//; s/> [0-9]+ .*/>/; s/ of [./].*//'
        done; cat ~/calls; git config user.name; git config core.bare"#);
    // Plain git leaves a conflict in the checkout, and jkz does not.
    let status = if is_pulled {
        // Git keeps a merge driver's files in the checkout for a moment, also while jkz looks for conflicts.
        let settled = || Some(project.changes()).filter(|status| !status.contains(".merge_file_"));
        wait_for("no merge driver runs", settled) + &project.read("cart.py")
    } else {
        String::new()
    };
    format!("committed: {is_committed}, pulled: {is_pulled}\n{log}{status}")
}

#[test]
fn with_the_machines_git() {
    assert_like(&which("git"));
}

#[test]
#[ignore = "needs micromamba"]
fn with_the_oldest_git_that_jkz_supports() {
    assert_like(&git_release("2.38"));
}

#[test]
#[ignore = "needs micromamba"]
fn with_the_newest_git() {
    assert_like(&git_release("2.56"));
}

/// Trees, messages, signatures, hook calls and refusals are those of plain git.
fn assert_like(git: &Path) {
    let mut differing = Vec::new();
    for setup in SETUPS {
        let plain = outcome(git, setup, ["git|commit|-am", "git|pull"]);
        for commands in [
            ["jkz|commit|-m", "jkz|pull"],
            ["jkz|git|commit|-am", "jkz|git|pull"],
        ] {
            let found = outcome(git, setup, commands);
            differing
                .extend((found != plain).then(|| {
                    format!("{setup}, by {commands:?}:\n{found}\nand by git:\n{plain}\n")
                }));
        }
    }
    assert!(differing.is_empty(), "{}", differing.concat());
}
