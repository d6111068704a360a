//! A chat's view: testing it, taking it out of the checkout, and forking it.

use crate::commits::two_chats;
use crate::support::tools::python_tools;
use crate::support::*;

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
    assert_eq!(
        (first.code, first.stdout),
        (7, CART.replace("return 1", "return 10") + "dep\n")
    );
    let again = "test -e built && test ! -e litter && test ! README.md -nt built";
    ann.jkz(&["check", "--", again]).ok();
    assert_eq!(
        bob.jkz(&[
            "check",
            "--",
            "test ! -e built && cat half.py node_modules/dep"
        ])
        .ok(),
        "broken(\ndep\n"
    );
    assert_eq!(
        project.json(&["status"])["worktrees"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
#[ignore = "needs Python with venv"]
fn an_editable_python_install_gives_the_views_code() {
    // The first layout is installed as a path, and the second through a finder.
    for (folder, setup) in [
        ("src/shop", ""),
        (
            "code",
            "[tool.setuptools]\npackage-dir = { shop = 'code' }\npackages = ['shop']\n",
        ),
    ] {
        let (project, tools) = (Project::new(), python_tools());
        let file = format!("{folder}/__init__.py");
        project.write(
            "pyproject.toml",
            format!("[project]\nname = 'shop'\nversion = '1'\n{setup}"),
        );
        project.write(&file, CART);
        project.write(".gitignore", "*.egg-info\n__pycache__\n");
        project.commit_all("Package");
        let tools = tools.display();
        project.sh(&format!(
            "{tools}/python -m venv --without-pip .venv; echo '*' > .venv/.gitignore
            PYTHONPATH=$(echo {tools}/../lib/*/site-packages) .venv/bin/python -m pip install -q --no-index --no-build-isolation -e ."
        ));
        let (ann, bob) = (project.chat("ann"), project.chat("bob"));
        ann.edit(&file, "return 1", "return 10");
        bob.edit(&file, "return 2", "return 20");
        let script = "import shop; print(shop.total(), shop.tax())";
        assert_eq!(
            project.sh(&format!(".venv/bin/python -c '{script}'")),
            "10 20\n"
        );
        assert_eq!(
            ann.jkz(&["check", "--", ".venv/bin/python", "-c", script])
                .ok(),
            "10 2\n"
        );
        let activated = project.dir.join(".venv/bin/python");
        assert_eq!(
            bob.jkz(&["check", "--", activated.to_str().unwrap(), "-Bc", script])
                .ok(),
            "1 20\n"
        );
    }
}

#[test]
fn the_view_tool_gives_a_folder_that_a_neighbours_check_leaves_alone() {
    let project = Project::new();
    let (_ann, bob) = two_chats(&project);
    let mut server = Mcp::start(project.command(&project.binary));
    let mut ask = || {
        server
            .call("view", json!({ "_jkz_session": "ann-id" }))
            .unwrap()
    };
    let said = ask();
    bob.jkz(&["check", "--", "true"]).ok();
    let line = said
        .lines()
        .last()
        .unwrap()
        .replace("COMMAND", "cat cart.py");
    assert_eq!(
        (project.sh(&line), ask()),
        (CART.replace("return 1", "return 10"), said)
    );
}

#[test]
fn a_discard_leaves_the_others_changes_and_its_undo_leaves_their_later_edits() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    ann.edit("cart.py", "tax()", "tax(cart)");
    bob.edit("cart.py", "cart)", "cart, rate)");
    bob.write("src/rates.py", "vat = 21\n");
    bob.bash("git add src; git rm -q README.md");
    let own = bob.jkz(&["diff"]).ok();
    assert_eq!(
        bob.json(&["discard"])["restored"].as_array().unwrap().len(),
        3
    );
    assert_eq!(
        project.read("cart.py"),
        CART.replace("return 1", "return 10")
            .replace("tax()", "tax(cart)")
    );
    assert_eq!(
        (
            project.changes(),
            project.owner_names("."),
            ann.notices().contains("no longer")
        ),
        (" M cart.py".into(), vec!["ann".into()], false)
    );
    bob.jkz(&["discard"]).exits(1);

    ann.edit("cart.py", "return 10", "return 100");
    bob.jkz(&["undo"]).ok();
    assert_has(&project.read("cart.py"), &["return 100", "tax(cart, rate)"]);
    assert_eq!(bob.jkz(&["diff"]).ok(), own);
    bob.jkz(&["discard", "src"]).ok();
    assert_eq!(project.changes(), "D  README.md\n M cart.py");
}

#[test]
fn a_line_that_a_neighbour_has_added_to_outlives_a_discard() {
    let project = Project::new();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.write("notes.txt", "one\ntwo\n");
    bob.edit("notes.txt", "two", "two, three");
    assert_has(
        &ann.jkz(&["discard"]).exits(1),
        &["what others' lines need"],
    );
    assert_eq!(project.read("notes.txt"), "two, three\n");
}

#[test]
fn a_fork_has_the_chats_changes_for_its_first_chat_and_the_users_stay_the_users() {
    let project = Project::new();
    let (ann, bob) = two_chats(&project);
    project.write("README.md", "by hand\n");
    ann.write("anns.txt", "ann's\n");
    ann.bash("git add anns.txt");
    let dir = std::path::PathBuf::from(text(&bob.json(&["fork", "tax"])["path"]));
    assert_eq!(
        project.git(&["-C", dir.to_str().unwrap(), "status", "--porcelain"]),
        " M README.md\n M cart.py"
    );
    assert_eq!(
        project.read(dir.join("cart.py")),
        CART.replace("return 2", "return 20")
    );
    project.stop_coordinator();
    assert_eq!(
        project.chat_in("cat", &dir).json(&["commit", "-m", "Tax"])["files"],
        json!(["cart.py"])
    );
    assert_eq!(project.owner_names("cart.py"), ["ann", "bob"]);
}
