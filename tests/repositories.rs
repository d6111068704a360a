//! Repositories as people really have them: submodules, filters, partial clones and odd disks.

use crate::awareness::owners;
use crate::support::*;

fn with_program(name: &str) -> Project {
    let project = Project::new();
    std::os::unix::fs::symlink(
        tools::debian_tool(name),
        project.root.join("bin").join(name),
    )
    .unwrap();
    project
}

/// The content of every object that a ref reaches.
fn reachable(project: &Project) -> String {
    project.sh("git rev-list --objects --all --no-object-names | git cat-file --batch")
}

#[test]
fn work_in_a_submodule_or_a_nested_repository_is_owned_guarded_and_recovered() {
    for nest in [
        "git -c protocol.file.allow=always submodule add -q $PWD/../lib pkg; git commit -qm Sub",
        "git clone -q ../lib pkg",
    ] {
        let project = Project::new();
        project.sh(&format!(
            "git init -q ../lib; (cd ../lib; echo one > x.py; git add -A; git commit -qm Lib); {nest}; git config submodule.recurse true"
        ));
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.edit("pkg/x.py", "one", "two");
        assert_eq!(owners(&project, "pkg/x.py"), ["ann 1-1"]);
        for command in [
            "cd pkg && git reset --hard",
            "git -C pkg stash",
            "rm -rf pkg",
            "echo > pkg/x.py",
            "rm */x.py",
            "find . -name x.py -delete",
            if nest.contains("submodule") {
                "git reset --hard"
            } else {
                "git clean -ffd"
            },
        ] {
            assert_has(
                &format!("{command}: {}", bob.propose(command).reason),
                &["work of ann", "x.py"],
            );
        }
        bob.edit("pkg/x.py", "two", "three").refused();
        bob.edit("cart.py", "return 1", "return 10");
        bob.jkz(&["check", "--", "grep", "-q", "10", "cart.py"])
            .ok();
        project.sh("git -C pkg reset -q --hard");
        ann.jkz(&["recover"]).ok();
        assert_eq!(project.read("pkg/x.py"), "two\n");
        assert_has(
            &ann.jkz(&["commit", "-m", "Two"]).exits(1),
            &["`jkz -C pkg commit -m MESSAGE`"],
        );
        ann.jkz(&["discard", "pkg"]).ok();
        ann.bash("sed -i s/one/two/ pkg/x.py");
        assert_eq!(project.owner_names("pkg/x.py"), ["ann"]);
        ann.jkz(&["-C", "pkg", "commit", "-m", "Two"]).ok();
        assert_eq!(project.sh("git -C pkg show HEAD:x.py"), "two\n");
    }
}

#[test]
fn one_line_commits_with_crlf_on_disk_and_under_a_notebook_stripper() {
    let project = Project::new();
    project.sh("git config filter.strip.clean 'sed s/.big.//'; git config filter.strip.smudge cat");
    project.write(".gitattributes", "* text=auto\n*.ipynb filter=strip\n");
    project.write("cart.py", CART.replace('\n', "\r\n"));
    project.write(
        "n.ipynb",
        "{\n \"outputs\": [\"big\"],\n \"source\": \"x = 1\"\n}\n",
    );
    project.commit_all("Filters");
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    bob.edit("cart.py", "return 2", "return 20").passed();
    ann.edit("n.ipynb", "x = 1", "x = 2");
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    assert_eq!(
        project.at("HEAD", "cart.py"),
        CART.replace("return 1", "return 10")
    );
    assert_eq!(
        project.at("HEAD", "n.ipynb"),
        "{\n \"outputs\": [],\n \"source\": \"x = 2\"\n}\n"
    );
    bob.jkz(&["commit", "-m", "Twenty"]).ok();
    assert_eq!(project.changes(), "");
    assert_has(&project.read("n.ipynb"), &["big"]);
}

#[test]
#[ignore = "needs git-crypt or Debian"]
fn no_ref_reaches_the_plain_text_of_a_file_under_git_crypt() {
    let project = with_program("git-crypt");
    project.sh("git-crypt init; echo '*.yml filter=git-crypt diff=git-crypt' > .gitattributes; printf 'db: hidden\\n-\\nmode: a\\n' > s.yml");
    project.commit_all("Secrets");
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("s.yml", "mode: a", "mode: b");
    bob.edit("s.yml", "db: hidden", "db: hidden too");
    bob.write("new.yml", "hidden: new\n");
    ann.jkz(&["checkpoint", "both"]).ok();
    ann.save(json!({ "goal": "Modes" }));
    ann.jkz(&["check", "--", "grep", "-q", "mode: b", "s.yml"])
        .ok();
    ann.jkz(&["commit", "-m", "Mode"]).ok();
    assert_lacks(
        &project.sh("git cat-file --batch-all-objects --batch"),
        &["hidden"],
    );
    assert_eq!(
        project.git(&["cat-file", "--filters", "HEAD:s.yml"]),
        "db: hidden\n-\nmode: b"
    );
    bob.jkz(&["discard"]).ok();
    project.jkz(&["restore", "both", "--code", "--force"]).ok();
    assert_eq!(
        project.sh("cat s.yml new.yml"),
        "db: hidden too\n-\nmode: b\nhidden: new\n"
    );
    assert_lacks(&reachable(&project), &["hidden"]);
}

#[test]
#[ignore = "needs git-lfs or Debian"]
fn lfs_content_stays_out_of_gits_objects() {
    let project = with_program("git-lfs");
    project.sh("git lfs install --local; git lfs track '*.bin'; echo heavy one > a.bin");
    project.commit_all("Large");
    let ann = project.chat("ann");
    ann.bash("echo heavy two > a.bin; echo heavy new > b.bin");
    ann.jkz(&["checkpoint", "two"]).ok();
    ann.jkz(&["check", "--", "grep", "-q", "heavy two", "a.bin"])
        .ok();
    ann.jkz(&["commit", "-m", "Two"]).ok();
    assert_has(&project.at("HEAD", "b.bin"), &["oid sha256:"]);
    assert_eq!(project.changes(), "");
    ann.bash("echo heavy three > a.bin");
    ann.jkz(&["restore", "two", "--code"]).ok();
    assert_eq!(project.read("a.bin"), "heavy two\n");
    assert_lacks(
        &project.sh("git cat-file --batch-all-objects --batch"),
        &["heavy"],
    );
}

#[test]
fn in_a_partial_and_sparse_clone_only_a_pull_fetches() {
    let mut project = Project::new();
    project.sh("mkdir big; for n in 1 2 3; do echo $n > big/$n; done; echo '*.png binary' > .gitattributes; git add -A; git commit -qm Big
        git config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse file://$PWD ../part");
    project.dir = project.root.join("part");
    let packs = || project.sh("ls .git/objects/pack");
    let (before, ann) = (packs(), project.chat("ann"));
    ann.edit("cart.py", "return 1", "return 10");
    for args in [
        &["checkpoint", "one"][..],
        &["check", "--", "test", "-f", "cart.py"],
        &["why", "cart.py:2"],
        &["discard"],
        &["undo"],
        &["conflicts"],
    ] {
        ann.jkz(args).ok();
    }
    assert_eq!(packs(), before);

    project.sh("cd ../shop; echo more >> README.md; echo more >> big/1; sed -i 's/return 2/return 20/' cart.py; git commit -qam More");
    ann.jkz(&["pull"]).ok();
    assert_eq!(
        project.sh("cat README.md; ls"),
        "shop\nmore\nREADME.md\ncart.py\n"
    );
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    assert_eq!(
        (
            project.changes(),
            project.git(&["ls-tree", "--name-only", "HEAD:big"])
        ),
        ("".into(), "1\n2\n3".into())
    );
}

#[test]
fn a_growing_log_that_no_chat_wrote_is_not_stored() {
    let project = Project::new();
    project.write("dev.log", "GET /\n".repeat(100_000));
    let ann = project.chat("ann");
    for _ in 0..3 {
        project.sh("echo more >> dev.log");
        ann.bash("sh -c true");
        assert_eq!(owners(&project, "."), [""; 0]);
    }
    project.stop_coordinator();
    assert_eq!(
        project.sh("find .git/jkz/versions .git/objects -type f -newer README.md -size +1k 2>/dev/null | grep -v pack || true"),
        ""
    );
}

#[test]
fn doctor_fails_when_git_refuses_the_repository_or_hooks_are_off() {
    let mut project = Project::new();
    project.write(".claude/settings.json", r#"{ "disableAllHooks": true }"#);
    assert_has(
        &project.jkz(&["doctor"]).exits(1),
        &["switches all hooks off"],
    );
    project.stop_coordinator();

    // This is git's own switch for testing a repository that belongs to someone else.
    project.git_that(
        "../foreign/git",
        "*",
        "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1",
    );
    project.env.insert(
        "PATH".into(),
        format!("{}/foreign:{}", project.root.display(), project.env["PATH"]),
    );
    assert_has(&project.jkz(&["doctor"]).exits(1), &["safe.directory"]);
    project.stop_coordinator();
    let given = [
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
        ("GIT_CONFIG_VALUE_0", "*"),
    ];
    project
        .env
        .extend(given.map(|(name, value)| (name.into(), value.into())));
    project.chat("ann").jkz(&["checkpoint", "safe"]).ok();
}
