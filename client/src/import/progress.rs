//! `claude-progress.md`, the readable twin of a claude-mods save, turned into the fields of that save.

use serde_json::{Value, json};

/// Any other Markdown becomes a summary.
pub fn read(text: &str) -> Value {
    let (mut save, mut section) = (json!({}), String::new());
    let (mut tasks, mut notes) = (Vec::new(), Vec::new());
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim_end).filter(|line| !line.trim().is_empty()) {
        if let Some(heading) = line.trim_start().strip_prefix('#') {
            section = heading.trim_matches(['#', ':', ' ']).to_lowercase();
            continue;
        }
        let plain = line.trim().replace("**", "");
        let bullet = without_bullet(&plain);
        let item = bullet.unwrap_or(&plain);
        let field = item.split_once(':').map(|(key, value)| (key.trim().to_lowercase(), value.trim()));
        let status = match section.as_str() {
            "completed" | "done" => Some("completed"),
            "in progress" => Some("in_progress"),
            "next steps" | "pending" | "tasks" => Some("pending"),
            _ => None,
        };
        match (field.as_ref().map(|(key, value)| (key.as_str(), *value)), status.filter(|_| bullet.is_some())) {
            (Some(("notes" | "note", note)), _) => notes.push(note.to_owned()),
            (_, Some(status)) => tasks.push(task(item, status)),
            (Some(("saved" | "last updated", when)), _) => save["timestamp"] = when.into(),
            (Some(("branch", branch)), _) => save["branch"] = branch.trim_matches('`').into(),
            (Some(("last commit", commit)), _) => save["last_commit"] = commit.into(),
            (Some(("uncommitted", files)), _) => save["uncommitted_count"] = files.split(' ').next().into(),
            (Some((key @ ("goal" | "current step" | "progress"), value)), _) => save["plan"][key] = value.into(),
            _ if plain == "---" || plain.contains("Restore with") => {}
            _ => notes.push(item.trim_start_matches('>').trim().to_owned()),
        }
    }
    if tasks.is_empty() && save["timestamp"].is_null() {
        return json!({ "summary": text.trim() });
    }
    (save["tasks"], save["notes"]) = (tasks.into(), notes.join("\n").into());
    save
}

fn without_bullet(line: &str) -> Option<&str> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if unnumbered.len() < line.len() {
        unnumbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•'])
    };
    rest.filter(|rest| rest.starts_with(char::is_whitespace)).map(str::trim_start)
}

fn task(item: &str, status: &str) -> Value {
    let ticked = item.strip_prefix("[x]").or(item.strip_prefix("[X]"));
    let content = ticked.or(item.strip_prefix("[ ]")).unwrap_or(item).trim();
    let begun = content.strip_suffix("(in progress)").map(str::trim);
    let status = if ticked.is_some() {
        "completed"
    } else if begun.is_some() {
        "in_progress"
    } else {
        status
    };
    json!({ "content": begun.unwrap_or(content), "status": status })
}
