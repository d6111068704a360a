//! The entries of the log.

use super::phrases::section;
use crate::text::{Style, Text, lines};
use crate::words::reader;
use jkz_proto::Time;
use jkz_proto::reply::{Entry, OperationState};
use jkz_proto::text::{line, short_hash, some_of};

pub fn name(entry: &Entry) -> String {
    if entry.session.is_anonymous() {
        reader::user().to_owned()
    } else {
        entry.chat.to_string()
    }
}

pub fn when(entry: &Entry) -> String {
    let at = entry.at.local();
    let is_today = at.date_naive() == Time::now().local().date_naive();
    at.format(if is_today { "%H:%M" } else { "%Y-%m-%d %H:%M" })
        .to_string()
}

pub fn kind(entry: &Entry) -> Text {
    let (style, outcome) = match (entry.passed, entry.state) {
        (Some(true), _) => (Style::Good, " passed"),
        (Some(false), _) => (Style::Bad, " failed"),
        (_, Some(OperationState::Running)) => (Style::Plain, " (running)"),
        (_, Some(OperationState::Undone)) => (Style::Plain, " (undone)"),
        (_, Some(OperationState::Interrupted)) => (Style::Warning, " (interrupted, reversed)"),
        _ if entry.kind == "refusal" => (Style::Warning, ""),
        _ => (Style::Plain, ""),
    };
    Text::styled(style, format!("{}{outcome}", entry.kind))
}

/// Whether the two are runs of one test, which make one row.
pub fn repeats(one: &Entry, next: &Entry) -> bool {
    one.kind == "test"
        && (&one.kind, &one.detail, &one.session) == (&next.kind, &next.detail, &next.session)
}

/// What the last of these was about. The others are its earlier runs.
pub fn detail(run: &[&Entry]) -> String {
    let Some((entry, earlier)) = run.split_last() else {
        return String::new();
    };
    let commit = entry.commit.as_deref().map_or("", short_hash);
    let mut parts = vec![
        entry
            .token
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default(),
        line(format!("{commit} {}", entry.detail).trim(), 80),
        some_of(&entry.paths, 3),
    ];
    parts.retain(|part| !part.is_empty());
    let failed = run.iter().filter(|one| one.passed == Some(false)).count();
    let is_for_a_chat =
        !entry.session.is_anonymous() && entry.by.as_ref().is_some_and(|by| by.is_anonymous());
    let more = match earlier {
        [] if is_for_a_chat => format!(" (by {})", reader::user()),
        [] => String::new(),
        _ => format!(" ({} runs, {failed} failed)", run.len()),
    };
    (parts.join(": ") + &more).trim_start().to_owned()
}

pub fn in_full(entry: &Entry) -> Text {
    lines![
        Text::from(format!("{}, {}: ", when(entry), name(entry))).and(kind(entry)),
        entry.detail.as_str(),
        entry.id.as_ref().map(|id| format!("Operation {id}")),
        entry
            .commit
            .as_ref()
            .map(|commit| format!("Commit {commit}")),
        section("Files", entry.paths.iter().map(ToString::to_string))
    ]
}
