//! The coordinator's memory while it takes in a large import.

use crate::report::{self, Unit};
use crate::scene::{self, mebibytes};
use crate::support::{Value, assert_has, json};

pub fn run() {
    report::group("An import of 15 MB: the coordinator's peak resident memory");
    let task =
        |number: usize| json!({ "content": format!("Task {number:07}"), "status": "pending" });
    let save = |number: usize| json!({ "summary": format!("Save {number}"), "tasks": Value::from_iter((0..320).map(task)) });
    let files = [
        (
            "one save of 320,000 tasks",
            json!({ "summary": "Many", "tasks": Value::from_iter((0..320_000).map(task)) }),
        ),
        (
            "one save with one long text",
            json!({ "summary": "The token is rounded. ".repeat(680_000), "tasks": [] }),
        ),
        ("1,000 saves", Value::from_iter((0..1000).map(save))),
    ];
    for (name, content) in files {
        let (project, content) = (scene::project(10), content.to_string());
        assert!(
            (14_500_000..16_000_000).contains(&content.len()),
            "{name} has {} bytes",
            content.len()
        );
        project.write("../large.json", content);
        let coordinator = project.coordinator();
        assert_has(
            &project.jkz(&["import", "../large.json"]).ok(),
            &["new item"],
        );
        report::amount(
            name,
            Unit::Mebibytes,
            mebibytes(coordinator, "status", "VmHWM"),
            Some(100e6 / f64::from(1 << 20)),
        );
    }
}
