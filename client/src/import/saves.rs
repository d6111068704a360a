//! The saves of claude-mods and of the original jkz. Models wrote them, so this goes by the keys that are there.

use super::origin::Origin;
use jkz_proto::SessionId;
use jkz_proto::body::{Body, Status, Task};
use jkz_proto::json::{items, strings, take, whole_number, words};
use jkz_proto::record::{GitState, Job, Snapshot, Uncommitted};
use jkz_proto::text::line;
use serde_json::{Value, json};

/// Other names for the fields of a save's body.
const SYNONYMS: [(&str, &[&str]); 5] = [
    ("done", &["completed_work", "finished"]),
    ("worked", &["what_worked"]),
    ("failed", &["what_didnt", "what_failed", "what_didnt_work"]),
    ("next_steps", &["next", "nextSteps"]),
    ("note", &["notes"]),
];

/// The snapshot, its time as written, and the tool that wrote it. None if nothing in it is a save's.
pub fn read(mut value: Value, origin: &Origin) -> Option<(Snapshot, Value, &'static str)> {
    let is_original = origin.label.starts_with("session-snapshots/")
        || !value["pipeline"].is_null()
        || !value["context"]["decisions"].is_null();
    let when = take(
        &mut value,
        &[
            "timestamp",
            "saved_at",
            "savedAt",
            "created_at",
            "createdAt",
            "updated_at",
            "updatedAt",
            "last_updated",
            "lastUpdated",
            "date",
        ],
    );
    let mut session = words(&take(&mut value, &["session_id", "session"]));
    if session.is_empty() && is_original {
        session.clone_from(&origin.stem);
    }
    take(&mut value, &["version"]);
    let top_level_tasks = if is_original {
        Vec::new()
    } else {
        tasks_by_status(&mut value)
    };
    flatten_groups(&mut value);
    if is_original {
        let finished = take(&mut value, &["completed"]);
        put(&mut value, "done".into(), finished, "context");
    }
    let mut tasks = listed_tasks(take(&mut value, &["tasks"]));
    tasks.extend(top_level_tasks);
    tasks.extend(tasks_by_status(&mut value));
    for (field, names) in SYNONYMS {
        let given = take(&mut value, names);
        put(&mut value, field.into(), given, "also");
    }
    let git = git_state(&mut value, &["last_commit", "commit", "sha"]);
    let crons = take_crons(&mut value);
    let goal = match value.get_mut("plan") {
        Some(plan) => words(&take(plan, &["goal"])),
        None => String::new(),
    };

    let body = Body {
        tasks,
        ..Body::read(value)
    };
    let snapshot = Snapshot {
        session: session_id(&session),
        goal,
        body,
        git,
        crons,
        ..Snapshot::default()
    };
    let is_save = has_known_fields(&snapshot) || (is_original && !snapshot.body.other.is_empty());
    let tool = if is_original {
        "the original jkz"
    } else {
        "claude-mods"
    };
    is_save.then_some((snapshot, when, tool))
}

/// Moves nested fields to the top level, since each version groups the same facts in its own way.
fn flatten_groups(value: &mut Value) {
    for group in ["context", "git", "todos"] {
        match take(value, &[group]) {
            Value::Object(fields) => {
                for (key, field) in fields {
                    put(value, key, field, group);
                }
            }
            other => {
                let key = if group == "todos" { "tasks" } else { group };
                put(value, key.into(), other, group);
            }
        }
    }
}

/// Takes the crons out, and leaves the rest of `background_tasks` under `background`.
fn take_crons(value: &mut Value) -> Vec<Job> {
    let mut background = take(value, &["background_tasks"]);
    let mut crons = items(take(&mut background, &["crons"]));
    crons.extend(items(take(value, &["crons"])));
    let note = take(&mut background, &["note"]);
    put(
        value,
        "background".into(),
        json!([note, background]),
        "also",
    );
    crons.into_iter().map(job).collect()
}

fn has_known_fields(snapshot: &Snapshot) -> bool {
    let known = Body {
        other: Default::default(),
        ..snapshot.body.clone()
    };
    known != Body::default()
        || snapshot.git.is_some()
        || !snapshot.goal.is_empty()
        || !snapshot.crons.is_empty()
}

/// Sets a field, under a longer name if that one is taken.
fn put(object: &mut Value, key: String, field: Value, group: &str) {
    if !field.is_null() {
        let key = if object[&key].is_null() {
            key
        } else {
            format!("{group} {key}")
        };
        object[key] = field;
    }
}

fn tasks_by_status(value: &mut Value) -> Vec<Task> {
    let lists = [
        (Status::Completed, ["completed"; 2]),
        (Status::InProgress, ["in_progress", "inProgress"]),
        (Status::Pending, ["pending"; 2]),
    ];
    let mut tasks = Vec::new();
    for (status, keys) in lists {
        tasks.extend(
            items(take(value, &keys))
                .into_iter()
                .filter_map(Task::read)
                .map(|task| Task { status, ..task }),
        );
    }
    tasks
}

fn listed_tasks(mut list: Value) -> Vec<Task> {
    let mut tasks = tasks_by_status(&mut list);
    let list = items(list);
    let subjects: Vec<String> = list
        .iter()
        .map(|task| words(task.get("subject").or(task.get("content")).unwrap_or(task)))
        .collect();
    for mut task in list {
        // These are positions in the list, not ids.
        let blockers = items(take(&mut task, &["blockedBy"]))
            .into_iter()
            .filter_map(|at| subjects.get(whole_number(&at)? as usize));
        let after = blockers.map(|subject| format!("after: {subject}"));
        let details: Vec<String> = strings(take(&mut task, &["description"]))
            .into_iter()
            .chain(after)
            .collect();
        let detailed = |task: Task| Task {
            content: if details.is_empty() {
                task.content
            } else {
                format!("{} ({})", task.content, details.join("; "))
            },
            ..task
        };
        tasks.extend(Task::read(task).map(detailed));
    }
    tasks
}

fn job(mut cron: Value) -> Job {
    let schedule = words(&take(&mut cron, &["schedule", "cron"]));
    let prompt = words(&take(&mut cron, &["prompt", "command"]));
    Job {
        recurring: cron["recurring"] != false,
        prompt: if prompt.is_empty() {
            words(&cron)
        } else {
            prompt
        },
        schedule,
        ..Job::default()
    }
}

/// Takes the git facts out of `value`.
pub fn git_state(value: &mut Value, commit_keys: &[&str]) -> Option<GitState> {
    let branch = Some(words(&take(value, &["branch"]))).filter(|branch| !branch.is_empty());
    let stated = words(&take(value, commit_keys));
    let given = if stated.is_empty() {
        words(&value["recent_commits"])
    } else {
        stated.clone()
    };
    let hash = hash_in(&given);
    // The checkpoint plugin writes those two words before the first commit.
    if !stated.is_empty() && hash != Some(&stated) && stated != "HEAD\nunknown" {
        put(value, "last_commit".into(), stated.into(), "also");
    }
    let mut count = whole_number(&take(value, &["uncommitted_count"]));
    let listed = match take(
        value,
        &["uncommitted_files", "modified_files", "uncommitted"],
    ) {
        Value::Bool(any) => {
            put(value, "uncommitted".into(), any.into(), "also");
            Vec::new()
        }
        number if whole_number(&number).is_some() => {
            count = count.or(whole_number(&number));
            Vec::new()
        }
        Value::String(row) if !row.contains(['\n', '[', '"']) => {
            row.split(", ").map(Value::from).collect()
        }
        listed => items(listed),
    };
    let rows = listed.iter().flat_map(|item| {
        let item = item.get("path").or(item.get("file")).unwrap_or(item);
        item.as_str()
            .map_or_else(|| words(item), str::to_owned)
            .lines()
            .map(uncommitted)
            .collect::<Vec<_>>()
    });
    let uncommitted: Vec<Uncommitted> = rows.filter(|file| !file.path.is_empty()).collect();
    let count = count.unwrap_or(0) as usize;
    let git = GitState {
        branch,
        commit: hash.map(str::to_lowercase),
        more: count.saturating_sub(uncommitted.len()),
        uncommitted,
    };
    Some(git).filter(|git| *git != GitState::default())
}

/// The hash in `text`, which may hold a subject too. A word such as "added" is not one.
fn hash_in(text: &str) -> Option<&str> {
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    let is_hash = |&(at, word): &(usize, &str)| {
        let digit = word.contains(char::is_numeric);
        let letter = word.contains(char::is_alphabetic);
        let likely = if at == 0 {
            digit || word.len() >= 7 || word == text
        } else {
            digit && letter && word.len() >= 7
        };
        likely && word.len() >= 4 && jkz_proto::text::is_hex(word)
    };
    words.enumerate().find(is_hash).map(|(_, word)| word)
}

/// A path, or a line of `git status --porcelain` with its columns, its rename and its quoting.
fn uncommitted(row: &str) -> Uncommitted {
    let is_code =
        |code: &str| (1..=2).contains(&code.len()) && code.chars().all(|c| "MTADRCU?!".contains(c));
    let (status, path) = match row
        .trim_start()
        .split_once([' ', '\t'])
        .filter(|(code, _)| is_code(code))
    {
        Some((code, path)) if row.starts_with(' ') || !path.starts_with(' ') => {
            (format!("{code:>2}"), path)
        }
        Some((code, path)) => (format!("{code:<2}"), path),
        None => (String::new(), row),
    };
    let path = path.rsplit(" -> ").next().unwrap_or(path).trim();
    let quoted = path
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    Uncommitted {
        path: quoted.map_or_else(|| path.to_owned(), unquote),
        status,
        sha256: None,
    }
}

fn unquote(quoted: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = quoted.as_bytes();
    while !rest.is_empty() {
        let (byte, length) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', other, ..] => (*other, 2),
            _ => (rest[0], 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    jkz_proto::names::name_to_text(&bytes)
}

/// Another tool's name for a session, which may be any text.
pub fn session_id(text: &str) -> Option<SessionId> {
    SessionId::try_from(line(text, 200)).ok()
}
