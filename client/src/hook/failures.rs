//! The record of hooks that failed open. It lies outside the state folder, which may be what is broken.

use jkz_proto::process::user_id;
use jkz_proto::text::{fingerprint, line};
use jkz_proto::time::{DAY, HOUR, MINUTE};
use jkz_proto::{SessionId, Time};
use jkz_system::files::{private_dir, replace};
use jkz_system::project::{Project, runtime_dir};
use rustix::fs::{FileType, Mode, OFlags};
use std::ffi::CString;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

const LOG_BYTES: u64 = 64 << 10;

/// One slow answer is not worth the user's attention; this many failures in an hour are.
const WORTH_TELLING: usize = 3;

/// A chat gets the full explanation of an unchecked edit at most this often.
const QUIET_AFTER_TELLING: i64 = 10 * MINUTE;
/// A row is a time, a space and a reason. This follows the time if no coordinator could be started.
const UNSTARTABLE: &str = ":start";

fn file(project: &Project, ending: &str) -> PathBuf {
    runtime_dir().join(format!("{}.{ending}", project.key()))
}

pub struct Failed {
    pub why: String,
    /// No coordinator could be started, so every later hook will fail too.
    pub unstartable: bool,
}

/// A project's record, ready to be written without allocating.
pub struct Record {
    dir: CString,
    file: CString,
    at: Time,
}

impl Record {
    pub fn of(project: &Project) -> Self {
        let c_path =
            |path: PathBuf| CString::new(path.into_os_string().into_vec()).unwrap_or_default();
        let mut path = file(project, "failures");
        let file = c_path(path.clone());
        path.pop();
        Self {
            dir: c_path(path),
            file,
            at: Time::now(),
        }
    }

    pub fn note(&self, failed: &Failed) {
        let mut why = line(&failed.why, 300);
        jkz_system::redact::text(&mut why);
        let mark = if failed.unstartable { UNSTARTABLE } else { "" };
        let _ = self.append(format!("{}{mark} {why}\n", self.at.0).as_bytes());
    }

    /// Like [`Self::note`] for a short, fixed reason. Safe in a signal handler.
    pub fn note_in_handler(&self, why: &'static str) {
        let mut row = io::Cursor::new([0; 96]);
        if writeln!(row, "{} {why}", self.at.0).is_ok() {
            let _ = self.append(&row.get_ref()[..row.position() as usize]);
        }
    }

    /// Makes nothing but system calls.
    fn append(&self, row: &[u8]) -> rustix::io::Result<usize> {
        let _ = rustix::fs::mkdir(self.dir.as_c_str(), Mode::RWXU);
        let dir = rustix::fs::lstat(self.dir.as_c_str())?;
        if FileType::from_raw_mode(dir.st_mode) != FileType::Directory || dir.st_uid != user_id() {
            return Err(rustix::io::Errno::ACCESS);
        }
        let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE | OFlags::CLOEXEC;
        let log = rustix::fs::open(self.file.as_c_str(), flags, Mode::RUSR | Mode::WUSR)?;
        if rustix::fs::fstat(&log)?.st_size as u64 > LOG_BYTES {
            rustix::fs::ftruncate(&log, 0)?;
        }
        rustix::io::write(&log, row)
    }
}

/// The rows of one of the project's files that are younger than `age`, each as its time and its rest.
fn rows_within(file: &Path, age: i64) -> Vec<(String, String)> {
    let mut rows = Vec::new();
    for row in fs::read_to_string(file).unwrap_or_default().lines() {
        if let Some((head, rest)) = row.split_once(' ')
            && let Ok(at) = head.trim_end_matches(UNSTARTABLE).parse()
            && Time::now().since(Time(at)) < age
        {
            rows.push((head.to_owned(), rest.to_owned()));
        }
    }
    rows
}

/// The failures of the last hour, oldest first.
pub fn recent(project: &Project) -> Vec<Failed> {
    let rows = rows_within(&file(project, "failures"), HOUR);
    rows.into_iter()
        .map(|(head, why)| Failed {
            why,
            unstartable: head.ends_with(UNSTARTABLE),
        })
        .collect()
}

/// A warning for the user, if hooks keep failing and none has been given today.
pub fn alert(project: &Project) -> Option<String> {
    let failures = recent(project);
    let last = failures.last()?;
    if !last.unstartable && failures.len() < WORTH_TELLING {
        return None;
    }
    let told = file(project, "told");
    let told_at = fs::metadata(&told).and_then(|found| found.modified());
    if told_at.is_ok_and(|at| Time::now().since(at.into()) > DAY) {
        let _ = fs::remove_file(&told);
    }
    // If several hooks fail together, only the one that creates the file warns.
    fs::File::create_new(&told).ok()?;
    Some(format!(
        "jkz is not guarding or recording this chat: {}. Run `jkz doctor`.",
        last.why
    ))
}

/// Whether to tell this chat that an edit went unchecked. A yes is remembered, and makes the next answers no.
pub fn should_explain_edit(project: &Project, session: &SessionId) -> bool {
    if private_dir(&runtime_dir()).is_err() {
        return true;
    }
    let file = file(project, "unchecked");
    let chat = format!("{:016x}", fingerprint(session.as_str().as_bytes()));
    let mut told = rows_within(&file, QUIET_AFTER_TELLING);
    if told.iter().any(|(_, other)| *other == chat) {
        return false;
    }
    told.push((Time::now().0.to_string(), chat));
    let rows: String = told
        .iter()
        .map(|(at, chat)| format!("{at} {chat}\n"))
        .collect();
    let _ = replace(&file, rows.as_bytes());
    true
}

/// Starts the record afresh, once its faults have been shown and mended.
pub fn clear(project: &Project) {
    for ending in ["failures", "told", "unchecked"] {
        let _ = fs::remove_file(file(project, ending));
    }
}
