//! Moves of files and folders keep every owner, and commit whole.

use crate::support::*;

/// The user has changed the tax in `src/cart.py`.
fn with_a_folder() -> Project {
    let project = Project::new();
    project.sh("mkdir -p src/deep; git mv cart.py src; touch src/deep/__init__.py");
    project.commit_all("Folder");
    project.write("src/cart.py", CART.replace("return 2", "return 'by hand'"));
    project
}

#[test]
fn a_move_is_committed_whole_and_without_the_users_line() {
    for (command, path) in [
        ("mv src lib", "lib/cart.py"),
        ("git mv src lib", "lib/cart.py"),
        ("mkdir pkg && mv src pkg/", "pkg/src/cart.py"),
        (
            "git mv src/cart.py basket.py && mv basket.py bag.py",
            "bag.py",
        ),
    ] {
        let project = with_a_folder();
        let ann = project.chat("ann");
        assert_eq!(ann.bash(command).passed(), "", "{command}");
        ann.jkz(&["commit", "-m", "Move"]).ok();
        assert_eq!(project.at("HEAD", path), CART, "{command}");
        assert_eq!(
            project.git(&["ls-tree", "-r", "HEAD"]).lines().count(),
            3,
            "{command}"
        );
        assert_eq!(
            column(&project.json(&["who", "."])["yours"], "path"),
            [path],
            "{command}"
        );
    }
}

#[test]
fn a_move_in_two_steps_is_one_move_whatever_a_neighbour_does_between_them() {
    let project = with_a_folder();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.during("mv src/cart.py ../aside && mv ../aside bag.py", || {
        project.sh("mv src/cart.py ../aside");
        bob.edit("README.md", "shop", "The shop");
        project.sh("mv ../aside bag.py");
    });
    ann.jkz(&["commit", "-m", "Move"]).ok();
    assert_eq!(project.at("HEAD", "bag.py"), CART);
    assert_eq!(project.changes(), " M README.md\n M bag.py");
}

#[test]
fn a_file_that_has_moved_on_before_its_first_move_was_recorded_keeps_its_owners() {
    let project = with_a_folder();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    project.jkz(&["who", "."]).ok();
    let answer = ann.during("mv src/cart.py b.py && mv b.py bag.py", || {
        // While git writes, files are read and nothing is recorded.
        project.sh("touch .git/index.lock; mv src/cart.py b.py");
        bob.edit("README.md", "shop", "The shop");
        project.sh("mv b.py bag.py; rm .git/index.lock");
    });
    assert_eq!(answer.passed(), "");
    ann.jkz(&["commit", "-m", "Move"]).ok();
    assert_eq!(project.at("HEAD", "bag.py"), CART);
    assert_eq!(project.changes(), " M README.md\n M bag.py");
}

#[test]
fn a_move_by_a_script_is_asked_about_and_taken_whole_by_either_path() {
    for path in ["src/cart.py", "basket.py"] {
        let project = with_a_folder();
        let ann = project.chat("ann");
        ann.during("./reorganise", || {
            drop(project.sh("mv src/cart.py basket.py"))
        });
        assert_eq!(
            ann.json(&["commit", "-m", "Move"])["maybe_own"],
            json!(["basket.py", "src/cart.py"])
        );
        ann.jkz(&["commit", "-m", "Move", "--include", path]).ok();
        assert_eq!(
            (project.at("HEAD", "basket.py"), project.changes()),
            (CART.into(), " M basket.py".into())
        );
    }
}

#[test]
fn a_discarded_move_puts_the_file_back_with_the_users_line_and_an_undo_moves_it_again() {
    let project = with_a_folder();
    let (ann, before) = (project.chat("ann"), project.read("src/cart.py"));
    ann.bash("git mv src/cart.py basket.py");
    ann.edit("basket.py", "return 1", "return 10");
    ann.jkz(&["discard"]).ok();
    assert_eq!(
        (project.read("src/cart.py"), project.changes()),
        (before, " M src/cart.py".into())
    );
    ann.jkz(&["undo"]).ok();
    ann.jkz(&["commit", "-m", "Move"]).ok();
    assert_eq!(
        project.at("HEAD", "basket.py"),
        CART.replace("return 1", "return 10")
    );
}

#[test]
fn a_chat_commits_its_lines_at_the_old_path_of_a_file_that_another_has_moved() {
    let project = with_a_folder();
    let ann = project.chat("ann");
    ann.edit("src/cart.py", "return 1", "return 10");
    project.sh("mv src lib");
    assert_eq!(ann.notices(), "");
    assert_eq!(
        ann.json(&["commit", "-m", "Ten"])["files"],
        json!(["src/cart.py"])
    );
    assert_eq!(
        project.at("HEAD", "src/cart.py"),
        CART.replace("return 1", "return 10")
    );
    project.jkz(&["commit", "-m", "Move"]).ok();
    assert_eq!(project.changes(), "");
}

#[test]
fn a_pull_brings_a_change_into_the_moved_file() {
    let project = with_a_folder();
    project.other_clone();
    let ann = project.chat("ann");
    ann.bash("mv src lib");
    project.upstream("sed -i 's/return 1/return 11/' src/cart.py");
    ann.jkz(&["pull"]).ok();
    ann.jkz(&["commit", "-m", "Move"]).ok();
    assert_eq!(
        project.at("HEAD", "lib/cart.py"),
        CART.replace("return 1", "return 11")
    );
    assert_has(&project.read("lib/cart.py"), &["return 11", "by hand"]);
}

#[test]
fn a_copy_holds_the_users_line_as_the_users() {
    let project = with_a_folder();
    let ann = project.chat("ann");
    ann.bash("cp src/cart.py copy.py");
    ann.jkz(&["commit", "-m", "Copy"]).ok();
    assert_eq!(
        (
            project.at("HEAD", "copy.py"),
            project.at("HEAD", "src/cart.py")
        ),
        (CART.into(), CART.into())
    );
    assert_has(&project.read("copy.py"), &["by hand"]);
}

#[test]
fn the_users_untracked_files_stay_theirs_in_a_folder_that_a_chat_moves() {
    for making in [
        "touch src/mine",
        "echo note > src/mine",
        "head -c 12000000 /dev/zero > src/mine",
    ] {
        let project = with_a_folder();
        project.sh(making);
        let ann = project.chat("ann");
        ann.bash("mv src lib");
        ann.jkz(&["discard"]).ok();
        assert_has(&project.changes(), &["??"]);
        assert_ne!(project.sh("find . -name mine"), "", "{making}");
        ann.jkz(&["undo"]).ok();
        ann.jkz(&["commit", "-m", "Move"]).ok();
        assert_has(&project.changes(), &["?? lib/mine"]);
    }
}

#[test]
fn the_words_of_a_shared_line_keep_their_owners_through_a_stash_and_a_pull() {
    for meanwhile in ["true", "echo 'print(a)' >> a.py; git commit -qam Print"] {
        let project = Project::new();
        project.write("a.py", "from x import a\n\n\n\n");
        project.commit_all("Import");
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.edit("a.py", "import a", "import a, bb");
        bob.edit("a.py", "a, bb", "a, bb, cc");
        for step in ["true", "git stash -q", meanwhile, "git stash pop -q"] {
            project.sh(step);
            project.jkz(&["who", "a.py"]).ok();
        }
        assert_has(
            &ann.jkz(&["diff"]).ok(),
            &["-from x import a\n+from x import a, bb\n"],
        );
        assert_has(
            &bob.jkz(&["diff"]).ok(),
            &["-from x import a\n+from x import a, cc\n"],
        );
        assert_eq!(project.jkz(&["diff"]).ok(), "");
    }
}

#[test]
fn what_a_chat_did_to_the_index_is_still_its_own_after_a_restart() {
    let project = Project::new();
    let (ann, _bob) = (project.chat("ann"), project.chat("bob"));
    ann.bash("git rm -q --cached README.md && echo README.md >> .gitignore");
    ann.jkz(&["diff"]).ok();
    project.stop_coordinator();
    ann.jkz(&["commit", "-m", "Untrack"]).ok();
    assert_eq!(
        project.git(&["ls-tree", "--name-only", "HEAD"]),
        ".gitignore\ncart.py"
    );
}
