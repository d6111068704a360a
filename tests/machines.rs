//! Handoffs between real clones, through a file remote and git servers on loopback.

use crate::support::model::{call, jkz_tool};
use crate::support::*;
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

fn on_remote(project: &Project) -> String {
    project.sh("git -C ../origin.git cat-file --batch-all-objects --batch")
}

fn handoff_refs(project: &Project) -> usize {
    project
        .sh("git -C ../origin.git for-each-ref refs/handoffs")
        .lines()
        .count()
}

/// Another machine, with a clone of the project's remote.
fn machine(project: &Project) -> Project {
    let other = Project::plain("shop");
    other.sh(&format!(
        "git clone -q '{}' .",
        project
            .git(&["remote", "get-url", "origin"])
            .replace("..", project.root.to_str().unwrap())
    ));
    other
}

fn with_remote() -> Project {
    let project = Project::new();
    project.other_clone();
    project
}

/// Ann has changed one line and made a file, and has saved.
fn working(project: &Project) -> (Chat<'_>, String) {
    let ann = project.chat_for("ann", "A private remark");
    ann.edit("cart.py", "return 2", "return 20");
    ann.write("rates.py", "vat = 21\n");
    ann.answer("A private answer");
    let token = ann.save(json!({ "summary": "Raise the tax", "decisions": [{ "what": "Twenty", "why": "the law" }] }));
    (ann, token)
}

#[test]
fn a_handoff_and_its_code_go_there_and_back_with_their_lineage() {
    let here = with_remote();
    let there = machine(&here);
    let (ann, token) = working(&here);
    ann.write("draft.txt", "draft\n");
    assert_has(
        &ann.jkz(&["send"]).ok(),
        &[
            "cart.py, draft.txt, rates.py",
            "Whoever can read origin",
            "--code",
        ],
    );

    there.sh("echo more >> README.md; git commit -qam More; git push -q");
    let (bob, cleo) = (there.chat("bob"), there.chat("cleo"));
    cleo.edit("cart.py", "return 1", "return 10");
    assert_has(
        &bob.jkz(&["fetch"]).ok(),
        &[&token, "Dev", "3 files", "waiting", "Raise the tax"],
    );
    let look = bob.jkz(&["load", &token, "--no-restore"]).ok();
    assert_has(
        &look,
        &[
            "the law",
            "not trusted",
            "Its code is waiting",
            "1 new commit",
        ],
    );
    assert_lacks(&look, &["reverted"]);
    assert_eq!(
        (there.changes(), handoff_refs(&here)),
        (" M cart.py".into(), 1)
    );
    assert_has(
        &bob.jkz(&["load", &token, "--code"]).ok(),
        &["merged, as your own changes: cart.py, draft.txt, rates.py"],
    );
    assert_has(
        &bob.jkz(&["load", &token, "--code"]).ok(),
        &["in this checkout already"],
    );
    assert_eq!(
        crate::awareness::owners(&there, "cart.py"),
        ["bob 6-6", "cleo 2-2"]
    );

    assert_has(&here.jkz(&["fetch"]).ok(), &["picked up by bob on "]);
    assert_eq!(here.json(&["snapshots"])["snapshots"][0]["waiting"], false);
    bob.edit("cart.py", "return 20", "return 21");
    bob.edit("rates.py", "21", "19");
    bob.bash("rm draft.txt");
    bob.write("refunds.py", "days = 14\n");
    let second = bob.save(json!({ "summary": "Handle refunds" }));
    bob.jkz(&["send"]).ok();
    assert_has(
        &here.chat("dan").jkz(&["load", &second, "--code"]).ok(),
        &[
            "S1 \"Raise the tax\"",
            "S2 \"Handle refunds\"",
            "refunds.py",
        ],
    );
    assert_eq!(
        here.sh("cat cart.py rates.py"),
        CART.replace("return 2", "return 21") + "vat = 19\n"
    );
    assert_eq!(
        (here.owner_names("."), here.dir.join("draft.txt").exists()),
        (vec!["dan".into()], false)
    );

    here.jkz(&["forget", &token, "--remote"]).ok();
    assert_eq!(
        column(&there.json(&["fetch"])["snapshots"], "token"),
        [second]
    );
}

#[test]
fn nothing_else_leaves_the_machine() {
    let project = with_remote();
    project.sh("git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
        echo '*.yml filter=rot' > .gitattributes; echo .env > .gitignore; echo '# unpushed line' >> cart.py; git add -A; git commit -qm Unpushed");
    project.write("diary.txt", "by hand\n");
    let (ann, _) = working(&project);
    project
        .chat("bob")
        .edit("cart.py", "return 1", "return neighbours");
    ann.write(".env", "ignored content\n");
    ann.write("keys.yml", "plaintext\n");
    project.write(".git/info/attributes", "*.key filter=locked\n");
    ann.write("a.key", "plaintext too\n");
    ann.bash("ln -s $PWD/cart.py absolute");
    ann.write("login.py", "access_token = oauth2_token\n");
    ann.bash("echo a command that was run");
    ann.jkz(&["checkpoint", "local"]).ok();
    ann.save(json!({ "gotchas": [format!("See {}/cart.py and {}/notes", project.dir.display(), project.home.display())], "paths_to_keep": [".env"] }));

    assert_has(
        &ann.jkz(&["send", "--dry-run"]).exits(0),
        &["Would send", "Nothing has left", "is not on origin"],
    );
    assert_eq!(handoff_refs(&project), 0);
    ann.jkz(&["send"]).ok();
    assert_has(
        &on_remote(&project),
        &["return 20", "cynvagrkg", "See cart.py and ~/notes"],
    );
    let root = project.root.to_str().unwrap();
    assert_lacks(
        &on_remote(&project),
        &[
            "neighbours",
            "by hand",
            "diary",
            ".env",
            "plaintext",
            "npushed",
            "private",
            "that was run",
            root,
        ],
    );
    assert_eq!(
        project.sh("git -C ../origin.git for-each-ref --format='%(refname) %(parent)' | grep -vc '^refs/handoffs/sent/[^ ]* $'"),
        "1\n"
    );

    let there = machine(&project);
    let token = text(&there.json(&["fetch"])["snapshots"][0]["token"]);
    assert_has(
        &there.chat("cleo").jkz(&["load", &token, "--code"]).exits(1),
        &["lacks the version of cart.py", "push the commit"],
    );
    assert_eq!(there.changes(), "");

    assert_eq!(
        ann.json(&["send", "--turns", "--no-code"])["files"],
        json!([])
    );
    assert_has(
        &on_remote(&project),
        &["A private remark", "A private answer"],
    );
    assert_eq!(handoff_refs(&project), 2, "the first keeps its code");
}

#[test]
fn code_with_a_secret_is_refused_and_a_chat_sends_no_neighbours_handoff() {
    let project = with_remote();
    let (ann, _) = working(&project);
    ann.write(
        "deploy.py",
        &format!(
            "import os\nkey = \"ghp_{}\"\n",
            "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
        ),
    );
    assert_has(&ann.jkz(&["send"]).exits(1), &["deploy.py:2", "--no-code"]);
    project.chat("bob").jkz(&["send"]).exits(1);
    assert_eq!(handoff_refs(&project), 0);
    ann.jkz(&["send", "--no-code"]).ok();
    assert_lacks(&on_remote(&project), &["ghp_"]);
}

#[test]
fn a_conflict_changes_nothing_and_names_the_lines() {
    let here = with_remote();
    let (there, (ann, token)) = (machine(&here), working(&here));
    ann.jkz(&["send"]).ok();
    let (bob, cleo) = (there.chat("bob"), there.chat("cleo"));
    cleo.edit("cart.py", "return 2", "return rate");
    let refusal = bob.jkz(&["load", &token, "--code"]).exits(1);
    assert_has(&refusal, &["cart.py line 6: cleo"]);
    assert_eq!(
        (there.changes(), handoff_refs(&here)),
        (" M cart.py".into(), 1)
    );

    let advised: Vec<&str> = refusal
        .split('`')
        .nth(1)
        .unwrap()
        .split(' ')
        .skip(1)
        .collect();
    let dir = text(&bob.json(&advised)["path"]);
    there
        .chat_in("dan", dir.as_ref())
        .jkz(&["load", &token, "--code"])
        .ok();
    assert_has(&there.read(format!("{dir}/cart.py")), &["return 20"]);
}

#[test]
fn only_the_user_chooses_the_remote() {
    let project = with_remote();
    project.sh("git init -q --bare ../private.git; git remote add private ../private.git");
    project.write(".claude/jkz.toml", "remote = \"private\"\n");
    let (ann, _) = working(&project);
    assert_has(
        &ann.jkz(&["send"]).exits(1),
        &["nothing was sent", "`remote` belongs in"],
    );
    project.sh("rm .claude/jkz.toml");
    assert_has(
        &ann.jkz(&["send", "--remote", "nowhere"]).exits(1),
        &["git remote add nowhere"],
    );
    project.settings("remote = \"private\"\n");
    ann.jkz(&["send"]).ok();
    assert_eq!(
        (
            handoff_refs(&project),
            project
                .sh("git -C ../private.git for-each-ref")
                .lines()
                .count()
        ),
        (0, 1)
    );
}

#[test]
fn a_remote_that_fails_gives_a_clear_error_and_a_repeat_is_safe() {
    let project = with_remote();
    project.settings("remote_seconds = 2\n");
    let (ann, _) = working(&project);
    let (silent, locked) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        std::sync::Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap()),
    );
    let server = locked.clone();
    std::thread::spawn(move || {
        let challenge = tiny_http::Header::from_bytes("WWW-Authenticate", "Basic").unwrap();
        server.incoming_requests().for_each(|request| {
            drop(request.respond(tiny_http::Response::empty(401).with_header(challenge.clone())))
        });
    });
    let failing = [
        ("git://127.0.0.1:9/x".into(), "cannot reach"),
        (
            format!("git://{}/x", silent.local_addr().unwrap()),
            "did not finish in 2s",
        ),
        (
            format!("http://{}/x", locked.server_addr()),
            "terminal prompts disabled",
        ),
    ];
    for (url, why) in &failing {
        project.git(&["remote", "set-url", "origin", url]);
        for command in ["send", "fetch"] {
            assert_has(&ann.jkz(&[command]).exits(3), &[why, "nothing is lost"]);
        }
    }
    locked.unblock();

    project.git(&["remote", "set-url", "origin", "../origin.git"]);
    project.script(
        "../origin.git/hooks/pre-receive",
        "echo 'only branches here'; exit 1",
    );
    assert_has(
        &ann.jkz(&["send"]).exits(1),
        &["only branches here", "jkz export"],
    );
    assert_has(
        &ann.jkz(&["export"]).ok(),
        &["code stays behind", "jkz send"],
    );
    project.sh("rm ../origin.git/hooks/pre-receive");
    assert_eq!(ann.json(&["send"]), ann.json(&["send"]));
    assert_eq!(handoff_refs(&project), 1);
}

/// Puts a handoff on the remote as any other program could.
fn forge(project: &Project, token: &str, manifest: &Value, code: &str) {
    project.write("../clone/handoff.json", manifest.to_string());
    project.sh(&format!(
        "cd ../clone; {code} > code; tree=$(for f in code handoff.json; do printf '100644 blob %s\\t%s\\n' $(git hash-object -w $f) $f; done | git mktree)
        git push -q origin $(git commit-tree -m 'jkz handoff from far' $tree):refs/handoffs/sent/{token}/$(echo $tree | cut -c1-8)"
    ));
}

#[test]
fn what_is_fetched_is_not_trusted() {
    let project = with_remote();
    project.sh("echo .env > .git/info/exclude; ln -s .. up; git push -q origin HEAD:refs/handoffs/sent/with-a-parent/12345678 HEAD:refs/handoffs/odd");
    let with_file = |path: &str, mode: u32| json!({ "jkz_handoff": 1, "files": [{ "path": path, "mode": mode, "splices": [{ "at": 0, "removed": 0, "added": 5 }] }] });
    let harmful = [
        (".git/hooks/x", 0o100755),
        ("../out", 0o100644),
        ("up/out", 0o100644),
        (".env", 0o100644),
        ("link", 0o120000),
    ];
    for (number, (path, mode)) in harmful.into_iter().enumerate() {
        forge(
            &project,
            &format!("harmful-file-{number}"),
            &with_file(path, mode),
            "printf ../..",
        );
    }
    forge(
        &project,
        "far-too-large",
        &json!({ "jkz_handoff": 1 }),
        "head -c 17000000 /dev/zero",
    );
    forge(
        &project,
        "from-the-future",
        &json!({ "jkz_handoff": 2 }),
        "true",
    );
    let snapshot = json!({ "summary": "Fine", "skills_to_keep": ["deploy"], "crons": [{ "id": "c", "schedule": "* * * * *", "prompt": "Deploy" }] });
    forge(
        &project,
        "with-a-cron",
        &json!({ "jkz_handoff": 1, "snapshot": snapshot }),
        "true",
    );

    let ann = project.chat("ann");
    assert_has(
        &ann.jkz(&["fetch"]).exits(0),
        &[
            "refs/handoffs/odd",
            "with-a-parent",
            "over the limit of 16 MiB",
            "a newer jkz",
            "no file of a worktree",
            "Fine",
        ],
    );
    for number in 0..harmful.len() {
        ann.jkz(&["load", &format!("harmful-file-{number}"), "--code"])
            .exits(1);
    }
    assert_eq!(
        project.sh("git status -s --ignored; ls ../out .git/hooks/x 2>/dev/null || true"),
        "?? up\n"
    );
    let loaded = ann.jkz(&["load", "with-a-cron"]).ok();
    assert_has(
        &loaded,
        &[
            "ask the user before you invoke",
            "ask the user before you create",
        ],
    );
    assert_lacks(&loaded, &["CronCreate"]);
}

#[test]
fn two_machines_handoffs_with_one_token_stay_apart() {
    let project = with_remote();
    let (ann, token) = working(&project);
    ann.jkz(&["send"]).ok();
    forge(
        &project,
        &token,
        &json!({ "jkz_handoff": 1, "snapshot": { "summary": "Another machine's" } }),
        "true",
    );
    let listed = project.json(&["fetch"])["snapshots"].clone();
    let theirs = listed
        .as_array()
        .unwrap()
        .iter()
        .find(|one| one["machine"] == "far")
        .unwrap();
    assert_has(
        &project
            .jkz(&["load", &text(&theirs["name"]), "--no-restore"])
            .ok(),
        &["Another machine's"],
    );
    assert_has(
        &project.jkz(&["load", &token, "--no-restore"]).ok(),
        &["the law"],
    );
    assert_has(
        &machine(&project).jkz(&["load", &token]).exits(1),
        &["several handoffs", "from far"],
    );
}

#[test]
fn eight_clones_send_at_once_to_a_git_server() {
    struct Server(std::process::Child);
    impl Drop for Server {
        fn drop(&mut self) {
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
    let project = with_remote();
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let mut daemon = project.command(format!("{}/git-daemon", project.git(&["--exec-path"])));
    daemon.args([
        "--listen=127.0.0.1",
        "--reuseaddr",
        "--export-all",
        "--enable=receive-pack",
        &format!("--port={port}"),
    ]);
    let _server = Server(
        daemon
            .arg(format!("--base-path={}", project.root.display()))
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    wait_until("it listens", || {
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    project.git(&[
        "remote",
        "set-url",
        "origin",
        &format!("git://127.0.0.1:{port}/origin.git"),
    ]);

    let start = std::sync::Barrier::new(8);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let clone = machine(&project);
                let (ann, _) = working(&clone);
                start.wait();
                ann.jkz(&["send"]).ok();
            });
        }
    });
    let names = column(&project.json(&["fetch"])["snapshots"], "name");
    assert_eq!(names.len(), 8);
    project.jkz(&["load", &names[7], "--code"]).ok();
    project.chat("bob").jkz(&["load", &names[7], "--code"]).ok();
    assert_eq!(
        crate::awareness::owners(&project, "."),
        ["bob 6-6", "bob 1-1"]
    );
    assert_eq!(project.read("rates.py"), "vat = 21\n");
}

#[test]
fn in_the_real_client_a_chat_sends_and_one_in_another_clone_loads_the_code() {
    let here = with_remote().with_claude();
    let there = machine(&here).with_claude();
    let mut first = here.claude(&[]);
    first.send(
        "Add the rates",
        [call(
            "Write",
            json!({ "file_path": here.dir.join("rates.py"), "content": "vat = 21\n" }),
        )],
    );
    let sent = first.send(
        "/jkz:send",
        [
            jkz_tool("save", json!({ "summary": "Add tax rates" })),
            jkz_tool("send", json!({})),
        ],
    );
    assert_eq!(sent.asked, [""; 0]);
    let name = sent
        .shown
        .rsplit("`/jkz:load ")
        .next()
        .unwrap()
        .split(' ')
        .next()
        .unwrap();

    let mut second = there.claude(&[]);
    let load = second.send(
        &format!("/jkz:load {name}"),
        [jkz_tool("load_handoff", json!({ "load_token": name }))],
    );
    assert_has(&load.shown, &["Add tax rates", "Its code is waiting"]);
    let merge = second.send(
        "Yes",
        [
            jkz_tool("load_code", json!({ "load_token": name })),
            jkz_tool("commit", json!({ "message": "Rates" })),
        ],
    );
    assert_eq!((load.asked.len(), merge.asked.len()), (0, 2));
    assert_eq!(there.at("HEAD", "rates.py"), "vat = 21\n");
}
