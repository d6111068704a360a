//! What a chat pays on every tool call.

use crate::calls::{Calls, report_failed_open};
use crate::report::{self, Unit};
use crate::scene::{self, CHATS, FILES, MANY_FILES};
use crate::support::{Chat, Output, Project, assert_has, json};
use crate::timing::{Pair, git_status, nothing};
use std::sync::Arc;

pub fn alone() {
    report::group("Hooks, against `/bin/true`");
    let project = scene::project(FILES);
    let chats = scene::chats(&project, CHATS);
    let mut calls = Calls::new(&project, &chats);
    calls.run(200);
    calls.run_in_one_file(80);
    calls.report_medians(None);
    statusline(&project, &chats);
    report_failed_open(calls.verify());
}

pub fn in_a_crowd() {
    report::group("64 chats, 50,000 files and 50,000 more in `node_modules`, against `/bin/true`");
    let project = scene::project(MANY_FILES);
    scene::add_ignored(&project, MANY_FILES);
    let chats = scene::chats(&project, 64);
    let mut calls = Calls::new(&project, &chats);
    calls.run(128);
    calls.report_medians(None);
    statusline(&project, &chats);
    report_failed_open(calls.verify());

    project.write(".gitignore", "");
    let mut scans = Pair::default();
    for _ in 0..5 {
        let mut status = git_status(&project);
        status.arg("--untracked-files=all");
        let who = scans.run(
            scene::jkz(&project, &chats[0], &["who", &scene::path(1)]),
            status,
            b"",
        );
        assert_has(&who.stdout, &[&chats[1].name]);
    }
    let (work, baseline) = (scans.work.median(), scans.baseline.median());
    report::ratio(
        "`node_modules` not ignored: `jkz who`, against `git status`",
        Unit::Millis,
        work,
        baseline,
        None,
    );
    let peak = scene::mebibytes(project.coordinator(), "status", "VmHWM");
    report::amount(
        "the same: coordinator, peak resident",
        Unit::Mebibytes,
        peak,
        Some(64.0),
    );
}

fn statusline(project: &Project, chats: &[Chat]) {
    let mut times = Pair::default();
    for chat in chats.iter().cycle().take(300) {
        let input = json!({
            "session_id": chat.session, "cwd": project.dir,
            "workspace": { "current_dir": project.dir, "project_dir": project.dir },
            "cost": { "total_cost_usd": 0.42, "total_duration_ms": 61_000 },
        });
        let output = times.run(
            scene::jkz(project, chat, &["statusline"]),
            nothing(project),
            input.to_string().as_bytes(),
        );
        assert_has(
            &output.stdout,
            &[&chat.name, &format!("{} other chats", chats.len() - 1)],
        );
    }
    report::medians("`jkz statusline`", &times, None);
}

pub fn beside_slow_work() {
    report::group("Hooks while checkpoints and saves run, against `/bin/true`");
    let project = scene::project(FILES);
    let chats = scene::chats(&project, CHATS);
    let mut calls = Calls::new(&project, &chats);
    calls.pause /= 10;
    std::thread::scope(|scope| {
        // The loops run while this is held, so a panic ends them too.
        let measuring = Arc::new(());
        let (project, chats) = (&project, &chats);
        for (chat, args) in [
            (0, &["checkpoint", "busy"][..]),
            (1, &["save", "--input", "-"]),
        ] {
            let measuring = Arc::downgrade(&measuring);
            scope.spawn(move || {
                for number in (0..).take_while(|_| measuring.strong_count() > 0) {
                    let body = scene::save_body(number).to_string();
                    Output::of(
                        &mut scene::jkz(project, &chats[chat], args),
                        body.as_bytes(),
                    )
                    .ok();
                }
            });
        }
        calls.run(504);
    });
    let Pair { work, baseline } = calls.pooled();
    report::ratio(
        "all four hooks, p99",
        Unit::Millis,
        work.percentile(99),
        baseline.percentile(99),
        None,
    );
    report::ratio(
        "all four hooks, median",
        Unit::Millis,
        work.median(),
        baseline.median(),
        None,
    );
    report_failed_open(calls.verify());
}
