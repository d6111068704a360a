//! Small phrases, and the sections that hold them.

use crate::text::{Style, Text};
use jkz_proto::RepoPath;
use jkz_proto::Time;
use jkz_proto::body::{Decision, Status, Task};
use jkz_proto::record::{Ending, Job};
use jkz_proto::reply::ChatRef;
use jkz_proto::reply::{OnBranch, OnBranches};
use jkz_proto::text::some_of;
use jkz_proto::text::{harmless, line};
use jkz_proto::time::{DAY, HOUR, MINUTE, SECOND};
use std::collections::BTreeMap;

/// Someone's text on one line and in quotes, which it cannot close.
pub fn quote(text: &str, most: usize) -> String {
    format!("\"{}\"", line(text, most).replace('"', "'"))
}

/// Text that is safe to show a model: no control characters, and no tag that it could take for its host's.
pub fn for_model(text: &str) -> String {
    harmless(text)
        .replace("<system", "‹system")
        .replace("</system", "‹/system")
}

/// A chat by its name and its task.
pub fn who(chat: &ChatRef) -> String {
    match (chat.description.is_empty(), chat.live) {
        (true, true) => chat.name.to_string(),
        (true, false) => format!("{} (ended)", chat.name),
        (false, live) => {
            format!(
                "{} ({}{})",
                chat.name,
                if live { "" } else { "ended, " },
                quote(&chat.description, 70)
            )
        }
    }
}

/// Such as "line 4" or "lines 4-6, 9".
pub fn line_numbers(lines: &[(u32, u32)]) -> String {
    let is_one = matches!(lines, [(first, last)] if first == last);
    format!(
        "{} {}",
        if is_one { "line" } else { "lines" },
        jkz_proto::text::ranges(lines)
    )
}

/// A length of time in its largest unit.
pub fn span(millis: i64) -> String {
    let units = [(DAY, "d"), (HOUR, "h"), (MINUTE, "m")];
    let (unit, letter) = units
        .into_iter()
        .find(|(unit, _)| millis >= *unit)
        .unwrap_or((SECOND, "s"));
    format!("{}{letter}", millis / unit)
}

pub fn ago(time: Time) -> String {
    format!("{} ago", span(Time::now().since(time)))
}

pub fn due(next: Option<Time>) -> String {
    match next {
        Some(next) if next > Time::now() => format!("in {}", span(next.since(Time::now()))),
        Some(next) => format!("due {}", ago(next)),
        None => "never".into(),
    }
}

pub fn ending(how: Ending) -> &'static str {
    match how {
        Ending::Quit => "quit",
        Ending::Closed => "closed",
        Ending::Cleared => "cleared",
        Ending::Switched => "left for another chat",
        Ending::Killed => "killed",
        Ending::Lost => "lost in a crash or reboot",
        Ending::Stale => "went silent",
        Ending::Deregistered => "deregistered",
    }
}

fn task(task: &Task) -> String {
    let status = match task.status {
        Status::InProgress => "in_progress",
        Status::Pending => "pending",
        Status::Completed => "completed",
    };
    format!("[{status}] {}", task.content)
}

/// Tasks by status: in progress, pending, completed.
pub fn tasks(tasks: &[Task]) -> Vec<String> {
    let with = |status: Status| {
        tasks
            .iter()
            .filter(move |one| one.status == status)
            .map(task)
    };
    [Status::InProgress, Status::Pending, Status::Completed]
        .into_iter()
        .flat_map(with)
        .collect()
}

pub fn decision(decision: &Decision) -> String {
    if decision.why.is_empty() {
        decision.what.clone()
    } else {
        format!("{} (why: {})", decision.what, decision.why)
    }
}

pub fn job(job: &Job, most: usize) -> String {
    let when = if job.wakeup {
        format!("wake-up {}", due(job.next))
    } else {
        format!(
            "`{}`{}",
            line(&job.schedule, 40),
            if job.recurring { "" } else { " once" }
        )
    };
    format!("{when} {}", quote(&job.prompt, most))
}

/// A label and someone's text, or nothing if there is no text.
pub fn labelled(label: &str, text: &str, most: usize) -> Option<String> {
    (!text.is_empty()).then(|| format!("{label}: {}", quote(text, most)))
}

/// A heading with its rows under it, or nothing if there are none.
pub fn section(heading: &str, rows: impl IntoIterator<Item = impl Into<Text>>) -> Text {
    let mut body = Text::default();
    for row in rows {
        body = body.and("\n").and(row);
    }
    if body.is_empty() {
        return body;
    }
    Text::styled(Style::Heading, format!("{heading}:")).and(body.indented())
}

/// An identity that an imported record may lack.
pub fn or_blank(id: &Option<impl AsRef<str>>) -> &str {
    id.as_ref().map_or("", AsRef::as_ref)
}

/// "in pull request 4", or "on the branch tax".
pub fn on_branch(place: &OnBranch) -> String {
    match place.pull_request {
        Some(number) => format!("in pull request {number}"),
        None => format!("on the branch {}", line(&place.branch, 80)),
    }
}

/// "uncommitted work of heron", or "work in pull request 4, by heron,". More of the sentence follows.
pub fn work_of(chat: &ChatRef) -> String {
    match &chat.on_branch {
        Some(place) => format!("work {}, by {},", on_branch(place), who(chat)),
        None => format!("uncommitted work of {}", who(chat)),
    }
}

/// One row for each branch, with the files that it has of the chat called `by`.
pub fn branch_rows(on_branches: &OnBranches, by: &str) -> Vec<String> {
    let mut placed = BTreeMap::<String, Vec<&RepoPath>>::new();
    for (path, place) in on_branches {
        let branch = place
            .pull_request
            .map(|_| format!(", from the branch {}", line(&place.branch, 80)));
        placed
            .entry(format!(
                "{}, by {by}{}",
                on_branch(place),
                branch.unwrap_or_default()
            ))
            .or_default()
            .push(path);
    }
    placed
        .iter()
        .map(|(place, paths)| format!("{}: {place}", some_of(paths, 12)))
        .collect()
}

pub fn is_on_a_branch(on_branches: &OnBranches, path: &str) -> bool {
    on_branches.keys().any(|known| known.as_str() == path)
}
