//! A scripted day of four chats: all that jkz tells them in it, and what the coordinator spends on it.

use crate::processes::{await_rest, whole_processor_time};
use crate::report::{self, Unit};
use crate::scene::{self, path};
use crate::support::{Answer, Chat, Project, json};
use crate::timing::think;
use std::time::Duration;

const CHATS: usize = 4;
/// Each chat does so many tasks. It commits each, and then begins the next in a new chat.
const TASKS: usize = 6;
/// Of an edit and a test run, in each task.
const ROUNDS: usize = 40;
/// Longer than jkz puts off working out a notice.
const TURN: Duration = Duration::from_millis(300);

#[derive(Default)]
struct Heard {
    notices: Vec<String>,
    banners: usize,
    characters: usize,
}

impl Heard {
    fn add(&mut self, answer: Answer) {
        assert_eq!(
            answer.decision, "",
            "the day has nothing to refuse: {answer:?}"
        );
        self.characters += answer.context.chars().count();
        self.notices
            .extend(answer.context.lines().map(str::to_owned));
    }
}

pub fn run() {
    report::group("A day of four chats: 24 tasks, each with 44 edits, 42 commands and a commit");
    let project = scene::project(scene::FILES);
    project.write("CHANGES.md", "# Changes\n");
    project.commit_all("Changes");
    let (mut heard, disk_before) = (Heard::default(), git_mebibytes(&project));
    for task in 0..TASKS {
        work_side_by_side(&project, task, &mut heard);
    }
    assert_eq!(project.changes(), "");
    let of_uses = heard
        .notices
        .iter()
        .filter(|notice| notice.contains(" uses "))
        .count();
    assert_eq!(
        of_uses, TASKS,
        "each of the changed signatures is told to two chats"
    );
    report::amount("notices", Unit::Count, heard.notices.len() as f64, None);
    report::amount(
        "of those, on a changed signature",
        Unit::Count,
        of_uses as f64,
        None,
    );
    report::amount(
        "characters in notices",
        Unit::Count,
        heard.characters as f64,
        None,
    );
    report::amount(
        "characters in 24 banners",
        Unit::Count,
        heard.banners as f64,
        None,
    );

    let coordinator = project.coordinator();
    await_rest(coordinator, Duration::from_secs(2));
    let millis = whole_processor_time(coordinator).as_secs_f64() * 1000.0;
    report::amount(
        "CPU: coordinator, with the git that it ran",
        Unit::Millis,
        millis,
        None,
    );
    let peak = scene::mebibytes(coordinator, "status", "VmHWM");
    report::amount(
        "memory: coordinator, peak resident",
        Unit::Mebibytes,
        peak,
        Some(64.0),
    );
    report::amount(
        "disk: growth of `.git`, with the commits",
        Unit::Mebibytes,
        git_mebibytes(&project) - disk_before,
        None,
    );
}

fn git_mebibytes(project: &Project) -> f64 {
    project
        .sh("du -sk .git | cut -f 1")
        .trim()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}

/// Each chat works in a file of its own. The first uses the second's, and two of them add to the changelog.
fn work_side_by_side(project: &Project, task: usize, heard: &mut Heard) {
    let mut chats: Vec<Chat> = (0..CHATS)
        .map(|number| scene::chat(project, task * CHATS + number))
        .collect();
    heard.banners += chats
        .iter()
        .map(|chat| chat.banner.context.chars().count())
        .sum::<usize>();
    for (number, chat) in chats.iter().enumerate() {
        heard.add(chat.read(&path(number)));
        heard.add(chat.bash(&format!("grep -n price_ {}", path((number + 1) % CHATS))));
        for function in 0..3 {
            heard.add(chat.edit(
                &path(number),
                &format!("total + {}_0", 10 + task * 3 + function),
                "round(total)",
            ));
        }
        let (file, line) = match number {
            0 => (
                path(0),
                format!("from file1 import price_{task}\nprice_{task}(None)\n"),
            ),
            1 => (path(1), format!("# task {task}\n")),
            _ => (
                "CHANGES.md".into(),
                format!("- task {task} of chat {number}\n"),
            ),
        };
        heard.add(chat.write(&file, &(project.read(&file) + &line)));
    }
    for round in 0..ROUNDS {
        for (number, chat) in chats.iter().enumerate() {
            let file = path(CHATS + task * CHATS + number);
            heard.add(chat.edit(&file, &format!("total + {round}_0"), "round(total)"));
            heard.add(chat.bash("true || make test"));
        }
    }
    if task.is_multiple_of(2) {
        heard.add(chats[1].edit(
            &path(1),
            &format!("price_{task}(order)"),
            &format!("price_{task}(order, rate)"),
        ));
    }
    for chat in &mut chats {
        think(project, TURN);
        heard.add(chat.bash("true || make test"));
        heard.add(chat.prompt("By the way, what does the second function do?"));
        chat.answer("It sums the order.");
    }
    for chat in &mut chats {
        heard.add(chat.prompt("Commit it"));
        chat.jkz(&["commit", "-m", "Round the prices"]).ok();
        chat.save(json!({ "summary": "Rounded the prices", "next_steps": [] }));
        chat.close();
    }
}
