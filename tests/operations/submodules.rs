//! Checkpoints, restores, discards and parking reach into submodules.

use super::*;

fn with_submodule() -> Project {
    let project = Project::new();
    project.sh(
        "git init -q ../lib; (cd ../lib; echo one > x.py; git add -A; git commit -qm Lib)
        git -c protocol.file.allow=always submodule add -q $PWD/../lib pkg; git commit -qm Sub",
    );
    project
}

#[test]
fn a_checkpoint_brings_a_submodules_files_back() {
    let project = with_submodule();
    let ann = project.chat("ann");
    ann.edit("pkg/x.py", "one", "good").passed();
    ann.jkz(&["checkpoint", "before"]).ok();
    ann.edit("pkg/x.py", "good", "bad").passed();
    ann.write("pkg/y.py", "new\n").passed();
    project.sh("cd pkg; git gc -q --prune=now");
    assert_has(
        &ann.jkz(&["restore", "before", "--diff"]).ok(),
        &["a/pkg/x.py", "+bad"],
    );

    ann.jkz(&["restore", "before", "--code"]).ok();
    assert_eq!(project.read("pkg/x.py"), "good\n");
    assert!(!project.dir.join("pkg/y.py").exists());
    ann.jkz(&["undo"]).ok();
    assert_eq!(project.read("pkg/x.py"), "bad\n");
    assert_eq!(project.read("pkg/y.py"), "new\n");
}

#[test]
fn a_discard_or_a_parking_is_one_operation_for_all_repositories() {
    for (away, back) in [
        ("discard", "undo"),
        ("discard", "recover"),
        ("park", "unpark"),
    ] {
        let project = with_submodule();
        let ann = project.chat("ann");
        ann.edit("pkg/x.py", "one", "two").passed();
        ann.edit("cart.py", "return 1", "return 10").passed();
        ann.jkz(&[away]).ok();
        assert_eq!(project.changes(), "");
        if back == "recover" {
            ann.jkz(&[back, "."]).ok();
        } else {
            ann.jkz(&[back]).ok();
        }
        assert_eq!(project.read("pkg/x.py"), "two\n", "{back}");
        assert_eq!(project.read("cart.py"), cart_with(10, 2));
        assert_eq!(project.owner_names("pkg/x.py"), ["ann"]);
    }
}

#[test]
fn a_submodule_that_arrives_does_not_look_deleted() {
    const ADD: &str = "-c protocol.file.allow=always submodule add -q";
    let project = crate::pulls::with_remote();
    project.sh("git init -q ../lib; cd ../lib; git commit -q --allow-empty -m Lib");
    let (ann, lib) = (project.chat("ann"), project.dir.join("../lib"));
    project.upstream(&format!("git {ADD} {} deps/pulled", lib.display()));
    ann.jkz(&["pull"]).ok();
    assert_eq!(project.changes(), "");
    ann.jkz(&["undo"]).ok();
    assert!(!project.dir.join("deps/pulled").exists());

    let line = format!("git {ADD} {} added", lib.display());
    ann.jkz(&Vec::from_iter(line.split(' '))).ok();
    ann.jkz(&["git", "commit", "-m", "Add"]).ok();
    assert_has(&project.git(&["ls-tree", "HEAD"]), &["160000", "added"]);
    assert_eq!(project.changes(), "");
}
