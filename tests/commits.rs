//! Committing one chat's changes alone.

use crate::support::*;

/// Ann has changed `total`, and Bob `tax`.
pub fn two_chats(project: &Project) -> (Chat<'_>, Chat<'_>) {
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
    ann.bash(
        "git rm -q README.md; printf '\\0\\1' > data.bin; chmod +x data.bin; ln -s cart.py link",
    );
    ann.jkz(&["diff"]).ok();
    project.write("notes.txt", "a person's\n");
    assert_has(
        &ann.jkz(&["commit", "-m", "Ten"]).ok(),
        &["4 files", "The user's changes stay", "notes.txt"],
    );
    assert_has(
        &project.git(&["show", "--summary"]),
        &[
            "delete mode 100644 README.md",
            "create mode 100755 data.bin",
            "create mode 120000 link",
        ],
    );
    assert_eq!(
        project.git(&["status", "--porcelain"]),
        "M  cart.py\n?? notes.txt"
    );
    project.git(&["commit", "-qm", "Plain"]);
    assert_eq!(added(&project, &["show"]), ["return 20"]);
    ann.jkz(&["commit", "-m", "Nothing"]).exits(1);
    ann.jkz(&["commit", "-m", "Notes", "--include", "notes.txt"])
        .ok();
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_commit_that_lands_meanwhile_is_not_reverted() {
    let project = Project::new();
    let (ann, _bob) = two_chats(&project);
    project.script(
        ".git/hooks/pre-commit",
        "cd \"$HOME/../shop\"; [ -e other ] || { unset GIT_INDEX_FILE GIT_DIR; echo x > other; git add other; git commit -qnm Meanwhile; }",
    );
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    assert_eq!(
        project.git(&["log", "--format=%s"]),
        "Ten\nMeanwhile\nStart"
    );
    assert_eq!(
        (
            added(&project, &["show"]),
            project.git(&["status", "--porcelain"])
        ),
        (vec!["return 10".into()], " M cart.py".into())
    );
}

#[test]
fn nothing_is_committed_during_a_merge_or_by_nobody() {
    let project = Project::new();
    project.sh("git checkout -qb side; echo x > x; git add x; git commit -qm Side; git checkout -q main; git merge -q --no-ff --no-commit side");
    let (ann, _bob) = two_chats(&project);
    assert_has(
        &ann.jkz(&["commit", "-m", "Ten"]).exits(1),
        &["a merge is under way"],
    );
    project.git(&["commit", "-qm", "Merge"]);
    assert_eq!(project.git(&["log", "-1", "--format=%s"]), "Merge");
    assert_has(
        &project.jkz(&["commit", "-m", "Whose?"]).exits(1),
        &["no uncommitted changes of yours"],
    );
}

#[test]
fn chats_that_commit_at_the_same_moment_all_succeed_even_as_the_first_commit() {
    let project = Project::empty();
    let chats: Vec<Chat> = (0..6).map(|n| project.chat(&format!("chat{n}"))).collect();
    chats.iter().for_each(|chat| {
        chat.write(&chat.name, &format!("{}\n", chat.name))
            .assert_silent()
    });
    std::thread::scope(|scope| {
        chats
            .iter()
            .for_each(|chat| drop(scope.spawn(|| chat.jkz(&["commit", "-m", &chat.name]).ok())))
    });
    for commit in project.git(&["rev-list", "HEAD"]).lines() {
        assert_eq!(
            added(&project, &["show", commit]),
            [project.git(&["log", "-1", "--format=%s", commit])]
        );
    }
    assert_eq!(
        (
            project.git(&["rev-list", "--count", "HEAD"]),
            project.git(&["status", "--porcelain"])
        ),
        ("6".into(), String::new())
    );
}

#[test]
fn changes_that_touch_are_committed_apart_in_either_order() {
    let json = (
        "{\n  \"a\": 1\n}\n",
        [["1\n", "1,\n  \"b\": 2\n"], ["2\n", "2,\n  \"c\": 3\n"]],
        "{\n  \"a\": 1,\n  \"c\": 3\n}\n",
    );
    let cases = [
        (
            "- a\n",
            [["- a\n", "- a\n- b\n"], ["- b\n", "- b\n- c\n"]],
            "- a\n- c\n",
        ),
        (
            "\u{feff}w\r\nx\r\ny\r\n",
            [["x", "X"], ["y", "Y"]],
            "\u{feff}w\r\nx\r\nY\r\n",
        ),
        ("a", [["a", "a\nb"], ["b", "b\nc"]], "a\nc"),
        (
            "use m::{x};\n",
            [["{x}", "{x, y}"], ["y}", "y, z}"]],
            "use m::{x, z};\n",
        ),
        json,
    ];
    for first in [0, 1] {
        let project = Project::new();
        let names = ["a", "b", "c", "d.rs", "e.json"];
        names
            .iter()
            .zip(&cases)
            .for_each(|(name, (base, ..))| project.write(name, base));
        project.commit_all("Files");
        let chats = [project.chat("ann"), project.chat("bob")];
        for (name, (_, edits, _)) in names.iter().zip(&cases) {
            chats
                .iter()
                .zip(edits)
                .for_each(|(chat, [old, new])| assert_eq!(chat.edit(name, old, new).decision, ""));
        }
        let both = names.map(|name| project.read(name));
        // The record outlives its coordinator, parts of lines included.
        project.jkz(&["who", "."]).ok();
        project.stop_coordinator();
        chats[first].jkz(&["commit", "-m", "First"]).ok();
        for (name, (base, [[old, new], _], second)) in names.iter().zip(&cases) {
            assert_eq!(
                project.at("HEAD", name),
                if first == 0 {
                    base.replacen(old, new, 1)
                } else {
                    second.to_string()
                }
            );
        }
        chats[1 - first].jkz(&["commit", "-m", "Second"]).ok();
        assert_eq!(
            (
                names.map(|name| project.at("HEAD", name)),
                project.changes()
            ),
            (both, String::new())
        );
    }
}

#[test]
fn a_needed_import_comes_along_and_the_rest_stays_its_owners() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    ann.edit("cart.py", "def total", "import re\nimport sys\ndef total");
    bob.edit("cart.py", "return 20", "return re.I");
    let whole = format!("import re\n{}", CART.replace("return 2", "return re.I"));
    assert_eq!(bob.jkz(&["check", "--", "cat", "cart.py"]).ok(), whole);
    assert_has(
        &bob.jkz(&["commit", "-m", "Tax"]).ok(),
        &["came along", "`re` in cart.py, from ann"],
    );
    assert_eq!(project.at("HEAD", "cart.py"), whole);
    ann.jkz(&["commit", "-m", "Total"]).ok();
    assert_eq!(added(&project, &["show"]), ["import sys", "return 10"]);
}

#[test]
fn a_commit_that_needs_anothers_work_is_refused_and_names_what_takes_it() {
    for option in [&["--with", "ann"][..], &["--alone"]] {
        let project = Project::new();
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.write("rates.py", "def vat_rate():\n    return 21\n");
        bob.edit(
            "cart.py",
            "return 2",
            "from rates import vat_rate\n    return vat_rate()",
        );
        assert_has(
            &bob.jkz(&["commit", "-m", "Tax"]).exits(1),
            &["`vat_rate`", "rates.py", "`--with ann`"],
        );
        let refused = bob.json(&["commit", "-m", "Tax"]);
        assert_eq!(
            [
                &refused["needs"][0]["name"],
                &refused["needs"][0]["chat"]["name"],
                &refused["error"]["kind"]
            ],
            ["vat_rate", "ann", "no"]
        );
        bob.jkz(&[&["commit", "-m", "Tax"], option].concat()).ok();
        if option == ["--alone"] {
            assert_eq!(project.changes(), "?? rates.py");
        } else {
            assert_eq!(project.changes(), "");
            assert_has(
                &ann.notices(),
                &["bob has committed your uncommitted changes"],
            );
        }
    }
}

#[test]
fn a_persons_import_and_a_part_that_does_not_parse_are_never_taken_unasked() {
    let project = Project::new();
    project.write("prices.json", "{\n}\n");
    project.commit_all("Prices");
    project.write("cart.py", format!("import re\n{CART}"));
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("prices.json", "{\n", "{\n  \"tea\": 1\n");
    bob.edit("prices.json", "{\n", "{\n  \"jam\": 2,\n");
    bob.edit("cart.py", "return 2", "return re.I");
    assert_has(
        &bob.jkz(&["commit", "-m", "Jam"]).exits(1),
        &[
            "prices.json does not parse",
            "`--include cart.py --with ann`",
        ],
    );
    bob.jkz(&[
        "commit",
        "-m",
        "Jam",
        "--include",
        "cart.py",
        "--with",
        "ann",
    ])
    .ok();
    assert_eq!(project.changes(), "");
}

#[test]
fn a_plain_commit_passes_only_while_the_index_holds_just_the_chats_own_lines() {
    let project = Project::new();
    let (_ann, bob) = two_chats(&project);
    project.git(&["add", "cart.py"]);
    bob.propose("git commit -m Both").refused();
    project.git(&["reset", "-q"]);
    bob.bash(&format!(
        "{} diff | git apply --cached",
        project.binary.display()
    ))
    .passed();
    bob.bash("git commit -qm Tax").passed();
    assert_eq!(
        (added(&project, &["show"]), project.owner_names(".")),
        (vec!["return 20".into()], vec!["ann".into()])
    );
}

#[test]
fn changes_that_touch_are_recovered_with_no_markers_and_keep_their_owners() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "total()", "total(cart)");
    bob.edit("cart.py", "cart)", "cart, vat)");
    bob.edit("cart.py", "return 1", "return 10");
    ann.edit("README.md", "shop\n", "shop\n- a\n");
    bob.edit("README.md", "- a\n", "- a\n- b\n");
    let files = || ["cart.py", "README.md"].map(|file| project.read(file));
    let (before, own) = (files(), bob.jkz(&["diff"]).ok());
    project.git(&["checkout", "-q", "."]);
    project.jkz(&["recover"]).ok();
    assert_eq!((files(), bob.jkz(&["diff"]).ok()), (before, own));
}

#[test]
fn what_makes_sense_only_within_a_neighbours_change_is_refused() {
    let cases = [
        ("m.js", "f(a);\n", ["f(a, b);\n", "f(a, await b);\n"]),
        (
            "m.py",
            "n = total\n",
            ["n = total - fee\n", "n = total - fee * 2\n"],
        ),
        ("m.py", "f(a)\n", ["f(a, g(x))\n", "f(a, g(x, y))\n"]),
        (
            "m.py",
            "def f():\n    a()\n",
            [
                "def f():\n    a()\n    if x:\n        b()\n",
                "def f():\n    a()\n    if x:\n        b()\n        c()\n",
            ],
        ),
        (
            "m.js",
            "a();\n",
            [
                "a();\nif (x) {\n  b();\n}\n",
                "a();\nif (x) {\n  b();\n  wipe();\n}\n",
            ],
        ),
    ];
    for (path, base, [first, second]) in cases {
        let project = Project::new();
        project.write(path, base);
        project.commit_all("Base");
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.write(path, first).passed();
        bob.write(path, second).passed();
        assert_has(
            &bob.jkz(&["commit", "-m", "Bob"]).exits(1),
            &["`--with ann`"],
        );
        ann.jkz(&["commit", "-m", "Ann"]).ok();
        bob.jkz(&["commit", "-m", "Bob"]).ok();
        assert_eq!(
            [project.at("HEAD~", path), project.at("HEAD", path)],
            [first, second]
        );
    }
}

#[test]
fn conflict_markers_are_not_committed() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.write(
        "README.md",
        "<<<<<<< now\none\n=======\ntwo\n>>>>>>> lost\n",
    );
    assert_has(
        &ann.jkz(&["commit", "-m", "Work"]).exits(1),
        &["README.md has conflict markers at line 1"],
    );
}
