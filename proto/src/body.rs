//! The body of a save. Models write it, so it is read kindly and nothing in it is dropped.

use crate::json::{items, strings, take, whole_number, words};
use crate::limits::SAVE_BYTES;
use crate::{Failure, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap, HashSet};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Body {
    pub summary: String,
    pub note: String,
    pub done: Vec<String>,
    pub decisions: Vec<Decision>,
    pub worked: Vec<String>,
    pub failed: Vec<String>,
    pub next_steps: Vec<String>,
    pub gotchas: Vec<String>,
    pub blockers: Vec<String>,
    pub background: Vec<String>,
    pub tasks: Vec<Task>,
    pub paths_to_keep: Vec<KeptPath>,
    pub skills_to_keep: Vec<String>,
    /// Fields that jkz does not know.
    pub other: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Decision {
    pub what: String,
    pub why: String,
    /// An earlier chat in the lineage made it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// The client's id, for a task that its tools made.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    pub content: String,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InProgress,
    Completed,
    #[default]
    #[serde(other)]
    Pending,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KeptPath {
    pub path: String,
    pub lines: Vec<(u32, u32)>,
    pub symbols: Vec<String>,
}

/// A body as it was given, with the lists that it empties on purpose.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Draft {
    pub body: Body,
    pub emptied: Vec<String>,
    /// The texts of earlier items that no longer hold.
    pub retract: Vec<String>,
}

/// Lists that describe the present: a later save replaces them instead of adding to them.
const PRESENT_LISTS: [&str; 5] = [
    "next_steps",
    "blockers",
    "background",
    "paths_to_keep",
    "skills_to_keep",
];

impl Draft {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let refuse = |cause: Failure| bad_body(&cause.message);
        Self::read(crate::json::parse_kindly(&crate::json::decode(bytes)).map_err(refuse)?)
    }

    pub fn read(mut value: Value) -> Result<Self> {
        let text = value.to_string();
        if text.len() > SAVE_BYTES {
            return Err(bad_body("it is over the limit of 1 MiB"));
        }
        crate::json::repair(&text).map_err(|cause| bad_body(&cause.message))?;
        if !value.is_object() && !value.is_string() {
            return Err(bad_body("it is not a JSON object"));
        }
        let named = |item: Value| {
            Decision::read(item.clone())
                .filter(|_| !item["content"].is_string())
                .map(|one| one.what)
                .or(Task::read(item).map(|task| task.content))
        };
        let retract = items(take(&mut value, &["retract"]))
            .into_iter()
            .filter_map(named)
            .collect();
        let emptied = PRESENT_LISTS
            .iter()
            .filter(|list| value[list].as_array().is_some_and(Vec::is_empty));
        Ok(Self {
            emptied: emptied.map(|list| list.to_string()).collect(),
            body: Body::read(value),
            retract,
        })
    }

    /// What the chat has to hand on: its `earlier` save with this one on top.
    pub fn over(self, earlier: Body) -> Body {
        fn add(mut old: Vec<String>, new: Vec<String>) -> Vec<String> {
            let again: HashSet<&String> = new.iter().collect();
            old.retain(|item| !again.contains(item));
            [old, new].concat()
        }
        fn renew<T>(old: Vec<T>, new: Vec<T>, emptied: bool) -> Vec<T> {
            if new.is_empty() && !emptied { old } else { new }
        }
        let Self {
            body: new, emptied, ..
        } = self;
        let emptied = |list: &str| emptied.iter().any(|name| name == list);
        let newer = |old: String, new: String| if new.is_empty() { old } else { new };
        let mut decisions = earlier.decisions;
        let again: HashSet<&String> = new.decisions.iter().map(|one| &one.what).collect();
        decisions.retain(|old| !again.contains(&old.what));
        let mut tasks = earlier.tasks;
        Task::put_all_in(new.tasks, &mut tasks);
        Body {
            summary: newer(earlier.summary, new.summary),
            note: newer(earlier.note, new.note),
            done: add(earlier.done, new.done),
            decisions: [decisions, new.decisions].concat(),
            worked: add(earlier.worked, new.worked),
            failed: add(earlier.failed, new.failed),
            gotchas: add(earlier.gotchas, new.gotchas),
            next_steps: renew(earlier.next_steps, new.next_steps, emptied("next_steps")),
            blockers: renew(earlier.blockers, new.blockers, emptied("blockers")),
            background: renew(earlier.background, new.background, emptied("background")),
            paths_to_keep: renew(
                earlier.paths_to_keep,
                new.paths_to_keep,
                emptied("paths_to_keep"),
            ),
            skills_to_keep: renew(
                earlier.skills_to_keep,
                new.skills_to_keep,
                emptied("skills_to_keep"),
            ),
            tasks,
            other: earlier.other.into_iter().chain(new.other).collect(),
        }
    }
}

fn bad_body(why: &str) -> Failure {
    Failure::usage(format!(
        "the body of the save cannot be used: {why}; nothing was saved"
    ))
    .hint(r#"give one object, such as {"summary": "…", "next_steps": ["…"]}"#)
}

impl Body {
    pub fn read(mut value: Value) -> Self {
        if let Value::String(summary) = value {
            return Self {
                summary,
                ..Self::default()
            };
        }
        let mut field = |key: &str| take(&mut value, &[key]);
        let mut body = Self {
            summary: words(&field("summary")),
            note: words(&field("note")),
            done: strings(field("done")),
            decisions: items(field("decisions"))
                .into_iter()
                .filter_map(Decision::read)
                .collect(),
            worked: strings(field("worked")),
            failed: strings(field("failed")),
            next_steps: strings(field("next_steps")),
            gotchas: strings(field("gotchas")),
            blockers: strings(field("blockers")),
            background: strings(field("background")),
            tasks: items(field("tasks"))
                .into_iter()
                .filter_map(Task::read)
                .collect(),
            skills_to_keep: strings(field("skills_to_keep")),
            ..Self::default()
        };
        for mut entry in items(field("paths_to_keep")) {
            let kept = KeptPath::read(&mut entry);
            body.keep_unknown(&format!("paths_to_keep {}", kept.path), entry);
            body.paths_to_keep
                .extend(Some(kept).filter(|kept| !kept.path.is_empty()));
        }
        for (key, rest) in value
            .as_object_mut()
            .map(std::mem::take)
            .unwrap_or_default()
        {
            body.keep_unknown(&key, rest);
        }
        body
    }

    pub fn keep_unknown(&mut self, key: &str, value: Value) {
        if !words(&value).is_empty() {
            self.other.insert(key.trim().to_owned(), value);
        }
    }

    /// Every text in it, but those in `other`.
    pub fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let lists = [
            &mut self.done,
            &mut self.worked,
            &mut self.failed,
            &mut self.next_steps,
            &mut self.gotchas,
            &mut self.blockers,
            &mut self.background,
            &mut self.skills_to_keep,
        ];
        let decisions = self
            .decisions
            .iter_mut()
            .flat_map(|one| [&mut one.what, &mut one.why]);
        let tasks = self
            .tasks
            .iter_mut()
            .flat_map(|task| [&mut task.id, &mut task.content]);
        let paths = self
            .paths_to_keep
            .iter_mut()
            .flat_map(|kept| kept.symbols.iter_mut().chain([&mut kept.path]));
        let texts = [&mut self.summary, &mut self.note]
            .into_iter()
            .chain(lists.into_iter().flatten());
        texts.chain(decisions).chain(tasks).chain(paths)
    }
}

/// `text`, with whatever is left of its object in brackets behind it.
fn with_rest(text: String, rest: &Value) -> String {
    match (text.is_empty(), words(rest)) {
        (_, rest) if rest.is_empty() => text,
        (true, rest) => rest,
        (false, rest) => format!("{text} ({rest})"),
    }
}

impl Decision {
    pub fn read(mut value: Value) -> Option<Self> {
        let what = words(&take(&mut value, &["what", "decision", "title"]));
        let why = words(&take(
            &mut value,
            &["why", "rationale", "reason", "because"],
        ));
        let inherited = take(&mut value, &["inherited"]) == true;
        Some(Self {
            what: with_rest(what, &value),
            why,
            inherited,
        })
        .filter(|decision| *decision != Self::default())
    }
}

impl Task {
    pub fn read(mut value: Value) -> Option<Self> {
        let content = words(&take(&mut value, &["content", "subject", "title", "task"]));
        let given = words(&take(&mut value, &["status", "state"]));
        // The same words in another tense.
        take(&mut value, &["activeForm"]);
        let id = words(&take(&mut value, &["id"]));
        let status = Status::read(&given);
        if status.is_none() && !given.is_empty() {
            value["status"] = given.into();
        }
        let task = Self {
            id,
            content: with_rest(content, &value),
            status: status.unwrap_or_default(),
        };
        Some(task).filter(|task| !task.content.is_empty())
    }

    /// Adds each to `tasks`, or gives its status to the one with the same words.
    pub fn put_all_in(new: Vec<Task>, tasks: &mut Vec<Task>) {
        let mut places: HashMap<String, usize> = tasks
            .iter()
            .enumerate()
            .rev()
            .map(|(at, task)| (task.content.clone(), at))
            .collect();
        for task in new {
            match *places.entry(task.content.clone()).or_insert(tasks.len()) {
                at if at < tasks.len() => tasks[at].status = task.status,
                _ => tasks.push(task),
            }
        }
    }

    pub fn is_open(&self) -> bool {
        self.status != Status::Completed
    }
}

impl Status {
    pub fn read(word: &str) -> Option<Self> {
        match word.to_lowercase().replace([' ', '-', '_'], "").as_str() {
            "completed" | "complete" | "done" | "finished" => Some(Self::Completed),
            "inprogress" | "doing" | "active" | "started" => Some(Self::InProgress),
            "pending" | "todo" | "open" => Some(Self::Pending),
            _ => None,
        }
    }
}

impl KeptPath {
    /// Takes what it understands out of `entry`.
    pub fn read(entry: &mut Value) -> Self {
        if let Value::String(text) = entry {
            let text = std::mem::take(text);
            let split = text
                .rsplit_once(':')
                .and_then(|(path, lines)| Some((path, read_ranges(&lines.into())?)));
            let (path, lines) = split.unwrap_or((&text, Vec::new()));
            return Self {
                path: path.trim().to_owned(),
                lines,
                symbols: Vec::new(),
            };
        }
        let given = take(entry, &["lines"]);
        let lines = read_ranges(&given).unwrap_or_else(|| {
            entry["lines"] = given;
            Vec::new()
        });
        let path = words(&take(entry, &["path", "file", "file_path"]));
        Self {
            path,
            lines,
            symbols: strings(take(entry, &["symbols", "symbol"])),
        }
    }
}

/// Reads `[[10, 40]]`, `[10, 40]`, `10`, `"10-40, 50"` and lists of those.
pub fn read_ranges(value: &Value) -> Option<Vec<(u32, u32)>> {
    let number = |value: &Value| {
        whole_number(&words(value).trim_start_matches('L').into()).map(|line| line.max(1))
    };
    let range = |first: u32, last: u32| (first.min(last), first.max(last));
    match value {
        Value::Null => Some(Vec::new()),
        Value::Array(pair) if pair.len() == 2 && pair.iter().all(|end| number(end).is_some()) => {
            Some(vec![range(number(&pair[0])?, number(&pair[1])?)])
        }
        Value::Array(list) => list
            .iter()
            .map(read_ranges)
            .collect::<Option<Vec<_>>>()
            .map(|all| all.concat()),
        Value::Object(ends) => Some(vec![range(
            number(ends.get("start")?)?,
            number(ends.get("end")?)?,
        )]),
        other => words(other)
            .split(',')
            .map(|part| {
                let (first, last) = part.split_once(['-', '–', ':']).unwrap_or((part, part));
                Some(range(number(&first.into())?, number(&last.into())?))
            })
            .collect(),
    }
}
