//! A chat's start and end, and the commands that people wait for.

use crate::calls::report_failed_open;
use crate::report::{self, Unit};
use crate::scene::{self, CHATS, FILES, MANY_FILES};
use crate::support::{Answer, Chat, Project, assert_has, column, is_alive, json, text, wait_until};
use crate::timing::{PAUSE, Pair, Samples, git_status, nothing, think};
use std::time::Instant;

pub fn chats() {
    report::group("Chats, against `/bin/true`");
    let project = scene::project(FILES);
    let chats = scene::working_chats(&project);
    let listing = list(&project, &chats);
    let (mut warm, mut gone, mut cold) = (Pair::default(), Pair::default(), Pair::default());
    for number in 100..160 {
        let chat = start(&project, number, &mut warm);
        think(&project, PAUSE);
        kill(&project, chat, &mut gone);
        think(&project, PAUSE);
    }
    for number in 200..230 {
        stop_coordinator(&project);
        start(&project, number, &mut cold).crash();
    }
    report::medians("start, warm coordinator", &warm, None);
    report::medians("start, cold coordinator", &cold, 25.0);
    report::medians("`jkz list`", &listing, None);
    report::medians("a killed chat is gone from `jkz list`", &gone, 10.0);
    report_failed_open(scene::failed_open(&project));
}

pub fn stop_coordinator(project: &Project) {
    let pid = project.coordinator();
    project.jkz(&["coordinator", "stop"]).ok();
    wait_until("the coordinator has gone", || !is_alive(pid));
}

pub fn list(project: &Project, chats: &[Chat]) -> Pair {
    let names: Vec<&str> = chats.iter().map(|chat| chat.name.as_str()).collect();
    let mut times = Pair::default();
    for _ in 0..300 {
        assert_has(
            &times
                .run(
                    scene::jkz(project, &chats[0], &["list"]),
                    nothing(project),
                    b"",
                )
                .stdout,
            &names,
        );
    }
    times
}

pub fn start<'a>(project: &'a Project, number: usize, times: &mut Pair) -> Chat<'a> {
    let chat = scene::unstarted(project, number);
    let payload = scene::payload(
        project,
        &chat,
        "SessionStart",
        json!({ "source": "startup", "session_title": chat.name }),
    );
    let output = times.run(
        scene::jkz(project, &chat, &["hook"]),
        nothing(project),
        &payload,
    );
    assert_has(
        &Answer::of(&output).context,
        &[&chat.name, "other live chats"],
    );
    chat
}

/// From the signal to the end of the first `jkz list` that lacks the chat.
fn kill(project: &Project, mut chat: Chat, times: &mut Pair) {
    assert!(project.live_names().contains(&chat.name));
    times.baseline.run(nothing(project), b"");
    let began = Instant::now();
    chat.process.kill().unwrap();
    while project.live_names().contains(&chat.name) {
        assert!(began.elapsed().as_secs() < 60, "{} stays listed", chat.name);
    }
    times.work.add(began.elapsed());
}

/// Saves and loads, with the two baselines that make up their allowance.
#[derive(Default)]
pub struct Handoffs {
    pub save: Pair,
    pub load: Pair,
    nothing: Samples,
}

impl Handoffs {
    /// In each round a new chat saves and ends, and another picks its snapshot up by the token.
    pub fn measure(project: &Project, rounds: usize) -> Self {
        let mut times = Self::default();
        let end = |chat: Chat| chat.hook("SessionEnd", json!({ "reason": "prompt_input_exit" }));
        for round in 0..rounds {
            let author = scene::chat(project, 1000 + 2 * round);
            author.answer("The cause is found.");
            think(project, PAUSE);
            let save = scene::jkz(project, &author, &["save", "--input", "-"]);
            let body = scene::save_body(round).to_string();
            let saved = times.save.run(save, git_status(project), body.as_bytes());
            let token = text(&author.json(&["show", &author.name])["token"]);
            assert_has(&saved.stdout, &[&token]);
            end(author);
            times.nothing.run(nothing(project), b"");

            let heir = scene::chat(project, 1001 + 2 * round);
            think(project, PAUSE);
            let loaded = times.load.run(
                scene::jkz(project, &heir, &["load", &token]),
                git_status(project),
                b"",
            );
            assert_has(
                &loaded.stdout,
                &[
                    &format!("ticket{round}x"),
                    "Apply the same change to refunds",
                ],
            );
            end(heir);
            times.nothing.run(nothing(project), b"");
        }
        times
    }

    /// Twice `git status` and five times `/bin/true`, in milliseconds.
    pub fn allowance(&self, of: &Pair) -> f64 {
        2.0 * of.baseline.median() + 5.0 * self.nothing.median()
    }
}

pub fn handoff() {
    report::group("Handoffs, against 2 × `git status` + 5 × `/bin/true`");
    for (files, size) in [(100, "100"), (FILES, "5,000")] {
        let project = scene::project(files);
        let _chats = scene::working_chats(&project);
        let times = Handoffs::measure(&project, 31);
        for (name, pair) in [("save", &times.save), ("load", &times.load)] {
            let work = format!("`jkz {name}`, {size} files");
            report::ratio(
                &work,
                Unit::Millis,
                pair.work.median(),
                times.allowance(pair),
                Some(1.0),
            );
        }
    }
    report::medians(
        "a save of 50,000 items, against one of 5,000",
        &long_saves(),
        12.0,
    );
}

fn long_saves() -> Pair {
    let (project, mut times) = (scene::project(100), Pair::default());
    for round in 0..5 {
        for (samples, items) in [(&mut times.baseline, 5_000), (&mut times.work, 50_000)] {
            let chat = scene::chat(&project, items + round);
            let gotchas = Vec::from_iter((0..items).map(|item| format!("G{item}")));
            project.write(
                "../body.json",
                json!({ "summary": "Long", "gotchas": gotchas }).to_string(),
            );
            let save = scene::jkz(&project, &chat, &["save", "--input", "../body.json"]);
            assert_has(&samples.run(save, b"").stdout, &["long-"]);
        }
    }
    times
}

pub fn checkpoint() {
    report::group("Checkpoints, against `git status`");
    let project = scene::project(MANY_FILES);
    let chats = scene::chats(&project, CHATS);
    report::medians(
        "`jkz checkpoint`, 50,000 files of which 20 changed",
        &checkpoints(&project, &chats[0], 0),
        2.0,
    );
    project.write(".gitattributes", "* text=auto\n");
    project.commit_all("Say which files are text");
    report::medians(
        "the same with a `.gitattributes`",
        &checkpoints(&project, &chats[0], 100),
        2.0,
    );
}

fn checkpoints(project: &Project, chat: &Chat, first: usize) -> Pair {
    let changed: Vec<usize> = (0..MANY_FILES).step_by(MANY_FILES / 20).collect();
    let mut times = Pair::default();
    for round in first..first + 21 {
        let content = |file: usize| format!("{}# round {round}", scene::source(file, 60));
        changed
            .iter()
            .for_each(|&file| project.write(scene::path(file), content(file)));
        let checkpoint = scene::jkz(
            project,
            chat,
            &["--json", "checkpoint", &format!("round-{round}")],
        );
        let id = text(&times.run(checkpoint, git_status(project), b"").json()["id"]);
        assert!(column(&project.json(&["checkpoints"])["checkpoints"], "id").contains(&id));
        let file = changed[round % changed.len()];
        assert_eq!(
            project.git(&[
                "show",
                &format!("refs/jkz+checkpoints+{id}:work/{}", scene::path(file))
            ]),
            content(file)
        );
    }
    times
}
