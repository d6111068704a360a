//! Checkpoints, restores, and new worktrees.

use crate::support::*;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Every file under `dir` but git's own: its kind and its bytes.
fn tree(dir: &Path) -> BTreeMap<PathBuf, (char, Vec<u8>)> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(dir)
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.file_name() != ".git")
    {
        let (found, name) = (entry.metadata().unwrap(), PathBuf::from(entry.file_name()));
        if found.is_dir() {
            files.extend(
                tree(&entry.path())
                    .into_iter()
                    .map(|(path, file)| (name.join(path), file)),
            );
        } else if found.is_symlink() {
            files.insert(
                name,
                (
                    'l',
                    fs::read_link(entry.path())
                        .unwrap()
                        .into_os_string()
                        .into_encoded_bytes(),
                ),
            );
        } else {
            files.insert(
                name,
                (
                    if found.permissions().mode() & 0o100 == 0 {
                        'f'
                    } else {
                        'x'
                    },
                    fs::read(entry.path()).unwrap(),
                ),
            );
        }
    }
    files
}

fn scramble(project: &Project, random: &mut fastrand::Rng) {
    let unreadable: &[u8] = if cfg!(target_os = "linux") {
        b"latin\xe9"
    } else {
        b"latin"
    };
    let names: [&[u8]; 8] = [
        b"a.txt",
        b"b",
        b"with space",
        b"new\nline",
        b"-dash",
        "\"ü\\*".as_bytes(),
        b":colon",
        unreadable,
    ];
    let contents: [&[u8]; 6] = [
        b"one\ntwo\n",
        b"one\r\ntwo\r\n",
        b"one\r\ntwo\n",
        b"\0\x01\xff\r\n",
        b"",
        b"no newline",
    ];
    for _ in 0..random.usize(4..12) {
        let path: PathBuf = (0..random.usize(1..3))
            .map(|_| OsStr::from_bytes(names[random.usize(..names.len())]))
            .collect();
        let file = project.dir.join(&path);
        let in_the_way = file
            .parent()
            .filter(|folder| folder.symlink_metadata().is_ok_and(|found| !found.is_dir()))
            .unwrap_or(&file);
        let _ = fs::remove_dir_all(in_the_way).or_else(|_| fs::remove_file(in_the_way));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        match random.u8(..8) {
            0 => {}
            1 => std::os::unix::fs::symlink(["a.txt", "b", "../nowhere"][random.usize(..3)], &file)
                .unwrap(),
            kind => {
                fs::write(&file, contents[random.usize(..contents.len())]).unwrap();
                fs::set_permissions(
                    &file,
                    fs::Permissions::from_mode(if kind == 2 { 0o755 } else { 0o644 }),
                )
                .unwrap();
            }
        }
    }
    if random.bool() {
        project.write(
            ".gitattributes",
            ["* text=auto\n", "*.txt text eol=crlf\n", "* -text\n"][random.usize(..3)],
        );
    }
    if random.bool() {
        project.git(&["add", "-A"]);
    }
}

#[test]
fn restore_gives_the_first_tree_and_undo_the_second_exactly() {
    for seed in 0..rounds(12, 300) {
        let (project, random) = (Project::empty(), &mut fastrand::Rng::with_seed(seed));
        project.git(&[
            "config",
            "core.autocrlf",
            ["true", "input", "false"][seed as usize % 3],
        ]);
        let change = |random: &mut fastrand::Rng| {
            if random.bool() {
                scramble(&project, random);
                project.sh("git add -A && git commit -q --allow-empty -m More");
            }
            scramble(&project, random);
            tree(&project.dir)
        };
        let first = change(random);
        project.jkz(&["checkpoint", "first"]).ok();
        let second = change(random);
        let (index, preview) = (
            fs::read(project.dir.join(".git/index")).ok(),
            project.json(&["restore", "first"]),
        );
        assert_eq!(
            project.json(&["restore", "first", "--code"])["restored"],
            preview["changes"],
            "seed {seed}"
        );
        assert_eq!(tree(&project.dir), first, "seed {seed}");
        if first != second {
            project.jkz(&["undo"]).ok();
        }
        assert_eq!(
            (
                tree(&project.dir),
                fs::read(project.dir.join(".git/index")).ok()
            ),
            (second, index),
            "seed {seed}"
        );
    }
}

#[test]
fn a_checkpoint_touches_nothing_of_gits_and_outlives_gc_even_mid_merge() {
    let project = Project::new();
    project.sh("git checkout -qb side; echo side > README.md; git commit -qam Side; git checkout -q main; echo main > README.md; git commit -qam Main; git merge side || true");
    project.sh("git update-index --assume-unchanged cart.py; echo hidden >> cart.py; echo new > new.txt; git init -q nested; git init -q --bare ../remote; rm ../home/.gitconfig");
    for hook in ["reference-transaction", "post-index-change"] {
        project.script(format!(".git/hooks/{hook}"), "touch .git/hooked");
    }
    project.write(".git/index.lock", "");
    let gits = || {
        project
            .sh("cksum .git/index .git/HEAD; git log --all --oneline; git branch; git stash list")
    };
    let (before, files) = (gits(), tree(&project.dir));
    assert_has(
        &project.jkz(&["checkpoint", "mid merge"]).ok(),
        &["Left out", "nested/"],
    );
    assert_eq!(gits(), before);
    assert!(!project.dir.join(".git/hooked").exists());

    project.sh("rm .git/index.lock new.txt; git reset -q --hard HEAD~; git push -q --all ../remote; git reflog expire --expire=now --all; git gc -q --prune=now; echo x > cart.py");
    assert_eq!(
        project.git(&["-C", "../remote", "for-each-ref", "refs/jkz*"]),
        ""
    );
    project.jkz(&["restore", "mid", "merge", "--code"]).ok();
    assert_eq!(tree(&project.dir), files);
    project.jkz(&["restore", "mid merge", "--branch"]).ok();
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "Main");
}

#[test]
fn ignored_and_large_files_are_never_stored_removed_or_overwritten() {
    let project = Project::new();
    project.sh("echo .env > .gitignore; echo secret > .env; echo small > grows; echo old > later-ignored; truncate -s 11M large");
    assert_eq!(
        project.json(&["checkpoint", "one"])["files"]["left_out"],
        json!(["large"])
    );
    assert_lacks(
        &project.sh(
            "git ls-tree -r $(git for-each-ref --format='%(objectname)' 'refs/jkz+checkpoints+*')",
        ),
        &[".env", "large"],
    );
    project.sh("echo later-ignored > .gitignore; echo precious > later-ignored; truncate -s 12M grows; echo shrunk > large");
    assert_eq!(
        column(
            &project.json(&["restore", "one", "--code"])["skipped"],
            "path"
        ),
        [".env", "grows", "large", "later-ignored"]
    );
    assert_eq!(
        [".env", "large", "later-ignored"].map(|name| project.read(name)),
        ["secret\n", "shrunk\n", "precious\n"]
    );
}

#[test]
fn names_repeat_ids_have_prefixes_and_rewind_counts_from_the_newest() {
    let project = Project::new();
    let chat = project.chat("ann");
    chat.prompt("Move money to integer cents");
    assert_eq!(chat.json(&["checkpoint"])["name"], "move-money-to-integer");
    let ids = ["1", "2"].map(|content| {
        project.write("n", content);
        text(
            &chat.json(&[
                "checkpoint",
                "same $(name)",
                "--summary",
                "Summed",
                "--notes",
                "Noted",
            ])["id"],
        )
    });
    project.sh("echo 3 > n; git commit -q --allow-empty -m Later");
    assert_has(
        &chat.jkz(&["restore", "same $(name)"]).ok(),
        &[
            &ids[0],
            &ids[1],
            "Summed",
            "Noted",
            "1 commit ahead",
            "change n",
            "--branch",
        ],
    );
    assert_has(
        &chat.jkz(&["restore", &ids[0][..6], "--diff"]).ok(),
        &["-1", "+3"],
    );
    assert_has(
        &chat.jkz(&["restore", "nothing"]).exits(1),
        &["move-money-to-integer"],
    );
    assert_eq!(project.read("n"), "3\n");
    chat.jkz(&["rewind", "2", "--code"]).ok();
    assert_eq!(project.read("n"), "1");
    assert_has(
        chat.jkz(&["checkpoints"])
            .ok()
            .split_once("Automatic:")
            .unwrap()
            .1,
        &["pre-restore-"],
    );
    chat.jkz(&["forget", &ids[1]]).ok();
    assert_lacks(
        &(chat.jkz(&["checkpoints"]).ok() + &project.git(&["for-each-ref"])),
        &[&ids[1]],
    );

    let plain = Project::plain("notes");
    assert_has(&plain.jkz(&["checkpoint", "x"]).ok(), &["context only"]);
    assert_has(
        &plain.jkz(&["restore", "x", "--code"]).exits(1),
        &["no file contents"],
    );
}

#[test]
fn a_restore_spares_other_chats_and_tells_those_that_read() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.jkz(&["checkpoint", "calm"]).ok();
    ann.edit("cart.py", "return 1", "return 9");
    bob.edit("README.md", "shop", "Bob's shop");
    bob.tool(
        "Read",
        json!({ "file_path": project.dir.join("cart.py") }),
        json!({}),
    );
    assert_has(
        &ann.jkz(&["restore", "calm", "--code"]).ok(),
        &["README.md: bob has edited it since"],
    );
    assert_eq!(
        [project.read("cart.py"), project.read("README.md")],
        [CART, "Bob's shop\n"]
    );
    assert_has(&bob.notices(), &["ann restored cart.py"]);

    let moved = ann.json(&["restore", "calm", "--branch"]);
    assert_eq!(
        (
            project.git(&["branch", "--show-current"]),
            project.read(Path::new(&text(&moved["path"])).join("README.md"))
        ),
        ("main".into(), "shop\n".into())
    );
    ann.jkz(&["restore", "calm", "--code", "--force"]).ok();
    assert_eq!(project.read("README.md"), "shop\n");
    ann.jkz(&["undo"]).ok();
    assert_eq!(
        column(&project.json(&["who", "README.md"])["chats"], "name"),
        ["bob"]
    );
}

#[test]
fn a_branch_gets_the_staged_and_unstaged_work_and_undo_comes_back() {
    let project = Project::new();
    project.sh(
        "echo staged > README.md; git add README.md; echo more >> README.md; echo new > new.txt",
    );
    project.jkz(&["checkpoint", "Before ../tax: work"]).ok();
    project.commit_all("Later");
    project.write("wip.txt", "wip\n");
    project.jkz(&["rewind", "1", "--branch"]).ok();
    assert_eq!(
        project.git(&["status", "--porcelain", "-b"]),
        "## restore/before-tax-work\nMM README.md\n?? new.txt"
    );
    project.jkz(&["undo"]).ok();
    assert_eq!(
        project.git(&["status", "--porcelain", "-b"]),
        "## main\n?? wip.txt"
    );
}

#[test]
fn a_restore_that_is_killed_in_a_filter_changes_nothing_and_nor_does_its_undo() {
    let project = Project::new();
    project.sh("for n in 1 2 3 4; do echo old $n > f$n; done");
    project.filter_through_git("f3");
    project.jkz(&["checkpoint", "old"]).ok();
    project.sh("for n in 1 2 3 4; do echo new $n > f$n; done");
    let (newer, fatal) = (tree(&project.dir), project.git(&["rev-parse", "HEAD:f3"]));
    project.git_that(
        "../killer/git",
        &format!("*cat-file*{}", fatal.trim()),
        "kill -9 $PPID",
    );
    let mut restore = project.command(&project.binary);
    Output::of(
        restore
            .args(["restore", "old", "--code"])
            .env("PATH", project.root.join("killer")),
        b"",
    )
    .exits(-1);
    assert_eq!(tree(&project.dir), newer);
    assert_has(&project.jkz(&["undo"]).ok(), &["was interrupted"]);
    assert_eq!(tree(&project.dir), newer);
}

#[test]
fn automatic_checkpoints_are_pruned_by_size_and_age_and_named_ones_stay() {
    let project = Project::new();
    project.settings("checkpoint_max_mib = 1\n");
    let chat = project.chat("ann");
    chat.jkz(&["checkpoint", "mine"]).ok();
    for n in 0..3 {
        project.write("big", n.to_string().repeat(700_000));
        chat.bash("git clean -f");
    }
    let pruned_to = |count: usize| {
        project.jkz(&["coordinator", "stop"]).ok();
        wait_until("they are pruned", || {
            column(&project.json(&["checkpoints"])["checkpoints"], "name").len() == count
        });
    };
    pruned_to(2);
    project.shift_clock(15 * 86_400);
    pruned_to(1);
    project.jkz(&["restore", "mine"]).ok();
}

#[test]
fn new_chat_starts_from_the_remote_and_fork_from_the_present() {
    let project = Project::new();
    project.sh("git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q; git commit -q --allow-empty -m Local; echo .env > .git/info/exclude; echo A=1 > .env");
    let fresh = project.json(&["new-chat", "Tax; rm -rf"]);
    assert!(text(&fresh["branch"]).starts_with("chat/tax-rm-rf-"));
    assert_eq!(
        (
            project.git(&["-C", "../shop-tax-rm-rf", "log", "--format=%s"]),
            project.read("../shop-tax-rm-rf/.env")
        ),
        ("Start".into(), "A=1\n".into())
    );
    project
        .jkz(&["new-chat", "x", "--from", "nowhere"])
        .exits(2);

    let ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 9");
    ann.save(json!({ "decisions": "Try integer cents" }));
    let fork = ann.json(&["fork", "cents"]);
    assert_eq!(
        project.git(&["-C", "../shop-cents", "status", "--porcelain"]),
        " M cart.py"
    );
    let heir = project.chat_in("heir", Path::new(&text(&fork["path"])));
    assert_has(
        &heir.banner.context,
        &["forked for you", &text(&fork["token"])],
    );
    assert_has(&heir.jkz(&["load"]).ok(), &["Try integer cents"]);
    assert_has(&ann.jkz(&["diff"]).ok(), &["+    return 9"]);
}

#[test]
fn another_worktrees_checkpoint_is_neither_preferred_nor_let_over_a_neighbours_work() {
    let project = Project::new();
    let (side, ann, bob) = (
        project.worktree("side"),
        project.chat("ann"),
        project.chat("bob"),
    );
    bob.write("bobs.txt", "mine\n");
    let here = ann.json(&["checkpoint", "wip"])["id"].clone();
    let there = text(&project.json(&["-C", side.to_str().unwrap(), "checkpoint", "wip"])["id"]);
    assert_eq!(ann.json(&["restore", "wip"])["checkpoint"]["id"], here);
    assert_has(
        &ann.jkz(&["restore", &there, "--code"]).ok(),
        &["another worktree", "bobs.txt: bob"],
    );
    assert_eq!(project.read("bobs.txt"), "mine\n");
}

#[test]
fn a_switch_that_cannot_be_made_whole_changes_nothing_and_a_private_file_comes_back_private() {
    let project = Project::new();
    project.jkz(&["checkpoint", "one"]).ok();
    project.sh("git branch restore; echo staged > README.md; git add README.md; umask 077; echo key > id.pem");
    assert_has(
        &project.jkz(&["restore", "one", "--branch"]).exits(3),
        &["nothing has changed"],
    );
    assert_eq!(
        project.git(&["status", "--porcelain"]),
        "M  README.md\n?? id.pem"
    );
    project.git(&["branch", "-qD", "restore"]);
    project.jkz(&["restore", "one", "--branch"]).ok();
    let _ann = project.chat("ann");
    assert_has(
        &project.jkz(&["undo"]).exits(1),
        &["shared with ann", "--force"],
    );
    project.jkz(&["undo", "--force"]).ok();
    assert_eq!(
        project.git(&["status", "--porcelain", "-b"]),
        "## main\nM  README.md\n?? id.pem"
    );
    assert_eq!(
        project
            .dir
            .join("id.pem")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
}
