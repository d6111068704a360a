//! `claude-progress.md`, the readable twin of a claude-mods save, turned into the fields of that save.

use jkz_proto::body::Status;
use serde_json::{Value, json};

/// The headings of both layouts that have no tasks under them.
const HEADINGS: [&str; 4] = ["session progress", "plan context", "context", "notes"];

/// None for any other Markdown.
pub fn read(text: &str) -> Option<Value> {
    let mut progress = Progress {
        save: json!({}),
        ..Progress::default()
    };
    for line in text.replace('\u{a0}', " ").lines().map(str::trim) {
        if let Some(heading) = heading(line) {
            progress.begin_section(heading);
        } else if !line.is_empty() {
            progress.read_line(line);
        }
    }
    let mut save = progress.save;
    if progress.tasks.is_empty() && save["timestamp"].is_null() {
        return None;
    }
    save["tasks"] = progress.tasks.into();
    save["notes"] = progress.notes.join("\n").into();
    Some(save)
}

/// What has been read so far.
#[derive(Default)]
struct Progress {
    save: Value,
    /// The last heading, in lower case.
    section: String,
    tasks: Vec<Value>,
    notes: Vec<String>,
}

impl Progress {
    fn begin_section(&mut self, heading: &str) {
        self.section = trim_to_letters(heading).replace('-', " ").to_lowercase();
        if status_under(&self.section).is_none() && !HEADINGS.contains(&self.section.as_str()) {
            self.notes.push(format!("{heading}:"));
        }
    }

    fn read_line(&mut self, line: &str) {
        let plain = line.replace("**", "");
        let is_footer = plain
            .trim_start_matches(['*', '_'])
            .starts_with("Restore with");
        if plain == "---" || is_footer {
            return;
        }
        if self.section == "notes" {
            return self.add_note(line);
        }
        let bullet = without_bullet(&plain);
        let item = bullet.unwrap_or(&plain);
        let (key, value) = item.split_once(':').unwrap_or_default();
        let key = key.trim().to_lowercase();
        if key == "notes" || key == "note" {
            self.notes.push(value.trim().to_owned());
        } else if bullet.is_some()
            && let Some(status) = self.task_status(item)
        {
            if !trim_to_letters(item).eq_ignore_ascii_case("none") {
                self.tasks.push(task(item, status));
            }
        } else if !self.set_field(&key, value.trim()) {
            self.add_note(item);
        }
    }

    /// None if this list item is not a task.
    fn task_status(&self, item: &str) -> Option<&'static str> {
        let has_checkbox = ["[ ]", "[x]", "[X]"]
            .iter()
            .any(|mark| item.starts_with(mark));
        status_under(&self.section).or(has_checkbox.then_some("pending"))
    }

    /// Returns false if `key` is not a field of a save.
    fn set_field(&mut self, key: &str, value: &str) -> bool {
        let save = &mut self.save;
        match key {
            "saved" | "last updated" => save["timestamp"] = value.into(),
            "branch" => save["branch"] = value.trim_matches('`').into(),
            "last commit" => save["last_commit"] = value.into(),
            "uncommitted" if value.starts_with(|c: char| c.is_ascii_digit()) => {
                save["uncommitted_count"] = value.split(' ').next().into()
            }
            "goal" | "current step" | "progress" => save["plan"][key] = value.into(),
            _ => return false,
        }
        true
    }

    fn add_note(&mut self, text: &str) {
        self.notes
            .push(text.trim_start_matches('>').trim().to_owned());
    }
}

fn trim_to_letters(text: &str) -> &str {
    text.trim_matches(|c: char| !c.is_alphabetic())
}

/// The title of a Markdown heading. `#42 is fixed` is not a heading.
fn heading(line: &str) -> Option<&str> {
    let title = line.strip_prefix('#')?.trim_start_matches('#');
    (!title.starts_with(|c: char| c.is_ascii_digit()))
        .then(|| title.trim_matches(['#', ':', ' ', '\t']))
}

fn status_under(section: &str) -> Option<&'static str> {
    match section {
        "completed" | "done" => Some("completed"),
        "in progress" => Some("in_progress"),
        "next steps" | "pending" | "tasks" => Some("pending"),
        _ => None,
    }
}

fn without_bullet(line: &str) -> Option<&str> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if unnumbered.len() < line.len() {
        unnumbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•'])
    };
    rest.filter(|rest| rest.starts_with(char::is_whitespace))
        .map(str::trim_start)
}

fn task(item: &str, status: &str) -> Value {
    let ticked = item.strip_prefix("[x]").or(item.strip_prefix("[X]"));
    let content = ticked.or(item.strip_prefix("[ ]")).unwrap_or(item).trim();
    let begun = content
        .rsplit_once('(')
        .filter(|(_, state)| {
            state.strip_suffix(')').and_then(Status::read) == Some(Status::InProgress)
        })
        .map(|(content, _)| content.trim());
    let status = if ticked.is_some() {
        "completed"
    } else if begun.is_some() {
        "in_progress"
    } else {
        status
    };
    json!({ "content": begun.unwrap_or(content), "status": status })
}
