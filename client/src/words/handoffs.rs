//! Snapshots, and the turns and commands in them.

use super::phrases::{ago, ending, quote};
use crate::text::{Style, Text};
use jkz_proto::record::{Command, SnapshotKind, Turn};
use jkz_proto::reply::SnapshotRef;
use jkz_proto::text::line;

pub fn snapshot_kind(brief: &SnapshotRef) -> String {
    match (brief.kind, brief.ended) {
        (SnapshotKind::Automatic, Some(how)) => format!("automatic, {}", ending(how)),
        (SnapshotKind::Automatic, None) => "automatic".into(),
        (SnapshotKind::Imported, _) => "imported".into(),
        (SnapshotKind::Checkpoint, _) => "checkpoint".into(),
        (SnapshotKind::Saved, _) => "saved".into(),
    }
}

pub fn age(brief: &SnapshotRef) -> String {
    if brief.is_undated {
        "age unknown".into()
    } else {
        ago(brief.saved_at)
    }
}

/// One snapshot to choose.
pub fn candidate(brief: &SnapshotRef) -> String {
    let branch = brief
        .branch
        .as_ref()
        .map(|branch| format!(", on {}", line(branch, 40)))
        .unwrap_or_default();
    format!(
        "{} ({}, {}{branch}): {}",
        brief.token,
        age(brief),
        snapshot_kind(brief),
        quote(&brief.preview, 90)
    )
}

pub fn command_row(command: &Command) -> Text {
    let result = if command.is_outcome_unknown || (command.ok && command.command.contains('|')) {
        Text::from("ran")
    } else if command.ok {
        Text::styled(Style::Good, "ok")
    } else {
        Text::styled(Style::Bad, "failed")
    };
    result.and(format!(" {}", quote(&command.command, 120)))
}

pub fn turn_rows(turn: &Turn, most: usize) -> String {
    let answer = if turn.answer.is_empty() {
        "(none)".into()
    } else {
        line(&turn.answer, most)
    };
    format!(
        "{} | U: {}\n{:width$} | A: {answer}",
        turn.address,
        line(&turn.prompt, most),
        "",
        width = turn.address.len()
    )
}

/// Cuts each side of `turn` to `most` characters, and marks the place. True if either was longer.
pub fn cut_turn(turn: &mut Turn, most: usize) -> bool {
    let mut was_cut = false;
    for text in [&mut turn.prompt, &mut turn.answer] {
        let length = text.chars().count();
        if length > most {
            *text = format!(
                "{} [cut; {length} characters]",
                jkz_proto::text::clip(text, most)
            );
            was_cut = true;
        }
    }
    was_cut
}
