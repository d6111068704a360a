//! What a newcomer meets first: the demo, and a jkz that a package runner has fetched.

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
    assert_eq!(project.sh("find . ../tmp ../home -mindepth 1 ! -name .gitconfig"), "");
    assert_eq!(project.coordinators(), [0; 0]);
    assert_has(&project.jkz(&["chat"]).exits(3), &["jkz demo"]);
}

#[test]
fn hooks_outlive_the_cache_that_jkz_was_installed_from() {
    let mut project = Project::new().with_claude();
    let cached = project.home.join(".npm/_npx/1a2b/node_modules/jkz/bin");
    project.sh(&format!("mkdir -p '{0}'; cp '{1}' '{0}'", cached.display(), project.binary.display()));
    let built = std::mem::replace(&mut project.binary, cached.join("jkz"));
    project.jkz(&["install"]).ok();
    assert!(project.diagnosis("plugin").0);
    project.sh("rm -r ../home/.npm");
    project.binary = built;
    let mut chat = claude::Claude::open(project.command("claude"));
    chat.send("Hello", []);
    assert_eq!(project.live_names().len(), 1);
}
