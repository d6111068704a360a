//! The record of hooks that failed open. It lies outside the state folder, which may be what is broken.

use jkz_proto::Time;
use jkz_proto::files::{append, private_dir};
use jkz_proto::project::{Project, runtime_dir};
use jkz_proto::time::{DAY, HOUR};
use std::fs;
use std::io::Write;
use std::path::PathBuf;

const LOG_BYTES: u64 = 64 << 10;
/// One slow answer is not worth the user's attention; this many failures in an hour are.
const WORTH_TELLING: usize = 3;

fn file(project: &Project, ending: &str) -> PathBuf {
    runtime_dir().join(format!("{}.{ending}", project.key()))
}

pub fn note(project: Option<&Project>, why: &str) {
    let Some(project) = project.filter(|_| private_dir(&runtime_dir()).is_ok()) else { return };
    let mut why = jkz_proto::text::line(why, 300);
    jkz_proto::redact::text(&mut why);
    let _ = append(&file(project, "failures")).and_then(|mut log| {
        if log.metadata()?.len() > LOG_BYTES {
            log.set_len(0)?;
        }
        log.write_all(format!("{} {why}\n", Time::now().0).as_bytes())
    });
}

/// Why each hook of the last hour failed, oldest first.
pub fn recent(project: &Project) -> Vec<String> {
    let log = fs::read_to_string(file(project, "failures")).unwrap_or_default();
    let is_recent = |at: &str| at.parse().is_ok_and(|at| Time::now().since(Time(at)) < HOUR);
    log.lines()
        .filter_map(|row| row.split_once(' '))
        .filter(|(at, _)| is_recent(at))
        .map(|(_, why)| why.to_owned())
        .collect()
}

/// Words for the user, if hooks keep failing and that has not been said today.
pub fn alert(project: &Project) -> Option<String> {
    let (mut failures, told) = (recent(project), file(project, "told"));
    let unstartable = failures.last()?.starts_with("cannot start");
    if fs::metadata(&told).and_then(|found| found.modified()).is_ok_and(|at| Time::now().since(at.into()) > DAY) {
        let _ = fs::remove_file(&told);
    }
    ((unstartable || failures.len() >= WORTH_TELLING) && fs::File::create_new(&told).is_ok()).then(|| {
        format!("jkz is not guarding or recording this chat: {}. Run `jkz doctor`.", failures.pop().unwrap_or_default())
    })
}

/// Starts the record afresh, once its faults have been shown and mended.
pub fn clear(project: &Project) {
    for ending in ["failures", "told"] {
        let _ = fs::remove_file(file(project, ending));
    }
}
