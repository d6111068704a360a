//! Committing and testing one chat's changes alone.

use crate::support::*;

/// Ann has changed `total`, and Bob `tax`.
fn two_chats(project: &Project) -> (Chat<'_>, Chat<'_>) {
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    bob.edit("cart.py", "return 2", "return 20");
    (ann, bob)
}

/// The lines that a diff adds.
pub fn added(project: &Project, args: &[&str]) -> Vec<String> {
    let patch = project.git(&[args, &["-U0"]].concat());
    patch
        .lines()
        .filter(|row| !row.starts_with("+++"))
        .filter_map(|row| Some(row.strip_prefix('+')?.trim().to_owned()))
        .collect()
}

#[test]
fn the_real_index_takes_the_commit_in_and_keeps_what_others_staged() {
    let project = Project::new();
    let bob = project.chat("bob");
    bob.edit("cart.py", "return 2", "return 20");
    bob.bash("git add cart.py");
    let ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 10");
    ann.bash("git rm -q README.md; printf '\\0\\1' > data.bin; chmod +x data.bin; ln -s cart.py link");
    ann.jkz(&["diff"]).ok();
    project.write("notes.txt", "a person's\n");
    assert_has(&ann.jkz(&["commit", "-m", "Ten"]).ok(), &["4 files", "nobody's", "notes.txt"]);
    assert_has(
        &project.git(&["show", "--summary"]),
        &["delete mode 100644 README.md", "create mode 100755 data.bin", "create mode 120000 link"],
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "M  cart.py\n?? notes.txt");
    project.git(&["commit", "-qm", "Plain"]);
    assert_eq!(added(&project, &["show"]), ["return 20"]);
    ann.jkz(&["commit", "-m", "Nothing"]).exits(1);
    ann.jkz(&["commit", "-m", "Notes", "--include", "notes.txt"]).ok();
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_commit_that_lands_meanwhile_is_not_reverted() {
    let project = Project::new();
    let (ann, _bob) = two_chats(&project);
    project.script(
        ".git/hooks/pre-commit",
        "[ -e other ] || { unset GIT_INDEX_FILE; echo x > other; git add other; git commit -qnm Meanwhile; }",
    );
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    assert_eq!(project.git(&["log", "--format=%s"]), "Ten\nMeanwhile\nStart");
    assert_eq!(
        (added(&project, &["show"]), project.git(&["status", "--porcelain"])),
        (vec!["return 10".into()], " M cart.py".into())
    );
}

#[test]
fn hooks_apply_but_cannot_sweep_a_neighbours_lines_in() {
    let project = Project::new();
    let (ann, _bob) = two_chats(&project);
    ann.write("own.txt", "draft\n");
    project.script(".git/hooks/pre-commit", "echo 'lint says no'; exit 1");
    assert_has(&ann.jkz(&["commit", "-m", "Ten"]).exits(1), &["pre-commit hook refused", "lint says no"]);
    project.script(".git/hooks/pre-commit", "echo formatted > own.txt; git add -A");
    project.script(".git/hooks/commit-msg", "echo 'Checked: yes' >> \"$1\"");
    project.script(".git/hooks/post-commit", "touch .git/posted");
    project.program("signer", "cat > /dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n'");
    project.sh("git config commit.gpgSign true; git config gpg.program signer");
    assert_has(&ann.jkz(&["commit", "-m", "Ten"]).ok(), &["kept out: cart.py"]);
    assert_eq!(added(&project, &["show"]), ["return 10", "formatted"]);
    assert_has(&project.git(&["cat-file", "commit", "HEAD"]), &["gpgsig", "Checked: yes"]);
    assert!(project.dir.join(".git/posted").exists());
}

#[test]
fn nothing_is_committed_during_a_merge_or_where_lines_touch() {
    let project = Project::new();
    project.sh("git checkout -qb side; echo x > x; git add x; git commit -qm Side; git checkout -q main; git merge -q --no-ff --no-commit side");
    let (ann, bob) = two_chats(&project);
    assert_has(&ann.jkz(&["commit", "-m", "Ten"]).exits(1), &["a merge is under way"]);
    project.git(&["commit", "-qm", "Merge"]);
    bob.edit("cart.py", "def total():", "def total(cart):");
    assert_has(&ann.jkz(&["commit", "-m", "Ten"]).exits(1), &["cart.py lines 1-2: ann and bob"]);
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "Merge");
    assert_has(&project.jkz(&["commit", "-m", "Whose?"]).exits(2), &["--session"]);
}

#[test]
fn chats_that_commit_at_the_same_moment_all_succeed_even_as_the_first_commit() {
    let project = Project::empty();
    let chats: Vec<Chat> = (0..6).map(|n| project.chat(&format!("chat{n}"))).collect();
    chats.iter().for_each(|chat| chat.write(&chat.name, &format!("{}\n", chat.name)).assert_silent());
    std::thread::scope(|scope| {
        chats.iter().for_each(|chat| drop(scope.spawn(|| chat.jkz(&["commit", "-m", &chat.name]).ok())))
    });
    for commit in project.git(&["rev-list", "HEAD"]).lines() {
        assert_eq!(added(&project, &["show", commit]), [project.git(&["log", "-1", "--format=%s", commit])]);
    }
    assert_eq!(
        (project.git(&["rev-list", "--count", "HEAD"]), project.git(&["status", "--porcelain"])),
        ("6".into(), String::new())
    );
}

#[test]
fn check_runs_on_this_chats_changes_alone_and_stays_warm() {
    let project = Project::new();
    project.sh("printf 'node_modules/\\nbuilt\\n' > .gitignore; git add .; git commit -qm Ignore; mkdir node_modules; echo dep > node_modules/dep");
    project.settings("check_links = [\"node_modules\"]");
    let (ann, bob) = two_chats(&project);
    bob.write("half.py", "broken(\n");
    let first = ann.jkz(&[
        "check",
        "--",
        "sh",
        "-c",
        "cat cart.py node_modules/dep; ls half.py; touch built litter; touch -r README.md built; exit 7",
    ]);
    assert_eq!((first.code, first.stdout), (7, CART.replace("return 1", "return 10") + "dep\n"));
    let again = "test -e built && test ! -e litter && test ! README.md -nt built && cat half.py node_modules/dep";
    assert_eq!(bob.jkz(&["check", "--", again]).ok(), "broken(\ndep\n");
    assert_eq!(project.json(&["status"])["worktrees"].as_array().unwrap().len(), 1);

    ann.notices();
    assert_eq!(ann.bash("echo 'cart.py:2 and other/half.py fail'; false").context, "");
    assert_has(
        &ann.bash("echo \"$PWD/half.py:1: syntax error\"; false").context,
        &["half.py, which only bob has changed", "jkz check"],
    );
    assert_eq!(ann.bash("echo 'half.py again'; false").context, "");
}
