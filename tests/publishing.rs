//! The gate, and the side doors by which something could leave the machine.

use crate::commits::two_chats;
use crate::support::*;

fn with_remote() -> Project {
    let project = Project::new().with_gh();
    project.write(".gitignore", ".env\n");
    project.commit_all("Ignore");
    project.other_clone();
    project
}

fn key() -> String {
    format!("ghp_{}", "a1B2c3D4e5F6".repeat(3))
}

fn on_remote(project: &Project) -> String {
    project.sh("cd ../origin.git; git cat-file --batch-all-objects --batch; git for-each-ref")
}

/// The files under the project and the home that hold `text`.
fn holding(project: &Project, text: &str) -> String {
    project.sh(&format!("grep -rla {text} . ~ || true"))
}

#[test]
fn a_secret_is_stopped_in_code_and_in_text_and_so_is_a_local_path() {
    let project = with_remote();
    project.write(
        ".env",
        "PORT=3000\nSESSION_SECRET=plumtree-pie\nURL=postgres://app:plumtree47@db/shop\n",
    );
    let (_ann, bob) = two_chats(&project);
    let wide: String = format!("key = {}\n", key())
        .chars()
        .flat_map(|c| [c, '\0'])
        .collect();
    for (path, content) in [
        (".dev.vars", format!("TOKEN={}\n", key())),
        ("notes.txt", wide),
        ("tests/test_x.py", "x = 'plumtree-pie'\n".into()),
        ("db.py", "connect('app', 'plumtree47')\n".into()),
        ("env.bak", project.read(".env")),
        ("run.sh", format!("cd {}/src\n", project.dir.display())),
    ] {
        bob.write(path, &content);
        assert_has(
            &bob.jkz(&["pr", "-m", "Tax"]).exits(1),
            &["nothing was sent", path],
        );
        bob.bash(&format!("rm {path}"));
    }
    for option in ["-m", "--title", "--body", "--branch"] {
        assert_has(
            &bob.jkz(&["pr", option, &key()]).exits(1),
            &["holds a secret"],
        );
    }
    assert_has(&bob.jkz(&["pr", "-m", "Tax"]).ok(), &["made anew"]);
    assert_eq!(
        project.git(&["log", "--format=%s", "origin/main..origin/tax"]),
        "Tax"
    );
    assert_lacks(
        &on_remote(&project),
        &["ghp_", "plumtree", "PORT", "run.sh"],
    );
}

#[test]
fn a_made_up_key_in_a_test_leaves_the_chat_a_way_and_only_the_user_overrules() {
    let project = with_remote();
    let (ann, bob) = two_chats(&project);
    bob.write(
        "tests/test_login.py",
        &format!("password = 'hunter22'\nkey = '{}'\n", key()),
    );
    bob.jkz(&["commit", "-m", "Test the login"]).ok();
    assert_has(
        &bob.jkz(&["pr"]).exits(1),
        &[
            "tests/test_login.py:2",
            "EXAMPLE",
            "`jkz pr --session bob --allow-secrets`",
        ],
    );
    for command in [
        &["pr", "--allow-secrets"][..],
        &["--session", "ann", "pr", "--allow-secrets"],
    ] {
        assert_has(&bob.jkz(command).exits(1), &["only the user"]);
    }
    bob.edit("tests/test_login.py", &key()[..11], "ghp_EXAMPLE");
    bob.jkz(&["pr", "-m", "Mark the key"]).ok();
    assert_has(
        &on_remote(&project),
        &["ghp_EXAMPLE", "hunter22", "Test the login"],
    );
    assert_lacks(&on_remote(&project), &[&key()]);

    ann.write("key.txt", &key());
    ann.jkz(&["pr", "-m", "Key"]).exits(1);
    project
        .jkz(&["pr", "--session", "ann", "--allow-secrets"])
        .ok();
    ann.write("again.txt", &key());
    ann.jkz(&["pr", "-m", "What the remote has is no secret"])
        .ok();
}

#[test]
fn nothing_is_sent_after_a_bad_setting_or_against_the_pre_push_hook() {
    let project = with_remote();
    let (_ann, bob) = two_chats(&project);
    bob.save(json!({ "summary": "Tax" }));
    project.settings("remote = private\n");
    for command in ["send", "pr"] {
        assert_has(&bob.jkz(&[command]).exits(1), &["config.toml:1"]);
    }
    project.settings("");
    project.script(
        ".git/hooks/pre-push",
        "grep -q 'return 10' cart.py && echo sees a neighbour; echo never to this remote; exit 1",
    );
    let refusal = bob.jkz(&["send"]).exits(1);
    assert_has(&refusal, &["pre-push hook", "never to this remote"]);
    assert_lacks(
        &format!("{refusal}{}", on_remote(&project)),
        &["sees a neighbour", "return 20"],
    );
    project.script(".git/hooks/pre-push", "true");
    bob.jkz(&["send"]).ok();
}

#[test]
fn a_mirror_push_sends_nothing_of_jkzs_and_git_collects_none_of_it() {
    let project = with_remote();
    project.sh("git init -q --bare ../mirror.git");
    let (_ann, bob) = two_chats(&project);
    bob.save(json!({ "summary": "Tax" }));
    project.write("salaries.txt", "90000\n");
    for command in [
        &["send"][..],
        &["fetch"],
        &["checkpoint", "before"],
        &["park"],
    ] {
        bob.jkz(command).ok();
    }
    project.sh("git push -q --mirror ../mirror.git; rm salaries.txt; git reflog expire --expire=now --all; git gc -q --prune=now; git fsck");
    assert_lacks(
        &project.sh("git -C ../mirror.git cat-file --batch-all-objects --batch"),
        &["90000", "return 20"],
    );
    project.jkz(&["restore", "before", "--code"]).ok();
    assert_eq!(project.read("salaries.txt"), "90000\n");
}

#[test]
fn npm_packs_no_text_of_a_save() {
    for own_rules in [None, Some("settings.local.json\n")] {
        let project = Project::new().with_node();
        project.write("package.json", r#"{ "name": "shop", "version": "1.0.0" }"#);
        own_rules.inspect(|rules| project.write(".claude/.gitignore", rules));
        project.commit_all("Package");
        project
            .chat("ann")
            .save(json!({ "summary": "Hide the outage" }));
        assert_eq!(
            (
                project.dir.join(".claude/context.md").exists(),
                project.changes()
            ),
            (own_rules.is_none(), String::new())
        );
        let packed = project
            .sh("npm pack --offline --silent --pack-destination ..; tar xzOf ../shop-1.0.0.tgz");
        assert_has(&packed, &["def total"]);
        assert_lacks(&packed, &["outage"]);
    }
}

#[test]
fn a_locked_clone_leaves_no_plain_text_in_views_in_the_record_or_in_git() {
    for is_running in [true, false] {
        let project = Project::new();
        project.sh("for way in clean smudge; do git config filter.crypt.$way 'tr a-z n-za-m'; done; git config filter.crypt.required true");
        project.write(".gitattributes", "s.yml filter=crypt\n");
        project.write("s.yml", "db: plumtree\nmode: a\n");
        project.commit_all("Encrypt");
        project.script(
            ".git/hooks/pre-commit",
            "echo 'by: hook' >> s.yml; git add s.yml",
        );
        let ann = project.chat("ann");
        ann.edit("s.yml", "mode: a", "mode: b");
        for command in [
            &["git", "status"][..],
            &["checkpoint"],
            &["check", "--", "true"],
            &["commit", "-m", "Mode"],
        ] {
            ann.jkz(command).ok();
        }
        ann.edit("s.yml", "mode: b", "mode: c");
        ann.jkz(&["discard"]).ok();
        if !is_running {
            project.stop_coordinator();
        }
        project.sh("git config --remove-section filter.crypt; rm s.yml; git checkout -q s.yml");
        project.jkz(&["list"]).ok();
        wait_until("no file holds the text", || {
            holding(&project, "plumtree").is_empty()
        });
        assert_lacks(
            &project.sh("git cat-file --batch-all-objects --batch"),
            &["plumtree"],
        );
        assert_eq!(ann.jkz(&["git", "status", "-s"]).ok(), "");
    }
}

#[test]
fn a_forgotten_chats_words_are_in_no_file_and_its_checkpoints_keep_theirs() {
    let project = Project::new();
    let (mut ann, bob) = (
        project.chat_for("ann", "Use plumtree47 and fix the total"),
        project.chat("bob"),
    );
    ann.edit("cart.py", "return 1", "return 10");
    bob.edit("cart.py", "return 2", "return 20");
    ann.bash("echo plumtree47");
    ann.write("a.txt", "a\n");
    ann.bash("git stash -u -- a.txt; git stash pop");
    ann.answer("I used plumtree47");
    let id = text(&ann.json(&["checkpoint"])["id"]);
    ann.jkz(&["commit", "-m", "Ten"]).ok();
    let token = ann.save(json!({ "next_steps": ["Test it"] }));
    ann.close();
    let cleo = project.chat_for("cleo", "Go on");
    cleo.jkz(&["load", &token]).ok();
    cleo.save(json!({ "summary": "Carried on" }));
    let own = cleo.save(json!({ "summary": "It is plumtree47" }));
    cleo.jkz(&["checkpoint", "later"]).ok();
    project.jkz(&["forget", &own]).ok();
    cleo.jkz(&["checkpoint", "last"]).ok();
    project.jkz(&["forget", "ann"]).ok();
    cleo.save(json!({ "summary": "Again" }));
    assert_eq!(holding(&project, "plumtree47"), "");
    project.kill_coordinator();
    assert_lacks(&project.jkz(&["checkpoints"]).ok(), &["plumtree47"]);
    assert_eq!(
        project.at(&format!("refs/jkz+checkpoints+{id}"), "work/a.txt"),
        "a\n"
    );
}

#[test]
fn git_gets_the_hosts_agent_proxy_and_token_though_its_server_lacks_them() {
    let project = with_remote();
    project.script(
        ".git/hooks/pre-push",
        "echo \"$SSH_AUTH_SOCK $https_proxy $GH_TOKEN [$OPENAI_API_KEY]\" > ~/seen",
    );
    let (_ann, bob) = two_chats(&project);
    for host in ["codex", "gemini"] {
        let mut command = project.command("sh");
        let line = format!(
            "env -u SSH_AUTH_SOCK -u https_proxy -u GH_TOKEN -u OPENAI_API_KEY {} \"$0\" --host {host}; true",
            project.binary.display()
        );
        command.args(["-c", &line]).envs(
            ["SSH_AUTH_SOCK", "https_proxy", "GH_TOKEN", "OPENAI_API_KEY"].map(|name| (name, host)),
        );
        bob.write(host, "x\n");
        Mcp::start(command)
            .call(
                "pr",
                json!({ "message": "Tax", "_jkz_session": bob.session }),
            )
            .unwrap();
        assert_eq!(
            project.read("../home/seen"),
            format!("{host} {host} {host} []\n")
        );
    }
}

#[test]
fn no_unpushed_branch_of_the_users_or_a_neighbours_goes_along() {
    let project = with_remote();
    project.sh("git switch -qc fix; echo 90000 > salaries.txt; git add .; git commit -qm Private; git switch -q main");
    let (ann, bob) = two_chats(&project);
    ann.jkz(&["commit", "-m", "Ten", "--branch", "ten"]).ok();
    assert_has(
        &bob.jkz(&["pr", "-m", "Tax", "--branch", "fix"]).exits(1),
        &["1 unpushed commit by others"],
    );
    assert_has(
        &bob.jkz(&["pr", "-m", "Tax", "--base", "ten"]).exits(1),
        &["has not pushed"],
    );
    bob.jkz(&["pr", "-m", "Tax", "--base", "main"]).ok();
    assert_lacks(&on_remote(&project), &["90000", "return 10"]);

    bob.write("key.txt", &key());
    bob.jkz(&["git", "add", "key.txt"]).ok();
    bob.jkz(&["git", "commit", "--amend", "--no-edit"]).ok();
    assert_has(&bob.jkz(&["pr"]).exits(1), &["key.txt:1"]);
    bob.bash("rm key.txt");
    bob.write("more.txt", "more\n");
    assert_has(
        &bob.jkz(&["pr", "-m", "More"]).exits(1),
        &["--force-with-lease"],
    );
    bob.jkz(&["git", "push", "--force-with-lease"]).ok();
    assert_lacks(&on_remote(&project), &["ghp_"]);
}

#[test]
fn the_notes_stay_out_of_an_image_that_copies_the_whole_folder() {
    let project = Project::new();
    project.write("Dockerfile", "FROM scratch\nCOPY --chown=1 . /app\n");
    let ann = project.chat("ann");
    let notes = project.dir.join(".claude/context.md");
    assert_has(&ann.jkz(&["save", "one"]).stderr, &[".dockerignore"]);
    assert!(!notes.exists());
    project.write(".dockerignore", ".git\n.claude/\n");
    ann.jkz(&["save", "two"]).ok();
    assert!(notes.exists());
}
