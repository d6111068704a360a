//! `claude-progress.md`, the readable twin of a claude-mods save, turned into the fields of that save.

use jkz_proto::body::Status;
use serde_json::{Value, json};

/// The headings of both layouts that have no tasks under them.
const HEADINGS: [&str; 4] = ["session progress", "plan context", "context", "notes"];

/// None for any other Markdown.
pub fn read(text: &str) -> Option<Value> {
    let mut save = json!({});
    let mut section = String::new();
    let mut tasks = Vec::new();
    let mut notes = Vec::new();
    for line in text
        .replace('\u{a0}', " ")
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
    {
        if let Some(heading) = heading(line) {
            section = heading
                .trim_matches(|c: char| !c.is_alphabetic())
                .replace('-', " ")
                .to_lowercase();
            if status_under(&section).is_none() && !HEADINGS.contains(&section.as_str()) {
                notes.push(format!("{heading}:"));
            }
            continue;
        }
        let plain = line.replace("**", "");
        let bullet = without_bullet(&plain);
        let item = bullet.unwrap_or(&plain);
        let field = item
            .split_once(':')
            .map(|(key, value)| (key.trim().to_lowercase(), value.trim()));
        let boxed = ["[ ]", "[x]", "[X]"]
            .iter()
            .any(|mark| item.starts_with(mark));
        let status = if bullet.is_some() {
            status_under(&section).or(boxed.then_some("pending"))
        } else {
            None
        };
        match (
            field.as_ref().map(|(key, value)| (key.as_str(), *value)),
            status,
        ) {
            _ if plain == "---"
                || plain
                    .trim_start_matches(['*', '_'])
                    .starts_with("Restore with") => {}
            _ if section == "notes" => notes.push(line.trim_start_matches('>').trim().to_owned()),
            (Some(("notes" | "note", note)), _) => notes.push(note.to_owned()),
            (_, Some(_))
                if item
                    .trim_matches(|c: char| !c.is_alphabetic())
                    .eq_ignore_ascii_case("none") => {}
            (_, Some(status)) => tasks.push(task(item, status)),
            (Some(("saved" | "last updated", when)), _) => save["timestamp"] = when.into(),
            (Some(("branch", branch)), _) => save["branch"] = branch.trim_matches('`').into(),
            (Some(("last commit", commit)), _) => save["last_commit"] = commit.into(),
            (Some(("uncommitted", files)), _)
                if files.starts_with(|c: char| c.is_ascii_digit()) =>
            {
                save["uncommitted_count"] = files.split(' ').next().into()
            }
            (Some((key @ ("goal" | "current step" | "progress"), value)), _) => {
                save["plan"][key] = value.into()
            }
            _ => notes.push(item.trim_start_matches('>').trim().to_owned()),
        }
    }
    if tasks.is_empty() && save["timestamp"].is_null() {
        return None;
    }
    save["tasks"] = tasks.into();
    save["notes"] = notes.join("\n").into();
    Some(save)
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
