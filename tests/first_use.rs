//! What a newcomer meets first: the demo, a jkz that a package runner has fetched, and the repository as a marketplace.

use crate::support::*;

#[test]
fn the_demo_needs_no_host_and_leaves_nothing_behind() {
    let project = Project::plain("anywhere");
    assert_has(
        &project.jkz(&["demo"]).ok(),
        &[
            "are scripted",
            "1 other live chat",
            "also has uncommitted changes",
            "jkz stopped `git stash`",
            "safe to close",
            "(killed)",
            "Now yours",
            "Keep money in cents",
            "CronCreate",
        ],
    );
    assert_eq!(
        project.sh("find . ../tmp ../home -mindepth 1 ! -name .gitconfig"),
        ""
    );
    assert_eq!(project.coordinators(), [0; 0]);
    assert_has(&project.jkz(&["chat"]).exits(3), &["jkz demo"]);
}

#[test]
fn an_interrupted_demo_leaves_nothing_behind() {
    let project = Project::plain("anywhere");
    let mut demo = project
        .command(&project.binary)
        .arg("demo")
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the demo has begun", || {
        !project.sh("ls ../tmp").is_empty() || demo.try_wait().unwrap().is_some()
    });
    if demo.try_wait().unwrap().is_none() {
        signal(demo.id(), libc::SIGINT);
    }
    demo.wait().unwrap();
    assert_eq!(project.sh("ls ../tmp"), "");
}

#[test]
fn hooks_outlive_the_cache_that_jkz_was_installed_from() {
    let mut project = Project::new().with_claude();
    let cached = project.home.join(".npm/_npx/1a2b/node_modules/jkz/bin");
    project.sh(&format!(
        "mkdir -p '{0}'; cp '{1}' '{0}'",
        cached.display(),
        project.binary.display()
    ));
    let built = std::mem::replace(&mut project.binary, cached.join("jkz"));
    assert!(!project.diagnosis("plugin").0 && !project.home.join(".local/share/jkz/bin").exists());
    assert_has(
        &project.jkz(&["install"]).ok(),
        &[".local/share/jkz/bin/jkz"],
    );
    assert!(project.diagnosis("plugin").0);
    project.sh("rm -r ../home/.npm");
    project.binary = built;
    let mut chat = claude::Claude::open(project.command("claude"));
    chat.send("Hello", []);
    assert_eq!(project.live_names().len(), 1);
}

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[test]
fn the_repositorys_plugin_is_the_one_that_jkz_writes() {
    let project = Project::new().with_claude();
    project.jkz(&["install"]).ok();
    let written = project.home.join(".local/share/jkz/marketplace/plugin");
    project.sh(&format!(
        "diff -r '{}/commands' '{REPOSITORY}/plugin/commands'",
        written.display()
    ));
    let matchers = |plugin: &std::path::Path| {
        let file: Value =
            serde_json::from_str(&project.read(plugin.join("hooks/hooks.json"))).unwrap();
        file["hooks"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(event, list)| (event.clone(), list[0]["matcher"].clone()))
            .collect::<Vec<_>>()
    };
    assert_has(
        &project.read(format!("{REPOSITORY}/plugin/.claude-plugin/plugin.json")),
        &[env!("CARGO_PKG_VERSION")],
    );
    assert_eq!(
        matchers(&written),
        matchers(format!("{REPOSITORY}/plugin").as_ref())
    );
}

#[test]
fn the_repository_is_a_marketplace_and_no_hook_runs_twice() {
    let project = Project::new().with_claude();
    project.sh(&format!(
        "mkdir ../clone; cp -r '{REPOSITORY}/.claude-plugin' '{REPOSITORY}/plugin' ../clone
        claude plugin marketplace add \"$PWD/../clone\"; claude plugin install jkz@jkz"
    ));
    let hello = ["-p", "--verbose", "--output-format", "stream-json", "Hello"];
    let [first, second] =
        [(); 2].map(|()| Output::of(project.command("claude").args(hello), b"").stdout);
    assert_has(&first, &["its program is not on the PATH", "cargo install"]);
    assert_lacks(&second, &["not on the PATH", r#""status":"failed""#]);
    assert!(!project.diagnosis("plugin").0);
    let work = || {
        let mut chat = claude::Claude::open(project.command("claude"));
        let turn = chat.send(
            "Work",
            [model::call("Bash", json!({ "command": "echo worked" }))],
        );
        assert_has(&turn.shown, &["worked"]);
        project.json(&["show", &chat.session])["commands"]
            .as_array()
            .map(Vec::len)
    };
    assert_eq!(work(), None);

    std::os::unix::fs::symlink(&project.binary, project.root.join("bin/jkz")).unwrap();
    assert_eq!(work(), Some(1));
    assert!(project.diagnosis("plugin").0);
    assert_has(&project.jkz(&["install"]).ok(), &["in place of jkz@jkz"]);
    project.sh("rm ../bin/jkz");
    assert_eq!(work(), Some(1));
    project.sh("claude plugin install jkz@jkz");
    assert_eq!(work(), Some(1));
    project.jkz(&["uninstall"]).ok();
    assert_lacks(&project.sh("claude plugin list"), &["jkz@"]);
}
