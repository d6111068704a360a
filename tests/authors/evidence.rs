//! What makes a change a chat's.

use crate::awareness::owners;
use crate::support::*;

fn with_manifest() -> Project {
    let project = Project::new();
    project
        .sh("echo '{}' | tee package.json > package-lock.json; echo \"name = 'shop'\" > name.py");
    project.commit_all("Manifest");
    project.program(
        "npm",
        "echo \"$2\" | tee -a package.json >> package-lock.json",
    );
    project.program("ruff", "sed -i \"s/'/\\\"/g\" name.py");
    project.program(
        "jest",
        "mkdir __snapshots__; echo shot > __snapshots__/cart.snap",
    );
    project
}

#[test]
fn ordinary_commands_raise_no_question_and_leave_the_users_line_alone() {
    let script = "const fs = require('fs')\nfs.writeFileSync('cart.py', fs.readFileSync('cart.py', 'utf8').replace('return 1', 'return 10'))\n";
    for commands in [
        &["npm install pad"][..],
        &["ruff format ."],
        &["jest -u"],
        &["sed -i '/def total/,+3d' cart.py"],
        &["grep -rl total . --include='*.py' | xargs sed -i 's/total/sum_up/g'"],
        &["date > stamp; date >> name.py; chmod +x name.py"],
        &["cp -r docs copy; ln -s cart.py link; git rm -q name.py"],
        &["git checkout HEAD~1 -- docs"],
        &[
            "printf -- '--- a/name.py\\n+++ b/name.py\\n@@ -1 +0,0 @@\\n-name = %s\\n' \"'shop'\" > ../p.patch",
            "git apply ../p.patch",
        ],
        &[&format!("node - <<'E'\n{script}E")],
        &[
            &format!("cat > ../edit.js <<'E'\n{script}E"),
            "node ../edit.js",
        ],
    ] {
        assert_all_is_the_chats(commands);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_python_script_raises_no_question() {
    let script = "import pathlib\nf = pathlib.Path('.') / 'cart.py'\nf.write_text(f.read_text().replace('return 1', 'return 10'))\n";
    assert_all_is_the_chats(&[&format!("python3 - <<'E'\n{script}E")]);
    assert_all_is_the_chats(&[
        &format!("cat > ../edit.py <<'E'\n{script}E"),
        "python3 ../edit.py",
    ]);
}

fn assert_all_is_the_chats(commands: &[&str]) {
    let project = with_manifest();
    for text in ["old\n", "new\n"] {
        project.write("docs/a.md", text);
        project.commit_all("Docs");
    }
    let ann = project.chat("ann");
    project.write("cart.py", format!("{CART}# by hand\n"));
    for command in commands {
        ann.bash(command).passed();
    }
    let output = ann.jkz(&["commit", "-m", "Work"]);
    assert_eq!(output.code, 0, "{commands:?}: {output:?}");
    assert_eq!(project.changes(), " M cart.py", "{commands:?}");
    assert_eq!(
        project.read("cart.py"),
        project.at("HEAD", "cart.py") + "# by hand\n",
        "{commands:?}"
    );
}

#[test]
fn a_line_typed_while_a_command_changes_the_same_file_is_not_that_commands() {
    let project = Project::new();
    let (ann, sed) = (
        project.chat("ann"),
        "sed -i 's/return 1/return 10/' cart.py",
    );
    ann.during(&format!("{sed} && npm test"), || {
        project.sh(&format!("{sed}; sed -i 's/return 2/return 20/' cart.py"));
    });
    assert_eq!(owners(&project, "."), ["ann 2-2~", "ann 6-6?"]);
}

#[test]
fn a_file_that_a_command_has_written_whole_is_not_its_own_when_it_changes_again() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.during("./schema > out.py && npm test", || {
        project.write("out.py", "made\n");
        assert_eq!(owners(&project, "."), ["ann 1-1~"]);
        project.write("out.py", "made\nby hand\n");
    });
    assert_eq!(owners(&project, "."), ["ann 1-1~", "ann 2-2?"]);
}

#[test]
fn an_installer_that_had_to_ask_gets_its_files_and_not_what_was_saved_while_it_waited() {
    let project = with_manifest();
    let (ann, input) = (project.chat("ann"), json!({ "command": "npm install pad" }));
    ann.before("Bash", &input);
    ann.hook("PermissionRequest", json!({}));
    project.sh("npm install pad");
    ann.hook(
        "PostToolUse",
        json!({ "tool_name": "Bash", "tool_input": input, "duration_ms": 60_000 }),
    );
    assert_eq!(owners(&project, "."), ["ann 2-2~", "ann 2-2~"]);
}

#[test]
fn an_edit_that_the_user_changed_in_the_dialog_is_still_the_chats() {
    let project = Project::new();
    let ann = project.chat("ann");
    let input = json!({ "file_path": project.dir.join("cart.py"), "old_string": "return 1", "new_string": "return 10" });
    ann.before("Edit", &input);
    let before = CART.replace("return 2", "return 'by hand'");
    project.write("cart.py", before.replace("return 1", "return 11"));
    ann.tool(
        "Edit",
        input,
        json!({ "originalFile": before, "userModified": true }),
    );
    assert_eq!(owners(&project, "."), ["ann 2-2"]);
}

#[test]
fn a_file_that_is_owned_whole_is_not_committed_or_discarded_for_one_of_its_writers() {
    let project = Project::new();
    project.write("data.bin", "\0one\n");
    project.commit_all("Data");
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.bash("echo ann >> data.bin").passed();
    bob.bash("echo bob >> data.bin").passed();
    assert_eq!(project.owner_names("data.bin"), ["ann", "bob"]);
    assert_has(
        &bob.jkz(&["commit", "-m", "Bob"]).exits(1),
        &["data.bin", "--with ann"],
    );
    assert_has(
        &bob.jkz(&["discard"]).exits(1),
        &["others have changed it too"],
    );
    bob.jkz(&["commit", "-m", "Both", "--with", "ann"]).ok();
    assert_eq!(
        (project.changes(), owners(&project, ".")),
        (String::new(), vec![])
    );
}

#[test]
fn utf16_text_has_lines_like_any_other() {
    let utf16 = |text: &str| -> Vec<u8> {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    };
    let project = Project::new();
    project.write("cart.ps1", utf16(CART));
    project.commit_all("Wide");
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    let mut text = CART.to_owned();
    for (chat, old, new) in [
        (&ann, "return 1", "return 10"),
        (&bob, "return 2", "return 20"),
    ] {
        let input = json!({ "file_path": project.dir.join("cart.ps1"), "old_string": old, "new_string": new });
        chat.before("Edit", &input).passed();
        let response = json!({ "originalFile": format!("\u{feff}{text}") });
        text = text.replace(old, new);
        project.write("cart.ps1", utf16(&text));
        chat.tool("Edit", input, response);
    }
    assert_eq!(owners(&project, "."), ["ann 2-2", "bob 6-6"]);
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    bob.jkz(&["discard"]).ok();
    assert_eq!(
        std::fs::read(project.dir.join("cart.ps1")).unwrap(),
        utf16(&CART.replace("return 1", "return 10"))
    );
    assert_eq!(project.changes(), "");
}

#[test]
fn a_patch_keeps_its_lines_though_its_file_is_seen_while_git_rewrites_it() {
    for (rest, hunk) in [
        ("", "@@ -1 +0,0 @@\n-shop\n"),
        ("store\n", "@@ -1 +1 @@\n-shop\n+store\n"),
    ] {
        let project = Project::new();
        let ann = project.chat("ann");
        project.write(
            "../p.patch",
            format!("--- a/README.md\n+++ b/README.md\n{hunk}"),
        );
        ann.during("git apply ../p.patch", || {
            project.sh("rm README.md");
            project.jkz(&["who", "README.md"]).ok();
            project.write("README.md", rest);
        });
        ann.jkz(&["commit", "-m", "Patch"]).ok();
        assert_eq!(project.changes(), "");
    }
}
