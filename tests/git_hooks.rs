//! The user's git hooks run in the chat's view, with the real pre-commit, husky and lint-staged.

use crate::commits::{added, two_chats};
use crate::support::tools::{node_tools, python_tools};
use crate::support::*;

#[test]
fn hooks_and_signing_apply_and_a_hook_cannot_sweep_a_neighbours_lines_in() {
    let project = Project::new();
    let (ann, _bob) = two_chats(&project);
    ann.write("own.txt", "draft\n");
    project.script(".git/hooks/pre-commit", "echo 'lint says no'; exit 1");
    assert_has(
        &ann.jkz(&["commit", "-m", "Ten"]).exits(1),
        &["a git hook refused", "lint says no"],
    );
    project.script(
        ".git/hooks/pre-commit",
        "echo formatted > own.txt; git add -A",
    );
    project.script(".git/hooks/commit-msg", "echo 'Checked: yes' >> \"$1\"");
    project.script(
        ".git/hooks/post-commit",
        "git branch --show-current > \"$HOME/posted\"",
    );
    project.program(
        "signer",
        "cat > /dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n'",
    );
    project.sh("git config commit.gpgSign true; git config gpg.program signer");
    assert_has(
        &ann.jkz(&["commit", "-m", "Ten"]).ok(),
        &["A git hook changed own.txt"],
    );
    assert_eq!(added(&project, &["show"]), ["return 10", "formatted"]);
    assert_has(
        &project.git(&["cat-file", "commit", "HEAD"]),
        &["gpgsig", "Checked: yes"],
    );
    assert_eq!(
        [project.read("../home/posted"), project.read("own.txt")],
        ["main\n", "formatted\n"]
    );
    assert_eq!(
        project.git(&["worktree", "list"]).matches("[main]").count(),
        1
    );
}

/// Adds a comment to Bob's line, notes what the shared folder has meanwhile, and saves a file there as a person would.
const FORMATTER: &str = r#"cp "$HOME/../shop/cart.py" "$HOME/meanwhile"; echo saved > "$HOME/../shop/README.md"
sed -i 's/return 20$/return 20  # vat/' "$@"; test ! -e "$HOME/fail""#;

fn assert_nobody_else_was_reached(project: &Project) {
    assert_has(&project.read("../home/meanwhile"), &["return 10"]);
    assert_has(&project.read("cart.py"), &["return 10"]);
    assert_eq!(
        [project.read("README.md"), project.git(&["stash", "list"])],
        ["saved\n", ""]
    );
}

fn assert_committed_formatted(project: &Project) {
    assert_nobody_else_was_reached(project);
    assert_eq!(added(project, &["show"]), ["return 20  # vat"]);
    assert_eq!(added(project, &["diff"]), ["saved", "return 10"]);
    assert_eq!(project.owner_names("."), ["ann"]);
}

#[test]
#[ignore = "needs Python with venv"]
fn the_python_tool_pre_commit_fails_once_for_what_it_reformats_and_that_comes_back() {
    let project = Project::new();
    project.program("format", FORMATTER);
    let hook = "{ id: format, name: format, entry: format, language: system, files: py$ }";
    project.write(
        ".pre-commit-config.yaml",
        format!("repos: [{{ repo: local, hooks: [{hook}] }}]\n"),
    );
    project.commit_all("Format");
    project.sh(&format!("{}/pre-commit install", python_tools().display()));
    let (_ann, bob) = two_chats(&project);
    bob.write("own.txt", "own\n");
    bob.bash("git add own.txt").passed();
    assert_has(
        bob.propose("git commit -m Own").refused(),
        &["off the disk", "ann", "jkz commit"],
    );
    bob.bash("git commit -qnm Own").passed();

    assert_has(
        &bob.jkz(&["commit", "-m", "Tax"]).exits(1),
        &[
            "files were modified by this hook",
            "A git hook changed cart.py",
        ],
    );
    assert_nobody_else_was_reached(&project);
    bob.jkz(&["commit", "-m", "Tax"]).ok();
    assert_committed_formatted(&project);
}

#[test]
fn husky_and_lint_staged_are_found_and_a_failing_task_wipes_nothing() {
    let project = Project::new().with_node();
    project.program("format", FORMATTER);
    project.write(
        "package.json",
        json!({ "scripts": { "staged": "lint-staged" }, "lint-staged": { "*.py": "format" } })
            .to_string(),
    );
    project.write(".husky/pre-commit", "npm run staged\n");
    project.write(".gitignore", "node_modules/\n");
    project.commit_all("Format");
    project.sh(&format!(
        "cp -R {} .; node_modules/.bin/husky; touch ../home/fail",
        node_tools().display()
    ));
    let (_ann, bob) = two_chats(&project);
    assert_has(
        bob.propose("git commit -m Tax").refused(),
        &["off the disk"],
    );

    assert_has(
        &bob.jkz(&["commit", "-m", "Tax"]).exits(1),
        &["a git hook refused"],
    );
    assert_nobody_else_was_reached(&project);
    project.sh("rm ../home/fail");
    bob.jkz(&["commit", "-m", "Tax"]).ok();
    assert_committed_formatted(&project);
}

#[test]
fn a_hook_that_resets_the_view_costs_the_chat_nothing() {
    let project = Project::new();
    let (_ann, bob) = two_chats(&project);
    bob.write("new.txt", "new\n");
    project.script(".git/hooks/pre-commit", "git reset -q --hard; exit 1");
    let own = bob.jkz(&["diff"]).ok();
    bob.jkz(&["commit", "-m", "Tax", "--branch", "tax"])
        .exits(1);
    assert_eq!(
        (
            bob.jkz(&["diff"]).ok(),
            project.git(&["branch", "--list", "tax"])
        ),
        (own, String::new())
    );
}

#[test]
fn hooks_see_a_branchs_own_files_and_a_push_from_there_reaches_the_remote() {
    let project = Project::new().with_gh();
    project.other_clone();
    project.program("format", FORMATTER);
    project.script(".git/hooks/pre-commit", "format cart.py; git add cart.py");
    project.script(
        ".git/hooks/pre-push",
        "git checkout -q .; git branch --show-current > \"$HOME/pushed\"",
    );
    let (_ann, bob) = two_chats(&project);
    bob.jkz(&["pr", "-m", "Tax"]).ok();
    assert_nobody_else_was_reached(&project);
    assert_eq!(
        [
            project.read("../home/pushed"),
            added(&project, &["show", "origin/tax"]).concat()
        ],
        ["tax\n", "return 20  # vat"]
    );
    assert_has(
        &bob.jkz(&["commit", "-m", "Again", "--branch", "tax"])
            .exits(1),
        &["no changes that tax lacks"],
    );
}

#[test]
fn lefthook_formats_the_chats_lines_and_hides_nobodys() {
    let project = Project::new().with_node();
    project.program("format", FORMATTER);
    let job = "{ run: 'format {staged_files}', glob: '*.py', stage_fixed: true }";
    project.write(
        "lefthook.yml",
        format!("pre-commit: {{ commands: {{ format: {job} }} }}\n"),
    );
    project.write(".gitignore", "node_modules/\n");
    project.commit_all("Format");
    project.sh(&format!(
        "cp -R {} .; node_modules/.bin/lefthook install",
        node_tools().display()
    ));
    let hook = project.read(".git/hooks/pre-commit");
    let (_ann, bob) = two_chats(&project);
    bob.jkz(&["commit", "-m", "Tax"]).ok();
    assert_committed_formatted(&project);
    assert_eq!(project.read(".git/hooks/pre-commit"), hook);
}
