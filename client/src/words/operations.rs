//! The wording of what an operation has done, and of parked work.

use super::phrases::{ago, quote, section};
use crate::shell::shell_word;
use crate::text::Text;
use jkz_proto::reply::{
    FileChange, Operation, Parked, Parking, Report, SkipReason, Skipped, WrittenFile,
};
use jkz_proto::text::{line, some_of};
use serde_json::{Value, json};

const LISTED: usize = 40;

pub fn file_rows(files: &[WrittenFile]) -> Vec<String> {
    let row = |file: &WrittenFile| {
        let verb = match file.change {
            FileChange::Create => "create",
            FileChange::Rewrite => "change",
            FileChange::Remove => "remove",
        };
        format!("{verb} {}", line(file.path.as_str(), 200))
    };
    let more = (files.len() > LISTED)
        .then(|| format!("and {} more (--json lists all)", files.len() - LISTED));
    files.iter().take(LISTED).map(row).chain(more).collect()
}

pub fn skip_reason(why: &SkipReason) -> String {
    match why {
        SkipReason::Submodule => "it is a submodule".into(),
        SkipReason::LeftOutOfCheckpoints => "it is left out of checkpoints".into(),
        SkipReason::IgnoredThen => "git ignored it then".into(),
        SkipReason::EditedSince(chat) => format!("{chat} has edited it since"),
        SkipReason::PlaceTaken => "an ignored or spared file is in its place".into(),
        SkipReason::UnreadableOrTooLarge => "it cannot be read, or is too large".into(),
        SkipReason::InTheWay => "a file or a folder is in its way; move that and try again".into(),
        SkipReason::ChangedSince => "those lines have changed again since".into(),
        SkipReason::AgentAtWork => {
            "another running agent of this chat has written there; take your own lines out with edits".into()
        }
        SkipReason::CommittedSince => {
            "it has been committed since; --force changes it back all the same".into()
        }
        SkipReason::BuiltOn => "what others' lines need of your changes stays".into(),
        SkipReason::SharedWhole => {
            "it is binary or very large, and others have changed it too".into()
        }
        SkipReason::MovedWithOthers => "it stays moved, since it holds others' changes".into(),
        SkipReason::DeletedSince => "it has been deleted or moved since".into(),
        SkipReason::StagedSince => "another version of it has been staged since".into(),
        SkipReason::OwnersUnknown => "the checkpoint does not say whose its changes were".into(),
        SkipReason::NotCheckedOut => {
            "this submodule is not checked out; run `git submodule update --init`".into()
        }
        SkipReason::Failed(cause) => cause.clone(),
    }
}

pub fn skipped_json(skipped: &[Skipped]) -> Value {
    skipped
        .iter()
        .map(|one| json!({ "path": one.path, "reason": skip_reason(&one.why), "chat": one.chat }))
        .collect()
}

pub fn left_alone(skipped: &[Skipped]) -> Text {
    let mut rows: Vec<String> = skipped
        .iter()
        .take(LISTED)
        .map(|one| {
            format!(
                "{}: {}",
                line(one.path.as_str(), 200),
                skip_reason(&one.why)
            )
        })
        .collect();
    if skipped.iter().any(|one| one.chat.is_some()) {
        rows.push("--force overrides what other chats have edited".into());
    }
    section("Left alone", rows)
}

pub fn undo_line(report: &Report) -> Option<String> {
    let id = report.id.as_ref()?;
    Some(format!(
        "`jkz undo` reverses this, and so does `jkz undo {id}` later."
    ))
}

pub fn unstaged_line(report: &Report) -> Option<String> {
    (!report.unstaged.is_empty()).then(|| {
        format!(
            "Another version of {} was staged, and is no longer; `jkz undo` stages it again.",
            some_of(&report.unstaged, 10)
        )
    })
}

pub fn conflict_line(report: &Report) -> Option<String> {
    (!report.conflicted.is_empty()).then(|| {
        format!(
            "Those lines have changed since, so conflict markers are left to resolve in {}.",
            some_of(&report.conflicted, 10)
        )
    })
}

/// The fields that every command has whose job is to write files.
pub fn report_json(report: &Report) -> Value {
    json!({
        "restored": report.paths(),
        "conflicted": report.conflicted,
        "skipped": skipped_json(&report.skipped),
        "undo": report.id,
    })
}

/// Who the operation was run for, and by whom where that is the user.
pub fn operator(operation: &Operation) -> String {
    if operation.session.is_anonymous() {
        "the user".to_owned()
    } else if operation.by.is_anonymous() {
        format!("the user, for {}", operation.chat)
    } else {
        operation.chat.to_string()
    }
}

/// Such as `your discard (operation 3f2a, 5m ago)`.
pub fn operation_name(operation: &Operation, is_own: bool) -> String {
    let Operation {
        id,
        kind,
        detail,
        at,
        ..
    } = operation;
    let what = if detail.is_empty() {
        kind.clone()
    } else {
        format!("{kind} {}", quote(detail, 80))
    };
    let whose = if is_own {
        format!("your {what}")
    } else {
        format!("the {what} of {}", operator(operation))
    };
    format!("{whose} (operation {id}, {})", ago(*at))
}

pub fn parked_row(parked: &Parked) -> String {
    let holder = parked
        .chat
        .as_ref()
        .map_or("a forgotten chat", |chat| chat.name.as_str());
    format!(
        "{} ({holder}, {}): {}; `jkz unpark {}` brings it back",
        parked.name,
        ago(parked.at),
        some_of(&parked.files, 6),
        shell_word(&parked.name)
    )
}

/// What became, in the checkout, of the changes that `source` has made to a chat's work elsewhere.
pub fn reworked(source: &str, report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    if !report.files.is_empty() {
        let written = some_of(&report.paths(), 10);
        notes.push(format!(
            "{source} changed {written}, and the checkout has those changes now."
        ));
    }
    if !report.skipped.is_empty() {
        let skipped: Vec<_> = report.skipped.iter().map(|one| &one.path).collect();
        let skipped = some_of(&skipped, 10);
        notes.push(format!(
            "{source} changed lines of {skipped} that have other changes here, so the checkout lacks that."
        ));
    }
    notes
}

pub fn parking_json(Parking { parked, report }: &Parking) -> Value {
    json!({
        "name": parked.as_ref().map(|parked| &parked.name),
        "files": report.paths(), "maybe_own": report.unconfirmed, "conflicted": report.conflicted,
        "skipped": skipped_json(&report.skipped),
        "undo": report.id,
    })
}
